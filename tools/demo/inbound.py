"""Starts the real daemon, and rings it over SIP and RTP: a booking, and then an emergency."""

import asyncio
import functools
import tempfile
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from clinicline.daemon.gate.scenario import Persona
from clinicline.daemon.gate.simulated_caller import SimulatedCaller
from clinicline.daemon.store.store import Store
from clinicline.dsp.audio import RATE
from clinicline.models.tts import Voice
from clinicline.tools.admin.call_timeline import latest_call, once_ended, timeline
from clinicline.tools.sim.local_daemon import LocalDaemon
from clinicline.tools.sim.phone import Phone, phone_at
from clinicline.tools.sim.ports import free_port
from clinicline.tools.sim.spoken_caller import SpokenCaller
from clinicline.tools.sim.utterances import SpokenSentence, trimmed, utterance, whole_sentence

_PATIENT = Persona.model_validate(
    {
        "name": "Ruth Alvarez",
        "born": "1948-03-14",
        "opening": "Hello, I would like to book a check-up, please.",
        "answers": {
            "name": "My name is Ruth Alvarez.",
            "birth_date": "March fourteenth, nineteen forty eight.",
            "yes": "Yes, that is right.",
            "no": "No.",
            "reason": "It is for my yearly check-up.",
            "date": "Next Tuesday morning, please.",
            "slot": "Yes, please book that.",
            "goodbye": "No, that is all, thank you.",
        },
    }
)
_EMERGENCY = (
    "I have had this heavy pressure in my chest",
    "since this morning, and I was wondering if I could get an appointment next week.",
)


async def _ring(
    phone: Phone,
    daemon: LocalDaemon,
    number: str,
    words: SpokenSentence,
    waits_s: float,
    show: Callable[[str], None],
) -> tuple[str, float] | None:
    """The REFER's target, and how long after the deciding words it came."""
    since = datetime.now(UTC)
    caller = await phone.dial(daemon.sip, number)
    await asyncio.sleep(waits_s)
    decided_at = await caller.say(words.pcm, words.decided_at)
    if transfer := await caller.listen(25):
        await caller.follow_refer()
    await caller.hang_up()
    find = functools.partial(latest_call, Store(daemon.state), number, since)
    if call := await asyncio.to_thread(once_ended, find):
        show(timeline(call))
    return (transfer.target, transfer.at - decided_at) if transfer else None


async def _book(
    phone: Phone, daemon: LocalDaemon, voice: Voice, show: Callable[[str], None]
) -> bool:
    @functools.cache
    def recording(text: str) -> SpokenSentence:
        return whole_sentence(trimmed(voice.speak(text, steady=True)))

    # Recorded ahead, so that the daemon has the processor during the call.
    for texts in (_PATIENT.opening, *_PATIENT.answers.values()):
        recording(texts[0])
    find = functools.partial(latest_call, Store(daemon.state), "2025550101", datetime.now(UTC))
    caller = SpokenCaller(
        SimulatedCaller(_PATIENT),
        await phone.dial(daemon.sip, "2025550101"),
        find,
        lambda line: recording(line.text),
    )
    exchanges = await caller.converse()
    if not (call := await asyncio.to_thread(once_ended, find)):
        return False
    show(timeline(call))
    waits = ", ".join(f"{turn.reply_ms:.0f}" for turn in exchanges if turn.reply_ms)
    show(f"\nFrom the caller's last sound to each reply's first, in ms: {waits}.")
    return any(event["type"] == "booked" for event in call["events"])


async def _calls(
    daemon: LocalDaemon, staff: str, voice: Voice, show: Callable[[str], None]
) -> bool:
    emergency = utterance(functools.partial(voice.speak, steady=True), *_EMERGENCY)
    async with phone_at(staff) as phone:
        show("\nA patient books a visit, which takes about a minute...\n")
        booked = await _book(phone, daemon, voice, show)
        show(f'\nThe next caller says:\n"{" ".join(_EMERGENCY)}"\n')
        to_nurse = await _ring(phone, daemon, "2025550102", emergency, 1, show)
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
