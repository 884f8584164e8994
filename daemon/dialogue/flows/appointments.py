"""The visits that a patient already has: which one is meant, and telling of them."""

import contextlib
from dataclasses import replace
from datetime import datetime, time, timedelta

from clinicline.daemon.dialogue.jobs import JobFailed, ListAppointments, Steps, ask
from clinicline.daemon.dialogue.nlg import spoken_forms
from clinicline.daemon.dialogue.state import Task, Value
from clinicline.daemon.dialogue.turn import Turn
from clinicline.daemon.dialogue.view import plain_value
from clinicline.daemon.lang.en.wishes import When
from clinicline.daemon.practice.interface import Appointment

_VISITS_TOLD = 2
# A visit that is further off than this has no bearing on a new one.
_WORTH_NOTICING = timedelta(45)
# These may be about a visit that began earlier today.
_LOOK_BACK = ("running_late", "reschedule")


def _spoken(turn: Turn, visit: Appointment) -> str:
    return spoken_forms.visit(visit.slot, turn.script.schedule)


def upcoming(turn: Turn, since: datetime | None = None) -> Steps[list[Appointment]]:
    return (yield from ask(ListAppointments(turn.state.identity.patient.id, since or turn.now)))


def _is_then(visit: Appointment, when: When) -> bool:
    start = visit.slot.start
    is_the_day = start.weekday() in when.weekdays or not when.days or start.date() in when.days
    return is_the_day and (not when.hours or start.time() in when.hours)


def is_named(turn: Turn, visit: Appointment) -> bool:
    return _is_then(visit, turn.commands.value("visit"))


def _have_none(turn: Turn, task: Task) -> None:
    if task.passed_over:
        turn.say("kept")
        turn.state.open.remove(task)
    elif not turn.settings.knows_every_visit and turn.flow(task).then != "request":
        turn.to_staff("visit_not_found")
    elif turn.flow(task).then == "request":
        # They believe that they have one, which staff should know.
        task.fields["not_done_because"] = Value("no such visit was found", 1, 0)
        turn.conclude(task, turn.phrase("visit_not_found"))
        turn.file(task, task.flow)
    elif task.flow == "reschedule" and turn.settings.flows.book:
        turn.say("no_visits")
        task.flow = "book"
    else:
        turn.conclude(task, turn.phrase("no_visits"))
        turn.finish(task)


def choose(turn: Turn, task: Task) -> Steps[None]:
    """Fills the task's appointment. It is read back unless there is no doubt which is meant."""
    today = turn.now.date()
    since = datetime.combine(today, time.min) if task.flow in _LOOK_BACK else turn.now
    visits = [v for v in (yield from upcoming(turn, since)) if v.id not in task.passed_over]
    when = task.which_visit
    if when and when.days and not any(_is_then(visit, when) for visit in visits):
        # People misremember the hour more often than the day.
        when = replace(when, hours=None)
    is_another_day = when and when.days and today not in when.days
    if task.flow == "running_late" and is_another_day and turn.settings.flows.reschedule:
        # Nobody is running late for next week.
        task.flow = "reschedule"
    if task.flow == "running_late":
        visits = [visit for visit in visits if visit.slot.start.date() == today]
    else:
        # One that is over is meant only if they name it.
        visits = [v for v in visits if v.slot.start > turn.now or (when and _is_then(v, when))]
    if not visits:
        _have_none(turn, task)
        return
    named = [visit for visit in visits if when and _is_then(visit, when)]
    nearest = [v for v in named if when and when.days and v.slot.start.date() in when.days]
    candidates = nearest or named or visits
    is_certain = len(candidates) == 1 and bool(named or not when) and not task.passed_over
    is_settled = is_certain and task.flow != "cancel"
    task.fields["appointment"] = Value(candidates[0], 1, 0, confirmed=is_settled)
    if is_settled:
        turn.say("current_visit", visit=_spoken(turn, candidates[0]))


def read_back(turn: Turn, task: Task) -> None:
    phrase = "confirm_cancel" if task.flow == "cancel" else "is_it_this"
    turn.confirm("appointment", turn.phrase(phrase, visit=_spoken(turn, task.get("appointment"))))


def notice(turn: Turn, task: Task) -> Steps[None]:
    """Before a booking, tells of a visit that the patient already has, and may have forgotten."""
    task.has_checked_visits = True
    if not turn.settings.knows_every_visit or task.after or task.is_a_freed_slot:
        return
    try:
        visits = yield from upcoming(turn)
    except JobFailed:
        return
    known = {done.result.slot.start for done in turn.state.finished if done.result}
    soon = [v for v in visits if v.slot.start - turn.now < _WORTH_NOTICING]
    task.has_a_visit = bool(soon)
    days = task.get("date")
    if new := [visit for visit in soon if visit.slot.start not in known]:
        visit = min(new, key=lambda each: not (days and each.slot.start.date() in days))
        turn.say("already_booked", visit=_spoken(turn, visit))


def tell_of_the_rest(turn: Turn) -> Steps[None]:
    """After a cancellation, since the caller may believe that it covered every visit."""
    if turn.state.open:
        return
    with contextlib.suppress(JobFailed):
        visits = yield from upcoming(turn)
        if visits and visits[0].slot.start - turn.now < _WORTH_NOTICING:
            turn.say("still_booked", visit=_spoken(turn, visits[0]))


def tell(turn: Turn, task: Task) -> Steps[None]:
    visits = (yield from upcoming(turn))[:_VISITS_TOLD]
    told = [
        turn.phrase(phrase, visit=_spoken(turn, visit))
        for phrase, visit in zip(("next_visit", "later_visit"), visits, strict=False)
    ]
    turn.conclude(task, " ".join(told) or turn.phrase("no_visits"))
    if not turn.settings.knows_every_visit:
        turn.say("from_a_copy")
    named = [visit for visit in visits if task.which_visit and _is_then(visit, task.which_visit)]
    # "It" then means a visit only if it can mean no other.
    task.result = (named or visits)[0] if len(named or visits) == 1 else None
    turn.state.done.append("told the next visit")
    turn.event("told_visits", starts=[plain_value(visit.slot.start) for visit in visits])
    turn.finish(task)
