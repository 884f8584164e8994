"""Starts the real daemon, and rings it over SIP and RTP: a booking, and then an emergency."""

import asyncio
import functools
import tempfile
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from clinicline.daemon.store.store import Store
from clinicline.dsp.audio import RATE
from clinicline.models.tts import Voice
from clinicline.tools.admin.call_timeline import latest_call, once_ended, timeline
from clinicline.tools.sim.booking_caller import Record, book
from clinicline.tools.sim.local_daemon import LocalDaemon
from clinicline.tools.sim.phones import Phones, phones_at
from clinicline.tools.sim.ports import free_port
from clinicline.tools.sim.utterances import SpokenSentence, trimmed, utterance

_BOOKING = {
    "opening": "Hello, I would like to book a check-up, please.",
    "name": "My name is Ruth Alvarez.",
    "birth_date": "March fourteenth, nineteen forty eight.",
    "reason": "It is for my yearly check-up.",
    "date": "Next Tuesday morning, please.",
    "confirm": "Yes, that is right.",
    "slot": "Yes, please book that.",
    "anything_else": "No, that is all, thank you.",
    "no": "No.",
}
_READ_BACK = "Born March 14th, 1948"
_EMERGENCY = (
    "I have had this heavy pressure in my chest",
    "since this morning, and I was wondering if I could get an appointment next week.",
)


async def _ring(
    phones: Phones,
    daemon: LocalDaemon,
    number: str,
    words: SpokenSentence,
    waits_s: float,
    show: Callable[[str], None],
) -> tuple[str, float] | None:
    """The REFER's target, and how long after the deciding words it came."""
    since = datetime.now(UTC)
    caller = await phones.call(daemon.sip, number)
    await asyncio.sleep(waits_s)
    decided_at = await caller.say(words.pcm, words.decided_at)
    if handover := await caller.wait_for_handover(25):
        await caller.follow_refer()
    await caller.hang_up()
    find = functools.partial(latest_call, Store(daemon.state), number, since)
    if call := await asyncio.to_thread(once_ended, find):
        show(timeline(call))
    return (handover.target, handover.at - decided_at) if handover else None


def _answer(record: Record) -> str:
    asking: str = record["state"]["asking"]
    is_misheard = asking == "confirm" and _READ_BACK not in record["transcript"][-1]["text"]
    return (
        "no" if is_misheard or asking == "triage" else asking if asking in _BOOKING else "opening"
    )


async def _book(
    phones: Phones, daemon: LocalDaemon, voice: Voice, show: Callable[[str], None]
) -> bool:
    lines = {name: trimmed(voice.speak(text, steady=True)) for name, text in _BOOKING.items()}
    find = functools.partial(latest_call, Store(daemon.state), "2025550101", datetime.now(UTC))
    booking = await book(await phones.call(daemon.sip, "2025550101"), lines, _answer, find)
    if not (call := await asyncio.to_thread(once_ended, find)):
        return False
    show(timeline(call))
    waits = ", ".join(f"{turn.reply_ms:.0f}" for turn in booking.exchanges if turn.reply_ms)
    show(f"\nFrom the caller's last sound to each reply's first, in ms: {waits}.")
    return any(event["type"] == "booked" for event in call["events"])


async def _calls(
    daemon: LocalDaemon, staff: str, voice: Voice, show: Callable[[str], None]
) -> bool:
    emergency = utterance(functools.partial(voice.speak, steady=True), *_EMERGENCY)
    async with phones_at(staff) as phones:
        show("\nA patient books a visit, which takes about a minute...\n")
        booked = await _book(phones, daemon, voice, show)
        show(f'\nThe next caller says:\n"{" ".join(_EMERGENCY)}"\n')
        to_nurse = await _ring(phones, daemon, "2025550102", emergency, 1, show)
    if not (booked and to_nurse and "nurse@" in to_nurse[0]):
        return False
    target, delay_s = to_nurse
    unsaid_s = (len(emergency.pcm) - emergency.decided_at) / RATE - delay_s
    when = f"{abs(delay_s) * 1000:.0f} ms {'after' if delay_s >= 0 else 'before'}"
    show(f'\nThe REFER to {target} reached the caller\'s phone {when} the end of "chest".')
    if unsaid_s > 0:
        show(f"The sentence still had {unsaid_s:.1f} s to go.")
    return True


def run_demo(voice: Voice, show: Callable[[str], None]) -> bool:
    """True if the visit was booked, and the emergency reached the nurse."""
    staff = f"127.0.0.1:{free_port()}"
    show("Starting the daemon for a fictional clinic, on this machine only...")
    with (
        tempfile.TemporaryDirectory(prefix="clinicline-demo-") as folder,
        LocalDaemon(Path(folder), staff) as daemon,
    ):
        passed = asyncio.run(_calls(daemon, staff, voice, show))
        if not passed:
            show(f"\nA call went wrong. The daemon's log:\n{daemon.log.read_text()}")
    return passed
