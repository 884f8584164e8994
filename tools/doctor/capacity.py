"""How many calls this machine can hold, from real calls to a daemon of its own on loopback."""

import asyncio
import tempfile
from collections.abc import Awaitable, Callable
from pathlib import Path

import click

from clinicline.daemon.runtime.child import StartError
from clinicline.daemon.settings.schema import Settings
from clinicline.models.tts import Voice
from clinicline.tools.doctor.check import Check
from clinicline.tools.sim import sentences
from clinicline.tools.sim.latency import LIMIT_MS, SETTINGS, Trial, measure
from clinicline.tools.sim.local_daemon import LocalDaemon
from clinicline.tools.sim.phone import CallError, phone_at
from clinicline.tools.sim.ports import free_port
from clinicline.tools.sim.utterances import utterance

_ROUNDS = 4


async def most_that_hold(first: int, holds: Callable[[int], Awaitable[bool]]) -> tuple[int, bool]:
    """Searches from `first` for the most calls that hold. Also says whether any number failed."""
    held = 0
    failed = 0
    calls = first
    for _ in range(_ROUNDS):
        if await holds(calls):
            held = calls
        else:
            failed = calls
        calls = (held + failed) // 2 if failed else held + max(2, held // 2)
        if calls == held:
            break
    return held, bool(failed)


async def _search(settings: Settings, folder: Path) -> tuple[int, bool]:
    speak = Voice(settings.library.voice(settings.tts.voice)).speak
    trials = [Trial(first, utterance(speak, first, rest)) for first, rest in sentences.EMERGENCIES]
    routine = [Trial(words, utterance(speak, words, "")) for words in sentences.ROUTINE]
    own = settings.model_dump(mode="json", include={"asr", "tts", "models"})
    chosen = {f"{name}.{key}": value for name, keys in own.items() for key, value in keys.items()}
    staff = f"127.0.0.1:{free_port()}"
    with LocalDaemon(folder, staff, SETTINGS | chosen) as daemon:
        async with phone_at(staff) as phone:

            async def failures(calls: int) -> int:
                figures = await measure(phone, daemon, calls, trials, routine)
                times = figures.latencies_ms.values()
                count = len(figures.missed) + sum(ms >= LIMIT_MS for ms in times)
                tally = f"{calls} at once: {count} of {len(trials)} late or missed"
                click.echo(f"      {tally}; slowest {max(times, default=0):.0f} ms", err=True)
                return count

            async def holds(calls: int) -> bool:
                # One may be a mishearing, which no processor cures, so it earns a second round.
                count = await failures(calls)
                return not count or (count == 1 and not await failures(calls))

            return await most_that_hold(settings.calls.capacity, holds)


def capacity(settings: Settings) -> Check:
    click.echo("      Timing emergency calls on loopback, for a few minutes...", err=True)
    try:
        with tempfile.TemporaryDirectory(prefix="clinicline-doctor-") as folder:
            held, met_limit = asyncio.run(_search(settings, Path(folder)))
    except (StartError, CallError) as error:
        return Check("capacity", "fail", str(error), "Correct that, and run this again.")
    wanted = settings.calls.capacity
    detail = f"{'' if met_limit else 'at least '}{held} calls at once stay under {LIMIT_MS} ms"
    if held >= wanted:
        return Check("capacity", "ok", f"{detail}; calls.capacity is {wanted}")
    fix = "Lower calls.capacity, or add cores."
    return Check("capacity", "fail", f"{detail}, and calls.capacity is {wanted}", fix)
