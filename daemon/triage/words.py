"""Splits text into normalised words, so that rules need not care about spelling or punctuation."""

import re
import unicodedata
from dataclasses import dataclass, replace
from enum import IntEnum

from clinicline.daemon.triage.numbers import read_number

_TOKEN = re.compile(r"(\d+\.\d+|\d+|[^\W\d_]+(?:['’][^\W\d_]+)*)|(\.{2,}|[,;:…—])|[.!?\n]")
_ENDINGS = {"m": "am", "s": "is", "re": "are", "ve": "have", "ll": "will", "d": "would"}
_VERBS = ("is", "are", "was", "were", "do", "does", "did", "has", "have", "had")
_NEGATED = {"ca": "can", "wo": "will", "ai": "is"} | {
    verb: verb for verb in (*_VERBS, "could", "would", "should")
}
_CONTRACTIONS = {
    "cannot": ("can", "not"),
    "gonna": ("going", "to"),
    "wanna": ("want", "to"),
    "im": ("i", "am"),
    "ive": ("i", "have"),
    "hes": ("he", "is"),
    "shes": ("she", "is"),
} | {stem + end: (verb, "not") for stem, verb in _NEGATED.items() for end in ("n't", "nt")}
_HESITATION = re.compile(r"u+[hm]+|e+r+m+|e+rr+|m{2,}|hm+|ah")


class Break(IntEnum):
    NONE = 0
    CLAUSE = 1
    SENTENCE = 2


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    start: int
    end: int
    follows: Break  # the punctuation before it


def _expanded(token: str) -> tuple[str, ...]:
    letters = unicodedata.normalize("NFKD", token.lower().replace("’", "'"))
    token = "".join(letter for letter in letters if not unicodedata.combining(letter))
    stem, _, ending = token.partition("'")
    if token in _CONTRACTIONS:
        return _CONTRACTIONS[token]
    if ending in _ENDINGS:
        return stem, _ENDINGS[ending]
    return (token,)


def split_words(text: str) -> list[Word]:
    """Hesitations are dropped with the commas around them, and numbers become digits."""
    words: list[Word] = []
    gap = Break.SENTENCE
    hesitated = False
    for token in _TOKEN.finditer(text):
        if token[1] is None:
            clause = Break.NONE if hesitated else Break.CLAUSE
            gap = max(gap, clause if token[2] else Break.SENTENCE)
        elif _HESITATION.fullmatch(token[1].lower()):
            hesitated = True
            # "No, um, chest pain" keeps its comma: it is not a denial.
            if gap is Break.CLAUSE and words and words[-1].text != "no":
                gap = Break.NONE
        else:
            for part in _expanded(token[1]):
                words.append(Word(part, token.start(), token.end(), gap))
                gap = Break.NONE
                hesitated = False
    return _with_digits(words)


def _with_digits(words: list[Word]) -> list[Word]:
    merged = []
    at = 0
    while at < len(words):
        run = [words[at].text]
        for word in words[at + 1 : at + 7]:
            if word.follows:
                break
            run.append(word.text)
        digits, length = read_number(run) or (run[0], 1)
        merged.append(replace(words[at], text=digits, end=words[at + length - 1].end))
        at += length
    return merged


def plain(text: str) -> str:
    return " ".join(word.text for word in split_words(text))


def stem(word: str) -> str:
    return re.sub(r"(?<=...)(?:ing|ed|es|s|e)$", "", word)


def bare(text: str) -> str:
    """For the embedder, which would otherwise make much of capitals and full stops."""
    return " ".join(re.findall(r"[\w']+", text.lower().replace("’", "'")))
