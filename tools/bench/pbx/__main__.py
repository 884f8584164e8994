"""make bench-pbx: calls through Asterisk, on shipped settings. Run nothing else beside it."""

import asyncio
import os
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from clinicline.config import ConfigError
from clinicline.dsp.audio import Pcm
from clinicline.tools.admin.audio_import import read_recording
from clinicline.tools.bench import script
from clinicline.tools.bench.pbx import emergencies, real_callers
from clinicline.tools.bench.pbx.asterisk import Asterisk
from clinicline.tools.bench.pbx.box import DAY, Box
from clinicline.tools.bench.pbx.extensions import Extensions, clinic_extensions
from clinicline.tools.bench.pbx.guide import Connection
from clinicline.tools.cli.common import reporting
from clinicline.tools.sim.latency import Trial

MODES = ("bridge", "refer")


def _show(mode: str, lines: Iterable[str]) -> None:
    for line in lines:
        click.echo(f"{mode:<8}{line}")


async def _run_mode(
    extensions: Extensions, mode: str, trials: Sequence[Trial], tracks: dict[Path, Pcm]
) -> bool:
    """Returns whether every call went well."""
    with tempfile.TemporaryDirectory(prefix="clinicline-bench-") as folder:
        box = Box(Path(folder) / "box", Connection.TRUNK)
        box.write_settings(DAY | {"triage.mode": mode})
        with Asterisk(Path(folder), Connection.TRUNK), box:
            figures = await emergencies.measure(extensions, box, trials)
            _show(mode, emergencies.report(figures))
            outcomes = await real_callers.measure(extensions, box, tracks)
            if outcomes:
                _show(mode, real_callers.report(outcomes))
    return not (figures.missed or emergencies.late(figures) or real_callers.went_wrong(outcomes))


async def _run(modes: Sequence[str], trials: Sequence[Trial], tracks: dict[Path, Pcm]) -> bool:
    async with clinic_extensions() as extensions:
        went_well = [await _run_mode(extensions, mode, trials, tracks) for mode in modes]
    return all(went_well)


def _tracks(public: Path, most: int) -> dict[Path, Pcm]:
    paths = sorted((public / "harper_valley").glob("*.wav"))
    if not paths:
        raise ConfigError(f"{public / 'harper_valley'} has no recordings.")
    return {path: read_recording(path) for path in paths[:most]}


@click.group()
def main() -> None:
    pass


@main.command()
def fetch_voices() -> None:
    """Downloads the callers' voices."""
    with reporting():
        for name in script.VOICES:
            script.speaker(name)


@main.command()
@click.option("--public", type=click.Path(path_type=Path), help="Holds harper_valley.")
@click.option("--mode", "modes", type=click.Choice(MODES), multiple=True, default=MODES)
@click.option(
    "--calls",
    type=click.IntRange(1),
    default=len(emergencies.SENTENCES),
    help="At most this many of each kind, in each mode.",
)
def run(public: Path | None, modes: tuple[str, ...], calls: int) -> None:
    """Exits 1 if an emergency is late or missed, or a real caller is lost or raises an alarm."""
    click.echo(f"{len(os.sched_getaffinity(0))} cores. Recording the callers...")
    with reporting():
        tracks = _tracks(public, calls) if public else {}
        went_well = asyncio.run(_run(modes, emergencies.record(calls), tracks))
    raise SystemExit(0 if went_well else 1)


if __name__ == "__main__":
    main()
