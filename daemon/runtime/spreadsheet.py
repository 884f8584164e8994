"""Writes CSV in which no cell can run as a spreadsheet formula."""

import csv
import io
import re
from collections.abc import Iterable


def _cell(value: object) -> str:
    """A spreadsheet would run one that begins like a formula."""
    text = "" if value is None else str(value)
    return f"'{text}" if re.match(r"[=+@\t\r-]", text) else text


def as_csv(headings: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in (headings, *rows))
    return text.getvalue()
