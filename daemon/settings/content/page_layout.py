"""Decides the lines of a page whose kind depends on their neighbours."""

import re
from collections.abc import Iterator
from itertools import groupby, takewhile

from clinicline.daemon.settings.content.page_lines import LineKind, PageLine
from clinicline.daemon.settings.content.page_markup import split_sentences

_BODY = (LineKind.TEXT, LineKind.ITEM, LineKind.ROW, LineKind.FRAGMENT)
_END = PageLine(LineKind.END)
# With this many words in lower case, it is a sentence that lacks its full stop.
_SENTENCE_WORDS = 3


def _as(kind: LineKind, lines: list[PageLine]) -> list[PageLine]:
    return [PageLine(kind, line.text) for line in lines]


def _is_prose(line: PageLine) -> bool:
    return sum(word.islower() for word in line.text.split()) >= _SENTENCE_WORDS


def _may_be_title(line: PageLine) -> bool:
    return line.text[0].isupper() and not re.search(r"[\d:]", line.text) and not _is_prose(line)


def _fragments(run: list[PageLine], before: PageLine, after: LineKind) -> list[PageLine]:
    """Short lines are a list if something leads into them, and otherwise a title or a menu."""
    *rest, last = run
    title = _as(LineKind.HEADING, [last])
    is_title = _may_be_title(last) and after is LineKind.QUESTION
    if before.kind is LineKind.QUESTION or before.text.endswith(":"):
        if rest and is_title and last.follows_gap and not (len(rest) > 1 and rest[-1].follows_gap):
            return _as(LineKind.ITEM, rest) + title
        return _as(LineKind.ITEM, run)
    if is_title:
        return _as(LineKind.TEXT, list(takewhile(_is_prose, rest))) + title
    if before.kind is LineKind.HEADING or after is LineKind.LISTED_QUESTION:
        return _as(LineKind.ITEM, run)
    if _may_be_title(last) and after in _BODY:
        return title
    if not any(map(_may_be_title, run)):
        return _as(LineKind.TEXT, run)
    # Such as a day on each line, under "Hours".
    values = list(takewhile(lambda line: ": " in line.text, reversed(run)))
    if 1 < len(values) < len(run):
        return _as(LineKind.HEADING, [run[-len(values) - 1]]) + _as(LineKind.ITEM, values[::-1])
    return [_END]


def _questions(run: list[PageLine], after: LineKind) -> Iterator[PageLine]:
    """ "Parking is free. Need directions?" is an answer, as no answer follows it."""
    for line in run:
        is_answered = line is run[-1] and after in _BODY
        if not is_answered and len(split_sentences(line.text)) > 1:
            yield PageLine(LineKind.TEXT, line.text)
        else:
            yield line


def settled(lines: list[PageLine]) -> Iterator[PageLine]:
    runs = [list(run) for _, run in groupby(lines, lambda line: line.kind)]
    for before, run, after in zip([[_END], *runs], runs, [*runs[1:], [_END]], strict=False):
        kind = run[0].kind
        if kind is LineKind.FRAGMENT:
            yield from _fragments(run, before[-1], after[0].kind)
        elif kind is LineKind.QUESTION:
            yield from _questions(run, after[0].kind)
        elif kind is LineKind.LISTED_QUESTION and len(run) == 1 and after[0].kind in _BODY:
            yield from _as(LineKind.QUESTION, run)
        else:
            yield from run
