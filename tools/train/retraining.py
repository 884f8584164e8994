"""Trains the classifier on the shipped examples and a clinic's own."""

import io
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from clinicline.config import SHIPPED, ConfigError
from clinicline.daemon.runtime.files import write_whole
from clinicline.daemon.triage.classifier import FILE_NAME, Kind, Weights
from clinicline.models.embedding import Embedder
from clinicline.tools.train.cases import CaseError, LabelledCase, read_labelled
from clinicline.tools.train.triage_classifier import Example, fit

OWN_EXAMPLES = "examples.jsonl"
# A clinic's few examples would otherwise be lost among thousands.
_OWN_REPEATS = 5
_KIND_BY_TOPIC: dict[str, Kind] = {
    "suicide": "suicide",
    "poisoning": "poisoning",
    "overdose": "poisoning",
}
_SMALL_TALK = (
    "booking",
    "reschedule",
    "billing",
    "refill",
    "name",
    "date_time",
    "insurance",
    "vague_turn",
)


def _example(case: LabelledCase) -> Example:
    if not case.text or case.level == "clarify":
        raise CaseError(
            f'{case.place}: an example has "text", and is routine, urgent or emergency.'
        )
    topic = case.topic.strip().lower()
    aside = case.level == "routine" and topic in _SMALL_TALK
    return Example(case.text, case.level, _KIND_BY_TOPIC.get(topic, "general"), aside)


def shipped_cases() -> list[LabelledCase]:
    files = sorted((SHIPPED / "examples").glob("*.jsonl"))
    return [case for file in files for case in read_labelled(file)]


def train(cases: Iterable[LabelledCase], embedder: Embedder) -> Weights:
    return fit(list(map(_example, cases)), embedder)


def retrain(folder: Path, embedder: Embedder) -> tuple[int, int]:
    """Writes the folder's classifier. Returns the numbers of shipped and of own examples."""
    own = read_labelled(folder / OWN_EXAMPLES) if (folder / OWN_EXAMPLES).exists() else []
    shipped = shipped_cases()
    weights = train([*own * _OWN_REPEATS, *shipped], embedder)
    halves = {name: array.astype(np.float16) for name, array in weights.items()}
    saved = io.BytesIO()
    np.savez_compressed(saved, allow_pickle=False, **halves)
    try:
        write_whole(folder / FILE_NAME, saved.getvalue())
    except OSError as error:
        raise ConfigError(f"{folder / FILE_NAME}: {error.strerror}.") from None
    return len(shipped), len(own)
