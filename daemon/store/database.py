"""Opens the database, brings its schema up to date, and copies it."""

import contextlib
import functools
import sqlite3
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, Engine, MetaData, Table, insert, select
from sqlalchemy.exc import DBAPIError

from clinicline.daemon.runtime.files import give_to_owner
from clinicline.daemon.store import engines
from clinicline.daemon.store.engines import cause, is_shared, reading
from clinicline.daemon.store.tables import APPOINTMENTS, CONTACTS, MEDICATIONS, METADATA, PATIENTS

FILE_NAME = "clinicline.db"
SAFETY_COPIES = "backups"
_ROWS_AT_ONCE = 500


class StoreError(Exception):
    """The database cannot be used. The message says why."""


@contextlib.contextmanager
def explained(place: object) -> Iterator[None]:
    """Turns a database or file error into a StoreError that names `place`."""
    try:
        yield
    except (DBAPIError, sqlite3.Error, OSError) as error:
        raise StoreError(f"{place}: {cause(error)}.") from None


def connect(state: Path, url: str) -> Engine:
    """Opens the database without migrating it."""
    if url:
        return engines.postgresql(url)
    path = state / FILE_NAME
    if not path.exists():
        path.touch(0o600)
        give_to_owner(path, state)
    return engines.sqlite(path)


def open_database(state: Path, url: str = "") -> Engine:
    place = "store.url" if url else state / FILE_NAME
    with explained(place):
        engine = connect(state, url)
        try:
            if (found := known_revision(engine, place)) != _revisions()[0]:
                _bring_up_to_date(engine, state, found)
        except BaseException:
            engine.dispose()
            raise
    return engine


def _bring_up_to_date(engine: Engine, state: Path, revision: str | None) -> None:
    copy = keep_safety_copy(engine, state, f"before-migrating-{revision}") if revision else None
    try:
        with engine.begin() as connection:
            migrate(connection)
    except DBAPIError:
        # Nothing has changed, and a copy for each retry would fill the disk.
        if copy:
            copy.unlink()
        raise


def scratch_copy(state: Path | None, url: str = "") -> Engine:
    """The patients and the schedule as they are now, in memory. Nothing written to it is kept."""
    engine = cloned(_empty_database())
    if state and (url or (state / FILE_NAME).exists()):
        stored = open_database(state, url)
        with engine.begin() as scratch, explained(state), reading(stored) as source:
            copy_rows(source, scratch, (PATIENTS, CONTACTS, MEDICATIONS, APPOINTMENTS))
        stored.dispose()
    return engine


@functools.cache
def _empty_database() -> Engine:
    """Migrated once, because that is far slower than copying the result."""
    engine = engines.sqlite(sqlite3.connect(":memory:", check_same_thread=False))
    with engine.begin() as connection:
        migrate(connection)
    return engine


def cloned(scratch: Engine) -> Engine:
    """A copy of a scratch database, with all its rows."""
    memory = sqlite3.connect(":memory:", check_same_thread=False)
    with reading(scratch) as source:
        source.connection.driver_connection.backup(memory)  # type: ignore[union-attr]
    return engines.sqlite(memory)


def _config() -> Config:
    config = Config()
    config.set_main_option("script_location", "clinicline.daemon.store:migrations")
    return config


@functools.cache
def _revisions() -> list[str]:
    """Newest first."""
    return [script.revision for script in ScriptDirectory.from_config(_config()).walk_revisions()]


def known_revision(engine: Engine, place: object) -> str | None:
    """None for an empty database."""
    with reading(engine) as connection:
        found = MigrationContext.configure(connection).get_current_revision()
    if found and found not in _revisions():
        raise StoreError(f"{place} was written by a newer Clinicline. Upgrade this one.")
    return found


def migrate(connection: Connection, revision: str = "head") -> None:
    config = _config()
    config.attributes["connection"] = connection
    command.upgrade(config, revision)


def copy_rows(source: Connection, target: Connection, tables: Iterable[Table]) -> None:
    for table in tables:
        found = source.execute(select(table).execution_options(yield_per=_ROWS_AT_ONCE))
        for rows in found.mappings().partitions():
            target.execute(insert(table), list(map(dict, rows)))


def copy_to_file(engine: Engine, path: Path) -> None:
    """Writes a consistent snapshot as a SQLite file, while others go on writing."""
    path.touch(0o600, exist_ok=False)
    with reading(engine) as source, contextlib.closing(sqlite3.connect(path)) as file:
        if not is_shared(engine):
            source.connection.driver_connection.backup(file)  # type: ignore[union-attr]
            return
        source.execution_options(isolation_level="REPEATABLE READ")
        source.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        revision = MigrationContext.configure(source).get_current_revision()
        found = MetaData()
        found.reflect(source, only=lambda name, _: name in METADATA.tables)
        with engines.sqlite(file).begin() as target:
            migrate(target, revision or "head")
            copy_rows(source, target, found.sorted_tables)


def safety_copy_path(state: Path, occasion: str) -> Path:
    folder = state / SAFETY_COPIES
    folder.mkdir(mode=0o700, exist_ok=True)
    give_to_owner(folder, state)
    return folder / f"{datetime.now(UTC):%Y%m%dT%H%M%S%fZ}-{occasion}.db"


def keep_safety_copy(engine: Engine, state: Path, occasion: str) -> Path:
    path = safety_copy_path(state, occasion)
    partial = path.with_suffix(".partial")
    try:
        copy_to_file(engine, partial)
        give_to_owner(partial, state)
        return partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
