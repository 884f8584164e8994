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
        formulary = turn.language.formulary
        text = turn.said.text
        state.care = ClinicalState(
            symptoms=dict.fromkeys(formulary.symptoms(text), False),
            unwell=formulary.is_unwell(text),
            reported=formulary.reported(text),
            wants_nurse=state.care.wants_nurse,
        )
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


def _may_mean_the_provider(turn: Turn, named: SetPatient) -> bool:
    """As in "If she is out then, make it Tuesday with her"."""
    task = turn.state.task
    is_a_pronoun = named.relation == SOMEONE and not turn.said.patient_names
    is_of_a_time = bool(turn.commands.slots.keys() & {"date", "time"}) and not named.is_another
    has_a_provider = bool(task and task.get("provider")) and turn.state.identity.verified
    return is_a_pronoun and is_of_a_time and has_a_provider


def is_for_another(turn: Turn) -> bool:
    """Whether the turn speaks of another patient than the one in hand."""
    who = turn.state.identity
    if not (named := turn.commands.first(SetPatient)):
        return False
    if _may_mean_the_provider(turn, named):
        return False
    if bool(named.relation) != bool(who.relation or who.caller_name):
        return True
    if not named.relation:
        return False
    if who.verified and turn.said.patient_names:
        return _names_another(turn)
    is_other_kin = named.relation not in (SOMEONE, who.relation)
    if who.relation in (SOMEONE, "") and turn.state.task and not turn.commands.flows:
        # "It's my son's ear" only says who the patient in hand is.
        is_other_kin = False
    is_the_next = named.is_another and "book" in turn.commands.flows
    return is_the_next or (is_other_kin and (who.verified or named.is_another))


def turn_to_the_one_named(turn: Turn) -> bool:
    """True if the turn is about someone else. They need verifying, even after the caller was."""
    state = turn.state
    who = state.identity
    if not (named := turn.commands.first(SetPatient)):
        return False
    if _may_mean_the_provider(turn, named):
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
    elif not (who.relation or is_a_child) or (who.verified and is_for_another(turn)):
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
    """Turns to a queued task's patient, when it comes to the front."""
    state = turn.state
    if task.whose and task.whose is not state.identity:
        _turn_to(turn, task.whose)
    if task.relation is not None:
        turn_to(turn, task.relation)
    if task.relation and state.next_patients:
        state.identity.name = Value(state.next_patients[0], 0.7, state.lines)
        state.next_patients = state.next_patients[1:]
    task.relation = None
    task.whose = None
