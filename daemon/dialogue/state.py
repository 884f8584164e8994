"""One call's state. Every fact that the assistant acts on or speaks is a field here."""

import dataclasses
from collections import deque
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from clinicline.daemon.dialogue.care_order import CareCallState, CareOrder
from clinicline.daemon.lang.en.doses import Dose, Verdict
from clinicline.daemon.lang.en.names import Name
from clinicline.daemon.lang.en.times import Hours
from clinicline.daemon.lang.en.wishes import When
from clinicline.daemon.practice.interface import (
    Appointment,
    Block,
    Contact,
    Medication,
    Patient,
    Search,
    Slot,
)
from clinicline.daemon.records.types import Outcome, Unreached
from clinicline.daemon.triage.answers import SafetyAnswer
from clinicline.models.turn_labels import Context

MAX_TASKS = 6
LONGEST_WORDS = 400  # characters of a caller's words that one entry keeps
_RECENT_LINES = 6
_REMEMBERED = 20
T = TypeVar("T")
SOMEONE = "someone else"  # as a relation that the caller has not named
VISIT_FLOWS = ("book", "reschedule", "cancel", "next_visit", "confirm_visit", "running_late")
OPEN_QUESTIONS = ("intent", "anything_else", "wants_staff")
IDENTITY_QUESTIONS = ("name", "birth_date", "caller_name", "identity")
Route = Literal["staff", "nurse", "on_call"]


@dataclass(frozen=True)
class Value(Generic[T]):
    value: T
    confidence: float
    line: int  # the caller's line that gave it, from 1. 0 for caller ID and the record
    confirmed: bool = False

    def as_confirmed(self) -> "Value[T]":
        return dataclasses.replace(self, confirmed=True)


@dataclass
class Identity:
    """The patient that the call is about, and the caller, who may be someone else."""

    name: Value[Name] | None = None
    birth_date: Value[date] | None = None
    caller_name: Value[Name] | None = None
    # What else may have been said. No recogniser is told a name on file.
    other_hearings: tuple[Name, ...] = ()
    callers_other_hearings: tuple[Name, ...] = ()
    # From before the caller was asked to spell.
    misheard: Name = ()
    misheard_caller: Name = ()
    doubted_birth_date: bool = False  # it has been asked for again, having been unclear
    other_dates: tuple[date, ...] = ()  # that may have been said instead
    refused: tuple[tuple[Name, date], ...] = ()  # at a read-back
    relation: str = ""  # what the caller calls the patient, if they are not the patient
    match: Patient | None = None
    caregiver: Contact | None = None
    verified: bool = False
    was_not_read_back: int = 0  # the line on which they were verified without that
    rejections: int = 0

    @property
    def patient(self) -> Patient:
        """Raises unless verified, so that nothing can be disclosed by mistake."""
        if not (self.verified and self.match):
            raise PermissionError("the caller is not verified")
        return self.match

    @property
    def status(self) -> str:
        if self.verified:
            return "verified"
        return "asserted" if self.name else "unknown"


class Offer(NamedTuple):
    search: Search
    slot: Slot


@dataclass
class Limits:
    """When, and with whom, the caller can come. These hold for the whole call."""

    blocks: tuple[Block, ...] = ()
    hours: Hours | None = None
    last_slot: bool = False
    gender: str = ""
    not_providers: tuple[str, ...] = ()


