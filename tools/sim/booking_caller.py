"""A caller who books a visit by voice, answering whatever the front desk asks."""

import asyncio
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from clinicline.dsp.audio import Pcm, silence
from clinicline.tools.sim.phones import Caller
from clinicline.tools.sim.utterances import trimmed

_MAX_TURNS = 16
_REPLY_S = 5
_LONGEST_REPLY_S = 30
_AGENT_DONE_S = 0.45
_POLL_S = 0.02

Record = dict[str, Any]


@dataclass(frozen=True)
class Exchange:
    line: str  # which of the caller's lines
    reply_ms: float | None
    cut_off: bool


@dataclass
class BookingCall:
    exchanges: list[Exchange] = field(default_factory=list)
    pause_ms: float | None = None  # from the first word over the greeting to its last sound
    record: Record | None = None


def hesitant(speak: Callable[[str], Pcm], text: str, pause_s: float) -> Pcm:
    """A `|` in the text is a hesitation."""
    *early, last = text.split("|")
    parts = [np.concatenate([trimmed(speak(part)), silence(pause_s)]) for part in early]
    return np.concatenate([*parts, trimmed(speak(last))])


async def _next_question(caller: Caller, find: Callable[[], Record | None]) -> Record | None:
    """The record, once the agent has fallen silent and its last line is in it."""
    deadline = time.monotonic() + _LONGEST_REPLY_S
    while caller.is_up and not caller.handover and time.monotonic() < deadline:
        await caller.wait_for_handover(5 * _POLL_S)
        if time.monotonic() - caller.last_sound_at > _AGENT_DONE_S:
            record = await asyncio.to_thread(find)
            if record and record["transcript"][-1]["speaker"] == "agent":
                return record
    return None


async def book(
    caller: Caller,
    lines: Mapping[str, Pcm],
    choose: Callable[[Record], str],
    find: Callable[[], Record | None],
) -> BookingCall:
    """Says lines["opening"] over the greeting, and then whichever line `choose` names."""
    booking = BookingCall()
    line = "opening"
    await caller.wait_for_handover(1.2)
    for _ in range(_MAX_TURNS):
        began = time.monotonic()
        speaking = asyncio.create_task(caller.say(lines[line], len(lines[line])))
        await asyncio.wait([speaking], timeout=0.6)
        if line == "opening" and not booking.exchanges:
            booking.pause_ms = max(0, caller.last_sound_at - began) * 1000
        caller.spoken_to_at = None
        ended = await speaking + 0.04  # say() returns with this much still to go
        cut_off = caller.spoken_to_at is not None and caller.spoken_to_at < ended
        caller.spoken_to_at = None
        while not caller.spoken_to_at and caller.is_up and time.monotonic() < ended + _REPLY_S:
            await caller.wait_for_handover(_POLL_S / 2)
            await asyncio.sleep(0 if not caller.handover else _POLL_S)
        reply_ms = (caller.spoken_to_at - ended) * 1000 if caller.spoken_to_at else None
        booking.exchanges.append(Exchange(line, None if cut_off else reply_ms, cut_off))
        if not (record := await _next_question(caller, find)):
            break
        line = choose(record)
    await caller.hang_up()
    return booking
