"""The numbered versions, and which of them is live. These shapes are on disk: only add to them."""

import shutil
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from clinicline.daemon.settings.versions.content import GatedContent
from clinicline.daemon.settings.versions.storage import GateError, GateStorage

_HISTORY = "history.json"
# Apart from the history, so that an older Clinicline goes on reading the versions as promoted.
_CARRIED = "carried.json"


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


class _Carried(BaseModel):
    """For each version that `clinicline upgrade` has carried, the digest of its latest copy."""

    format: Literal[1] = 1
    digests: dict[int, str] = Field(default_factory=dict)


def _place(version: int, carried_as: str | None) -> str:
    return f"carried/{version}-{carried_as}" if carried_as else f"versions/{version}"


class Versions:
    """The versions as they were when this was built. To change them, build it under the lock."""

    def __init__(self, state: Path) -> None:
        self.storage = GateStorage(state)
        self.carried = (self.storage.load(_CARRIED, _Carried) or _Carried()).digests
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
        """Its files: those that were promoted, or the copy that an upgrade made of them."""
        return self.storage.folder / _place(version, self.carried.get(version))

    def baseline(self, version: int) -> Path:
        """The shipped files that its own began as. An old version has no such file."""
        return self.folder(version).with_suffix(".zip")

    def content(self, version: int) -> GatedContent:
        if version not in self.promotions:
            raise GateError(f"There is no version {version}. See: clinicline gate history")
        content = GatedContent.stored_in(self.folder(version))
        if content.digest != self.carried.get(version, self.promotions[version].digest):
            raise GateError(
                f"{self.folder(version)} has changed since it was promoted. "
                "Restore it from a backup, roll back, or promote again."
            )
        return content

    def add(self, content: GatedContent, entry: HistoryEntry, baseline: bytes | None = None) -> int:
        number = len(self.promotions) + 1
        entry.version = number
        # First, so that versions without a history can only mean that it was lost.
        self.storage.save(_HISTORY, _History(entries=self.entries))
        self._write(_place(number, None), content, baseline)
        entry.digest = content.digest
        self.record(entry)
        return number

    def carry(self, version: int, content: GatedContent, baseline: bytes) -> None:
        """Puts an upgraded copy in the version's place. What was promoted stays on disk."""
        self._write(_place(version, content.digest), content, baseline)
        self.storage.save(_CARRIED, _Carried(digests=self.carried | {version: content.digest}))
        self.carried[version] = content.digest

    def _write(self, place: str, content: GatedContent, baseline: bytes | None) -> None:
        # An attempt that was cut off may have left some of it.
        shutil.rmtree(self.storage.folder / place, ignore_errors=True)
        (self.storage.folder / f"{place}.zip").unlink(missing_ok=True)
        for name, data in content.files.items():
            self.storage.write(f"{place}/{name}", data)
        if baseline:
            self.storage.write(f"{place}.zip", baseline)

    def record(self, entry: HistoryEntry) -> None:
        self.storage.save(_HISTORY, _History(entries=[*self.entries, entry]))
        self.entries.append(entry)
        if entry.action == "promote":
            self.promotions[entry.version] = entry
