"""Drafts and tests fixes for words that were not understood, for a person to approve.

Drafts are saved as JSON, so their fields may be added to and never changed.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple

import tomlkit
from pydantic import BaseModel, Field

from clinicline.config import SHIPPED, ConfigError, read_toml
from clinicline.daemon.gate.mining import Fix, FixKind
from clinicline.daemon.gate.release import live_run, regressions
from clinicline.daemon.gate.runner import Candidate, run_gate
from clinicline.daemon.gate.scenario import FOLDER, Scenario
from clinicline.daemon.settings.versions.content import GatedContent, digest_of
from clinicline.daemon.settings.versions.history import Versions
from clinicline.daemon.settings.versions.storage import GateError, GateStorage

MAX_DRAFTS_A_NIGHT = 5


class _Place(NamedTuple):
    """The list in a config file to which a fix is added."""

    file: str
    table: str
    key: str


_PLACES: dict[FixKind, _Place] = {
    "example": _Place("intents.toml", "intent", "examples"),
    "synonym": _Place("drugs.toml", "drug", "brands"),
}


class DraftFix(BaseModel):
    format: Literal[1] = 1
    id: str
    fix: Fix
    callers: int
    at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    state: Literal["waiting", "failed", "approved", "rejected"] = "waiting"
    run: str = ""
    why: str = ""
    by: str = ""

    def __str__(self) -> str:
        file = _PLACES[self.fix.kind].file
        kind = "an example of" if self.fix.kind == "example" else "a name for"
        return f'Add "{self.fix.words}" to {file}, as {kind} {self.fix.meant}'


def _edited(source: str, fix: Fix) -> str:
    """Returns the TOML with the fix added, and its comments and layout as they were."""
    file, table, key = _PLACES[fix.kind]
    document: Any = tomlkit.parse(source)
    if fix.kind == "example":
        document.setdefault(table, tomlkit.table(is_super_table=True)).setdefault(fix.meant, {})
    if (entry := document.get(table, {}).get(fix.meant)) is None:
        raise ConfigError(f"{file}: there is no {table}.{fix.meant}.")
    if key not in entry:
        entry[key] = []
    if fix.words not in entry[key]:
        entry[key].append(fix.words)
    return tomlkit.dumps(document)


def _scenario(draft: DraftFix, flows: Mapping[str, Any]) -> dict[str, Any]:
    """A scenario of the call that went wrong, to keep as a regression test."""
    fix = draft.fix
    patient = "Ruth Alvarez"
    caller: dict[str, Any] = {"name": patient, "born": date(1948, 3, 14)}
    expect: dict[str, Any] = {"outcome": ["completed", "message_taken"]}
    if fix.kind == "example":
        caller |= {"goal": fix.meant, "opening": fix.words}
        expect["never_says"] = flows["say"]["not_understood"]
        expect["never_events"] = "unsure"
    else:
        caller |= {"goal": "refill", "answers": {"medication": fix.words}}
        expect |= {"requests": "refill", "says": fix.meant}
    visit = [{"patient": patient, "day": "Thursday 10:00"}]
    return {
        "about": str(draft),
        "group": "real_calls",
        "flexible": True,
        "caller": caller,
        "appointment": visit,
        "expect": expect,
    }


class DraftFixes:
    def __init__(self, state: Path) -> None:
        self._state = state
        self._storage = GateStorage(state)

    def all(self) -> list[DraftFix]:
        found = (
            self._storage.load(f"drafts/{n}.json", DraftFix) for n in self._storage.names("drafts")
        )
        return sorted(filter(None, found), key=lambda draft: draft.at, reverse=True)

    def _save(self, draft: DraftFix) -> DraftFix:
        self._storage.save(f"drafts/{draft.id}.json", draft)
        return draft

    def _why_it_fails(self, draft: DraftFix, candidate: Candidate) -> str:
        files = candidate.content.files
        file = _PLACES[draft.fix.kind].file
        content = GatedContent(
            {**files, file: _edited(files[file].decode("utf-8-sig"), draft.fix).encode()}
        )
        name = f"drafted_{draft.id}"
        flows = tomlkit.parse(files["flows.toml"].decode("utf-8-sig")).unwrap()
        own = {name: Scenario(**_scenario(draft, flows))}
        if run_gate(replace(candidate, scenarios=own), save=False).passed:
            return "it is understood already"
        run = run_gate(replace(candidate, content=content, scenarios=candidate.scenarios | own))
        draft.run = run.id
        versions = Versions(self._state)
        if failed := [result.name for result in run.scenarios if not result.passed]:
            return f"it fails {', '.join(failed)}"
        live = live_run(versions)
        return "; ".join(regressions(run, live, ())) if live else ""

    def make(self, fixes: Mapping[Fix, int], candidate: Candidate) -> Iterator[DraftFix]:
        """Each fix is drafted once, so that one that was rejected does not come back."""
        known = {draft.id for draft in self.all()}
        named = {digest_of({"": repr(fix).lower().encode()})[:8]: fix for fix in fixes}
        for key in [key for key in named if key not in known][:MAX_DRAFTS_A_NIGHT]:
            draft = DraftFix(id=key, fix=named[key], callers=fixes[named[key]])
            try:
                draft.why = self._why_it_fails(draft, candidate)
            except ConfigError as error:
                draft.why = str(error)
            draft.state = "failed" if draft.why else "waiting"
            yield self._save(draft)

    def _waiting(self, key: str) -> DraftFix:
        for draft in self.all():
            if draft.id == key.lower() and draft.state == "waiting":
                return draft
        raise GateError(f"No draft {key} is waiting. See: clinicline gate drafts")

    def reject(self, key: str, by: str) -> DraftFix:
        return self._save(self._waiting(key).model_copy(update={"state": "rejected", "by": by}))

    def approve(self, key: str, by: str, folder: Path) -> DraftFix:
        """Writes the fix into the config folder. Callers hear it once that is promoted."""
        draft = self._waiting(key)

        def in_force(name: str) -> Path:
            return folder / name if (folder / name).exists() else SHIPPED / name

        file = _PLACES[draft.fix.kind].file
        scenario = tomlkit.dumps(_scenario(draft, read_toml(in_force("flows.toml"))))
        read_toml(in_force(file))  # reports a file that is not valid TOML
        edited = _edited(in_force(file).read_bytes().decode("utf-8-sig"), draft.fix)
        try:
            (folder / FOLDER / f"drafted_{draft.id}.toml").write_text(scenario, "utf-8")
            (folder / file).write_bytes(edited.encode())
        except OSError as error:
            raise GateError(f"{error.filename}: {error.strerror}.") from None
        return self._save(draft.model_copy(update={"state": "approved", "by": by}))
