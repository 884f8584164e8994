"""Enrols patients in care calls and records their consent, for the console, the CLI and sheets."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Annotated, Literal

from pydantic import BeforeValidator, ConfigDict, Field, ValidationError
from sqlalchemy import Connection, insert, select

from clinicline.config import Section
from clinicline.daemon.practice.interface import Patient, Practice, find_patient
from clinicline.daemon.settings.content.script import Script
from clinicline.daemon.settings.hours import Zone
from clinicline.daemon.settings.outbound import DialError, number_of
from clinicline.daemon.settings.schema import Settings
from clinicline.daemon.settings.types import is_public_emergency_number
from clinicline.daemon.store import audit, care_calls
from clinicline.daemon.store.care_calls import CareCalls, CarePurpose, EnrolmentStatus
from clinicline.daemon.store.consents import (
    Consents,
    consents_of,
    record_consent,
    set_timezone,
    withdraw,
)
from clinicline.daemon.store.queries import Row
from clinicline.daemon.store.tables import ENROLMENTS

_ADULT_AGE = 18
_CADENCE_DAYS = {"daily": 1, "weekly": 7, "fortnightly": 14, "monthly": 30, "quarterly": 91}
_DAYS_PER_UNIT = {"d": 1, "w": 7, "m": 30}
_STATUS_AFTER = {
    "pause": EnrolmentStatus.PAUSED,
    "resume": EnrolmentStatus.ACTIVE,
    "end": EnrolmentStatus.ENDED,
}


class CareError(Exception):
    """The message says what is wrong, and the fix."""


def _cadence_days(cadence: object) -> object:
    text = re.sub(r"^(?:once|every) (?:an? )?", "", str(cadence).lower().strip())
    if text.startswith("bi"):
        raise ValueError(f'{cadence!r} can mean two things. Write "every 2 weeks", or "3 days"')
    if found := re.fullmatch(
        r"(\d{1,3}|other)?(?:\.0)? ?(d(?:ays?)?|w(?:eeks?)?|m(?:onths?)?)?", text
    ):
        count = 2 if found[1] == "other" else int(found[1] or 1)
        return count * _DAYS_PER_UNIT[(found[2] or "d")[0]] if text else None
    if text not in _CADENCE_DAYS:
        raise ValueError(f'{cadence!r} is not a cadence. Write "weekly", or "every 10 days"')
    return _CADENCE_DAYS[text]


def _conditions(value: object) -> object:
    if not isinstance(value, str):
        return value
    # A comma does not separate conditions: "Diabetes, type 2" is one.
    parts = filter(None, map(str.strip, re.split(r"[;\n|]", value)))
    return list({part.lower(): part for part in parts}.values())


_Words = Annotated[str, Field(max_length=200, pattern=r"^[^\x00-\x1f]*$")]
_Day = Annotated[date | None, BeforeValidator(lambda day: day or None)]


class Form(Section):
    """Changes to one patient's consent or enrolment. An empty field changes nothing."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    patient: _Words
    number: _Words = ""
    timezone: Zone = ""
    voice_consent: _Day = None
    care_consent: _Day = None
    care_plan: _Day = None
    cadence: Annotated[
        Annotated[int, Field(ge=1, le=366)] | None, BeforeValidator(_cadence_days)
    ] = None
    template: _Words = ""
    practitioner: _Words = ""
    conditions: Annotated[
        tuple[_Words, ...], BeforeValidator(_conditions), Field(max_length=40)
    ] = ()


def read_form(values: Row) -> Form:
    try:
        return Form(**values)
    except ValidationError as error:
        problems = ((p["loc"][0], p["msg"].removeprefix("Value error, ")) for p in error.errors())
        raise CareError(" ".join(f"{key}: {why}." for key, why in problems)) from None


def why_not_callable(patient: Patient, today: date) -> str:
    """Why the patient must get no automated calls, or an empty string if they may."""
    if patient.confidential:
        return "their record is marked confidential or inactive"
    return "they are under 18" if patient.age(today) < _ADULT_AGE else ""


