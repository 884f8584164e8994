"""The spool: a folder of records that the line process writes and the office process stores.

Because the records pass through the disk, neither process needs the other to be running.
"""

import contextlib
import logging
import math
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

from pydantic import ValidationError

from clinicline.daemon.metrics import line_metrics
from clinicline.daemon.records.types import RECORD, Record, call_id_of
from clinicline.daemon.runtime.files import write_whole
from clinicline.daemon.runtime.reserve import Reserve

log = logging.getLogger(__name__)

FOLDER = "spool"
RESERVE = "spool.reserve"
_RESERVED_FIRST = ("alert", "handoff", "call")
_MAX_WAITING = 5000
_RETRY_S = 1
_ALLOCATES_EVERY_S = 5
_CLOSE_S = 5


def _key(record: Record) -> str:
    return f"{record.record}-{record.id}"


def _parsed(lines: Iterable[bytes]) -> Iterator[Record]:
    for line in lines:
        try:
            yield RECORD.validate_json(line)
        except ValidationError:
            log.error("A record in %s cannot be read.", RESERVE)


class SpoolWriter:
    """Writes from a thread. While the disk is full, records wait in memory and in a reserve."""

    def __init__(self, state: Path) -> None:
        self.failing = False
        self._folder = state / FOLDER
        self._reserve = Reserve(state / RESERVE)
        self._waiting = {_key(record): record for record in _parsed(self._reserve.take())}
        # What the reserve holds, and what it was last asked to hold.
        self._reserved = list(self._waiting.values())
        self._offered = self._reserved
        self._allocates_at = -math.inf
        self._changed = threading.Condition()
        self._closing = False
        self._thread = threading.Thread(target=self._run, name="spool", daemon=True)
        self._thread.start()

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    def put(self, record: Record) -> None:
        with self._changed:
            self._waiting[_key(record)] = record
            if len(self._waiting) > _MAX_WAITING:
                calls = [key for key in self._waiting if key.startswith("call")]
                del self._waiting[max(calls or self._waiting)]
                line_metrics.SPOOL_DROPPED.inc()
            self._changed.notify()

    def forget(self, call_ids: Collection[str]) -> None:
        with self._changed:
            self._waiting = {
                key: record
                for key, record in self._waiting.items()
                if call_id_of(record) not in call_ids
            }
            self._changed.notify()

    def _run(self) -> None:
        while True:
            is_last_round = self._closing
            while self._write_next():
                pass
            self._reserve_the_rest()
            if is_last_round:
                self._reserve.close()
                return
            with self._changed:
                if not self._closing and (self.failing or not self._waiting):
                    self._changed.wait(_RETRY_S)

    def _write_next(self) -> bool:
        """Alerts first."""
        with self._changed:
            if not self._waiting:
                return False
            key = min(self._waiting)
            record = self._waiting[key]
        # A name is never reused, so the office cannot delete a revision that it has not read.
        path = self._folder / f"{key}-{record.revision:06}.json"
        try:
            write_whole(path, record.model_dump_json().encode())
        except OSError as error:
            if not self.failing:
                log.error("Cannot write to %s: %s. Records wait in reserve.", self._folder, error)
            self.failing = True
            return False
        self.failing = False
        with self._changed:
            if self._waiting.get(key) is record:
                del self._waiting[key]
        return True

    def _reserve_the_rest(self) -> None:
        with self._changed:
            rest = list(self._waiting.values()) if self.failing else []
        rest.sort(key=lambda record: _RESERVED_FIRST.index(record.record))
        if not self._reserve.exists:
            if time.monotonic() < self._allocates_at and not self._closing:
                return
            self._allocates_at = time.monotonic() + _ALLOCATES_EVERY_S
        elif rest == self._offered:
            return
        with contextlib.suppress(OSError):
            fitted = self._reserve.write(record.model_dump_json().encode() for record in rest)
            self._reserved = rest[:fitted]
            self._offered = rest

    def close(self) -> int:
        """Returns how many records could not be written, and are lost."""
        with self._changed:
            self._closing = True
            self._changed.notify()
        self._thread.join(_CLOSE_S)
        kept = {_key(record): record for record in self._reserved}
        with self._changed:
            lost = sum(kept.get(key) != record for key, record in self._waiting.items())
        if lost:
            log.error("%d records could not be written and are lost.", lost)
        return lost


def take_reserved(state: Path, store: Callable[[Record], None]) -> None:
    """Stores the records that a daemon left in the reserve when it stopped on a full disk."""
    with contextlib.closing(Reserve(state / RESERVE)) as reserve:
        if lines := reserve.borrow():
            for record in _parsed(lines):
                store(record)
            reserve.write([])


def forget(state: Path, call_ids: Collection[str]) -> None:
    """Deletes the files about these calls that will never be stored."""
    for path in (*(state / FOLDER).glob("*.damaged"), *(state / FOLDER).glob("*.partial")):
        with contextlib.suppress(FileNotFoundError):
            content = path.read_bytes()
            if any(call_id.encode() in content for call_id in call_ids):
                path.unlink()


def take_spooled(
    state: Path,
    store: Callable[[Record], None],
    refusals: tuple[type[Exception], ...],
    most: int | None = None,
) -> None:
    """Alerts first. A file that can never be stored is set aside, so that it blocks no other."""
    hopeless: tuple[type[Exception], ...] = (ValidationError, *refusals)
    for path in sorted((state / FOLDER).glob("*.json"))[:most]:
        try:
            store(RECORD.validate_json(path.read_bytes()))
        except FileNotFoundError:
            continue
        except hopeless:
            log.error("%s is damaged. It is kept as .damaged.", path)
            path.replace(path.with_suffix(".damaged"))
        path.unlink(missing_ok=True)
