"""The monthly chronic care management report. It is for a biller to review, and is no claim."""

import re
from collections.abc import Iterator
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
    *("month", "patient_id", "patient", "birth_date", "practitioner", "eligible", "conditions"),
    *("consent_on", "care_plan_on", "complex", "staff_minutes", "unattested_minutes", "staff"),
    *(f"cpt_{code}" for code in CODES),
    *("agent_minutes_not_staff_time", "notes"),
)
# The first code's minutes, the add-on's, and the most add-ons in a month.
_USUAL = (20, 20, 2)
_COMPLEX = (60, 30, 10)


def month_of(text: str) -> date:
    try:
        defaults = (datetime.fromisoformat(day) for day in ("1904-01-01", "1908-03-01"))
        (month,) = {parser.parse(text, default=each).date().replace(day=1) for each in defaults}
        if not (re.search(r"\d{4}", text) and 2000 < month.year < 2200):
            raise ValueError
    except (ValueError, OverflowError):
        raise CareError(f"{text[:40]!r} is not a month. Write it like 2027-03.") from None
    return month


def units(minutes: int, *, is_complex: bool) -> dict[str, int]:
    """Each threshold must be met in full. Complex care under its hour may still be the usual."""
    is_complex = is_complex and minutes >= _COMPLEX[0]
    (first, each, most), codes = (_COMPLEX, CODES[2:]) if is_complex else (_USUAL, CODES[:2])
    counts = (1, min(most, (minutes - first) // each)) if minutes >= first else (0, 0)
    return dict.fromkeys(CODES, 0) | dict(zip(codes, counts, strict=True))


def _lacks(enrolment: Row, last_day: str) -> Iterator[str]:
    if len(enrolment["conditions"]) < 2:
        yield "fewer than two chronic conditions"
    for key, what in (("consent_on", "consent"), ("care_plan_on", "care plan")):
        if not enrolment[key] or enrolment[key] > last_day:
            yield f"no {what} by the month's end"


def _row(enrolment: Row, month: date, entries: list[Row], mark: Row | None) -> Row:
    lacks = list(_lacks(enrolment, str(month + relativedelta(day=31))))
    attested = [entry for entry in entries if entry["attested_at"]]
    counted = [entry for entry in attested if entry["day"] >= (enrolment["consent_on"] or "")]
    minutes = sum(entry["minutes"] for entry in counted)
    is_complex = bool(mark)
    notes = [f"Not eligible: {', '.join(lacks)}."] * bool(lacks)
    if early := sum(entry["minutes"] for entry in attested) - minutes:
        notes.append(f"{early} minutes from before the consent are not counted.")
    if is_complex and minutes < _COMPLEX[0]:
        notes.append(f"Marked complex, but under {_COMPLEX[0]} minutes.")
    billed = units(0 if lacks else minutes, is_complex=is_complex)
    if billed["99439"] == _USUAL[2] or billed["99489"] == _COMPLEX[2]:
        notes.append("The add-on code is at its cap.")
    return {
        "month": f"{month:%Y-%m}",
        **{
            key: enrolment[key]
            for key in ("patient_id", "practitioner", "consent_on", "care_plan_on")
        },
        "eligible": "no" if lacks else "yes",
        "conditions": "; ".join(enrolment["conditions"]),
        "complex": f"yes, by {mark['practitioner']}" if mark else "no",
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
    start, end = (clinic.instant(datetime.combine(day, time.min)) for day in (month, after))
    entries = store.time.by_patient(month, after)
    marks = store.time.complex(month)
    agent_s = store.time.agent_seconds(start, end)
    found = []
    for enrolment in filter(
        None, [store.care.enrolment(only)] if only else store.care.enrolments()
    ):
        patient_id = enrolment["patient_id"]
        began = min(enrolment["enrolled_on"], enrolment["consent_on"] or enrolment["enrolled_on"])
        has_ended = (enrolment["ended_on"] or "9") < str(month)
        if has_ended or (began >= str(after) and patient_id not in entries):
            continue
        row = _row(enrolment, month, entries.get(patient_id, []), marks.get(patient_id))
        patient = practice.patient(patient_id)
        row |= {
            "patient": patient and patient.name,
            "birth_date": patient and str(patient.birth_date),
        }
        row["agent_minutes_not_staff_time"] = round(agent_s.get(patient_id, 0) / 60, 1)
        found.append({column: row[column] for column in COLUMNS})
    return sorted(found, key=lambda row: row["patient_id"])
