"""Says what each line of a page is. Pasted text has lost its markup, so its shape must tell."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import groupby

from clinicline.daemon.lang.en import web_pages
from clinicline.daemon.settings.content import page_markup as markup
from clinicline.daemon.settings.content.page_tables import cells, is_rule, row_sentences

_LONGEST_HEADING = 300
_LONGEST_LINE = 10_000
_FRAGMENT_WORDS = 8
# A line of this length that stops in mid-sentence was wrapped.
_WRAPPED = range(55, 121)
_UNDERLINED = re.compile(r"(?m)^([^\s|].{0,200}(?<![.!]))\n[=-]{3,}[ \t]*$")
_HEADING = re.compile(r"#{1,6}\s*(.*?)[\s#]*")
_ANCHOR = re.compile(r"\{#[\w-]*\}|\[[#¶]?\]\(#[^()]*\)")
_BOLD = re.compile(r"(\*\*|__)(.+?)\1(.*)")
_MENU = re.compile(r" [|·•>»\u203a/] ")
# The signs that open and close an answer on a website.
_TOGGLES = " +-\u2212\u2013>"


class LineKind(Enum):
    HEADING = auto()
    QUESTION = auto()
    LISTED_QUESTION = auto()  # a sample question, unless an answer follows it
    TEXT = auto()
    ITEM = auto()
    ROW = auto()
    FRAGMENT = auto()  # a few words: a title, an item of a list, or part of a menu
    END = auto()


@dataclass(frozen=True)
class PageLine:
    kind: LineKind
    text: str = ""
    follows_gap: bool = False


def _is_row(line: str) -> bool:
    if line.startswith("|"):
        return True
    first, tab, rest = line.partition("\t")
    is_marker = re.fullmatch(r"\W*|\w{1,3}[.):]", first) or first.endswith("?")
    return bool(tab and rest and not is_marker)


def _continues(before: str, line: str) -> bool:
    before = before.rstrip(_TOGGLES)
    if not (before and line) or before.startswith("#") or _is_row(before) or _is_row(line):
        return False
    labels = (markup.BULLET, markup.NUMBER, web_pages.QUESTION_LABEL, web_pages.ANSWER_LABEL)
    if any(label.match(line) for label in labels) or line.startswith(("#", "**", "[")):
        return False
    if before.endswith((".", "!", "?", ":", "*", ")")):
        return False
    is_prose = line.endswith((".", "!")) or (len(line) in _WRAPPED and "?" not in line)
    return line[0].islower() or (len(before) in _WRAPPED and is_prose)


def _unwrapped(page: str) -> list[str]:
    raw = [line.strip()[:_LONGEST_LINE] for line in page.splitlines()]
    lines: list[str] = []
    is_table = False
    for above, line, below in zip(["", *raw], raw, [*raw[1:], ""], strict=False):
        # A Markdown table need not have bars at its edges.
        is_table = "|" in line and (is_table or is_rule(below))
        if is_table and not line.startswith("|"):
            lines.append(f"|{line}")
        elif _continues(above, line) and len(lines[-1]) < _LONGEST_LINE and not _is_row(lines[-1]):
            lines[-1] += f" {line}"
        else:
            lines.append(line)
    return lines


def _after(label: re.Pattern[str], text: str) -> str:
    found = label.match(text)
    return text[found.end() :] if found else text


def _title(text: str, *, is_question: bool = False) -> PageLine:
    words = _after(markup.NUMBER, markup.plain(_ANCHOR.sub("", text)).strip(_TOGGLES))
    title = _after(web_pages.QUESTION_LABEL, words).rstrip(": ")[:_LONGEST_HEADING]
    if web_pages.FOOTER_HEADING.fullmatch(title):
        return PageLine(LineKind.END)
    if is_question or title.endswith("?") or web_pages.QUESTION_LABEL.match(words):
        return PageLine(LineKind.QUESTION, title)
    return PageLine(LineKind.HEADING, title)


def _text(line: str) -> Iterator[PageLine]:
    if text := markup.spoken(line):
        yield PageLine(LineKind.TEXT, _after(web_pages.ANSWER_LABEL, text))


def _labelled_question(line: str) -> Iterator[PageLine]:
    """Its answer may be on the same line."""
    question, *answer = web_pages.INLINE_ANSWER_LABEL.split(line, maxsplit=1)
    if not answer and not line.rstrip(_TOGGLES).endswith("?"):
        question, *answer = re.split(r"(?<=\?)\s", line, maxsplit=1)
    yield _title(question, is_question=True)
    yield from _text("".join(answer))


def _is_menu(line: str) -> bool:
    parts = _MENU.split(line)
    is_short = all(len(part.split()) <= _FRAGMENT_WORDS // 2 for part in parts)
    return len(parts) > 2 and is_short and not re.search(r"\d|\.$", line)


def _read(line: str) -> Iterator[PageLine]:
    marker = markup.BULLET.match(line) or markup.NUMBER.match(line)
    rest = line[marker.end() :] if marker else line
    words = markup.plain(rest).strip(_TOGGLES)
    bold = _BOLD.fullmatch(rest)
    question, mark, answer = rest.partition("?")
    is_labelled = web_pages.QUESTION_LABEL.match(words)
    if web_pages.END_OF_ANSWER.search(words) or web_pages.FOOTER_HEADING.fullmatch(words):
        yield PageLine(LineKind.END)
    elif heading := _HEADING.fullmatch(line[:_LONGEST_HEADING]):
        yield _title(heading[1])
    elif markup.is_only_links(rest) and (marker or not words.endswith("?")):
        return
    elif is_labelled:
        yield from _labelled_question(rest.replace("*", ""))
    elif web_pages.ANSWER_LABEL.match(words):
        yield from _text(_after(web_pages.ANSWER_LABEL, rest.replace("*", "")))
    elif markup.BULLET.match(line) and words.endswith("?") and not bold:
        yield PageLine(LineKind.LISTED_QUESTION, words)
    elif words.endswith("?") and len(markup.split_sentences(words)) <= 2:
        yield _title(rest)
    elif bold and not bold[3].strip(": ") and not marker and not words.endswith((".", "!")):
        yield _title(bold[2])
    elif mark and ((bold and bold[2].endswith("?")) or _opens_with_question(question)):
        yield _title(f"{question}?")
        yield from _text(answer.lstrip("*_ "))
    elif not _is_menu(words) and (text := markup.spoken(rest)):
        is_short = len(text.split()) <= _FRAGMENT_WORDS and not text.endswith((".", "!", ":"))
        if marker:
            yield PageLine(LineKind.ITEM, text)
        else:
            yield PageLine(LineKind.FRAGMENT if is_short else LineKind.TEXT, text)


def _opens_with_question(start: str) -> bool:
    words = markup.plain(start)
    return bool(web_pages.QUESTION_START.match(words)) and len(markup.split_sentences(words)) == 1


def _read_table(rows: list[str]) -> Iterator[PageLine]:
    asked = [row for row in map(cells, rows) if len(row) == 2 and row[0].endswith("?")]
    if len(asked) < 2:
        yield from (PageLine(LineKind.ROW, sentence) for sentence in row_sentences(rows))
        return
    for question, answer in asked:
        yield _title(question)
        yield from _text(answer)


def _read_text(lines: list[str]) -> Iterator[PageLine]:
    for above, line in zip(["", *lines], lines, strict=False):
        if line:
            yield from (replace(each, follows_gap=not above) for each in _read(line))


def read_lines(page: str) -> Iterator[PageLine]:
    text = _UNDERLINED.sub(r"# \1", markup.without_html(page))
    for is_table, lines in groupby(_unwrapped(text), _is_row):
        if is_table:
            yield from _read_table(list(lines))
        else:
            yield from _read_text(list(lines))
