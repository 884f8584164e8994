"""Books, moves and cancels appointments on a FHIR server.

Each change carries an idempotency key, so it can be retried from any point and happens once.
"""

import contextlib
from datetime import datetime

from clinicline.daemon.ehr import resources
from clinicline.daemon.ehr.calendar import Calendar
from clinicline.daemon.ehr.capabilities import Capabilities
from clinicline.daemon.ehr.fhir_client import KEY_SYSTEM, FhirClient, FhirError, has_key
from clinicline.daemon.ehr.resources import Resource, id_in, listed
from clinicline.daemon.practice.interface import Appointment, PracticeError, Search, Slot, Write
from clinicline.daemon.settings.hours import ClinicSettings

_MAX_ATTEMPTS = 3


def _identifiers_of_others(slot: Resource) -> list[Resource]:
    return [each for each in listed(slot, "identifier") if each.get("system") != KEY_SYSTEM]


def _as_stored(visit: Resource) -> Write:
    """A server may keep a booking as a request, for its staff to accept."""
    if visit.get("status") in ("proposed", "pending", "waitlist"):
        return Write.PENDING
    return Write.DONE if visit.get("status") in resources.ACTIVE_STATUSES else Write.FAILED


class Booking:
    """A server may or may not mark a slot busy itself, so where it lets us, we claim it first."""

    def __init__(
        self,
        client: FhirClient,
        capabilities: Capabilities,
        calendar: Calendar,
        clinic: ClinicSettings,
    ) -> None:
        self._client = client
        self._calendar = calendar
        self._clinic = clinic
        self._may_claim = capabilities.can("Slot", "read", "update", "versioned")
        self._reads_slots = capabilities.can("Slot", "read")

    def _is_used(self, slot_id: str, *, if_unknown: bool = False) -> bool:
        try:
            found = list(self._client.search("Appointment", ("slot", f"Slot/{slot_id}")))
        except FhirError:
            # Not every server searches by slot.
            return if_unknown
        standing = (each for each in found if each.get("status") in resources.ACTIVE_STATUSES)
        return any(
            id_in(slot, "Slot") == slot_id for each in standing for slot in listed(each, "slot")
        )

    def _claim(self, slot_id: str, key: str, wanted: Slot) -> bool:
        """Marks the slot busy under our key, so that a retry can tell that the claim is ours."""
        if not self._reads_slots:
            return True
        for _ in range(_MAX_ATTEMPTS):
            slot = self._client.read("Slot", slot_id) or {}
            span = resources.span_of(slot, self._clinic)
            if not (span and wanted.start <= span[0] < wanted.end):
                return False
            if slot.get("status") != "free":
                return has_key(slot, key)
            if not self._may_claim:
                return True
            try:
                mark = {"system": KEY_SYSTEM, "value": key}
                self._client.update(
                    slot, status="busy", identifier=[*_identifiers_of_others(slot), mark]
                )
            except FhirError as refusal:
                self._may_claim = not refusal.is_not_allowed
                if self._may_claim and not refusal.is_a_conflict:
                    raise
            else:
                return True
        return False

    def _release(self, slot_id: str, key: str = "") -> None:
        """Frees a slot that is claimed under `key`. With no key, frees one that nothing uses."""
        slot = self._client.read("Slot", slot_id) if self._may_claim else None
        if not slot or slot.get("status") != "busy":
            return
        others = _identifiers_of_others(slot)
        if not has_key(slot, key):
            is_claimed = len(others) < len(listed(slot, "identifier"))
            if key or is_claimed or self._is_used(slot_id, if_unknown=True):
                return
        with contextlib.suppress(FhirError):
            self._client.update(slot, status="free", identifier=others)

    def _create(self, key: str, search: Search, slot: Slot, reason: str) -> Write:
        actor, *slot_ids = slot.references
        visit: Resource = {
            "resourceType": "Appointment",
            "status": "booked",
            "start": self._calendar.instant(slot.start),
            "end": self._calendar.instant(slot.end),
            "slot": [{"reference": f"Slot/{each}"} for each in slot_ids],
            "appointmentType": {"text": slot.visit_type.replace("_", " ")},
        }
        if reason:
            visit["description"] = reason
        people = f"Patient/{search.patient_id}", actor
        visit["participant"] = [
            {"actor": {"reference": who}, "status": "accepted"} for who in people
        ]
        result = self._take(key, visit, slot)
        # A request that seemed to fail may have made the appointment after all.
        if made := self._client.made_by("Appointment", key):
            return _as_stored(made)
        for each in slot_ids:
            self._release(each, key)
        return result

    def _take(self, key: str, visit: Resource, slot: Slot) -> Write:
        """Claims the slots and creates the appointment. The caller checks that it exists."""
        ids = slot.references[1:]
        is_ours = False
        try:
            is_ours = all(not self._is_used(i) and self._claim(i, key, slot) for i in ids)
            if is_ours:
                self._client.create_once(visit, key)
        except FhirError as refusal:
            if not refusal.is_a_conflict:
                return Write.REFUSED if refusal.is_not_allowed else Write.FAILED
            if is_ours and self._may_claim:
                # A server that takes only a free slot has refused our own claim.
                for each in ids:
                    self._release(each, key)
                self._may_claim = False
                return self._take(key, visit, slot)
            return Write.TAKEN
        return Write.UNKNOWN if is_ours else Write.TAKEN

    def _find(self, visit_id: str) -> Resource | None:
        """A visit that was booked earlier in this call has its idempotency key as its id."""
        ours = self._client.made_by("Appointment", visit_id) if "-book-" in visit_id else None
        return ours or self._client.read("Appointment", visit_id)

    def book(self, key: str, search: Search, slot: Slot, reason: str) -> Write:
        """A move books the new time first, so that a failure never leaves the patient with none."""
        old = self._find(search.replaces) if search.replaces else None
        if made := self._client.made_by("Appointment", key):
            result = _as_stored(made)
        elif search.replaces and not self._is_active_at(old or {}, search.replaced_start):
            return Write.FAILED
        else:
            result = self._create(
                key, search, slot, reason or str((old or {}).get("description", ""))
            )
        if result is not Write.DONE or not search.replaces:
            return result
        self._client.may_have_written = True
        cancelled = self._cancel(search.replaces, search.patient_id, search.replaced_start)
        return Write.DONE if cancelled is Write.DONE else Write.BOTH_STAND

    def _is_active_at(self, visit: Resource, told_start: datetime | None) -> bool:
        span = resources.span_of(visit, self._clinic)
        return bool(
            visit.get("status") in resources.ACTIVE_STATUSES
            and span
            and told_start in (None, span[0])
        )

    def cancel(self, visit: Appointment) -> Write:
        return self._cancel(visit.id, visit.patient_id, visit.slot.start)

    def _cancel(self, visit_id: str, patient_id: str, told_start: datetime | None) -> Write:
        for _ in range(_MAX_ATTEMPTS):
            visit = self._find(visit_id) or {}
            span = resources.span_of(visit, self._clinic)
            # Staff may have moved it since the caller was told which it is.
            if not (resources.is_about(visit, patient_id) and span) or (
                told_start and span[0] != told_start
            ):
                return Write.FAILED
            if visit.get("status") not in (*resources.ACTIVE_STATUSES, "cancelled"):
                return Write.FAILED
            try:
                if visit["status"] != "cancelled":
                    self._client.update(visit, status="cancelled")
            except FhirError as refusal:
                if not refusal.is_a_conflict:
                    return Write.REFUSED if refusal.is_not_allowed else Write.FAILED
            else:
                self._free_its_slots(visit)
                return Write.DONE
        return Write.FAILED

    def _free_its_slots(self, visit: Resource) -> None:
        """The visit is cancelled whether or not they can be freed."""
        keys = [
            str(each.get("value"))
            for each in listed(visit, "identifier")
            if each.get("system") == KEY_SYSTEM
        ]
        with contextlib.suppress(PracticeError):
            for slot in listed(visit, "slot"):
                self._release(id_in(slot, "Slot"), keys[0] if keys else "")
