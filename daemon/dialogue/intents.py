"""What a caller wants: kernel ridge regression over MiniLM's vectors of the examples."""

import functools
import re
from collections.abc import Collection

import numpy as np

from clinicline.daemon.dialogue.script import IntentFile
from clinicline.models.embedding import Embedder

_WIDTH = 0.6
_RIDGE = 0.15
_KEYWORD_BONUS = 0.25


class IntentModel:
    def __init__(self, source: IntentFile, embedder: Embedder) -> None:
        self._names = list(source.intent)
        self._vector = functools.lru_cache(maxsize=64)(embedder.sentence)
        rows = [(name, text) for name, spec in source.intent.items() for text in spec.examples]
        self._examples = np.array([embedder.sentence(_bare(text)) for _, text in rows])
        marks = np.array([[name == other for other in self._names] for name, _ in rows], float)
        kernel = np.exp((self._examples @ self._examples.T - 1) / _WIDTH)
        self._weights = np.linalg.solve(kernel + _RIDGE * np.eye(len(rows)), marks)

    def likeliest(self, text: str, keywords: Collection[str]) -> tuple[str, float]:
        """With a confidence, from 0 to 1. `keywords` are the intents whose keywords were said."""
        scores = np.exp((self._examples @ self._vector(_bare(text)) - 1) / _WIDTH) @ self._weights
        scores += [_KEYWORD_BONUS * (name in keywords) for name in self._names]
        return self._names[scores.argmax()], round(float(np.clip(scores.max(), 0, 1)), 2)


def _bare(text: str) -> str:
    return " ".join(re.findall(r"[\w']+", text.lower().replace("’", "'")))
