"""A same-day complaint's red-flag question. Only a clear no lets the booking go on."""

from clinicline.daemon.dialogue.flows import (
    complaints,
    dose_check,
    handoffs,
    identity,
    patients,
    wishes,
)
from clinicline.daemon.dialogue.state import LONGEST_WORDS, SameDayCase
from clinicline.daemon.dialogue.turn import Turn
from clinicline.daemon.triage.answers import SafetyAnswer

RED_FLAG = "red_flag"
# A no is not taken while this much of the evidence is a yes.
_MAY_BE_YES = 0.2


def next_to_ask(turn: Turn, case: SameDayCase) -> str | None:
    listed = turn.script.same_day.complaint
    return next((n for n in case.complaints if listed[n].question and n not in case.answers), None)


def _answer(turn: Turn) -> SafetyAnswer:
    read = turn.language.answers.read
    answer = read(turn.said.text)
    yes = sum(each.probability for each in turn.readings if read(each.text) is SafetyAnswer.YES)
    return SafetyAnswer.UNCLEAR if answer is SafetyAnswer.NO and yes >= _MAY_BE_YES else answer


def _record(turn: Turn, case: SameDayCase, name: str, answer: str) -> None:
    case.answers[name] = answer
    case.was_unclear = False
    turn.event(RED_FLAG, complaint=name, answer=answer)


def _take_the_rest(turn: Turn) -> None:
    """What came with the answer, as in "No, but can I come tomorrow?"."""
    state = turn.state
    dose_check.note_symptoms(turn)
    if not state.identity.verified:
        patients.turn_to_the_one_named(turn)
        identity.take_details(turn)
    if task := state.same_day_booking:
        wishes.note_limits(turn)
        wishes.take(turn, task)


def take_answer(turn: Turn) -> None:
    case = turn.state.same_day
    # If triage called off the transfer that an answer began, that answer still stands.
    if not (case and (name := next_to_ask(turn, case))):
        return
    said = turn.said
    complaints.note(turn)
    answer = SafetyAnswer.YES if name in case.answers else _answer(turn)
    if answer is SafetyAnswer.YES:
        turn.state.wants.append(said.text[:LONGEST_WORDS])
        _record(turn, case, name, answer.value)
        return
    if answer is SafetyAnswer.NO:
        _record(turn, case, name, answer.value)
    _take_the_rest(turn)
    if handoffs.pass_on(turn):
        return
    if answer is SafetyAnswer.UNCLEAR and case.was_unclear:
        _record(turn, case, name, answer.value)
    elif answer is SafetyAnswer.UNCLEAR:
        case.was_unclear = True
        turn.say("yes_or_no")
        turn.ask("triage", "yes_no", RED_FLAG, turn.state.asking.text)


def on_silence(turn: Turn) -> None:
    case = turn.state.same_day
    if case and (name := next_to_ask(turn, case)):
        _record(turn, case, name, "silence")
