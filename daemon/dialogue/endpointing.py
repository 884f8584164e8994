"""How long a silence ends a turn. No I/O.

The recogniser judges whether the caller has finished, from the audio, the words and what was asked.
Code adds only what it can check: whether a name, a number or a date is whole.
"""

import re
from collections.abc import Sequence

import numpy as np

from clinicline.daemon.dialogue.care_order import CareCallState, CareStage
from clinicline.daemon.dialogue.nlu.asr_prompts import wants_exact_words
from clinicline.daemon.dialogue.nlu.utterance import Utterance
from clinicline.daemon.dialogue.state import Asking
from clinicline.daemon.lang.en.normalise import phone_number, plain, with_digits
from clinicline.daemon.speech.turns import SpeechTurn
from clinicline.models.turn_labels import QUESTIONS, REQUESTS

# The wait, by the chance that the caller has finished. Most real hesitations last about a second.
_CHANCES = (0.05, 0.3, 0.6, 0.85)
_WAITS_S = (1.5, 1.0, 0.5, 0.12)
# A model with no adapter gives no chance, so the wait outlasts a short hesitation.
MAY_GO_ON_S = 0.76
# Longer than the pause at a comma: "Yes, but not on Friday".
_CONSENT_S = 0.3
_SPELLING_S = 0.7
# A message or a dose may run to several sentences, and "My name is Ann Lee" leads to a request.
_DICTATION_S = 1.3
_DICTATED = ("message", "dose", "new_details", "company", "bill")
_MID_NUMBER_S = 2.5
_BETTER_WORDS_S = 1.2
_EXACT_WORDS_S = 3
_INTRODUCTION_WORDS = 10

_NOISE = re.compile(r"(?:(?:m+ ?h?m+|hu?h|ha|oh|ahem|cough\w*|[.,]) ?)*")
_LISTENING = re.compile(
    r"(?:(?:yes|yeah|yep|ok|okay|right|alright|all right|sure|i see|thanks|thank you"
    r"|(?:so|very) much|please|sir|ma'am|madam|dear|love|honey|[.,]) ?)+"
)
# Nobody answers a reply this soon after it has begun.
_STILL_THEIR_TURN_S = 0.9
# On a care call, for someone who is old, slow to answer and hard of hearing.
_UNHURRIED_PAUSE_S = 1.3


def _is_whole(kind: str, said: Utterance) -> bool | None:
    """Of a number that was asked for. None if there is none."""
    if not said.digits or kind not in ("phone", "birth_date", "digits"):
        return None
    if kind != "birth_date":
        return kind == "phone" and bool(phone_number(said.digits))
    text = with_digits(said.text)
    found = said.birth_date(expected=True)
    # "Eleven, twenty-three" could be the first of January, 2023.
    if not found or re.fullmatch(r"\W*\d\d?\W*\d\d?\W*", text):
        return False
    return not re.search(r"\b(?:19|20)\W*$", text) or str(found.year) in said.digits


def patience(asking: Asking, readings: Sequence[Utterance], finished: float | None) -> float:
    """`finished` is the recogniser's chance that the caller has no more to say."""
    said = readings[0]
    wait_s = MAY_GO_ON_S if finished is None else float(np.interp(finished, _CHANCES, _WAITS_S))
    is_whole = _is_whole(asking.kind, said)
    if is_whole:
        # "Nineteen forty" is a year, and also the start of one.
        may_grow = asking.kind == "birth_date" and said.digits.endswith("0")
        return wait_s if may_grow else min(wait_s, _CONSENT_S)
    if is_whole is False:
        another_is = any(_is_whole(asking.kind, other) for other in readings[1:])
        return max(wait_s, MAY_GO_ON_S) if another_is else _MID_NUMBER_S
    only_introduces = (
        asking.kind == "intent" and said.own_name and not said.means(*REQUESTS, *QUESTIONS)
    )
    only_introduces = only_introduces and said.word_count <= _INTRODUCTION_WORDS
    if only_introduces or asking.subject in _DICTATED:
        return max(wait_s, _DICTATION_S)
    if asking.kind in ("name", "last_name") and re.search(r"(?<![\w'])\w\W*$", said.text):
        return max(wait_s, _SPELLING_S)
    if asking.kind == "name" and len(said.name()) < 2:
        return max(wait_s, _DICTATION_S)
    if asking.kind == "yes_no" and finished is None and said.agrees is not None:
        return _CONSENT_S
    return wait_s


def patience_before_acting(asking: Asking) -> float:
    """A reply can be taken back if the caller goes on. A booking or a request cannot."""
    return _CONSENT_S if asking.kind == "yes_no" else MAY_GO_ON_S


def patience_for_better_words(asking: Asking) -> float:
    """After this, triage's words will do. A wrong letter or digit costs far more than the wait."""
    return _EXACT_WORDS_S if wants_exact_words(asking) else _BETTER_WORDS_S


def is_only_listening(asking: Asking, said: Utterance, *, heard_the_question: bool) -> bool:
    """For words said over the assistant. Nobody agrees to what they have not yet heard."""
    text = plain(said.text)
    if _NOISE.fullmatch(text) or said.means("hello"):
        return True
    if asking.kind == "yes_no" and heard_the_question:
        return False
    return bool(_LISTENING.fullmatch(text) or (said.agrees and said.word_count <= 4))


def least_pause(placed: CareCallState | None, *, was_cut_off: bool) -> float:
    if placed and placed.stage is not CareStage.HELLO:
        return _UNHURRIED_PAUSE_S
    return MAY_GO_ON_S if was_cut_off else 0


def had_only_paused(later_turns: Sequence[SpeechTurn], replied_at: float) -> bool:
    """Whether the speech after a reply began is more of the answer that it replied to."""
    return not later_turns or later_turns[0].voice_began - replied_at < _STILL_THEIR_TURN_S
