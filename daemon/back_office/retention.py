"""Deletes what has been kept for as long as [retention] allows."""

import contextlib
import logging
import shutil
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

from clinicline.daemon.call import recording_files
from clinicline.daemon.records import spool
from clinicline.daemon.settings.schema import Settings
from clinicline.daemon.store.audit import Audit
from clinicline.daemon.store.database import SAFETY_COPIES
from clinicline.daemon.store.erasure import Erasure
from clinicline.daemon.store.store import Store

log = logging.getLogger(__name__)

RESTORING = ".restoring-"
_AT_ONCE = 200


def _is_older(path: Path, days: int, now: datetime) -> bool:
    return bool(days) and path.stat().st_mtime < (now - timedelta(days)).timestamp()


def _remove_leftovers(state: Path, now: datetime) -> None:
    """The temporary files of a write or a restore that was cut off."""
    for path in (state / spool.FOLDER).glob("*.partial"):
        with contextlib.suppress(FileNotFoundError):
            if _is_older(path, 1, now):
                path.unlink()
    for path in state.glob(f"{RESTORING}*"):
        shutil.rmtree(path, ignore_errors=True)


def sweep(store: Store, settings: Settings, now: datetime) -> Iterator[None]:
    """In short steps, between which the office does its other work and others may write."""
    keep = settings.retention
    state = settings.state.dir
    erasure = Erasure(store.engine)
    calls = 0
    files = 0
    if keep.call_days:
        for gone in erasure.expire(now - timedelta(keep.call_days)):
            calls += gone
            yield
    recordings = list((state / recording_files.FOLDER).glob("*"))
    awaited = erasure.awaited()
    for start in range(0, len(recordings), _AT_ONCE):
        some = [path for path in recordings[start : start + _AT_ONCE] if path.exists()]
        erased = erasure.erased([path.stem for path in some])
        for path in some:
            is_due = path.stem not in awaited and _is_older(path, keep.recording_days, now)
            if is_due or path.stem in erased:
                path.unlink(missing_ok=True)
                files += 1
        yield
    for path in (*(state / SAFETY_COPIES).glob("*"), *(state / spool.FOLDER).glob("*.damaged")):
        if _is_older(path, keep.safety_copy_days, now):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)
            files += 1
    _remove_leftovers(state, now)
    yield from erasure.erase_again()
    if calls or files:
        Audit(store.engine).add("clinicline", "expired", detail=f"{calls} calls, {files} files")
        log.info("Retention deleted %d calls and %d files", calls, files)
    erasure.scrub()
