"""Scores how well an IVR menu option, or a person's greeting, fits the desk that a task needs."""

import functools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import fuzz

from clinicline.daemon.outbound.assignment import Assignment
from clinicline.daemon.settings.content.outbound import OutboundScript
from clinicline.daemon.triage.words import plain
from clinicline.models.embedding import Embedder

# The confidence in an option that names the desk, leads towards it, is the operator, or is unknown.
DESK = 1.0
VIA = 0.6
OPERATOR = 0.45
UNKNOWN = 0.3
_PENALTY_PER_INDEX = 0.01
_PENALTY_FOR_ANOTHER_DESK = 0.3
_MISHEARD_RATIO = 84
_MISHEARD_FROM_LETTERS = 6
_MIN_SIMILARITY = 0.5
_BY_MEANING_WEIGHT = 0.85


def _index_in(text: str, phrases: Sequence[str]) -> int | None:
    """The index of the first of those phrases that the text contains, even if misheard."""
    spaced = f" {plain(text)} "
    joined = plain(text).replace(" ", "")
    for index, phrase in enumerate(map(plain, phrases)):
        letters = phrase.replace(" ", "")
        is_long = len(joined) + 1 >= len(letters) >= _MISHEARD_FROM_LETTERS
        if f" {phrase} " in spaced or (
            is_long and fuzz.partial_ratio(letters, joined) >= _MISHEARD_RATIO
        ):
            return index
    return None


@functools.lru_cache(2000)
def vector_of(embedder: Embedder, phrase: str) -> NDArray[np.float32]:
    return embedder.sentence(phrase)


def embed_script(script: OutboundScript, embedder: Embedder) -> None:
    """Fill the cache ahead of time, or the first unusual menu would stall every call's audio."""
    own = (name for task in script.tasks.task.values() for name in (*task.desk, *task.via))
    for phrase in (*own, *script.tasks.elsewhere, *script.examples):
        vector_of(embedder, phrase)


class DestinationScorer:
    def __init__(self, script: OutboundScript, assignment: Assignment, embedder: Embedder) -> None:
        task = script.tasks.task[assignment.task]
        desk = assignment.desk
        self.asks_for = desk or task.asks_for
        self.transfer_to = desk or task.transfer_to or task.asks_for
        self._script = script
        self._embed = functools.partial(vector_of, embedder)
        self._desk = (desk,) if desk else task.desk
        self._via = task.via
        own = (*self._desk, *self._via)
        self._other_desks = [
            name for name in script.tasks.elsewhere if _index_in(name, own) is None
        ]
        name = script.cues(assignment.office)
        usual = {at for match in name.of("any_office") for at in range(match.start, match.end)}
        self._office = [word.text for at, word in enumerate(name.words) if at not in usual]

    def _names_another_desk(self, text: str) -> bool:
        """It needs an exact match, because an option that is wrongly ruled out is never tried."""
        spaced = f" {plain(text)} "
        return any(f" {plain(name)}{s} " in spaced for name in self._other_desks for s in ("", "s"))

    def is_the_desk(self, text: str) -> bool:
        return _index_in(text, self._desk) is not None and not self._names_another_desk(text)

    def is_another_desk(self, text: str) -> bool:
        return _index_in(text, self._desk) is None and self._names_another_desk(text)

    def is_the_office(self, text: str) -> bool:
        """Whether it has each distinctive word of the office's name. True if none was named."""
        return all(_index_in(text, [word]) is not None for word in self._office)

    def confidence(self, label: str) -> float:
        cues = self._script.cues(label)
        names_another_desk = self._names_another_desk(label)
        if cues.has("never", "is_not") or not cues.words:
            return 0
        if (index := _index_in(label, self._desk)) is not None:
            confidence = DESK - _PENALTY_PER_INDEX * index
            return confidence - _PENALTY_FOR_ANOTHER_DESK if names_another_desk else confidence
        if cues.has("back"):
            return 0
        if (index := _index_in(label, self._via)) is not None:
            return UNKNOWN if names_another_desk else VIA - _PENALTY_PER_INDEX * index
        if names_another_desk:
            return 0
        return OPERATOR if cues.has("operator") else self._by_meaning(label)

    def _by_meaning(self, label: str) -> float:
        vector = self._embed(label)
        lists = ((DESK, self._desk), (VIA, self._via), (0, self._other_desks))
        similarity, confidence = max(
            (float(vector @ self._embed(phrase)), confidence)
            for confidence, phrases in lists
            for phrase in phrases
        )
        return (
            confidence * _BY_MEANING_WEIGHT * (1 + similarity) / 2
            if similarity >= _MIN_SIMILARITY
            else UNKNOWN
        )
