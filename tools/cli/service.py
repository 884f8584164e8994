"""Commands to set the daemon up, run it, and ask for its status."""

import asyncio
import contextlib
import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

import click

from clinicline.daemon.console import refusals
from clinicline.daemon.runtime import control_socket
from clinicline.daemon.runtime.child import StartError, configure_logging
from clinicline.daemon.runtime.files import ensure_temporary_room
from clinicline.daemon.settings.schema import FILE_NAME, Settings, load_settings
from clinicline.daemon.settings.secrets import make_recording_key
from clinicline.daemon.settings.snapshot import load_runnable, load_snapshot
from clinicline.models.library import Library
from clinicline.tools.admin.config_folder import write_config_folder
from clinicline.tools.cli.common import (
    config_folder,
    config_option,
    echo_json,
    echo_table,
    json_option,
    optional_folder,
    reporting,
)


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option(
    "--demo",
    is_flag=True,
    help="Fill it in for a fictional clinic that is ready to run, and that only this machine "
    "can call.",
)
def init(folder: Path, demo: bool) -> None:
    """Create a config folder, with every setting explained.

    DIR is the folder to write.
    """
    with reporting():
        write_config_folder(folder, demo=demo)
    click.echo(f"Wrote {folder}.")
    if not demo:
        click.echo(f"Fill in the REQUIRED keys and sip.listen in {folder / FILE_NAME}.")
    click.echo(f"Then: clinicline models fetch && clinicline run --config {folder}")


def _end_orphans(settings: Settings) -> None:
    """Ends the calls that a crash left open. It runs first, since their callers hear silence."""
    from clinicline.daemon.telephony.sip import dialog_store
    from clinicline.daemon.telephony.sip.orphans import end_orphans

    state = settings.state.dir
    if not any((state / dialog_store.FOLDER).glob("*")):
        return
    configure_logging()
    # If a daemon holds the state folder, the dialogs are its live calls.
    with contextlib.suppress(StartError), control_socket.sole_use_of(state):
        asyncio.run(end_orphans(settings.sip, state, settings.targets))


@click.command()
@config_option
def run() -> None:
    """Run the daemon, which answers calls until it is stopped.

    It stays in the foreground. Stop it with Ctrl-C or SIGTERM.
    """
    ensure_temporary_room()
    with reporting():
        settings = load_settings(config_folder())
        _end_orphans(settings)
        calls = settings.calls
        if calls.record and not calls.recording_key:
            make_recording_key(config_folder())
        snapshot = load_runnable(config_folder())
        require_models(snapshot.settings, snapshot.settings.library, fetch=False)

    from clinicline.daemon.app.line import serve
    from clinicline.daemon.telephony.leg import EngineError

    configure_logging()
    with reporting(StartError, EngineError):
        is_clean = asyncio.run(serve(config_folder(), snapshot))
    os._exit(0 if is_clean else 1)


@click.command()
@config_option
@json_option
def status(as_json: bool) -> None:
    """Show whether the daemon is ready, its calls and its problems.

    The exit status is 1 if no daemon is running.
    """
    with reporting():
        settings = load_settings(config_folder())
    state = settings.state.dir
    if not (found := control_socket.ask(state, "status")):
        raise click.ClickException(f"No daemon answers in {state}.")
    if as_json:
        echo_json(found)
        return
    sip = found["sip"]
    calls = found["calls"]
    role = {None: "as a trunk", True: "registered", False: "not registered"}[sip["registered"]]
    click.echo(f"{'Ready' if found['ready'] else 'NOT READY'}, pid {found['pid']}")
    for problem in found["problems"]:
        click.echo(f"Problem: {problem}")
    with_staff = calls.get("with_staff", 0)
    load = f"{calls['active'] - with_staff} of {calls['capacity']}"
    click.echo(f"SIP on {sip['listen']}, {role}. Calls: {load}, and {with_staff} with staff.\n")
    for each in refusals.since(calls["refused"], datetime.now(UTC) - timedelta(days=1)):
        latest = settings.clinic.local_time(datetime.fromisoformat(each.latest_at))
        click.echo(
            f"In the past day, {each.happened} Last on {latest:%A at %H:%M} ({each.reason})."
        )
        click.echo(f"{each.advice}\n")
    if version := found.get("config_version"):
        edits = " Edits wait." if found["edits_wait"] else ""
        click.echo(f"Callers hear version {version}.{edits}\n")
    columns = ("kind", "lane", "pid", "ready", "restarts")
    echo_table(columns, ([worker.get(key) for key in columns] for worker in found["workers"]))


def require_models(settings: Settings, library: Library, *, fetch: bool) -> list[Path]:
    from clinicline.daemon.speech.plan import AsrPlan

    names = AsrPlan.of(settings).models
    whispers = [library.whisper(name, fetch=fetch) for name in names]
    return [
        *whispers,
        library.embedder(fetch=fetch),
        library.encoder(fetch=fetch),
        *(library.voice(name, fetch=fetch) for name in settings.tts.voices),
    ]


def prepare_models(folder: Path | None, library: Library) -> list[Path]:
    from clinicline.daemon.listeners.classifier import SignalClassifier
    from clinicline.daemon.practice.retrieval import PassageSearch

    snapshot = load_snapshot(folder)
    paths = require_models(snapshot.settings, library, fetch=True)
    # The listeners are trained now, and the pages indexed. The daemon may be unable to save the
    # results, and would then do it again at every start.
    signal_classifier = SignalClassifier(snapshot.listeners, library.encoder(), library.fits)
    for spec in snapshot.listeners:
        signal_classifier.scorer(spec)
    PassageSearch(snapshot.script.pages, library)
    return paths


@click.group()
def models() -> None:
    """Download the speech and language models."""


@models.command()
@config_option
@click.option(
    "--dir",
    "--to",
    "folder",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Download them into this folder instead, to copy to an offline machine. On that "
    "machine, set models.dir to the copy.",
)
def fetch(folder: Path | None) -> None:
    """Download the models that the settings name.

    Models that are already there are left as they are.
    """
    with reporting():
        library = Library(folder.absolute()) if folder else load_settings(optional_folder()).library
        for path in prepare_models(optional_folder(), library):
            click.echo(path)
