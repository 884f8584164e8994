"""MiniLM with the triage encoder's heads, in PyTorch, and its export to ONNX."""

from pathlib import Path

import torch
from torch import Tensor, nn

from clinicline.models.triage_encoder import MAX_TOKENS, TOKEN_HEADS, WINDOW_HEADS
from clinicline.tools.train import minilm

_TERMS_SHARE = 0.5


class Network(nn.Module):
    """The level and topic see the tokens only through `weights`, which so name the words used."""

    def __init__(self) -> None:
        super().__init__()
        self.body = minilm.MiniLm(minilm.ENGLISH, MAX_TOKENS + 2)
        sizes = {name: len(tags) for name, tags in (TOKEN_HEADS | WINDOW_HEADS).items()}
        self.heads = nn.ModuleDict(
            {name: nn.Linear(minilm.WIDTH, size) for name, size in (sizes | {"weights": 1}).items()}
        )

    def forward(self, ids: Tensor) -> dict[str, Tensor]:
        """Logits, by head. An id of 0 is padding."""
        states = self.body(ids)
        logits = {name: self.heads[name](states) for name in TOKEN_HEADS}
        weights = self.heads["weights"](states)[..., 0] + (ids == 0) * minilm.MASKED
        gist = self.body.dropout((weights.softmax(-1)[..., None] * states).sum(1))
        return logits | {
            "level": self.heads["level"](gist),
            "topic": self.heads["topic"](gist),
            "answer": self.heads["answer"](states[:, 0]),
            "daily": self.heads["daily"](states[:, 0]),
            "weights": weights,
        }


class _Probabilities(nn.Module):
    def __init__(self, network: nn.Module, terms: nn.Module) -> None:
        super().__init__()
        self.network = network
        self.terms = terms

    def forward(self, ids: Tensor) -> list[Tensor]:
        logits = self.network(ids)
        logits["level"] = logits["level"].lerp(self.terms(ids), _TERMS_SHARE)
        return [each.softmax(-1) for each in logits.values()]


def export(network: nn.Module, terms: nn.Module, path: Path) -> None:
    inputs = {"ids": torch.ones(1, 8, dtype=torch.long)}
    outputs = [*TOKEN_HEADS, *WINDOW_HEADS, "weights"]
    minilm.export(_Probabilities(network, terms), inputs, outputs, path)
