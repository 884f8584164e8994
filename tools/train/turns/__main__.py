"""Trains a language's turn encoder on its examples: python -m clinicline.tools.train.turns."""

import random
import shutil
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import click
import torch
from huggingface_hub import hf_hub_download
from torch import Tensor
from torch.nn import functional

from clinicline.config import SHIPPED, read_toml
from clinicline.daemon.lang.example_turns import ANY, Example, Piece, all_examples
from clinicline.models import turn_encoder
from clinicline.models.turn_encoder import MAX_TOKENS, TurnTokenizer
from clinicline.models.turn_labels import ANSWERS, LABELS, TAGS, Context
from clinicline.tools.train import minilm
from clinicline.tools.train.passages.examples import all_faqs
from clinicline.tools.train.turns.network import Logits, Network, export
from clinicline.tools.train.turns.variations import Variations

_IGNORED = -100
_USUAL_TURNS = 50  # in a batch
# Of the questions to example pages, in each epoch. With all, requests would sound like questions.
_FAQ_SHARE = 0.25


@dataclass(frozen=True)
class Row:
    example: Example
    ids: list[int]
    pieces: list[Piece]  # the one that each token is in


def _row(example: Example, tokenizer: TurnTokenizer) -> Row:
    ids, offsets = tokenizer.split(example.text)
    owners = [piece for piece in example.pieces for _ in piece.text]
    pieces = [owners[end - 1] for _, end in offsets[:MAX_TOKENS]]
    return Row(example, tokenizer.framed(ids[:MAX_TOKENS]), pieces)


def _logits(network: Network, batch: Sequence[Row]) -> Logits:
    contexts = [list(Context).index(Context(row.example.context)) for row in batch]
    logits: Logits = network(minilm.padded([row.ids for row in batch], 0), torch.tensor(contexts))
    return logits


def _labels(batch: Sequence[Row]) -> Tensor:
    return torch.tensor([[float(name in row.example.labels) for name in LABELS] for row in batch])


def _answers(batch: Sequence[Row]) -> Tensor:
    return torch.tensor([ANSWERS.index(row.example.answer) for row in batch])


def _by_token(batch: Sequence[Row], target: Callable[[Piece], int]) -> Tensor:
    rows = [[_IGNORED, *map(target, row.pieces), _IGNORED] for row in batch]
    return minilm.padded(rows, _IGNORED)


def _loss(network: Network, batch: Sequence[Row]) -> Tensor:
    logits = _logits(network, batch)
    tags = _by_token(batch, lambda piece: TAGS.index(piece.tag))
    asks = _by_token(batch, lambda piece: int(piece.is_question))
    is_word = asks != _IGNORED
    binary = functional.binary_cross_entropy_with_logits
    of_turns = binary(logits.labels, _labels(batch), reduction="sum")
    of_turns += functional.cross_entropy(logits.answer, _answers(batch), reduction="sum")
    of_tokens = functional.cross_entropy(logits.tags.transpose(1, 2), tags, reduction="sum")
    of_tokens += 0.2 * binary(logits.question[is_word], asks[is_word].float(), reduction="sum")
    return of_turns / _USUAL_TURNS + 3 * of_tokens / minilm.BATCH_TOKENS


def _calibrate(network: Network, held_out: Sequence[Row]) -> tuple[float, float]:
    """The temperatures at which the held-out turns are likeliest."""
    with torch.no_grad():
        logits = _logits(network.eval(), held_out)
    labels = _labels(held_out)
    answers = _answers(held_out)
    all_right = ((logits.labels > 0) == labels.bool()).all(1).float().mean()
    answer_right = (logits.answer.argmax(1) == answers).float().mean()
    click.echo(f"  held out: every label right {all_right:.1%}, answer right {answer_right:.1%}")
    choices = [step / 20 for step in range(10, 61)]
    binary = functional.binary_cross_entropy_with_logits
    return (
        min(choices, key=lambda t: binary(logits.labels / t, labels).item()),
        min(choices, key=lambda t: functional.cross_entropy(logits.answer / t, answers).item()),
    )


@click.command()
@click.option("--language", default="en")
@click.option("--epochs", default=8)
@click.option("--seed", default=0)
@click.option("--output", type=Path, help="A folder. By default, the language's in models/turns.")
def main(language: str, epochs: int, seed: int, output: Path | None) -> None:
    random.seed(seed)
    torch.manual_seed(seed)
    base = read_toml(SHIPPED / "lang" / language / "language.toml")["encoder"]
    output = output or turn_encoder.FOLDER / language
    output.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(hf_hub_download(base, "tokenizer.json"), output / "tokenizer.json")
    tokenizer = TurnTokenizer(output)
    examples = all_examples(language)
    held_out = [
        _row(each, tokenizer) for each in examples if each.is_held_out and each.context != ANY
    ]
    drugs = read_toml(SHIPPED / "drugs.toml")["drug"]
    names = [said for name, drug in drugs.items() for said in (name, *drug.get("brands", ()))]
    turns = [each for each in examples if not each.is_held_out]
    asked = [
        Example(Context.OPEN, frozenset(["ask_other"]), (Piece(question, is_question=True),))
        for faq in all_faqs(language)
        for question in faq.questions
    ]
    network = Network(base)
    optimiser = minilm.optimiser_for(network.body, network.heads)
    began = time.monotonic()
    for epoch in range(epochs):
        variations = Variations(turns + random.sample(asked, int(_FAQ_SHARE * len(asked))), names)
        rows = [_row(each, tokenizer) for each in variations.epoch()]
        batches = minilm.batches(rows, lambda row: len(row.pieces))
        network.train()
        for step, batch in enumerate(batches):
            done = (epoch + step / len(batches)) / epochs
            minilm.descend(network, optimiser, _loss(network, batch), done)
        click.echo(f"Epoch {epoch + 1}, after {time.monotonic() - began:.0f} s")
        export(network, _calibrate(network, held_out), output / "model.onnx")


if __name__ == "__main__":
    main()
