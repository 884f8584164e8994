"""Loads sheets of patients, caregivers, medications and appointments into the database."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum, auto

from sqlalchemy import Engine, Table

from clinicline.daemon.practice.import_batch import ImportBatch
from clinicline.daemon.practice.interface import Contact, Medication
from clinicline.daemon.practice.sheets import Sheet, SheetError
from clinicline.daemon.settings.content.schedule import Schedule
from clinicline.daemon.settings.hours import ClinicSettings
from clinicline.daemon.settings.types import EMAIL
from clinicline.daemon.store.tables import CONTACTS, MEDICATIONS

_YES = {"y", "yes", "true", "t", "1", "x"}
_NO = {"", "n", "no", "false", "f", "0"}
_STOPPED = re.compile(
    r"cancel|no.?show|resched|delet|inactive|discont|stop|deceas|dead|died|expired|dismiss|bumped"
    r"|^(?:cxl?|canc?|ns|dna|d/?c)$"
)
_CURRENT = re.compile(
    r"^$|active|current|taking|new|establ|book|sched|confirm|pending|arriv|check|complet|kept|seen"
)
_SMALL_HOURS = range(1, 6)
_LONGEST_CELL = 500

Cells = dict[str, str]


class _SheetKind(StrEnum):
    """What a sheet lists. Sheets are loaded in this order."""

    PATIENTS = auto()
    CONTACTS = auto()
    MEDICATIONS = auto()
    APPOINTMENTS = auto()


@dataclass
class ImportReport:
    rows: Counter[str] = field(default_factory=Counter)
    errors: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    saved: bool = False


def _kind(sheet: Sheet) -> _SheetKind:
    has = sheet.columns.issuperset
    if not has(["patient_id"]):
        raise SheetError(f"{sheet.path}: no Patient ID column. Add one, or MRN or Chart Number.")
    for kind, needs in (
        (_SheetKind.MEDICATIONS, ["medication"]),
        (_SheetKind.APPOINTMENTS, ["date", "provider"]),
        (_SheetKind.PATIENTS, ["birth_date"]),
        (_SheetKind.CONTACTS, ["contact"]),
    ):
        if has(needs):
            return kind
    advice = "It needs Birth Date; or Medication; or Caregiver; or Date and Provider"
    raise SheetError(f"{sheet.path}: cannot tell what it lists. {advice}.")


def _required(cells: Cells, column: str) -> str:
    if column not in cells:
        raise ValueError(f"the {column.replace('_', ' ')} is missing")
    return cells[column]


def _yes_or_no(cells: Cells, column: str) -> bool:
    if (word := cells.get(column, "").lower()) not in _YES | _NO:
        raise ValueError(f"{cells[column]!r} is neither yes nor no")
    return word in _YES


def _has_stopped(cells: Cells) -> bool:
    status = cells.get("status", "").lower()
    if not (_STOPPED.search(status) or _CURRENT.search(status)):
        advice = "Write Active, Scheduled, Inactive or Cancelled"
        raise ValueError(f"the status {cells['status']!r} is not a known one. {advice}")
    return bool(_STOPPED.search(status))


def _cased(name: str) -> str:
    return name.title() if name.isupper() or name.islower() else name


def _split_name(name: str) -> tuple[str, str]:
    """From "Ruth Alvarez" or "Alvarez, Ruth M"."""
    name = re.sub(r"(?i),? \b(?:jr|sr|ii|iii)\b\.?|\([^()]*\)| - .*", "", name)
    family, comma, given = name.partition(",")
    words = given.split() if comma else name.split()
    if len(words) < (1 if comma else 2) or not family.strip():
        raise ValueError(f"{name!r} is not a first and a last name")
    return _cased(words[0]), _cased(family.strip() if comma else words[-1])


class _Loader:
    """Turns rows into changes. Each method raises ValueError, with the cause, for a bad row."""

    def __init__(self, batch: ImportBatch, schedule: Schedule, clinic: ClinicSettings) -> None:
        self._batch = batch
        self._schedule = schedule
        self._clinic = clinic
        self._today = clinic.local_time().date()
        numbers = batch.record_numbers()
        self._ids = {key.lower(): key for key in numbers}
        uses = Counter(number.lower() for number in numbers.values())
        self._numbers = {n.lower(): key for key, n in numbers.items() if uses[n.lower()] == 1}
        self._seen: dict[str, Cells] = {}
        self.notes: list[str] = []
        self._slots: dict[tuple[str, datetime], str] = {}
        self._cleared: set[tuple[str, str]] = set()

    def _patient_id(self, cells: Cells) -> str:
        given = _required(cells, "patient_id")
        if not (key := self._ids.get(given.lower()) or self._numbers.get(given.lower())):
            raise ValueError(f"no patient has the id {given!r}. Import the patients too")
        return key

    def _replace_list(self, table: Table, patient: str) -> None:
        """An import holds the whole of a patient's list, so that a stopped drug goes."""
        if (table.name, patient) not in self._cleared:
            self._cleared.add((table.name, patient))
            self._batch.clear_list(patient, table)

    def load_row(self, kind: _SheetKind, sheet: Sheet, cells: Cells) -> None:
        match kind:
            case _SheetKind.PATIENTS:
                self._patient(sheet, cells)
            case _SheetKind.CONTACTS:
                self._contacts(sheet, cells)
            case _SheetKind.MEDICATIONS:
                self._medication(cells)
            case _SheetKind.APPOINTMENTS:
                self._appointment(sheet, cells)

    def _patient(self, sheet: Sheet, cells: Cells) -> None:
        key = _required(cells, "patient_id")
        if "name" in cells and "family_name" not in cells:
            given, family = _split_name(cells["name"])
        else:
            given = _cased(_required(cells, "given_name"))
            family = _cased(_required(cells, "family_name"))
        written = _required(cells, "birth_date")
        born = sheet.moment(written).date()
        if born > self._today and not re.search(r"\d{4}", written):
            born = born.replace(year=born.year - 100)
        if not self._today.year - 125 < born.year or born > self._today:
            raise ValueError(f"nobody living was born on {born}")
        same = {"name": f"{given} {family}", "born": str(born)}
        if self._seen.setdefault(key.lower(), same) != same:
            raise ValueError(f"an earlier row gives the id {key!r} to someone else")
        optional = {
            "preferred_name": cells.get("preferred_name", ""),
            "phone": re.sub(r"\D", "", cells.get("phone", "")),
            "provider": self._schedule.provider_called(cells.get("provider", "")) or "",
            "is_new": _yes_or_no(cells, "is_new"),
            "confidential": _yes_or_no(cells, "confidential"),
        } | {column: cells.get(column, "") for column in ("allergies", "conditions", "pharmacy")}
        # An export without the Confidential column must not clear the mark.
        values = {column: value for column, value in optional.items() if column in sheet.columns}
        # Calls about a patient who has left or died go to a person.
        if _has_stopped(cells):
            values["confidential"] = True
        names = {"given_name": given, "family_name": family, "birth_date": born}
        self._batch.set_details(self._ids.setdefault(key.lower(), key), {**values, **names})
        if "contact" in sheet.columns:
            self._contacts(sheet, cells)

    def _contacts(self, sheet: Sheet, cells: Cells) -> None:
        patient = self._patient_id(cells)
        self._replace_list(CONTACTS, patient)
        names = [name for name in cells.get("contact", "").split(";") if name.strip()]
        # In a list of patients, a plain Phone or Email is the patient's own.
        plain = {} if "birth_date" in sheet.columns else cells
        phone = cells.get("contact_phone") or plain.get("phone", "")
        email = cells.get("contact_email") or plain.get("email", "")
        consent = _yes_or_no(cells, "may_notify")
        if consent and len(names) > 1:
            raise ValueError("consent is for one caregiver. Give each a row in a file of their own")
        if consent and email and not re.fullmatch(EMAIL, email, re.ASCII):
            raise ValueError(f"{email!r} is not an email address")
        if consent and phone and not re.fullmatch(r"1?\d{10}", re.sub(r"\D", "", phone)):
            raise ValueError(f"{phone!r} is not a phone number. Give all ten digits")
        phone = re.sub(r"\D", "", phone)
        if len(names) > 1:
            # Nothing says which of them the number and the address belong to.
            phone = ""
            email = ""
        relation = cells.get("relation", "").lower()
        for name in names:
            given, family = _split_name(name.strip())
            contact = Contact(given, family, relation, phone, email, may_notify=consent)
            self._batch.add_to_list(patient, CONTACTS, contact)

    def _medication(self, cells: Cells) -> None:
        patient = self._patient_id(cells)
        self._replace_list(MEDICATIONS, patient)
        name = _required(cells, "medication").lower()
        drug = Medication(name, cells.get("strength", ""), cells.get("directions", ""))
        if not _has_stopped(cells):
            self._batch.add_to_list(patient, MEDICATIONS, drug)

    def _start(self, sheet: Sheet, cells: Cells) -> datetime:
        day = _required(cells, "date")
        clock = cells.get("time", "")
        start = sheet.moment(day)
        if clock:
            clock = re.sub(r"^(\d{1,2})[.h]?(\d\d)\b(?!:)", r"\1:\2", clock)
            try:
                start = sheet.moment(f"{start.date()} {clock}")
            except ValueError:
                raise ValueError(f"{clock!r} is not a time. Write it like 14:30") from None
        if not (start.hour or start.minute):
            raise ValueError("the time is missing")
        if start.hour in _SMALL_HOURS and not (
            start.tzinfo or re.search(r"(?i)a\.?m", day + clock)
        ):
            raise ValueError(f"{start:%H:%M} could be AM or PM. Write it like 2:30 PM or 14:30")
        return self._clinic.local_time(start) if start.tzinfo else start

    def _appointment(self, sheet: Sheet, cells: Cells) -> None:
        patient = self._patient_id(cells)
        start = self._start(sheet, cells)
        schedule = self._schedule
        if not (provider := self._schedule.provider_called(_required(cells, "provider"))):
            raise ValueError(
                f"{cells['provider']!r} is not one provider of schedule.toml. Add them"
            )
        written = re.sub(r"\W+", "_", cells.get("visit_type", "").lower())
        visit_type = written if written in schedule.visit else schedule.usual_visit
        length = cells.get("minutes", str(schedule.visit[visit_type].minutes))
        if not (minutes := re.fullmatch(r"(?i)([1-9]\d{0,2})(?:[.,]0+)? ?(?:m|min\w*)?", length)):
            raise ValueError(f"{length!r} is not a number of minutes")
        stopped = _has_stopped(cells)
        if not stopped and self._slots.setdefault((provider, start), patient) != patient:
            self.notes.append(f"{sheet.path}: {provider} has two patients at {start:%F %R}.")
        self._batch.put_visit(
            cells.get("appointment_id") or f"{patient} {provider} {start}",
            {
                "patient_id": patient,
                "provider": provider,
                "starts_at": start,
                "ends_at": start + timedelta(minutes=int(minutes[1])),
                "visit_type": visit_type,
                "reason": cells.get("reason", ""),
            },
            is_active=not stopped,
        )


