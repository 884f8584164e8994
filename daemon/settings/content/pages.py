"""The clinic's Markdown pages, cut into passages that can be read aloud."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from clinicline.config import ConfigError, read_text

FOLDER = "practice"
MAX_PASSAGES = 2000
_MAX_WORDS = 70
_MAX_QUESTIONS = 10
_HEADING = re.compile(r" {0,3}#{1,6}\s*(.*?)[\s#]*|\*\*([^*]+)\*\*:?\s*")
_QUESTION = re.compile(r"\s*[-*+•]\s+(.*\?)\s*")
_UNDERLINED = re.compile(r"(?m)^(\S.*)\n[=-]{3,}[ \t]*$")
_MARKUP = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"!\[[^\]]{0,200}\]\([^)]{0,500}\)|<[^>]{0,500}>|^[\s|:=-]+$", ""),
        (r"\[([^\]]{0,200})\]\([^)]{0,500}\)", r"\1"),
        (r"^\s*(?:[-*+•>]|\d+[.)])\s+(.*?)\.?$", r"\1."),
        (r"^\s*\|(.*)\|\s*$", r"\1."),
        (r"\s*\|\s*", ", "),
        (r"[*_`\[\]¡]", ""),
    )
]


@dataclass(frozen=True)
class Passage:
    file: str
    heading: str
    text: str
    questions: tuple[str, ...] = ()  # ways that callers ask for it; never read aloud


def _spoken(line: str) -> str:
    for pattern, replacement in _MARKUP:
        line = pattern.sub(replacement, line)
    return line


def _in_short_pieces(text: str) -> Iterator[str]:
    piece: list[str] = []
    for sentence in re.split(r"(?<=[.!?])(?<!\b[DM][rs]\.)\s+", text):
        if piece and len(piece) + len(sentence.split()) > _MAX_WORDS:
            yield " ".join(piece)
            piece = []
        piece += sentence.split()
    if piece:
        yield " ".join(piece)


def _passages(path: Path) -> Iterator[Passage]:
    sections: list[tuple[str, list[str], list[str]]] = [(path.stem, [], [])]
    text = re.sub(r"(?s)<!--.*?(?:-->|\Z)|\A---\n.*?\n---\n", "", read_text(path))
    for line in _UNDERLINED.sub(r"# \1", text).splitlines():
        if heading := _HEADING.fullmatch(line.strip()[:300]):
            sections.append((_spoken(heading[1] or heading[2] or "").rstrip(":"), [], []))
        elif question := _QUESTION.fullmatch(line):
            sections[-1][2].append(_spoken(question[1]))
        else:
            sections[-1][1].append(_spoken(line.strip()))
    for title, lines, questions in sections:
        for piece in _in_short_pieces(" ".join(lines)):
            yield Passage(path.name, title, piece, tuple(questions[:_MAX_QUESTIONS]))


def load_pages(folder: Path) -> tuple[Passage, ...]:
    files = sorted(path for path in (folder / FOLDER).rglob("*") if path.suffix.lower() == ".md")
    passages = tuple(passage for path in files for passage in _passages(path))
    if len(passages) > MAX_PASSAGES:
        raise ConfigError(f"{folder / FOLDER}: more than {MAX_PASSAGES} passages. Remove some.")
    return passages
