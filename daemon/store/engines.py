"""Connections to SQLite and to PostgreSQL, and the locks that make the two behave alike."""

import contextlib
import sqlite3
import zlib
from collections.abc import Iterator
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, StaticPool, create_engine, event, make_url
from sqlalchemy.exc import StatementError

_TIMEOUT_S = 5
_POSTGRESQL = {
    "connect_timeout": _TIMEOUT_S,
    "keepalives_idle": _TIMEOUT_S,
    "keepalives_interval": 1,
    "tcp_user_timeout": 2000 * _TIMEOUT_S,
    # A node that loses power in mid-write must not keep its lock.
    "options": f"-c timezone=UTC -c lock_timeout={_TIMEOUT_S}s"
    " -c idle_in_transaction_session_timeout=15s",
}
# The key of the PostgreSQL advisory lock that stands in for SQLite's one write lock.
_GLOBAL_LOCK = 0x436C696E


def is_shared(engine: Engine) -> bool:
    return engine.dialect.name == "postgresql"


def reading(engine: Engine) -> Connection:
    """Takes no lock, so that a long search holds up no booking."""
    return engine.connect().execution_options(only_reads=True)


@contextlib.contextmanager
def writing(engine: Engine, subject: str) -> Iterator[Connection]:
    """A write transaction that locks only `subject`, such as a call's id.

    `engine.begin()` shuts out every other writer. On PostgreSQL, this lets writers with another
    subject go on.
    """
    with engine.connect().execution_options(subject=subject) as connection, connection.begin():
        yield connection


def cause(error: Exception) -> str:
    """The error without its statement or PostgreSQL's details, since either may quote a patient."""
    original = error.orig if isinstance(error, StatementError) else error
    return str(original).partition("\n")[0].rstrip(".")


def postgresql(url: str) -> Engine:
    engine = create_engine(
        make_url(url).set(drivername="postgresql+psycopg"),
        hide_parameters=True,
        pool_pre_ping=True,
        pool_timeout=_TIMEOUT_S,
        connect_args=_POSTGRESQL,
    )

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        options = connection.get_execution_options()
        if subject := options.get("subject"):
            connection.exec_driver_sql(
                f"SELECT pg_advisory_xact_lock_shared({_GLOBAL_LOCK}),"
                f" pg_advisory_xact_lock({_GLOBAL_LOCK}, {zlib.crc32(subject.encode()) >> 1})"
            )
        elif not options.get("only_reads"):
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_GLOBAL_LOCK})")

    return engine


def sqlite(place: Path | sqlite3.Connection) -> Engine:
    if isinstance(place, Path):
        url = URL.create("sqlite", database=str(place))
        engine = create_engine(url, hide_parameters=True, connect_args={"timeout": _TIMEOUT_S})
    else:
        engine = create_engine("sqlite://", creator=lambda: place, poolclass=StaticPool)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.isolation_level = None
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA secure_delete = ON")

    # The driver would leave a migration's DDL outside its transaction. Taking the write lock
    # first also lets the office and the CLI wait for each other instead of failing.
    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        only_reads = connection.get_execution_options().get("only_reads")
        connection.exec_driver_sql("BEGIN" if only_reads else "BEGIN IMMEDIATE")

    return engine
