"""Trains the triage encoder on config/examples: python -m clinicline.tools.train.encoder."""

import random
import time
from collections import Counter
from pathlib import Path

import click
import torch
from torch import Tensor
from torch.nn import functional
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from clinicline.models import triage_encoder
from clinicline.models.triage_encoder import CLOSING_TOKEN, OPENING_TOKEN, TOKEN_HEADS, WINDOW_HEADS
from clinicline.tools.train import minilm
from clinicline.tools.train.encoder.examples import REASON, all_examples
from clinicline.tools.train.encoder.network import Network, export
from clinicline.tools.train.encoder.terms import Terms
from clinicline.tools.train.encoder.windows import IGNORED, Window, Windows

_SMOOTHING = 0.02
_LOSS_WEIGHTS = {
    **{"kind": 1.5, "who": 0.4, "when": 0.8, "severity": 0.3, "polarity": 0.8},
    **{"level": 1.0, "topic": 0.5, "answer": 1.0, "daily": 1.5, "weights": 0.2},
}


def _losses(network: Network, batch: list[Window]) -> dict[str, Tensor]:
    """Each is a sum, over a usual number of targets, so that a rare target is not blown up."""
    ids = [[OPENING_TOKEN, *(token.id for token in each.tokens), CLOSING_TOKEN] for each in batch]
    logits = network(minilm.padded(ids, 0))
    losses = {}
    for head in TOKEN_HEADS:
        targets = minilm.padded(
            [[IGNORED, *each.targets(head), IGNORED] for each in batch], IGNORED
        )
        total = functional.cross_entropy(logits[head].transpose(1, 2), targets, reduction="sum")
        losses[head] = total / (minilm.BATCH_TOKENS / (2 if head == "kind" else 6))
    shares = torch.tensor([each.level_shares for each in batch])
    shares = shares.lerp(shares.mean(1, keepdim=True), _SMOOTHING)
    losses["level"] = -(shares * logits["level"].log_softmax(-1)).sum() / 30
    for head in ("topic", "answer", "daily"):
        names = (getattr(each, head) for each in batch)
        targets = torch.tensor([WINDOW_HEADS[head].index(n) if n else IGNORED for n in names])
        losses[head] = functional.cross_entropy(logits[head], targets, reduction="sum") / 30
    reasons = [[0, *(REASON in (token.tags or ()) for token in each.tokens), 0] for each in batch]
    is_reason = minilm.padded(reasons, 0).bool()
    on_reasons = (logits["weights"].softmax(-1) * is_reason).sum(1)[is_reason.any(1)]
    losses["weights"] = -(on_reasons + 1e-4).log().sum() / 30
    return losses


@click.command()
@click.option("--epochs", default=10)
@click.option("--seed", default=0)
@click.option("--output", type=Path, default=triage_encoder.FOLDER / "model.onnx")
def main(epochs: int, seed: int, output: Path) -> None:
    random.seed(seed)
    torch.manual_seed(seed)
    windows = Windows(all_examples(), seed)
    network = Network().train()
    average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(0.96))
    optimiser = minilm.optimiser_for(network.body, network.heads)
    began = time.monotonic()
    for epoch in range(epochs):
        batches = minilm.batches((w for w in windows.epoch() if w.tokens), lambda w: len(w.tokens))
        totals = Counter[str]()
        for step, batch in enumerate(batches):
            losses = _losses(network, batch)
            loss = torch.stack([_LOSS_WEIGHTS[head] * losses[head] for head in losses]).sum()
            minilm.descend(network, optimiser, loss, (epoch + step / len(batches)) / epochs)
            if step % 10 == 0:
                average.update_parameters(network)
            totals.update({head: loss.item() for head, loss in losses.items()})
        means = ", ".join(f"{head} {total / len(batches):.3f}" for head, total in totals.items())
        click.echo(f"Epoch {epoch + 1}, after {time.monotonic() - began:.0f} s: {means}")
    terms = Terms()
    terms.fit([*windows.epoch(), *windows.epoch()])
    export(average.module, terms, output)


if __name__ == "__main__":
    main()
