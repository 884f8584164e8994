"""A preallocated file, which can still be written when the disk is full."""

import fcntl
import logging
import os
import struct
import time
import zlib
from collections.abc import Iterable
from pathlib import Path

from clinicline.daemon.runtime.files import write_whole

log = logging.getLogger(__name__)

COPY_BYTES = 2**20
_HEADER = struct.Struct("!4sII")  # the format, and the content's length and CRC-32
_FORMAT = b"CLR1"
_WAITS_FOR_A_COMMAND_S = 10


def _content(copy: bytes) -> bytes | None:
    """None if a crash cut its write short."""
    if len(copy) < _HEADER.size:
        return None
    form, length, checksum = _HEADER.unpack_from(copy)
    content = copy[_HEADER.size : _HEADER.size + length]
    return content if (form, checksum) == (_FORMAT, zlib.crc32(content)) else None


def _copy_of(content: bytes) -> bytes:
    return _HEADER.pack(_FORMAT, len(content), zlib.crc32(content)) + content


class Reserve:
    """Lines of text in a file that never changes size. It holds them twice, and the copies are
    overwritten in turn, so a crash leaves one whole."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._file: int | None = None
        self._dirty_bytes = COPY_BYTES

    @property
    def exists(self) -> bool:
        return self._file is not None

    def _open(self) -> bool:
        """False if another process has it."""
        if self._file is None:
            self._file = os.open(self.path, os.O_RDWR)
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def take(self) -> list[bytes]:
        """For the daemon as it starts, which nothing about this file may stop."""
        deadline = time.monotonic() + _WAITS_FOR_A_COMMAND_S
        try:
            while not self._open() and time.monotonic() < deadline:
                time.sleep(0.05)
            return self._read()
        except FileNotFoundError:
            return []
        except OSError as error:
            log.error("Cannot read %s: %s.", self.path, error.strerror)
            return []

    def borrow(self) -> list[bytes]:
        """For a command. Empty while a daemon has it."""
        try:
            return self._read() if self._open() else []
        except FileNotFoundError:
            return []

    def close(self) -> None:
        if self._file is not None:
            os.close(self._file)
            self._file = None

    def _read(self) -> list[bytes]:
        assert self._file is not None
        for offset in (0, COPY_BYTES):
            if (content := _content(os.pread(self._file, COPY_BYTES, offset))) is not None:
                return content.splitlines()
        log.error("%s is damaged. What it held is lost.", self.path)
        return []

    def write(self, lines: Iterable[bytes]) -> int:
        """Replaces the content with as many of the first lines as fit, and returns how many."""
        kept: list[bytes] = []
        room = COPY_BYTES - _HEADER.size
        for line in lines:
            room -= len(line) + 1
            if room < 0:
                break
            kept.append(line)
        copy = _copy_of(b"\n".join(kept))
        if self._file is None:
            self._allocate()
        self._open()  # a command may have had the lock until now
        assert self._file is not None
        self._dirty_bytes = max(self._dirty_bytes, len(copy))
        # Zeroes cover what was there, which may be about a patient who has been erased.
        padded = copy.ljust(self._dirty_bytes, b"\0")
        for offset in (0, COPY_BYTES):
            if os.pwrite(self._file, padded, offset) < len(padded):
                raise OSError(f"only part of {self.path} was written")
            os.fdatasync(self._file)
        self._dirty_bytes = len(copy)
        return len(kept)

    def _allocate(self) -> None:
        """By writing it, because some file systems need room to fill a fallocated extent."""
        try:
            write_whole(self.path, 2 * _copy_of(b"").ljust(COPY_BYTES, b"\0"))
        except OSError:
            self.path.with_suffix(".partial").unlink(missing_ok=True)
            raise
