"""Trains a language's passage encoder: python -m clinicline.tools.train.passages."""

import random
import re
import time
from collections.abc import Sequence
from pathlib import Path

import click
import torch
from torch import Tensor, nn
from torch.nn import functional

from clinicline.config import SHIPPED, read_toml
from clinicline.daemon.settings.content.page_markup import as_sentence
from clinicline.models import passage_encoder
from clinicline.models.passage_encoder import ANSWERS_FROM, MAX_TOKENS, PassageTokenizer
from clinicline.tools.train import minilm
from clinicline.tools.train.passages.examples import Entry, Faq, all_faqs

_PASSAGES = 26  # in a step
_QUESTIONS_EACH = 2
_UNANSWERED = 5
_SHARPNESS = 20
# It must keep what it knew of words that no example has.
_RATE_SHARE = 0.5
_HEADLESS_SHARE = 0.1
_UNPUNCTUATED_SHARE = 0.2


class Network(nn.Module):
    def __init__(self, base: str) -> None:
        super().__init__()
        self.body = minilm.MiniLm(base, MAX_TOKENS + 2)

    def forward(self, ids: Tensor) -> Tensor:
        return functional.normalize((self.body(ids) * (ids != 0)[..., None]).sum(1), dim=-1)


def _vectors(network: Network, tokenizer: PassageTokenizer, texts: Sequence[str]) -> Tensor:
    """The short and the long are run apart, so that little is padding."""
    rows = list(map(tokenizer.ids, texts))
    order = torch.tensor(list(map(len, rows))).argsort()
    parts = [network(minilm.padded([rows[at] for at in part], 0)) for part in order.chunk(3)]
    return torch.cat(parts)[order.argsort()]


def _as_written(entry: Entry) -> str:
    is_headless = random.random() < _HEADLESS_SHARE
    return entry.text if is_headless else f"{as_sentence(entry.heading)} {entry.text}"


def _as_heard(question: str) -> str:
    return re.sub(r"[.,?!]", "", question) if random.random() < _UNPUNCTUATED_SHARE else question


def _loss(network: Network, tokenizer: PassageTokenizer, faq: Faq) -> Tensor:
    """Some of one page, against its own questions and some that it does not answer."""
    entries = random.sample(faq.entries, _PASSAGES)
    asked = [
        (question, at)
        for at, entry in enumerate(entries)
        for question in random.sample(entry.questions, _QUESTIONS_EACH)
    ]
    left_out = [random.choice(each.questions) for each in faq.entries if each not in entries]
    for unanswered in (faq.unanswered, left_out):
        asked += [(question, _PASSAGES) for question in random.sample(unanswered, _UNANSWERED)]
    questions = _vectors(network, tokenizer, [_as_heard(question) for question, _ in asked])
    passages = _vectors(network, tokenizer, list(map(_as_written, entries)))
    closeness = functional.pad(questions @ passages.T, (0, 1), value=ANSWERS_FROM)
    answers = torch.tensor([at for _, at in asked])
    return functional.cross_entropy(_SHARPNESS * closeness, answers, label_smoothing=0.02)


@click.command()
@click.option("--language", default="en")
@click.option("--epochs", default=20)
@click.option("--seed", default=0)
@click.option("--output", type=Path, help="By default, the language's file in models/passages.")
def main(language: str, epochs: int, seed: int, output: Path | None) -> None:
    random.seed(seed)
    torch.manual_seed(seed)
    output = output or passage_encoder.FOLDER / language / "model.onnx"
    output.parent.mkdir(parents=True, exist_ok=True)
    network = Network(read_toml(SHIPPED / "lang" / language / "language.toml")["encoder"]).train()
    tokenizer = PassageTokenizer(language)
    faqs = all_faqs(language)
    optimiser = minilm.optimiser_for(network.body, nn.Identity())
    for group in optimiser.param_groups:
        group["peak"] *= _RATE_SHARE
    began = time.monotonic()
    for epoch in range(epochs):
        total = 0.0
        for step, faq in enumerate(random.sample(faqs, len(faqs))):
            loss = _loss(network, tokenizer, faq)
            minilm.descend(network, optimiser, loss, (epoch + step / len(faqs)) / epochs)
            total += loss.item() / len(faqs)
        click.echo(f"Epoch {epoch + 1}, after {time.monotonic() - began:.0f} s: loss {total:.3f}")
    minilm.export(network, {"ids": torch.ones(1, 8, dtype=torch.long)}, ["vector"], output)


if __name__ == "__main__":
    main()
