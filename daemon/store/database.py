"""Opens the database, and brings its schema up to date."""

import sqlite3
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, Engine, create_engine, event
from sqlalchemy.exc import DBAPIError

FILE_NAME = "clinicline.db"


class StoreError(Exception):
    """The database cannot be used. The message says why."""


def open_database(state: Path) -> Engine:
    path = state / FILE_NAME
    engine = create_engine(
        URL.create("sqlite", database=str(path)), hide_parameters=True, connect_args={"timeout": 5}
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.isolation_level = None
        connection.execute("PRAGMA journal_mode = WAL")

    # The driver would leave a migration's DDL outside its transaction. Taking the write lock
    # first also lets the office and the CLI wait for each other instead of failing.
    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    config = Config()
    config.set_main_option("script_location", "clinicline.daemon.store:migrations")
    try:
        with engine.begin() as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
    except CommandError:
        raise StoreError(f"{path} was written by a newer Clinicline. Upgrade this one.") from None
    except DBAPIError as error:
        raise StoreError(f"{path}: {error.orig}.") from None
    return engine
