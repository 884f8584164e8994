"""Stores each patient's memory: facts, and the links between them. Every read is of one patient."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import insert, select, update

from clinicline.daemon.store import audit
from clinicline.daemon.store.engines import reading, writing
from clinicline.daemon.store.queries import Queries, Row
from clinicline.daemon.store.tables import ERASED, FACTS, LINKS

MAX_FACTS = 5000
_SEARCHED = FACTS.c["id", "call_id", "time", "text", "terms", "told_by", "is_private", "vector"]


class Facts(Queries):
    def has_read(self, call_id: str) -> bool:
        return bool(self._row(select(FACTS.c.id).where(FACTS.c.call_id == call_id).limit(1)))

    def add(self, call_id: str, facts: Sequence[Row], links: Sequence[Row]) -> None:
        """Stores a call's facts, unless they are stored already or the call has been erased."""
        known = (
            select(t.c.call_id).where(t.c.call_id == call_id).limit(1) for t in (FACTS, ERASED)
        )
        with writing(self.engine, call_id) as connection:
            if not any(map(connection.scalar, known)):
                for table, values in ((FACTS, facts), (LINKS, links)):
                    if values:
                        connection.execute(insert(table), list(values))

    def graph(self, patient_id: str) -> tuple[Sequence[Any], Sequence[Any]]:
        """Their latest facts, oldest first, and their links."""
        facts = select(*_SEARCHED).where(
            FACTS.c.patient_id == patient_id, FACTS.c.retracted_by == ""
        )
        latest = facts.order_by(FACTS.c.time.desc(), FACTS.c.heard_at.desc()).limit(MAX_FACTS)
        links = select(*LINKS.c["fact", "source", "relation", "target"]).where(
            LINKS.c.patient_id == patient_id
        )
        with reading(self.engine) as connection:
            return connection.execute(latest).all()[::-1], connection.execute(links).all()

    def evidence(
        self, patient_id: str, ids: Collection[str] = (), calls: Collection[str] = ()
    ) -> dict[str, list[Row]]:
        """The transcript lines behind each fact that is in `ids` or from one of `calls`."""
        wanted = FACTS.c.id.in_(ids) | FACTS.c.call_id.in_(calls)
        found = select(*FACTS.c["id", "evidence"]).where(FACTS.c.patient_id == patient_id, wanted)
        return {row["id"]: row["evidence"] for row in self._rows(found)}

    def retract(self, patient_id: str, fact_id: str, by: str) -> bool:
        this = update(FACTS).where(FACTS.c.patient_id == patient_id, FACTS.c.id == fact_id)
        with self.engine.begin() as connection:
            if changed := bool(connection.execute(this.values(retracted_by=by)).rowcount):
                audit.record(connection, by, "retracted", fact_id)
        return changed
