"""Collects everything that is stored about one patient, for an export or an erasure."""

import json
from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import Text, cast, or_, select

from clinicline.daemon.store.erasure import OF_A_CALL, OF_A_PATIENT
from clinicline.daemon.store.queries import Queries, Row
from clinicline.daemon.store.tables import (
    CALL_INDEX,
    CALLS,
    CARE_CALLS,
    CONTACTS,
    DELIVERIES,
    PATIENTS,
)

_CALL_TABLES_WITH_A_PATIENT = [table for table in OF_A_CALL if "patient_id" in table.c]
_PHONE_DIGITS = 10


@dataclass(frozen=True)
class TheirCalls:
    sure: list[str]
    doubtful: dict[str, str]  # by call id: why a person must decide


class PatientExport(Queries):
    def patient(self, patient_id: str) -> Row | None:
        return self._row(select(PATIENTS).where(PATIENTS.c.id == patient_id))

    def _patients_in(self, call_id: str) -> set[str]:
        call = self._row(select(CALLS.c.events).where(CALLS.c.id == call_id)) or {"events": []}
        rows = [event for event in call["events"] if event["type"] == "verified"]
        for table in _CALL_TABLES_WITH_A_PATIENT:
            rows += self._rows(select(table.c.patient_id).where(table.c.call_id == call_id))
        rows += self._rows(select(CARE_CALLS.c.patient_id).where(CARE_CALLS.c.id == call_id))
        return {row["patient_id"] for row in rows if row["patient_id"]}

    def _unverified(self, patient_id: str) -> list[str]:
        """Unverified calls that have the patient's name, number or a caregiver's number."""
        if not (patient := self.patient(patient_id)):
            return []
        people = patient, *self._rows(select(CONTACTS).where(CONTACTS.c.patient_id == patient_id))
        numbers = {"".join(filter(str.isdigit, who["phone"]))[-_PHONE_DIGITS:] for who in people}
        name = f"{patient['given_name']} {patient['family_name']}".lower()
        hints = (CALL_INDEX.c.words.contains(h, autoescape=True) for h in (name, *numbers) if h)
        found = select(CALL_INDEX.c.call_id).where(CALL_INDEX.c.patient_id.is_(None), or_(*hints))
        return [row["call_id"] for row in self._rows(found)]

    def calls(self, patient_id: str, also: Collection[str]) -> TheirCalls:
        # The index has only a call's last patient.
        verified = cast(CALLS.c.events, Text).contains(json.dumps(patient_id), autoescape=True)
        ids = {row["id"] for row in self._rows(select(CALLS.c.id).where(verified))}
        for table in _CALL_TABLES_WITH_A_PATIENT:
            theirs = select(table.c.call_id).where(table.c.patient_id == patient_id)
            ids |= {row["call_id"] for row in self._rows(theirs)}
        rung = select(CARE_CALLS.c.id).where(CARE_CALLS.c.patient_id == patient_id)
        ids |= {row["id"] for row in self._rows(rung.where(CARE_CALLS.c.placed_at.is_not(None)))}
        sure = set(also)
        doubtful = {}
        for call_id in sorted({*ids, *self._unverified(patient_id)} - sure):
            if (patients := self._patients_in(call_id)) == {patient_id}:
                sure.add(call_id)
            elif patient_id in patients:
                doubtful[call_id] = "it is about another patient too"
            elif not patients:
                doubtful[call_id] = "it has their name or number, and nobody was verified"
        return TheirCalls(sorted(sure), doubtful)

    def _of_call(self, call_id: str) -> Row:
        call = self._row(select(CALLS).where(CALLS.c.id == call_id)) or {"id": call_id}
        for table in set(OF_A_CALL) - {CALL_INDEX}:
            call[table.name] = self._rows(select(table).where(table.c.call_id == call_id))
        keys = [action["key"] for action in call["actions"]]
        return call | {
            "deliveries": self._rows(select(DELIVERIES).where(DELIVERIES.c.key.in_(keys)))
        }

    def whole(self, patient_id: str, calls: Collection[str]) -> Row:
        own = {
            table.name: self._rows(select(table).where(table.c.patient_id == patient_id))
            for table in OF_A_PATIENT
        }
        # A visit is kept in the clinic's own time, and not in UTC.
        for visit in own["appointments"]:
            visit |= {key: visit[key].removesuffix("+00:00") for key in ("starts_at", "ends_at")}
        return {
            "patient": self.patient(patient_id),
            **own,
            "calls": list(map(self._of_call, calls)),
        }
