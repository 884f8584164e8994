"""schedule.toml: who works when, and what may be booked."""

import re
from datetime import date
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from clinicline.config import Section
from clinicline.daemon.settings.hours import ClinicSettings, Week, overlap, spans_on_weekday
from clinicline.daemon.settings.spoken import OptionalSpokenName

SCHEDULE_FILE = "schedule.toml"
Id = Annotated[str, Field(pattern=r"^[\w-]+$", max_length=40)]
ANY_AGE = 200
_GENDERS = {"female": "woman", "f": "woman", "male": "man", "m": "man"}
_NAME_WORDS = 6
_TITLES = r"\b(?:dr|doctor|md|do|np|pa|rn|mr|mrs|ms|miss|jr|sr|ii|iii)\b\.?"
Spoken = Annotated[str, Field(min_length=1, max_length=60)]


def _is_only_a_name(name: str) -> str:
    """A name is spoken to callers without passing the gate, so it must not hide a sentence."""
    if len(name.split()) > _NAME_WORDS:
        raise ValueError(f"a name has at most {_NAME_WORDS} words")
    return name


def _words(name: str) -> set[str]:
    return set(re.findall(r"[\w-]+", re.sub(_TITLES, "", name.lower())))


def _gender(written: object) -> object:
    if not isinstance(written, str):
        return written
    word = written.strip().lower()
    return _GENDERS.get(word, word) or None


class Provider(Section):
    name: Annotated[Spoken, AfterValidator(_is_only_a_name)]
    also_called: tuple[Spoken, ...] = ()
    ehr_id: str = ""
    gender: Annotated[Literal["woman", "man"] | None, BeforeValidator(_gender)] = None
    hours: Week | None = None  # None means the clinic's
    same_day_holds: Week = Field(default_factory=dict)
    days_off: tuple[date, ...] = ()
    takes_new_patients: bool = True
    youngest: int = 0
    oldest: int = ANY_AGE
    visits: tuple[Id, ...] = ()  # if they do only these types, as a nurse does

    def does(self, visit_type: str) -> bool:
        return not self.visits or visit_type in self.visits

    def usual_spans(self, weekday: int, clinic: ClinicSettings) -> tuple[range, ...]:
        """Where neither has hours, there are none, so that nobody is booked at night."""
        own = spans_on_weekday(clinic.hours if self.hours is None else self.hours, weekday)
        return overlap(own, spans_on_weekday(clinic.hours, weekday)) if clinic.hours else own


class VisitType(Section):
    minutes: int = Field(ge=5, le=480)
    name: OptionalSpokenName = ""
    video: bool = False
    words: tuple[Spoken, ...] = ()
    providers: tuple[Id, ...] = ()
    may_use_holds: bool = False


class Schedule(Section):
    every_minutes: int = Field(default=15, ge=5, le=120)
    notice_minutes: int = Field(default=60, ge=0)
    days_ahead: int = Field(default=180, ge=1, le=100_000)
    usual_visit: Id
    new_patient_visit: Id
    provider: dict[Id, Provider] = Field(default_factory=dict)
    visit: dict[Id, VisitType]

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        done = (name for provider in self.provider.values() for name in provider.visits)
        for name in {self.usual_visit, self.new_patient_visit, *done} - set(self.visit):
            raise ValueError(f"there is no [visit.{name}]. Add it, or name another")
        for name in {p for visit in self.visit.values() for p in visit.providers} - {
            *self.provider
        }:
            raise ValueError(f"there is no [provider.{name}]. Add it, or name another")
        return self

    def bookable_spans(self, provider: str, day: date, clinic: ClinicSettings) -> tuple[range, ...]:
        """In minutes from midnight, within the clinic's hours. Empty on a closure or day off."""
        listed = self.provider[provider]
        if day in listed.days_off or clinic.is_closed_on(day):
            return ()
        return listed.usual_spans(day.weekday(), clinic)

    def name_of(self, provider: str) -> str:
        return self.provider[provider].name if provider in self.provider else provider

    def provider_called(self, name: str, ehr_id: str = "") -> str | None:
        """The key of the one provider who matches. A provider with an ehr_id matches only that."""
        listed = self.provider.items()
        found = [key for key, provider in listed if ehr_id and provider.ehr_id == ehr_id] or [
            key
            for key, provider in listed
            if not (ehr_id and provider.ehr_id)
            and any(_words(own) <= _words(name) for own in (key, provider.name) if _words(own))
        ]
        return found[0] if len(found) == 1 else None
