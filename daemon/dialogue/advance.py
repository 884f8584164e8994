"""Decides what the assistant does next, from the call's state alone, until it has to ask."""

import contextlib

from clinicline.daemon.dialogue import event_policy, repairs
from clinicline.daemon.dialogue.flows import (
    appointments,
    care_call,
    complaints,
    dose_check,
    forms,
    handoffs,
    identity,
    offers,
    patients,
    questions,
    refills,
    right_party,
    same_day,
    texts,
    visits,
)
from clinicline.daemon.dialogue.jobs import JobFailed, Steps
from clinicline.daemon.dialogue.state import OPENING, Task
from clinicline.daemon.dialogue.turn import Turn
from clinicline.daemon.dialogue.view import plain_value

_MAX_STEPS = 40


def _file(turn: Turn, task: Task) -> Steps[None]:
    flow = turn.flow(task)
    if task.flow == "refill":
        refills.file(turn, task)
        return
    if visit := task.get("appointment"):
        task.result = visit
        if task.flow == "confirm_visit":
            turn.event("visit_confirmed", start=plain_value(visit))
    turn.conclude(task, flow.filed)
    turn.file(task, task.flow)
    if flow.reads_out and turn.settings.flows.questions:
        # The request stands, whatever becomes of this.
        with contextlib.suppress(JobFailed):
            yield from questions.read_out(turn, flow.reads_out)


_LAST_STEPS = {
    "request": _file,
    "offer": offers.step,
    "cancel": visits.cancel,
    "tell": appointments.tell,
    "waitlist": texts.join_the_waitlist,
}


def _work_on(turn: Turn, task: Task) -> Steps[None]:
    state = turn.state
    flow = turn.flow(task)
    patients.take_up(turn, task)
    if task.is_queued:
        task.is_queued = False
        turn.say("next_request", about=flow.about)
    if flow.verify and not state.identity.verified:
        yield from identity.identify(turn)
        return
    if task.flow == "dose_check":
        state.open.remove(task)
        return
    if flow.verify and task.patient_id != state.identity.patient.id:
        visit = task.get("appointment")
        if visit and visit.patient_id != state.identity.patient.id:
            del task.fields["appointment"]
        if task.patient_id:
            task.offers = ()
            task.accepted = None
            task.has_checked_visits = False
        task.patient_id = state.identity.patient.id
    if (yield from forms.fill_fields(turn, task)):
        yield from _LAST_STEPS[flow.then](turn, task)


def _between_requests(turn: Turn) -> Steps[None]:
    state = turn.state
    if state.placed and ((yield from care_call.step(turn, state.placed)) or state.open):
        return
    event_policy.tell_queued(turn)
    complaints.invite(turn)
    if repairs.ask_if_also(turn):
        return
    if state.has_open_question:
        state.has_open_question = False
        turn.confirm("wants_staff", turn.phrase("staff_for_question"))
    elif state.wants or state.placed:
        turn.ask("anything_else", "yes_no", "anything_else", turn.phrase("anything_else"))
    else:
        turn.ask(OPENING.name, OPENING.kind, OPENING.subject, turn.phrase("what_else"))


def advance(turn: Turn) -> Steps[None]:
    state = turn.state
    for _ in range(_MAX_STEPS):
        if turn.has_replied:
            return
        if state.placed and state.placed.is_unverified and not state.task:
            right_party.ask(turn, state.placed)
            return
        if dose_check.step(turn) or same_day.step(turn):
            return
        if pending := state.pending_transfer:
            handoffs.transfer_now(turn, pending)
            continue
        if not state.task and dose_check.is_due(turn):
            turn.say("why_verify")
            turn.begin("dose_check", "")
            identity.recall_name(turn)
        if state.care.wants_nurse and not dose_check.is_due(turn):
            state.care.wants_nurse = False
            turn.transfer("nurse", "clinical_question")
        elif state.to_text:
            yield from texts.confirm_the_booking(turn)
        elif state.task:
            yield from _work_on(turn, state.task)
        else:
            yield from _between_requests(turn)
    turn.transfer("staff", "fault")
