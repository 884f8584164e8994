"""The clinic's pages, written for us or pasted from a website, as passages to read aloud."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from clinicline.config import ConfigError, read_text
from clinicline.daemon.lang.en.web_pages import PAGE_TITLE
from clinicline.daemon.settings.content.page_layout import settled
from clinicline.daemon.settings.content.page_lines import LineKind, PageLine, read_lines
from clinicline.daemon.settings.content.page_markup import as_sentence, split_sentences

FOLDER = "practice"
SUFFIXES = (".md", ".txt")
MAX_PASSAGES = 2000
_MAX_WORDS = 70
_MAX_QUESTIONS = 10


@dataclass(frozen=True)
class Passage:
    file: str
    heading: str
    text: str
    questions: tuple[str, ...] = ()  # ways that callers ask for it; never read aloud
    topic: str = ""  # the heading above, where its own is a question


@dataclass
class _Answer:
    heading: str
    topic: str = ""
    lines: list[PageLine] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)


def _answers(lines: list[PageLine], name: str) -> Iterator[_Answer]:
    asked = {line.text for line in lines if line.kind is LineKind.QUESTION}
    topic = ""
    answer = _Answer(name)
    # Above a website's first question are its menus and its welcome.
    if len(asked) < 2:
        yield answer
    for line in lines:
        if line.kind is LineKind.QUESTION:
            answer = _Answer(line.text, topic)
            yield answer
        elif line.kind is LineKind.HEADING:
            answer = _Answer(line.text)
            is_page_title = asked and PAGE_TITLE.search(line.text)
            topic = "" if is_page_title else line.text
            if not is_page_title:
                yield answer
        elif line.kind is LineKind.END:
            answer = _Answer("")
        elif line.kind is not LineKind.LISTED_QUESTION:
            answer.lines.append(line)
        elif line.text not in asked:
            answer.questions.append(line.text)


def _sentences(lines: list[PageLine]) -> list[str]:
    found: list[str] = []
    for kind, run in groupby(lines, lambda line: line.kind):
        texts = [line.text for line in run]
        if kind is LineKind.ITEM and not any(re.search(r"[.!?]$|: ", text) for text in texts):
            lead_in = [found.pop()] if found and found[-1].endswith(":") else []
            found.append(" ".join([*lead_in, ", ".join(text.rstrip(",;") for text in texts)]))
        else:
            found += [sentence for text in texts for sentence in split_sentences(text)]
    return list(filter(None, map(as_sentence, found)))


def _in_short_pieces(sentences: list[str]) -> Iterator[str]:
    piece: list[str] = []
    for sentence in sentences:
        if piece and len(piece) + len(sentence.split()) > _MAX_WORDS:
            yield " ".join(piece)
            piece = []
        piece += sentence.split()
    if piece:
        yield " ".join(piece)


def _passages(path: Path) -> Iterator[Passage]:
    lines = list(settled(list(read_lines(read_text(path)))))
    for answer in list(_answers(lines, path.stem)):
        questions = tuple(answer.questions[:_MAX_QUESTIONS])
        for piece in _in_short_pieces(_sentences(answer.lines)):
            yield Passage(path.name, answer.heading, piece, questions, answer.topic)


def page_files(folder: Path) -> list[Path]:
    """Hidden files are an editor's or a Mac's, and hold no page."""
    paths = (path for path in folder.rglob("[!.]*") if path.suffix.lower() in SUFFIXES)
    return sorted(path for path in paths if path.is_file())


def read_pages(folder: Path) -> tuple[Passage, ...]:
    passages = tuple(passage for path in page_files(folder) for passage in _passages(path))
    if len(passages) > MAX_PASSAGES:
        raise ConfigError(f"{folder}: more than {MAX_PASSAGES} passages. Remove some.")
    return passages


def load_pages(config_folder: Path) -> tuple[Passage, ...]:
    return read_pages(config_folder / FOLDER)
