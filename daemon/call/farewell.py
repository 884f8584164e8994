"""Decides whether words or keys during the goodbye should keep the call going. No I/O."""

from clinicline.daemon.dialogue import keypad
from clinicline.daemon.dialogue.nlu.understanding import Utterance
from clinicline.daemon.dialogue.policy import beyond_a_guess
from clinicline.daemon.dialogue.state import CallState

HEARS_OUT_S = 8
_GOES_ON = {"wait", "has_more", "correction", "repeat", "surely_person"}
_PLEASANTRY_WORDS = 6


def keyed_request(keys: str, state: CallState) -> str:
    placed = state.placed
    if placed and "9" in keys:
        return keypad.STOP
    return keypad.PERSON if "0" in keys and not (placed and placed.is_unverified) else ""


def wants_more(said: Utterance) -> bool:
    asks_for_more = any(
        name != "goodbye" for name, _ in beyond_a_guess(said.requests(expected=True))
    )
    if asks_for_more or said.cues & _GOES_ON or said.gives_a_reason:
        return True
    is_leaving = said.intent[0] == "goodbye" or "that_is_all" in said.cues
    return said.word_count > _PLEASANTRY_WORDS and not is_leaving
