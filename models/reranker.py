"""A MiniLM cross-encoder, which scores how well a passage answers a question.

Its publisher's checkpoint is run in numpy, with its matrices kept as bytes to save memory.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from tokenizers import Tokenizer

_LAYERS = 6
_HEADS = 12
_MAX_TOKENS = 128
_WORDS = "bert.embeddings.word_embeddings.weight"

Array = NDArray[np.float32]


def _tensor(path: Path, name: str) -> NDArray[Any]:
    """The file is opened afresh for each, or all of it would be in memory twice."""
    with safe_open(path, "np") as file:
        tensor: NDArray[Any] = file.get_tensor(name)
    return tensor


class Reranker:
    def __init__(self, folder: Path) -> None:
        path = folder / "model.safetensors"
        self._weights: dict[str, NDArray[Any]] = {}
        self._scales: dict[str, Array] = {}
        with safe_open(path, "np") as file:
            names = [_WORDS, *sorted(set(file.keys()) - {_WORDS})]
        for name in names:
            tensor = _tensor(path, name)
            if name == _WORDS or (".layer." in name and tensor.ndim == 2):
                largest = np.maximum(tensor.max(axis=1), -tensor.min(axis=1))
                self._scales[name] = np.maximum(largest, 1e-9) / 127
                tensor /= self._scales[name][:, np.newaxis]
                tensor = np.rint(tensor, out=tensor).astype(np.int8)
            self._weights[name] = tensor
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)

    def _dense(self, name: str, rows: Array) -> Array:
        matrix = self._weights[f"{name}.weight"].astype(np.float32, copy=False)
        scaled = rows @ matrix.T * self._scales.get(f"{name}.weight", 1)
        result: Array = scaled + self._weights[f"{name}.bias"]
        return result

    def _normed(self, name: str, rows: Array) -> Array:
        centred = rows - rows.mean(axis=-1, keepdims=True)
        unit = centred / np.sqrt((centred**2).mean(axis=-1, keepdims=True) + 1e-12)
        scale, shift = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        result: Array = unit * scale + shift
        return result

    def _layer(self, name: str, rows: Array, wanted: Array) -> Array:
        """The next value of `wanted`, which is some of `rows`."""
        query, key, value = (
            self._dense(f"{name}.attention.self.{part}", source)
            .reshape(len(source), _HEADS, -1)
            .transpose(1, 0, 2)
            for part, source in (("query", wanted), ("key", rows), ("value", rows))
        )
        affinity = query @ key.transpose(0, 2, 1) * query.shape[-1] ** -0.5
        shares = np.exp(affinity - affinity.max(axis=-1, keepdims=True))
        mixed = (shares @ value / shares.sum(axis=-1, keepdims=True)).transpose(1, 0, 2)
        attended = self._dense(f"{name}.attention.output.dense", mixed.reshape(len(wanted), -1))
        rows = self._normed(f"{name}.attention.output", wanted + attended)
        inner = self._dense(f"{name}.intermediate.dense", rows)
        gelu = 0.5 * inner * (1 + np.tanh(0.7978846 * inner * (1 + 0.044715 * inner * inner)))
        return self._normed(f"{name}.output", rows + self._dense(f"{name}.output.dense", gelu))

    def _score(self, question: str, passage: str) -> float:
        pair = self._tokenizer.encode(question, passage)
        weights = self._weights
        rows = self._normed(
            "bert.embeddings",
            weights[_WORDS][pair.ids] * self._scales[_WORDS][pair.ids, np.newaxis]
            + weights["bert.embeddings.position_embeddings.weight"][: len(pair.ids)]
            + weights["bert.embeddings.token_type_embeddings.weight"][pair.type_ids],
        )
        for layer in range(_LAYERS):
            # Only the first token is read at the end.
            wanted = rows[:1] if layer == _LAYERS - 1 else rows
            rows = self._layer(f"bert.encoder.layer.{layer}", rows, wanted)
        return self._dense("classifier", np.tanh(self._dense("bert.pooler.dense", rows))).item()

    def scores(self, question: str, passages: Sequence[str]) -> NDArray[np.float64]:
        """From about -11 to 11."""
        return np.array([self._score(question, passage) for passage in passages])
