"""Why a patient is being rung, and how far that call has come."""

from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Literal

from clinicline.daemon.practice.interface import Appointment, Patient, Search, Slot

Purpose = Literal["check_in", "reminder", "opening"]


@dataclass(frozen=True)
class FreedSlot:
    """A time that has come free, and the wait-list entry that it fits."""

    search: Search
    slot: Slot
    reason: str


@dataclass(frozen=True)
class CareOrder:
    purpose: Purpose
    patient: Patient
    opening: str = ""
    template: str = ""
    visit: Appointment | None = None
    call_id: str = ""
    number: str = ""
    target: str = ""
    freed: FreedSlot | None = None


@dataclass(frozen=True)
class Topic:
    signal: str  # symptom or pain
    value: str
    spoken: str


@dataclass(frozen=True)
class Promise:
    kind: str  # refill, call_back, visit or own
    what: str = ""


@dataclass(frozen=True)
class PatientHistory:
    """What may be brought up with the patient themselves."""

    topics: tuple[Topic, ...] = ()
    promises: tuple[Promise, ...] = ()


@dataclass(frozen=True)
class Query:
    """One question on a check-in's agenda."""

    name: str
    text: str
    subject: str = ""  # the drug, topic or promise
    topic: Topic | None = None
    is_open: bool = False
    is_more: bool = False
    only_tells: bool = False
    blames_us: bool = False  # a no means that the clinic has failed


class CareStage(StrEnum):
    HELLO = auto()
    IS_PATIENT = auto()
    CAN_COME = auto()
    FETCHING = auto()
    BIRTH_DATE = auto()
    VERIFIED = auto()
    FINISHED = auto()


@dataclass
class CareCallState:
    order: CareOrder
    stage: CareStage = CareStage.HELLO
    tries: int = 0
    was_someone_else: bool = False
    agenda: list[Query] | None = None
    offers: dict[str, str] = field(
        default_factory=dict
    )  # flows, with the words that hinted at each
    result: str = ""

    @property
    def is_unverified(self) -> bool:
        return self.stage not in (CareStage.VERIFIED, CareStage.FINISHED)
