"""A clinic's own examples, and the correction to the encoder's scores that is fitted to them.

The correction is a logistic regression over words and pairs of words. It is fitted at each start,
so that the examples outlast the encoder that was shipped with them.
"""

import hashlib
import io
import itertools
import logging
import re
import zipfile
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from clinicline.config import SHIPPED, ConfigError
from clinicline.daemon.triage.cases import CaseError, LabelledCase, read_labelled
from clinicline.daemon.triage.reading import Window, read_latest
from clinicline.models.triage_encoder import WINDOW_HEADS

SOURCE_FILE = "examples.jsonl"
TRAINED_FILE = "classifier.npz"
MAX_EXAMPLES = 2000
TOPICS = {"suicide": "suicide", "poisoning": "poisoning", "overdose": "poisoning"}
# Version 0.1.0 stored weights instead of examples. These are the ones that it shipped.
_RELEASED_WEIGHTS = "9df864a1f19dde493a1a53a96fd2b0431c1e171077f1cd6ce18d5ccc1a0e4e15"
_CASES = TypeAdapter(tuple[LabelledCase, ...])
_HEADS = {"level": WINDOW_HEADS["level"], "topic": WINDOW_HEADS["topic"][:3]}
# A clinic's few examples would otherwise be lost among thousands.
_OWN_WEIGHT = 10
_STEPS = 200
_RATE = 0.02
_PENALTY = 2

_log = logging.getLogger(__name__)

Matrix = NDArray[np.float64]


def read_own_examples(path: Path) -> tuple[LabelledCase, ...]:
    cases = read_labelled(path) if path.exists() else []
    if len(cases) > MAX_EXAMPLES:
        raise CaseError(f"{path}: more than {MAX_EXAMPLES:,} examples.")
    for case in cases:
        if not re.search(r"\w", case.text or ""):
            raise CaseError(f'{case.place}: an example has "text", with words in it.')
    return tuple(case.model_copy(update={"place": ""}) for case in cases)


def to_bytes(examples: tuple[LabelledCase, ...]) -> bytes:
    file = io.BytesIO()
    np.savez(file, examples=np.frombuffer(_CASES.dump_json(examples), np.uint8))
    return file.getvalue()


def holds_weights(stored: bytes) -> bool:
    """Whether version 0.1.0 wrote this classifier.npz."""
    try:
        with zipfile.ZipFile(io.BytesIO(stored)) as archive:
            return "detect.npy" in archive.namelist()
    except zipfile.BadZipFile:
        return False


def is_released(stored: bytes) -> bool:
    return hashlib.sha256(stored).hexdigest() == _RELEASED_WEIGHTS


def load_trained(path: Path, source: Path) -> tuple[LabelledCase, ...]:
    """`source` is what version 0.1.0 trained from, and stands in for its weights."""
    if not path.exists():
        return ()
    try:
        with np.load(path) as stored:
            if "detect" not in stored:
                return _CASES.validate_json(stored["examples"].tobytes())
        if is_released(path.read_bytes()):
            return ()
        return tuple(case for case in read_labelled(source) if re.search(r"\w", case.text or ""))
    except CaseError as error:
        # The phone must still be answered.
        _log.error("%s is not used. %s", path, error)
        return ()
    except (OSError, ValueError, LookupError, EOFError, TypeError, zipfile.BadZipFile):
        raise ConfigError(f"{path}: damaged. Run: clinicline triage train") from None


def _terms(text: str) -> list[str]:
    words = re.findall(r"[\w']+", text.lower().replace("’", "'"))
    return sorted({*words, *map(" ".join, itertools.pairwise(words))})


def _softmax(logits: Matrix) -> Matrix:
    raised = np.exp(logits - logits.max(axis=-1, keepdims=True))
    shares: Matrix = raised / raised.sum(axis=-1, keepdims=True)
    return shares


def _logits(window: Window, head: str) -> Matrix:
    return np.log([window.scores[head][name] + 1e-9 for name in _HEADS[head]])


def _fit(places: Sequence[list[int]], rarity: Matrix, own: Matrix, wanted: list[int]) -> Matrix:
    """By Adam. The first rows are the clinic's, and the rest ask for no change."""
    columns = np.fromiter(itertools.chain(*places), np.intp)
    rows = np.repeat(np.arange(len(places)), list(map(len, places)))
    values = rarity[columns]
    size = own.shape[1]
    offsets = np.zeros((len(places), size))
    offsets[: len(own)] = own
    targets = np.full_like(offsets, 1 / size)
    targets[: len(own)] = np.eye(size)[wanted]
    weights, mean, square = np.zeros((3, len(rarity), size))
    for step in range(1, _STEPS + 1):
        sums = [np.bincount(rows, values * each[columns], len(places)) for each in weights.T]
        error = _softmax(offsets + np.column_stack(sums)) - targets
        error[: len(own)] *= _OWN_WEIGHT
        slopes = [np.bincount(columns, values * each[rows], len(rarity)) for each in error.T]
        gradient = np.column_stack(slopes) + _PENALTY * weights
        mean += 0.1 * (gradient - mean)
        square += 0.001 * (gradient**2 - square)
        spread = np.sqrt(square / (1 - 0.999**step)) + 1e-8
        weights -= _RATE * mean / (1 - 0.9**step) / spread
    fitted: Matrix = weights * rarity[:, None]
    return fitted


class Correction:
    """The shipped examples hold it at zero for everyday words."""

    def __init__(self, examples: Sequence[LabelledCase]) -> None:
        files = sorted((SHIPPED / "examples").glob("*.jsonl"))
        shipped = [case.text or "" for file in files for case in read_labelled(file)]
        windows = [read_latest(case.text or "").windows[0] for case in examples]
        own = [_terms(window.words) for window in windows]
        self._places = {term: at for at, term in enumerate(sorted(set().union(*own)))}
        anchors = list(map(_terms, shipped))
        uses = Counter(itertools.chain(*anchors))
        rarity = np.log([len(anchors) / (1 + uses[term]) for term in self._places])
        places = list(map(self._places_of, own + anchors))
        wanted: dict[str, list[str]] = {
            "level": [case.level for case in examples],
            "topic": [TOPICS.get(case.topic.strip().lower(), "general") for case in examples],
        }
        self._weights = {}
        for head, names in _HEADS.items():
            logits = np.array([_logits(window, head) for window in windows])
            self._weights[head] = _fit(places, rarity, logits, list(map(names.index, wanted[head])))

    def _places_of(self, terms: list[str]) -> list[int]:
        return [self._places[term] for term in terms if term in self._places]

    def scores(self, window: Window) -> Mapping[str, Mapping[str, float]]:
        places = self._places_of(_terms(window.words))
        scores = {}
        for head, names in _HEADS.items():
            logits = _logits(window, head) + self._weights[head][places].sum(axis=0)
            scores[head] = dict(zip(names, _softmax(logits).tolist(), strict=True))
        return scores
