"""The Practice protocol: all that the assistant may ask about patients and appointments.

`builtin.py` implements it on our own database, and `ehr/practice.py` on a FHIR server. Times are
the clinic's local ones, with no time zone.
"""

from dataclasses import dataclass
from datetime import date, datetime, time
from enum import StrEnum, auto
from typing import Literal, Protocol

Trouble = Literal["down", "read_only", "no_scheduling"]
# Each trouble, as it completes the sentence "The EHR ...".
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
    record_number: str = ""  # if the EHR shows a number other than the id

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
    references: tuple[str, ...] = ()  # FHIR only: the provider's reference, then the slot ids


@dataclass(frozen=True)
class Appointment:
    id: str
    patient_id: str
    slot: Slot


@dataclass(frozen=True)
class Block:
    """A time at which the caller cannot come. Each part that is set narrows it."""

    first_day: date = date.min
    last_day: date = date.max
    weekdays: frozenset[int] = frozenset(range(7))  # with Monday as 0
    start: time = time.min
    end: time = time.max

    def is_all_of(self, day: date) -> bool:
        return self.end == time.max and datetime.combine(day, time.min) in self

    def __contains__(self, moment: datetime) -> bool:
        is_the_day = self.first_day <= moment.date() <= self.last_day
        is_the_hour = self.start <= moment.time() < self.end
        return is_the_day and moment.weekday() in self.weekdays and is_the_hour


@dataclass(frozen=True)
class Search:
    """What a caller would accept as an appointment."""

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
    blocks: tuple[Block, ...] = ()
    last_first: bool = False  # the day's last opening is the best
    in_a_row: int = 1  # with room after it for this many visits in all, with the same provider

    def allows(self, start: datetime) -> bool:
        """By its day and time alone."""
        return (
            self.first_day <= start.date() <= self.last_day
            and start.weekday() not in self.but_not
            and self.earliest <= start.time() < self.latest
            and start not in self.refused
            and not any(start in block for block in self.blocks)
        )


class Write(StrEnum):
    """The result of booking, cancelling or writing to a chart."""

    DONE = auto()
    TAKEN = auto()  # someone else has the slot
    PENDING = auto()  # the EHR keeps it as a request for its staff
    FAILED = auto()
    UNKNOWN = auto()  # it may have happened
    BOTH_STAND = auto()  # a move's new visit is booked, and its old one is not cancelled
    # After these two, an EHR has surely not changed.
    REFUSED = auto()
    UNREACHABLE = auto()


class PracticeError(Exception):
    """The EHR cannot do what was asked. The detail never names a patient."""

    def __init__(self, reason: Trouble, detail: str = "") -> None:
        self.reason = reason
        self.detail = detail
        message = f"The EHR {TROUBLES[reason]}"
        super().__init__(f"{message}: {detail}." if detail else f"{message}.")


class Practice(Protocol):
    """Runs in the office process. The line process sends it jobs, and never blocks on one.

    A read may raise PracticeError. A write that is repeated with the same idempotency key changes
    nothing, and gives the same answer.
    """

    def patients_born(self, day: date) -> list[Patient]: ...

    def patient(self, patient_id: str) -> Patient | None:
        """From the local copy, so it never waits for the EHR."""

    def look_up(self, patient_id: str) -> Patient | None:
        """The current record, with its contacts and medications. It may ask the EHR."""

    def patients_like(self, words: str, *, known_here: bool = False) -> list[Patient]:
        """A few whose name, id or number has each of the words. `known_here` asks no EHR."""

    def appointments(self, patient_id: str, after: datetime) -> list[Appointment]:
        """Soonest first."""

    def visits_between(self, start: datetime, end: datetime) -> list[Appointment]:
        """Every patient's."""

    def opening(self, search: Search) -> Slot | None:
        """On the first day that has one: the earliest, the last, or the closest to `near`."""

    def book(self, key: str, search: Search, slot: Slot, reason: str) -> Write:
        """Cancels `search.replaces` in the same step."""

    def cancel(self, key: str, appointment: Appointment) -> Write: ...


def find_patient(practice: Practice, patient_id: str) -> Patient | None:
    """For staff, who may give a record number, or a patient who has never called."""
    if found := practice.patient(patient_id) or practice.look_up(patient_id):
        return found
    keys = {
        each.id
        for each in practice.patients_like(patient_id)
        if patient_id.lower() in (each.id.lower(), each.record_number.lower())
    }
    return practice.look_up(keys.pop()) if len(keys) == 1 else None
