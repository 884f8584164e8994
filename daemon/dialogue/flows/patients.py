"""Whom a request is for, when one call is about more than one patient."""

from clinicline.daemon.dialogue.commands import SetPatient
from clinicline.daemon.dialogue.state import (
    IDENTITY_QUESTIONS,
    SOMEONE,
    ClinicalState,
    Identity,
    Task,
    Value,
)
from clinicline.daemon.dialogue.turn import Turn
from clinicline.daemon.lang.en.dates import Days
from clinicline.daemon.lang.en.times import Hours


def _turn_to(turn: Turn, other: Identity) -> None:
    """One patient's symptoms and doses must not be taken for the next one's."""
    state = turn.state
    if state.identity.verified:
        state.care = ClinicalState(
            symptoms=dict.fromkeys(turn.language.formulary.symptoms(turn.said.text), False)
        )
        state.care.unwell = turn.language.formulary.is_unwell(turn.said.text)
        state.patients_before += 1
        turn.event("another_patient")
    state.identity = other


def turn_to(turn: Turn, relation: str) -> None:
    """To the caller's relative, who is yet to be verified, or with no relation to the caller."""
    who = turn.state.identity
    if relation:
        caller = who.caller_name or (None if who.relation else who.name)
        _turn_to(turn, Identity(caller_name=caller, relation=relation))
    else:
        _turn_to(turn, Identity(name=who.caller_name))


def _names_another(turn: Turn) -> bool:
    """Than the verified patient."""
    patient = turn.state.identity.patient
    known = {name.lower() for name in turn.language.names.with_nicknames(patient.given_names)}
    return any(name[0].lower() not in known for name in turn.said.patient_names)


def turn_to_the_one_named(turn: Turn) -> bool:
    """True if the turn is about someone else. They need verifying, even after the caller was."""
    state = turn.state
    who = state.identity
    if not (named := turn.commands.first(SetPatient)):
        return False
    is_a_child = bool(who.caller_name)
    if not named.relation:
        if not (who.relation or is_a_child):
            return False
        if who.verified:
            turn_to(turn, "")
        else:
            who.relation = ""
        return True
    answers = state.asking.subject in IDENTITY_QUESTIONS
    if not who.verified and answers and not turn.said.patient_names:
        # "Yes, that's my mother": the details so far were the patient's.
        who.relation = who.relation or named.relation
    elif not (who.relation or is_a_child):
        turn_to(turn, named.relation)
    elif who.verified:
        is_other_kin = (
            SOMEONE not in (named.relation, who.relation) and named.relation != who.relation
        )
        is_other_kin = is_other_kin and bool(who.relation) and not turn.said.patient_names
        is_unnamed = (
            named.is_another and not turn.said.patient_names and "book" in turn.commands.flows
        )
        if _names_another(turn) or is_other_kin or is_unnamed:
            turn_to(turn, named.relation)
    return who is not state.identity or not who.verified


def follow_on(task: Task, earlier: Task) -> None:
    """Asks for a visit straight after another patient's, with the same provider."""
    assert earlier.result
    slot = earlier.result.slot
    task.fields["date"] = Value(Days(slot.start.date(), slot.start.date()), 1, 0)
    task.fields.setdefault("time", Value(Hours(at=slot.end.time()), 1, 0))
    task.after = slot


def begin_the_next(turn: Turn, done: Task) -> None:
    """The same booking again, for the next of several patients."""
    state = turn.state
    task = turn.begin(done.flow, done.words)
    task.relation = state.identity.relation or SOMEONE
    task.more_patients = done.more_patients - 1
    task.fields |= {name: held for name, held in done.fields.items() if name == "reason"}
    task.visit_type = done.visit_type
    follow_on(task, done)
    turn.say("next_patient")


def take_up(turn: Turn, task: Task) -> None:
    """When a task that was queued for another patient comes to the front."""
    state = turn.state
    turn_to(turn, task.relation or "")
    if task.relation and state.next_patients:
        state.identity.name = Value(state.next_patients[0], 0.7, state.lines)
        state.next_patients = state.next_patients[1:]
    task.relation = None
