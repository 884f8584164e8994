"""The passage encoder: MiniLM, trained to put a caller's question near the page that answers it."""

import functools
import hashlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from clinicline.models import turn_encoder
from clinicline.models.runtime import one_thread_session

# It has a folder for each language.
FOLDER = Path(__file__).with_name("passages")
MAX_TOKENS = 110
# It is trained to put a question nearer than this to its answer, and further from all else.
ANSWERS_FROM = 0.4


class PassageTokenizer:
    """Both encoders start from one model, so they share its vocabulary."""

    def __init__(self, language: str) -> None:
        self._tokenizer = turn_encoder.TurnTokenizer(turn_encoder.FOLDER / language)

    def ids(self, text: str) -> list[int]:
        return self._tokenizer.framed(self._tokenizer.split(text)[0][:MAX_TOKENS])


class PassageEncoder:
    def __init__(self, language: str) -> None:
        path = FOLDER / language / "model.onnx"
        with path.open("rb") as file:
            # New weights leave the cached vectors behind.
            self.digest = hashlib.file_digest(file, "sha256").hexdigest()
        self._tokenizer = PassageTokenizer(language)
        self._session = one_thread_session(path)

    def vector(self, text: str) -> NDArray[np.float32]:
        """A unit vector."""
        inputs = {"ids": np.array([self._tokenizer.ids(text)])}
        found: NDArray[np.float32] = self._session.run(None, inputs)[0][0]
        return found


# One copy in a process.
shared_passage_encoder = functools.cache(PassageEncoder)
