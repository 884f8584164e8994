"""Reduces an old intents.toml, which held every shipped wording, to the clinic's own."""

import functools
import re
import tomllib
from collections.abc import Iterator
from typing import Any

from clinicline.daemon.settings.upgrade.editions import editions
from clinicline.daemon.settings.upgrade.merge import Place, Table, as_list, quoted

_WORD_LIST = re.compile(r"\{(\w+)\}")


@functools.cache
def _once_shipped() -> Table:
    """The last edition holds all that the release did, and `homophones` besides."""
    return tomllib.loads(editions()[-1]["intents.toml"].decode())


def is_old_format(data: Table) -> bool:
    return "cues" in data


def _table(value: Any) -> Table:
    return value if isinstance(value, dict) else {}


def _without(own: Any, shipped: Any) -> Any:
    """A value of the wrong type is left for the schema to report."""
    if isinstance(own, dict):
        inner = {key: _without(value, _table(shipped).get(key)) for key, value in own.items()}
        return {key: value for key, value in inner.items() if value not in ([], {})}
    if isinstance(own, list | str) and isinstance(shipped, list):
        return [item for item in as_list(own) if item not in shipped]
    return own


def _lists_used(patterns: Any, words: Table) -> set[str]:
    names: set[str] = set()
    waiting = _WORD_LIST.findall(str(patterns))
    while waiting:
        name = waiting.pop()
        if name in words and name not in names:
            names.add(name)
            waiting += _WORD_LIST.findall(str(words[name]))
    return names


def _keywords(data: Table) -> list[Any]:
    return [_table(intent).get("keywords") for intent in _table(data.get("intent")).values()]


def carried_intents(data: Table) -> Table:
    """A parsed intents.toml in today's format. One that is in it already is returned as it is."""
    if not is_old_format(data):
        return data
    carried: Table = _without({k: v for k, v in data.items() if k != "cues"}, _once_shipped())
    # No word list is shipped now, so the clinic's keywords need the whole of any that they use.
    words = _table(data.get("words"))
    if used := _lists_used(_keywords(carried), words):
        whole = {name: items for name, items in words.items() if name in used}
        carried["words"] = carried.get("words", {}) | whole
    return carried


def _removals(shipped: Table, own: Table, place: Place = ()) -> Iterator[tuple[Place, list[str]]]:
    for key, value in shipped.items():
        if isinstance(value, dict):
            yield from _removals(value, _table(own.get(key)), (*place, key))
        elif removed := [item for item in value if item not in as_list(own.get(key))]:
            yield (*place, key), removed


def lost_edits(data: Table) -> Iterator[tuple[Place, str]]:
    """The edits in an old file that have no effect after `carried_intents`."""
    shipped = _once_shipped()
    for name, patterns in _without(_table(data["cues"]), shipped["cues"]).items():
        why = f"a trained model has replaced the cues, so your {quoted(patterns)} is not used"
        yield ("cues", name), why
    carried = carried_intents(data)
    words = _table(carried.get("words"))
    used = _lists_used(_keywords(carried), words)
    for name, items in words.items():
        if name not in used:
            yield ("words", name), f"your {quoted(items)} is kept, but no keyword of yours uses it"
    # The release had no homophones, so a file without them has removed none.
    for place, removed in _removals(shipped, {"homophones": shipped["homophones"]} | data):
        yield place, f"you removed {quoted(removed)}, but the file now holds only additions"
