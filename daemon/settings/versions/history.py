"""The numbered versions, and which of them is live. These shapes are on disk: only add to them."""

import shutil
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from clinicline.daemon.settings.versions.content import GatedContent
from clinicline.daemon.settings.versions.storage import GateError, GateStorage

_HISTORY = "history.json"


class HistoryEntry(BaseModel):
    """One change of the live version. `undo` is the gate's own, when the daemon refused one."""

    action: Literal["promote", "rollback", "undo"]
    version: int | None
    by: str
    at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    note: str = ""
    digest: str = ""
    run: str = ""
    retired: list[str] = Field(default_factory=list)
    tests_changed: list[str] = Field(default_factory=list)


class _History(BaseModel):
    format: Literal[1] = 1
    entries: list[HistoryEntry] = Field(default_factory=list)


class Versions:
    """The versions as they were when this was built. To change them, build it under the lock."""

    def __init__(self, state: Path) -> None:
        self.storage = GateStorage(state)
        has_versions = self.folder(1).exists()
        if not (history := self.storage.load(_HISTORY, _History)) and has_versions:
            raise GateError(
                f"{self.storage.folder / _HISTORY} is missing. Restore it from a backup."
            )
        self.entries = history.entries if history else []
        self.promotions = {e.version: e for e in self.entries if e.action == "promote"}

    @property
    def live(self) -> int | None:
        return self.entries[-1].version if self.entries else None

    def before(self, version: int) -> int | None:
        """The one that was live when it was promoted."""
        place = self.entries.index(self.promotions[version])
        return self.entries[place - 1].version if place else None

    def folder(self, version: int) -> Path:
        return self.storage.folder / "versions" / str(version)

    def content(self, version: int) -> GatedContent:
        if version not in self.promotions:
            raise GateError(f"There is no version {version}. See: clinicline gate history")
        content = GatedContent.stored_in(self.folder(version))
        if content.digest != self.promotions[version].digest:
            raise GateError(
                f"{self.folder(version)} has changed since it was promoted. "
                "Restore it from a backup, roll back, or promote again."
            )
        return content

    def add(self, content: GatedContent, entry: HistoryEntry) -> int:
        number = len(self.promotions) + 1
        entry.version = number
        # First, so that versions without a history can only mean that it was lost.
        self.storage.save(_HISTORY, _History(entries=self.entries))
        # A promotion that was cut off may have left some of it.
        shutil.rmtree(self.folder(number), ignore_errors=True)
        for name, data in content.files.items():
            self.storage.write(f"versions/{number}/{name}", data)
        entry.digest = content.digest
        self.record(entry)
        return number

    def record(self, entry: HistoryEntry) -> None:
        self.storage.save(_HISTORY, _History(entries=[*self.entries, entry]))
        self.entries.append(entry)
        if entry.action == "promote":
            self.promotions[entry.version] = entry
