"""How long a silence ends a turn, by what was asked and what has been said. No I/O."""

import re

from clinicline.daemon.dialogue.care_order import CareCallState, CareStage
from clinicline.daemon.dialogue.nlu.understanding import Utterance
from clinicline.daemon.dialogue.state import Asking
from clinicline.daemon.lang.en.dates import wanted_days
from clinicline.daemon.lang.en.normalise import phone_number, plain, with_digits

# Longer than the pause at a comma: "Yes, but not on Friday".
AT_ONCE_S = 0.3
_COMPLETE_S = 0.32
# Just longer than a hesitation in mid-sentence.
MAY_GO_ON_S = 0.76
_SPELLING_S = 0.85
_UNFINISHED_S = 1.5
_MID_NUMBER_S = 2.5
_SHORT_ANSWER_WORDS = 6

_DANGLING = re.compile(
    r"(?:\b(?:u+[hm]+|e+r+m*|a|an|and|the|my|her|his|our|your|to|of|at|on|with|or|but|because|if"
    r"|is|it's|i'm|i'd|i|dr|doctor|next|about|need|want|like|have|well|actually|maybe)"
    r"\W*|\.\.\.|[,…-])$",
    re.IGNORECASE,
)
_COMPLETE_ANYWAY = re.compile(
    r"(?i)\b(?:it is|there is|(?:a|the|my) doctor|(?:very|as|feeling|works|me) well"
    r"|(?:all|what) i (?:need|want)|that i have)\W*$"
)
_NOISE = re.compile(r"(?:(?:m+ ?h?m+|hu?h|ha|oh|ahem|cough\w*|[.,]) ?)*")
_LISTENING = re.compile(
    r"(?:(?:yes|yeah|yep|ok|okay|right|alright|all right|sure|i see|thanks|thank you|[.,]) ?)+"
)
_WAITS_FOR_SPEECH_S = 6
_WAITS_WHEN_ASKED_TO_S = 25
# On a care call, for someone who is old, slow to answer and hard of hearing.
_UNHURRIED_PAUSE_S = 1.3
_UNHURRIED_SILENCE_S = 12
_SILENCE_BY_STAGE_S = {CareStage.HELLO: 2.5, CareStage.IS_PATIENT: 7, CareStage.FETCHING: 45}


def _is_complete(asking: Asking, said: Utterance) -> bool | None:
    """None if there is no telling."""
    match asking.kind:
        case "birth_date":
            cut_short = re.search(r"\b(?:19|20)\W*$", with_digits(said.text))
            found = said.birth_date(expected=True)
            # "Eleven, twenty-three" could be the first of January, 2023.
            two_numbers = re.fullmatch(r"\W*\d\d?\W*\d\d?\W*", with_digits(said.text))
            whole = found and not two_numbers and (not cut_short or str(found.year) in said.digits)
            if whole:
                return True
            return False if said.digits else None
        case "phone":
            return bool(phone_number(said.digits)) if said.digits else None
        case "digits":
            return False
        case "name":
            spelling = re.search(r"(?<![\w'])[a-z]\W*$", plain(said.text))
            return False if spelling else len(said.name()) > 1 or None
        case "intent":
            # Once a request is made as a question, or with a please, it is the assistant's turn.
            yields = re.search(r"(?i)(?:\?|\bplease\W*)$", said.text)
            return bool(yields and said.requests(expected=False)) or None
        case "last_name":
            return None
        case "date":
            days = wanted_days(said.day_mentions())
            # "Wednesday" may go on "the tenth", and "the twelfth" may go on "of April".
            open_ended = re.search(r"(?:day|th)\W*$", with_digits(said.text))
            return (days is not None and not open_ended) or None
        case "medication":
            return bool(said.language.drugs.find(said.text)) or None
        case "yes_no" if said.word_count <= _SHORT_ANSWER_WORDS:
            return said.agrees is not None or "that_is_all" in said.cues or None
    return None


def patience(asking: Asking, said: Utterance, *other_readings: Utterance) -> float:
    complete = _is_complete(asking, said)
    if not complete and asking.kind != "name":
        whole = (other for other in other_readings if _is_complete(asking, other))
        said, complete = next(((other, True) for other in whole), (said, complete))
    if complete is False:
        return _SPELLING_S if asking.kind == "name" else _MID_NUMBER_S
    dangles = _DANGLING.search(said.text) and not _COMPLETE_ANYWAY.search(said.text)
    if dangles and not (complete and said.text.endswith(",")):
        return _UNFINISHED_S
    if not complete:
        return _UNFINISHED_S if asking.subject in ("message", "dose") else MAY_GO_ON_S
    if asking.kind != "yes_no":
        return _COMPLETE_S
    # To "anything else?", a yes is the start of something.
    opens = asking.subject == "anything_else" and said.agrees and "that_is_all" not in said.cues
    return MAY_GO_ON_S if opens else AT_ONCE_S


def is_only_listening(asking: Asking, said: Utterance, *, heard_the_question: bool) -> bool:
    """For words said over the assistant. Nobody agrees to what they have not yet heard."""
    text = plain(said.text)
    if _NOISE.fullmatch(text):
        return True
    if asking.kind == "yes_no" and heard_the_question:
        return False
    return bool(_LISTENING.fullmatch(text) or (said.agrees and said.word_count <= 4))


def least_pause(placed: CareCallState | None) -> float:
    return _UNHURRIED_PAUSE_S if placed and placed.stage is not CareStage.HELLO else 0


def silence(placed: CareCallState | None, *, asked_to_wait: bool) -> float:
    """How long an answer is waited for."""
    if asked_to_wait:
        return _WAITS_WHEN_ASKED_TO_S
    return (
        _SILENCE_BY_STAGE_S.get(placed.stage, _UNHURRIED_SILENCE_S)
        if placed
        else _WAITS_FOR_SPEECH_S
    )
