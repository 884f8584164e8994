"""Outbound calls over real SIP, to simulated offices. Run nothing else beside it."""

import asyncio
import contextlib
import math
import multiprocessing
import os
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import click
from jellyfish import metaphone
from rapidfuzz import fuzz

from clinicline.daemon.settings.schema import load_settings
from clinicline.daemon.store.queries import Row
from clinicline.daemon.store.store import Store
from clinicline.tools.admin.call_timeline import timeline
from clinicline.tools.bench import script
from clinicline.tools.sim import sentences
from clinicline.tools.sim.latency import SETTINGS, Figures, measure
from clinicline.tools.sim.local_daemon import LocalDaemon
from clinicline.tools.sim.office.facts import OfficeTask
from clinicline.tools.sim.office.office import TASKS, SimulatedOffice, generate, with_option_moved
from clinicline.tools.sim.office.report import OfficeReport
from clinicline.tools.sim.office.sounds import OfficeSounds
from clinicline.tools.sim.office.switchboard import (
    OfficeSwitchboard,
    once_called,
    queue_call,
    switchboard_at,
)
from clinicline.tools.sim.phone import phone_at
from clinicline.tools.sim.ports import free_port

_VOICES = ("en_US-ljspeech-medium", "en_US-john-medium")
_FREE_TEXT = ("denial_reason", "cause")
_SAME_TEXT = 80
_LONGEST_S = 3600
_LONG_HOLD_MINUTES = 30
_HOLDS = range(1100, 1110)


@dataclass
class PlacedCall:
    office: SimulatedOffice
    result: Row
    report: OfficeReport

    @property
    def seconds(self) -> float:
        return float(60 * sum(self.result["minutes"].values()))

    def is_right(self, name: str, value: str) -> bool:
        """A name need only sound the same, and free text need only hold the office's words."""
        truth = self.office.truth.get(name, "")
        if name in _FREE_TEXT:
            return fuzz.token_set_ratio(value.lower(), truth.lower()) >= _SAME_TEXT
        return metaphone(value) == metaphone(truth) if name == "contact" else value == truth

    def wrong(self, kind: str) -> dict[str, str]:
        return {n: v for n, v in self.result[kind].items() if not self.is_right(n, v)}


@dataclass
class OutboundBench:
    daemon: LocalDaemon
    switchboard: OfficeSwitchboard
    transcripts: Path | None
    placed: Counter[int] = field(default_factory=Counter)

    async def place(self, office: SimulatedOffice, task: OfficeTask) -> PlacedCall:
        store = self.switchboard.store
        dial_id = queue_call(self.switchboard, self.daemon, office, task, office.seed % 100)
        result = await once_called(store, dial_id, _LONGEST_S)
        far = self.switchboard.calls.get(dial_id)
        self.placed[office.seed] += 1
        if self.transcripts and (call := store.call(result["calls"][0]["id"])):
            name = f"{office.seed}-{self.placed[office.seed]}.txt"
            (self.transcripts / name).write_text(f"{timeline(call)}\n{office.truth}\n")
        return PlacedCall(office, result, far[0].report if far else OfficeReport())

    async def place_all(self, offices: list[SimulatedOffice]) -> list[PlacedCall]:
        return await asyncio.gather(*(self.place(each, _task(each.seed)) for each in offices))


def _today() -> date:
    return load_settings(None).clinic.local_time().date()


def _task(seed: int) -> OfficeTask:
    return TASKS[seed % len(TASKS)]


def _offices(
    seeds: range, hold_s: float | None = None
) -> tuple[list[SimulatedOffice], OfficeSounds]:
    settings = load_settings(None)
    voices = [settings.library.voice(name, fetch=True) for name in _VOICES]
    sounds = OfficeSounds(voices, settings.models.dir / "far_end")
    offices = [generate(seed, _task(seed), _today(), hold_s=hold_s) for seed in seeds]
    for office in (*offices, *map(with_option_moved, offices)):
        sounds.prepare(office)
    return offices, sounds


@contextlib.contextmanager
def _daemon(at_once: int) -> Iterator[tuple[LocalDaemon, Store]]:
    settings = SETTINGS | {"outbound.concurrency": at_once, "outbound.attempts": 1}
    with (
        tempfile.TemporaryDirectory(prefix="clinicline-bench-") as folder,
        LocalDaemon(
            Path(folder), f"127.0.0.1:{free_port()}", settings | {"triage.ring_s": 3}
        ) as daemon,
        contextlib.closing(Store(daemon.state)) as store,
    ):
        yield daemon, store


def _report(calls: list[PlacedCall]) -> None:
    for call in calls:
        wrong = call.wrong("confirmed") | call.wrong("unconfirmed")
        result = call.result
        if wrong or result["outcome"] != "complete":
            missing = " ".join(result["missing"])
            click.echo(
                f"  {call.office.seed}: {result['outcome']} {result['reason']} "
                f"{missing} {wrong or ''}"
            )
    reports = [call.report for call in calls]
    captured = sum(len(c.result["confirmed"]) + len(c.result["unconfirmed"]) for c in calls)
    wrong_confirmed, wrong_heard = (
        sum(len(c.wrong(kind)) for c in calls) for kind in ("confirmed", "unconfirmed")
    )
    waits = sorted(wait for report in reports for wait in report.greeting_waits) or [math.nan]
    figures = {
        "Outcomes": dict(Counter(call.result["outcome"] for call in calls)),
        "Reached the right desk": f"{sum(r.reached_desk for r in reports)}/{len(calls)}",
        "Fields captured": f"{captured}/{sum(len(call.office.truth) for call in calls)}",
        "Right": f"{captured - wrong_confirmed - wrong_heard}/{captured}",
        "Wrong and confirmed": wrong_confirmed,
        "Holds": sum(r.holds for r in reports),
        "Holds spoken to": sum(r.holds_spoken_to for r in reports),
        "Greetings answered within 1.5 s": f"{sum(0 <= w <= 1.5 for w in waits)}/{len(waits)}",
        "Their median, and those outside": [
            round(w, 2)
            for w in (statistics.median(waits), *(w for w in waits if not 0 <= w <= 1.5))
        ],
        "Identifiers given unasked": sum(len(r.unasked) for r in reports),
        "Asked twice": sum(len(r.asked_twice) for r in reports),
        "Calls with a person not told that it is automated": sum(not r.disclosed for r in reports),
    }
    for name, value in figures.items():
        click.echo(f"{name}: {value}")


