"""The latency benchmark: how soon an emergency is transferred, under load. Run it alone."""

import asyncio
import contextlib
import os
import random
import statistics
import tempfile
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import click

from clinicline.daemon.runtime.tasks import Tasks
from clinicline.dsp.audio import RATE
from clinicline.tools.bench import pipecat_baseline, script
from clinicline.tools.bench.dsp_cost import share_of_a_core
from clinicline.tools.bench.waiting import measure_waits, with_a_short_greeting
from clinicline.tools.cli.common import reporting
from clinicline.tools.sim import sentences
from clinicline.tools.sim.latency import LIMIT_MS, SETTINGS, Figures, Trial, measure
from clinicline.tools.sim.local_daemon import NO_FLOWS, LocalDaemon
from clinicline.tools.sim.phone import CallError, Phone, PhoneCall, phone_at
from clinicline.tools.sim.ports import free_port


@dataclass(frozen=True)
class LatencyRun:
    calls: int
    every: int  # takes one trial in this many
    mode: str = "refer"
    with_desk: int = 0


RUNS = {
    "1": LatencyRun(1, 1),
    "4": LatencyRun(4, 2),
    "bridge": LatencyRun(1, 3, mode="bridge"),
    "desk12": LatencyRun(1, 2, mode="bridge", with_desk=12),
    "desk36": LatencyRun(1, 2, mode="bridge", with_desk=36),
    "2": LatencyRun(2, 2),
    "6": LatencyRun(6, 2),
    "8": LatencyRun(8, 1),
}


WAITS = "waits"
PIPECAT = "pipecat"
_JOINED_WITHIN_S = 12


@contextlib.asynccontextmanager
async def with_the_desk(
    phone: Phone, daemon: LocalDaemon, calls: int, small_talk: Sequence[Trial]
) -> AsyncIterator[None]:
    """Keeps that many calls bridged to the desk, each with a caller who talks half the time."""

    async def talk(caller: PhoneCall, chance: random.Random) -> None:
        while caller.is_up:
            await caller.say(sentence := chance.choice(small_talk).words.pcm)
            await asyncio.sleep(len(sentence) / RATE * chance.uniform(0.5, 1.5))

    callers = []
    talking = Tasks()
    try:
        for index in range(calls):
            caller = await phone.dial(daemon.sip, f"20255501{50 + index}")
            callers.append(caller)
            await asyncio.sleep(0.5)
            await caller.press("0")
        await asyncio.sleep(_JOINED_WITHIN_S if calls else 0)
        for index, caller in enumerate(callers):
            talking.start(talk(caller, random.Random(index)))
        yield
        if (still := daemon.status()["calls"]["with_staff"]) < calls:
            raise CallError(f"Only {still} of {calls} calls stayed with the desk.")
    finally:
        await talking.close()
        for caller in callers:
            await caller.hang_up()


async def _run_waits(phone: Phone, staff: str) -> Figures:
    real = script.record(script.DOUBTFUL)
    harmless = script.record([(s, "") for s in script.EXPLAINED_AWAY])
    with tempfile.TemporaryDirectory(prefix="clinicline-bench-") as folder:
        with_a_short_greeting(Path(folder))
        with LocalDaemon(Path(folder), staff, SETTINGS | NO_FLOWS) as daemon:
            figures = await measure_waits(phone, daemon, real, harmless)
    _report(WAITS, LatencyRun(1, 1), figures)
    return figures


def _report(name: str, run: LatencyRun, figures: Figures) -> None:
    times = sorted(figures.latencies_ms.values()) or [float("nan")]
    late = {trial: ms for trial, ms in figures.latencies_ms.items() if ms >= LIMIT_MS}
    click.echo(
        f"{name:<7}{run.calls:>8}{len(figures.latencies_ms) + len(figures.missed):>7}"
        f"{statistics.median(times):>8.0f}{times[int(0.9 * (len(times) - 1))]:>6.0f}"
        f"{times[-1]:>7.0f}{len(late):>6}{len(figures.missed):>8}"
        f"{f'{len(figures.false_alarms)}/{figures.routine_sentences}':>8}"
        f"{figures.sent_to_desk:>9}{figures.memory_mb:>7.0f}"
    )
    for trial in figures.missed:
        click.echo(f"         missed  {trial}  {figures.heard.get(trial, '')}")
    for alarm in figures.false_alarms:
        click.echo(f"         {alarm}")
    if not run.with_desk:
        for trial, ms in late.items():
            click.echo(f"         {ms:4.0f} ms {trial}  {figures.heard.get(trial, '')}")


