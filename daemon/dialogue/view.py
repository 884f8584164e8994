"""A call's state as JSON shows it."""

from datetime import date, datetime, time
from typing import Any

from clinicline.daemon.dialogue.state import CallState, Task, Value
from clinicline.daemon.lang.en.dates import Days
from clinicline.daemon.lang.en.times import Hours
from clinicline.daemon.practice.interface import (
    Appointment,
)


def plain_value(value: object) -> object:
    """As JSON shows it."""
    match value:
        case datetime():
            return value.isoformat()
        case time():
            return value.isoformat("minutes")
        case date():
            return value.isoformat()
        case Days(first, last, _):
            return first.isoformat() if first == last else f"{first}/{last}"
        case Hours(start, end, at):
            return plain_value(at) if at else f"{start:%H:%M}/{end:%H:%M}"
        case Appointment(slot=slot):
            return plain_value(slot.start)
        case tuple():
            return " ".join(value)
    return value


def _fields(values: dict[str, Value[Any] | None]) -> dict[str, dict[str, object]]:
    return {
        name: vars(held) | {"value": plain_value(held.value)}
        for name, held in values.items()
        if held
    }


def _task(task: Task) -> dict[str, object]:
    return {"flow": task.flow, "words": task.words, "fields": _fields({**task.fields})}


def view(state: CallState) -> dict[str, Any]:
    """The state as JSON. It shows nothing from a patient's record before verification."""
    who = state.identity
    placed = state.placed
    said = {"name": who.name, "birth_date": who.birth_date, "caller_name": who.caller_name}
    return {
        "identity": {
            "status": who.status,
            "patient_id": who.patient.id if who.verified else None,
            "patient": who.patient.name if who.verified else None,
            "patient_is_callers": who.relation or None,
            "caller_id": state.caller_id,
            "fields": _fields({**said}),
        },
        "asking": state.asking.name,
        "asking_about": state.asking.subject,
        "open": list(map(_task, state.open)),
        "finished": list(map(_task, state.finished)),
        "done": list(state.done),
        "promised": list(state.promised),
        "symptoms": list(state.care.symptoms),
        "same_day": list(state.same_day.complaints) if state.same_day else [],
        "doses": {name: verdict.value for name, verdict in state.care.doses.items()},
        "flags": list(state.flags),
        "unsettled": dict(state.unsettled),
        "last_reply": {"sentences": len(state.last_reply), "heard": state.sentences_heard},
        "cloud": vars(state.usage).copy(),
        "care_call": placed and {"purpose": placed.order.purpose, "result": placed.result},
    }
