"""The gate's folder in the state folder, which both root and the service write to."""

import contextlib
import fcntl
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from clinicline.config import ConfigError
from clinicline.daemon.runtime.files import give_to_owner, write_whole

FOLDER = "gate"
_WAITS_FOR_LOCK_S = 30
M = TypeVar("M", bound=BaseModel)


class GateError(ConfigError):
    """What the gate has stored cannot be used. The message says why."""


@contextlib.contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GateError(f"{path}: {error.strerror}.") from None


class GateStorage:
    def __init__(self, state: Path) -> None:
        self.state = state
        self.folder = state / FOLDER

    def _make(self, folder: Path) -> None:
        if not folder.is_dir():
            if folder == self.state:
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                return
            self._make(folder.parent)
            folder.mkdir(mode=0o700, exist_ok=True)
            give_to_owner(folder, self.state)

    def write(self, name: str, data: bytes) -> None:
        with _explained(path := self.folder / name):
            self._make(path.parent)
            write_whole(path, data, private_to=self.state)

    def save(self, name: str, model: BaseModel) -> None:
        self.write(name, model.model_dump_json().encode())

    def load(self, name: str, kind: type[M]) -> M | None:
        with _explained(path := self.folder / name):
            try:
                return kind.model_validate_json(path.read_bytes())
            except FileNotFoundError:
                return None
            except ValidationError:
                why = "damaged, or from a newer Clinicline. Restore it from a backup"
                raise GateError(f"{path}: {why}.") from None

    def names(self, folder: str) -> list[str]:
        """Newest first, for names that begin with a time."""
        return sorted((path.stem for path in self.folder.glob(f"{folder}/*.json")), reverse=True)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        with _explained(self.folder):
            self._make(self.folder)
            handle = os.open(self.folder, os.O_RDONLY)
        try:
            deadline = time.monotonic() + _WAITS_FOR_LOCK_S
            while not _takes_lock(handle):
                if time.monotonic() > deadline:
                    raise GateError("Another promotion or rollback is under way. Try again.")
                time.sleep(0.1)
            yield
        finally:
            os.close(handle)


def _takes_lock(handle: int) -> bool:
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
