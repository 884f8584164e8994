"""Commands to install the service, reload it, and check that it works."""

import dataclasses
import os
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

import click

from clinicline.config import ConfigError
from clinicline.daemon.runtime import control_socket
from clinicline.daemon.settings.schema import FILE_NAME, load_settings
from clinicline.daemon.settings.snapshot import load_runnable
from clinicline.tools.cli.common import (
    config_folder,
    config_option,
    echo_json,
    json_option,
    reporting,
)
from clinicline.tools.cli.service import prepare_models, require_models

_RELOADS_IN_S = 600


@click.command()
@click.option(
    "--listen", metavar="IP:PORT", help="This machine's address and SIP port on the phone network."
)
@click.option(
    "--emergency",
    multiple=True,
    metavar="URI",
    help="The SIP address that takes emergencies. Repeat it to give several, in the order in "
    "which they are rung.",
)
@click.option(
    "--desk",
    metavar="URI",
    help="The SIP address of the front desk, which takes every other transfer.",
)
@click.option(
    "--models",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="Copy the models from this folder instead of downloading them.",
)
def install(
    listen: str | None, emergency: tuple[str, ...], desk: str | None, models: Path | None
) -> None:
    """Install Clinicline as a systemd service, and start it.

    Run it as root. The first run writes the config folder, with the values of --listen, --emergency
    and --desk. A later run refuses those three options, keeps the settings, and does what
    `clinicline upgrade` does.
    """
    from clinicline.tools.admin import installer
    from clinicline.tools.admin.upgrade import apply, report

    os.umask(0o022)
    given = {"sip.listen": listen, "triage.emergency_targets": emergency, "desk.staff_target": desk}
    with reporting(installer.InstallError, OSError):
        installer.check_machine()
        installer.write_config({key: value for key, value in given.items() if value})
        installer.prepare_account()
        settings = load_settings(installer.CONFIG)
        installer.check_engine(settings.sip)
        library = settings.library
        click.echo("Preparing the models...")
        if models:
            installer.copy_models(models, library.folder)
        # First, so that a failed download leaves the running release with files that it can read.
        require_models(settings, library, fetch=True)
        plan, backup = apply.upgrade(installer.CONFIG)
        if plan.is_due or not plan.is_whole:
            click.echo("\n".join(report.as_lines(plan, backup)))
        prepare_models(installer.CONFIG, library)
        installer.install_units()
        try:
            load_runnable(installer.CONFIG)
        except ConfigError as error:
            click.echo(f"{error}\nInstalled, and not started. Fill those in, and sip.listen.")
            click.echo("Then: systemctl enable --now clinicline")
            return
        click.echo("Starting. The first start takes a minute or two...")
        installer.start()
    click.echo(f"Answering. The settings are in {installer.CONFIG / FILE_NAME}.")
    click.echo("Next: clinicline doctor && clinicline drill")


def _ask(state: Path, command: control_socket.ControlCommand, *arguments: str) -> Any:
    if (answer := control_socket.ask(state, command, *arguments)) is None:
        raise click.ClickException(f"No daemon answers in {state}.")
    return answer


def _wait_for_status(state: Path, is_done: Callable[[Any], bool], seconds: float) -> Any:
    deadline = time.monotonic() + seconds
    while not is_done(status := _ask(state, "status")):
        if time.monotonic() > deadline:
            raise click.ClickException(f"The daemon has not finished after {seconds:.0f} s.")
        time.sleep(0.2)
    return status