@dataclass
class Task:
    number: int
    flow: str
    words: str
    line: int = 0  # the caller's, that asked for it
    fields: dict[str, Value[Any]] = field(default_factory=dict)
    remarks: tuple[str, ...] = ()  # longer answers, whole, for whoever reads the request
    to: str = ""  # who it is for, if not the flow's usual reader
    patient_id: str = ""
    visit_type: str | None = None
    medium: str = ""  # video or in_person, if they have said
    which_visit: When | None = None  # of those that they have
    all_visits: bool = False
    shifts: tuple[str, ...] = ()  # such as "later", until there is a time to shift from
    any_provider: bool = False
    more_patients: int = 0  # for whom the same is wanted, after this one
    relation: str | None = None  # if it waits its turn for another patient. Empty for the caller
    is_queued: bool = False
    whose: Identity | None = None  # if it waits its turn, for a patient who is verified
    drugs: tuple[str, ...] = ()  # in the caller's words
    left_out: tuple[str, ...] = ()  # optional fields
    passed_over: tuple[str, ...] = ()
    refused_names: dict[str, tuple[Name, ...]] = field(default_factory=dict)  # by field
    offers: tuple[Offer, ...] = ()  # in the order that they are said
    last_offered: Slot | None = None
    refused: tuple[Block, ...] = ()
    accepted: Offer | None = None
    latest_offered: datetime | None = None  # on the day of `last_offered`
    after: Slot | None = None  # another patient's visit, that this one is to follow
    has_checked_visits: bool = False
    has_a_visit: bool = False
    cautions: tuple[str, ...] = ()  # phrases that are said only once
    is_a_freed_slot: bool = False
    rejections: int = 0
    writes: int = 0
    result: Appointment | None = None
    filed_as: str = ""  # the reason of its request, once staff have one
    told: str = ""  # what the caller was told when it was done
    trouble: str = ""  # why the EHR could not do it
    reminded_of: str | None = None  # a complaint from their last call, once that is looked up

    def get(self, name: str) -> Any:
        return self.fields[name].value if name in self.fields else None


@dataclass(frozen=True)
class Asking:
    name: str  # as `chat --jsonl` shows it
    kind: str  # how its answer is read
    subject: str  # what the answer fills or settles
    text: str

    @property
    def context(self) -> Context:
        """How the turn encoder knows this question."""
        if (self.subject, self.kind) == ("reason", "text"):
            return Context.REASON
        by_kind = _CONTEXTS_BY_KIND.get(self.kind, Context.DETAIL)
        return _CONTEXTS_BY_SUBJECT.get(self.subject, by_kind)


_CONTEXTS_BY_SUBJECT = {
    "anything_else": Context.ANYTHING_ELSE,
    "offer": Context.OFFER,
    "choice": Context.CHOICE,
    "hello": Context.OPEN,
}
_CONTEXTS_BY_KIND = {
    "intent": Context.OPEN,
    "yes_no": Context.CONFIRM,
    "date": Context.WHEN,
    "medication": Context.MEDICATION,
    **dict.fromkeys(("name", "last_name", "birth_date", "phone"), Context.IDENTITY),
}
OPENING = Asking("intent", "intent", "intent", "")


@dataclass(frozen=True)
class Doubt:
    """A turn that could have meant either of these, while the caller is asked which."""

    between: tuple[str, ...]
    words: str
    asking: Asking


@dataclass(frozen=True)
class PendingTransfer:
    """It waits while the caller's details are taken."""

    route: Route
    reason: str
    needs_reason: bool


@dataclass(frozen=True)
class DoseAnswer:
    drug: Medication
    words: str
    line: int


@dataclass
class ClinicalState:
    """What is known of one patient's symptoms and doses."""

    symptoms: dict[str, bool] = field(default_factory=dict)  # and whether each was looked into
    unwell: bool = False
    reported: dict[str, Dose] = field(default_factory=dict)  # unasked, by the caller's name for it
    doses: dict[str, Verdict] = field(default_factory=dict)  # by the list's name for it
    asked_about: Medication | None = None
    was_vague: bool = False  # about that drug, so that no answer can settle it
    so_far: Dose | None = None
    last_answer: DoseAnswer | None = None
    tries: int = 0
    questions: int = 0
    sent_to_nurse: bool = False
    wants_nurse: bool = False  # once the dose is known


@dataclass
class SameDayCase:
    """The complaints from same_day.toml that the caller has told of, for one patient."""

    words: str
    line: int
    reason: str = ""  # the complaint alone
    relation: str = ""  # whose it is, if not the caller's
    task: int = 0  # the number of its booking. 0 while it has only been mentioned
    complaints: list[str] = field(default_factory=list)
    answers: dict[str, str] = field(default_factory=dict)  # to each one's red-flag question
    was_unclear: bool = False  # the last answer, so the question is being asked again
    is_settled: bool = False  # the safety net has been said
    invited_after: int | None = None  # the caller's line after which a visit was suggested

    @property
    def warnings(self) -> set[str]:
        """The answers that were not a clear no."""
        return set(self.answers.values()) - {SafetyAnswer.NO.value}


