"""The triage classifier, which catches emergencies that no rule describes.

It blends a small network over MiniLM's token vectors with the linear model in ngram_model.py.
"""

import re
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from clinicline.config import ConfigError
from clinicline.daemon.triage import ngram_model
from clinicline.daemon.triage.ngram_model import Array, softmax
from clinicline.daemon.triage.schema import Level, Thresholds

if TYPE_CHECKING:
    from clinicline.models.embedding import Embedder

FILE_NAME = "classifier.npz"
LEVELS = ("routine", "urgent", "emergency")
Kind = Literal["general", "suicide", "poisoning"]
KINDS: tuple[Kind, ...] = ("general", "suicide", "poisoning")
MAX_WORDS = 55
_MIN_WORDS = 2
# A guess of suicide changes what is said, and is harmless when wrong, so little is needed.
_KIND_THRESHOLD = 0.3
_NGRAM_SHARE = 0.35

_FILLER = re.compile(r"(?<!\S)(?:u+[hm]+|e+r+m+|m{2,}|hm+|ah|yeah|you know|i mean) ")
_STUTTER = re.compile(r"(?<!\S)((?:\S+ ){1,3})\1+")

Weights = dict[str, Array]


@dataclass(frozen=True)
class Prediction:
    """The classifier's probabilities for `words`, and the kind of emergency that it suspects."""

    emergency: float
    concern: float  # urgent or worse
    kind: Kind
    words: str

    def level(self, limits: Thresholds) -> Level:
        if self.emergency >= limits.emergency:
            return Level.emergency
        if self.emergency >= limits.clarify:
            return Level.clarify
        if self.concern >= limits.urgent:
            return Level.urgent
        return Level.routine


def normalise_transcript(text: str) -> str:
    """Removes punctuation, fillers and stutters, which differ between typing and speech."""
    words = re.findall(r"\d+\.\d+|[\w']+", text.lower().replace("’", "'"))
    fluent = _STUTTER.sub(r"\1", _FILLER.sub("", f"{' '.join(words)} "))
    return " ".join(fluent.split()[-MAX_WORDS:])


def logits(weights: Weights, tokens: Array) -> Array:
    """Each hidden unit looks for one thing anywhere in the sentence; the mean gives the gist."""
    found = np.maximum(tokens @ weights["detect"] + weights["detect_bias"], 0).max(axis=0)
    features = np.concatenate([found, tokens.mean(axis=0)])
    scores: Array = features @ weights["decide"] + weights["decide_bias"]
    return scores


def load_weights(path: Path) -> Weights:
    try:
        with np.load(path) as stored:
            weights = {name: stored[name].astype(np.float32) for name in stored.files}
        shapes = logits(weights, np.zeros((1, 384), np.float32)).shape, weights["terms"].shape
        if shapes != ((len(LEVELS) + len(KINDS),), (ngram_model.BUCKETS, len(LEVELS))):
            raise ValueError
        ngram_model.logits(weights, "a trial")  # raises if one of its arrays is missing
    except (OSError, ValueError, LookupError, EOFError, TypeError, zipfile.BadZipFile):
        raise ConfigError(f"{path}: damaged. Run: clinicline triage train") from None
    return weights


class Classifier:
    def __init__(self, weights: Weights, embedder: "Embedder") -> None:
        self._weights = weights
        self._embedder = embedder

    def predict(self, text: str) -> Prediction:
        heard = normalise_transcript(text[-20 * MAX_WORDS :])
        if len(heard.split()) < _MIN_WORDS:
            return Prediction(0, 0, "general", heard)
        scores = logits(self._weights, self._embedder.tokens(heard))
        by_meaning = scores[: len(LEVELS)]
        by_ngrams = ngram_model.logits(self._weights, heard)
        both = by_meaning + np.float32(_NGRAM_SHARE) * (by_ngrams - by_meaning)
        routine, _, emergency = softmax(both).tolist()
        kinds = dict(zip(KINDS, softmax(scores[len(LEVELS) :]), strict=True))
        kind = next((kind for kind in KINDS[1:] if kinds[kind] > _KIND_THRESHOLD), KINDS[0])
        return Prediction(emergency, 1 - routine, kind, heard)
