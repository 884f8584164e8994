"""Writes merged values as TOML, with both the clinic's comments and the shipped ones."""

import contextlib
import difflib
import re
import tomllib
from typing import Any, NamedTuple

import tomlkit
from tomlkit.exceptions import TOMLKitError

from clinicline.daemon.settings.upgrade.merge import Table, by_id


class _Edit(NamedTuple):
    start: int
    end: int
    lines: list[str]

    def overlaps(self, other: "_Edit") -> bool:
        if self.start == self.end == other.start == other.end:
            return self.lines == other.lines
        return self.start < other.end and other.start < self.end


def _edits(base: list[str], edited: list[str]) -> list[_Edit]:
    steps = difflib.SequenceMatcher(None, base, edited).get_opcodes()
    return [_Edit(a, b, edited[c:d]) for kind, a, b, c, d in steps if kind != "equal"]


def _merged_lines(base: str, new: str, own: str) -> str:
    """Where both changed the same lines, the clinic's stay."""
    lines = base.split("\n")
    own_edits = _edits(lines, own.split("\n"))
    new_edits = [e for e in _edits(lines, new.split("\n")) if not any(map(e.overlaps, own_edits))]
    for edit in sorted(own_edits + new_edits, key=lambda edit: edit[:2], reverse=True):
        lines[edit.start : edit.end] = edit.lines
    return "\n".join(lines)


def _set_table(table: Any, held: Table, wanted: Table) -> None:
    for key in held.keys() - wanted.keys():
        del table[key]
    for key, value in wanted.items():
        old = held.get(key)
        if old == value:
            continue
        if isinstance(old, dict) and isinstance(value, dict):
            _set_table(table[key], old, value)
        elif isinstance(old, list) and isinstance(value, list):
            _set_list(table[key], old, value)
        else:
            table[key] = value


def _set_list(array: Any, held: list[Any], wanted: list[Any]) -> None:
    """Item by item, because a comment may stand between them."""
    held_keys = list(by_id(held) or map(repr, held))
    wanted_keys = list(by_id(wanted) or map(repr, wanted))
    steps = difflib.SequenceMatcher(None, held_keys, wanted_keys, autojunk=False).get_opcodes()
    for kind, start, end, first, last in reversed(steps):
        if kind == "equal":
            for position, item in enumerate(wanted[first:last], start):
                if held[position] != item:
                    _set_table(array[position], held[position], item)
            continue
        for position in reversed(range(start, end)):
            del array[position]
        for position, item in enumerate(wanted[first:last], start):
            array.insert(position, item)


def _holding(text: str, wanted: Table) -> str:
    held = tomllib.loads(text)
    if held == wanted:
        return text
    document = tomlkit.parse(text)
    _set_table(document, held, wanted)
    return tomlkit.dumps(document)


def _piece_holding(piece: str, held: Table, wanted: Table) -> str:
    """Sets the rows of this piece, and each table that no other piece has a part of."""
    target = tomllib.loads(piece)
    for key, value in target.items():
        if (rows := by_id(value)) and (wanted_rows := by_id(wanted.get(key))):
            target[key] = [wanted_rows.get(name, row) for name, row in rows.items()]
        elif value == held.get(key):
            target[key] = wanted.get(key, value)
    return _holding(piece, target)


def _holding_in_order(text: str, wanted: Table) -> str:
    """Piece by piece first, since tomlkit moves any table that stands between two [[rule]]s."""
    held = tomllib.loads(text)
    pieces = re.split(r"(?m)^(?=\[\[\w+\]\])", text)
    return _holding("".join(_piece_holding(piece, held, wanted) for piece in pieces), wanted)


def own_comments(text: str, *others: str) -> str:
    """The lines of comment that none of the other texts has."""
    known = {line.strip() for other in others for line in other.split("\n")}
    lines = (line.strip() for line in text.split("\n"))
    return "".join(f"{line}\n" for line in lines if line.startswith("#") and line not in known)


def laid_out(wanted: Table, base: str, new: str, own: str) -> str:
    """The values are decided already, so a layout is used only if it reads back as them."""
    for start in (_merged_lines(base, new, own), own):
        with contextlib.suppress(ValueError, TOMLKitError):
            text = _holding_in_order(start, wanted)
            if tomllib.loads(text) == wanted:
                return text
    return own_comments(own, base) + tomlkit.dumps(wanted)