@click.command()
@click.option(
    "--state",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The daemon's state folder (state.dir). With it, this command reads no settings.",
)
@config_option
def reload(state: Path | None) -> None:
    """Make the running daemon read the config folder again.

    Edits apply to new calls. Once a version has been promoted, edits to rules, phrases and flows
    wait for `clinicline gate promote`. If the daemon refuses the files, it keeps those it has, and
    the exit status is 1.
    """
    with reporting():
        state = state or load_settings(config_folder()).state.dir
    number = _ask(state, "reload")
    status = _wait_for_status(
        state, lambda status: status["reload"]["done"] >= number, _RELOADS_IN_S
    )
    if error := status["reload"]["error"]:
        raise click.ClickException(f"The running files stay, because:\n{error}")
    click.echo(f"Reloaded: {status['config_digest']}.")
    if status.get("edits_wait"):
        click.echo(
            f"Callers still hear version {status['config_version']}. See: clinicline gate diff"
        )
    if waiting := status["reload"]["needs_restart"]:
        click.echo(f"Changes to [{'], ['.join(waiting)}] wait for a restart.")


@click.command()
@click.option("--quick", is_flag=True, help="Do not measure how many calls the machine can hold.")
@click.option(
    "--load",
    is_flag=True,
    help="Measure how many calls it can hold even if the daemon is running. This slows real "
    "calls, so use it after hours.",
)
@json_option
@config_option
def doctor(quick: bool, load: bool, as_json: bool) -> None:
    """Check this machine and its settings, and suggest fixes.

    It checks the config, models, clock, disk, database, SIP connection, transfer targets and EHR,
    and rings nobody. If no daemon is running, it also measures how many calls the machine can hold.
    The exit status is 1 if a check fails.
    """
    from clinicline.tools.doctor import examine

    measures = None  # only if no daemon is running
    if quick:
        measures = False
    elif load:
        measures = True
    checks = []
    for check in examine(config_folder(), measures=measures):
        checks.append(check)
        if not as_json:
            click.echo(f"{check.status.upper():<5} {check.name}: {check.detail}")
            if check.fix:
                click.echo(f"      {check.fix}")
    passed = all(check.status != "fail" for check in checks)
    if as_json:
        echo_json({"ok": passed, "checks": list(map(dataclasses.asdict, checks))})
    raise SystemExit(0 if passed else 1)


def _echo_drill(route: str, result: dict[str, Any]) -> None:
    for target in result["skipped"]:
        click.echo(f"{route}: {target} is a public emergency number, and was not rung.")
    if result["ok"]:
        verdict = f"accepted at {result['accepted_by']}"
    elif result["called_off"]:
        verdict = f"called off: {result['failure']}"
    else:
        verdict = f"FAILED: {result['failure']}"
    rang = f" Rang: {', '.join(result['rang'])}." if result["rang"] else ""
    click.echo(f"{route}: {verdict}.{rang}")


@click.command()
@click.option(
    "--route",
    type=click.Choice(["both", "day", "night", "now"], case_sensitive=False),
    default="both",
    show_default=True,
    help="The route to test. `now` is the one that a caller would take at this hour.",
)
@json_option
@config_option
def drill(route: Literal["both", "day", "night", "now"], as_json: bool) -> None:
    """Test the emergency routes with a call to real phones.

    A synthetic caller tells the running daemon of chest pain, and staff phones really ring. Whoever
    answers is told that it is a test, and must press 1. The exit status is 1 if a route fails.
    """
    with reporting():
        settings = load_settings(config_folder())
    state = settings.state.dir
    triage = settings.triage
    if route == "now":
        route = "day" if settings.clinic.is_open(datetime.now(UTC)) else "night"
    routes = ["day", "night"] if route == "both" else [route]
    longest_s = 60 + (triage.ring_s + 20) * len(triage.targets("", is_open=False))
    results = []
    for each in routes:
        if obstacle := _ask(state, "drill", each):
            raise click.ClickException(f"The {each} drill did not start: {obstacle}.")
        click.echo(f"Ringing the {each} route. Whoever answers must press 1.", err=True)
        status = _wait_for_status(state, lambda status: not status["drills"]["running"], longest_s)
        result = status["drills"]["latest"]
        results.append(result)
        if not as_json:
            _echo_drill(each, result)
    if as_json:
        echo_json(results)
    raise SystemExit(0 if all(result["ok"] for result in results) else 1)
