"""Commands to try the assistant from the keyboard, and to import patients."""

import contextlib
import sys
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from clinicline.daemon.dialogue.care_order import CareOrder
from clinicline.daemon.practice.interface import find_patient
from clinicline.daemon.settings.snapshot import load_live, load_snapshot
from clinicline.daemon.triage.cases import MAX_ROW_BYTES, CaseError, TriageCase, read_cases
from clinicline.tools.admin.field_reader import FIELDS
from clinicline.tools.cli.common import (
    BadInput,
    config_folder,
    config_option,
    date_order_option,
    echo_json,
    encoding_option,
    json_option,
    optional_folder,
    reporting,
)
from clinicline.tools.cli.records import opened_store

if TYPE_CHECKING:
    from clinicline.daemon.back_office.job_runner import JobRunner
    from clinicline.daemon.practice.sheets import DateOrder
    from clinicline.daemon.store.store import Store

_ERRORS_SHOWN = 50


def _moment(_: click.Context, __: click.Parameter, text: str | None) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text) if text else None
    except ValueError:
        raise click.BadParameter("write it like 2027-03-01T09:00") from None
    if moment and not 1970 < moment.year < 2200:
        raise click.BadParameter("give a year between 1971 and 2199")
    return moment


now_option = click.option(
    "--now",
    callback=_moment,
    metavar="ISO",
    help="Act as if the clinic's local time were this, such as 2027-03-01T09:00.",
)


def _lines(*, jsonl: bool) -> Iterator[str]:
    if jsonl:
        for case in read_cases(sys.stdin.buffer, TriageCase):
            if case.text is None:
                raise CaseError(f'{case.place}: a row of a chat has "text".')
            yield case.text
        return
    while True:
        click.echo("> ", nl=False)
        if not (line := sys.stdin.buffer.readline(MAX_ROW_BYTES)):
            return
        yield line.decode(errors="replace").strip()


def _show(line: dict[str, Any]) -> None:
    click.echo(line["say"])
    for event in line["events"]:
        details = (f"{key}={value}" for key, value in event.items() if key not in ("type", "text"))
        click.secho(f"  [{event['type']}] {' '.join(details)}", dim=True)
    if line["outcome"]:
        click.secho(f"  [{line['outcome']}]", dim=True)


def _care_order(
    job_runner: "JobRunner", store: "Store | None", patient_id: str, now: datetime, *, reminds: bool
) -> CareOrder:
    if not (patient := job_runner.practice.look_up(patient_id)):
        raise BadInput(f"No patient has the id {patient_id!r}.")
    if not reminds:
        enrolment = store.care.enrolment(patient_id) if store else None
        template = enrolment.get("template", "") if enrolment else ""
        return CareOrder("check_in", patient, template=template)
    if not (visits := job_runner.practice.appointments(patient_id, now)):
        raise BadInput(f"{patient_id} has no visit coming up.")
    return CareOrder("reminder", patient, visit=visits[0])


@click.command()
@now_option
@click.option(
    "--save", is_flag=True, help="Keep the call, and really make its bookings and requests."
)
@click.option(
    "--jsonl",
    is_flag=True,
    help='Read JSON lines of {"text": ...} from standard input. Print one JSON line for the '
    "greeting, and one for each reply.",
)
@click.option(
    "--candidate",
    is_flag=True,
    help="Use the config folder's edits instead of the promoted version.",
)
@click.option(
    "--check-in", metavar="ID", help="Make it a check-in call to the patient with this id."
)
@click.option(
    "--remind",
    metavar="ID",
    help="Make it a call that reminds the patient with this id of their next visit.",
)
@config_option
def chat(
    now: datetime | None,
    save: bool,
    jsonl: bool,
    candidate: bool,
    check_in: str | None,
    remind: str | None,
) -> None:
    """Talk to the assistant by typing, as a caller would by phone.

    Nothing is kept or sent unless you give --save. With no config folder, the call is to the demo
    clinic.
    """
    from clinicline.daemon.back_office.job_runner import JobRunner
    from clinicline.daemon.back_office.text_calls import TextCalls
    from clinicline.daemon.store.database import FILE_NAME, StoreError, scratch_copy

    if check_in and remind:
        raise click.UsageError("Give --check-in or --remind, not both.")
    if save and candidate:
        raise click.UsageError("A call to the candidate cannot be saved.")
    with reporting(CaseError, StoreError), contextlib.ExitStack() as stack:
        folder = config_folder() if save else optional_folder()
        if folder and not candidate:
            snapshot = load_live(folder)
        else:
            snapshot = load_snapshot(folder, demo=not folder)
        if snapshot.edits_wait:
            click.echo(f"This is version {snapshot.version}. Try edits with --candidate.", err=True)
        if check_in or remind:
            snapshot.check_care_calls()
        settings = snapshot.settings
        url = settings.store.url.get_secret_value()
        state = folder and settings.state.dir
        has_database = state and (url or (state / FILE_NAME).exists())
        store = stack.enter_context(opened_store()) if save or has_database else None
        job_runner = JobRunner(
            store.engine if store and save else scratch_copy(state, url),
            snapshot.script,
            settings,
            rehearses=not save,
        )
        job_runner.warm_up()
        call = TextCalls(snapshot).call(job_runner, now, sends=save, past=store)
        if patient_id := check_in or remind:
            call.place(
                _care_order(
                    job_runner,
                    store,
                    patient_id,
                    settings.clinic.local_time(now),
                    reminds=bool(remind),
                )
            )
        show = echo_json if jsonl else _show
        try:
            show(call.greet())
            for text in _lines(jsonl=jsonl):
                line = call.hear(text)
                show(line)
                if line["outcome"]:
                    break
        finally:
            call.hang_up()


