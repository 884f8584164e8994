"""Corrects important words that speech recognition misspelt or misheard, by spelling and sound."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from jellyfish import metaphone
from rapidfuzz import fuzz, process

from clinicline.daemon.triage.words import Word

_SHORTEST = 5
_LONG = 10
_SPELT_ALIKE = 85
_SPELT_ROUGHLY_ALIKE = 65  # enough if it also sounds the same


class SoundAlikes:
    def __init__(self, targets: Iterable[str], real_words: Iterable[str]) -> None:
        self._sounds = {target: metaphone(target) for target in targets}
        self._targets = list(self._sounds)
        self._real_words = frozenset(real_words)

    def _meant(self, heard: str) -> str | None:
        if len(heard) < _SHORTEST:
            return None
        nearest = process.extractOne(
            heard, self._targets, scorer=fuzz.ratio, score_cutoff=_SPELT_ROUGHLY_ALIKE
        )
        if not nearest:
            return None
        target, spelt_alike, _ = nearest
        # A long word that begins right has few neighbours, so it may be off by a sound.
        needed = 75 if len(target) >= _LONG and heard[:_SHORTEST] == target[:_SHORTEST] else 100
        sounds_alike = fuzz.ratio(metaphone(heard), self._sounds[target]) >= needed
        return target if spelt_alike >= _SPELT_ALIKE or sounds_alike else None

    def corrected(self, words: Sequence[Word]) -> list[Word]:
        """Corrects one word ("unconshus"), or joins two ("over dose")."""
        corrected: list[Word] = []
        for word in words:
            if corrected and not word.follows and corrected[-1].text + word.text in self._sounds:
                corrected[-1] = replace(
                    corrected[-1], text=corrected[-1].text + word.text, end=word.end
                )
                continue
            meant = None if word.text in self._real_words else self._meant(word.text)
            corrected.append(replace(word, text=meant) if meant else word)
        return corrected
