"""The Practice protocol, implemented on Clinicline's own database."""

from collections import defaultdict
from collections.abc import Collection
from datetime import date, datetime, time, timedelta
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Engine,
    Row,
    Select,
    insert,
    or_,
    select,
    update,
)

from clinicline.daemon.practice.interface import (
    Appointment,
    Contact,
    Medication,
    Patient,
    Search,
    Slot,
    Write,
)
from clinicline.daemon.practice.slots import best, free_slots, search_days
from clinicline.daemon.settings.content.schedule import Schedule
from clinicline.daemon.settings.hours import ClinicSettings
from clinicline.daemon.store.engines import reading, writing
from clinicline.daemon.store.tables import APPOINTMENTS, CONTACTS, MEDICATIONS, PATIENTS

_MAX_MATCHES = 10
_SCHEDULE_LOCK = "schedule"
_NOT_CANCELLED = APPOINTMENTS.c.cancelled_by.is_(None)


def _slot(row: Row[Any]) -> Slot:
    return Slot(row.provider, row.starts_at, row.ends_at, row.visit_type)


def _patients(connection: Connection, query: Select[Any]) -> list[Patient]:
    rows = connection.execute(query).all()
    ids = [row.id for row in rows]
    contacts: dict[str, list[Contact]] = defaultdict(list)
    medications: dict[str, list[Medication]] = defaultdict(list)
    for row in connection.execute(select(CONTACTS).where(CONTACTS.c.patient_id.in_(ids))):
        contacts[row.patient_id].append(
            Contact(
                row.given_name, row.family_name, row.relation, row.phone, row.email, row.may_notify
            )
        )
    for row in connection.execute(select(MEDICATIONS).where(MEDICATIONS.c.patient_id.in_(ids))):
        medications[row.patient_id].append(Medication(row.name, row.strength, row.directions))
    return [
        Patient(
            **row._asdict(),
            contacts=tuple(contacts[row.id]),
            medications=tuple(medications[row.id]),
        )
        for row in rows
    ]


def patients_in(connection: Connection, ids: Collection[str]) -> dict[str, Patient]:
    found = _patients(connection, select(PATIENTS).where(PATIENTS.c.id.in_(ids)))
    return {patient.id: patient for patient in found}


def patient_in(connection: Connection, patient_id: str) -> Patient | None:
    return patients_in(connection, [patient_id]).get(patient_id)


class BuiltinPractice:
    """Each write takes the schedule's lock first, so two callers cannot both find a slot free."""

    def __init__(self, engine: Engine, schedule: Schedule, clinic: ClinicSettings) -> None:
        self._engine = engine
        self._schedule = schedule
        self._clinic = clinic

    def patients_born(self, day: date) -> list[Patient]:
        return self._patients(select(PATIENTS).where(PATIENTS.c.birth_date == day))

    def patient(self, patient_id: str) -> Patient | None:
        with reading(self._engine) as connection:
            return patient_in(connection, patient_id)

    def look_up(self, patient_id: str) -> Patient | None:
        return self.patient(patient_id)

    def patients_like(self, words: str, *, known_here: bool = False) -> list[Patient]:
        columns = PATIENTS.c[
            "id", "given_name", "family_name", "preferred_name", "phone", "record_number"
        ]
        fits = [
            or_(*(column.icontains(word, autoescape=True) for column in columns))
            for word in words.replace(",", " ").split()[:4]
        ]
        return self._patients(select(PATIENTS).where(*fits).limit(_MAX_MATCHES)) if fits else []

    def _patients(self, query: Select[Any]) -> list[Patient]:
        with reading(self._engine) as connection:
            return _patients(connection, query)

    def appointments(self, patient_id: str, after: datetime) -> list[Appointment]:
        theirs = (APPOINTMENTS.c.patient_id == patient_id) & (APPOINTMENTS.c.starts_at > after)
        return self._visits(theirs)

    def visits_between(self, start: datetime, end: datetime) -> list[Appointment]:
        return self._visits(APPOINTMENTS.c.starts_at.between(start, end))

    def _visits(self, wanted: ColumnElement[bool]) -> list[Appointment]:
        query = (
            select(APPOINTMENTS).where(wanted, _NOT_CANCELLED).order_by(APPOINTMENTS.c.starts_at)
        )
        with reading(self._engine) as connection:
            return [Appointment(r.id, r.patient_id, _slot(r)) for r in connection.execute(query)]

    def _free(self, connection: Connection, search: Search, day: date) -> list[Slot]:
        midnight = datetime.combine(day, time.min)
        near = APPOINTMENTS.c.starts_at.between(midnight - timedelta(1), midnight + timedelta(1))
        others = select(APPOINTMENTS).where(
            near & _NOT_CANCELLED & (APPOINTMENTS.c.id != search.replaces)
        )
        busy = [(row.patient_id, _slot(row)) for row in connection.execute(others)]
        return list(free_slots(self._schedule, search, day, busy, self._clinic))

    def opening(self, search: Search) -> Slot | None:
        with reading(self._engine) as connection:
            for day in search_days(self._schedule, search):
                if slot := best(self._free(connection, search, day), search):
                    return slot
        return None

    def book(self, key: str, search: Search, slot: Slot, reason: str) -> Write:
        with writing(self._engine, _SCHEDULE_LOCK) as connection:
            if connection.scalar(select(APPOINTMENTS.c.id).where(APPOINTMENTS.c.id == key)):
                return Write.DONE
            if slot not in self._free(connection, search, slot.start.date()):
                return Write.TAKEN
            if search.replaces and self._cancel(connection, key, search.replaces) is not Write.DONE:
                return Write.FAILED
            connection.execute(
                insert(APPOINTMENTS).values(
                    id=key,
                    patient_id=search.patient_id,
                    provider=slot.provider,
                    starts_at=slot.start,
                    ends_at=slot.end,
                    visit_type=slot.visit_type,
                    reason=reason,
                )
            )
        return Write.DONE

    def cancel(self, key: str, appointment: Appointment) -> Write:
        with writing(self._engine, _SCHEDULE_LOCK) as connection:
            return self._cancel(connection, key, appointment.id)

    @staticmethod
    def _cancel(connection: Connection, key: str, appointment_id: str) -> Write:
        ours = (APPOINTMENTS.c.id == appointment_id) & (
            _NOT_CANCELLED | (APPOINTMENTS.c.cancelled_by == key)
        )
        changed = connection.execute(update(APPOINTMENTS).where(ours).values(cancelled_by=key))
        return Write.DONE if changed.rowcount else Write.FAILED