def _compare(what: str, firsts: list[PlacedCall], seconds: list[PlacedCall]) -> None:
    before, after = (statistics.mean(call.seconds for call in each) for each in (firsts, seconds))
    shorter = sum(b.seconds < a.seconds for a, b in zip(firsts, seconds, strict=True))
    reached = sum(call.report.reached_desk for call in seconds)
    click.echo(
        f"{what}: {before:.0f} s, then {after:.0f} s. "
        f"Shorter: {shorter}, and at the right desk: {reached}, of {len(seconds)}"
    )


@click.group()
def main() -> None:
    """Outbound calls against simulated offices."""


@main.command()
@click.option("--first", default=1040, help="Seeds from 1000 up have wordings of their own.")
@click.option("--count", default=40)
@click.option(
    "--again", default=8, help="How many are called a second time, half with an option moved."
)
@click.option("--at-once", default=4)
@click.option("--transcripts", type=click.Path(path_type=Path, exists=True))
def seeds(first: int, count: int, again: int, at_once: int, transcripts: Path | None) -> None:
    """Whether it reaches the desk, and what it gets right."""
    offices, sounds = _offices(range(first, first + count))
    slow = generate(_HOLDS[0], _task(_HOLDS[0]), _today(), hold_s=60 * _LONG_HOLD_MINUTES)
    sounds.prepare(slow)

    async def run(daemon: LocalDaemon, store: Store) -> None:
        async with switchboard_at(f"127.0.0.1:{free_port()}", store, sounds) as switchboard:
            bench = OutboundBench(daemon, switchboard, transcripts)
            held = asyncio.create_task(bench.place(slow, _task(slow.seed)))
            await asyncio.sleep(2)
            calls = await bench.place_all(offices)
            _report(calls)
            known = [call for call in calls if call.result["outcome"] == "complete"][:again]
            if half := len(known) // 2:
                changed = [call.office for call in known[:half]]
                changed += [with_option_moved(call.office) for call in known[half:]]
                seconds = await bench.place_all(changed)
                _compare("A second call", known[:half], seconds[:half])
                _compare("With its option moved", known[half:], seconds[half:])
            long = await held
            click.echo(
                f"One more, on hold for {long.result['minutes']['hold']} minutes beside them:"
            )
            _report([long])

    with _daemon(at_once + 1) as (daemon, store):
        asyncio.run(run(daemon, store))


def _cpu_s(daemon: LocalDaemon) -> float:
    status = daemon.status()
    pids = [status["pid"], *(worker["pid"] for worker in status["workers"])]
    stats = (Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in pids)
    return sum(int(stat[11]) + int(stat[12]) for stat in stats) / os.sysconf("SC_CLK_TCK")


def _emergencies(folder: Path, sip: str) -> Figures:
    """Runs in a process of its own, because a process can have only one test phone."""
    daemon = LocalDaemon(folder, "127.0.0.1:9")
    daemon.sip = sip
    trials = script.record(sentences.EMERGENCIES)[::2]

    async def run() -> Figures:
        async with phone_at(f"127.0.0.1:{free_port()}") as phone:
            return await measure(phone, daemon, 1, trials, [])

    return asyncio.run(run())


async def _time_emergencies(what: str, daemon: LocalDaemon) -> None:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        found = await asyncio.wrap_future(pool.submit(_emergencies, daemon.folder, daemon.sip))
    times = sorted(found.latencies_ms.values())
    click.echo(
        f"Emergencies {what}: {len(times)} timed, median {statistics.median(times):.0f} ms, "
        f"worst {times[-1]:.0f} ms, {len(found.missed)} missed, {found.memory_mb:.0f} MB"
    )


@main.command()
@click.option("--latency/--no-latency", default=True, help="Time emergencies beside them.")
def holds(latency: bool) -> None:
    """Ten calls on hold: their cost, and an emergency's latency beside them."""
    offices, sounds = _offices(_HOLDS, _LONGEST_S)

    async def run(daemon: LocalDaemon, store: Store) -> None:
        if latency:
            await _time_emergencies("with no call on hold", daemon)
        async with switchboard_at(f"127.0.0.1:{free_port()}", store, sounds) as switchboard:
            for office in offices:
                queue_call(switchboard, daemon, office, _task(office.seed), office.seed % 100)
            await asyncio.sleep(210)
            cpu_s = _cpu_s(daemon)
            began = time.monotonic()
            await asyncio.sleep(60)
            share = (_cpu_s(daemon) - cpu_s) / (time.monotonic() - began)
            calls = filter(None, (store.call(d["current_call"]) for d in store.dials.unfinished()))
            stages = Counter(call["state"]["outbound"]["stage"] for call in calls)
            click.echo(f"With calls at {dict(stages)}, the daemon uses {share:.0%} of a core")
            if latency:
                await _time_emergencies("beside them", daemon)

    with _daemon(len(offices)) as (daemon, store):
        asyncio.run(run(daemon, store))


if __name__ == "__main__":
    main()
