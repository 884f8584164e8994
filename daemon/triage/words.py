"""Text as a list of plain words, so that a rule need not care how it was spelt or punctuated."""

import re
from dataclasses import dataclass

_TOKEN = re.compile(r"([^\W_]+(?:['’][^\W_]+)*)|[.,;:!?…—\n]")
_ENDINGS = {"m": "am", "s": "is", "re": "are", "ve": "have", "ll": "will", "d": "would"}
_NEGATED = {"ca": "can", "wo": "will", "ai": "is"} | {
    verb: verb
    for verb in "is are was were do does did has have had could would should".split()  # noqa: SIM905
}
_WHOLE = {
    "cannot": ("can", "not"),
    "gonna": ("going", "to"),
    "wanna": ("want", "to"),
    "im": ("i", "am"),
    "ive": ("i", "have"),
    "hes": ("he", "is"),
    "shes": ("she", "is"),
} | {stem + ending: (verb, "not") for stem, verb in _NEGATED.items() for ending in ("n't", "nt")}


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    start: int
    end: int
    opens_clause: bool


def _expanded(token: str) -> tuple[str, ...]:
    token = token.lower().replace("’", "'")
    stem, _, ending = token.partition("'")
    return _WHOLE.get(token) or ((stem, _ENDINGS[ending]) if ending in _ENDINGS else (token,))


def split_words(text: str) -> list[Word]:
    words = []
    opens_clause = True
    for token in _TOKEN.finditer(text):
        if token[1] is None:
            opens_clause = True
            continue
        for part in _expanded(token[1]):
            words.append(Word(part, token.start(), token.end(), opens_clause))
            opens_clause = False
    return words


def plain(text: str) -> str:
    return " ".join(word.text for word in split_words(text))
