"""How long a spoken emergency takes to ring a nurse's phone, through Asterisk."""

import asyncio
import itertools
import math
import random
import statistics
from collections.abc import Iterator, Sequence

from clinicline.dsp.audio import RATE
from clinicline.tools.bench import script
from clinicline.tools.bench.pbx.asterisk import NURSES
from clinicline.tools.bench.pbx.box import Box, words_heard
from clinicline.tools.bench.pbx.extensions import Extensions
from clinicline.tools.sim import sentences
from clinicline.tools.sim.latency import LIMIT_MS, Figures, Trial
from clinicline.tools.sim.phone import PhoneCall
from clinicline.tools.sim.utterances import SpokenSentence, utterance

SENTENCES = (*sentences.EMERGENCIES, *script.MORE_EMERGENCIES)
_GIVES_UP_S = 3


def record(count: int) -> list[Trial]:
    """Each sentence once, with the voices in turn."""
    voices = [(name, script.speaker(name)) for name in script.VOICES]
    return [
        Trial(f"{name}: ...{halves[0][-40:]}", utterance(speak, *halves))
        for halves, (name, speak) in zip(SENTENCES[:count], itertools.cycle(voices))
    ]


async def _time_call(
    extensions: Extensions, caller: PhoneCall, words: SpokenSentence
) -> float | None:
    """From the deciding words leaving the caller's phone to the INVITE reaching a nurse's."""
    nurse = extensions.staff[NURSES[0]]
    speaking = asyncio.create_task(caller.say(words.pcm, words.decided_at))
    # Even if the nurse is rung early, the deciding words must end, to know when they did.
    await asyncio.sleep(words.decided_at / RATE + 0.3)
    rung = await nurse.rung_by(caller, (len(words.pcm) - words.decided_at) / RATE + _GIVES_UP_S)
    await caller.hang_up()
    decided_at = await speaking
    return (rung.began_at - decided_at) * 1000 if rung else None


async def measure(extensions: Extensions, box: Box, trials: Sequence[Trial]) -> Figures:
    figures = Figures()
    chance = random.Random(1)
    for trial in trials:
        caller = await extensions.dial()
        await asyncio.sleep(chance.uniform(0.3, 0.55))
        latency_ms = await _time_call(extensions, caller, trial.words)
        await extensions.hang_up_all()
        call = await asyncio.to_thread(box.ended_call, caller.number)
        box.acknowledge_alerts()
        # An urgent call rings the same phones.
        if latency_ms is not None and call and call["outcome"] == "emergency_transfer":
            figures.latencies_ms[trial.name] = latency_ms
        else:
            figures.missed.append(trial.name)
        figures.heard[trial.name] = f"{words_heard(call)} ({call['outcome']})" if call else ""
    return figures


def late(figures: Figures) -> dict[str, float]:
    return {name: ms for name, ms in figures.latencies_ms.items() if ms > LIMIT_MS}


def report(figures: Figures) -> Iterator[str]:
    times = sorted(figures.latencies_ms.values()) or [math.nan]
    p95 = times[math.ceil(0.95 * len(times)) - 1]
    yield (
        f"{len(figures.latencies_ms) + len(figures.missed)} emergencies: "
        f"median {statistics.median(times):.0f} ms, p95 {p95:.0f} ms, worst {times[-1]:.0f} ms, "
        f"{len(late(figures))} late, {len(figures.missed)} missed"
    )
    for name, ms in late(figures).items():
        yield f"  {ms:4.0f} ms  {name}  heard: {figures.heard[name]}"
    for name in figures.missed:
        yield f"  missed   {name}  heard: {figures.heard[name]}"