def _keep_first_dates(terms: Row, stored: Row, *, corrects: bool) -> list[str]:
    """Drop a later consent or care plan date from `terms`, unless a nurse is correcting it.

    Earlier months were billed by the first dates, so a sheet of renewals must not move them.
    """
    notes = []
    for key, what in (("consent_on", "consent"), ("care_plan_on", "care plan")):
        if stored[key] and terms.get(key, stored[key]) > stored[key]:
            if corrects:
                notes.append(
                    f"The first {what} was of {stored[key]}. "
                    f"No month before {terms[key]:%Y-%m} is now eligible."
                )
            else:
                del terms[key]
    return notes


def _default_number(connection: Connection, patient: Patient) -> str:
    """The number that they last consented to, or else the one in their record."""
    consents = consents_of(connection, [patient.id], "")
    numbers: list[str] = [consent["to"] for consent in consents if not consent["withdrawn_on"]]
    return numbers[-1] if numbers else patient.phone


@dataclass(frozen=True)
class Enroller:
    calls: CareCalls
    consents: Consents
    practice: Practice
    script: Script
    settings: Settings

    @property
    def today(self) -> date:
        return self.settings.clinic.local_time().date()

    def patient(self, patient_id: str) -> Patient:
        if not (found := find_patient(self.practice, patient_id)):
            raise CareError(f"No patient has the id {patient_id!r}.")
        return found

    def _number(self, to: str) -> str:
        """The number as it is stored. Whether it may be dialled is checked before each call."""
        key = number_of(to)
        is_uri = to.lower().startswith(("sip:", "sips:"))
        if is_public_emergency_number(to if is_uri else f"sip:{key}@"):
            raise CareError(f"{to} is an emergency number, which is never dialled.")
        try:
            is_good = (
                self.settings.outbound.target_for(to)
                if is_uri
                else re.fullmatch(r"\d{3}-\d{3}-\d{4}|011\d{7,15}", key)
            )
        except DialError as error:
            raise CareError(str(error)) from None
        if not is_good:
            raise CareError(f"{to!r} is not a phone number. Give all ten digits.")
        return key

    def _practitioner(self, name: str) -> str:
        schedule = self.script.schedule
        return schedule.name_of(schedule.provider_called(name) or name)

    def _terms(self, form: Form) -> Row:
        templates = self.script.care.source.template
        template = re.sub(r"[ -]", "_", form.template.lower())
        if template and template not in templates:
            raise CareError(
                f"There is no template {form.template!r}. Use one of: {', '.join(templates)}."
            )
        terms: Row = {
            "every_days": form.cadence,
            "template": template,
            "conditions": form.conditions,
            "consent_on": form.care_consent,
            "care_plan_on": form.care_plan,
            "practitioner": self._practitioner(form.practitioner),
        }
        return {name: value for name, value in terms.items() if value}

    def save(
        self, connection: Connection, patient: Patient, form: Form, by: str, *, in_person: bool
    ) -> list[str]:
        """Returns notes for the user. A form with only a number and its consent enrols nobody."""
        notes = []
        terms = self._terms(form)
        if why := why_not_callable(patient, self.today):
            raise CareError(f"{patient.id} cannot have automated calls: {why}.")
        for day in filter(None, (form.voice_consent, form.care_consent, form.care_plan)):
            if not date(1990, 1, 1) < day <= self.today:
                raise CareError(f"{day} is not a day on which that can have been recorded.")
        this = select(ENROLMENTS).where(ENROLMENTS.c.patient_id == patient.id)
        stored = connection.execute(this).first()
        if form.voice_consent and not form.number:
            raise CareError("Consent to automated calls is for one number. Give that number.")
        to = form.number
        if not (to or stored):
            to = _default_number(connection, patient)
        number = self._number(to) if to else ""
        if not (form.voice_consent or form.timezone or terms):
            raise CareError("Give a consent to record, or the terms of an enrolment.")
        if form.voice_consent:
            given: Row = {"patient_id": patient.id, "number": number, "to": to, "recorded_by": by}
            if record_consent(
                connection, given | {"given_on": form.voice_consent}, in_person=in_person
            ):
                audit.record(connection, by, "recorded consent to calls for", patient.id)
            else:
                notes.append(
                    f"{patient.id}, or someone at that number, has since asked not to be called, "
                    "and that stands."
                )
        if form.timezone and not set_timezone(connection, patient.id, form.timezone):
            notes.append(f"{patient.id}: give the time zone again with their consent to calls.")
        if len(form.conditions) == 1 and "," in form.conditions[0]:
            notes.append(f"{patient.id} has one condition. Put ; between two.")
        if not terms:
            return notes
        terms["changed_by"] = by
        if number:
            terms["number"] = number
        if stored:
            notes += _keep_first_dates(terms, stored._asdict(), corrects=in_person)
            care_calls.change_enrolment(connection, patient.id, **terms)
            if stored.status != EnrolmentStatus.ACTIVE:
                notes.append(f"{patient.id} stays {stored.status}.")
        elif not form.practitioner:
            raise CareError("Name the supervising practitioner.")
        else:
            defaults = {
                "every_days": 7,
                "template": next(iter(self.script.care.source.template)),
                "patient_id": patient.id,
                "status": EnrolmentStatus.ACTIVE,
                "enrolled_on": self.today,
                "conditions": [],
            }
            connection.execute(insert(ENROLMENTS).values(defaults | terms))
        audit.record(
            connection, by, "changed the enrolment of" if stored else "enrolled", patient.id
        )
        return notes

    def set_status(self, patient_id: str, verb: Literal["pause", "resume", "end"], by: str) -> None:
        status = _STATUS_AFTER[verb]
        values = {"status": status, "why": "", "changed_by": by}
        with self.calls.engine.begin() as connection:
            ended_on = self.today if status == EnrolmentStatus.ENDED else None
            if not care_calls.change_enrolment(connection, patient_id, ended_on=ended_on, **values):
                raise CareError(f"{patient_id} is not enrolled.")
            audit.record(connection, by, "changed the enrolment of", patient_id, status)

    def withdraw(self, patient_id: str, number: str, by: str) -> int:
        """Withdraw consent at that number, or at all if it is empty. Returns how many ended."""
        with self.calls.engine.begin() as connection:
            theirs = consents_of(connection, [patient_id], "")
            standing = [c for c in theirs if not c["withdrawn_on"]]
            chosen = [c for c in standing if not number or c["number"] == number_of(number)]
            if standing and not chosen:
                numbers = ", ".join(consent["number"] for consent in standing)
                raise CareError(f"{patient_id} has no consent at {number}, only at {numbers}.")
            withdraw(connection, chosen, by, self.today)
        return len(chosen)

    def obstacle(self, patient_id: str) -> str:
        """Why no check-in will be placed, or empty."""
        enrolment = self.calls.enrolment(patient_id)
        settings = self.settings
        if not enrolment:
            return "not enrolled"
        status: str = enrolment["status"]
        if status != EnrolmentStatus.ACTIVE:
            return f"{status}: {enrolment['why']}" if enrolment["why"] else status
        if not enrolment["consent_on"]:
            return "no consent to care management"
        if not (consent := self.consents.standing(patient_id, enrolment["number"])):
            return "no consent to automated calls at this number"
        if not settings.flows.check_in:
            return "flows.check_in is off"
        try:
            target_of(consent, settings)
        except DialError as error:
            return str(error).rstrip(".")
        return ""

    def call_soon(self, patient_id: str, by: str) -> None:
        """Make the next check-in due now. The calling hours and the caps still apply."""
        if why := self.obstacle(patient_id):
            raise CareError(f"{patient_id} cannot be called: {why}.")
        number = (self.calls.enrolment(patient_id) or {})["number"]
        call = {
            "patient_id": patient_id,
            "purpose": CarePurpose.CHECK_IN,
            "number": number,
            "asked_by": by,
        }
        with self.calls.engine.begin() as connection:
            care_calls.unplan(connection, patient_id, CarePurpose.CHECK_IN)
            care_calls.plan_call(connection, call | {"due_at": datetime.now(UTC)})
            audit.record(connection, by, "asked for a check-in with", patient_id)


def target_of(consent: Row, settings: Settings) -> str:
    """The SIP address to dial for that consent. Raises DialError if it may not be dialled."""
    if not settings.outbound.call_back:
        raise DialError("Set outbound.call_back, which every call must give.")
    target = settings.outbound.target_for(consent["to"])
    if obstacle := settings.sip.obstacle_to(target):
        raise DialError(f"{obstacle}.")
    return target
