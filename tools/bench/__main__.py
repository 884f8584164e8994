"""make bench: how long an emergency takes to leave, under load. Run nothing else beside it."""

import asyncio
import os
import statistics
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import click

from clinicline.daemon.settings import load_settings
from clinicline.dsp.audio import Pcm
from clinicline.models.tts import Voice
from clinicline.tools.bench import script
from clinicline.tools.bench.dsp_cost import share_of_a_core
from clinicline.tools.bench.latency import SETTINGS, Figures, Trial, measure
from clinicline.tools.cli.common import reporting
from clinicline.tools.local_daemon import LocalDaemon, free_port
from clinicline.tools.phones import phones_at
from clinicline.tools.speaker import trimmed, utterance


@dataclass(frozen=True)
class Run:
    calls: int
    every: int  # takes one trial in this many
    mode: str = "refer"
    plain: bool = False


RUNS = {
    "1": Run(1, 1),
    "4": Run(4, 1),
    "plain": Run(1, 3, plain=True),
    "bridge": Run(1, 3, mode="bridge"),
    "2": Run(2, 2),
    "6": Run(6, 2),
    "8": Run(8, 2),
}


def _record() -> tuple[list[Trial], list[Pcm]]:
    library = load_settings(None).library
    voices = {name: Voice(library.voice(name, fetch=True)) for name in script.VOICES}
    trials = [
        Trial(f"{name.split('-')[1]}: ...{halves[0][-30:]}", utterance(voice.speak, *halves))
        for halves in script.EMERGENCIES
        for name, voice in voices.items()
    ]
    return trials, [trimmed(v.speak(text)) for text in script.ROUTINE for v in voices.values()]


def _report(name: str, run: Run, figures: Figures) -> None:
    times = sorted(figures.latencies_ms.values()) or [float("nan")]
    late = {trial: ms for trial, ms in figures.latencies_ms.items() if ms >= 800}
    click.echo(
        f"{name:<7}{run.calls:>8}{len(figures.latencies_ms) + len(figures.missed):>7}"
        f"{statistics.median(times):>8.0f}{times[int(0.9 * (len(times) - 1))]:>6.0f}"
        f"{times[-1]:>7.0f}{len(late):>6}{len(figures.missed):>8}"
        f"{f'{figures.false_transfers}/{figures.routine_sentences}':>8}"
        f"{figures.sent_to_desk:>9}{figures.memory_mb:>7.0f}"
    )
    for trial in figures.missed:
        click.echo(f"         missed  {trial}")
    for trial, ms in late.items() if run.calls <= 4 and not run.plain else ():
        click.echo(f"         {ms:4.0f} ms {trial}")


async def _run_all(
    names: Sequence[str], trials: list[Trial], routine: list[Pcm]
) -> dict[str, Figures]:
    results = {}
    staff = f"127.0.0.1:{free_port()}"
    click.echo("run     at once  timed  median   p90  worst  late  missed   false  to desk     MB")
    async with phones_at(staff) as phones:
        for name in names:
            run = RUNS[name]
            settings = SETTINGS | {"triage.mode": run.mode}
            with tempfile.TemporaryDirectory(prefix="clinicline-bench-") as folder:
                if run.plain:
                    daemon = LocalDaemon(Path(folder), staff, settings | {"asr.second_model": ""})
                    daemon.module = "clinicline.tools.bench.plain_daemon"
                else:
                    daemon = LocalDaemon(Path(folder), staff, settings)
                with daemon:
                    chosen = trials[:: run.every]
                    results[name] = await measure(phones, daemon, run.calls, chosen, routine)
            _report(name, run, results[name])
    return results


def _targets(results: dict[str, Figures], dsp_share: float) -> dict[str, bool]:
    targets = {f"DSP under 2% of a core: {dsp_share:.2%}": dsp_share < 0.02}
    for name in results.keys() & {"1", "4", "bridge"}:
        worst = max(results[name].latencies_ms.values(), default=float("inf"))
        targets[f"Run {name}: all under 800 ms"] = worst < 800
        targets[f"Run {name}: none missed"] = not results[name].missed
    if four := results.get("4"):
        targets["Run 4: under 1.5 GB"] = four.memory_mb < 1500
    if (one := results.get("1")) and one.latencies_ms:
        targets["Run 1: median at most 350 ms"] = (
            statistics.median(one.latencies_ms.values()) <= 350
        )
        plain = results.get("plain", Figures()).latencies_ms
        if both := one.latencies_ms.keys() & plain.keys():
            ours, theirs = (
                statistics.median(t[n] for n in both) for t in (one.latencies_ms, plain)
            )
            claim = f"4 times faster than transcribe(): {ours:.0f} ms against {theirs:.0f} ms"
            targets[claim] = 4 * ours <= theirs
    return targets


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(RUNS)))
def main(names: tuple[str, ...]) -> None:
    """Runs the named benchmarks, or all. Exits 1 if a target is not met."""
    click.echo(f"{len(os.sched_getaffinity(0))} cores. Recording the callers...")
    with reporting():
        trials, routine = _record()
    dsp_share = share_of_a_core(routine, talking=0.5)
    click.echo(f"DSP for a caller who never pauses: {share_of_a_core(routine, talking=1):.2%}\n")
    targets = _targets(asyncio.run(_run_all(names or list(RUNS), trials, routine)), dsp_share)
    click.echo()
    for target in sorted(targets):
        click.echo(f"{'met    ' if targets[target] else 'NOT MET'}  {target}")
    raise SystemExit(0 if all(targets.values()) else 1)


if __name__ == "__main__":
    main()
