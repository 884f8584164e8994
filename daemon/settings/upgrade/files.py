"""Carries a set of config files from their baseline to today's shipped files. It does no I/O."""

import codecs
import tomllib
from dataclasses import dataclass, field
from enum import StrEnum

import tomlkit

from clinicline.daemon.settings.upgrade import intents
from clinicline.daemon.settings.upgrade.editions import Files
from clinicline.daemon.settings.upgrade.layout import laid_out, own_comments
from clinicline.daemon.settings.upgrade.merge import Merge, Place, Table, as_list, by_id, quoted

SCENARIOS = "scenarios/"
_INTENTS = "intents.toml"
# The code speaks these phrases by name, and refuses a name that it does not know.
_FIXED_KEYS: dict[str, tuple[Place, ...]] = {
    "phrases.toml": ((),),
    "notices.toml": ((),),
    "flows.toml": (("say",),),
    "tasks.toml": (("say",),),
    "care.toml": (("say",),),
}


class NoteKind(StrEnum):
    check = "check"  # carried, but a person should look at it
    dropped = "dropped"  # an edit that has no place in today's files
    left = "left"  # a whole file stays as it was, and the next upgrade tries again


@dataclass(frozen=True)
class Note:
    kind: NoteKind
    file: str
    key: str
    detail: str


@dataclass
class Carried:
    """`own` and `base` are what there was. `files` and `baseline` are what there is to be."""

    own: Files
    base: Files
    files: dict[str, bytes]
    baseline: dict[str, bytes]
    notes: list[Note] = field(default_factory=list)

    @property
    def changed(self) -> list[str]:
        names = sorted({*self.own, *self.files})
        return [name for name in names if self.own.get(name) != self.files.get(name)]

    def leave(self, name: str, why: str) -> None:
        """The file keeps its old baseline, so that it can be carried once it is corrected."""
        for before, after in ((self.own, self.files), (self.base, self.baseline)):
            after.pop(name, None)
            if name in before:
                after[name] = before[name]
        self.notes = [note for note in self.notes if note.file != name]
        self.notes.append(Note(NoteKind.left, name, "", why))


def text_of(file: bytes) -> str:
    return file.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")


def saved_like(own: bytes, text: str) -> bytes:
    if text == text_of(own):
        return own
    if b"\r\n" in own:
        text = text.replace("\n", "\r\n")
    return text.encode("utf-8-sig" if own.startswith(codecs.BOM_UTF8) else "utf-8")


def _notes(kind: NoteKind, name: str, found: list[tuple[Place, str]]) -> list[Note]:
    return [Note(kind, name, ".".join(place), detail) for place, detail in found]


def _overruled_examples(merged: Table) -> list[tuple[Place, str]]:
    """A triage example that is in both lists loads, and must fire."""
    return [
        (("rule", name, "must_not_fire"), f"{quoted(example)} is now in must_fire, which wins")
        for name, rule in (by_id(merged.get("rule")) or {}).items()
        for example in as_list(rule.get("must_not_fire", []))
        if example in as_list(rule.get("must_fire", []))
    ]


def _merged(name: str, base: str, new: str, own: str) -> tuple[str, list[Note]]:
    if own == base:
        return new, []
    merge = Merge(_FIXED_KEYS.get(name, ()), whole_lists=name.startswith(SCENARIOS))
    wanted = merge.value(tomllib.loads(base), tomllib.loads(new), tomllib.loads(own))
    notes = _notes(NoteKind.dropped, name, merge.dropped + _overruled_examples(wanted))
    notes += _notes(NoteKind.check, name, merge.conflicts)
    return laid_out(wanted, base, new, own), notes


def _reduced_intents(base: str, new: str, own: str) -> tuple[str, list[Note]]:
    data = tomllib.loads(own)
    parts = (new, own_comments(own, base, new), tomlkit.dumps(intents.carried_intents(data)))
    notes = _notes(NoteKind.dropped, _INTENTS, list(intents.lost_edits(data)))
    return "\n".join(filter(None, parts)), notes


def _has_old_intents(file: bytes) -> bool:
    return b"cues" in file and intents.is_old_format(tomllib.loads(text_of(file)))


def _carry_file(carried: Carried, name: str, new: bytes | None) -> None:
    base = carried.base.get(name)
    own = carried.own.get(name)
    if own is None:
        # With a baseline, the clinic has deleted it.
        if base is None and new is not None:
            carried.files[name] = new
        return
    if new is None:
        if base is not None and text_of(own) == text_of(base):
            del carried.files[name]
        return
    if name == _INTENTS and _has_old_intents(own) and not _has_old_intents(new):
        text, notes = _reduced_intents(text_of(base or b""), text_of(new), text_of(own))
    elif new == base:
        return
    elif base is None and name.startswith(SCENARIOS):
        return  # the clinic's own, under a name that is now shipped too
    else:
        text, notes = _merged(name, text_of(base or b""), text_of(new), text_of(own))
    carried.files[name] = saved_like(own, text)
    carried.notes += notes


def carry(own: Files, base: Files, shipped: Files) -> Carried:
    carried = Carried(own, base, dict(own), dict(shipped))
    for name in sorted({*base, *shipped}):
        try:
            _carry_file(carried, name, shipped.get(name))
        except UnicodeDecodeError:
            carried.leave(name, "not UTF-8 text. Save it as UTF-8")
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            carried.leave(name, f"not valid TOML: {error}")
    return carried
