"""Starts the real daemon, and rings it twice over SIP and RTP."""

import asyncio
import functools
import tempfile
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from clinicline.daemon.store.store import Store
from clinicline.dsp.audio import RATE
from clinicline.models.tts import Voice
from clinicline.tools.local_daemon import LocalDaemon, free_port
from clinicline.tools.phones import Phones, phones_at
from clinicline.tools.speaker import Utterance, utterance
from clinicline.tools.timeline import latest_call, once_ended, timeline

_GREETING_S = 8
_ROUTINE = ("Hello, I would like to book a check-up", "some time next week, please.")
_EMERGENCY = (
    "I have had this heavy pressure in my chest",
    "since this morning, and I was wondering if I could get an appointment next week.",
)


async def _ring(
    phones: Phones,
    daemon: LocalDaemon,
    number: str,
    words: Utterance,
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


async def _calls(
    daemon: LocalDaemon, staff: str, voice: Voice, show: Callable[[str], None]
) -> bool:
    routine, emergency = (utterance(voice.speak, *halves) for halves in (_ROUTINE, _EMERGENCY))
    async with phones_at(staff) as phones:
        show(f'\nA routine caller waits for the greeting, then says:\n"{" ".join(_ROUTINE)}"\n')
        to_desk = await _ring(phones, daemon, "2025550101", routine, _GREETING_S, show)
        show(f'\nThe next caller talks over the greeting:\n"{" ".join(_EMERGENCY)}"\n')
        to_nurse = await _ring(phones, daemon, "2025550102", emergency, 1, show)
    if not (to_desk and "desk@" in to_desk[0] and to_nurse and "nurse@" in to_nurse[0]):
        return False
    target, delay_s = to_nurse
    unsaid_s = (len(emergency.pcm) - emergency.decided_at) / RATE - delay_s
    when = f"{abs(delay_s) * 1000:.0f} ms {'after' if delay_s >= 0 else 'before'}"
    show(f'\nThe REFER to {target} reached the caller\'s phone {when} the end of "chest".')
    if unsaid_s > 0:
        show(f"The sentence still had {unsaid_s:.1f} s to go.")
    return True


def run_demo(voice: Voice, show: Callable[[str], None]) -> bool:
    """True if each caller was sent to the right person."""
    staff = f"127.0.0.1:{free_port()}"
    show("Starting the daemon for a fictional clinic, on this machine only...")
    with (
        tempfile.TemporaryDirectory(prefix="clinicline-demo-") as folder,
        LocalDaemon(Path(folder), staff) as daemon,
    ):
        passed = asyncio.run(_calls(daemon, staff, voice, show))
        if not passed:
            show(f"\nA call went to the wrong place. The daemon's log:\n{daemon.log.read_text()}")
    return passed
