"""One patient's observations from every call, and a nurse's review of each."""

from collections.abc import Collection
from datetime import UTC, datetime
from typing import Any, Final, Literal

from sqlalchemy import Connection, select, update

from clinicline.daemon.store import audit
from clinicline.daemon.store.queries import Queries, Row, rows
from clinicline.daemon.store.tables import CALL_INDEX, OBSERVATIONS

ReviewStatus = Literal["reported", "confirmed", "retracted"]
REPORTED: Final = "reported"
CONFIRMED: Final = "confirmed"
RETRACTED: Final = "retracted"
_CORRECTABLE = ("signal", "value", "amount", "time", "patient_id")
# The privacy listener's signals only say that a call needs discretion.
_IS_CLINICAL = OBSERVATIONS.c.listener != "privacy"


def review(
    connection: Connection,
    entry_id: str,
    by: str,
    status: ReviewStatus,
    note: str = "",
    **changes: Any,
) -> Row | None:
    """Stores a nurse's review, keeping what was first heard. Returns the entry as it was."""
    this = OBSERVATIONS.c.id == entry_id
    if not (found := rows(connection, select(OBSERVATIONS).where(this))):
        return None
    entry = found[0]
    earlier = entry["review"] or {}
    replaced = {key: entry[key] for key in _CORRECTABLE if key in changes}
    verdict = {
        "by": by,
        "at": datetime.now(UTC).isoformat(timespec="seconds"),
        "heard": replaced | earlier.get("heard", {}),
        "note": note or earlier.get("note", ""),
    }
    connection.execute(
        update(OBSERVATIONS).where(this).values(status=status, review=verdict, **changes)
    )
    audit.record(connection, by, "corrected" if changes else status, entry_id, " ".join(changes))
    return entry


def confirm_if_theirs(connection: Connection, entry_id: str, by: str) -> None:
    """To approve a flag is to confirm it. An unverified caller's needs its patient named."""
    confirmable = select(OBSERVATIONS.c.id).where(
        OBSERVATIONS.c.id == entry_id,
        OBSERVATIONS.c.status == REPORTED,
        OBSERVATIONS.c.patient_id.is_not(None),
    )
    if connection.scalar(confirmable):
        review(connection, entry_id, by, CONFIRMED)


class Timeline(Queries):
    def entry(self, entry_id: str) -> Row | None:
        return self._row(select(OBSERVATIONS).where(OBSERVATIONS.c.id == entry_id))

    def of(
        self,
        patient_id: str,
        signals: Collection[str] = (),
        since: datetime | None = None,
        *,
        retracted_too: bool = False,
    ) -> list[Row]:
        """Oldest first."""
        theirs = select(OBSERVATIONS).where(OBSERVATIONS.c.patient_id == patient_id, _IS_CLINICAL)
        if signals:
            theirs = theirs.where(OBSERVATIONS.c.signal.in_(signals))
        if since:
            theirs = theirs.where(OBSERVATIONS.c.time >= since)
        if not retracted_too:
            theirs = theirs.where(OBSERVATIONS.c.status != RETRACTED)
        return self._rows(theirs.order_by(OBSERVATIONS.c.time, OBSERVATIONS.c.id))

    def calls(self, patient_id: str) -> list[str]:
        """The calls on which the patient was verified, oldest first."""
        theirs = select(CALL_INDEX.c.call_id).where(CALL_INDEX.c.patient_id == patient_id)
        return [row["call_id"] for row in self._rows(theirs.order_by(CALL_INDEX.c.started_at))]

    def overruled(self, patient_id: str) -> list[Row]:
        """Those that a nurse has retracted or corrected."""
        theirs = select(OBSERVATIONS).where(OBSERVATIONS.c.patient_id == patient_id)
        found = self._rows(theirs.where(OBSERVATIONS.c.review.is_not(None)))
        return [
            e
            for e in found
            if e["status"] == RETRACTED or e["review"]["heard"] or e["review"]["note"]
        ]

    def unreviewed(self, limit: int) -> list[Row]:
        """From callers who were never verified, newest first, with any name that they gave."""
        both = OBSERVATIONS.join(CALL_INDEX, CALL_INDEX.c.call_id == OBSERVATIONS.c.call_id)
        found = select(OBSERVATIONS, CALL_INDEX.c.patient).select_from(both)
        waiting = found.where(
            OBSERVATIONS.c.patient_id.is_(None), OBSERVATIONS.c.status == REPORTED, _IS_CLINICAL
        )
        return self._rows(waiting.order_by(OBSERVATIONS.c.time.desc()).limit(limit))
