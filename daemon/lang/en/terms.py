"""Finds a drug or a provider, from a known list, in words that may have been misheard."""

from collections.abc import Mapping

from jellyfish import metaphone
from rapidfuzz import fuzz, process

from clinicline.daemon.lang.en.normalise import plain

_LONGEST_SPLIT = 4
_SHORT = 7


class Terms:
    def __init__(self, meanings: Mapping[str, str]) -> None:
        """Each way of saying a thing, with the thing."""
        self._meanings = {plain(term).replace(" ", ""): meant for term, meant in meanings.items()}
        self._terms = list(self._meanings)

    def exactly(self, text: str) -> str | None:
        """The whole of it as one name. `find` would give the parts of a combined drug."""
        return self._meanings.get(plain(text).rstrip(" .").replace(" ", ""))

    def _score(self, heard: str, at_least: float) -> tuple[float, str]:
        found = process.extract(heard, self._terms, scorer=fuzz.ratio, score_cutoff=55, limit=3)
        scores = []
        for term, spelt, _ in found:
            sound = fuzz.ratio(metaphone(heard), metaphone(term))
            score = max(spelt, (spelt + 2 * sound) / 3)
            # A short word has too many neighbours.
            needed = at_least + 8 if len(term) < _SHORT else at_least
            scores.append((score, self._meanings[term]) if score >= needed else (0, ""))
        return max(scores, default=(0, ""))

    def find(self, text: str, at_least: float = 85) -> list[tuple[str, float]]:
        """Each one named, in order, with a confidence. "Lice in a pril" is one word."""
        words = plain(text).split()
        found = []
        for start in range(len(words)):
            for end in range(start + 1, min(start + _LONGEST_SPLIT, len(words)) + 1):
                if words[end - 1] in ",.":
                    break
                score, meant = self._score("".join(words[start:end]), at_least)
                if meant:
                    found.append((score, start, end, meant))
        taken: set[int] = set()
        chosen = []
        for score, start, end, meant in sorted(found, reverse=True):
            if taken.isdisjoint(range(start, end)):
                taken.update(range(start, end))
                is_refused = (
                    "not" in words[max(0, start - 2) : start]
                    or "instead" in words[max(0, start - 3) : start]
                )
                if not is_refused:
                    chosen.append((start, meant, round(score / 100, 2)))
        return list({meant: score for _, meant, score in sorted(chosen)}.items())
