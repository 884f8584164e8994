"""The command that rehearses a chart write on the EHR's screen."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from clinicline.tools.cli.common import (
    BadInput,
    config_folder,
    config_option,
    echo_json,
    json_option,
    operator,
    reporting,
)
from clinicline.tools.cli.records import opened_store

if TYPE_CHECKING:
    from clinicline.daemon.ehr.screen.writer import Written
    from clinicline.daemon.settings.content.recipe import Kind


@click.group()
@config_option
def ehr() -> None:
    """Test writing to the clinic's EHR through its screen.

    To see what the EHR's FHIR server allows, run `clinicline doctor`.
    """


def _as_json(written: "Written") -> dict[str, object]:
    return {
        "outcome": written.outcome,
        "why": written.why,
        "steps": written.steps,
        "values": written.values,
    }


def _echo_steps(kind: "Kind", written: "Written") -> None:
    click.echo(f"{kind}:")
    for step in written.steps:
        click.echo(f"  {step}")
    for name, value in written.values.items():
        click.echo(f"    {name}: {value}")
    if written.why:
        click.echo(f"  STOPPED: {written.why}.")


@ehr.command("dry-run")
@click.argument("patient_id", metavar="PATIENT")
@click.option(
    "--entry",
    "kinds",
    multiple=True,
    type=click.Choice(["note", "codes", "plan"], case_sensitive=False),
    help="The form to open. It can be repeated. Default: each form in the recipe.",
)
@click.option("--text", default="An example.", help="The text to show as what would be entered.")
@click.option(
    "--pictures",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="Save a screenshot of each form in this folder.",
)
@config_option
@json_option
def dry_run(
    patient_id: str, kinds: tuple["Kind", ...], text: str, pictures: Path | None, as_json: bool
) -> None:
    """Rehearse a chart write on the EHR's screen, and save nothing.

    It follows the recipe that screen.recipe names: it signs in, finds the patient whose id is
    PATIENT, and opens each form without typing in it. The exit status is 1 if a step fails.
    """
    from clinicline.daemon.back_office.job_runner import JobRunner
    from clinicline.daemon.ehr.chart_writer import reference_of
    from clinicline.daemon.ehr.screen import writer
    from clinicline.daemon.settings.snapshot import load_live
    from clinicline.daemon.store.audit import Audit

    with opened_store() as store, reporting(OSError):
        snapshot = load_live(config_folder())
        settings = snapshot.settings
        recipe = snapshot.recipe
        if not recipe:
            raise BadInput(
                "Set screen.recipe. `clinicline init DIR` writes an example, recipe.toml."
            )
        if lacks := {*kinds} - recipe.entry.keys():
            raise BadInput(f"{settings.screen.recipe} has no [entry.{min(lacks)}].")
        practice = JobRunner(store.engine, snapshot.script, settings).practice
        if not (patient := practice.look_up(patient_id)):
            raise BadInput(f"No patient has the id {patient_id!r}.")
        Audit(store.engine).add(operator(), "rehearsed a chart write for", patient.id)
        found = {}
        for kind in kinds or recipe.entry:
            writing = writer.Writing(
                kind=kind,
                patient=patient,
                text=text,
                reference=reference_of("dry run"),
                approved_by=operator(),
                day=settings.clinic.local_time().date(),
            )
            written = writer.write(writing, recipe, settings.screen, None)
            found[kind] = written
            if pictures and written.picture:
                (pictures / f"{kind}.png").write_bytes(written.picture)
    if as_json:
        echo_json({kind: _as_json(each) for kind, each in found.items()})
    else:
        for kind, each in found.items():
            _echo_steps(kind, each)
    if any(each.why for each in found.values()):
        raise SystemExit(1)
