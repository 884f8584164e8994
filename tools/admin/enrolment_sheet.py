"""Enrols patients, or records their consent to calls, from a CSV file."""

from collections import defaultdict
from pathlib import Path

from clinicline.daemon.care.enrolment import CareError, Enroller, Form, read_form
from clinicline.daemon.practice.interface import Patient
from clinicline.daemon.practice.sheets import DateOrder, Layout, Sheet, SheetError, read_sheet
from clinicline.daemon.store import bulk
from clinicline.daemon.store.database import copy_rows, scratch_copy
from clinicline.daemon.store.engines import reading
from clinicline.daemon.store.queries import Row
from clinicline.daemon.store.tables import ENROLMENTS, VOICE_CONSENTS
from clinicline.tools.admin.sheet_problems import problem_report

MAX_ROWS = 5000
ROWS_PER_BATCH = 25
_DATES = ("voice_consent", "care_consent", "care_plan")
_LAYOUT = Layout(
    {
        "patient": "patient id, patient, id, mrn, chart, chart number",
        "number": "number, phone, phone number, telephone",
        "timezone": "time zone",
        "voice_consent": "voice consent, voice consent date, call consent, call consent date, "
        "automated call consent",
        "care_consent": "care consent, care consent date, ccm consent, ccm consent date, "
        "care management consent",
        "unclear": "consent, consent date",
        "care_plan": "care plan, care plan date",
        "cadence": "cadence, frequency, every",
        "template": "template",
        "practitioner": "practitioner, supervising practitioner, provider, supervising provider",
        "conditions": "conditions, chronic conditions",
    },
    dates=_DATES,
    example="Patient ID and Practitioner",
    max_bytes=2_000_000,
)
_YES = ("y", "yes", "true", "x")
_NO = ("n", "no", "false")
_Forms = dict[int, tuple[Patient, Form]]  # one patient's, by line


def _form(sheet: Sheet, row: Row, defaults: Row) -> Form:
    if "overflow" in row:
        raise ValueError("it has more cells than the header. Put quotes around a comma")
    values = defaults | row
    for column in (column for column in _DATES if column in row):
        if row[column].lower() in _YES:
            raise ValueError(f"{column.replace('_', ' ')}: give the day, not {row[column]!r}")
        values[column] = None if row[column].lower() in _NO else sheet.moment(row[column]).date()
    return read_form(values)


def _check_refusals(row: Row, patient: Patient, enroller: Enroller) -> None:
    """A "No" has no date, so it may be older or newer than a consent that is on file."""
    calls = any(not consent["withdrawn_on"] for consent in enroller.consents.of(patient.id))
    enrolment = enroller.calls.enrolment(patient.id)
    care = enrolment and enrolment["consent_on"] and not enrolment["ended_on"]
    for column, stands, verb in (
        ("voice_consent", calls, "withdraw"),
        ("care_consent", care, "end"),
    ):
        if stands and row.get(column, "").lower() in _NO:
            raise ValueError(
                f"{column.replace('_', ' ')} is {row[column]!r}, but one is on file. Run "
                f"`clinicline care {verb} {patient.id}`, or empty the cell"
            )


def _rehearse(
    patients: list[_Forms], enroller: Enroller, by: str, problems: dict[int, Exception]
) -> list[str]:
    """Saves the rows to a copy in memory, since a row's validity may depend on earlier rows."""
    notes = []
    scratch = scratch_copy(None)
    with scratch.begin() as connection:
        with reading(enroller.calls.engine) as stored:
            copy_rows(stored, connection, (ENROLMENTS, VOICE_CONSENTS))
        for forms in patients:
            for line, (patient, form) in forms.items():
                try:
                    notes += enroller.save(connection, patient, form, by, in_person=False)
                except CareError as error:
                    problems[line] = error
    scratch.dispose()
    return notes


def _save(patients: list[_Forms], enroller: Enroller, by: str) -> list[str]:
    notes = []
    engine = enroller.calls.engine
    with bulk.safe_to_repeat():
        for some in bulk.write_batches(engine, patients, ROWS_PER_BATCH, len):
            with engine.begin() as connection:
                for patient, form in (each for forms in some for each in forms.values()):
                    notes += enroller.save(connection, patient, form, by, in_person=False)
    return notes


def enrol_from(
    path: Path,
    defaults: Row,
    enroller: Enroller,
    by: str,
    order: DateOrder | None,
    encoding: str,
    *,
    save: bool,
) -> tuple[list[str], list[str]]:
    """Returns the patients' ids, and notes for the user. If any row is bad, nothing is saved."""
    sheet = read_sheet(path, order, encoding, _LAYOUT)
    if "unclear" in sheet.columns:
        raise SheetError(
            f"{path}: there are two kinds of consent. Head it Voice Consent or Care Consent."
        )
    if not 0 < len(sheet.rows) <= MAX_ROWS:
        raise SheetError(f"{path}: it has {len(sheet.rows):,} rows. Give from 1 to {MAX_ROWS:,}.")
    problems: dict[int, Exception] = {}
    forms: dict[str, _Forms] = defaultdict(dict)
    notes = []
    if sheet.ignored:
        notes.append(f"Columns that were ignored: {', '.join(sheet.ignored)}.")
    for line, row in sheet.rows:
        try:
            form = _form(sheet, row, defaults)
            patient = enroller.patient(form.patient)
            forms[patient.id][line] = patient, form
            _check_refusals(row, patient, enroller)
        except (CareError, ValueError) as error:
            problems[line] = error
    patients = list(forms.values())
    foreseen = _rehearse(patients, enroller, by, problems)
    if problems:
        lines = [f"{path}: line {n}: {str(problems[n]).rstrip('.')}." for n in sorted(problems)]
        raise SheetError(problem_report(lines, "Nothing was saved."))
    notes += _save(patients, enroller, by) if save else foreseen
    return list(forms), notes
