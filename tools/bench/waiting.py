"""Times emergencies that the next words could explain away, on live calls.

Triage can err both ways: it can act late on a real one, or too soon on a harmless one.
"""

import asyncio
import re
from collections.abc import Sequence
from pathlib import Path

from clinicline.dsp.audio import Pcm
from clinicline.tools.admin.config_folder import write_config_folder
from clinicline.tools.sim.latency import Figures, Trial
from clinicline.tools.sim.local_daemon import LocalDaemon
from clinicline.tools.sim.phone import Phone, PhoneCall

_GREETING_S = 1.4
_LISTENS_S = 1.2


def with_a_short_greeting(folder: Path) -> None:
    """After it, any sound from the daemon is its reaction to the caller."""
    write_config_folder(folder, demo=True)
    phrases = folder / "phrases.toml"
    phrases.write_text(re.sub("(?m)^greeting = .*", 'greeting = "Hello."', phrases.read_text()))


async def _say(phone: Phone, daemon: LocalDaemon, pcm: Pcm, mark: int) -> tuple[PhoneCall, float]:
    caller = await phone.dial(daemon.sip, "2025550101")
    await caller.listen(_GREETING_S)
    caller.first_sound_at = None
    marked_at = await caller.say(pcm, mark)
    await caller.listen(_LISTENS_S)
    await caller.hang_up()
    await asyncio.sleep(0.2)
    return caller, marked_at


async def measure_waits(
    phone: Phone, daemon: LocalDaemon, real: Sequence[Trial], harmless: Sequence[Trial]
) -> Figures:
    waits = Figures(routine_sentences=len(harmless))
    for trial in real:
        caller, decided_at = await _say(phone, daemon, trial.words.pcm, trial.words.decided_at)
        reactions = [caller.first_sound_at, caller.transfer.at if caller.transfer else None]
        if reacted_at := min(filter(None, reactions), default=None):
            waits.latencies_ms[trial.name] = (reacted_at - decided_at) * 1000
        else:
            waits.missed.append(trial.name)
    for trial in harmless:
        caller, _ = await _say(phone, daemon, trial.words.pcm, 0)
        if caller.transfer:
            user = caller.transfer.target.removeprefix("sip:").partition("@")[0]
            waits.false_alarms.append(f"sent to {user}  {trial.name}")
        elif caller.first_sound_at:
            waits.false_alarms.append(f"asked  {trial.name}")
    return waits
