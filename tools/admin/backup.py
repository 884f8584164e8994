"""Writes and restores backups. A backup is one tar file with everything except the secrets."""

import contextlib
import os
import shutil
import sqlite3
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from sqlalchemy import Engine, MetaData, func, select
from sqlalchemy.exc import DatabaseError

from clinicline.daemon.actions import workflows
from clinicline.daemon.back_office.retention import RESTORING
from clinicline.daemon.call import recording_files
from clinicline.daemon.records import spool
from clinicline.daemon.runtime.files import give_to_owner
from clinicline.daemon.settings.content import pages
from clinicline.daemon.settings.schema import Settings
from clinicline.daemon.settings.secrets import FOLDER as SECRETS
from clinicline.daemon.settings.upgrade.baseline import BASELINE_FILE
from clinicline.daemon.settings.versions.storage import FOLDER as GATE
from clinicline.daemon.settings.versions.storage import GateStorage
from clinicline.daemon.store import database, engines
from clinicline.daemon.store.database import FILE_NAME, StoreError, explained
from clinicline.daemon.store.nodes import IS_SILENT
from clinicline.daemon.store.tables import CALLS, METADATA, NODES, PATIENTS, USERS

_CONFIG = "config"
_OURS = {*METADATA.tables, "alembic_version"}
_CONTENT = (".toml", ".jsonl", ".npz", BASELINE_FILE, *pages.SUFFIXES)
_FOLDERS = (spool.FOLDER, recording_files.FOLDER)


def _config_files(folder: Path, settings: Settings) -> Iterator[Path]:
    left_out = (settings.state.dir, settings.models.dir, folder / SECRETS)
    for top, folders, files in os.walk(folder):
        folders[:] = [f for f in folders if f[0] != "." and Path(top, f) not in left_out]
        yield from (Path(top, name) for name in files if name.lower().endswith(_CONTENT))


def back_up(engine: Engine, settings: Settings, folder: Path, path: Path) -> None:
    state = settings.state.dir
    folder = folder.absolute()
    if path.exists():
        raise StoreError(f"{path} exists. Name a new file.")
    with explained(path), tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as name:
        partial = Path(name, "tar")
        with tarfile.open(partial, "w", dereference=True) as archive:

            def add(file: Path, under: Path) -> None:
                with contextlib.suppress(FileNotFoundError):
                    archive.add(file, under.as_posix())

            # The spool first: a record that leaves it meanwhile is then in the database's copy.
            for file in (state / spool.FOLDER).glob("*.json"):
                add(file, file.relative_to(state))
            database.copy_to_file(engine, Path(name, FILE_NAME))
            _check(Path(name, FILE_NAME), "The database")
            archive.add(Path(name, FILE_NAME), FILE_NAME)
            for file in (state / recording_files.FOLDER).glob("*"):
                add(file, file.relative_to(state))
            storage = GateStorage(state)
            with storage.locked():
                for file in filter(Path.is_file, storage.folder.rglob("*")):
                    add(file, file.relative_to(state))
            for file in _config_files(folder, settings):
                add(file, _CONFIG / file.relative_to(folder))
        with partial.open("rb") as written:
            os.fsync(written.fileno())
        partial.chmod(0o600)
        partial.rename(path)


def _check(copy: Path, what: object) -> None:
    with contextlib.closing(sqlite3.connect(copy)) as file:
        if file.execute("PRAGMA integrity_check").fetchall() != [("ok",)]:
            raise StoreError(f"{what} is damaged.")
        if not file.execute("SELECT 1 FROM sqlite_master WHERE name = 'calls'").fetchall():
            raise StoreError(f"{what} is not a Clinicline backup.")


def _unpack(path: Path, into: Path) -> None:
    """Unpacks a backup, or copies a safety copy, which is a bare SQLite database."""
    with path.open("rb") as file:
        if file.read(6) == b"SQLite":
            shutil.copyfile(path, into / FILE_NAME)
            return
    try:
        with tarfile.open(path, "r:") as archive:
            for member in filter(tarfile.TarInfo.isfile, archive):
                name = PurePosixPath(member.name)
                if name.is_absolute() or ".." in name.parts:
                    raise tarfile.TarError(f"it names {name}")
                (into / name).parent.mkdir(parents=True, exist_ok=True)
                with (into / name).open("wb") as file:
                    shutil.copyfileobj(archive.extractfile(member), file)  # type: ignore[arg-type]
                # A recording's age is its file's.
                os.utime(into / name, (member.mtime, member.mtime))
            # A tar file that was cut off between two members looks whole, but for its end mark.
            if path.stat().st_size < archive.offset + 2 * tarfile.BLOCKSIZE:
                raise tarfile.TarError("it was cut off")
    except tarfile.TarError as error:
        raise StoreError(f"{path} is not a whole Clinicline backup: {error}.") from None


