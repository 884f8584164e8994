"""Second thoughts, in any flow: dropping a request, changing it, or wanting another instead."""

from dataclasses import replace

from clinicline.daemon.dialogue.commands import (
    Affirm,
    Ask,
    CancelFlow,
    CorrectSlot,
    Deny,
    Remark,
    SetPatient,
    SetSlot,
    StartFlow,
    Unclear,
)
from clinicline.daemon.dialogue.flows import (
    appointments,
    fields,
    patients,
    refills,
    requests,
    texts,
    wishes,
)
from clinicline.daemon.dialogue.state import VISIT_FLOWS, Task
from clinicline.daemon.dialogue.turn import Turn

# A bare "Oh, never mind" drops only what they were about to ask.
_BARE_WORDS = 3
_WITHDRAWN = "withdrawn"


def _withdraw(turn: Turn, task: Task) -> None:
    """Of a request that staff have, and that is open again."""
    task.remarks = (*task.remarks[-2:], turn.words)
    turn.conclude(task, turn.phrase("withdrawn"))
    turn.file(task, _WITHDRAWN)


def _undo_the_last(turn: Turn) -> bool:
    state = turn.state
    drugs = turn.commands.value("drugs")
    named = [task for task in state.finished if task.drugs and drugs]
    task = (named or state.finished)[-1]
    if task is state.last_visit and task.flow == "book":
        turn.commands.add(StartFlow("cancel"))
        return True
    if task.filed_as in ("", _WITHDRAWN) or not _is_this_patients(turn, task):
        return False
    turn.reopen(task)
    if not (drugs and refills.leave_out(turn, task, drugs)):
        _withdraw(turn, task)
    return True


def drop_the_request(turn: Turn) -> bool:
    """ "Never mind", of the request in hand or else of the one just made."""
    state = turn.state
    commands = turn.commands
    never_mind = commands.first(CancelFlow)
    if not never_mind or state.asking.subject in ("wants_staff", texts.OFFER):
        return False
    if not (task := state.task):
        is_meant = turn.said.word_count > _BARE_WORDS and not commands.remarks(Remark.GOODBYE)
        if not (state.finished and is_meant and never_mind.is_plain):
            return False
        if state.finished[-1].filed_as and "visit" not in commands.slots:
            # "Cancel that" is then about the request, and no visit.
            commands.drop(lambda each: isinstance(each, StartFlow) and each.flow == "cancel")
        return not commands.flows and _undo_the_last(turn)
    if task.flow in commands.flows:
        return False
    if task.filed_as:
        if never_mind.is_plain:
            _withdraw(turn, task)
        return never_mind.is_plain
    state.open.remove(task)
    if not commands.flows:
        turn.say("kept" if "appointment" in task.fields else "dropped")
    return True


def _is_this_patients(turn: Turn, task: Task) -> bool:
    who = turn.state.identity
    return not turn.flow(task).verify or (who.verified and task.patient_id == who.patient.id)


def _moves_the_visit_just_booked(turn: Turn) -> bool:
    commands = turn.commands
    slots = commands.slots.keys()
    last = turn.state.last_visit
    if not last or last.flow not in ("book", "reschedule"):
        return False
    if any(task.flow in VISIT_FLOWS or task.flow == "waitlist" for task in turn.state.open):
        return False
    if "reason" in slots or not slots & {"date", "time", "shifts"}:
        return False
    if commands.has(CorrectSlot):
        return {*commands.flows} <= {"book", "reschedule"} and not turn.said.means("another")
    return not (turn.state.open or commands.has(StartFlow, Deny, Ask))


def _may_be_about(turn: Turn, task: Task) -> bool:
    """Whether this turn could be changing that request, which is with staff already."""
    state = turn.state
    commands = turn.commands
    if task.result or task.filed_as in ("", _WITHDRAWN) or not _is_this_patients(turn, task):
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
        fields.take_unasked(turn, task)
    return before != {name: held.value for name, held in task.fields.items()}


def settle_a_correction(turn: Turn) -> None:
    """ "Sorry, I meant lisinopril" is about the request just made, and is read back anyway."""
    commands = turn.commands
    done = turn.state.finished
    if done and done[-1].filed_as and commands.has(CorrectSlot) and not turn.state.open:
        commands.drop(lambda each: each == Unclear((done[-1].flow,)))


def settle_a_move(turn: Turn) -> None:
    """A new time for the visit just booked leaves no doubt, and it will be offered anyway."""
    commands = turn.commands
    last = turn.state.last_visit
    if not (last and last.result and _moves_the_visit_just_booked(turn)):
        return
    if patients.is_for_another(turn):
        return
    commands.drop(lambda each: each == Unclear(("reschedule",)))
    if commands.has(CorrectSlot) and not turn.state.task:
        # "I changed my mind" then drops nothing.
        commands.drop(lambda each: isinstance(each, CancelFlow))
    named = commands.slots.get("visit")
    is_the_new_day = named and named.value.days and "date" not in commands.slots
    if named and is_the_new_day and not appointments.is_named(turn, last.result):
        commands.drop(lambda each: isinstance(each, SetSlot) and each.name == "visit")
        commands.add(CorrectSlot("date", replace(named, value=named.value.days)))


def correct_a_finished_request(turn: Turn) -> bool:
    """ "Actually, make that Thursday", however long ago it was done."""
    commands = turn.commands
    if patients.is_for_another(turn) or commands.has(CancelFlow):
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
    if command.is_another and patients.is_for_another(turn):
        return False
    if command.flow == task.flow:
        if commands.has(Affirm) and turn.state.identity.verified and patients.is_for_another(turn):
            return False
        is_a_second = command.is_another and commands.has(Affirm, SetPatient)
        return task.flow == "refill" or not is_a_second
    match task.flow, command.flow:
        case "reschedule", "book":
            return not command.is_another
        case "book" | "reschedule", "confirm_visit":
            return bool(task.offers)
        case "refill", "update_details":
            return "pharmacy" in commands.slots
        case "book" | "reschedule", "cancel":
            # "I can't make it today" turns down the time on offer.
            return bool(task.offers) and "not_then" in commands.slots
        case "book", "reschedule":
            # With no visit to move, they would move the time on offer.
            has_a_visit = task.has_a_visit or "visit" in commands.slots
            return bool(task.last_offered) and not has_a_visit
    return False


def give_way(turn: Turn, task: Task, command: StartFlow) -> None:
    """Drops the request in hand if the new one takes its place, as "No, I want to cancel" does."""
    commands = turn.commands
    is_about_a_visit = command.flow in VISIT_FLOWS and command.flow not in ("book", "next_visit")
    is_instead = task.flow in VISIT_FLOWS and is_about_a_visit
    is_agreed = commands.has(Affirm) and turn.state.asking.subject != "identity"
    is_a_second = command.is_another or command.flow == task.flow
    if is_a_second or task.filed_as or (is_agreed and not is_instead):
        return
    if is_instead or commands.has(Deny) or turn.said.means("correction"):
        turn.state.open.remove(task)
        turn.state.abandoned = task
