"""One patient's care calls, as the console and the CLI show them."""

from dataclasses import asdict

from clinicline.daemon.care import pickup_stats, timing
from clinicline.daemon.care.enrolment import Enroller
from clinicline.daemon.store.call_queue import QueueState
from clinicline.daemon.store.care_calls import CarePurpose
from clinicline.daemon.store.queries import Row


def summary(enroller: Enroller, enrolment: Row) -> Row:
    patient_id = enrolment["patient_id"]
    calls = [
        call for call in enroller.calls.of(patient_id) if call["purpose"] == CarePurpose.CHECK_IN
    ]
    last = next((call for call in calls if call["state"] == QueueState.DONE), {})
    patient = enroller.practice.patient(patient_id)
    return enrolment | {
        "patient": patient.name if patient else None,
        "obstacle": enroller.obstacle(patient_id),
        "last_at": last.get("due_at"),
        "last_result": last.get("result"),
        "next_at": next(
            (call["due_at"] for call in calls if call["state"] != QueueState.DONE), None
        ),
    }


def detail(enroller: Enroller, patient_id: str) -> Row:
    """The enrolment, the consents, the calls, and what has been learnt from the calls."""
    enrolment = enroller.calls.enrolment(patient_id)
    calls = enroller.calls.of(patient_id)
    consents = enroller.consents.of(patient_id)
    theirs = timing.calling_hours(enroller.settings, consents[0]["timezone"] if consents else "")
    openings = enroller.script.care.source.opening
    return {
        "enrolment": summary(enroller, enrolment) if enrolment else None,
        "consents": consents,
        "calls": calls,
        "picks_up": list(map(asdict, pickup_stats.best_times(calls, theirs))),
        "finishes": list(map(asdict, pickup_stats.best_openings(calls, openings))),
    }
