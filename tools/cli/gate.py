"""`clinicline gate`: test the config folder, promote it, and go back."""

import contextlib
import functools
import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import click

from clinicline.daemon.runtime.child import StartError
from clinicline.daemon.settings.schema import load_settings
from clinicline.tools.cli.common import (
    BadInput,
    config_folder,
    config_option,
    echo_json,
    echo_table,
    json_option,
    operator,
    reporting,
)

if TYPE_CHECKING:
    from clinicline.daemon.gate.results import GateRun, ScenarioResult
    from clinicline.daemon.settings.versions.history import HistoryEntry


def _a_name(_: click.Context, __: click.Parameter, name: str | None) -> str | None:
    if name is not None and not (name.isprintable() and any(map(str.isalpha, name))):
        raise click.BadParameter("it needs the name of the person who decides.")
    return name and name.strip()


by_option = functools.partial(
    click.option,
    "--by",
    required=True,
    metavar="NAME",
    callback=_a_name,
    help="The name of the person who decides.",
)
_note = click.option(
    "--note",
    default="",
    callback=lambda _, __, text: click.format_filename(text),
    help="The reason, which is kept in the history.",
)


def yield_to_calls() -> None:
    """Drops to the lowest CPU priority. Call it before a model starts threads, which inherit it."""
    os.nice(19)
    os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    # Where the kernel shares the processor out by session, a nice value counts only within one.
    with contextlib.suppress(OSError):
        if os.getsid(0) == os.getpid():
            Path("/proc/self/autogroup").write_text("19")


@contextlib.contextmanager
def _refusals() -> Iterator[None]:
    from clinicline.daemon.gate.release import Refused

    try:
        with reporting():
            yield
    except Refused as refusal:
        raise click.ClickException(str(refusal)) from None


@click.group()
@config_option
def gate() -> None:
    """Test changes with simulated callers, and release them."""


def _summary(run: "GateRun") -> None:
    for result in run.scenarios:
        if result.failures:
            click.echo(f"\n{result.name}: {result.passes} of {len(result.attempts)} passed")
            click.echo("\n".join(f"  {failure}" for failure in result.failures))
        if failed := [attempt for attempt in result.attempts if not attempt.passed]:
            for line in failed[0].transcript:
                click.echo(f"    {line['at']:5.1f} s  {line['speaker']}: {line['text']}")
    for group, bar in run.lower_bars.items():
        click.echo(f"\nThe {group} group had to pass only {bar} of 3.")
    critical = sum(result.is_critical for result in run.scenarios)
    verdict = click.style("PASSED", "green") if run.passed else click.style("FAILED", "red")
    criticals = f", {critical} with a critical failure" if critical else ""
    click.echo(f"\n{verdict}: {run.tally}{criticals}, in {run.seconds:.0f} s.")
    click.echo(f"Content {run.content}. The console has each transcript, at /gate/runs/{run.id}")


@gate.command("run")
@click.argument("names", nargs=-1, metavar="[SCENARIO|GROUP]...")
@click.option(
    "--audio",
    is_flag=True,
    help="Speak the calls over SIP to a temporary daemon, in real time, instead of typing them.",
)
@click.option(
    "--voice",
    "voices",
    multiple=True,
    metavar="NAME",
    help="The Piper voice that callers use with --audio. It can be repeated.",
)
@click.option(
    "--seed",
    default=1,
    type=click.IntRange(1, 10**9),
    help="The seed of the first attempt. Other seeds try other wordings. Default: 1.",
)
@click.option(
    "--times",
    default=3,
    type=click.IntRange(1, 100),
    help="How many times to run each scenario. Default: 3, which promotion needs.",
)
@click.option(
    "--junit",
    type=click.File("w", "utf-8", lazy=False),
    help="Also write the results to this file, as JUnit XML.",
)
@config_option
@json_option
def run_scenarios(
    names: tuple[str, ...],
    audio: bool,
    voices: tuple[str, ...],
    seed: int,
    times: int,
    junit: TextIO | None,
    as_json: bool,
) -> None:
    """Test the config folder with simulated calls.

    Give the name of a SCENARIO or a GROUP, or several, to run only those. Promotion needs a run of
    all of them. The exit status is 1 if a scenario fails.
    """
    if not audio:
        yield_to_calls()
    from clinicline.daemon.gate.junit import junit_xml
    from clinicline.daemon.gate.runner import Candidate, open_text_player, run_gate

    with reporting(StartError):
        candidate = Candidate.read(config_folder())
        open_player = open_text_player
        if audio:
            from clinicline.tools.sim.audio_player import audio_stage

            open_player = audio_stage(candidate, voices)  # type: ignore[assignment]
        totals: list[int] = []
        places = itertools.count()  # 0 is the check of every rule and phrase

        def progress(result: "ScenarioResult") -> None:
            if result.skipped:
                status = f"skip {result.name}: {result.skipped}"
            elif result.passed:
                status = f"ok   {result.name}"
            else:
                status = f"FAIL {result.name}"
            click.echo(f"{next(places):>3}/{totals[0]} {status}", err=True)

        run = run_gate(
            candidate,
            names,
            seed=seed,
            times=times,
            open_player=open_player,
            on_planned=totals.append,
            on_played=progress,
        )
    if junit:
        junit.write(junit_xml(run))
    if as_json:
        click.echo(run.model_dump_json())
    else:
        _summary(run)
    raise SystemExit(0 if run.passed else 1)


