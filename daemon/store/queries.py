"""The base class of the store's queries. Rows come back as plain dictionaries, ready for JSON."""

from datetime import UTC, date, datetime
from typing import Any

from sqlalchemy import Connection, Engine, Executable

from clinicline.daemon.store.engines import reading

Row = dict[str, Any]


def _plain(value: object) -> object:
    if isinstance(value, datetime):
        return value.replace(tzinfo=UTC).isoformat(timespec="milliseconds")
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, bytes):
        return value.hex()
    return value


def rows(connection: Connection, statement: Executable) -> list[Row]:
    found = connection.execute(statement).mappings()
    return [{str(key): _plain(value) for key, value in row.items()} for row in found]


class Queries:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine

    def _rows(self, statement: Executable) -> list[Row]:
        with reading(self.engine) as connection:
            return rows(connection, statement)

    def _row(self, statement: Executable) -> Row | None:
        return next(iter(self._rows(statement)), None)
