"""Guards against Whisper's habits on short audio: guessing ahead, reciting its prompt, looping."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

# On a processor, four hypotheses cost a quarter more than one.
BEAMS = 4
# When Whisper recites, it starts at the top, so the top says nothing clinical.
_OPENING = "A call to the clinic."
_RECITED_TERMS = 3
# Unprompted, a term that was really said scores above this, and a recited one far below.
_MIN_SUPPORT = -8
# Given "I can't bri", Whisper writes "I can't breathe". This much of a word tells them apart.
_ENOUGH_OF_A_WORD_S = 0.16
_DIGITS = "oh zero one two three four five six seven eight nine".split()  # noqa: SIM905
_LOOP = re.compile(r"(?<!\S)(\S.*?[^\s.,?!])[.,?!]*(?: \1[.,?!]*(?!\S)){2,}", re.IGNORECASE)


@dataclass(frozen=True)
class RecognisedWord:
    text: str  # with its leading space; punctuation is a word without one
    start: float
    support: float  # its log probability with no prompt


@dataclass(frozen=True)
class Hypothesis:
    text: str
    probability: float


@dataclass(frozen=True)
class Transcript:
    text: str
    unsure: bool = False
    language: str = "en"
    may_be_foreign: bool = False  # it is doubtful enough to be worth a multilingual model's pass
    # These four come only from an adapted model.
    may_be_misheard: bool = False  # a word in it is doubtful enough to be worth a better model
    near_term: str = ""  # a term of the vocabulary that these few words may really have been
    hypotheses: tuple[Hypothesis, ...] = ()  # the likeliest first, adding up to 1
    finished: float | None = None  # the chance that the speaker has no more to say


@dataclass(frozen=True)
class Steer:
    """The prompt and options of a recognition pass that expects a kind of answer."""

    prompt: str
    numbers_as_words: bool = False  # an adapted model always writes them so
    beams: int = 1
    fits_window: bool = False  # short audio is encoded in a shorter window
    may_spell_a_name: bool = False
    choices: tuple[str, ...] = ()  # likely answers, each to be scored against the audio
    choice_odds: float = 1  # how much likelier each is than the model supposes


# For speech that may end in mid-word. The recogniser uses its own vocabulary and beams.
MID_SPEECH = Steer("")


def text_of(words: Sequence[RecognisedWord]) -> str:
    return "".join(word.text for word in words).strip()


def finished(words: Sequence[RecognisedWord], seconds: float) -> list[RecognisedWord]:
    """Drops the words that were guessed from their first sound, or from none."""
    heard = seconds - _ENOUGH_OF_A_WORD_S
    return list(itertools.takewhile(lambda w: w.start <= heard or w.text[:1] != " ", words))


def bare_words(text: str) -> list[str]:
    """Without capitals or punctuation. Each spelt letter is a word."""
    return re.findall(r"[\w']+", text.lower())


def _spaced(text: str) -> str:
    return " " + " ".join(bare_words(text)) + " "


class AsrPrompt:
    def __init__(self, vocabulary: list[str]) -> None:
        self.text = f"{_OPENING} {', '.join(vocabulary)}."
        self._terms = [_spaced(term) for term in vocabulary]
        runs = zip(*(vocabulary[start:] for start in range(_RECITED_TERMS)), strict=False)
        self._recitals = [_spaced(_OPENING), *(_spaced(" ".join(run)) for run in runs)]

    def is_listed_in(self, prompt: str) -> bool:
        return any(term in _spaced(prompt) for term in self._terms)

    def may_be_echoed_in(self, words: Sequence[RecognisedWord], *, doubtful: bool) -> bool:
        """True if the words are to be believed only when Whisper writes them again unprompted."""
        spaced = _spaced(text_of(words))
        if any(recital in spaced for recital in self._recitals):
            return True
        spoken = [word for word in words if _spaced(word.text).strip()]
        for term in (term for term in self._terms if term in spaced):
            length = len(term.split())
            runs = (spoken[at : at + length] for at in range(len(spoken)))
            supports = [
                sum(w.support for w in run) for run in runs if _spaced(text_of(run)) == term
            ]
            if doubtful or min(supports, default=0) < _MIN_SUPPORT:
                return True
        return False


def without_repeats(text: str) -> str:
    """Keeps one of a phrase written three times or more. Repeated digits are real, and stay."""
    return _LOOP.sub(lambda loop: loop[0] if _is_spelt(loop[1]) else loop[1], text)


def without_restart(text: str) -> str:
    """Drops a second sentence that only begins the first again."""
    first, stop, rest = text.partition(". ")
    again = len(rest.split()) > 1 and _spaced(first).startswith(_spaced(rest))
    return first + stop.strip() if again else text


def _is_spelt(phrase: str) -> bool:
    return " " not in phrase and (len(phrase) == 1 or phrase.isdigit() or phrase.lower() in _DIGITS)