@click.command()
@click.argument("text", nargs=-1)
@click.option(
    "--field",
    required=True,
    type=click.Choice(FIELDS, case_sensitive=False),
    help="What the assistant has just asked for.",
)
@now_option
@click.option(
    "--jsonl",
    type=click.File("rb"),
    metavar="FILE|-",
    help='Read JSON lines of {"text": ...} or {"audio": path} from this file, or from standard '
    'input for -. Print one {"value": ...} for each.',
)
@config_option
def understand(
    text: tuple[str, ...], field: str, now: datetime | None, jsonl: BinaryIO | None
) -> None:
    """Show the value that the assistant takes from an answer.

    TEXT is the answer, such as "next Tuesday" for --field date. The value is printed as JSON.
    """
    from clinicline.tools.admin.audio_import import RecordingError
    from clinicline.tools.admin.field_reader import FieldReader

    if bool(text) == bool(jsonl):
        raise BadInput("Give either TEXT or --jsonl FILE.")
    with reporting(CaseError):
        folder = optional_folder()
        reader = FieldReader(load_snapshot(folder, demo=not folder), field, now)
        typed = TriageCase(text=click.format_filename(" ".join(text)))
        cases = read_cases(jsonl, TriageCase) if jsonl else [typed]
        for case in cases:
            try:
                echo_json(reader.read(case))
            except RecordingError as error:
                raise CaseError(f"{case.place}: {error}") from None


@click.command("import")
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--dry-run", is_flag=True, help="Check every row, and save nothing.")
@date_order_option
@encoding_option
@config_option
@json_option
def import_files(
    files: tuple[Path, ...],
    dry_run: bool,
    date_order: "DateOrder | None",
    encoding: str,
    as_json: bool,
) -> None:
    """Import patients, caregivers, medications and appointments.

    FILES are CSV files, FHIR bundles (.json) or bulk FHIR exports (.ndjson). If any row is bad,
    nothing is saved. Importing again updates what is stored.
    """
    from clinicline.daemon.back_office.job_runner import JobRunner
    from clinicline.daemon.ehr.bundles import SUFFIXES, Bundles
    from clinicline.daemon.practice.importer import import_sheets
    from clinicline.daemon.practice.sheets import SheetError, read_sheet

    with reporting(SheetError), opened_store() as store:
        snapshot = load_snapshot(config_folder())
        script = snapshot.script
        settings = snapshot.settings
        of_fhir = [path for path in files if path.suffix.lower() in SUFFIXES]
        sheets = [read_sheet(path, date_order, encoding) for path in files if path not in of_fhir]
        bundles = Bundles(of_fhir, encoding, script.schedule, settings)
        practice = JobRunner(store.engine, script, settings).practice
        # A list of caregivers may name patients who are so far only in the EHR.
        lists = (s for s in sheets if settings.ehr.base_url and "birth_date" not in s.columns)
        for key in {cells.get("patient_id", "") for each in lists for _, cells in each.rows}:
            find_patient(practice, key)
        report = import_sheets(
            store.engine,
            sheets,
            script.schedule,
            settings.clinic,
            save=not dry_run,
            first=bundles.load,
        )
    if as_json:
        echo_json(vars(report))
    else:
        for line in (*report.notes, *report.errors[:_ERRORS_SHOWN]):
            click.echo(line, err=True)
        counts = ", ".join(f"{count:,} {kind}" for kind, count in report.rows.items()) or "nothing"
        bad = f" Rows with errors: {len(report.errors):,}." if report.errors else ""
        click.echo(
            f"Imported {counts}." if report.saved else f"Read {counts}.{bad} Nothing was saved."
        )
    if report.errors:
        raise SystemExit(2)
