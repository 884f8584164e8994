"""The record of each write to the EHR. The audit log has only its id, and none of its words."""

from datetime import UTC, datetime
from typing import Literal

from sqlalchemy import insert, select

from clinicline.daemon.records.types import new_id
from clinicline.daemon.store import audit
from clinicline.daemon.store.engines import reading, writing
from clinicline.daemon.store.queries import Queries, Row
from clinicline.daemon.store.tables import CHART_WRITES

WROTE = "chart write"
_SHOWN = (
    *(c for c in CHART_WRITES.c if c.name != "picture"),
    CHART_WRITES.c.picture.is_not(None).label("has_picture"),
)


class ChartWrites(Queries):
    def add(
        self,
        action: Row,
        way: Literal["fhir", "screen"],
        outcome: str,
        values: Row,
        record_id: str,
        picture: bytes | None = None,
        why: str = "",
    ) -> None:
        wanted = {
            name: action["arguments"][name] for name in ("entry", "patient_id", "approved_by")
        }
        row: Row = {
            "id": new_id(),
            "call_id": action["call_id"],
            "at": datetime.now(UTC),
            "way": way,
            "outcome": outcome,
            "why": why,
            "record_id": record_id,
            "fields": values,
            "picture": picture,
        }
        detail = (
            f"{outcome}: {wanted['entry']} for {wanted['patient_id']} by {way} {record_id or why}"
        )
        with writing(self.engine, action["call_id"]) as connection:
            connection.execute(insert(CHART_WRITES).values(row | wanted))
            audit.record(connection, wanted["approved_by"], WROTE, row["id"], detail)

    def get(self, write_id: str) -> Row | None:
        return self._row(select(*_SHOWN).where(CHART_WRITES.c.id == write_id))

    def of_call(self, call_id: str) -> list[Row]:
        return self._rows(
            select(*_SHOWN).where(CHART_WRITES.c.call_id == call_id).order_by(CHART_WRITES.c.at)
        )

    def picture(self, write_id: str) -> bytes | None:
        with reading(self.engine) as connection:
            found: bytes | None = connection.scalar(
                select(CHART_WRITES.c.picture).where(CHART_WRITES.c.id == write_id)
            )
        return found
