"""Text embeddings from MiniLM: a vector for a sentence, or for each of its tokens."""

import contextlib
import functools
import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from clinicline.models.runtime import one_thread_session

# Bounds the time of a pass.
MAX_TOKENS = 64


class Embedder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._session = one_thread_session(folder / "model.onnx")
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MAX_TOKENS, direction="left")

    def tokens(self, text: str) -> NDArray[np.float32]:
        """One row for each token, of the last MAX_TOKENS."""
        ids = np.array([self._tokenizer.encode(text).ids])
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        vectors: NDArray[np.float32] = self._session.run(None, inputs)[0][0]
        return vectors

    def sentence(self, text: str) -> NDArray[np.float32]:
        """A unit vector."""
        mean = self.tokens(text).mean(axis=0)
        unit: NDArray[np.float32] = mean / np.linalg.norm(mean)
        return unit

    def examples(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """A row for each text. They are cached on disk, so never pass a caller's words."""
        path = self._folder / f"{hashlib.sha256(repr(list(texts)).encode()).hexdigest()[:24]}.npy"
        try:
            vectors: NDArray[np.float32] = np.load(path)
        except (OSError, ValueError, EOFError):
            vectors = np.array([self.sentence(text) for text in texts])
            with contextlib.suppress(OSError):
                np.save(path, vectors)
        return vectors


# One copy in a process.
shared_embedder = functools.cache(Embedder)
