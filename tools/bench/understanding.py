"""How well the assistant reads fields, and what a turn costs late in a call."""

import json
import statistics
import time
from collections import Counter, defaultdict
from datetime import datetime
from pathlib import Path

import click

from clinicline.daemon.back_office.text_calls import TextCalls
from clinicline.daemon.lang.example_turns import ANY, all_examples
from clinicline.daemon.settings.snapshot import Snapshot, load_snapshot
from clinicline.daemon.store.database import scratch_copy
from clinicline.daemon.triage.cases import TriageCase
from clinicline.models.turn_labels import QUESTIONS, REQUESTS, Context
from clinicline.tools.admin.field_reader import FieldReader
from clinicline.tools.bench.corpus import rows_of

_PARTS = ("turns", "replies", "fields", "births", "long")
_CONFIDENCES = (0.15, 0.6, 0.8, 0.95)
_DAY_OF_THE_DIALOGUES = datetime.fromisoformat("2019-03-01T09:00")
_MONDAY = datetime.fromisoformat("2027-03-01T09:00")
# One turn every five seconds for fifteen minutes.
_LONG_CALL_TURNS = 180
_ROUND = (
    "I need to book a visit for my sore knee",
    "Thursday morning",
    "Is there anything later?",
    "Never mind",
    "When is my next appointment?",
    "Could you repeat that?",
)


def _fields(snapshot: Snapshot, public: Path) -> None:
    for field in ("date", "time"):
        reader = FieldReader(snapshot, field, _DAY_OF_THE_DIALOGUES)
        right = [
            reader.read(TriageCase(text=row["text"]))["value"] in act["canonical_values"]
            for row in rows_of(public / "appointment_turns.jsonl")
            for act in row["acts"]
            if act["act"] == "INFORM" and act.get("slot") == f"appointment_{field}"
        ]
        click.echo(f"Appointment {field}s: {sum(right)} of {len(right)}")


def _replies(snapshot: Snapshot, public: Path) -> None:
    """A yes or a no must be read as such, and nothing else may be."""
    reader = FieldReader(snapshot, "confirm", _MONDAY)
    read = defaultdict[str, Counter[object]](Counter)
    for row in rows_of(public / "replies.jsonl"):
        read[row["label"]][reader.read(TriageCase(text=row["text"]))["value"]] += 1
    for label, counts in read.items():
        click.echo(
            f"Replies, {label}: {counts[True]} yes, {counts[False]} no, {counts[None]} neither"
        )


def _turns(snapshot: Snapshot) -> None:
    """On the example turns that were held out of training."""
    language = TextCalls(snapshot).language
    language.warm_up()
    examples = [each for each in all_examples("en") if each.is_held_out and each.context != ANY]
    costs = []
    by_confidence = defaultdict[float, list[bool]](list)
    for example in examples:
        began = time.perf_counter()
        chances = language.read(example.text, Context(example.context)).labels
        costs.append((time.perf_counter() - began) * 1000)
        for name in (*REQUESTS, *QUESTIONS):
            if floor := max((each for each in _CONFIDENCES if chances[name] >= each), default=0):
                by_confidence[floor].append(name in example.labels)
    centiles = statistics.quantiles(costs, n=100)
    click.echo(
        f"Reading {len(costs)} turns: median {centiles[49]:.1f} ms, p99 {centiles[98]:.1f} ms"
    )
    for floor, right in sorted(by_confidence.items()):
        click.echo(f"  Confidence from {floor}: {sum(right)} of {len(right)} right")


def _births(snapshot: Snapshot, public: Path) -> None:
    """The truth is the corpus's own transcript, read as text."""
    reader = FieldReader(snapshot, "birth_date", _MONDAY)
    right = []
    for row in rows_of(public / "an4" / "manifest.jsonl"):
        if row["label"] == "date_of_birth":
            truth = reader.read(TriageCase(text=row["text"]))["value"]
            heard = reader.read(TriageCase(audio=public / "an4" / row["path"]))
            right.append(truth is not None and heard["value"] == truth)
            if not right[-1]:
                click.echo(f"  {row['text']}: {json.dumps(heard)}")
    click.echo(f"Spoken birth dates: {sum(right)} of {len(right)}")


def _long_call(snapshot: Snapshot) -> None:
    call = TextCalls(snapshot).call(scratch_copy(None), _MONDAY)
    costs = []
    for text in ("When is my appointment?", "Ruth Alvarez, March 14th 1948", "Yes"):
        call.hear(text)
    for turn in range(_LONG_CALL_TURNS):
        began = time.perf_counter()
        if call.hear(_ROUND[turn % len(_ROUND)])["outcome"]:
            raise click.ClickException(f"The long call ended at turn {turn}.")
        costs.append((time.perf_counter() - began) * 1000)
    fifth = _LONG_CALL_TURNS // 5
    means = [f"{statistics.mean(costs[at : at + fifth]):.1f}" for at in range(0, len(costs), fifth)]
    click.echo(f"Mean ms a turn, by fifths of {len(costs)} turns: {', '.join(means)}")


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(_PARTS))
@click.option(
    "--public",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder of public data sets. Without it, replies, fields and births are left out.",
)
def main(parts: tuple[str, ...], public: Path | None) -> None:
    snapshot = load_snapshot(None, demo=True)
    parts = parts or _PARTS
    if "turns" in parts:
        _turns(snapshot)
    if "replies" in parts and public:
        _replies(snapshot, public)
    if "fields" in parts and public:
        _fields(snapshot, public)
    if "births" in parts and public:
        _births(snapshot, public)
    if "long" in parts:
        _long_call(snapshot)


if __name__ == "__main__":
    main()
