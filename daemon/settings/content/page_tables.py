"""A table in a page, as one sentence for each row."""

import re
from collections.abc import Iterator, Sequence

from clinicline.daemon.lang.en.web_pages import CELL_VALUE
from clinicline.daemon.settings.content.page_markup import as_sentence, plain, spoken

_HEADING_WORDS = 5
_TICKS = str.maketrans(dict.fromkeys("✓✔✅", "yes") | dict.fromkeys("✗✘❌", "no"))


def cells(row: str) -> list[str]:
    parts = row.split("\t") if "|" not in row else row.strip().strip("|").split("|")
    return [part.strip() for part in parts]


def is_rule(row: str) -> bool:
    """The line of dashes under a Markdown table's heading row."""
    return "|" in row and "-" in row and not row.strip(" \t|:-")


def _has_heading_row(rows: Sequence[str]) -> bool:
    if len(rows) < 2:
        return False
    if is_rule(rows[1]):
        return True
    first = map(plain, cells(rows[0]))
    return not any(CELL_VALUE.fullmatch(c) or len(c.split()) > _HEADING_WORDS for c in first)


def _shape(value: str) -> str:
    """Values of one shape, such as two prices, cannot be told apart without their columns."""
    if value.lower() in ("yes", "no"):
        return "yes or no"
    if not CELL_VALUE.fullmatch(value):
        return value
    return "price" if value.startswith("$") or value.lower() == "free" else "other value"


def _sentence(row: str, columns: Sequence[str]) -> str:
    subject, *rest = (spoken(cell.translate(_TICKS)).rstrip(":") for cell in cells(row))
    shapes = [_shape(value) for value in rest]
    values = []
    for at, value in enumerate(rest):
        is_unclear = shapes.count(shapes[at]) > 1 and not re.search(r"[^\W\d_]{7}", value)
        is_unclear |= shapes[at] == "yes or no" and len(rest) > 1
        if value and is_unclear and at + 1 < len(columns):
            values.append(f"{columns[at + 1]} {value}")
        elif value:
            values.append(value)
    return as_sentence(": ".join(filter(None, (subject, ", ".join(values)))))


def row_sentences(rows: Sequence[str]) -> Iterator[str]:
    columns = []
    if _has_heading_row(rows):
        columns = [plain(cell).rstrip(":?") for cell in cells(rows[0])]
        rows = rows[1:]
    return filter(None, (_sentence(row, columns) for row in rows if not is_rule(row)))
