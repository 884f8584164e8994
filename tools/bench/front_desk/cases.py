"""The clinic, the calls and the questions of one set of cases."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, Field

from clinicline.tools.bench.corpus import rows_of

_FOLDER = Path(__file__).parents[1] / "cases" / "front_desk"
NAMES = sorted(path.parent.name for path in _FOLDER.glob("*/calls.jsonl"))

Clock = Annotated[time, BeforeValidator(lambda text: str(text).zfill(5))]
Texts = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]


class Caregiver(BaseModel):
    name: str
    relation: str = ""


class Medication(BaseModel):
    name: str
    strength: str = ""
    directions: str = ""


class Patient(BaseModel):
    id: str
    given_name: str
    family_name: str
    preferred_name: str | None = None
    birth_date: date
    phone: str | None = None
    provider: str | None = None
    pharmacy: str | None = None
    caregivers: list[Caregiver] = []
    medications: list[Medication] = []


class Visit(BaseModel, frozen=True):
    id: str
    patient: str
    start: datetime
    provider: str
    type: str = "office"


class Clinic(BaseModel):
    name: str
    address: str = ""
    hours: dict[str, str] = {}
    closures: dict[date, str] = {}
    insurers: list[str] = []
    insurers_not_accepted: list[str] = []
    providers: dict[str, dict[str, Any]]
    visit_types: dict[str, dict[str, Any]]
    patients: list[Patient]
    visits: list[Visit]

    def patient(self, patient_id: str) -> Patient:
        return next(patient for patient in self.patients if patient.id == patient_id)

    def end_of(self, start: datetime, visit_type: str) -> datetime:
        return start + timedelta(minutes=self.visit_types[visit_type]["minutes"])


class Booking(BaseModel):
    """A visit that the caller wants."""

    patient: str
    days: list[date] = []
    after: Clock | None = None
    before: Clock | None = None
    providers: Texts = []
    type: str | None = None
    back_to_back: bool = False

    def suits(self, start: datetime, provider: str, previous_end: datetime | None) -> bool:
        return (
            (not self.days or start.date() in self.days)
            and (self.after is None or start.time() >= self.after)
            and (self.before is None or start.time() < self.before)
            and (not self.providers or provider in self.providers)
            and (not self.back_to_back or previous_end in (None, start))
        )


class Request(BaseModel):
    reason: Texts
    has: Texts = []


class Expect(BaseModel):
    booked: list[Booking] = []
    cancelled: list[str] = []
    requests: list[Request] = []
    says: list[Texts] = []
    never_says: Texts = []
    handed_to: Texts = []
    or_done: bool = False

    def requests_for(self, reason: str) -> list[Request]:
        return [request for request in self.requests if reason in request.reason]


class Detail(BaseModel):
    words: Texts = Field(alias="if")
    say: str


class Aside(BaseModel):
    at: str
    say: str


class Call(BaseModel):
    id: str
    kind: str = ""
    now: datetime
    patients: list[str] = []
    opening: str
    answers: dict[str, Texts] = {}
    details: list[Detail] = []
    asides: list[Aside] = []
    expect: Expect = Expect()


class Question(BaseModel):
    text: str
    says: list[Texts] | None


@dataclass(frozen=True)
class Cases:
    clinic: Clinic
    faq: str
    calls: list[Call]
    questions: list[Question]

    @classmethod
    def named(cls, name: str) -> Self:
        folder = _FOLDER / name
        return cls(
            Clinic.model_validate_json((folder / "clinic.json").read_text()),
            (folder / "faq.md").read_text(),
            [Call(**row) for row in rows_of(folder / "calls.jsonl")],
            [Question(**row) for row in rows_of(folder / "questions.jsonl")],
        )

    def calls_among(self, ids: Iterable[str]) -> list[Call]:
        by_id = {call.id: call for call in self.calls}
        return [by_id[call_id] for call_id in ids]
