"""What the front desk does with news, by its priority."""

from collections.abc import Iterable

from clinicline.daemon.dialogue.flows import dose_check
from clinicline.daemon.dialogue.listener_events import EventPriority, ListenerEvent
from clinicline.daemon.dialogue.turn import Turn

SYMPTOM = "symptom"
_MAX_SPOKEN = 3


def take_in(turn: Turn, inbox: Iterable[ListenerEvent]) -> None:
    state = turn.state
    for news in inbox:
        if news.key in state.heeded:
            continue
        state.heeded.add(news.key)
        if news.is_flag and news.signal not in state.flags:
            state.flags.append(news.signal)
        may_tell = news.say and (not news.is_private or news.patient == state.patients_before)
        if news.priority is EventPriority.QUEUED and may_tell and news.say not in state.to_tell:
            state.to_tell.append(news.say)
        if news.is_urgent and not state.care.sent_to_nurse:
            state.needs_nurse = news.signal
        if state.unsettled.pop(news.key, None):
            turn.event("settled", key=news.key, result=news.value)
        if news.signal == SYMPTOM and news.patient == state.patients_before:
            state.care.symptoms.setdefault(news.value, False)
            state.care.unwell = True


def act_on_critical(turn: Turn) -> bool:
    """True if it has taken this turn."""
    state = turn.state
    signal = state.needs_nurse
    state.needs_nurse = ""
    if not signal or state.care.sent_to_nurse:
        return False
    dose_check.to_nurse(turn, dose_check.EXCESS_DOSE if signal == "dose_mismatch" else signal)
    return True


def tell_queued(turn: Turn) -> None:
    """Between tasks, and before goodbye."""
    state = turn.state
    for words in state.to_tell[state.told : state.told + _MAX_SPOKEN]:
        turn.speak(words)
        state.told += 1
