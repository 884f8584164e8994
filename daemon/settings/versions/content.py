"""What the gate governs: every file and setting that decides what a caller hears."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from clinicline.config import SHIPPED, ConfigError
from clinicline.daemon.settings.content.pages import FOLDER, page_files
from clinicline.daemon.settings.schema import Settings

SETTINGS_FILE = "settings.json"
_OWN = ("rules.toml", "phrases.toml")
# Where the folder has none, the shipped file is in force, and an upgrade must not change it unseen.
_OWN_OR_SHIPPED = (
    "flows.toml",
    "intents.toml",
    "drugs.toml",
    "symptoms.toml",
    "same_day.toml",
    "notices.toml",
    "care.toml",
    "memory.toml",
    "classifier.npz",
    "listeners/[!.]*.toml",
    "listeners/examples/[!.]*.toml",
)
# The keys that a version holds, by section. None means all of them.
GATED_SETTINGS: dict[str, set[str] | None] = {
    "clinic": {"name"},
    "desk": {"pause_s", "listen_s"},
    "flows": None,
    "practice": {"schedule_is_real", "private_ages"},
}
_LARGEST_BYTES = 20_000_000


def digest_of(parts: Mapping[str, bytes]) -> str:
    each = [(name, hashlib.sha256(parts[name]).hexdigest()) for name in sorted(parts)]
    return hashlib.sha256(json.dumps(each).encode()).hexdigest()[:16]


def _read(paths: Mapping[str, Path]) -> dict[str, bytes]:
    try:
        for path in paths.values():
            if path.stat().st_size > _LARGEST_BYTES:
                raise ConfigError(f"{path}: larger than {_LARGEST_BYTES:,} bytes.")
        return {name: path.read_bytes() for name, path in paths.items()}
    except OSError as error:
        raise ConfigError(f"{error.filename}: {error.strerror}.") from None


def _found(home: Path, *patterns: str) -> dict[str, Path]:
    paths = (path for pattern in patterns for path in home.glob(pattern) if path.is_file())
    return {path.relative_to(home).as_posix(): path for path in paths}


def read_files(home: Path, *patterns: str) -> dict[str, bytes]:
    return _read(_found(home, *patterns))


def _settings_file(keys: Mapping[str, object]) -> bytes:
    return f"{json.dumps(keys, indent=1, sort_keys=True)}\n".encode()


@dataclass(frozen=True)
class GatedContent:
    """Read once, so that what is tested, hashed and promoted is the same bytes."""

    files: Mapping[str, bytes]

    @classmethod
    def of_candidate(cls, folder: Path, settings: Settings) -> Self:
        pages = {path.relative_to(folder).as_posix(): path for path in page_files(folder / FOLDER)}
        paths = _found(SHIPPED, *_OWN_OR_SHIPPED) | _found(folder, *_OWN_OR_SHIPPED) | pages
        keys = {
            name: getattr(settings, name).model_dump(include=k)
            for name, k in GATED_SETTINGS.items()
        }
        chosen = _settings_file(keys)
        return cls(_read(paths | {name: folder / name for name in _OWN}) | {SETTINGS_FILE: chosen})

    @classmethod
    def stored_in(cls, folder: Path) -> Self:
        return cls(read_files(folder, "**/*"))

    @staticmethod
    def shipped_names() -> set[str]:
        """The shipped files that a version has a copy of."""
        return {*_OWN, *_found(SHIPPED, *_OWN_OR_SHIPPED)}

    @property
    def digest(self) -> str:
        return digest_of(self.files)

    def applied_to(self, settings: Settings) -> Settings:
        sections = {}
        for name, values in json.loads(self.files[SETTINGS_FILE]).items():
            section = getattr(settings, name)
            sections[name] = type(section)(**vars(section) | values)
        return settings.model_copy(update=sections)

    def whole_settings_file(self, settings: Settings) -> bytes:
        """A key that is newer than this version has its default, whatever `settings` says."""
        stored = json.loads(self.files[SETTINGS_FILE])
        for name, keys in GATED_SETTINGS.items():
            defaults = type(getattr(settings, name))().model_dump(include=keys)
            stored[name] = defaults | stored.get(name, {})
        return _settings_file(stored)

    def write_to(self, folder: Path) -> None:
        for name, data in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
