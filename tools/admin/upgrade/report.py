"""What an upgrade did, or would do, for a person and as JSON."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from clinicline.daemon.settings.upgrade.files import SCENARIOS, Carried, Note, NoteKind
from clinicline.tools.admin.upgrade.plan import Plan

_HEADINGS = {
    NoteKind.check: "Carried, but check these:",
    NoteKind.dropped: "These edits cannot be carried:",
    NoteKind.left: "These files stay as they were. Correct them, and run this again:",
}


def _changes(carried: Carried) -> dict[str, list[str]]:
    changed = carried.changed
    return {
        "updated": [name for name in changed if name in carried.own and name in carried.files],
        "added": [name for name in changed if name not in carried.own],
        "removed": [name for name in changed if name not in carried.files],
    }


def _part(carried: Carried) -> dict[str, Any]:
    return _changes(carried) | {"notes": list(map(dataclasses.asdict, carried.notes))}


def as_json(plan: Plan, backup: Path | None) -> dict[str, Any]:
    return {
        "current": plan.is_whole and not plan.is_due,
        "ok": plan.is_whole,
        "folder": _part(plan.config),
        "versions": [{"version": n} | _part(carried) for n, carried in plan.versions.items()],
        "live": plan.live,
        "needs_review": plan.needs_review,
        "backup": str(backup) if backup else None,
    }


def _listed(names: list[str]) -> str:
    scenarios = [name for name in names if name.startswith(SCENARIOS)]
    if len(scenarios) > 3:
        names = [*(name for name in names if name not in scenarios), f"{len(scenarios)} scenarios"]
    return ", ".join(names)


def _notes(plan: Plan) -> Iterator[str]:
    """Each note once, however many versions share it."""
    places: dict[Note, list[str]] = {note: ["folder"] for note in plan.config.notes}
    for number, carried in plan.versions.items():
        for note in carried.notes:
            places.setdefault(note, []).append(f"version {number}")
    for kind, heading in _HEADINGS.items():
        notes = [note for note in places if note.kind == kind]
        if notes:
            yield f"\n{heading}"
        for note in notes:
            where = f" ({', '.join(places[note])})" if plan.versions else ""
            yield f"  {': '.join(filter(None, (note.file, note.key, note.detail)))}.{where}"


def as_lines(plan: Plan, backup: Path | None) -> Iterator[str]:
    if not plan.is_due:
        yield "Up to date. Nothing was changed." if plan.is_whole else "Nothing was changed."
    for change, names in _changes(plan.config).items():
        if names:
            yield f"{change.capitalize()}: {_listed(names)}."
    if numbers := [str(number) for number, carried in plan.versions.items() if carried.changed]:
        yield f"Promoted versions carried: {', '.join(numbers)}. Version {plan.live} stays live."
    if backup:
        yield f"The files as they were are in {backup}."
    yield from _notes(plan)
    if plan.needs_review:
        yield "\nThe triage rules have changed, so a clinician must review them again."
        yield "See: clinicline triage review --help"
