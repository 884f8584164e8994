"""Sentence embeddings from E5, which is finer than MiniLM but too slow for the line process."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import ctranslate2
import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

_MAX_TOKENS = 64
_TOKENS_AT_ONCE = 128


class Encoder:
    def __init__(self, folder: Path) -> None:
        self._model = ctranslate2.Encoder(str(folder), compute_type="int8", intra_threads=1)
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)

    def vectors(
        self, texts: Sequence[str], kind: Literal["query", "passage"] = "query"
    ) -> NDArray[np.float32]:
        """Unit vectors. Texts of one length are batched together, so that nothing is padded."""
        # E5 was trained with one of those words before every text.
        ids = [self._tokenizer.encode(f"{kind}: {text}").ids for text in texts]
        lengths = np.array(list(map(len, ids)))
        found: dict[int, NDArray[np.float32]] = {}
        for length in set(lengths.tolist()):
            rows = np.flatnonzero(lengths == length)
            size = _TOKENS_AT_ONCE // length
            for batch in np.split(rows, range(size, len(rows), size)):
                states = self._model.forward_batch([ids[row] for row in batch]).last_hidden_state
                found |= dict(zip(batch, np.array(states).mean(axis=1), strict=True))
        means = np.array([found[row] for row in range(len(texts))])
        means /= np.linalg.norm(means, axis=1, keepdims=True)
        return means


# One copy in a process.
shared_encoder = functools.cache(Encoder)
