"""schedule.toml: who works when, and what may be booked. No I/O."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from clinicline.config import Section
from clinicline.daemon.hours import Clinic, Week, spans_on
from clinicline.daemon.practice.interface import Patient, Search, Slot

Id = Annotated[str, Field(pattern=r"^[\w-]+$", max_length=40)]
_NAME_WORDS = 6
_TITLES = r"\b(?:dr|doctor|md|do|np|pa|rn|mr|mrs|ms|miss|jr|sr|ii|iii)\b\.?"
Spoken = Annotated[str, Field(min_length=1, max_length=60)]


def _is_only_a_name(name: str) -> str:
    """It is spoken to callers, and this file does not go through the gate."""
    if len(name.split()) > _NAME_WORDS:
        raise ValueError(f"a name has at most {_NAME_WORDS} words")
    return name


def _words(name: str) -> set[str]:
    return set(re.findall(r"[\w-]+", re.sub(_TITLES, "", name.lower())))


class Provider(Section):
    name: Annotated[Spoken, AfterValidator(_is_only_a_name)]
    also_called: tuple[Spoken, ...] = ()
    ehr_id: str = ""
    hours: Week
    same_day_holds: Week = Field(default_factory=dict)
    days_off: tuple[date, ...] = ()
    takes_new_patients: bool = True
    youngest: int = 0
    oldest: int = 200

    def sees(self, patient: Patient, today: date) -> bool:
        welcome = self.takes_new_patients or not patient.is_new
        return welcome and self.youngest <= patient.age(today) <= self.oldest


class VisitType(Section):
    minutes: int = Field(ge=5, le=480)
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
        for name in {self.usual_visit, self.new_patient_visit} - set(self.visit):
            raise ValueError(f"there is no [visit.{name}]. Add it, or name another")
        for name in {p for visit in self.visit.values() for p in visit.providers} - {
            *self.provider
        }:
            raise ValueError(f"there is no [provider.{name}]. Add it, or name another")
        return self

    def name_of(self, provider: str) -> str:
        return self.provider[provider].name if provider in self.provider else provider

    def provider_called(self, name: str, ehr_id: str = "") -> str | None:
        """Their key, if just one fits. One with an ehr_id is no other practitioner there."""
        listed = self.provider.items()
        found = [key for key, provider in listed if ehr_id and provider.ehr_id == ehr_id] or [
            key
            for key, provider in listed
            if not (ehr_id and provider.ehr_id)
            and any(_words(own) <= _words(name) for own in (key, provider.name) if _words(own))
        ]
        return found[0] if len(found) == 1 else None

    def providers_for(self, patient: Patient, visit_type: str, today: date) -> list[str]:
        """The patient's own comes first."""
        allowed = self.visit[visit_type].providers or self.provider
        willing = [name for name in allowed if self.provider[name].sees(patient, today)]
        return sorted(willing, key=lambda name: name != patient.provider)

    def days(self, search: Search) -> Iterator[date]:
        today = search.now.date()
        first = max(search.first_day, today)
        last = min(search.last_day, today + timedelta(self.days_ahead))
        days = (first + timedelta(ahead) for ahead in range((last - first).days + 1))
        return (day for day in days if day.weekday() not in search.but_not)

    def free_slots(
        self, search: Search, day: date, busy: Sequence[tuple[str, Slot]], clinic: Clinic
    ) -> Iterator[Slot]:
        """`busy` is that day's appointments, each with its patient's id."""
        visit, midnight = self.visit[search.visit_type], datetime.combine(day, time.min)
        soonest = search.now + timedelta(minutes=self.notice_minutes)
        may_use_holds = visit.may_use_holds and day == search.now.date()
        for name in search.providers if day not in clinic.holidays else ():
            provider = self.provider[name]
            taken = [s for owner, s in busy if s.provider == name or owner == search.patient_id]
            held = () if may_use_holds else spans_on(provider.same_day_holds, day)
            for shift in spans_on(provider.hours, day) if day not in provider.days_off else ():
                for minute in range(
                    shift.start, shift.stop - visit.minutes + 1, self.every_minutes
                ):
                    if any(h.start < minute + visit.minutes and minute < h.stop for h in held):
                        continue
                    start = midnight + timedelta(minutes=minute)
                    end = start + timedelta(minutes=visit.minutes)
                    if start >= soonest and not any(s.start < end and start < s.end for s in taken):
                        yield Slot(name, start, end, search.visit_type)


def best(slots: Iterator[Slot], search: Search) -> Slot | None:
    def cost(slot: Slot) -> tuple[object, ...]:
        rank = search.providers.index(slot.provider)
        if not search.near:
            return rank, slot.start
        away = abs(slot.start - datetime.combine(slot.start.date(), search.near))
        # The patient's own provider is worth half an hour's difference.
        return away + timedelta(minutes=31) * bool(rank), rank, slot.start

    fitting = (slot for slot in slots if search.earliest <= slot.start.time() < search.latest)
    return min((s for s in fitting if s.start not in search.refused), key=cost, default=None)
