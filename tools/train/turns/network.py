"""MiniLM with the turn encoder's heads, in PyTorch, and its export to ONNX."""

from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn

from clinicline.models.turn_encoder import MAX_TOKENS
from clinicline.models.turn_labels import ANSWERS, LABELS, TAGS, Context
from clinicline.tools.train import minilm

# Most labels are rare, and training would otherwise spend its first steps on finding that out.
_RARE = -5


class Logits(NamedTuple):
    labels: Tensor
    answer: Tensor
    tags: Tensor
    question: Tensor


class _Heads(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.context = nn.Embedding.from_pretrained(
            torch.zeros(len(Context), minilm.WIDTH), freeze=False
        )
        self.overall = nn.Linear(minilm.WIDTH, len(LABELS))
        self.somewhere = nn.Linear(minilm.WIDTH, len(LABELS), bias=False)
        self.answer = nn.Linear(2 * minilm.WIDTH, len(ANSWERS))
        self.tags = nn.Linear(minilm.WIDTH, len(TAGS))
        self.question = nn.Linear(minilm.WIDTH, 1)
        nn.init.constant_(self.overall.bias, _RARE)


class Network(nn.Module):
    """A label also scores by its best token, so that a long story does not drown a request."""

    def __init__(self, base: str) -> None:
        super().__init__()
        self.body = minilm.MiniLm(base, MAX_TOKENS + 2)
        self.heads = _Heads()

    def forward(self, ids: Tensor, context: Tensor) -> Logits:
        heads = self.heads
        states = self.body.dropout(self.body(ids, heads.context(context)[:, None]))
        is_word = (ids != 0)[..., None].float()
        mean = (states * is_word).sum(1) / is_word.sum(1)
        best = (heads.somewhere(states) + (1 - is_word) * minilm.MASKED).amax(1)
        return Logits(
            heads.overall(mean) + best,
            heads.answer(torch.cat([states[:, 0], mean], -1)),
            heads.tags(states),
            heads.question(states)[..., 0],
        )


class _Probabilities(nn.Module):
    def __init__(self, network: nn.Module, temperatures: tuple[float, float]) -> None:
        super().__init__()
        self.network = network
        self.temperatures = temperatures

    def forward(self, ids: Tensor, context: Tensor) -> list[Tensor]:
        labels, answer, tags, question = self.network(ids, context)
        return [
            (labels / self.temperatures[0]).sigmoid(),
            (answer / self.temperatures[1]).softmax(-1),
            tags.softmax(-1),
            question.sigmoid(),
        ]


def export(network: nn.Module, temperatures: tuple[float, float], path: Path) -> None:
    """`temperatures` calibrate the labels and the answer."""
    inputs = {"ids": torch.ones(1, 8, dtype=torch.long), "context": torch.zeros(1).long()}
    minilm.export(_Probabilities(network, temperatures), inputs, Logits._fields, path)
