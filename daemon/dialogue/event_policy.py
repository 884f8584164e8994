"""What the assistant does with each listener event, by its priority."""

from collections.abc import Iterable

from clinicline.daemon.dialogue.flows import dose_check
from clinicline.daemon.dialogue.listener_events import EventPriority, ListenerEvent
from clinicline.daemon.dialogue.turn import Turn

SYMPTOM = "symptom"
_MAX_SPOKEN = 3


def take_in(turn: Turn, inbox: Iterable[ListenerEvent]) -> None:
    state = turn.state
    for event in inbox:
        if event.key in state.seen_events:
            continue
        state.seen_events.add(event.key)
        if event.is_flag and event.signal not in state.flags:
            state.flags.append(event.signal)
        may_tell = event.say and (not event.is_private or event.patient == state.patients_before)
        if event.priority is EventPriority.QUEUED and may_tell and event.say not in state.to_tell:
            state.to_tell.append(event.say)
        if event.is_urgent and not state.care.sent_to_nurse:
            state.needs_nurse = event.signal
        if state.unsettled.pop(event.key, None):
            turn.event("settled", key=event.key, result=event.value)
        if event.signal == SYMPTOM and event.patient == state.patients_before:
            state.care.symptoms.setdefault(event.value, False)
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
