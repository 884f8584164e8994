"""Jobs: the work that a call asks of the office process, such as a look-up or a booking.

Each job is a class whose fields are its arguments and whose type parameter is its result.
A flow writes `patients = yield from ask(PatientsBorn(day))`, and `BackOffice.do` does the work.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator
from concurrent.futures import Future
from dataclasses import dataclass
from datetime import date, datetime
from enum import Enum, auto
from typing import Any, ClassVar, Generic, Literal, Protocol, TypeVar

from pydantic_core import to_jsonable_python

from clinicline.daemon.dialogue.care_order import PatientHistory
from clinicline.daemon.practice.interface import Appointment, Patient, Search, Slot, Write
from clinicline.daemon.practice.retrieval import PassageMatch

T = TypeVar("T")


class Backend(Enum):
    """What a job waits for. It decides the job's timeout and its pool of threads."""

    PRACTICE = auto()  # the database, or an EHR
    PASSAGE_SEARCH = auto()
    LLM = auto()


class Job(Generic[T]):
    # The `job` label of clinicline_job_seconds. For a write, also the kind of its stored action.
    name: ClassVar[str]
    backend: ClassVar[Backend] = Backend.PRACTICE
    writes: ClassVar[bool] = False
    costs_money: ClassVar[bool] = False

    @property
    def has_effects(self) -> bool:
        """If so, it is not sent until the caller has surely finished speaking."""
        return self.writes or self.costs_money

    def result(self, value: T) -> T:
        """The office passes each result through this, so that mypy checks it against the job."""
        return value


class JobFailed(Exception):
    """The office did not answer in time, or could not do the job."""

    def __init__(self, cause: str = "", trouble: str = "") -> None:
        super().__init__(cause)
        self.trouble = trouble  # a PracticeError's reason, if an EHR was at fault


class SubmitJob(Protocol):
    """Sends a job to the office. The future fails only with JobFailed.

    `on_sentence` is given each sentence that a language model streams ahead of its result.
    """

    def __call__(
        self, job: Job[T], on_sentence: Callable[[str], None] | None = None, /
    ) -> Future[T]: ...


# Part of a turn. It yields jobs, and is sent each one's result or thrown a JobFailed.
Steps = Generator[Job[Any], Any, T]


def ask(job: Job[T]) -> Steps[T]:
    """Suspends the turn until the office has done the job. Raises JobFailed."""
    result: T = yield job
    return result


@dataclass(frozen=True)
class PatientsBorn(Job[list[Patient]]):
    name = "patients_born"

    day: date


@dataclass(frozen=True)
class LookUpPatient(Job[Patient | None]):
    name = "look_up"

    patient_id: str


@dataclass(frozen=True)
class RecallHistory(Job[PatientHistory]):
    name = "recollect"

    patient: Patient
    now: datetime


@dataclass(frozen=True)
class ListAppointments(Job[list[Appointment]]):
    name = "appointments"

    patient_id: str
    after: datetime


@dataclass(frozen=True)
class FindOpening(Job[Slot | None]):
    name = "opening"

    search: Search


@dataclass(frozen=True)
class FindPassage(Job[PassageMatch | None]):
    name = "passage"
    backend = Backend.PASSAGE_SEARCH

    question: str


@dataclass(frozen=True)
class JoinWaitlist(Job[None]):
    """The patient has agreed to be told, in that way, of a time that comes free and fits."""

    name = "join_waitlist"
    writes = True

    key: str
    search: Search
    reason: str
    by: Literal["call", "text"]
    number: str


@dataclass(frozen=True)
class TextConfirmation(Job[None]):
    """It is done once the text is stored to be sent."""

    name = "text_confirmation"
    writes = True

    key: str
    visit: Appointment
    number: str


@dataclass(frozen=True)
class WriteJob(Job[Write], ABC):
    """A change to the schedule. It is stored as an action, under its idempotency key."""

    writes = True

    key: str

    @abstractmethod
    def stored_arguments(self) -> list[Any]:
        """As JSON, in the order in which the action executor reads them back."""


@dataclass(frozen=True)
class BookVisit(WriteJob):
    name = "book"

    search: Search
    slot: Slot
    reason: str

    def stored_arguments(self) -> list[Any]:
        return [to_jsonable_python(self.search), to_jsonable_python(self.slot), self.reason]


@dataclass(frozen=True)
class CancelVisit(WriteJob):
    name = "cancel"

    appointment: Appointment

    def stored_arguments(self) -> list[Any]:
        return [to_jsonable_python(self.appointment)]
