"""The Practice protocol, implemented on an EHR that speaks FHIR R4."""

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
from clinicline.daemon.ehr.calendar import Calendar, ScheduleOwner
from clinicline.daemon.ehr.capabilities import Capabilities, capabilities_in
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

_CACHE_S = 600
_MAX_MATCHES = 10
_CONSOLE_SEARCH_S = 2


class FhirPractice:
    """Keeps a local copy of each chart that it reads, so that follow-up never waits for the EHR."""

    def __init__(
        self, engine: Engine, schedule: Schedule, settings: Settings, *, rehearses: bool = False
    ) -> None:
        """If it `rehearses`, it is a dry run: a write is reported as done, and is not sent."""
        self.server = FhirServer(settings.ehr)
        self._calendar = Calendar(schedule, settings.clinic, settings.ehr.service_types)
        self._engine = engine
        self._clinic = settings.clinic
        self._rehearses = rehearses
        self._copy = BuiltinPractice(engine, schedule, settings.clinic)
        self._capabilities = Capabilities("", {})
        self._capabilities_at = -math.inf
        self._schedules: dict[str, ScheduleOwner] = {}
        self._schedules_at = -math.inf

    def capabilities(self, client: FhirClient) -> Capabilities:
        if time.monotonic() - self._capabilities_at > _CACHE_S:
            self._capabilities = capabilities_in(client.get("metadata"))
            self._capabilities_at = time.monotonic()
        return self._capabilities

    def schedules(self, client: FhirClient) -> dict[str, ScheduleOwner]:
        if time.monotonic() - self._schedules_at > _CACHE_S:
            self._schedules = self._calendar.schedules(client)
            self._schedules_at = time.monotonic()
        return self._schedules

    def _patients(self, *terms: tuple[str, str], within_s: float = math.inf) -> Iterator[Patient]:
        for resource in self.server.client(within_s).search("Patient", *terms):
            with contextlib.suppress(ValueError):
                yield resources.as_patient(resource, self.server.settings.record_number_system)

    def patients_born(self, day: date) -> list[Patient]:
        return [each for each in self._patients(("birthdate", str(day))) if each.birth_date == day]

    def patient(self, patient_id: str) -> Patient | None:
        return self._copy.patient(patient_id)

    def patients_like(self, words: str, *, known_here: bool = False) -> list[Patient]:
        """Searches our copy too, which is all there is while the EHR is down or slow."""
        found = {patient.id: patient for patient in self._copy.patients_like(words)}
        parts = re.findall(r"[\w'.-]+", words)[:4]
        if parts and not known_here:
            terms = [("identifier" if re.search(r"\d", part) else "name", part) for part in parts]
            with contextlib.suppress(PracticeError):
                matches = self._patients(*terms, within_s=_CONSOLE_SEARCH_S)
                found |= {each.id: each for each in itertools.islice(matches, _MAX_MATCHES)}
        return list(found.values())[:_MAX_MATCHES]

    def _parts(self, client: FhirClient, patient_id: str) -> dict[str, list[Resource]]:
        """A list that the EHR forbids is left out. A failure raises, so none seems empty."""

        def search(kind: str) -> list[Resource] | None:
            terms = [("patient", f"Patient/{patient_id}")]
            if kind in charts.MEDICATION_PARTS:
                terms.append(("status", "active"))
            try:
                return [
                    each
                    for each in client.search(kind, *terms)
                    if resources.is_about(each, patient_id)
                ]
            except FhirError as refusal:
                if not refusal.is_not_allowed:
                    raise
                return None

        kinds = list(filter(self.capabilities(client).searches, charts.PARTS))
        with ThreadPoolExecutor(len(charts.PARTS)) as pool:
            found = dict(zip(kinds, pool.map(search, kinds), strict=True))
        return {kind: each for kind, each in found.items() if each is not None}

    def look_up(self, patient_id: str) -> Patient | None:
        client = self.server.client()
        today = self._clinic.local_time().date()
        try:
            resource = client.read("Patient", patient_id) or {}
            patient = resources.as_patient(resource, self.server.settings.record_number_system)
        except ValueError:
            return None
        doctors = (
            self._calendar.provider(client, each)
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
            charts.merged(known, patient),
            self._parts(client, patient_id),
            lambda reference: client.read_if_allowed("Medication", id_in(reference, "Medication")),
            today,
        )
        if patient != known:
            with writing(self._engine, patient_id) as connection:
                charts.save(connection, patient)
        return patient

    @contextlib.contextmanager
    def _scheduling(self) -> Iterator[FhirClient]:
        client = self.server.client()
        if not self.capabilities(client).searches("Appointment"):
            raise PracticeError("no_scheduling")
        try:
            yield client
        except FhirError as refusal:
            if refusal.is_not_allowed:
                raise PracticeError("no_scheduling", refusal.detail) from None
            raise

    def appointments(self, patient_id: str, after: datetime) -> list[Appointment]:
        with self._scheduling() as client:
            return self._calendar.visits(client, after, None, patient_id)

    def visits_between(self, start: datetime, end: datetime) -> list[Appointment]:
        with self._scheduling() as client:
            return self._calendar.visits(client, start, end)

    def opening(self, search: Search) -> Slot | None:
        with self._scheduling() as client:
            capabilities = self.capabilities(client)
            if obstacle := capabilities.obstacle_to_booking:
                raise PracticeError(obstacle)
            if search.replaces and not capabilities.changes_visits:
                raise PracticeError("read_only")
            return self._calendar.opening(client, search, self.schedules(client))

    def _write(
        self,
        is_allowed: Callable[[Capabilities], bool],
        work: Callable[[FhirClient, Booking], Write],
    ) -> Write:
        client = self.server.client()
        try:
            if not is_allowed(capabilities := self.capabilities(client)):
                return Write.REFUSED
            if self._rehearses:
                return Write.DONE
            return work(client, Booking(client, capabilities, self._calendar, self._clinic))
        except PracticeError as error:
            log.warning("A write to the EHR did not finish: %s", error.detail)
            if client.may_have_written:
                return Write.UNKNOWN
            if isinstance(error, FhirError) and error.status != 401:
                return Write.REFUSED if error.is_not_allowed else Write.FAILED
            return Write.UNREACHABLE

    def book(self, key: str, search: Search, slot: Slot, reason: str) -> Write:
        def is_allowed(capabilities: Capabilities) -> bool:
            return bool(slot.references) and not capabilities.obstacle_to_booking

        return self._write(is_allowed, lambda _, booking: booking.book(key, search, slot, reason))

    def cancel(self, key: str, appointment: Appointment) -> Write:
        return self._write(
            lambda capabilities: capabilities.changes_visits,
            lambda _, booking: booking.cancel(appointment),
        )

    def add_to_chart(self, key: str, resource: Resource) -> tuple[Write, str]:
        """Creates the resource once. Returns the result, and a reference to what it made."""
        kind = resource["resourceType"]
        made = Resource()

        def create(client: FhirClient, _: Booking) -> Write:
            made.update(client.made_by(kind, key) or client.create_once(resource, key))
            return Write.DONE

        result = self._write(lambda capabilities: capabilities.creates_once(kind), create)
        return result, f"{kind}/{made.get('id')}" if made else ""
