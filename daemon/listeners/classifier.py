"""Scores a sentence for each signal: kernel ridge regression over its meaning and its words."""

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

from clinicline.daemon.dialogue.nlu.intents import bare
from clinicline.daemon.runtime.files import write_whole
from clinicline.daemon.settings.content.listeners import ORDINARY, ListenerSpec
from clinicline.daemon.triage.words import stem
from clinicline.models.encoder import Encoder, shared_encoder

Matrix = NDArray[np.float32]
Examples = dict[str, list[str]]  # each sentence, and its signals
_WIDTH = 0.6
_WORDS_WEIGHT = 0.4
_RIDGE = 0.3
_MAX_STEPS = 300
_CLOSE_ENOUGH = 1e-5
_REMEMBERED = 2000


def _terms(text: str) -> set[str]:
    stems = list(map(stem, bare(text).split()))
    return {*stems, *map(" ".join, itertools.pairwise(stems))}


def _solved(kernel: Matrix, marks: Matrix) -> Matrix:
    """By conjugate gradients, because LAPACK's copies would take five times the memory."""
    weights = np.zeros_like(marks)
    residue = marks.copy()
    direction = marks.copy()
    error = (residue**2).sum(axis=0)
    for _ in range(_MAX_STEPS):
        if error.max() < _CLOSE_ENOUGH:
            break
        pushed = kernel @ direction
        step = error / np.maximum((direction * pushed).sum(axis=0), 1e-20)
        weights += step * direction
        residue -= step * pushed
        before = error
        error = (residue**2).sum(axis=0)
        direction = residue + error / np.maximum(before, 1e-20) * direction
    return weights


def _kept(path: Path) -> dict[str, Matrix]:
    try:
        with np.load(path) as kept:
            return dict(kept)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        return {}


def _keep(path: Path, arrays: dict[str, Matrix]) -> None:
    np.savez(file := io.BytesIO(), allow_pickle=False, **arrays)
    with contextlib.suppress(OSError):
        write_whole(path, file.getvalue())


def _encoded(texts: list[str], encoder: Encoder, path: Path) -> Matrix:
    """Encoding every example takes a minute, so an edit encodes only its own sentences."""
    kept = _kept(path)
    known = dict(zip(str(kept["texts"]).split("\n"), kept["vectors"], strict=True)) if kept else {}
    if new := [text for text in texts if text not in known]:
        known |= zip(new, encoder.vectors(new), strict=True)
        vectors = np.array(list(known.values()))
        _keep(path, {"texts": np.array("\n".join(known)), "vectors": vectors})
    return np.array([known[text] for text in texts])


def _around(centre: Matrix, vectors: Matrix) -> Matrix:
    """E5's vectors all point much the same way, and differ only once that is taken out."""
    moved = vectors - centre
    moved /= np.linalg.norm(moved, axis=1, keepdims=True) + 1e-9
    return moved


def _fitted(examples: Examples, signals: list[str], encoded: Matrix) -> dict[str, Matrix]:
    centre = encoded.mean(axis=0)
    vectors = _around(centre, encoded)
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
    marks = np.array([[name in own for name in signals] for own in examples.values()], np.float32)
    weights = _solved(kernel, marks)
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
        recipe = repr((_WIDTH, _WORDS_WEIGHT, _RIDGE, examples)).encode()
        path = cache / f"{hashlib.sha256(recipe).hexdigest()[:24]}.npz"
        self._fit = _kept(path)
        if not self._fit:
            encoded = _encoded(list(examples), encoder, cache / "sentences.npz")
            self._fit = _fitted(examples, self._signals, encoded)
            _keep(path, self._fit)
        self._places = {term: at for at, term in enumerate(str(self._fit["terms"]).split("\n"))}
        self._encoder = encoder
        self._turn = threading.Lock()
        self._scored = functools.lru_cache(_REMEMBERED)(self._score)

    def _score(self, text: str) -> dict[str, float]:
        fit = self._fit
        (vector,) = _around(fit["centre"], self._encoder.vectors([text]))
        nearness = np.exp((fit["vectors"] @ vector - 1) / _WIDTH)
        places = [self._places[term] for term in _terms(text) if term in self._places]
        rarity = fit["rarity"][places]
        by_words = rarity @ fit["by_term"][places] / (np.linalg.norm(rarity) + 1e-6)
        return dict(
            zip(self._signals, (nearness @ fit["weights"] + by_words).tolist(), strict=True)
        )

    def scores(self, text: str) -> dict[str, float]:
        """About 0 for an ordinary sentence, and 1 for a plain case. Each is worked out once."""
        with self._turn:
            return self._scored(bare(text))


class SignalClassifier:
    """The shipped listeners learn together, because each one's examples are the others' near
    misses. One that a clinic adds learns from them too, and changes none of them."""

    def __init__(self, specs: Sequence[ListenerSpec], model: Path, cache: Path) -> None:
        self._shipped = [spec for spec in specs if spec.is_shipped and spec.examples]
        self._encoder = shared_encoder(model)
        self._cache = cache / model.name
        self._scorers: dict[str, Scorer] = {}
        self._turn = threading.Lock()

    def scorer(self, spec: ListenerSpec) -> Scorer | None:
        if not spec.examples.keys() - {ORDINARY}:
            return None
        specs, name = (
            (self._shipped, "") if spec.is_shipped else ([*self._shipped, spec], spec.name)
        )
        with self._turn:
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