@dataclass
class Usage:
    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0


@dataclass
class CallState:
    """Each part is bounded, so a turn costs the same at any point in a call."""

    call_id: str
    caller_id: str
    identity: Identity = field(default_factory=Identity)
    failed_checks: int = 0
    asking: Asking = OPENING
    misses: int = 0
    all_misses: int = 0  # in the whole call
    repeats: int = 0
    unfinished: str = ""  # the start of a number
    lines: int = 0
    tasks_begun: int = 0
    open: list[Task] = field(default_factory=list)
    finished: deque[Task] = field(default_factory=lambda: deque(maxlen=_REMEMBERED))
    done: deque[str] = field(default_factory=lambda: deque(maxlen=_REMEMBERED))
    promised: deque[str] = field(default_factory=lambda: deque(maxlen=_REMEMBERED))
    wants: deque[str] = field(default_factory=lambda: deque(maxlen=_REMEMBERED))
    # Said before it was clear which request they belong to.
    early: dict[str, Value[Any]] = field(default_factory=dict)
    limits: Limits = field(default_factory=Limits)
    next_patients: tuple[Name, ...] = ()  # named beside the one in hand
    abandoned: Task | None = None  # in this turn, for another request that takes its place
    doubt: Doubt | None = None
    maybe_also: Doubt | None = None
    pending_transfer: PendingTransfer | None = None
    has_offered_details: bool = False
    has_open_question: bool = False  # that could not be answered, and staff may be wanted for
    unanswered: int = 0
    last_topic: str = ""  # of a question
    wants_text: bool = False
    to_text: Appointment | None = None  # a booking whose text has yet to be offered or sent
    recent: deque[tuple[str, str]] = field(default_factory=lambda: deque(maxlen=_RECENT_LINES))
    greeting: str = ""
    hellos: int = 0  # in a row
    last_reply: tuple[str, ...] = ()
    sentences_heard: int = 0
    slow: bool = False
    seemed_to_leave: bool = False
    staff_unreachable: bool = False
    care: ClinicalState = field(default_factory=ClinicalState)
    same_day: SameDayCase | None = None
    patients_before: int = 0  # that this call has been about
    seen_events: set[str] = field(default_factory=set)  # their keys
    flags: list[str] = field(default_factory=list)
    to_tell: list[str] = field(default_factory=list)
    told: int = 0
    needs_nurse: str = ""
    # Writes that got no answer, by key. The office finishes them when it can.
    unsettled: dict[str, dict[str, Any]] = field(default_factory=dict)
    usage: Usage = field(default_factory=Usage)
    outcome: str | None = None
    placed: CareCallState | None = None  # if we rang them

    def place(self, order: CareOrder) -> None:
        self.placed = CareCallState(order)
        self.slow = True
        self.asking = Asking("hello", "text", "hello", "")

    @property
    def task(self) -> Task | None:
        return self.open[0] if self.open else None

    @property
    def last_visit(self) -> Task | None:
        """The finished task whose visit "it" would mean."""
        who = self.identity
        task = next((t for t in reversed(self.finished) if t.flow in VISIT_FLOWS), None)
        is_theirs = task and task.result and who.verified and task.patient_id == who.patient.id
        return task if is_theirs else None

    @property
    def same_day_booking(self) -> Task | None:
        """While it is open."""
        number = self.same_day.task if self.same_day else 0
        return next((task for task in self.open if task.number == number), None)

    @property
    def is_served(self) -> bool:
        return bool(self.done or self.finished) and not (self.open or self.pending_transfer)

    @property
    def outcome_so_far(self) -> Outcome | Unreached:
        if self.placed and self.placed.result == "opted_out":
            return "opted_out"
        if self.placed and self.placed.result == "voicemail":
            return "voicemail"
        if self.placed:
            return "not_reached" if self.placed.is_unverified else "completed"
        only_messages = self.finished and all(task.flow == "message" for task in self.finished)
        return "message_taken" if only_messages else "completed"
