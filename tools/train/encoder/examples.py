"""Reads and writes the training examples. config/examples/README.md gives their format."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from clinicline.config import SHIPPED
from clinicline.daemon.lang import example_turns
from clinicline.daemon.settings.snapshot import load_snapshot
from clinicline.daemon.triage.cases import read_labelled
from clinicline.daemon.triage.own_examples import TOPICS
from clinicline.models.triage_encoder import TOKEN_HEADS, WINDOW_HEADS
from clinicline.models.turn_labels import Context

FOLDER = SHIPPED / "examples"
REASON = "!"
NO_LABEL = "-"
_LABELS = {NO_LABEL, *WINDOW_HEADS["level"], *WINDOW_HEADS["answer"]}
_TOPICS = {"", *WINDOW_HEADS["topic"], *WINDOW_HEADS["daily"]}
_TAGS = {REASON}.union(*TOKEN_HEADS.values())
_OF_HEALTH = {"symptom", "clinical", "professional", "critical_result", "all_visits", "out"}
_MAY_BE_OF_HEALTH = (Context.REASON, Context.DETAIL, Context.IDENTITY, Context.MEDICATION)
_FEWEST_WORDS = 5
_MARK = re.compile(r"\[([^][|]+)(?:\|([^][|]*))?]")


@dataclass(frozen=True)
class Piece:
    """Some of an example's text. It has tags, perhaps none, only if it is marked."""

    text: str
    tags: frozenset[str] | None = None


@dataclass(frozen=True)
class Example:
    label: str
    topic: str
    pieces: tuple[Piece, ...]
    is_marked: bool = True

    @property
    def text(self) -> str:
        return "".join(piece.text for piece in self.pieces)

    @property
    def marks(self) -> list[frozenset[str]]:
        return [piece.tags for piece in self.pieces if piece.tags is not None]

    @property
    def line(self) -> str:
        return f"{self.label} {self.topic}".strip() + " | " + "".join(map(_written, self.pieces))


def _written(piece: Piece) -> str:
    if piece.tags is None:
        return piece.text
    return f"[{piece.text}|{' '.join(sorted(piece.tags))}]" if piece.tags else f"[{piece.text}]"


def _parse(line: str) -> Example:
    heading, _, text = line.partition(" | ")
    label, _, topic = heading.partition(" ")
    pieces = []
    end = 0
    for mark in _MARK.finditer(text):
        pieces += [
            Piece(text[end : mark.start()]),
            Piece(mark[1], frozenset((mark[2] or "").split())),
        ]
        end = mark.end()
    example = Example(label, topic, (*pieces, Piece(text[end:])))
    if label not in _LABELS or topic not in _TOPICS:
        raise ValueError(f'"{heading}" is not a label and a topic')
    if re.search(r"[][|]", example.text) or not _TAGS.issuperset(frozenset().union(*example.marks)):
        raise ValueError("a mark is not closed, or has an unknown tag")
    return example


def read_marked(path: Path) -> Iterator[Example]:
    for number, line in enumerate(path.read_text("utf-8").splitlines(), 1):
        if line.strip() and not line.startswith("#"):
            try:
                yield _parse(line.strip())
            except ValueError as error:
                raise ValueError(f"{path}, line {number}: {error}.") from None


def read_unmarked(path: Path) -> Iterator[Example]:
    for case in read_labelled(path):
        topic = "" if case.level == "routine" else TOPICS.get(case.topic, "")
        yield Example(case.level, topic, (Piece(case.text or ""),), is_marked=False)


def errands() -> Iterator[Example]:
    """The front desk's own turns. Without them, "I won't be there" sounds like a farewell."""
    rules = load_snapshot(None).rulebook.reader
    for turn in example_turns.all_examples("en"):
        if turn.is_held_out or len(turn.text.split()) < _FEWEST_WORDS:
            continue
        # Nobody has given them a level, so any that may deserve one is left out.
        is_tagged = any(piece.tag in ("reason", "drug") for piece in turn.pieces)
        is_of_health = is_tagged or turn.labels & _OF_HEALTH or turn.context in _MAY_BE_OF_HEALTH
        if not (is_of_health or rules.read(turn.text, "").mentions):
            yield Example("routine", "", (Piece(turn.text),), is_marked=False)


def all_examples() -> list[Example]:
    marked = (each for path in sorted(FOLDER.glob("*.txt")) for each in read_marked(path))
    unmarked = (each for path in sorted(FOLDER.glob("*.jsonl")) for each in read_unmarked(path))
    return [*marked, *unmarked, *errands()]
