"""The little Markdown that the reference pages need."""

import re
from collections.abc import Iterable, Sequence

GENERATED = "<!-- Generated from the code by `make docs`. Do not edit. -->"


def prose(text: str) -> str:
    """Joins wrapped lines, and keeps `<name>` outside code spans from being read as HTML."""
    one_line = " ".join(text.split())
    return re.sub(r"(`[^`]*`)|<", lambda match: match[1] or "&lt;", one_line)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    escaped = ([cell.replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in escaped)


def page_of(blocks: Iterable[str]) -> str:
    return "\n\n".join([GENERATED, *blocks]) + "\n"
