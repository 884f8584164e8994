"""The practice as kept in an EHR that speaks FHIR R4."""

import contextlib
import itertools
import logging
import math
import re
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date, datetime

from sqlalchemy import Engine

from clinicline.daemon.ehr import charts, resources
from clinicline.daemon.ehr.booking import Booking
from clinicline.daemon.ehr.calendar import Calendar
from clinicline.daemon.ehr.capabilities import Capabilities, abilities_in
from clinicline.daemon.ehr.fhir_client import FhirClient, FhirError, FhirServer
from clinicline.daemon.ehr.resources import Resource, id_in, listed
from clinicline.daemon.practice.builtin import BuiltinPractice
from clinicline.daemon.practice.interface import (
    Appointment,
    Patient,
    PracticeError,
    Search,
    Slot,
    Write,
)
from clinicline.daemon.settings.content.schedule import Schedule
from clinicline.daemon.settings.schema import Settings
from clinicline.daemon.store.engines import writing

log = logging.getLogger(__name__)

_REMEMBERS_S = 600
_FEW = 10
_A_NURSE_WAITS_S = 2


class FhirPractice:
    """Each chart that it reads is copied here, so that nothing behind a call waits for the EHR."""

    def __init__(
        self, engine: Engine, schedule: Schedule, settings: Settings, *, rehearses: bool = False
    ) -> None:
        """If it `rehearses`, a write is said to be done, and is not sent."""
        self.server = FhirServer(settings.ehr)
        self._calendar = Calendar(schedule, settings.clinic, settings.ehr.service_types)
        self._engine = engine
        self._clinic = settings.clinic
        self._rehearses = rehearses
        self._copy = BuiltinPractice(engine, schedule, settings.clinic)
        self._abilities = Capabilities("", {})
        self._abilities_at = -math.inf
        self._schedules: dict[str, tuple[str, str]] = {}
        self._schedules_at = -math.inf

    def abilities(self, exchange: FhirClient) -> Capabilities:
        if time.monotonic() - self._abilities_at > _REMEMBERS_S:
            self._abilities = abilities_in(exchange.get("metadata"))
            self._abilities_at = time.monotonic()
        return self._abilities

    def schedules(self, exchange: FhirClient) -> dict[str, tuple[str, str]]:
        if time.monotonic() - self._schedules_at > _REMEMBERS_S:
            self._schedules = self._calendar.schedules(exchange)
            self._schedules_at = time.monotonic()
        return self._schedules

    def _patients(self, *terms: tuple[str, str], within_s: float = math.inf) -> Iterator[Patient]:
        for resource in self.server.exchange(within_s).search("Patient", *terms):
            with contextlib.suppress(ValueError):
                yield resources.as_patient(resource, self.server.settings.record_number_system)

    def patients_born(self, day: date) -> list[Patient]:
        return [each for each in self._patients(("birthdate", str(day))) if each.birth_date == day]

    def patient(self, patient_id: str) -> Patient | None:
        return self._copy.patient(patient_id)

    def patients_like(self, words: str, *, known_here: bool = False) -> list[Patient]:
        """From our copy too, which is all there is while the EHR is down or slow."""
        found = {patient.id: patient for patient in self._copy.patients_like(words)}
        parts = [] if known_here else re.findall(r"[\w'.-]+", words)[:4]
        terms = [("identifier" if re.search(r"\d", part) else "name", part) for part in parts]
        with contextlib.suppress(PracticeError):
            theirs = self._patients(*terms, within_s=_A_NURSE_WAITS_S) if terms else iter(())
            found |= {patient.id: patient for patient in itertools.islice(theirs, _FEW)}
        return list(found.values())[:_FEW]

    def _parts(self, exchange: FhirClient, patient_id: str) -> dict[str, list[Resource]]:
        """A list that the EHR keeps from us is left out. One that fails is not taken for empty."""

        def search(kind: str) -> list[Resource] | None:
            terms = [
                ("patient", f"Patient/{patient_id}"),
                *[("status", "active")] * kind.startswith("Medication"),
            ]
            try:
                return [
                    each
                    for each in exchange.search(kind, *terms)
                    if resources.is_about(each, patient_id)
                ]
            except FhirError as refusal:
                if not refusal.is_not_allowed:
                    raise
                return None

        kinds = list(filter(self.abilities(exchange).searches, charts.PARTS))
        with ThreadPoolExecutor(len(charts.PARTS)) as pool:
            found = dict(zip(kinds, pool.map(search, kinds), strict=True))
        return {kind: each for kind, each in found.items() if each is not None}

    def look_up(self, patient_id: str) -> Patient | None:
        exchange = self.server.exchange()
        today = self._clinic.local_time().date()
        try:
            resource = exchange.read("Patient", patient_id) or {}
            patient = resources.as_patient(resource, self.server.settings.record_number_system)
        except ValueError:
            return None
        doctors = (
            self._calendar.provider(exchange, each)
            for each in listed(resource, "generalPractitioner")
        )
        with contextlib.suppress(FhirError):
            patient = replace(patient, provider=next(filter(None, doctors), ""))
        known = self.patient(patient_id)
        if charts.is_someone_else(known, patient):
            raise PracticeError(
                "down", f"its patient {patient_id} is not the imported one with that id"
            )
        patient = charts.with_parts(
            charts.over(known, patient),
            self._parts(exchange, patient_id),
            lambda reference: exchange.read_if_allowed(
                "Medication", id_in(reference, "Medication")
            ),
            today,
        )
        if patient != known:
            with writing(self._engine, patient_id) as connection:
                charts.keep(connection, patient)
        return patient

    @contextlib.contextmanager
    def _scheduling(self) -> Iterator[FhirClient]:
        if not self.abilities(exchange := self.server.exchange()).searches("Appointment"):
            raise PracticeError("no_scheduling")
        try:
            yield exchange
        except FhirError as refusal:
            raise (
                PracticeError("no_scheduling", refusal.detail)
                if refusal.is_not_allowed
                else refusal
            ) from None

    def appointments(self, patient_id: str, after: datetime) -> list[Appointment]:
        with self._scheduling() as exchange:
            return self._calendar.visits(exchange, after, None, patient_id)

    def visits_between(self, start: datetime, end: datetime) -> list[Appointment]:
        with self._scheduling() as exchange:
            return self._calendar.visits(exchange, start, end)

    def opening(self, search: Search) -> Slot | None:
        with self._scheduling() as exchange:
            abilities = self.abilities(exchange)
            if obstacle := abilities.obstacle_to_booking or "read_only" * bool(
                search.replaces and not abilities.changes_visits
            ):
                raise PracticeError(obstacle)
            return self._calendar.opening(exchange, search, self.schedules(exchange))

    def _write(
        self,
        is_allowed: Callable[[Capabilities], bool],
        work: Callable[[FhirClient, Booking], Write],
    ) -> Write:
        exchange = self.server.exchange()
        try:
            if not is_allowed(abilities := self.abilities(exchange)):
                return Write.REFUSED
            return (
                Write.DONE
                if self._rehearses
                else work(exchange, Booking(exchange, abilities, self._calendar, self._clinic))
            )
        except PracticeError as error:
            log.warning("A write to the EHR did not finish: %s", error.detail)
            if exchange.may_have_written:
                return Write.UNKNOWN
            if isinstance(error, FhirError) and error.status != 401:
                return Write.REFUSED if error.is_not_allowed else Write.FAILED
            return Write.UNREACHABLE

    def book(self, key: str, search: Search, slot: Slot, reason: str) -> Write:
        def is_allowed(abilities: Capabilities) -> bool:
            return bool(slot.references) and not abilities.obstacle_to_booking

        return self._write(is_allowed, lambda _, booking: booking.book(key, search, slot, reason))

    def cancel(self, key: str, appointment: Appointment) -> Write:
        return self._write(
            lambda able: able.changes_visits, lambda _, booking: booking.cancel(appointment)
        )

    def file(self, key: str, resource: Resource) -> tuple[Write, str]:
        """With the reference to what it made."""
        kind = resource["resourceType"]
        made = Resource()

        def create(exchange: FhirClient, _: Booking) -> Write:
            made.update(exchange.made_by(kind, key) or exchange.create_once(resource, key))
            return Write.DONE

        result = self._write(lambda able: able.creates_once(kind), create)
        return result, f"{kind}/{made.get('id')}" if made else ""
