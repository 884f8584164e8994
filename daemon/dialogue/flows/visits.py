"""Changes to the schedule: booking, moving and cancelling, or leaving them for staff."""

from typing import Any

from clinicline.daemon.dialogue.flows import appointments, patients
from clinicline.daemon.dialogue.jobs import (
    BookVisit,
    CancelVisit,
    Job,
    JobFailed,
    Steps,
    WriteJob,
    ask,
)
from clinicline.daemon.dialogue.nlg import spoken_forms
from clinicline.daemon.dialogue.state import Offer, Task, Value
from clinicline.daemon.dialogue.turn import Turn
from clinicline.daemon.dialogue.view import plain_value
from clinicline.daemon.lang.templates import fill
from clinicline.daemon.practice.interface import Appointment, Slot, Write
from clinicline.daemon.records.types import action_key

_SURELY_NOT_DONE = {Write.REFUSED: "read_only", Write.UNREACHABLE: "down"}


def _spoken(turn: Turn, slot: Slot) -> str:
    return spoken_forms.visit(slot, turn.script.schedule)


def _when(turn: Turn, task: Task) -> str:
    return spoken_forms.when(task.get("date"), task.get("time") or turn.state.limits.hours)


def next_key(turn: Turn, task: Task, job_type: type[Job[Any]]) -> str:
    task.writes += 1
    return action_key(turn.state.call_id, job_type.name, f"{task.number}.{task.writes}")


def _write(turn: Turn, job: WriteJob) -> Steps[Write]:
    """A write that got no answer is sent once more. Its key keeps it from happening twice."""
    for _ in range(2):
        try:
            result = yield from ask(job)
        except JobFailed:
            continue
        if result is Write.UNKNOWN:
            break
        return result
    turn.state.unsettled[job.key] = {"kind": job.name, "arguments": job.stored_arguments()}
    return Write.UNKNOWN


def _leave_for_staff(turn: Turn, task: Task) -> None:
    when = _when(turn, task) if task.get("date") else ""
    limits = turn.state.limits
    if when and limits.blocks:
        task.fields["not_then"] = Value(spoken_forms.blocks(limits.blocks), 1, 0)
    if wanted := ", ".join(filter(None, (limits.gender, task.medium))):
        task.fields["prefers"] = Value(wanted, 1, 0)
    turn.conclude(task, fill(turn.flow(task).filed, when=when))
    turn.file(task, task.flow)


def _leave_undone(turn: Turn, task: Task, result: Write) -> None:
    trouble = _SURELY_NOT_DONE.get(result)
    if turn.must_be_today(task):
        task.trouble = trouble or ""
        turn.to_nurse_today(f"write_{result}")
        if not trouble:
            # Someone must still check whether it went through.
            turn.file(task, f"write_{result}")
    elif trouble:
        turn.tell_of_trouble(task, trouble)
        _leave_for_staff(turn, task)
    else:
        turn.say("not_sure_it_worked")
        turn.file(task, f"write_{result}")


def book(turn: Turn, task: Task, offer: Offer) -> Steps[None]:
    search, slot = offer
    task.fields["slot"] = Value(slot.start, 1, turn.state.lines, confirmed=True)
    key = next_key(turn, task, BookVisit)
    result = yield from _write(turn, BookVisit(key, search, slot, task.get("reason") or ""))
    if result is Write.TAKEN:
        turn.say("taken")
        del task.fields["slot"]
        task.offers = ()
        task.accepted = None
    elif result is Write.DONE:
        task.fields = {name: value.as_confirmed() for name, value in task.fields.items()}
        task.result = Appointment(key, search.patient_id, slot)
        details = {"start": plain_value(slot.start), "provider": slot.provider}
        if task.get("reason"):
            details["reason"] = task.get("reason")
        if old := task.get("appointment"):
            turn.event("rescheduled", was=plain_value(old), **details)
        else:
            turn.event(
                "booked", visit_type=slot.visit_type, patient_id=search.patient_id, **details
            )
        turn.conclude(task, turn.phrase("moved" if old else "booked", visit=_spoken(turn, slot)))
        turn.state.done.append(f"{'moved a visit to' if old else 'booked'} {_spoken(turn, slot)}")
        turn.finish(task)
        turn.state.to_text = task.result
        if task.more_patients:
            patients.begin_the_next(turn, task)
    elif result is Write.BOTH_STAND:
        turn.say("both_stand", visit=_spoken(turn, slot))
        turn.file(task, f"write_{result}")
    else:
        _leave_undone(turn, task, result)


def ask_staff_for_a_time(turn: Turn, task: Task) -> None:
    if turn.must_be_today(task):
        turn.to_nurse_today(f"ehr_{task.trouble}" if task.trouble else "schedule_not_real")
    elif task.fields["date"].confirmed:
        _leave_for_staff(turn, task)
    else:
        when = _when(turn, task)
        turn.confirm("date", turn.phrase("read_back_request", when=when))


def cancel(turn: Turn, task: Task) -> Steps[None]:
    visit: Appointment = task.get("appointment")
    if not turn.settings.practice.schedule_is_real:
        _leave_for_staff(turn, task)
        return
    result = yield from _write(turn, CancelVisit(next_key(turn, task, CancelVisit), visit))
    if result is not Write.DONE:
        _leave_undone(turn, task, result)
        return
    turn.conclude(task, turn.phrase("cancelled"))
    turn.event("cancelled", start=plain_value(visit))
    turn.state.done.append(f"cancelled {_spoken(turn, visit.slot)}")
    turn.finish(task)
    if not task.all_visits:
        yield from appointments.tell_of_the_rest(turn)
    elif (yield from appointments.upcoming(turn)):
        turn.begin("cancel", task.words).all_visits = True
