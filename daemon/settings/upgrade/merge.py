"""A three-way merge of parsed TOML: what was shipped, what is shipped now, and the clinic's."""

import json
from dataclasses import dataclass, field
from typing import Any

Place = tuple[str, ...]
Table = dict[str, Any]


def by_id(value: object) -> Table | None:
    """A list of tables that each have their own `id`, as the triage rules do."""
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        return None
    table = {item["id"]: item for item in value if isinstance(item.get("id"), str)}
    return table if len(table) == len(value) else None


def as_list(value: Any) -> list[Any]:
    """A config file may give a list of one as the bare value."""
    return value if isinstance(value, list) else [value]


def quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _is_texts(items: list[Any]) -> bool:
    return all(isinstance(item, str) for item in items)


def _with_additions(own: list[str], base: list[str], new: list[str]) -> list[str]:
    """Keeps the clinic's order. Each new item follows the one that it is shipped after."""
    result = list(own)
    position = 0
    for item in new:
        if item in result:
            position = result.index(item) + 1
        elif item not in base:
            result.insert(position, item)
            position += 1
    return result


@dataclass
class Merge:
    """None stands for a key that is absent, since TOML has no such value."""

    fixed_keys: tuple[Place, ...] = ()  # tables that may hold only the keys that are shipped
    whole_lists: bool = False  # a list is one value, as the lines of a scenario are
    conflicts: list[tuple[Place, str]] = field(default_factory=list)
    dropped: list[tuple[Place, str]] = field(default_factory=list)

    def value(self, base: Any, new: Any, own: Any, place: Place = ()) -> Any:
        if own in (base, new):
            return new
        if new == base:
            return own
        if new is None:
            return self._no_longer_shipped(own, place)
        if own is None:
            self.conflicts.append((place, "you removed it, and the shipped one has changed"))
            return None
        if isinstance(new, dict) and isinstance(own, dict):
            if base is None:
                self.conflicts.append((place, "it is now shipped too, and the two are combined"))
            return self._table(base if isinstance(base, dict) else {}, new, own, place)
        if (new_rows := by_id(new)) and (own_rows := by_id(own)):
            return list(self._table(by_id(base) or {}, new_rows, own_rows, place).values())
        lists = [as_list(each) for each in (base or [], new, own)]
        if isinstance(new, list) and all(map(_is_texts, lists)) and not self.whole_lists:
            return self._texts(lists[0], lists[1], lists[2], place)
        self.conflicts.append((place, f"yours stays, and the shipped one is now {quoted(new)}"))
        return own

    def _no_longer_shipped(self, own: Any, place: Place) -> Any:
        if place[:-1] in self.fixed_keys:
            self.dropped.append((place, f"it is no longer used. Yours was {quoted(own)}"))
            return None
        self.conflicts.append((place, "yours stays, although it is no longer shipped"))
        return own

    def _table(self, base: Table, new: Table, own: Table, place: Place) -> Table:
        # Keys that the clinic removed are visited too, to name those that have changed since.
        keys = dict.fromkeys([*_with_additions([*own], [*base], [*new]), *new])
        values = {k: self.value(base.get(k), new.get(k), own.get(k), (*place, k)) for k in keys}
        return {key: value for key, value in values.items() if value is not None}

    def _texts(self, base: list[str], new: list[str], own: list[str], place: Place) -> list[str]:
        for item in base:
            if item not in new and item not in own:
                # Its new wording, or its new place, may bring back what the clinic took out.
                why = f"you and this version both replaced {quoted(item)}. Check the list"
                self.conflicts.append((place, why))
        kept = [item for item in own if item in new or item not in base]
        return _with_additions(kept, base, new)
