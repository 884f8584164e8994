"""Repairs, written once for every flow: hello, again, wait, and which did you mean."""

from dataclasses import replace

from clinicline.daemon.dialogue.care_order import CareStage
from clinicline.daemon.dialogue.commands import (
    Affirm,
    Ask,
    Deny,
    Handoff,
    Remark,
    Repeat,
    SetSlot,
    StartFlow,
    Unclear,
    Wait,
)
from clinicline.daemon.dialogue.flows import complaints, dose_check
from clinicline.daemon.dialogue.nlu.interpreter import interpret
from clinicline.daemon.dialogue.state import (
    IDENTITY_QUESTIONS,
    OPEN_QUESTIONS,
    OPENING,
    Asking,
    Doubt,
)
from clinicline.daemon.dialogue.turn import Turn
from clinicline.daemon.lang.en.dose_reading import read_dose
from clinicline.models.turn_labels import QUESTIONS

CHOICE = "choice"
# Whoever says it more often than this cannot hear the assistant.
_MOST_HELLOS = 3
_MOST_WORDS = 14


def _wants_time(turn: Turn) -> bool:
    commands = turn.commands
    placed = turn.state.placed
    is_fetching = placed and placed.stage in (CareStage.IS_PATIENT, CareStage.CAN_COME)
    if not commands.has(Wait) or is_fetching:
        return False
    if turn.state.asking.subject == "dose":
        return not read_dose(turn.said.text)
    return not (commands.has(Affirm, SetSlot) or turn.said.digits[1:] or turn.said.own_name)


def _ask_again(turn: Turn) -> None:
    turn.speak(turn.state.asking.text or turn.phrase("what_else"))


def about_the_conversation(turn: Turn) -> bool:
    """True if it has replied. A longer turn may hold something that must not be passed over."""
    state = turn.state
    commands = turn.commands
    if commands.has(StartFlow, Handoff, Ask) or turn.said.word_count > _MOST_WORDS:
        return False
    if commands.remarks(Remark.SYMPTOM):
        return False
    if state.placed and state.placed.stage in (CareStage.HELLO, CareStage.FETCHING):
        return False
    only_greets = commands.remarks(Remark.HELLO) and not turn.said.frame.spans
    state.hellos = state.hellos + 1 if only_greets else 0
    louder = state.placed and "louder" in turn.script.care.cues(turn.said.text)
    if (repeat := commands.first(Repeat)) or louder:
        state.slow = state.slow or bool(repeat and repeat.slower)
        turn.reply.sentences += state.last_reply or [state.greeting or turn.phrase("what_else")]
    elif 0 < state.hellos <= _MOST_HELLOS and not state.placed:
        turn.say("hello")
        _ask_again(turn)
    elif commands.remarks(Remark.BOT, Remark.WHY):
        turn.say("bot" if commands.remarks(Remark.BOT) else "why")
        _ask_again(turn)
    elif _wants_time(turn) and " ".join(state.last_reply).endswith(turn.phrase("goodbye")):
        # No question is open, so they have thought of something more.
        turn.ask(OPENING.name, OPENING.kind, OPENING.subject, turn.phrase("what_else"))
    elif _wants_time(turn):
        turn.say("take_your_time")
    else:
        return False
    turn.reply.asked = True
    return True


def _about(turn: Turn, label: str) -> str:
    if flow := turn.script.flows.flow.get(label):
        return flow.about
    kind = {"critical_result": "professional"}.get(label, label)
    return turn.phrase("about_question" if label in QUESTIONS else f"about_{kind}")


def ask_which(turn: Turn) -> bool:
    """True if the turn could have meant either of two things, and the caller is asked which."""
    state = turn.state
    commands = turn.commands
    unclear = commands.first(Unclear)
    if not unclear or state.asking.subject == CHOICE:
        return False
    if commands.has(StartFlow, Ask):
        if unclear.between[0] in turn.script.flows.flow and not state.task:
            state.maybe_also = Doubt(unclear.between, turn.said.text, state.asking)
        return False
    if state.asking.subject not in OPEN_QUESTIONS:
        task = state.task
        is_in_hand = task and task.flow in unclear.between
        answers = commands.has(Affirm, Deny, SetSlot) or state.asking.subject in IDENTITY_QUESTIONS
        # They have been told of a visit, and may want that one moved and not a second.
        may_move = task and task.has_a_visit and "reschedule" in unclear.between
        if not may_move and (is_in_hand or (answers and len(unclear.between) < 2)):
            return False
    elif commands.remarks(Remark.GOODBYE) and not turn.said.asks:
        commands.drop(lambda command: command is unclear)
        return False
    one, *others = dict.fromkeys(_about(turn, label) for label in unclear.between)
    phrase = "did_you_mean" if others else "did_you_mean_one"
    state.doubt = Doubt(unclear.between, turn.said.text, state.asking)
    turn.event("unsure", between=list(unclear.between))
    words = turn.phrase(phrase, one=one, other="".join(others))
    turn.ask("intent", "intent" if others else "yes_no", CHOICE, words)
    return True


def ask_if_also(turn: Turn) -> bool:
    """About a second request that was only likely, once the sure one is done."""
    state = turn.state
    doubt = state.maybe_also
    state.maybe_also = None
    if not doubt or any(task.flow in doubt.between for task in state.finished):
        return False
    after = Asking("anything_else", "yes_no", "anything_else", turn.phrase("anything_else"))
    state.doubt = replace(doubt, asking=after)
    words = turn.phrase("did_you_also", one=_about(turn, doubt.between[0]))
    turn.ask(after.name, after.kind, CHOICE, words)
    return True


def take_the_choice(turn: Turn) -> bool:
    """Makes this turn the doubtful one again, now with its meaning. True if they meant neither."""
    state = turn.state
    commands = turn.commands
    doubt = state.doubt
    state.doubt = None
    if not doubt or state.asking.subject != CHOICE:
        return False
    complaints.note(turn)
    dose_check.note_symptoms(turn)
    yes = commands.first(Affirm)
    chances = turn.said.frame.labels
    named = max(doubt.between, key=lambda label: chances.get(label, 0))
    if turn.said.means(named) and not commands.has(Handoff):
        label = named
    elif commands.has(StartFlow, Handoff, Ask) or commands.remarks(Remark.GOODBYE, Remark.SYMPTOM):
        # A yes to this question is none to the one before it.
        commands.drop(lambda command: isinstance(command, Affirm | Deny))
        state.asking = doubt.asking
        return False
    elif yes and (yes.choice is not None or len(doubt.between) == 1):
        label = doubt.between[-1 if yes.choice else 0]
    else:
        state.asking = doubt.asking if commands.has(Deny) else state.asking
        return commands.has(Deny)
    state.asking = doubt.asking
    earlier = replace(turn.said, text=doubt.words, context=doubt.asking.context, given_frame=None)
    turn.readings = [replace(earlier, probability=1, given_frame=earlier.frame.meaning(label))]
    turn.commands = interpret(turn)
    turn.commands.drop(lambda command: isinstance(command, Affirm))
    return False