async def _run_all(
    names: Sequence[str], trials: list[Trial], routine: list[Trial]
) -> dict[str, Figures]:
    results = {}
    small_talk = script.record([(sentence, "") for sentence in script.TO_THE_DESK])
    staff = f"127.0.0.1:{free_port()}"
    click.echo("run     at once  timed  median   p90  worst  late  missed   false  to desk     MB")
    async with phone_at(staff) as phone:
        for name in names:
            if name == WAITS:
                results[name] = await _run_waits(phone, staff)
                continue
            if name == PIPECAT:
                results[name] = await asyncio.to_thread(pipecat_baseline.measure, trials[::2])
                _report(name, LatencyRun(1, 2), results[name])
                continue
            run = RUNS[name]
            settings = SETTINGS | {"triage.mode": run.mode}
            with (
                tempfile.TemporaryDirectory(prefix="clinicline-bench-") as folder,
                LocalDaemon(Path(folder), staff, settings) as daemon,
            ):
                chosen = trials[:: run.every]
                async with with_the_desk(phone, daemon, run.with_desk, small_talk):
                    results[name] = await measure(phone, daemon, run.calls, chosen, routine)
            _report(name, run, results[name])
    return results


def _targets(results: dict[str, Figures], dsp_share: float) -> dict[str, bool]:
    targets = {f"DSP under 2% of a core: {dsp_share:.2%}": dsp_share < 0.02}
    for name in results.keys() & {"1", "4", "8", "bridge", WAITS}:
        worst = max(results[name].latencies_ms.values(), default=float("inf"))
        targets[f"Run {name}: all under 800 ms"] = worst < LIMIT_MS
        targets[f"Run {name}: none missed"] = not results[name].missed
    if (eight := results.get("8")) and eight.latencies_ms:
        targets["Run 8: under 1.5 GB"] = eight.memory_mb < 1500
        median = statistics.median(eight.latencies_ms.values())
        targets["Run 8: median at most 250 ms"] = median <= 250
    theirs = results.get(PIPECAT, Figures()).latencies_ms
    for name in results.keys() & {"1", "8"}:
        ours = results[name].latencies_ms
        if both := ours.keys() & theirs.keys():
            our_ms, their_ms = (statistics.median(ms[n] for n in both) for ms in (ours, theirs))
            ratio = f"{our_ms:.0f} ms against {their_ms:.0f} ms, {their_ms / our_ms:.1f} times"
            targets[f"Run {name}: sooner than Pipecat on one call: {ratio}"] = our_ms < their_ms
    return targets


@click.command()
@click.argument("names", nargs=-1, type=click.Choice([*RUNS, WAITS, PIPECAT]))
def main(names: tuple[str, ...]) -> None:
    """Runs the named benchmarks, or all. Exits 1 if a target is not met."""
    click.echo(f"{len(os.sched_getaffinity(0))} cores. Recording the callers...")
    with reporting():
        trials = script.record(sentences.EMERGENCIES)
        routine = script.record([(s, "") for s in sentences.ROUTINE])
    speech = [trial.words.pcm for trial in routine]
    dsp_share = share_of_a_core(speech, talking=0.5)
    click.echo(f"DSP when neither side ever pauses: {share_of_a_core(speech, talking=1):.2%}\n")
    targets = _targets(
        asyncio.run(_run_all(names or [*RUNS, WAITS, PIPECAT], trials, routine)), dsp_share
    )
    click.echo()
    for target in sorted(targets):
        click.echo(f"{'met    ' if targets[target] else 'NOT MET'}  {target}")
    raise SystemExit(0 if all(targets.values()) else 1)


if __name__ == "__main__":
    main()