def import_sheets(
    engine: Engine,
    sheets: Sequence[Sheet],
    schedule: Schedule,
    clinic: ClinicSettings,
    *,
    save: bool,
    first: Callable[[ImportBatch, ImportReport], None] = lambda *_: None,
) -> ImportReport:
    """Saves nothing if any row is bad. `first` adds other files to the batch before the sheets."""
    report = ImportReport()
    batch = ImportBatch(engine)
    first(batch, report)
    loader = _Loader(batch, schedule, clinic)
    for sheet in sorted(sheets, key=lambda sheet: list(_SheetKind).index(_kind(sheet))):
        if sheet.ignored:
            report.notes.append(f"{sheet.path}: not read: {', '.join(sheet.ignored)}.")
        kind = _kind(sheet)
        report.rows.setdefault(kind.value, 0)
        for line, cells in sheet.rows:
            try:
                if "overflow" in cells:
                    raise ValueError("it has more cells than the header. Quote any separator")
                if max(map(len, cells.values()), default=0) > _LONGEST_CELL:
                    raise ValueError(f"a cell has more than {_LONGEST_CELL} characters")
                loader.load_row(kind, sheet, cells)
                report.rows[kind.value] += 1
            except ValueError as error:
                report.errors.append(f"{sheet.path}, line {line}: {error}.")
    report.notes += loader.notes
    if save and not report.errors:
        batch.save()
        report.saved = True
    return report
