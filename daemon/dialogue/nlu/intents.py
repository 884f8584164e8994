"""What a caller wants: kernel ridge regression over MiniLM's vectors of the examples."""

import functools
import re
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from clinicline.daemon.settings.content.intents import IntentFile
from clinicline.models.embedding import Embedder

_WIDTH = 0.6
_RIDGE = 0.15
_KEYWORD_BONUS = 0.25
_MAX_QUESTIONS = 500
# By how much the pages' questions must outscore a request, before they overrule it.
_MARGIN = 0.2
# "book" is where any unfamiliar wording lands.
_MARGINS = {"book": -1, "other": -1, "clinical": 0.35}


class _Regression:
    def __init__(self, examples: NDArray[np.float32], marks: NDArray[np.float64]) -> None:
        self._examples = examples
        kernel = np.exp((examples @ examples.T - 1) / _WIDTH)
        self._weights = np.linalg.solve(kernel + _RIDGE * np.eye(len(examples)), marks)

    def scores(self, vector: NDArray[np.float32]) -> NDArray[np.float64]:
        scores: NDArray[np.float64] = np.exp((self._examples @ vector - 1) / _WIDTH) @ self._weights
        return scores


class IntentModel:
    def __init__(self, source: IntentFile, questions: Sequence[str], embedder: Embedder) -> None:
        """`questions` are the samples in the clinic's pages."""
        self._names = list(source.intent)
        self._vector = functools.lru_cache(maxsize=64)(embedder.sentence)
        rows = [(name, text) for name, spec in source.intent.items() for text in spec.examples]
        own = len(rows)
        rows += [("question", text) for text in questions[:: 1 + len(questions) // _MAX_QUESTIONS]]
        examples = embedder.examples([bare(text) for _, text in rows])
        marks = np.array([[name == other for other in self._names] for name, _ in rows], float)
        self._requests = _Regression(examples[:own], marks[:own])
        self._with_pages = _Regression(examples, marks)

    def likeliest(self, text: str, keywords: Collection[str], *, asks: bool) -> tuple[str, float]:
        """With a confidence, from 0 to 1. `keywords` are the intents whose keywords were said."""
        vector = self._vector(bare(text))
        bonus = np.array([_KEYWORD_BONUS if name in keywords else 0.0 for name in self._names])
        name, score = self._best(self._requests.scores(vector) + bonus)
        if asks and name != "question":
            # The samples are many, and would swamp the requests if they had an equal say.
            other, other_score = self._best(self._with_pages.scores(vector) + bonus)
            if other == "question" and other_score >= score + _MARGINS.get(name, _MARGIN):
                return other, other_score
        return name, score

    def _best(self, scores: NDArray[np.float64]) -> tuple[str, float]:
        return self._names[scores.argmax()], round(float(np.clip(scores.max(), 0, 1)), 2)


def bare(text: str) -> str:
    return " ".join(re.findall(r"[\w']+", text.lower().replace("’", "'")))