def _report(number: int, is_loaded: bool, as_json: bool) -> None:
    if as_json:
        echo_json({"version": number, "loaded": is_loaded})
    elif is_loaded:
        click.echo(f"Version {number} is live. The daemon has loaded it, and has read it back.")
    else:
        click.echo(f"Version {number} is live. No daemon is running; the next will load it.")


@gate.command()
@by_option()
@_note
@click.option(
    "--retire",
    multiple=True,
    metavar="SCENARIO",
    help="Allow this scenario to be missing, because it was removed on purpose. It can be "
    "repeated.",
)
@config_option
@json_option
def promote(by: str, note: str, retire: tuple[str, ...], as_json: bool) -> None:
    """Release the config folder as the version that callers hear.

    It needs a passing `clinicline gate run` of exactly these files. Calls in progress keep the
    version that they began with.
    """
    from clinicline.daemon.gate import release
    from clinicline.daemon.gate.runner import Candidate

    with _refusals():
        number, is_loaded = release.promote(Candidate.read(config_folder()), by, note, retire)
        _report(number, is_loaded, as_json)


@gate.command()
@click.option(
    "--to",
    type=click.IntRange(1),
    metavar="N",
    help="The version to go back to. Default: the one that the live version replaced.",
)
@by_option(required=False)
@_note
@config_option
@json_option
def rollback(to: int | None, by: str | None, note: str, as_json: bool) -> None:
    """Make an earlier version the one that callers hear.

    The config folder is left as it is.
    """
    from clinicline.daemon.gate.release import roll_back

    with _refusals():
        state = load_settings(config_folder()).state.dir
        number, is_loaded = roll_back(state, by or operator(), note, to)
        _report(number, is_loaded, as_json)


def _remarks(entry: "HistoryEntry", carried_as: str | None) -> str:
    upgraded = f"upgraded, now {carried_as}" if carried_as else ""
    return "; ".join(filter(None, (entry.note, *entry.tests_changed, upgraded)))


@gate.command()
@config_option
@json_option
def history(as_json: bool) -> None:
    """List each promotion and rollback, newest first."""
    from clinicline.daemon.settings.versions.history import Versions
    from clinicline.tools.admin.call_timeline import local_time

    with reporting():
        versions = Versions(load_settings(config_folder()).state.dir)
    entries = [
        (entry, versions.carried.get(entry.version or 0) if entry.action == "promote" else None)
        for entry in reversed(versions.entries)
    ]
    if as_json:
        echo_json([e.model_dump(mode="json") | {"upgraded_digest": now} for e, now in entries])
    elif entries:
        rows = (
            (local_time(e.at.isoformat()), e.action, e.version, e.by, e.digest, _remarks(e, now))
            for e, now in entries
        )
        echo_table(("time", "action", "live version", "by", "content", "note"), rows)
    else:
        click.echo("Nothing has been promoted, so callers hear the config folder.")


@gate.command()
@click.argument("old", type=click.IntRange(1), required=False)
@click.argument("new", type=click.IntRange(1), required=False)
@config_option
def diff(old: int | None, new: int | None) -> None:
    """Show how the config folder differs from the live version.

    OLD and NEW are version numbers from `clinicline gate history`. OLD takes the place of the live
    version, and NEW takes the place of the config folder.
    """
    from clinicline.daemon.gate.release import changed_tests, difference, live_run
    from clinicline.daemon.gate.runner import Candidate
    from clinicline.daemon.settings.versions.content import GatedContent
    from clinicline.daemon.settings.versions.history import Versions

    with reporting():
        folder = config_folder()
        settings = load_settings(folder)
        versions = Versions(settings.state.dir)
        if not (old := old or versions.live):
            raise BadInput("Nothing has been promoted, so there is nothing to compare with.")
        after = versions.content(new) if new else GatedContent.of_candidate(folder, settings)
        labels = f"version {old}", f"version {new}" if new else "folder"
        lines = list(difference(versions.content(old), after, labels))
        if not new and (live := live_run(versions)):
            lines += [f"Tests: {change}." for change in changed_tests(Candidate.read(folder), live)]
    for line in lines or ["No difference."]:
        click.secho(line, fg={"+": "green", "-": "red"}.get(line[:1]))
