"""Fits the classifier with numpy alone. The same examples give the same weights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from clinicline.daemon.triage import ngram_model
from clinicline.daemon.triage.classifier import KINDS, LEVELS, Kind, Weights, normalise_transcript
from clinicline.daemon.triage.ngram_model import Array, softmax
from clinicline.daemon.triage.schema import LevelName
from clinicline.models.embedding import Embedder

_MEMBERS = 3
_HIDDEN = 128
_EPOCHS = 7
_BATCH = 32
_RATE = 3e-3
_DECAY = 0.2
_DROPOUT = 0.35
_SMOOTHING = 0.02

HalfPrecision = NDArray[np.float16]


@dataclass(frozen=True)
class Example:
    text: str
    level: LevelName
    kind: Kind = "general"
    aside: bool = False  # small talk, which changes the level of nothing that it is joined to


def _as_misheard(text: str, rng: np.random.Generator, fillers: Sequence[str]) -> str:
    """Loses or swaps about one word in ten, as a bad line does."""
    words = []
    for word in text.split():
        draw = rng.random()
        if draw > 0.05:
            words.append(word if draw > 0.1 else fillers[int(rng.integers(len(fillers)))])
    return " ".join(words) or text


def _gradients(
    weights: Weights, batch: list[Array], targets: Array, rng: np.random.Generator
) -> Weights:
    lengths = np.array([len(tokens) for tokens in batch])
    starts = np.cumsum(lengths) - lengths
    tokens = np.concatenate(batch)
    tokens *= (rng.random(tokens.shape, np.float32) > _DROPOUT) / np.float32(1 - _DROPOUT)
    hidden = np.maximum(tokens @ weights["detect"] + weights["detect_bias"], 0)
    found = np.maximum.reduceat(hidden, starts)
    mean_tokens = np.add.reduceat(tokens, starts) / lengths[:, None].astype(np.float32)
    features = np.hstack([found, mean_tokens])
    scores = features @ weights["decide"] + weights["decide_bias"]
    probabilities = np.hstack([softmax(part) for part in np.hsplit(scores, [len(LEVELS)])])
    error = (probabilities - targets) / len(batch)
    is_peak = (hidden == np.repeat(found, lengths, axis=0)) & (hidden > 0)
    back = np.repeat(error @ weights["decide"][:_HIDDEN].T, lengths, axis=0) * is_peak
    return {
        "detect": tokens.T @ back,
        "detect_bias": back.sum(axis=0),
        "decide": features.T @ error,
        "decide_bias": error.sum(axis=0),
    }


def _fit_one(sentences: Sequence[HalfPrecision], targets: Array, seed: int) -> Weights:
    """Trains one network by AdamW, with a learning rate that decays linearly to zero."""
    rng = np.random.default_rng(seed)
    width = sentences[0].shape[1]
    outputs = targets.shape[1]
    weights = {
        "detect": rng.normal(0, 0.03, (width, _HIDDEN)).astype(np.float32),
        "detect_bias": np.zeros(_HIDDEN, np.float32),
        "decide": rng.normal(0, 0.01, (_HIDDEN + width, outputs)).astype(np.float32),
        "decide_bias": np.zeros(outputs, np.float32),
    }
    mean = {name: np.zeros_like(value) for name, value in weights.items()}
    square = {name: np.zeros_like(value) for name, value in weights.items()}
    order = np.concatenate([rng.permutation(len(sentences)) for _ in range(_EPOCHS)])
    batches = np.array_split(order, max(1, len(order) // _BATCH))
    for step, rows in enumerate(batches, 1):
        rate = _RATE * (1 - (step - 1) / len(batches))
        batch = [sentences[row].astype(np.float32) for row in rows]
        for name, gradient in _gradients(weights, batch, targets[rows], rng).items():
            mean[name] += 0.1 * (gradient - mean[name])
            square[name] += 0.001 * (gradient**2 - square[name])
            spread = np.sqrt(square[name] / (1 - 0.999**step)) + 1e-8
            weights[name] -= rate * (mean[name] / (1 - 0.9**step) / spread + _DECAY * weights[name])
    return weights


def _fit_network(sentences: Sequence[HalfPrecision], targets: Array) -> Weights:
    """Several networks, averaged into one wider one."""
    members = [_fit_one(sentences, targets, seed) for seed in range(_MEMBERS)]
    own = [member["decide"][:_HIDDEN] for member in members]
    shared = sum(member["decide"][_HIDDEN:] for member in members)
    return {
        "detect": np.hstack([member["detect"] for member in members]),
        "detect_bias": np.hstack([member["detect_bias"] for member in members]),
        "decide": np.vstack([*own, shared]) / np.float32(_MEMBERS),
        "decide_bias": np.mean([member["decide_bias"] for member in members], axis=0),
    }


def _jumble(rng: np.random.Generator, routine: Sequence[str]) -> str:
    """Scraps of harmless sentences. Without these, anything incoherent looks alarming."""
    words: list[str] = []
    for _ in range(rng.integers(1, 7)):
        sentence = routine[int(rng.integers(len(routine)))].split()
        start = rng.integers(len(sentence))
        words += sentence[start : start + rng.integers(2, 7)]
    return " ".join(words)


def _varied(examples: Sequence[Example]) -> list[Example]:
    """Each example twice: as written, and amid small talk on a bad line."""
    rng = np.random.default_rng(0)
    routine = [
        normalise_transcript(example.text) for example in examples if example.level == "routine"
    ]
    routine = [text for text in routine if text]
    fillers = " ".join(routine).split()
    asides = [example.text for example in examples if example.aside] or routine
    rows = list(examples)
    for example in examples:
        text = example.text
        aside = asides[rng.integers(len(asides))]
        text = (text, f"{aside} {text}", f"{text} {aside}")[rng.integers(3)]
        rows.append(replace(example, text=_as_misheard(text, rng, fillers)))
    rows += [Example(_jumble(rng, asides + routine), "routine") for _ in range(len(examples) // 3)]
    return rows


def fit(examples: Sequence[Example], embedder: Embedder) -> Weights:
    rows = _varied(examples)
    one_hot = [
        [*(row.level == level for level in LEVELS), *(row.kind == kind for kind in KINDS)]
        for row in rows
    ]
    targets = (np.array(one_hot) * (1 - _SMOOTHING) + _SMOOTHING / len(LEVELS)).astype(np.float32)
    texts = [normalise_transcript(row.text) for row in rows]
    sentences = [embedder.tokens(text).astype(np.float16) for text in texts]
    return _fit_network(sentences, targets) | ngram_model.fit(texts, targets[:, : len(LEVELS)])
