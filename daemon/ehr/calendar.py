"""Reads a FHIR server's Schedules, Slots and Appointments as providers, openings and visits."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from clinicline.daemon.ehr import resources
from clinicline.daemon.ehr.fhir_client import FhirClient
from clinicline.daemon.ehr.resources import Resource, id_in, listed
from clinicline.daemon.practice.interface import Appointment, Search, Slot
from clinicline.daemon.practice.slots import best, search_days
from clinicline.daemon.settings.content.schedule import Schedule
from clinicline.daemon.settings.hours import ClinicSettings

_FIRST_SEARCH_DAYS = 2
_MAX_SEARCH_DAYS = 120
_MAX_SCHEDULES_IN_A_QUERY = 40


class ScheduleOwner(NamedTuple):
    provider: str
    reference: str  # to the Practitioner or PractitionerRole


class _FreeSlot(NamedTuple):
    start: datetime
    end: datetime
    id: str


def as_visit(
    resource: Resource, patient_id: str, provider: str, schedule: Schedule, clinic: ClinicSettings
) -> Appointment | None:
    """None if the Appointment has no usable time."""
    if not (span := resources.span_of(resource, clinic)):
        return None
    start, end = span
    named = resources.words_of(resource, "appointmentType").lower().replace(" ", "_")
    visit_type = named if named in schedule.visit else schedule.usual_visit
    if end <= start:
        end = start + timedelta(minutes=schedule.visit[visit_type].minutes)
    slot = Slot(provider or "your provider", start, end, visit_type)
    return Appointment(str(resource.get("id")), patient_id, slot)


class Calendar:
    def __init__(self, schedule: Schedule, clinic: ClinicSettings, services: Iterable[str]) -> None:
        self._schedule = schedule
        self._clinic = clinic
        self._services = {service.lower() for service in services}
        self._providers: dict[str, tuple[str, str]] = {}

    def instant(self, local: datetime) -> str:
        return f"{self._clinic.instant(local):%Y-%m-%dT%H:%M:%SZ}"

    def provider(self, client: FhirClient, actor: Resource) -> str:
        """Their key in schedule.toml, or else their name. Empty if it is no practitioner."""
        return self._practitioner(client, actor)[0]

    def _practitioner(self, client: FhirClient, actor: Resource) -> tuple[str, str]:
        """The provider, as `provider` gives it, and their Practitioner id."""
        reference = str(actor.get("reference"))
        shown = str(actor.get("display", ""))[:60]
        role_id = id_in(actor, "PractitionerRole")
        if not (role_id or id_in(actor, "Practitioner")):
            return "", ""
        if reference not in self._providers:
            role = client.read_if_allowed("PractitionerRole", role_id)
            key = id_in(next(iter(listed(role, "practitioner")), actor), "Practitioner") or role_id
            practitioner = client.read_if_allowed("Practitioner", key)
            name = resources.practitioner_name(practitioner) or shown
            self._providers[reference] = self._schedule.provider_called(name, key) or name, key
        return self._providers[reference]

    def schedules(self, client: FhirClient) -> dict[str, ScheduleOwner]:
        """Whose each Schedule is, by its id."""
        found = {}
        ids = defaultdict(set)
        for schedule in client.search("Schedule"):
            if schedule.get("active") is False:
                continue
            for actor in listed(schedule, "actor"):
                provider, key = self._practitioner(client, actor)
                if provider:
                    found[str(schedule.get("id"))] = provider, key, str(actor.get("reference"))
                    ids[provider].add(key)
                    break
        owners = {}
        for schedule_id, (provider, key, reference) in found.items():
            # Of two with one name, neither may be taken for the provider in schedule.toml.
            name = provider if len(ids[provider]) == 1 else f"{provider} with the id {key}"
            owners[schedule_id] = ScheduleOwner(name, reference)
        return owners

    def visits(
        self, client: FhirClient, start: datetime, end: datetime | None, patient_id: str = ""
    ) -> list[Appointment]:
        """Soonest first. With no `patient_id`, every patient's."""
        terms = [("date", f"ge{self.instant(start)}")]
        if end:
            terms.append(("date", f"le{self.instant(end)}"))
        if patient_id:
            terms.append(("patient", f"Patient/{patient_id}"))
        found = []
        for resource in client.search("Appointment", *terms):
            actors = resources.patient_of(resource)
            ids = (id_in(actor, "Patient") for actor in actors)
            patients = [key for key in ids if key and patient_id in ("", key)]
            if not patients or resource.get("status") not in resources.ACTIVE_STATUSES:
                continue
            provider = next(filter(None, (self.provider(client, actor) for actor in actors)), "")
            visit = as_visit(resource, patients[0], provider, self._schedule, self._clinic)
            if visit and start < visit.slot.start and (end is None or visit.slot.start <= end):
                found.append(visit)
        return sorted(found, key=lambda visit: visit.slot.start)

    def _long_enough(
        self, free: list[_FreeSlot], owner: ScheduleOwner, search: Search
    ) -> Iterator[Slot]:
        """Slots that follow one another are joined for a longer visit."""
        length = timedelta(minutes=self._schedule.visit[search.visit_type].minutes)
        starting = {slot.start: slot for slot in free}
        for start, end, key in free:
            ids = [key]
            while end - start < length and end in starting:
                _, end, key = starting[end]
                ids.append(key)
            if end - start >= length:
                yield Slot(owner.provider, start, end, search.visit_type, (owner.reference, *ids))

    def _free(
        self,
        client: FhirClient,
        search: Search,
        schedules: dict[str, ScheduleOwner],
        days: list[date],
    ) -> Iterable[Slot]:
        soonest = search.now + timedelta(minutes=self._schedule.notice_minutes)
        first = max(soonest, datetime.combine(days[0], time.min))
        last = datetime.combine(days[-1], time.max)
        terms = [
            ("status", "free"),
            ("start", f"ge{self.instant(first)}"),
            ("start", f"le{self.instant(last)}"),
        ]
        if len(schedules) <= _MAX_SCHEDULES_IN_A_QUERY:
            terms.append(("schedule", ",".join(f"Schedule/{key}" for key in schedules)))
        free = defaultdict(list)
        for slot in client.search("Slot", *terms):
            span = resources.span_of(slot, self._clinic)
            owners = listed(slot, "schedule")
            owner = id_in(owners[0], "Schedule") if owners else ""
            if (
                span
                and soonest <= span[0] < span[1]
                and slot.get("status") == "free"
                and owner in schedules
                and (not self._services or self._services & resources.names_of(slot, "serviceType"))
            ):
                free[owner].append(_FreeSlot(span[0], span[1], str(slot.get("id"))))
        return [
            slot
            for key, each in free.items()
            for slot in self._long_enough(each, schedules[key], search)
        ]

    def opening(
        self, client: FhirClient, search: Search, owners: dict[str, ScheduleOwner]
    ) -> Slot | None:
        """Asks for a few days at first and for more each time, since an opening is usually near."""
        schedules = {key: each for key, each in owners.items() if each.provider in search.providers}
        if not schedules:
            return None
        visits = self.visits(client, search.now - timedelta(1), None, search.patient_id)
        busy = [visit.slot for visit in visits if visit.id != search.replaces]
        days = itertools.islice(search_days(self._schedule, search), _MAX_SEARCH_DAYS)
        size = _FIRST_SEARCH_DAYS
        while batch := list(itertools.islice(days, size)):
            slots = self._free(client, search, schedules, batch)
            clear = [s for s in slots if not any(b.start < s.end and s.start < b.end for b in busy)]
            for day in batch:
                if slot := best((each for each in clear if each.start.date() == day), search):
                    return slot
            size *= 3
        return None
