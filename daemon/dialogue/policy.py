"""The dialogue policy: what a turn's commands do to the call. It parses no words."""

from clinicline.daemon.dialogue import corrections, event_policy, repairs
from clinicline.daemon.dialogue.commands import (
    Affirm,
    Ask,
    CancelFlow,
    Deny,
    Remark,
    StartFlow,
    Unclear,
)
from clinicline.daemon.dialogue.flows import (
    answers,
    complaints,
    dose_check,
    handoffs,
    identity,
    patients,
    questions,
    requests,
    right_party,
    texts,
    wishes,
)
from clinicline.daemon.dialogue.jobs import Steps
from clinicline.daemon.dialogue.state import OPEN_QUESTIONS
from clinicline.daemon.dialogue.turn import Turn

_SCRAP_WORDS = 4


def take_in(turn: Turn) -> Steps[bool]:
    """True if the turn was understood. What it says of the patient's health is noted first."""
    has_complaint = complaints.hear(turn)
    is_unwell, is_all = dose_check.hear(turn)
    if is_all is not None:
        return is_all or has_complaint
    has_symptom = has_complaint or is_unwell or turn.commands.remarks(Remark.SYMPTOM)
    if has_symptom:
        complaints.keep_the_words(turn)
        complaints.suppose_a_visit(turn)
    return (yield from act(turn)) or has_symptom or dose_check.has_heard_a_dose(turn)


def act(turn: Turn) -> Steps[bool]:
    state = turn.state
    commands = turn.commands
    answers.set_aside_what_is_only_an_answer(turn)
    if handoffs.pass_on(turn):
        return True
    corrections.settle_a_correction(turn)
    corrections.settle_a_move(turn)
    has_answered = yield from questions.try_a_likely_one(turn)
    if repairs.ask_which(turn):
        return True
    wishes.note_limits(turn)
    understood = texts.hear(turn) or has_answered
    asked_of = state.task
    waiting = len(state.open)
    understood |= corrections.drop_the_request(turn) or corrections.correct_a_finished_request(turn)
    for command in commands.every(StartFlow):
        understood = True
        if asked_of and asked_of is state.task:
            if corrections.is_about(turn, asked_of, command):
                continue
            corrections.give_way(turn, asked_of, command)
        requests.start(turn, command)
        if turn.has_replied:
            return True
    if asked_of and asked_of is state.task and state.asking.subject not in OPEN_QUESTIONS:
        understood |= answers.take(turn, asked_of, state.open[waiting:])
    else:
        understood |= identity.take_details(turn)
    for question in commands.every(Ask):
        if not state.outcome:
            yield from questions.answer(turn, question)
        understood = True
    if turn.has_replied or has_answered or commands.has(StartFlow, Ask):
        return understood
    if state.asking.subject in OPEN_QUESTIONS or not state.open:
        return _with_no_request(turn, understood=understood)
    # Whoever has said yes, however doubtfully, would leave thinking that it was done.
    if not understood and _is_leaving(turn) and not commands.has(Affirm):
        return _say_goodbye(turn)
    return understood or commands.remarks(Remark.THANKS)


def _may_not_be_leaving(turn: Turn) -> bool:
    """A recogniser makes "bye" out of noise, so a short one ends the call only the second time."""
    state = turn.state
    if state.asking.subject in ("anything_else", "wants_staff") or turn.typed:
        return False
    is_first = not state.seemed_to_leave
    state.seemed_to_leave = True
    is_a_scrap = turn.said.word_count <= _SCRAP_WORDS and turn.said.may_be_noise
    return is_first and is_a_scrap and not turn.commands.has(Deny)


def _say_goodbye(turn: Turn) -> bool:
    state = turn.state
    if _may_not_be_leaving(turn):
        return True
    state.open.clear()
    if dose_check.is_due(turn) and state.asking.subject in OPEN_QUESTIONS:
        return True
    if complaints.is_owed_a_reply(turn) or (state.to_text and state.wants_text):
        return True
    event_policy.tell_queued(turn)
    turn.give_safety_net()
    if placed := state.placed:
        right_party.end(turn, placed, placed.result or "unfinished", "goodbye")
    else:
        turn.say("goodbye")
        state.outcome = state.outcome_so_far
    return True


def _is_leaving(turn: Turn) -> bool:
    """Never on a question, even one that was not understood."""
    commands = turn.commands
    if turn.said.asks or commands.has(Unclear) or commands.remarks(Remark.MORE):
        return False
    if turn.state.asking.subject == "anything_else":
        gives_up = commands.has(CancelFlow) and not turn.state.finished
        is_done = commands.has(Deny) or commands.remarks(Remark.THANKS) or gives_up
        return commands.remarks(Remark.GOODBYE) or (is_done and not turn.consents)
    return commands.remarks(Remark.GOODBYE)


def _with_no_request(turn: Turn, *, understood: bool) -> bool:
    state = turn.state
    commands = turn.commands
    subject = state.asking.subject
    is_leaving = _is_leaving(turn)
    if subject == "wants_staff" and commands.has(Affirm) and not is_leaving:
        handoffs.to_person(turn, "staff", "question_not_answered")
        return True
    if is_leaving and not state.open and not (turn.reply.requests or turn.reply.sentences):
        return _say_goodbye(turn)
    is_answered = subject in ("wants_staff", texts.OFFER) and commands.has(Affirm, Deny)
    if state.open or turn.reply.sentences or is_answered:
        return True
    early = {name: held for name, held in commands.slots.items() if name in wishes.FIELDS}
    state.early |= early
    is_for_someone = not state.identity.verified and patients.turn_to_the_one_named(turn)
    if is_for_someone:
        identity.take_details(turn)
    has_more = commands.has(Affirm) or commands.remarks(Remark.MORE, Remark.THANKS)
    if understood or early or is_for_someone or has_more or commands.has(CancelFlow):
        if not (understood and subject == "anything_else" and not has_more):
            turn.ask("intent", "intent", "intent", turn.phrase("what_else"))
        return True
    return False
