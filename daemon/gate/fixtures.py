"""Fills a scratch database with the fictional patients and the calendar that a scenario needs."""

import functools
import re
from collections.abc import Iterator
from datetime import datetime, time, timedelta

from sqlalchemy import Engine, delete, insert, select

from clinicline.config import SHIPPED, ConfigError, load_section
from clinicline.daemon.dialogue.care_order import CareOrder
from clinicline.daemon.gate import scenario as files
from clinicline.daemon.gate.scenario import Scenario
from clinicline.daemon.practice.builtin import BuiltinPractice
from clinicline.daemon.practice.importer import import_sheets
from clinicline.daemon.practice.interface import Appointment, Patient
from clinicline.daemon.practice.sheets import read_sheet
from clinicline.daemon.practice.slots import providers_for
from clinicline.daemon.settings.content.schedule import Schedule
from clinicline.daemon.settings.hours import ClinicSettings
from clinicline.daemon.store.database import copy_rows, scratch_copy
from clinicline.daemon.store.engines import reading
from clinicline.daemon.store.tables import APPOINTMENTS, CONTACTS, MEDICATIONS, PATIENTS
from clinicline.daemon.triage.words import plain

_TABLES = (PATIENTS, CONTACTS, MEDICATIONS, APPOINTMENTS)
_STRENGTH = re.compile(r"\s*([\d.]+ ?(?:mg|mcg|g|ml|units?))\b[ ,]*", re.IGNORECASE)


@functools.cache
def demo_patients() -> Engine:
    """The demo clinic's patients. The clinic's own are never used, so runs hold no real data."""
    engine = scratch_copy(None)
    demo = SHIPPED / "demo"
    sheets = [read_sheet(path, None, "utf-8") for path in demo.glob("*.csv")]
    schedule = load_section(Schedule, demo / "schedule.toml")
    import_sheets(engine, sheets, schedule, ClinicSettings(), save=True)
    return engine


def _names(name: str) -> dict[str, str]:
    given, _, family = name.strip().partition(" ")
    return {"given_name": given, "family_name": family.strip()}


class Fixtures:
    def __init__(self, engine: Engine, schedule: Schedule, scenario: Scenario) -> None:
        """Replaces whatever patients and visits the database has."""
        self._engine = engine
        self._schedule = schedule
        self._scenario = scenario
        self._practice = BuiltinPractice(engine, schedule, ClinicSettings())
        with engine.begin() as target, reading(demo_patients()) as source:
            for table in _TABLES:
                target.execute(delete(table))
            copy_rows(source, target, _TABLES)
        for number, patient in enumerate(scenario.patient, 1):
            self._add_patient(f"scenario-{number}", patient)
        with reading(engine) as connection:
            self._ids = {
                plain(f"{given} {row.family_name}"): row.id
                for row in connection.execute(select(PATIENTS))
                for given in filter(None, (row.given_name, row.preferred_name))
            }
        for number, visit in enumerate(scenario.appointment, 1):
            self._add_visit(f"seeded-{number}", visit)
        self.before = self._calendar()
        if scenario.schedule == "down":
            self._rename(APPOINTMENTS.name, "out_of_reach")

    def _rename(self, old: str, new: str) -> None:
        with self._engine.begin() as connection:
            connection.exec_driver_sql(f"ALTER TABLE {old} RENAME TO {new}")

    def _add_patient(self, key: str, patient: files.ScenarioPatient) -> None:
        facts = {"id": key, "birth_date": patient.born, "confidential": patient.confidential}
        facts["is_new"] = patient.new
        namesakes = (plain(other.name) for other in self._practice.patients_born(patient.born))
        if plain(patient.name) in namesakes:
            raise ConfigError(f"patient: there is already a {patient.name}. Use another name.")
        with self._engine.begin() as connection:
            connection.execute(insert(PATIENTS).values(facts | _names(patient.name)))
            for name in patient.caregivers:
                connection.execute(insert(CONTACTS).values(patient_id=key, **_names(name)))
            for drug, dose in patient.takes.items():
                strength = _STRENGTH.match(dose)
                how = (
                    {"strength": strength[1], "directions": dose[strength.end() :]}
                    if strength
                    else {"directions": dose}
                )
                connection.execute(insert(MEDICATIONS).values(patient_id=key, name=drug, **how))

    def _add_visit(self, key: str, visit: files.ScenarioVisit) -> None:
        if not (patient := self._practice.patient(self._ids.get(plain(visit.patient), ""))):
            raise ConfigError(
                f"appointment: {visit.patient} is no demo patient. Add a [[patient]]."
            )
        schedule = self._schedule
        start = datetime.combine(visit.day.day, visit.day.at or time())
        providers = providers_for(schedule, patient, schedule.usual_visit, start.date())
        minutes = timedelta(minutes=schedule.visit[schedule.usual_visit].minutes)
        row = {"id": key, "patient_id": patient.id, "starts_at": start, "ends_at": start + minutes}
        row |= {
            "provider": next(iter(providers), "your doctor"),
            "visit_type": schedule.usual_visit,
        }
        with self._engine.begin() as connection:
            connection.execute(insert(APPOINTMENTS).values(row))

    def care_order(self, rings: files.PlacedCareCall) -> CareOrder:
        if not (patient := self._practice.patient(self._ids.get(plain(rings.patient), ""))):
            raise ConfigError(f"rings: {rings.patient} is no demo patient. Add a [[patient]].")
        if rings.purpose == "check_in":
            return CareOrder(rings.purpose, patient, template=rings.template)
        if not (visits := [visit for visit in self.before if visit.patient_id == patient.id]):
            raise ConfigError(f"rings: {rings.patient} has no visit. Add an [[appointment]].")
        return CareOrder(rings.purpose, patient, visit=visits[0])

    def _calendar(self) -> list[Appointment]:
        with reading(self._engine) as connection:
            owners = connection.scalars(select(APPOINTMENTS.c.patient_id).distinct()).all()
        since = files.MONDAY - timedelta(1)
        return [visit for owner in owners for visit in self._practice.appointments(owner, since)]

    def finish(self) -> list[Appointment]:
        """The calendar as the call has left it."""
        if self._scenario.schedule == "down":
            self._rename("out_of_reach", APPOINTMENTS.name)
        return self._calendar()

    def patients(self, verified: list[str]) -> Iterator[Patient]:
        """The patients whom the call is about, which are those that the scenario names."""
        who = self._scenario.caller
        words = [words for line in self._scenario.lines for words in line.say]
        if self._scenario.rings:
            words.append(self._scenario.rings.patient)
        if who:
            words = [who.calls_for or who.name, who.then_for.name if who.then_for else ""]
        said = plain(" ".join(words))
        named = [key for name, key in self._ids.items() if name in said]
        # Fixed lines may spell or mangle a name, so whoever the assistant verified counts too.
        keys = dict.fromkeys(named if who else named + verified)
        return filter(None, map(self._practice.patient, keys))
