"""Finds the passage of the clinic's pages that answers a caller's question, if any does."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clinicline.daemon.settings.content.language import load_language
from clinicline.daemon.settings.content.page_markup import as_sentence
from clinicline.daemon.settings.content.pages import Passage
from clinicline.models.library import Library
from clinicline.models.passage_encoder import ANSWERS_FROM, shared_passage_encoder
from clinicline.models.vector_cache import VectorCache, Vectors

# Two questions are nearer than a question and its answer.
_SAMPLE_PENALTY = 0.2


@dataclass(frozen=True)
class PassageMatch:
    passage: Passage
    score: float
    asks_the_hours: bool = False  # the clinic's own, which may be on no page


class PassageSearch:
    def __init__(self, passages: Sequence[Passage], library: Library, language: str = "en") -> None:
        """Embeds whatever is not cached, which may take a minute."""
        self._owners = [*passages, *(each for each in passages for _ in each.questions)]
        if not passages:
            return
        self._encoder = shared_passage_encoder(language)
        texts = [f"{as_sentence(each.heading)} {each.text}" for each in passages]
        texts += [question for each in passages for question in each.questions]
        cache = VectorCache(library.fits / "passages.sqlite")
        self._vectors = cache.vectors(self._encoder.digest, texts, self._embed)
        self._penalties = _SAMPLE_PENALTY * (np.arange(len(texts)) >= len(passages))
        self._hours = self._encoder.vector(load_language(language).hours_page)

    def _embed(self, texts: list[str]) -> Vectors:
        return np.array(list(map(self._encoder.vector, texts)))

    def search(self, question: str) -> PassageMatch | None:
        if not (self._owners and question.strip()):
            return None
        asked = self._encoder.vector(question)
        scores = self._vectors @ asked - self._penalties
        best = float(scores.max())
        if best < ANSWERS_FROM:
            return None
        asks_the_hours = float(self._hours @ asked) > best
        return PassageMatch(self._owners[scores.argmax()], round(best, 3), asks_the_hours)
