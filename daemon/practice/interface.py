"""All that the front desk asks of a practice. Times are the clinic's own, with no zone."""

from dataclasses import dataclass
from datetime import date, datetime, time
from enum import StrEnum, auto
from typing import Protocol

TROUBLES = {
    "down": "is not answering",
    "read_only": "allows no such change",
    "no_scheduling": "offers no scheduling",
}


def age_on(born: date, today: date) -> int:
    return today.year - born.year - ((today.month, today.day) < (born.month, born.day))


@dataclass(frozen=True)
class Contact:
    """A parent or caregiver, who may call for the patient."""

    given_name: str
    family_name: str
    relation: str
    phone: str = ""
    email: str = ""
    may_notify: bool = False  # the patient's consent is on file

    @property
    def name(self) -> str:
        return f"{self.given_name} {self.family_name}"


@dataclass(frozen=True)
class Medication:
    name: str
    strength: str = ""
    directions: str = ""


@dataclass(frozen=True)
class Patient:
    id: str
    given_name: str
    family_name: str
    birth_date: date
    preferred_name: str = ""
    phone: str = ""
    provider: str = ""
    is_new: bool = False
    confidential: bool = False
    contacts: tuple[Contact, ...] = ()
    medications: tuple[Medication, ...] = ()
    allergies: str = ""
    conditions: str = ""
    pharmacy: str = ""
    record_number: str = ""  # where an EHR shows another than the id

    @property
    def given_names(self) -> list[str]:
        return [name for name in (self.given_name, self.preferred_name) if name]

    @property
    def name(self) -> str:
        return f"{self.given_name} {self.family_name}"

    def age(self, today: date) -> int:
        return age_on(self.birth_date, today)


@dataclass(frozen=True)
class Slot:
    provider: str
    start: datetime
    end: datetime
    visit_type: str
    references: tuple[str, ...] = ()  # in an EHR: to the provider, and then its slots' ids


@dataclass(frozen=True)
class Appointment:
    id: str
    patient_id: str
    slot: Slot


@dataclass(frozen=True)
class Search:
    patient_id: str
    providers: tuple[str, ...]  # the preferred first
    visit_type: str
    now: datetime
    first_day: date
    last_day: date
    earliest: time = time.min
    latest: time = time.max
    near: time | None = None
    refused: tuple[datetime, ...] = ()
    replaces: str = ""  # an appointment whose time counts as free
    but_not: frozenset[int] = frozenset()  # weekdays, with Monday as 0
    replaced_start: datetime | None = None  # as the caller was told it


class Write(StrEnum):
    DONE = auto()
    TAKEN = auto()  # someone else has the slot
    PENDING = auto()
    FAILED = auto()
    UNKNOWN = auto()
    BOTH_STAND = auto()  # a move's new visit is booked, and its old one is not cancelled
    # After these two, an EHR has surely not changed.
    REFUSED = auto()
    UNREACHABLE = auto()


class PracticeError(Exception):
    """An EHR cannot do it. No detail names a patient."""

    def __init__(self, reason: str, detail: str = "") -> None:
        self.reason = reason
        self.detail = detail  # down, read_only or no_scheduling
        super().__init__(f"The EHR {TROUBLES[reason]}{f': {detail}' * bool(detail)}.")


class Practice(Protocol):
    """It runs in the office. The line sends it jobs, and never waits for one.

    A read may raise PracticeError. A write that is repeated with the same key changes
    nothing, and gives the same answer.
    """

    def patients_born(self, day: date) -> list[Patient]: ...

    def patient(self, patient_id: str) -> Patient | None:
        """As last known here. It waits for no other system."""

    def look_up(self, patient_id: str) -> Patient | None:
        """As they are now, with all their lists."""

    def patients_like(self, words: str, *, known_here: bool = False) -> list[Patient]:
        """A few whose name, id or number has each of the words. `known_here` asks no EHR."""

    def appointments(self, patient_id: str, after: datetime) -> list[Appointment]:
        """Soonest first."""

    def visits_between(self, start: datetime, end: datetime) -> list[Appointment]:
        """Every patient's."""

    def opening(self, search: Search) -> Slot | None:
        """On the first day that has one: the earliest, or the closest to `near`."""

    def book(self, key: str, search: Search, slot: Slot, reason: str) -> Write:
        """Cancels `search.replaces` in the same step."""

    def cancel(self, key: str, appointment: Appointment) -> Write: ...


def find_patient(practice: Practice, patient_id: str) -> Patient | None:
    """For staff, who may name one who has never called, and by their record number."""
    if found := practice.patient(patient_id) or practice.look_up(patient_id):
        return found
    named = (
        each.id
        for each in practice.patients_like(patient_id)
        if patient_id.lower() in (each.id.lower(), each.record_number.lower())
    )
    keys = set(named)
    return practice.look_up(keys.pop()) if len(keys) == 1 else None
