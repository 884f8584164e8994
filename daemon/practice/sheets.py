"""Reads CSV files as clinics export them: any usual separator, a title on top, any column order."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time
from pathlib import Path
from typing import Literal

from dateutil import parser

MAX_BYTES = 100_000_000
_HEADER_WITHIN_ROWS = 20
_EMPTY = ("", "n/a", "na", "none", "null", "-")
_NUMERIC_DATE = re.compile(r"(\d{1,2})[/.-](\d{1,2})[/.-]\d{2,4}\b")
_FOOTER = re.compile(r"(?i)\s*(?:(?:grand )?total|page \d|printed|end of report)\b")
_COLUMNS = {
    "patient_id": "patient id, id, mrn, chart, chart number, chart no, account, account number, "
    "patient number, patient no, medical record number, record number",
    "given_name": "first name, first, given name, forename, patient first name",
    "family_name": "last name, last, surname, family name, patient last name",
    "name": "name, patient, patient name, full name",
    "preferred_name": "preferred name, nickname, goes by",
    "birth_date": "birth date, date of birth, dob, born, birthday, patient dob",
    "phone": "phone, phone number, telephone, home phone, mobile, mobile phone, cell, cell phone",
    "provider": "provider, doctor, physician, pcp, primary provider, provider name, clinician",
    "is_new": "new, new patient",
    "confidential": "confidential, sensitive, restricted",
    "contact": "contact, contact name, caregiver, caregiver name, guardian, guardian name, parent",
    "relation": "relation, relationship",
    "contact_phone": "caregiver phone, contact phone, guardian phone, caregiver mobile",
    "contact_email": "caregiver email, contact email, guardian email",
    "email": "email, email address",
    "may_notify": "may notify, notify, consent, consent to notify, caregiver consent",
    "allergies": "allergies, allergy",
    "conditions": "conditions, problems, problem list, diagnoses",
    "pharmacy": "pharmacy, preferred pharmacy",
    "medication": "medication, medication name, drug, drug name, medicine",
    "strength": "strength, dose, dosage",
    "directions": "directions, sig, instructions, frequency",
    "appointment_id": "appointment id, appt id, visit id",
    "date": "date, appointment date, appt date, visit date, start, start date, date time, starts",
    "time": "time, appointment time, appt time, start time",
    "minutes": "minutes, duration, length, duration min, duration minutes",
    "visit_type": "type, visit type, appointment type, appt type",
    "reason": "reason, reason for visit",
    "status": "status, appointment status, appt status, patient status",
}

DateOrder = Literal["mdy", "dmy"]


class SheetError(Exception):
    """A whole file cannot be read. The message names it, and the cause."""


def _bare(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.lower())


class Layout:
    """One kind of file: each column with the headings that it may have."""

    def __init__(
        self, columns: dict[str, str], *, dates: tuple[str, ...], example: str, max_bytes: int
    ) -> None:
        self.dates = dates
        self.example = example
        self.max_bytes = max_bytes
        self.by_heading = {
            _bare(heading): name for name, known in columns.items() for heading in known.split(",")
        }

    def column(self, heading: str) -> str:
        """A confidential mark must not be lost to an unfamiliar heading."""
        private = re.search(r"(?i)confiden|sensitive|restrict|privacy|private", heading)
        return self.by_heading.get("confidential" if private else _bare(heading), "")


PRACTICE = Layout(
    _COLUMNS, dates=("birth_date", "date"), example="Patient ID and Last Name", max_bytes=MAX_BYTES
)


@dataclass(frozen=True)
class Sheet:
    path: Path
    columns: frozenset[str]
    ignored: list[str]
    rows: list[tuple[int, dict[str, str]]]  # with its line number
    order: DateOrder | None

    def moment(self, text: str) -> datetime:
        """Raises ValueError, with the cause, if it is not a whole date or could be two."""
        numeric = _NUMERIC_DATE.match(text)
        if numeric and not self.order and int(numeric[1]) != int(numeric[2]):
            raise ValueError(f"{text!r} could be month or day first. Give --date-order mdy or dmy")
        try:
            day_first = bool(numeric) and self.order == "dmy"
            if numeric and int(numeric[2] if day_first else numeric[1]) > 12:
                raise ValueError
            # A part that is missing would come from the default, so two defaults show it up.
            one, other = (
                parser.parse(text, default=datetime.combine(day, time.min), dayfirst=day_first)
                for day in (date(1904, 1, 1), date(1908, 3, 3))
            )
            if one != other:
                raise ValueError
        except (ValueError, OverflowError):
            raise ValueError(f"{text!r} is not a date. Write it like 2027-03-14") from None
        return one


def _table(
    text: str, path: Path, layout: Layout
) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    """The header is the first row that names two known columns, with any separator."""
    for separator in ",;\t|":
        reader = csv.reader(
            io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True
        )
        for _, cells in zip(range(_HEADER_WITHIN_ROWS), reader, strict=False):
            if sum(_bare(cell) in layout.by_heading for cell in cells) >= 2:
                return cells, ((reader.line_num, row) for row in reader)
    raise SheetError(f"{path}: no header row. It needs columns such as {layout.example}.")


def _date_order(rows: list[tuple[int, dict[str, str]]], layout: Layout) -> DateOrder | None:
    cells = (row.get(column, "") for _, row in rows for column in layout.dates)
    pairs = [(int(n[1]), int(n[2])) for cell in cells if (n := _NUMERIC_DATE.match(cell))]
    day_first = any(first > 12 for first, _ in pairs)
    month_first = any(second > 12 for _, second in pairs)
    if day_first == month_first:
        return None
    return "dmy" if day_first else "mdy"


def read_sheet(
    path: Path, order: DateOrder | None, encoding: str, layout: Layout = PRACTICE
) -> Sheet:
    try:
        if path.stat().st_size > layout.max_bytes:
            raise SheetError(f"{path}: larger than {layout.max_bytes:,} bytes. Split it.")
        headings, lines = _table(path.read_text(encoding=encoding), path, layout)
        columns = list(map(layout.column, headings))
        if columns.count("confidential") > 1:
            raise SheetError(f"{path}: two columns look like a confidential mark. Keep one.")
        if "patient_id" in columns[1:] and _bare(headings[0]) == "id":
            columns[0] = "appointment_id"
        rows = []
        for number, cells in lines:
            filled = [cell for cell in cells if cell.strip()]
            if not filled or cells == headings or (len(filled) <= 2 and _FOOTER.match(filled[0])):
                continue
            row = {"overflow": "yes"} if any(map(str.strip, cells[len(columns) :])) else {}
            for column, cell in zip(columns, cells, strict=False):
                # "Na" is a name, and no allergies is not the same as none recorded.
                if column and (cell := " ".join(cell.strip("\0").split())) and column not in row:
                    literal = "name" in column or (column, cell.lower()) == ("allergies", "none")
                    if literal or cell.lower() not in _EMPTY:
                        row[column] = cell
            rows.append((number, row))
    except OSError as error:
        raise SheetError(f"{path}: {error.strerror}.") from None
    except UnicodeError:
        advice = "Save it as CSV UTF-8, or name its encoding, like --encoding cp1252"
        raise SheetError(f"{path}: not {encoding.removesuffix('-sig')} text. {advice}.") from None
    except (csv.Error, LookupError) as error:
        raise SheetError(f"{path}: {error}.") from None
    ignored = [name for name, column in zip(headings, columns, strict=True) if name and not column]
    return Sheet(path, frozenset(columns) - {""}, ignored, rows, order or _date_order(rows, layout))
