"""The dialogue manager: what the assistant makes of one turn, and what it says next. No I/O.

A turn is a generator. It yields jobs for the office and is sent their results, so it never
blocks the line. `call/turn_manager.py` runs it.
"""

import re

from clinicline.daemon.dialogue import event_policy, llm_fallback, outage, policy, repairs
from clinicline.daemon.dialogue.advance import advance
from clinicline.daemon.dialogue.care_order import CareCallState
from clinicline.daemon.dialogue.commands import Affirm, Unclear
from clinicline.daemon.dialogue.flows import (
    care_call,
    complaints,
    dose_check,
    fields,
    handoffs,
    red_flag,
    right_party,
)
from clinicline.daemon.dialogue.jobs import JobFailed, Steps
from clinicline.daemon.dialogue.nlu.evidence import in_order_of_sense
from clinicline.daemon.dialogue.nlu.interpreter import interpret
from clinicline.daemon.dialogue.nlu.utterance import Utterance
from clinicline.daemon.dialogue.state import OPEN_QUESTIONS, OPENING, Asking, PendingTransfer
from clinicline.daemon.dialogue.turn import UNCHECKED_DOSE, Heard, Turn

_TRIES = 3
_MOST_MISSES = 8
_ONLY_OPTS_OUT_WORDS = 10
_LONGEST_NUMBER = 120


def _read(turn: Turn, heard: Heard) -> None:
    asking = turn.state.asking
    today = turn.now.date()
    turn.typed = heard.typed
    turn.is_keyed = heard.frame is not None
    readings = [
        Utterance(each.text, today, turn.language, asking.context, each.probability, heard.frame)
        for each in heard.hypotheses
    ]
    turn.readings = in_order_of_sense(readings, asking)
    _join_the_parts(turn)
    turn.commands = interpret(turn)


def _follow_the_policy(turn: Turn) -> Steps[None]:
    state = turn.state
    if repairs.take_the_choice(turn):
        state.misses += 1
        if state.asking.subject == "intent" and not state.same_day:
            turn.ask(OPENING.name, OPENING.kind, OPENING.subject, turn.phrase("menu"))
        return
    is_unsure = turn.commands.has(Unclear) and state.asking.subject in OPEN_QUESTIONS
    if is_unsure:
        yield from llm_fallback.consult(turn)
    understood = yield from policy.take_in(turn)
    if not (understood or is_unsure) and (yield from llm_fallback.consult(turn)):
        understood = yield from policy.act(turn)
    if not understood:
        _clarify(turn)
    elif state.asking.subject != repairs.CHOICE:
        state.misses = 0


def _put_safety_first(turn: Turn) -> None:
    """Takes back a question that would keep a dose or a red flag waiting."""
    state = turn.state
    if not turn.reply.asked or state.outcome:
        return
    must_verify = turn.has_unchecked_dose and dose_check.is_due(turn) and not state.task
    has_red_flag = state.same_day and state.same_day.warnings and not state.staff_unreachable
    if dose_check.reason_for_the_nurse(turn) or must_verify or has_red_flag:
        turn.reply.sentences = []
        turn.reply.asked = False


def hear(turn: Turn, heard: Heard) -> Steps[None]:
    state = turn.state
    state.lines += 1
    asked = state.asking
    state.recent.append(("caller", heard.hypotheses[0].text))
    _read(turn, heard)
    unheard = [s for s in state.last_reply[state.sentences_heard :] if s not in state.asking.text]
    event_policy.take_in(turn, turn.listener_events)
    try:
        if event_policy.act_on_critical(turn):
            state.wants.append(turn.words)
        elif right_party.opts_out(turn):
            if not state.placed and turn.said.word_count > _ONLY_OPTS_OUT_WORDS:
                yield from policy.take_in(turn)
        elif repairs.about_the_conversation(turn):
            pass
        elif state.pending_transfer:
            _hear_before_a_transfer(turn, state.pending_transfer)
        elif asked.subject == red_flag.RED_FLAG:
            red_flag.take_answer(turn)
        elif not (state.placed and (yield from _heard_on_a_care_call(turn, state.placed))):
            # A booking that was talked over is told again.
            if asked.subject == "anything_else":
                turn.reply.sentences += unheard
            yield from _follow_the_policy(turn)
            _put_safety_first(turn)
            yield from advance(turn)
            if _is_going_round(turn, asked):
                turn.reply.sentences = []
                turn.reply.asked = False
                turn.reply.events = [e for e in turn.reply.events if e["type"] != "offered"]
                turn.to_staff("not_understood")
        yield from advance(turn)
    except JobFailed as failure:
        yield from _advance_despite(turn, failure)
    _close(turn)


def _hear_before_a_transfer(turn: Turn, pending: PendingTransfer) -> None:
    dose_check.note_symptoms(turn)
    if reason := dose_check.reason_for_the_nurse(turn):
        dose_check.to_nurse(turn, reason)
    elif turn.has_unchecked_dose or turn.state.care.asked_about:
        turn.transfer("nurse", UNCHECKED_DOSE)
    else:
        handoffs.take_details(turn, pending)


