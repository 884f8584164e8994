"""The EHR's slots and appointments, as openings and visits."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date, datetime, time, timedelta

from clinicline.daemon.ehr import resources
from clinicline.daemon.ehr.fhir_client import FhirClient
from clinicline.daemon.ehr.resources import Resource, id_in, listed
from clinicline.daemon.practice.interface import Appointment, Search, Slot
from clinicline.daemon.practice.slots import best, search_days
from clinicline.daemon.settings.content.schedule import Schedule
from clinicline.daemon.settings.hours import ClinicSettings

_DAYS_AT_FIRST = 2
_MOST_DAYS = 120
_SCHEDULES_AT_ONCE = 40


def as_visit(
    resource: Resource, patient_id: str, provider: str, schedule: Schedule, clinic: ClinicSettings
) -> Appointment | None:
    if not (span := resources.span_of(resource, clinic)):
        return None
    named = resources.words_of(resource, "appointmentType").lower().replace(" ", "_")
    visit_type = named if named in schedule.visit else schedule.usual_visit
    usual_end = span[0] + timedelta(minutes=schedule.visit[visit_type].minutes)
    slot = Slot(
        provider or "your provider",
        span[0],
        span[1] if span[1] > span[0] else usual_end,
        visit_type,
    )
    return Appointment(str(resource.get("id")), patient_id, slot)


class Calendar:
    def __init__(self, schedule: Schedule, clinic: ClinicSettings, services: Iterable[str]) -> None:
        self._schedule = schedule
        self._clinic = clinic
        self._services = {service.lower() for service in services}
        self._providers: dict[str, tuple[str, str]] = {}

    def instant(self, local: datetime) -> str:
        return f"{self._clinic.instant(local):%Y-%m-%dT%H:%M:%SZ}"

    def provider(self, exchange: FhirClient, actor: Resource) -> str:
        """Their key in schedule.toml, or else their name. Empty if it is no practitioner."""
        return self._practitioner(exchange, actor)[0]

    def _practitioner(self, exchange: FhirClient, actor: Resource) -> tuple[str, str]:
        """With their id."""
        reference = str(actor.get("reference"))
        shown = str(actor.get("display", ""))[:60]
        role_id = id_in(actor, "PractitionerRole")
        if not (role_id or id_in(actor, "Practitioner")):
            return "", ""
        if reference not in self._providers:
            role = exchange.read_if_allowed("PractitionerRole", role_id)
            key = id_in(next(iter(listed(role, "practitioner")), actor), "Practitioner") or role_id
            name = (
                resources.practitioner_name(exchange.read_if_allowed("Practitioner", key)) or shown
            )
            self._providers[reference] = self._schedule.provider_called(name, key) or name, key
        return self._providers[reference]

    def schedules(self, exchange: FhirClient) -> dict[str, tuple[str, str]]:
        """By id: its provider, and the reference to them. Of two namesakes, neither is ours."""
        owners = {}
        ids = defaultdict(set)
        for schedule in exchange.search("Schedule"):
            for actor in listed(schedule, "actor") if schedule.get("active") is not False else ():
                provider, key = self._practitioner(exchange, actor)
                if provider:
                    owners[str(schedule.get("id"))] = provider, key, str(actor.get("reference"))
                    ids[provider].add(key)
                    break
        return {
            name: (
                provider if len(ids[provider]) == 1 else f"{provider} with the id {key}",
                reference,
            )
            for name, (provider, key, reference) in owners.items()
        }

    def visits(
        self, exchange: FhirClient, start: datetime, end: datetime | None, patient_id: str = ""
    ) -> list[Appointment]:
        terms = [
            ("date", f"ge{self.instant(start)}"),
            *[("date", f"le{self.instant(end or start)}")] * bool(end),
        ]
        found = []
        for resource in exchange.search(
            "Appointment", *terms, *[("patient", f"Patient/{patient_id}")] * bool(patient_id)
        ):
            actors = resources.patient_of(resource)
            owners = [
                key
                for actor in actors
                if (key := id_in(actor, "Patient")) and patient_id in ("", key)
            ]
            if owners and resource.get("status") in resources.STANDS:
                provider = next(
                    filter(None, (self.provider(exchange, actor) for actor in actors)), ""
                )
                visit = as_visit(resource, owners[0], provider, self._schedule, self._clinic)
                found += (
                    [visit]
                    if visit and start < visit.slot.start <= (end or visit.slot.start)
                    else []
                )
        return sorted(found, key=lambda visit: visit.slot.start)

    def _long_enough(
        self, free: list[tuple[datetime, datetime, str]], actor: tuple[str, str], search: Search
    ) -> Iterator[Slot]:
        """Slots that follow one another are joined for a longer visit."""
        length = timedelta(minutes=self._schedule.visit[search.visit_type].minutes)
        starting = {f[0]: f for f in free}
        for start, end, key in free:
            ids = [key]
            while end - start < length and end in starting:
                _, end, key = starting[end]
                ids.append(key)
            if end - start >= length:
                yield Slot(actor[0], start, end, search.visit_type, (actor[1], *ids))

    def _free(
        self,
        exchange: FhirClient,
        search: Search,
        schedules: dict[str, tuple[str, str]],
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
        if len(schedules) <= _SCHEDULES_AT_ONCE:
            terms.append(("schedule", ",".join(f"Schedule/{key}" for key in schedules)))
        free = defaultdict(list)
        for slot in exchange.search("Slot", *terms):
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
                free[owner].append((*span, str(slot.get("id"))))
        return [
            slot
            for key, each in free.items()
            for slot in self._long_enough(each, schedules[key], search)
        ]

    def opening(
        self, exchange: FhirClient, search: Search, every: dict[str, tuple[str, str]]
    ) -> Slot | None:
        schedules = {key: actor for key, actor in every.items() if actor[0] in search.providers}
        days = itertools.islice(search_days(self._schedule, search), _MOST_DAYS)
        size = _DAYS_AT_FIRST
        theirs = (
            self.visits(exchange, search.now - timedelta(1), None, search.patient_id)
            if schedules
            else []
        )
        busy = [visit.slot for visit in theirs if visit.id != search.replaces]
        while schedules and (some := list(itertools.islice(days, size))):
            slots = self._free(exchange, search, schedules, some)
            clear = [s for s in slots if not any(b.start < s.end and s.start < b.end for b in busy)]
            for day in some:
                if slot := best((each for each in clear if each.start.date() == day), search):
                    return slot
            size *= 3
        return None
