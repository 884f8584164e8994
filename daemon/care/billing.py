"""The monthly chronic care management report. It is for a biller to review, and is not a claim."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time

from dateutil import parser
from dateutil.relativedelta import relativedelta

from clinicline.daemon.care.enrolment import CareError
from clinicline.daemon.practice.interface import Practice
from clinicline.daemon.settings.hours import ClinicSettings
from clinicline.daemon.store.queries import Row
from clinicline.daemon.store.store import Store

CODES = ("99490", "99439", "99487", "99489")
COLUMNS = (
    "month",
    "patient_id",
    "patient",
    "birth_date",
    "practitioner",
    "eligible",
    "conditions",
    "consent_on",
    "care_plan_on",
    "complex",
    "staff_minutes",
    "unattested_minutes",
    "staff",
    *(f"cpt_{code}" for code in CODES),
    "agent_minutes_not_staff_time",
    "notes",
)


@dataclass(frozen=True)
class _CodePair:
    """A CPT code for a month's first minutes, and its add-on code for each further period."""

    first_code: str
    first_minutes: int
    add_on_code: str
    add_on_minutes: int
    most_add_ons: int


_USUAL = _CodePair("99490", 20, "99439", 20, most_add_ons=2)
_COMPLEX = _CodePair("99487", 60, "99489", 30, most_add_ons=10)


def month_of(text: str) -> date:
    try:
        # Two different defaults give the same answer only if the text has a year and a month.
        defaults = (datetime.fromisoformat(day) for day in ("1904-01-01", "1908-03-01"))
        (month,) = {parser.parse(text, default=each).date().replace(day=1) for each in defaults}
        if not (re.search(r"\d{4}", text) and 2000 < month.year < 2200):
            raise ValueError
    except (ValueError, OverflowError):
        raise CareError(f"{text[:40]!r} is not a month. Write it like 2027-03.") from None
    return month


def units(minutes: int, *, is_complex: bool) -> dict[str, int]:
    """The units of each code. Complex care of under an hour is billed with the usual codes."""
    codes = _COMPLEX if is_complex and minutes >= _COMPLEX.first_minutes else _USUAL
    billed = dict.fromkeys(CODES, 0)
    if minutes >= codes.first_minutes:
        add_ons = (minutes - codes.first_minutes) // codes.add_on_minutes
        billed[codes.first_code] = 1
        billed[codes.add_on_code] = min(add_ons, codes.most_add_ons)
    return billed


def _unmet_requirements(enrolment: Row, last_day: str) -> Iterator[str]:
    if len(enrolment["conditions"]) < 2:
        yield "fewer than two chronic conditions"
    for key, what in (("consent_on", "consent"), ("care_plan_on", "care plan")):
        if not enrolment[key] or enrolment[key] > last_day:
            yield f"no {what} by the month's end"


def _row(enrolment: Row, month: date, entries: list[Row], complex_mark: Row | None) -> Row:
    unmet = list(_unmet_requirements(enrolment, str(month + relativedelta(day=31))))
    attested = [entry for entry in entries if entry["attested_at"]]
    counted = [entry for entry in attested if entry["day"] >= (enrolment["consent_on"] or "")]
    minutes = sum(entry["minutes"] for entry in counted)
    is_complex = bool(complex_mark)
    notes = []
    if unmet:
        notes.append(f"Not eligible: {', '.join(unmet)}.")
    if early := sum(entry["minutes"] for entry in attested) - minutes:
        notes.append(f"{early} minutes from before the consent are not counted.")
    if is_complex and minutes < _COMPLEX.first_minutes:
        notes.append(f"Marked complex, but under {_COMPLEX.first_minutes} minutes.")
    billed = units(0 if unmet else minutes, is_complex=is_complex)
    if any(billed[codes.add_on_code] == codes.most_add_ons for codes in (_USUAL, _COMPLEX)):
        notes.append("The add-on code is at its cap.")
    return {
        "month": f"{month:%Y-%m}",
        "patient_id": enrolment["patient_id"],
        "practitioner": enrolment["practitioner"],
        "consent_on": enrolment["consent_on"],
        "care_plan_on": enrolment["care_plan_on"],
        "eligible": "no" if unmet else "yes",
        "conditions": "; ".join(enrolment["conditions"]),
        "complex": f"yes, by {complex_mark['practitioner']}" if complex_mark else "no",
        "staff_minutes": minutes,
        "unattested_minutes": sum(e["minutes"] for e in entries if not e["attested_at"]),
        "staff": "; ".join(sorted({entry["who"] for entry in counted})),
        **{f"cpt_{code}": count for code, count in billed.items()},
        "notes": " ".join(notes),
    }


def report(
    store: Store, practice: Practice, clinic: ClinicSettings, month: date, only: str = ""
) -> list[Row]:
    """A row for each patient who was enrolled in that month, or has time in it."""
    after = month + relativedelta(months=1)
    start = clinic.instant(datetime.combine(month, time.min))
    end = clinic.instant(datetime.combine(after, time.min))
    entries = store.time.by_patient(month, after)
    complex_marks = store.time.complex(month)
    assistant_s = store.time.assistant_seconds(start, end)
    enrolments = [store.care.enrolment(only)] if only else store.care.enrolments()
    found = []
    for enrolment in filter(None, enrolments):
        patient_id = enrolment["patient_id"]
        began = min(enrolment["enrolled_on"], enrolment["consent_on"] or enrolment["enrolled_on"])
        has_ended = enrolment["ended_on"] and enrolment["ended_on"] < str(month)
        if has_ended or (began >= str(after) and patient_id not in entries):
            continue
        row = _row(enrolment, month, entries.get(patient_id, []), complex_marks.get(patient_id))
        patient = practice.patient(patient_id)
        row |= {
            "patient": patient.name if patient else None,
            "birth_date": str(patient.birth_date) if patient else None,
        }
        row["agent_minutes_not_staff_time"] = round(assistant_s.get(patient_id, 0) / 60, 1)
        found.append({column: row[column] for column in COLUMNS})
    return sorted(found, key=lambda row: row["patient_id"])
