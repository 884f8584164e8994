"""Second thoughts, in any flow: dropping a request, changing it, or wanting another instead."""

from clinicline.daemon.dialogue.commands import (
    Affirm,
    Ask,
    CancelFlow,
    CorrectSlot,
    Deny,
    Remark,
    SetPatient,
    StartFlow,
)
from clinicline.daemon.dialogue.flows import forms, requests, wishes
from clinicline.daemon.dialogue.state import VISIT_FLOWS, Task
from clinicline.daemon.dialogue.turn import Turn

# A bare "Oh, never mind" drops only what they were about to ask.
_BARE_WORDS = 3


def _undo_the_last(turn: Turn) -> bool:
    state = turn.state
    refills = [task for task in state.finished if task.drugs and "drugs" in turn.commands.slots]
    task = (refills or state.finished)[-1]
    if task is state.last_visit and task.flow == "book":
        turn.commands.add(StartFlow("cancel"))
    elif turn.flow(task).then == "request":
        turn.reopen(task)
        task.remarks = (*task.remarks, turn.words)
        turn.conclude(task, turn.phrase("withdrawn"))
        turn.file(task, "withdrawn")
    else:
        return False
    return True


def drop_the_request(turn: Turn) -> bool:
    """ "Never mind", of the request in hand or else of the one just made."""
    state = turn.state
    commands = turn.commands
    if not commands.has(CancelFlow):
        return False
    if not (task := state.task):
        is_meant = turn.said.word_count > _BARE_WORDS and not commands.remarks(Remark.GOODBYE)
        return bool(state.finished and is_meant and not commands.flows) and _undo_the_last(turn)
    if task.flow in commands.flows:
        return False
    state.open.remove(task)
    if not commands.flows:
        turn.say("kept" if "appointment" in task.fields else "dropped")
    return True


def _is_for_another_patient(turn: Turn) -> bool:
    named = turn.commands.first(SetPatient)
    relation = turn.state.identity.relation
    return bool(named and (named.is_another or bool(named.relation) != bool(relation)))


def _moves_the_visit_just_booked(turn: Turn) -> bool:
    commands = turn.commands
    slots = commands.slots.keys()
    last = turn.state.last_visit
    if not last or last.flow not in ("book", "reschedule") or turn.state.open:
        return False
    if "reason" in slots or not slots & {"date", "time", "shifts"}:
        return False
    if commands.has(CorrectSlot):
        return all(each == "book" for each in commands.flows) and not turn.said.means("another")
    return not commands.has(StartFlow, Deny, Ask)


def _may_be_about(turn: Turn, task: Task) -> bool:
    """Whether this turn could be changing that request, which is with staff already."""
    state = turn.state
    commands = turn.commands
    is_theirs = state.identity.verified and task.patient_id == state.identity.patient.id
    if task.result or (turn.flow(task).verify and not is_theirs):
        return False
    may_be_the_open_one = state.task and turn.flow(state.task).then == turn.flow(task).then
    if may_be_the_open_one or (state.task and not commands.has(CorrectSlot)):
        return False
    if task.flow == "refill":
        new_pharmacy = {"update_details"} if "pharmacy" in commands.slots else set()
        return {*commands.flows} <= {"refill", *new_pharmacy}
    return turn.said.means("correction") and not commands.flows


def _changes(turn: Turn, task: Task) -> bool:
    before = {name: held.value for name, held in task.fields.items()}
    if turn.flow(task).then == "offer":
        wishes.take(turn, task)
    else:
        forms.take_unasked(turn, task)
    return before != {name: held.value for name, held in task.fields.items()}


def correct_a_finished_request(turn: Turn) -> bool:
    """ "Actually, make that Thursday", however long ago it was done."""
    commands = turn.commands
    if _is_for_another_patient(turn):
        return False
    if _moves_the_visit_just_booked(turn):
        commands.drop(lambda command: isinstance(command, StartFlow))
        requests.start(turn, StartFlow("reschedule"))
        return True
    for task in reversed(turn.state.finished):
        if _may_be_about(turn, task) and _changes(turn, task):
            commands.drop(lambda command: isinstance(command, StartFlow | Ask))
            turn.reopen(task)
            return True
    return False


def is_about(turn: Turn, task: Task, command: StartFlow) -> bool:
    """Whether a request only says again, or adds to, the one in hand."""
    commands = turn.commands
    if command.flow == task.flow:
        is_a_second = command.is_another and commands.has(Affirm, SetPatient)
        return task.flow == "refill" or not is_a_second
    match task.flow, command.flow:
        case "reschedule", "book":
            return not command.is_another
        case "book" | "reschedule", "confirm_visit":
            return bool(task.offers)
        case "refill", "update_details":
            return "pharmacy" in commands.slots
        case "book", "reschedule":
            # With no visit to move, they would move the time on offer.
            has_a_visit = task.has_a_visit or "visit" in commands.slots
            return bool(task.last_offered) and not has_a_visit
    return False


def give_way(turn: Turn, task: Task, command: StartFlow) -> None:
    """Drops the request in hand if the new one takes its place, as "No, I want to cancel" does."""
    commands = turn.commands
    is_agreed = commands.has(Affirm) and turn.state.asking.subject != "identity"
    if command.is_another or is_agreed:
        return
    is_about_a_visit = command.flow in VISIT_FLOWS and command.flow not in ("book", "next_visit")
    is_instead = task.flow in VISIT_FLOWS and is_about_a_visit
    if is_instead or commands.has(Deny) or turn.said.means("correction"):
        turn.state.open.remove(task)
        turn.state.abandoned = task
