"""Finds the passage of the clinic's information pages that answers a caller's question.

BM25 and embeddings each rank the passages, the two ranks are fused, and the best are reranked.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from clinicline.daemon.settings.content.pages import Passage
from clinicline.daemon.triage.words import stem
from clinicline.models.embedding import Embedder
from clinicline.models.reranker import Reranker

_K1 = 1.2
_B = 0.75
_FUSION_K = 10
_RERANKED = 6
_MAX_SENTENCES = 2
_CLOSENESS_WEIGHT = 10
# No development question that lacks an answer scores this high.
_SURE_ABOVE = 7.5
# By whether the passage has sample questions, which raise every score.
_LIKELY_ABOVE = {True: -1, False: -3.5}


@dataclass(frozen=True)
class PassageMatch:
    passage: Passage
    score: float

    @property
    def is_sure(self) -> bool:
        return self.score >= _SURE_ABOVE


def _stems(text: str) -> list[str]:
    return list(map(stem, re.findall(r"\w+", text.lower())))


class PassageSearch:
    def __init__(self, passages: Sequence[Passage], embedder: Embedder, reranker: Reranker) -> None:
        self._passages = passages
        self._embedder = embedder
        self._reranker = reranker
        self._texts = [" ".join((*p.questions, f"{p.heading}.", p.text)) for p in passages]
        self._counts = [Counter(_stems(text)) for text in self._texts]
        self._uses = Counter(stem for counts in self._counts for stem in counts)
        self._vectors = embedder.examples([f"{p.heading}. {p.text}" for p in passages])
        self._asked_as = [embedder.examples((p.heading, *p.questions)) for p in passages]

    def _bm25(self, question: str) -> NDArray[np.float64]:
        lengths = np.array([counts.total() for counts in self._counts])
        damping = _K1 * (1 - _B + _B * lengths / lengths.mean())
        scores = np.zeros(len(lengths))
        for term in self._uses.keys() & _stems(question):
            rarity = math.log(
                1 + (len(lengths) - self._uses[term] + 0.5) / (self._uses[term] + 0.5)
            )
            found = np.array([counts[term] for counts in self._counts])
            scores += rarity * found * (_K1 + 1) / (found + damping)
        return scores

    def search(self, said: str) -> PassageMatch | None:
        """A preamble can drown a question, so each sentence is then tried alone, the last first."""
        parts = [part for part in re.split(r"(?<=[.?!])(?<!Dr\.)\s+", said) if part.count(" ") > 3]
        questions = [said]
        if len(parts) > 1:
            questions += reversed(parts[-_MAX_SENTENCES:])
        for question in questions:
            if self._passages and (found := self._search(question)):
                return found
        return None

    def _search(self, question: str) -> PassageMatch | None:
        asked = self._embedder.sentence(question)
        by_question = np.array([(vectors @ asked).max() for vectors in self._asked_as])
        closeness = (self._vectors @ asked + by_question) / 2
        fused = sum(
            weight / (_FUSION_K + np.argsort(np.argsort(-scores)))
            for weight, scores in ((0.5, self._bm25(question)), (1, closeness))
        )
        nearest = np.argsort(-fused)[:_RERANKED]
        scores = self._reranker.scores(question, [self._texts[at] for at in nearest])
        scores += _CLOSENESS_WEIGHT * by_question[nearest]
        found = PassageMatch(
            self._passages[nearest[scores.argmax()]], round(float(scores.max()), 2)
        )
        return found if found.score >= _LIKELY_ABOVE[bool(found.passage.questions)] else None
