"""The turn encoder: MiniLM, trained to say what a caller means by the answer to a question."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from clinicline.models.runtime import one_thread_session
from clinicline.models.turn_labels import Context

# It has a folder for each language.
FOLDER = Path(__file__).with_name("turns")
# Bounds the time of a pass.
MAX_TOKENS = 78

Array = NDArray[np.float32]


@dataclass(frozen=True)
class Scores:
    """Probabilities, in the order of turn_labels.py."""

    labels: Array
    answer: Array
    tags: Array  # a row for each token
    question: Array  # for each token, that it is part of a question


class TurnTokenizer:
    def __init__(self, folder: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        # "[SEP]" from a caller is only text.
        self._tokenizer.encode_special_tokens = True
        self._opening, self._closing = self._tokenizer.encode("").ids

    def split(self, text: str) -> tuple[list[int], list[tuple[int, int]]]:
        """The ids, and where each is in the text."""
        plain = text.encode(errors="replace").decode().replace("’", "'")
        encoding = self._tokenizer.encode(plain, add_special_tokens=False)
        return encoding.ids, encoding.offsets

    def framed(self, ids: Sequence[int]) -> list[int]:
        return [self._opening, *ids, self._closing]


class TurnEncoder:
    def __init__(self, folder: Path) -> None:
        self.tokenizer = TurnTokenizer(folder)
        self._session = one_thread_session(folder / "model.onnx")

    def score(self, ids: Sequence[int], context: Context) -> Scores:
        """Takes at most MAX_TOKENS."""
        inputs = {
            "ids": np.array([self.tokenizer.framed(ids)]),
            "context": np.array([list(Context).index(context)]),
        }
        labels, answer, tags, question = (each[0] for each in self._session.run(None, inputs))
        return Scores(labels, answer, tags[1:-1], question[1:-1])


@functools.cache
def shared_turn_encoder(language: str) -> TurnEncoder:
    """One copy in a process."""
    return TurnEncoder(FOLDER / language)
