"""A load test: times emergency calls to a real daemon, while other callers talk."""

import asyncio
import contextlib
import itertools
import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from clinicline.daemon.store.store import Store
from clinicline.dsp.audio import RATE
from clinicline.tools.admin.call_timeline import latest_call, once_ended
from clinicline.tools.sim.local_daemon import LocalDaemon
from clinicline.tools.sim.phone import Phone, PhoneCall
from clinicline.tools.sim.utterances import SpokenSentence

# Other callers stay in the dialogue, where each is heard at full priority.
SETTINGS = {
    "calls.capacity": 200,
    "desk.pause_s": 3000,
    "desk.listen_s": 3000,
    "desk.loop_window_s": 0,
    "escalation.ring": False,
}
LIMIT_MS = 800
_GIVES_UP_S = 3


@dataclass(frozen=True)
class Trial:
    name: str
    words: SpokenSentence


@dataclass
class Figures:
    latencies_ms: dict[str, float] = field(default_factory=dict)
    missed: list[str] = field(default_factory=list)
    heard: dict[str, str] = field(default_factory=dict)  # on the late and the missed
    routine_sentences: int = 0
    false_alarms: list[str] = field(default_factory=list)
    sent_to_desk: int = 0
    memory_mb: float = 0  # the most after any trial


async def _routine_caller(
    phone: Phone, daemon: LocalDaemon, index: int, sentences: Sequence[Trial], figures: Figures
) -> None:
    """Talks half of the time, and rings again if the daemon sends it anywhere."""
    chance = random.Random(index)
    while True:
        caller = await phone.dial(daemon.sip, f"20255501{10 + index % 90}")
        try:
            await asyncio.sleep(chance.uniform(0, 3))
            while caller.is_with_assistant:
                trial = chance.choice(sentences)
                sentence = trial.words.pcm
                await caller.say(sentence)
                figures.routine_sentences += 1
                await caller.listen(len(sentence) / RATE * chance.uniform(0.5, 1.5))
                if _reached_nurse(caller):
                    figures.false_alarms.append(f"transferred  {trial.name}")
            if not _reached_nurse(caller):
                figures.sent_to_desk += 1
        finally:
            await caller.hang_up()
        await asyncio.sleep(1)


def _reached_nurse(caller: PhoneCall) -> bool:
    return caller.transfer is not None and "nurse@" in caller.transfer.target


async def _time_call(caller: PhoneCall, words: SpokenSentence) -> float | None:
    speaking = asyncio.create_task(caller.say(words.pcm, words.decided_at))
    await caller.listen(len(words.pcm) / RATE + _GIVES_UP_S)
    # The deciding words must have ended before the hang-up, to know when they did.
    await asyncio.wait([speaking], timeout=0.7)
    await caller.hang_up()
    decided_at = await speaking
    return (caller.transfer.at - decided_at) * 1000 if caller.transfer else None


def _words_heard(daemon: LocalDaemon, number: str, since: datetime) -> str:
    with contextlib.closing(Store(daemon.state)) as store:
        call = once_ended(lambda: latest_call(store, number, since))
    lines = call["transcript"] if call else []
    return " ".join(line["text"] for line in lines if line["speaker"] == "caller")


async def measure(
    phone: Phone,
    daemon: LocalDaemon,
    calls: int,
    trials: Sequence[Trial],
    routine: Sequence[Trial],
) -> Figures:
    figures = Figures()
    chance = random.Random(calls)
    others = [
        asyncio.create_task(_routine_caller(phone, daemon, index, routine, figures))
        for index in range(calls - 1)
    ]
    lines = itertools.cycle([("2025550101", "pcmu"), ("2025550102", "pcma")])
    try:
        for trial, (number, codec) in zip(trials, lines, strict=False):
            rang_at = datetime.now(UTC)
            caller = await phone.dial(daemon.sip, number, codecs=(codec,))
            await asyncio.sleep(chance.uniform(0.3, 0.55))
            before = daemon.emergencies()
            latency_ms = await _time_call(caller, trial.words)
            # An INVITE's target cannot be seen from here, so the daemon is asked why it rang.
            bridged = caller.transfer and caller.transfer.method == "INVITE"
            right = daemon.emergencies() > before if bridged else _reached_nurse(caller)
            if latency_ms is not None and right:
                figures.latencies_ms[trial.name] = latency_ms
            else:
                figures.missed.append(trial.name)
            if figures.latencies_ms.get(trial.name, LIMIT_MS) >= LIMIT_MS:
                words = await asyncio.to_thread(_words_heard, daemon, number, rang_at)
                figures.heard[trial.name] = words
            figures.memory_mb = max(figures.memory_mb, await asyncio.to_thread(daemon.memory_mb))
    finally:
        for other in others:
            other.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await other
    return figures
