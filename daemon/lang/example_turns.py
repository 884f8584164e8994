"""Reads the example turns in config/lang/<code>/turns, whose README gives the format."""

import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from clinicline.config import SHIPPED, ConfigError
from clinicline.models.turn_labels import ANSWERS, LABELS, QUESTIONS, TAGS, Context

ANY = "any"
_HELD_OUT_ONE_IN = 20
_HEADING = re.compile(r"## (\w+):(.*)")
_OWN_LABELS = re.compile(r"(?: \+\w+)*$")
_MARKS = re.compile(r"(\[[^][|{}]+\|\w+\]|[{}])")


@dataclass(frozen=True)
class Piece:
    text: str
    tag: str = "none"
    is_question: bool = False


@dataclass(frozen=True)
class Example:
    context: str
    labels: frozenset[str]
    pieces: tuple[Piece, ...]

    @property
    def text(self) -> str:
        return "".join(piece.text for piece in self.pieces)

    @property
    def is_held_out(self) -> bool:
        """From training, so that the model's confidence can be calibrated on it."""
        return zlib.crc32(self.text.lower().encode()) % _HELD_OUT_ONE_IN == 0

    @property
    def answer(self) -> str:
        return next((each for each in ANSWERS if each in self.labels), ANSWERS[0])


def folder_of(language: str) -> Path:
    return SHIPPED / "lang" / language / "turns"


def _pieces(text: str, *, asks: bool) -> Iterator[Piece]:
    is_question = asks and "{" not in text
    for part in filter(None, _MARKS.split(text)):
        if part in "{}":
            is_question = part == "{"
        elif _MARKS.fullmatch(part):
            words, tag = part[1:-1].split("|")
            if tag not in TAGS:
                raise ValueError(f"{tag} is not a tag")
            yield Piece(words, tag, is_question)
        elif re.search(r"[][|+]", part):
            raise ValueError("a span is not [words|tag], or a +label is not at the end")
        else:
            yield Piece(part, is_question=is_question)


def _example(context: str, shared: list[str], line: str) -> Example:
    text = _OWN_LABELS.sub("", line)
    labels = frozenset([*shared, *line[len(text) :].replace("+", "").split()])
    if context not in (ANY, *Context):
        raise ValueError(f"{context!r} is not a heading")
    if unknown := labels - {*LABELS, *ANSWERS}:
        raise ValueError(f"{min(unknown)} is not a label")
    if len(labels & {*ANSWERS}) > 1:
        raise ValueError("a turn has at most one answer")
    return Example(context, labels, tuple(_pieces(text, asks=bool(labels & {*QUESTIONS}))))


def read_examples(path: Path) -> list[Example]:
    """Raises ConfigError, which names every line that is wrong."""
    examples = []
    problems = []
    context = ""
    shared: list[str] = []
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        if heading := _HEADING.fullmatch(line.strip()):
            context = heading[1]
            shared = heading[2].split()
        elif line.strip() and not line.startswith("#"):
            try:
                examples.append(_example(context, shared, line.strip()))
            except ValueError as error:
                problems.append(f"{path}:{number}: {error}.")
    if problems:
        raise ConfigError("\n".join(problems))
    return examples


def all_examples(language: str) -> list[Example]:
    paths = sorted(folder_of(language).glob("*.txt"))
    return [example for path in paths for example in read_examples(path)]
