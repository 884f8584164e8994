"""How well a menu's option, or a greeting, fits the desk that a task wants."""

import functools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import fuzz

from clinicline.daemon.outbound.assignment import Assignment
from clinicline.daemon.settings.content.outbound import OutboundScript
from clinicline.daemon.triage.words import plain
from clinicline.models.embedding import Embedder

DESK = 1.0
VIA = 0.6
OPERATOR = 0.45
UNKNOWN = 0.3
_LATER_IN_ITS_LIST = 0.01
_MIXED = 0.3
_MISHEARD = 84
_MISHEARD_FROM_LETTERS = 6
_ALIKE = 0.5
_BY_MEANING = 0.85


def _place(text: str, phrases: Sequence[str]) -> int | None:
    """Of the first phrase that it holds, or that it holds misheard."""
    spaced = f" {plain(text)} "
    joined = plain(text).replace(" ", "")
    for place, phrase in enumerate(map(plain, phrases)):
        letters = phrase.replace(" ", "")
        is_long = len(joined) + 1 >= len(letters) >= _MISHEARD_FROM_LETTERS
        if f" {phrase} " in spaced or (
            is_long and fuzz.partial_ratio(letters, joined) >= _MISHEARD
        ):
            return place
    return None


@functools.lru_cache(2000)
def vector_of(embedder: Embedder, phrase: str) -> NDArray[np.float32]:
    return embedder.sentence(phrase)


def embed_script(script: OutboundScript, embedder: Embedder) -> None:
    """Ahead of time, or the first odd menu or question would stall every call's audio."""
    own = (name for task in script.tasks.task.values() for name in (*task.desk, *task.via))
    for phrase in (*own, *script.tasks.elsewhere, *script.examples):
        vector_of(embedder, phrase)


class DestinationScorer:
    def __init__(self, script: OutboundScript, job: Assignment, embedder: Embedder) -> None:
        task = script.tasks.task[job.task]
        desk = job.desk
        self.asks_for = desk or task.asks_for
        self.transfer_to = desk or task.transfer_to or task.asks_for
        self._script = script
        self._embed = functools.partial(vector_of, embedder)
        self._desk = (desk,) if desk else task.desk
        self._via = task.via
        own = (*self._desk, *self._via)
        self._elsewhere = [name for name in script.tasks.elsewhere if _place(name, own) is None]
        name = script.cues(job.office)
        usual = {at for match in name.of("any_office") for at in range(match.start, match.end)}
        self._office = [word.text for at, word in enumerate(name.words) if at not in usual]

    def _names_elsewhere(self, text: str) -> bool:
        """Only for sure, because a desk that is wrongly ruled out is never tried."""
        spaced = f" {plain(text)} "
        return any(f" {plain(name)}{s} " in spaced for name in self._elsewhere for s in ("", "s"))

    def is_the_desk(self, text: str) -> bool:
        return _place(text, self._desk) is not None and not self._names_elsewhere(text)

    def is_another_desk(self, text: str) -> bool:
        return _place(text, self._desk) is None and self._names_elsewhere(text)

    def is_the_office(self, text: str) -> bool:
        """It has each word that sets the office's name apart. Any text does, if none was named."""
        return all(_place(text, [word]) is not None for word in self._office)

    def confidence(self, label: str) -> float:
        cues = self._script.cues(label)
        is_elsewhere = self._names_elsewhere(label)
        if cues.has("never", "is_not") or not cues.words:
            return 0
        if (place := _place(label, self._desk)) is not None:
            return DESK - _LATER_IN_ITS_LIST * place - _MIXED * is_elsewhere
        if cues.has("back"):
            return 0
        if (place := _place(label, self._via)) is not None:
            return UNKNOWN if is_elsewhere else VIA - _LATER_IN_ITS_LIST * place
        if is_elsewhere:
            return 0
        return OPERATOR if cues.has("operator") else self._by_meaning(label)

    def _by_meaning(self, label: str) -> float:
        vector = self._embed(label)
        lists = ((DESK, self._desk), (VIA, self._via), (0, self._elsewhere))
        likeness, worth = max(
            (float(vector @ self._embed(phrase)), worth)
            for worth, list_ in lists
            for phrase in list_
        )
        return worth * _BY_MEANING * (1 + likeness) / 2 if likeness >= _ALIKE else UNKNOWN
