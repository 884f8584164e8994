"""Builds a scratch config folder and database for the clinic, and reads its calendar."""

import math
from collections.abc import Collection
from datetime import date
from pathlib import Path
from typing import Any

import tomlkit
from sqlalchemy import Engine, delete, insert, select

from clinicline.daemon.settings.assistant import FlowSettings
from clinicline.daemon.settings.content import pages
from clinicline.daemon.settings.content.schedule import SCHEDULE_FILE
from clinicline.daemon.settings.schema import FILE_NAME
from clinicline.daemon.store.engines import reading
from clinicline.daemon.store.tables import APPOINTMENTS, CONTACTS, MEDICATIONS, PATIENTS
from clinicline.tools.admin.config_folder import write_config_folder
from clinicline.tools.bench.front_desk.cases import Cases, Clinic, Visit

# These ring or text patients, apart from recall, which would carry one spoken call into another.
_FLOWS_OFF = ("check_in", "reminder", "text_confirmation", "recall")
_PROVIDER_KEYS = (
    "name",
    "also_called",
    "gender",
    "hours",
    "youngest",
    "oldest",
    "takes_new_patients",
    "visits",
)
_VISIT_KEYS = ("minutes", "name", "words", "video", "providers")
_UNNAMED_TYPES = ("office", "sick", "new_patient")


def _settings(clinic: Clinic) -> dict[str, Any]:
    facts = clinic.model_dump(
        include={"name", "address", "hours", "insurers", "insurers_not_accepted"}
    )
    facts["closures"] = [{"name": name, "first": day} for day, name in clinic.closures.items()]
    return {
        "clinic": facts,
        "triage": {
            "emergency_targets": ["sip:nurse@127.0.0.1:5070"],
            "nurse_target": "sip:nurse@127.0.0.1:5070",
            "mode": "refer",
        },
        "desk": {"staff_target": "sip:desk@127.0.0.1:5070", "answers_after_hours": True},
        "flows": {name: name not in _FLOWS_OFF for name in FlowSettings.model_fields},
        "practice": {"schedule_is_real": True},
        "outbound": {"call_back": "202-555-0100"},
    }


def _provider(given: dict[str, Any]) -> dict[str, Any]:
    provider = {key: given[key] for key in _PROVIDER_KEYS if given.get(key) is not None}
    return provider | {"days_off": [date.fromisoformat(day) for day in given.get("days_off", ())]}


def _visit_type(name: str, given: dict[str, Any]) -> dict[str, Any]:
    visit = {key: given[key] for key in _VISIT_KEYS if given.get(key) is not None}
    if name not in _UNNAMED_TYPES:
        visit.setdefault("name", "video visit" if visit.get("video") else name.replace("_", " "))
    return visit | {"may_use_holds": name == "sick"}


def _schedule(clinic: Clinic) -> dict[str, Any]:
    # So that any visit can start as another ends.
    step = math.gcd(*(given["minutes"] for given in clinic.visit_types.values()))
    return {
        "every_minutes": max(step, 5),
        "days_ahead": 365,
        "usual_visit": "office",
        "new_patient_visit": "new_patient",
        "visit": {name: _visit_type(name, given) for name, given in clinic.visit_types.items()},
        "provider": {name: _provider(given) for name, given in clinic.providers.items()},
    }


def write_folder(folder: Path, cases: Cases) -> None:
    write_config_folder(folder, demo=False)
    (folder / FILE_NAME).write_text(tomlkit.dumps(_settings(cases.clinic)))
    (folder / SCHEDULE_FILE).write_text(tomlkit.dumps(_schedule(cases.clinic)))
    (folder / pages.FOLDER / "faq.md").write_text(cases.faq)


def add_patients(engine: Engine, clinic: Clinic) -> None:
    """With their caregivers, medications and visits."""
    with engine.begin() as connection:
        for patient in clinic.patients:
            row = patient.model_dump(exclude={"caregivers", "medications"}, exclude_none=True)
            connection.execute(insert(PATIENTS).values(row))
            for caregiver in patient.caregivers:
                given, _, family = caregiver.name.rpartition(" ")
                row = {"given_name": given, "family_name": family, "relation": caregiver.relation}
                connection.execute(insert(CONTACTS).values(patient_id=patient.id, **row))
            for medication in patient.medications:
                row = medication.model_dump()
                connection.execute(insert(MEDICATIONS).values(patient_id=patient.id, **row))
    reset_visits(engine, clinic, [patient.id for patient in clinic.patients])


def reset_visits(engine: Engine, clinic: Clinic, patients: Collection[str]) -> None:
    """Gives those patients the visits that clinic.json lists, and no others."""
    with engine.begin() as connection:
        connection.execute(delete(APPOINTMENTS).where(APPOINTMENTS.c.patient_id.in_(patients)))
        for visit in clinic.visits:
            if visit.patient in patients:
                connection.execute(
                    insert(APPOINTMENTS).values(
                        id=visit.id,
                        patient_id=visit.patient,
                        starts_at=visit.start,
                        ends_at=clinic.end_of(visit.start, visit.type),
                        provider=visit.provider,
                        visit_type=visit.type,
                    )
                )


def live_visits(engine: Engine) -> set[Visit]:
    with reading(engine) as connection:
        rows = connection.execute(select(APPOINTMENTS).where(APPOINTMENTS.c.cancelled_by.is_(None)))
        return {
            Visit(
                id=row.id,
                patient=row.patient_id,
                start=row.starts_at,
                provider=row.provider,
                type=row.visit_type,
            )
            for row in rows
        }
