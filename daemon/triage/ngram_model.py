"""The linear half of the triage classifier: logistic regression over words and pairs of words.

MiniLM finds rambling speech a little alarming whatever it says. This half needs a worrying word.
"""

import itertools
import zlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

BUCKETS = 2**16
_STEPS = 150
_RATE = 0.2
_PENALTY = 0.1

Array = NDArray[np.float32]


def softmax(logits: Array) -> Array:
    raised = np.exp(logits - logits.max(axis=-1, keepdims=True))
    shares: Array = raised / raised.sum(axis=-1, keepdims=True)
    return shares


def _buckets(text: str) -> NDArray[np.intp]:
    words = text.split()
    terms = [*words, *map(" ".join, itertools.pairwise(words))]
    return np.unique(np.array([zlib.crc32(term.encode()) % BUCKETS for term in terms], np.intp))


def _normalised(rarities: Array) -> Array:
    return rarities / np.float32(np.linalg.norm(rarities) + 1e-9)


def logits(weights: dict[str, Array], text: str) -> Array:
    found = _buckets(text)
    scores: Array = _normalised(weights["rarity"][found]) @ weights["terms"][found]
    return scores + weights["terms_bias"]


def fit(texts: Sequence[str], targets: Array) -> dict[str, Array]:
    """Logistic regression on TF-IDF, by Adam over all examples at once."""
    found = list(map(_buckets, texts))
    columns = np.concatenate(found)
    rows = np.repeat(np.arange(len(found)), list(map(len, found)))
    uses = np.bincount(columns, minlength=BUCKETS)
    rarity = ((np.log(len(texts) / (1 + uses)) + 1) * (uses > 1)).astype(np.float32)
    values = np.concatenate([_normalised(rarity[buckets]) for buckets in found])
    # The last row is the bias.
    terms, mean, square = np.zeros((3, BUCKETS + 1, targets.shape[1]))
    for step in range(1, _STEPS + 1):
        sums = [np.bincount(rows, values * level[columns], len(texts)) for level in terms.T]
        error = softmax(np.column_stack(sums) + terms[-1]) - targets
        slopes = [np.bincount(columns, values * level[rows], BUCKETS) for level in error.T]
        gradient = np.vstack([np.column_stack(slopes) + _PENALTY * terms[:-1], error.sum(axis=0)])
        mean += 0.1 * (gradient - mean)
        square += 0.001 * (gradient**2 - square)
        spread = np.sqrt(square / (1 - 0.999**step)) + 1e-8
        terms -= _RATE * mean / (1 - 0.9**step) / spread
    weights = terms.astype(np.float32)
    return {"rarity": rarity, "terms": weights[:-1], "terms_bias": weights[-1]}
