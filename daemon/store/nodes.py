"""Heartbeats, which show which of the daemons that share a database are alive."""

import secrets
import socket
from datetime import timedelta
from pathlib import Path

from sqlalchemy import delete, func, insert, select, update

from clinicline.daemon.runtime.files import give_to_owner, write_whole
from clinicline.daemon.store.engines import writing
from clinicline.daemon.store.queries import Queries
from clinicline.daemon.store.tables import NODES

SILENT_S = 20
IS_SILENT = NODES.c.seen_at < func.now() - timedelta(seconds=SILENT_S)


def node_name(state: Path) -> str:
    """Kept with the state, because two machines may have one host name."""
    path = state / "node"
    if not path.exists():
        write_whole(path, f"{socket.gethostname()}-{secrets.token_hex(3)}".encode())
        give_to_owner(path, state)
    return path.read_text().strip()


class Nodes(Queries):
    def beat(self, name: str) -> None:
        this = update(NODES).where(NODES.c.name == name)
        with writing(self.engine, name) as connection:
            if not connection.execute(this.values(seen_at=func.now())).rowcount:
                connection.execute(insert(NODES).values(name=name, seen_at=func.now()))

    def silent(self) -> list[str]:
        return [row["name"] for row in self._rows(select(NODES).where(IS_SILENT))]

    def alive(self) -> list[str]:
        return [row["name"] for row in self._rows(select(NODES).where(~IS_SILENT))]

    def forget(self, name: str) -> None:
        with writing(self.engine, name) as connection:
            connection.execute(delete(NODES).where(NODES.c.name == name, IS_SILENT))
