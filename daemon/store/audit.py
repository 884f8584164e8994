"""The audit log: who saw or changed what. It holds ids, and none of a patient's words."""

from collections.abc import Iterable
from datetime import UTC, datetime

from sqlalchemy import Connection, insert, select

from clinicline.daemon.store.bulk import write_batches
from clinicline.daemon.store.engines import writing
from clinicline.daemon.store.queries import Queries, Row
from clinicline.daemon.store.tables import AUDIT

_ENTRIES_PER_BATCH = 2000


def record(connection: Connection, who: str, did: str, subject: str = "", detail: str = "") -> None:
    entry = {"who": who, "did": did, "subject": subject, "detail": detail}
    connection.execute(insert(AUDIT).values(at=datetime.now(UTC), **entry))


class Audit(Queries):
    def add(self, who: str, did: str, subject: str = "", detail: str = "") -> None:
        with writing(self.engine, "audit") as connection:
            record(connection, who, did, subject, detail)

    def add_many(self, who: str, did: str, subjects: Iterable[tuple[str, str]]) -> None:
        """`subjects` holds pairs of a subject and its detail."""
        same = {"at": datetime.now(UTC), "who": who, "did": did}
        entries = (same | {"subject": subject, "detail": detail} for subject, detail in subjects)
        for some in write_batches(self.engine, entries, _ENTRIES_PER_BATCH):
            with writing(self.engine, "audit") as connection:
                connection.execute(insert(AUDIT), some)

    def entries(self, words: str, limit: int, skip: int = 0) -> list[Row]:
        """Newest first."""
        whole = AUDIT.c.who + " " + AUDIT.c.did + " " + AUDIT.c.subject + " " + AUDIT.c.detail
        found = (whole.icontains(word, autoescape=True) for word in words.split()[:8])
        newest = select(AUDIT).where(*found).order_by(AUDIT.c.id.desc())
        return self._rows(newest.limit(limit).offset(skip))
