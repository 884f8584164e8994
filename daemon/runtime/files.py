"""Atomic file writes, file ownership, and temporary space on a full disk."""

import os
import tempfile
from pathlib import Path

_IN_MEMORY = "/dev/shm"
_TEMPORARY_BYTES = 2**16


def write_whole(path: Path, data: bytes, *, private_to: Path | None = None) -> None:
    """`private_to` is a folder, whose owner alone may then read the file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    with partial.open("wb") as file:
        if private_to:
            os.fchmod(file.fileno(), 0o600)
            give_to_owner(partial, private_to)
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def give_to_owner(path: Path, folder: Path) -> None:
    """What root makes in the service's folder must stay usable by the service."""
    if os.geteuid() == 0:
        owner = folder.stat()
        os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)


def ensure_temporary_room() -> None:
    """The SIP engine cannot start without a temporary file, so on a full disk it goes in memory."""
    try:
        with tempfile.TemporaryFile() as probe:
            probe.write(bytes(_TEMPORARY_BYTES))
    except OSError:
        tempfile.tempdir = _IN_MEMORY
        os.environ["TMPDIR"] = _IN_MEMORY
