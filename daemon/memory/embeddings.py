"""Embeds facts and questions with two models, since MiniLM and E5 miss different things."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from clinicline.models.embedding import shared_embedder
from clinicline.models.encoder import shared_encoder
from clinicline.models.library import Library

Matrix = NDArray[np.float32]
_MODELS = 2
# E5's cosines lie much closer together.
_WEIGHTS = np.array([[0.7], [4]], np.float32)


class FactEmbeddings:
    """The models are loaded when they are first needed."""

    def __init__(self, library: Library) -> None:
        self._library = library

    def _both(self, text: str, *, is_question: bool) -> Matrix:
        encoder = shared_encoder(self._library.encoder())
        (fine,) = encoder.vectors([text], "query" if is_question else "passage")
        return np.array([shared_embedder(self._library.embedder()).sentence(text), fine])

    def of_fact(self, text: str) -> bytes:
        both = self._both(text, is_question=False)
        return bytes(np.rint(both * 127 / np.abs(both).max(axis=1, keepdims=True)).astype(np.int8))

    def nearness(self, question: str, facts: Matrix) -> Matrix:
        """Each fact's similarity to the question. Only the differences mean anything."""
        weighted = self._both(question, is_question=True) * _WEIGHTS
        return facts.reshape(len(facts), -1) @ weighted.ravel()


def unpacked(stored: Sequence[bytes]) -> Matrix:
    """Stored embeddings as unit vectors, indexed by fact and then by model."""
    whole = (
        np.frombuffer(b"".join(stored), np.int8)
        .reshape(len(stored), _MODELS, -1)
        .astype(np.float32)
    )
    units: Matrix = whole / np.linalg.norm(whole, axis=2, keepdims=True)
    return units
