"""Words about the conversation itself: hello, again, slower, or wait."""

import re

from clinicline.daemon.dialogue.care_order import CareStage
from clinicline.daemon.dialogue.turn import Turn
from clinicline.daemon.lang.en.dose_reading import read_dose

_MOST_WORDS = 10
# Whoever says it more often than this cannot hear the assistant.
_MOST_HELLOS = 3
_ONLY_A_WAIT_WORDS = 5
# "I am getting around slowly" answers a question.
_OF_THEMSELVES = re.compile(r"(?i)\b(?:i|i'm|i've|getting|going|but|better|moving)\b")


def _wants_time(turn: Turn) -> bool:
    said = turn.said
    subject = turn.state.asking.subject
    placed = turn.state.placed
    if "wait" not in said.cues or (
        placed and placed.stage in (CareStage.IS_PATIENT, CareStage.CAN_COME)
    ):
        return False
    if subject == "dose":
        return not read_dose(said.text)
    if subject == "check_in":
        return said.word_count <= _ONLY_A_WAIT_WORDS and said.agrees is None
    return not (said.digits[1:] or said.day_mentions() or said.agrees)


def about_the_conversation(turn: Turn) -> bool:
    """True if it has replied."""
    state = turn.state
    said = turn.said
    if said.word_count > _MOST_WORDS or said.cues & {"refill", "book"}:
        return False
    if state.placed and state.placed.stage in (CareStage.HELLO, CareStage.FETCHING):
        return False
    state.hellos = state.hellos + 1 if said.only_greets else 0
    if 0 < state.hellos <= _MOST_HELLOS and not state.placed:
        turn.say("hello")
        turn.speak(state.asking.text or turn.phrase("what_else"))
        turn.reply.asked = True
        return True
    just_what = said.text.lower().strip(" .?!") in ("what", "sorry", "huh", "excuse me", "eh")
    slower = "slower" in said.cues and not (state.placed and _OF_THEMSELVES.search(said.text))
    louder = state.placed and "louder" in turn.script.care.cues(said.text)
    if slower or louder or just_what or "repeat" in said.cues:
        state.slow = state.slow or slower
        turn.reply.sentences += state.last_reply or [state.greeting or turn.phrase("what_else")]
    elif _wants_time(turn):
        turn.say("take_your_time")
    else:
        return False
    turn.reply.asked = True
    return True
