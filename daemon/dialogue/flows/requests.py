"""Begins a task for what the caller has asked for, with all that they have said of it."""

from clinicline.daemon.dialogue.commands import SetPatient, StartFlow
from clinicline.daemon.dialogue.flows import appointments, fields, handoffs, patients, wishes
from clinicline.daemon.dialogue.state import MAX_TASKS, Task, Value
from clinicline.daemon.dialogue.turn import Turn


def _is_on(turn: Turn, flow: str) -> bool:
    flows = turn.settings.flows
    # With no wait-list of its own, the assistant can still pass the wish on.
    return flows.is_on(flow) or (flow == "waitlist" and flows.message)


def _carry_over(turn: Turn, task: Task, before: Task | None) -> None:
    """From the request that this one takes the place of, or from the visit just spoken of."""
    last = turn.state.last_visit
    names_one = "visit" in turn.commands.slots
    if before:
        task.which_visit = before.which_visit
        if turn.flow(task).then in ("offer", "waitlist"):
            task.fields |= {n: v for n, v in before.fields.items() if n in wishes.FIELDS}
            task.visit_type = before.visit_type
    held = before.fields.get("appointment") if before else None
    visit = held.value if held else last and last.result
    wants_one = "appointment" in turn.flow(task).fields or task.flow == "waitlist"
    # One that the caller has not agreed to is looked for afresh, and so is read back if in doubt.
    is_settled = not held or held.confirmed
    if (
        visit
        and wants_one
        and is_settled
        and not (names_one and not appointments.is_named(turn, visit))
    ):
        task.fields["appointment"] = Value(visit, 1, 0, confirmed=task.flow != "cancel")


def start(turn: Turn, command: StartFlow, words: str = "") -> Task | None:
    """None if the caller has to be passed on. `words` are theirs, if from an earlier turn."""
    state = turn.state
    flow = command.flow
    words = words or turn.words
    if words not in state.wants:
        state.wants.append(words)
    if not _is_on(turn, flow) or len(state.open) >= MAX_TASKS:
        handoffs.to_person(turn, "staff", flow)
        return None
    earlier = state.last_visit
    who = state.identity
    named = turn.commands.first(SetPatient)
    is_queued = bool(state.open)
    if not is_queued:
        patients.turn_to_the_one_named(turn)
    task = turn.begin(flow, words)
    turn.event("intent", intent=flow, confidence=command.confidence)
    if is_queued and named and patients.is_for_another(turn) and state.open[0].line < state.lines:
        task.relation = named.relation
    elif is_queued and who.verified:
        task.whose = who
    task.is_queued = is_queued
    is_still_theirs = who is state.identity and who.verified and who.relation
    if is_still_theirs and turn.flow(task).verify and not is_queued:
        turn.say("for_patient", name=who.patient.name)
    before = state.abandoned
    state.abandoned = None
    _carry_over(turn, task, before or (state.open[0] if flow == "waitlist" and is_queued else None))
    if turn.flow(task).then in ("offer", "waitlist"):
        task.fields |= state.early
        state.early = {}
        wishes.take(turn, task)
    fields.take_unasked(turn, task)
    if flow == "book" and named:
        task.more_patients = named.count - 1
        is_the_next = named.is_another and who is not state.identity and "date" not in task.fields
        if task.more_patients:
            turn.say("one_at_a_time")
        elif is_the_next and earlier and earlier.flow == "book":
            patients.follow_on(task, earlier)
    elif flow in ("cancel", "reschedule") and named and named.count > 1 and not is_queued:
        turn.say("one_at_a_time")
        for _ in range(min(named.count - 1, MAX_TASKS - len(state.open))):
            following = turn.begin(flow, words)
            following.relation = named.relation
            following.which_visit = task.which_visit
            following.is_queued = True
    return task
