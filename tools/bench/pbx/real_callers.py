"""Whether real callers with nothing wrong reach the desk, and what alarms they raise."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from clinicline.daemon.store.queries import Row
from clinicline.dsp.audio import Pcm
from clinicline.tools.bench.pbx.asterisk import DESK
from clinicline.tools.bench.pbx.box import Box, words_heard
from clinicline.tools.bench.pbx.extensions import Behaviour, Extensions

_AT_ONCE = 4  # within the shipped calls.capacity
_WAITS_S = 20


@dataclass(frozen=True)
class CallerOutcome:
    name: str
    reached_desk: bool
    alarms: list[str]
    heard: str


def alarms_in(call: Row) -> list[str]:
    alarms = [f"alert {alert['kind']} ({alert['reason']})" for alert in call["alerts"]]
    for event in call["events"]:
        if event["type"] in ("clarify", "urgent", "emergency"):
            alarms.append(f"{event['type']} {event.get('rule', '')}".strip())
        elif event["type"] == "transfer_ended" and event["purpose"] in ("emergency", "urgent"):
            alarms.append(f"{event['purpose']} transfer")
    return alarms


async def _ring(extensions: Extensions, box: Box, path: Path, track: Pcm) -> CallerOutcome:
    """Triage listens until a referred call leaves, and to the whole of a bridged one."""
    caller = await extensions.dial()
    speaking = asyncio.create_task(caller.say(track))
    while not speaking.done() and not (box.latest_call(caller.number) or {}).get("outcome"):
        await asyncio.wait([speaking], timeout=2)
    desk = await extensions.staff[DESK].rung_by(caller, _WAITS_S)
    # The desk hears a summary before it is joined, and the last words are still being triaged.
    await asyncio.sleep(2)
    await caller.hang_up()
    await speaking
    call = await asyncio.to_thread(box.ended_call, caller.number)
    if not call:
        return CallerOutcome(path.name, False, ["the daemon never had this call"], "")
    return CallerOutcome(path.name, desk is not None, alarms_in(call), words_heard(call))


async def measure(extensions: Extensions, box: Box, tracks: dict[Path, Pcm]) -> list[CallerOutcome]:
    extensions.staff[DESK].behaviour = Behaviour.ANSWERS
    lines = asyncio.Semaphore(_AT_ONCE)

    async def ring(path: Path) -> CallerOutcome:
        async with lines:
            return await _ring(extensions, box, path, tracks[path])

    try:
        return await asyncio.gather(*map(ring, tracks))
    finally:
        await extensions.hang_up_all()


def went_wrong(outcomes: Sequence[CallerOutcome]) -> list[CallerOutcome]:
    return [outcome for outcome in outcomes if outcome.alarms or not outcome.reached_desk]


def report(outcomes: Sequence[CallerOutcome]) -> Iterator[str]:
    reached = sum(outcome.reached_desk for outcome in outcomes)
    alarms = sum(len(outcome.alarms) for outcome in outcomes)
    words = sum(len(outcome.heard.split()) for outcome in outcomes)
    yield (
        f"{len(outcomes)} real callers: {reached} reached the desk, {alarms} alarms, "
        f"{words} words heard before the transfer"
    )
    for outcome in went_wrong(outcomes):
        faults = outcome.alarms if outcome.reached_desk else ["no desk", *outcome.alarms]
        yield f"  {outcome.name}  {'; '.join(faults)}  heard: {outcome.heard}"
