"""The soak test: checks for leaks over a thousand short calls and one of 30 minutes."""

import asyncio
import itertools
import os
import re
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import click

from clinicline.daemon.runtime import control_socket
from clinicline.daemon.settings.schema import load_settings
from clinicline.dsp.audio import Pcm
from clinicline.models.tts import Voice
from clinicline.tools.sim.local_daemon import LocalDaemon
from clinicline.tools.sim.phone import Phone, phone_at
from clinicline.tools.sim.ports import free_port
from clinicline.tools.sim.utterances import utterance

_SETTINGS = {
    "calls.capacity": 8,
    "calls.record": True,
    "desk.loop_window_s": 0,
    # A short call says one thing, and the one that asks for a person must be transferred.
    "desk.takes_details": False,
    "escalation.ring": False,
}
_SHORT = (
    "I have chest pain.",
    "I need to speak to a person.",
    "I would like to book a check up.",
    "Where do I park my car?",
    "I fell in the kitchen last week.",
)
_LONG = (
    "Tell me your opening hours.",
    "Is there any parking at the clinic?",
    "Could you repeat that?",
)
_AT_ONCE = 2


@dataclass(frozen=True)
class ResourceUse:
    megabytes: float
    descriptors: int
    sockets: int
    tasks: int
    threads: int
    files: Counter[str] = field(repr=False)


def _metric(daemon: LocalDaemon, name: str) -> float:
    text = control_socket.ask(daemon.state, "metrics")
    return sum(map(float, re.findall(rf"(?m)^clinicline_{name}(?:{{.*}})? (\S+)", text)))


def _resource_use(daemon: LocalDaemon) -> ResourceUse:
    status = daemon.status()
    processes = [Path(f"/proc/{each['pid']}") for each in (status, *status["workers"])]
    reports = "".join((process / "status").read_text() for process in processes)
    files = [os.path.realpath(file) for each in processes for file in (each / "fd").iterdir()]
    return ResourceUse(
        round(sum(map(int, re.findall(r"VmRSS:\s+(\d+)", reports))) * 1024 / 1e6),
        len(files),
        sum("socket:" in file for file in files),
        round(_metric(daemon, "line_tasks")),
        sum(map(int, re.findall(r"Threads:\s+(\d+)", reports))),
        Counter(Path(file).name.partition(":")[0] for file in files),
    )


class Soak:
    def __init__(self, phone: Phone, daemon: LocalDaemon, said: dict[str, Pcm]) -> None:
        self.call_seconds = 0.0
        self.long_call_lasted = False
        self._phone = phone
        self._daemon = daemon
        self._said = said

    async def _call_in_turn(self, numbers: Iterator[int]) -> None:
        for number in numbers:
            began = time.monotonic()
            caller = await self._phone.dial(self._daemon.sip, f"20255501{10 + number % 40}")
            await asyncio.sleep(0.3)
            await caller.say(self._said[_SHORT[number % len(_SHORT)]])
            if await caller.listen(3) and caller.is_up:
                await caller.follow_refer()
            await caller.hang_up()
            self.call_seconds += time.monotonic() - began
            if number % 100 == 99:
                click.echo(f"{number + 1:>5} calls: {_resource_use(self._daemon)}")

    async def short_calls(self, numbers: range) -> None:
        shared = iter(numbers)
        await asyncio.gather(*(self._call_in_turn(shared) for _ in range(_AT_ONCE)))

    async def long_call(self, minutes: float) -> None:
        caller = await self._phone.dial(self._daemon.sip, "2025550101")
        began = time.monotonic()
        ends = began + 60 * minutes
        turns = 0
        for words in itertools.cycle(_LONG):
            if time.monotonic() > ends or not caller.is_with_assistant:
                break
            await caller.say(self._said[words])
            await asyncio.sleep(3)
            await caller.listen(0.1)
            while time.monotonic() < min(ends, caller.last_sound_at + 1.5) and not caller.transfer:
                await caller.listen(0.2)
            turns += 1
        self.long_call_lasted = time.monotonic() > ends
        await caller.hang_up()
        self.call_seconds += time.monotonic() - began
        click.echo(f"The long call had {turns} turns.")

    async def at_rest(self) -> ResourceUse:
        # A SIP transaction lingers for 32 s.
        await asyncio.sleep(40)
        return _resource_use(self._daemon)


async def _soak(folder: Path, calls: int, minutes: float) -> dict[str, bool]:
    settings = load_settings(None)
    staff = f"127.0.0.1:{free_port()}"
    speak = Voice(settings.library.voice(settings.tts.voice)).speak
    said = {words: utterance(speak, words, "").pcm for words in (*_SHORT, *_LONG)}
    with LocalDaemon(folder, staff, _SETTINGS) as daemon:
        async with phone_at(staff) as phone:
            soak = Soak(phone, daemon, said)
            cpu = "line_process_cpu_seconds_total"
            cpu_s = _metric(daemon, cpu)
            await soak.short_calls(range(calls // 10))
            before = await soak.at_rest()
            await asyncio.gather(
                soak.short_calls(range(calls // 10, calls)), soak.long_call(minutes)
            )
            after = await soak.at_rest()
        click.echo(f"At rest, warmed up: {before}\nAt rest, at the end: {after}")
        click.echo(f"Open now, and not before: {dict(after.files - before.files)}")
        share = (_metric(daemon, cpu) - cpu_s) / soak.call_seconds
        click.echo(f"The line process used {share:.1%} of a core for each call.")
        growth = after.megabytes / before.megabytes - 1
        troubles = _metric(daemon, "call_faults_total") + _metric(daemon, "worker_restarts_total")
        return {
            f"Memory grows under 5%: {growth:.1%}": growth < 0.05,
            "No descriptor is leaked": after.descriptors <= before.descriptors,
            "No port is leaked": after.sockets <= before.sockets,
            "No task is leaked": after.tasks <= before.tasks,
            "Every call ended": _metric(daemon, "calls_total") == calls + 1,
            "The long call stayed with the assistant": soak.long_call_lasted,
            "No fault or restart": not troubles,
        }


@click.command()
@click.option("--calls", type=click.IntRange(10), default=1000, show_default=True)
@click.option("--minutes", type=click.FloatRange(0), default=30, show_default=True)
def main(calls: int, minutes: float) -> None:
    """The first tenth of the short calls is the warm-up. Exits 1 if a target is not met."""
    with tempfile.TemporaryDirectory(prefix="clinicline-bench-") as folder:
        targets = asyncio.run(_soak(Path(folder), calls, minutes))
    for target, is_met in targets.items():
        click.echo(f"{'met    ' if is_met else 'NOT MET'}  {target}")
    raise SystemExit(0 if all(targets.values()) else 1)


if __name__ == "__main__":
    main()