def _has_data(engine: Engine, place: object) -> bool:
    if not database.known_revision(engine, place):
        return False
    with engines.reading(engine) as connection:
        found = MetaData()
        found.reflect(connection)
        held = (table for table in (CALLS, PATIENTS, USERS) if table.name in found.tables)
        return any(connection.scalar(select(func.count()).select_from(table)) for table in held)


def _replace_postgresql(copy: Engine, engine: Engine) -> None:
    with engines.reading(copy) as source, engine.begin() as target:
        old = MetaData()
        old.reflect(target)
        if foreign := set(old.tables) - (_OURS if "alembic_version" in old.tables else set()):
            raise StoreError(
                f"store.url: the table {min(foreign)} is not Clinicline's. "
                "Restore into a database of its own."
            )
        if NODES.name in old.tables and target.scalar(select(NODES).where(~IS_SILENT)):
            raise StoreError("A daemon is using the database. Stop every node, and wait 20 s.")
        target.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        old.drop_all(target)
        target.exec_driver_sql("DROP SCHEMA IF EXISTS dbos CASCADE")
        database.migrate(target)
        database.copy_rows(source, target, set(METADATA.sorted_tables) - {NODES})
        target.exec_driver_sql("SELECT setval('audit_id_seq', max(id)) FROM audit")


def _replace_database(scratch: Path, settings: Settings, *, replace: bool) -> Path | None:
    state = settings.state.dir
    url = settings.store.url.get_secret_value()
    copy = database.open_database(scratch)
    engine = database.connect(state, url)
    kept = None
    try:
        try:
            has_data = _has_data(engine, FILE_NAME)
            is_readable = True
        except (StoreError, DatabaseError):
            # Damaged, or from a newer release. A file can be set aside unread.
            if url:
                raise
            has_data = True
            is_readable = False
        if has_data and not replace:
            raise StoreError("The database has data. With --replace it is set aside and replaced.")
        if has_data and is_readable:
            kept = database.keep_safety_copy(engine, state, "before-restoring")
        if url:
            _replace_postgresql(copy, engine)
            return kept
    finally:
        copy.dispose()
        engine.dispose()
    if not is_readable:
        for file in sorted(state.glob(f"{FILE_NAME}*")):
            aside = database.safety_copy_path(state, "unreadable").with_suffix(file.suffix)
            kept = kept or aside
            file.rename(aside)
    # DBOS would take an action that is pending in the backup for one that it has finished.
    for file in (*state.glob(f"{FILE_NAME}-*"), *state.glob(f"{workflows.FILE_NAME}*")):
        file.unlink()
    give_to_owner(scratch / FILE_NAME, state)
    (scratch / FILE_NAME).replace(state / FILE_NAME)
    return kept


def _replace_gate(restored: Path, state: Path) -> None:
    """Replaces the gate's folder whole, since version numbers mean nothing in another history."""
    if (state / GATE).exists():
        (state / GATE).rename(
            database.safety_copy_path(state, "before-restoring").with_suffix(".gate")
        )
    for file in filter(Path.is_file, restored.rglob("*")):
        GateStorage(state).write(file.relative_to(restored).as_posix(), file.read_bytes())


def _replace_config(restored: Path, config: Path) -> None:
    """A file that exists keeps its owner and mode. A new one takes its folder's mode."""
    if not (restored / BASELINE_FILE).exists():
        # The backup is from an older Clinicline, so its files must not pass for upgraded ones.
        (config / BASELINE_FILE).unlink(missing_ok=True)
    for file in sorted(restored.rglob("*")):
        place = config / file.relative_to(restored)
        if not place.exists():
            folder_mode = place.parent.stat().st_mode
            if file.is_dir():
                place.mkdir()
                place.chmod(folder_mode & 0o7777)
            else:
                place.touch()
                place.chmod(folder_mode & 0o666)
        if file.is_file():
            shutil.copyfile(file, place)


def restore(path: Path, settings: Settings, config: Path | None, *, replace: bool) -> Path | None:
    """Returns where the database that it replaced was kept. Nothing changes if the file is bad."""
    state = settings.state.dir
    with explained(path), tempfile.TemporaryDirectory(dir=state, prefix=RESTORING) as name:
        scratch = Path(name)
        _unpack(path, scratch)
        _check(scratch / FILE_NAME, path)
        with explained("store.url" if settings.store.url else state / FILE_NAME):
            kept = _replace_database(scratch, settings, replace=replace)
        for folder in _FOLDERS:
            (state / folder).mkdir(mode=0o700, exist_ok=True)
            give_to_owner(state / folder, state)
            for file in (scratch / folder).glob("*"):
                give_to_owner(file, state)
                file.replace(state / folder / file.name)
        if (scratch / GATE).exists():
            _replace_gate(scratch / GATE, state)
        if config:
            _replace_config(scratch / _CONFIG, config)
    return kept
