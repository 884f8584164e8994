"""Decides whether words or keys during the goodbye should keep the call going. No I/O."""

from clinicline.daemon.dialogue import keypad
from clinicline.daemon.dialogue.nlu.utterance import Utterance
from clinicline.daemon.dialogue.state import CallState
from clinicline.daemon.speech.stream import SpeechStream
from clinicline.models.turn_labels import QUESTIONS, REQUESTS

HEARS_OUT_S = 8
_FINISHED_S = 1
_GOES_ON = ("wait", "more", "correction", "repeat")
_PLEASANTRY_WORDS = 6


def keyed_request(keys: str, state: CallState) -> str:
    placed = state.placed
    if placed and "9" in keys:
        return keypad.STOP
    return keypad.PERSON if "0" in keys and not (placed and placed.is_unverified) else ""


def is_anyone_talking(stream: SpeechStream, now: float) -> bool:
    """However faint, a voice over the goodbye may be telling of an emergency."""
    return now - stream.last_voiced < _FINISHED_S or bool(stream.backlog.unheard_s(now))


def wants_more(said: Utterance) -> bool:
    if said.means(*REQUESTS, *QUESTIONS, *_GOES_ON):
        return True
    return said.word_count > _PLEASANTRY_WORDS and not said.means("goodbye", "thanks")
