"""The command that brings a config folder and its promoted versions up to date."""

import click

from clinicline.daemon.runtime import control_socket
from clinicline.daemon.settings.schema import load_settings
from clinicline.tools.cli.common import (
    config_folder,
    config_option,
    echo_json,
    json_option,
    reporting,
)


@click.command()
@click.option("--dry-run", is_flag=True, help="Show what would change, and write nothing.")
@json_option
@config_option
def upgrade(dry_run: bool, as_json: bool) -> None:
    """Bring the config folder and its promoted versions up to date.

    It merges this version's files with your edits, and names any edit that it cannot carry. The
    files that it replaces are kept in before-upgrade, in the config folder. It changes nothing if
    everything is current. The exit status is 1 if a file had to stay as it was.
    """
    from clinicline.tools.admin.upgrade import apply, report

    with reporting():
        plan, backup = apply.upgrade(config_folder(), dry_run=dry_run)
        state = load_settings(config_folder()).state.dir
    # The daemon may be an older Clinicline, which cannot read the new files, so it is not reloaded.
    needs_restart = plan.is_due and control_socket.ask(state, "status") is not None
    if as_json:
        facts = {"dry_run": dry_run, "needs_restart": needs_restart}
        echo_json(report.as_json(plan, backup) | facts)
    else:
        if dry_run and plan.is_due:
            click.echo("This is a dry run, and nothing is written. An upgrade would report:\n")
        click.echo("\n".join(report.as_lines(plan, backup)))
        if plan.is_due:
            click.echo("\nTest the result with: clinicline gate run")
        if needs_restart:
            click.echo("The running daemon keeps the old files until you restart it.")
    raise SystemExit(0 if plan.is_whole else 1)