def _heard_on_a_care_call(turn: Turn, placed: CareCallState) -> Steps[bool]:
    """Returns False to leave the turn to the ordinary flows."""
    if placed.is_unverified:
        right_party.hear(turn, placed)
    elif right_party.has_second_thoughts(turn, placed):
        pass
    elif turn.state.asking.subject in care_call.SUBJECTS:
        yield from care_call.hear(turn, placed)
        complaints.hear_on_a_care_call(turn)
    else:
        return turn.state.asking.subject in OPEN_QUESTIONS and care_call.tells_caregiver(turn)
    return True


def with_no_answer(turn: Turn, *, beeped: bool) -> Steps[None]:
    """To a red-flag question, before a transfer, or on a care call before verification."""
    placed = turn.state.placed
    if turn.state.asking.subject == red_flag.RED_FLAG:
        red_flag.on_silence(turn)
    elif placed and beeped:
        right_party.end(turn, placed, "voicemail")
    elif placed:
        right_party.on_silence(turn, placed)
    yield from advance(turn)
    _close(turn)


def _is_going_round(turn: Turn, asked: Asking) -> bool:
    """The same reply, yet again, helps nobody, however well each turn seemed to be understood."""
    state = turn.state
    reply = turn.reply.sentences
    same = state.asking == asked and tuple(reply) == state.last_reply and not state.outcome
    state.repeats = state.repeats + 1 if same and asked.subject != "anything_else" else 0
    return state.repeats >= _TRIES - 1


def _join_the_parts(turn: Turn) -> None:
    """A number that was left unfinished may be carried on, or begun again."""
    state = turn.state
    kind = turn.state.asking.kind
    start = state.unfinished
    state.unfinished = ""
    if kind not in ("birth_date", "phone") or not turn.said.digits:
        return
    if not turn.read(lambda said: fields.parse(kind, said)):
        state.unfinished = f"{start} {turn.said.text}"[-_LONGEST_NUMBER:]
        joined = Utterance(state.unfinished, turn.now.date(), turn.language, turn.said.context)
        if fields.parse(kind, joined):
            turn.readings = [joined]
            state.unfinished = ""


def carry_on(turn: Turn, *, nobody_answered: bool = False) -> Steps[None]:
    """With nothing new from the caller: after the safety question, or a transfer that failed."""
    event_policy.take_in(turn, turn.listener_events)
    if nobody_answered:
        turn.state.outcome = None
        turn.state.staff_unreachable = True
        turn.to_staff("no_answer")
    try:
        yield from advance(turn)
    except JobFailed as failure:
        yield from _advance_despite(turn, failure)
    _close(turn)


def _advance_despite(turn: Turn, failure: JobFailed) -> Steps[None]:
    """Each failure ends a request, or the dialogue."""
    outage.take_in(turn, failure)
    try:
        yield from advance(turn)
    except JobFailed as another:
        yield from _advance_despite(turn, another)


def _close(turn: Turn) -> None:
    state = turn.state
    if turn.reply.sentences != [turn.phrase("take_your_time")]:
        state.last_reply = tuple(turn.reply.sentences)
        state.sentences_heard = len(state.last_reply)
    state.recent.append(("agent", " ".join(turn.reply.sentences)))


def _clarify(turn: Turn) -> None:
    state = turn.state
    state.misses += 1
    turn.event("not_understood", asking=state.asking.name)
    asking = state.asking
    if asking.subject == "dose":
        return
    # An open question that fails twice is not going to work the third time.
    state.all_misses += 1
    tries = turn.flow(state.task).tries if state.task else _TRIES - 1
    if state.misses >= tries or state.all_misses >= max(tries, _MOST_MISSES):
        state.wants.append(turn.said.text)
        turn.to_staff("not_understood")
        return
    is_a_doubtful_yes = asking.kind == "yes_no" and turn.commands.has(Affirm)
    turn.say("need_to_be_sure" if is_a_doubtful_yes else "not_understood")
    if asking.kind == "yes_no" and asking.subject not in ("anything_else", repairs.CHOICE):
        turn.say("yes_or_no")
        turn.ask(asking.name, asking.kind, asking.subject, asking.text)
    elif not state.task and asking.subject != "anything_else":
        turn.ask(OPENING.name, OPENING.kind, OPENING.subject, turn.phrase("menu"))


def around_a_no(interrupted: str, answer: str) -> str:
    """The turn that the safety question cut into, and whatever followed the "no"."""
    rest = re.sub(r"(?i)^(?:\W*\b(?:no|nope|nah|not at all|oh|well|2)\b)+\W*", "", answer)
    return f"{interrupted} {rest if len(rest.split()) > 3 else ''}".strip()
