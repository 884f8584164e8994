"""Texts and calls that a caller agrees to: a booking's confirmation, and the wait-list."""

from dataclasses import replace
from datetime import timedelta
from typing import Literal

from clinicline.daemon.dialogue.commands import Affirm, Deny, DontKnow
from clinicline.daemon.dialogue.flows import appointments, searches, visits, wishes
from clinicline.daemon.dialogue.jobs import JobFailed, JoinWaitlist, Steps, TextConfirmation, ask
from clinicline.daemon.dialogue.state import Task, Value
from clinicline.daemon.dialogue.turn import Turn
from clinicline.daemon.records.types import action_key

OFFER = "offer_text"
WAITLIST = "waitlist"


def _number_on_file(turn: Turn) -> str:
    """Of whoever was verified. Caller ID can be forged, and a spoken number misheard."""
    who = turn.state.identity
    if not who.verified:
        return ""
    return who.caregiver.phone if who.caregiver else who.patient.phone


def _can_text(turn: Turn) -> bool:
    return bool(turn.settings.sms.base_url and _number_on_file(turn))


def hear(turn: Turn) -> bool:
    """True if the turn asks for a text, or answers the offer of one."""
    state = turn.state
    commands = turn.commands
    if state.asking.subject == OFFER and not commands.has(Affirm):
        state.to_text = None
        return commands.has(Deny, DontKnow)
    is_for_the_waitlist = WAITLIST in (state.asking.subject, *commands.flows)
    if state.asking.subject != OFFER and (is_for_the_waitlist or not commands.value("text")):
        return False
    state.wants_text = True
    if not state.open and (last := state.last_visit):
        state.to_text = last.result
    return True


def confirm_the_booking(turn: Turn) -> Steps[None]:
    """Sends the text that was asked for, or offers one."""
    state = turn.state
    if not (visit := state.to_text):
        return
    if not state.wants_text and turn.settings.flows.text_confirmation and _can_text(turn):
        turn.confirm(OFFER, turn.phrase(OFFER))
        return
    state.to_text = None
    if not state.wants_text:
        return
    key = action_key(state.call_id, TextConfirmation.name, f"{visit.slot.start:%Y%m%d%H%M}")
    try:
        if _can_text(turn):
            yield from ask(TextConfirmation(key, visit, _number_on_file(turn)))
    except JobFailed:
        turn.say("cannot_text")
    else:
        turn.say("texted" if _can_text(turn) else "cannot_text")


def take_consent(turn: Turn, task: Task) -> bool:
    """False if the turn is no answer. Whoever refuses a text is offered a call."""
    if turn.consents:
        task.fields["contact_by"] = task.fields["contact_by"].as_confirmed()
    elif turn.commands.has(Deny) and task.get("contact_by") == "text":
        task.fields["contact_by"] = Value("call", 1, turn.state.lines)
    elif turn.commands.has(Deny):
        task.fields["contact_by"] = Value("staff", 1, turn.state.lines, confirmed=True)
    return wishes.take(turn, task) or turn.consents or turn.commands.has(Deny)


def _leave_for_staff(turn: Turn, task: Task) -> None:
    turn.conclude(task, turn.flow(task).filed)
    turn.file(task, task.flow)


def join_the_waitlist(turn: Turn, task: Task) -> Steps[None]:
    settings = turn.settings
    number = _number_on_file(turn)
    is_kept = settings.flows.waitlist and settings.practice.schedule_is_real and number
    if not is_kept or task.get("contact_by") == "staff":
        _leave_for_staff(turn, task)
        return
    held = task.fields.setdefault("contact_by", Value("text" if _can_text(turn) else "call", 1, 0))
    if not held.confirmed:
        turn.confirm(WAITLIST, turn.phrase(f"waitlist_by_{held.value}"))
        return
    if theirs := (yield from appointments.upcoming(turn)):
        task.fields.setdefault("appointment", Value(theirs[0], 1, 0, confirmed=True))
    wishes.suppose_soon(turn, task)
    search = replace(searches.searches(turn, task)[0], in_a_row=1)
    if visit := task.get("appointment"):
        day_before = visit.slot.start.date() - timedelta(1)
        last_day = max(search.first_day, min(search.last_day, day_before))
        search = replace(search, last_day=last_day, near=None)
    by: Literal["call", "text"] = "text" if held.value == "text" else "call"
    key = visits.next_key(turn, task, JoinWaitlist)
    try:
        yield from ask(JoinWaitlist(key, search, task.get("reason") or "", by, number))
    except JobFailed:
        _leave_for_staff(turn, task)
        return
    turn.event("waitlisted", by=by, first_day=str(search.first_day), last_day=str(search.last_day))
    turn.state.done.append("joined the wait-list")
    turn.conclude(task, turn.phrase("waitlisted"))
    turn.finish(task)
