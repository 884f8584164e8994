"""MiniLM in PyTorch, and what training either of our encoders on it takes."""

import random
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import torch
from huggingface_hub import hf_hub_download
from onnxruntime.quantization import QuantType, quantize_dynamic
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

T = TypeVar("T")
ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
WIDTH = 384
MASKED = -1e4
BATCH_TOKENS = 900
_ATTENTION_HEADS = 12
_DROPOUT = 0.1
_RATE = 2e-4
_HEAD_RATE = 1.5e-3
_LOWER_LAYER_SHARE = 0.85
_WARM_UP = 0.05

Weights = dict[str, Tensor]


def _linear(weights: Weights, *names: str) -> nn.Linear:
    """The named layers, side by side."""
    weight = torch.cat([weights[f"{name}.weight"] for name in names])
    layer = nn.Linear(weight.shape[1], weight.shape[0])
    bias = torch.cat([weights[f"{name}.bias"] for name in names])
    layer.load_state_dict({"weight": weight, "bias": bias})
    return layer


def _norm(weights: Weights, name: str) -> nn.LayerNorm:
    layer = nn.LayerNorm(WIDTH, eps=1e-12)
    layer.load_state_dict({key: weights[f"{name}.LayerNorm.{key}"] for key in ("weight", "bias")})
    return layer


class _Layer(nn.Module):
    def __init__(self, weights: Weights, name: str) -> None:
        super().__init__()
        parts = (f"{name}.attention.self.{part}" for part in ("query", "key", "value"))
        self.project = _linear(weights, *parts)
        self.merge = _linear(weights, f"{name}.attention.output.dense")
        self.first_norm = _norm(weights, f"{name}.attention.output")
        self.widen = _linear(weights, f"{name}.intermediate.dense")
        self.narrow = _linear(weights, f"{name}.output.dense")
        self.second_norm = _norm(weights, f"{name}.output")
        self.dropout = nn.Dropout(_DROPOUT)

    def forward(self, states: Tensor, padding: Tensor) -> Tensor:
        shape = (padding.shape[0], -1, 3, _ATTENTION_HEADS, WIDTH // _ATTENTION_HEADS)
        query, key, value = self.project(states).view(shape).permute(2, 0, 3, 1, 4).unbind()
        heard = functional.scaled_dot_product_attention(query, key, value, padding[:, None, None])
        merged = self.merge(heard.transpose(1, 2).flatten(2))
        states = self.first_norm(states + self.dropout(merged))
        change = self.narrow(functional.gelu(self.widen(states)))
        result: Tensor = self.second_norm(states + self.dropout(change))
        return result


class MiniLm(nn.Module):
    def __init__(self, base: str, longest: int) -> None:
        super().__init__()
        weights = load_file(hf_hub_download(base, "model.safetensors"))
        # Frozen, so that a word that no example has stays near the ones that mean the same.
        self.words = nn.Embedding.from_pretrained(weights["embeddings.word_embeddings.weight"])
        places = weights["embeddings.position_embeddings.weight"][:longest]
        self.places = nn.Parameter(places + weights["embeddings.token_type_embeddings.weight"][0])
        self.norm = _norm(weights, "embeddings")
        self.dropout = nn.Dropout(_DROPOUT)
        depth = sum(name.endswith("query.weight") for name in weights)
        self.layers = nn.ModuleList(_Layer(weights, f"encoder.layer.{n}") for n in range(depth))

    def forward(self, ids: Tensor, added: Tensor | float = 0) -> Tensor:
        """A vector for each token. An id of 0 is padding, and `added` goes on every token."""
        padding = (ids == 0) * MASKED
        states: Tensor = self.words(ids) + self.places[: ids.shape[1]] + added
        states = self.dropout(self.norm(states))
        for layer in self.layers:
            states = layer(states, padding)
        return states


def batches(rows: Iterable[T], tokens_in: Callable[[T], int]) -> list[list[T]]:
    """Of much the same length, so that little is padding."""
    found: list[list[T]] = [[]]
    for row in sorted(rows, key=lambda each: tokens_in(each) + random.uniform(0, 3)):
        if (len(found[-1]) + 1) * (tokens_in(row) + 2) > BATCH_TOKENS:
            found.append([])
        found[-1].append(row)
    random.shuffle(found)
    return found


def padded(rows: Sequence[Sequence[int]], filler: int) -> Tensor:
    return pad_sequence(list(map(torch.tensor, rows)), batch_first=True, padding_value=filler)


def optimiser_for(body: MiniLm, heads: nn.Module) -> torch.optim.AdamW:
    groups = [{"params": [*heads.parameters()], "peak": _HEAD_RATE}]
    lowest = [body.places, *body.norm.parameters()]
    layers = [lowest, *([*layer.parameters()] for layer in body.layers)]
    for depth, parameters in enumerate(reversed(layers)):
        groups.append({"params": parameters, "peak": _RATE * _LOWER_LAYER_SHARE**depth})
    return torch.optim.AdamW(groups, weight_decay=0.02, fused=True)


def descend(network: nn.Module, optimiser: torch.optim.AdamW, loss: Tensor, done: float) -> None:
    """One step. `done` is the share of the training that is over."""
    for group in optimiser.param_groups:
        group["lr"] = group["peak"] * min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
    optimiser.zero_grad()
    loss.backward()
    torch.nn.utils.clip_grad_norm_(network.parameters(), 2)
    optimiser.step()


def export(
    network: nn.Module, inputs: Mapping[str, Tensor], outputs: Sequence[str], path: Path
) -> None:
    """With 8-bit weights, kept to 7 so that a processor without VNNI does not overflow."""
    with tempfile.TemporaryDirectory() as scratch:
        exact = Path(scratch, "exact.onnx")
        torch.onnx.export(
            network.eval(),
            tuple(inputs.values()),
            exact,
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes={"ids": {1: "tokens"}},
            opset_version=17,
            dynamo=False,
        )
        quantize_dynamic(
            exact,
            path,
            op_types_to_quantize=["MatMul", "Gather"],
            per_channel=True,
            reduce_range=True,
            weight_type=QuantType.QInt8,
        )
