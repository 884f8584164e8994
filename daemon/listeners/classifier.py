"""Scores a sentence for each signal, by kernel ridge regression on its embedding and its words."""

import contextlib
import functools
import hashlib
import io
import itertools
import threading
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from clinicline.daemon.runtime.files import write_whole
from clinicline.daemon.settings.content.listeners import ORDINARY, ListenerSpec
from clinicline.daemon.triage.words import bare, stem
from clinicline.models.encoder import Encoder, shared_encoder

Matrix = NDArray[np.float32]
Examples = dict[str, list[str]]  # each sentence, and its signals
_WIDTH = 0.6
_WORDS_WEIGHT = 0.4
_RIDGE = 0.3
_MAX_STEPS = 300
_TOLERANCE = 1e-5
_CACHE_SIZE = 2000


def _terms(text: str) -> set[str]:
    stems = list(map(stem, bare(text).split()))
    return {*stems, *map(" ".join, itertools.pairwise(stems))}


def _solved(kernel: Matrix, targets: Matrix) -> Matrix:
    """By conjugate gradients, because LAPACK's copies would take five times the memory."""
    weights = np.zeros_like(targets)
    residual = targets.copy()
    direction = targets.copy()
    error = (residual**2).sum(axis=0)
    for _ in range(_MAX_STEPS):
        if error.max() < _TOLERANCE:
            break
        pushed = kernel @ direction
        step = error / np.maximum((direction * pushed).sum(axis=0), 1e-20)
        weights += step * direction
        residual -= step * pushed
        before = error
        error = (residual**2).sum(axis=0)
        direction = residual + error / np.maximum(before, 1e-20) * direction
    return weights


def _load_cache(path: Path) -> dict[str, Matrix]:
    try:
        with np.load(path) as cached:
            return dict(cached)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        return {}


def _save_cache(path: Path, arrays: dict[str, Matrix]) -> None:
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **arrays)
    with contextlib.suppress(OSError):
        write_whole(path, file.getvalue())


def _encoded(texts: list[str], encoder: Encoder, path: Path) -> Matrix:
    """Encoding every example takes a minute, so an edit encodes only its own sentences."""
    cached = _load_cache(path)
    known = (
        dict(zip(str(cached["texts"]).split("\n"), cached["vectors"], strict=True))
        if cached
        else {}
    )
    if new := [text for text in texts if text not in known]:
        known |= zip(new, encoder.vectors(new), strict=True)
        vectors = np.array(list(known.values()))
        _save_cache(path, {"texts": np.array("\n".join(known)), "vectors": vectors})
    return np.array([known[text] for text in texts])


def _centred(centre: Matrix, vectors: Matrix) -> Matrix:
    """E5's vectors all point much the same way, and differ only once that is taken out."""
    moved = vectors - centre
    moved /= np.linalg.norm(moved, axis=1, keepdims=True) + 1e-9
    return moved


def _fitted(examples: Examples, signals: list[str], encoded: Matrix) -> dict[str, Matrix]:
    centre = encoded.mean(axis=0)
    vectors = _centred(centre, encoded)
    uses = defaultdict(list)
    for row, text in enumerate(examples):
        for term in _terms(text):
            uses[term].append(row)
    rows = {term: np.array(used) for term, used in uses.items() if len(used) > 1}
    rarity = {term: np.log(len(examples) / len(used)) for term, used in rows.items()}
    lengths = np.full(len(examples), 1e-6)
    for term, used in rows.items():
        lengths[used] += rarity[term] ** 2
    shares = {term: rarity[term] / np.sqrt(lengths[used]) for term, used in rows.items()}
    kernel = vectors @ vectors.T
    kernel -= 1
    np.exp(np.divide(kernel, _WIDTH, out=kernel), out=kernel)
    for term, used in rows.items():
        kernel[np.ix_(used, used)] += _WORDS_WEIGHT * np.outer(shares[term], shares[term])
    kernel[np.diag_indices_from(kernel)] += _RIDGE
    targets = np.array([[name in own for name in signals] for own in examples.values()], np.float32)
    weights = _solved(kernel, targets)
    by_term = [_WORDS_WEIGHT * shares[term] @ weights[used] for term, used in rows.items()]
    return {
        "centre": centre,
        "vectors": vectors,
        "weights": weights,
        "terms": np.array("\n".join(rows)),
        "rarity": np.array(list(rarity.values()), np.float32),
        "by_term": np.array(by_term, np.float32).reshape(-1, len(signals)),
    }


class Scorer:
    def __init__(self, examples: Examples, encoder: Encoder, cache: Path) -> None:
        """Fitting takes many seconds, so its result is kept if `cache` can be written."""
        self._signals = sorted(set().union(*examples.values()) - {ORDINARY})
        fingerprint = repr((_WIDTH, _WORDS_WEIGHT, _RIDGE, examples)).encode()
        path = cache / f"{hashlib.sha256(fingerprint).hexdigest()[:24]}.npz"
        self._fit = _load_cache(path)
        if not self._fit:
            encoded = _encoded(list(examples), encoder, cache / "sentences.npz")
            self._fit = _fitted(examples, self._signals, encoded)
            _save_cache(path, self._fit)
        self._places = {term: at for at, term in enumerate(str(self._fit["terms"]).split("\n"))}
        self._encoder = encoder
        self._lock = threading.Lock()
        self._scored = functools.lru_cache(_CACHE_SIZE)(self._score)

    def _score(self, text: str) -> dict[str, float]:
        fit = self._fit
        (vector,) = _centred(fit["centre"], self._encoder.vectors([text]))
        similarity = np.exp((fit["vectors"] @ vector - 1) / _WIDTH)
        places = [self._places[term] for term in _terms(text) if term in self._places]
        rarity = fit["rarity"][places]
        by_words = rarity @ fit["by_term"][places] / (np.linalg.norm(rarity) + 1e-6)
        return dict(
            zip(self._signals, (similarity @ fit["weights"] + by_words).tolist(), strict=True)
        )

    def scores(self, text: str) -> dict[str, float]:
        """About 0 for an ordinary sentence, and 1 for a plain case. Each is worked out once."""
        with self._lock:
            return self._scored(bare(text))


class SignalClassifier:
    """Fits a Scorer for each listener, when it is first needed.

    The shipped listeners share one, because each one's examples are the others' near misses. A
    listener that a clinic adds learns from their examples too, and changes none of their scores.
    """

    def __init__(self, specs: Sequence[ListenerSpec], model: Path, cache: Path) -> None:
        self._shipped = [spec for spec in specs if spec.is_shipped and spec.examples]
        self._encoder = shared_encoder(model)
        self._cache = cache / model.name
        self._scorers: dict[str, Scorer] = {}
        self._lock = threading.Lock()

    def scorer(self, spec: ListenerSpec) -> Scorer | None:
        if not spec.examples.keys() - {ORDINARY}:
            return None
        specs = self._shipped if spec.is_shipped else [*self._shipped, spec]
        name = "" if spec.is_shipped else spec.name
        with self._lock:
            if name not in self._scorers:
                groups = [
                    *(g for s in specs for g in s.examples.items()),
                    (ORDINARY, spec.ordinary),
                ]
                examples: Examples = {}
                for label, texts in groups:
                    for text in texts:
                        examples.setdefault(bare(text), []).append(label)
                self._scorers[name] = Scorer(examples, self._encoder, self._cache)
            return self._scorers[name]
