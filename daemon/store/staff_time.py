"""Clinical staff's minutes of care management, and the months that are marked complex."""

from collections import defaultdict
from datetime import UTC, date, datetime

from sqlalchemy import delete, func, insert, select, update

from clinicline.daemon.records.types import new_id
from clinicline.daemon.store import audit
from clinicline.daemon.store.care_calls import CarePurpose
from clinicline.daemon.store.queries import Queries, Row
from clinicline.daemon.store.tables import CARE_CALLS, COMPLEX_MONTHS, STAFF_TIME

MINUTES_IN_A_DAY = 24 * 60
_NOT_VOIDED = STAFF_TIME.c.voided_by == ""


class StaffTime(Queries):
    def add(self, entry: Row, *, attested: bool) -> str | None:
        """Returns the entry's id, or None if that person's day would pass 24 hours."""
        days_total = select(func.sum(STAFF_TIME.c.minutes)).where(
            STAFF_TIME.c.who == entry["who"], STAFF_TIME.c.day == entry["day"], _NOT_VOIDED
        )
        values: Row = entry | {
            "id": new_id(),
            "attested_at": datetime.now(UTC) if attested else None,
        }
        with self.engine.begin() as connection:
            so_far = connection.scalar(days_total) or 0
            if so_far + entry["minutes"] > MINUTES_IN_A_DAY:
                return None
            connection.execute(insert(STAFF_TIME).values(values))
            did = "entered and attested time for" if attested else "entered time for"
            audit.record(connection, entry["who"], did, entry["patient_id"], values["id"])
        return str(values["id"])

    def _change(self, entry_id: str, by: str, did: str, values: Row, *, own: bool) -> bool:
        this = update(STAFF_TIME).where(STAFF_TIME.c.id == entry_id, _NOT_VOIDED)
        if own:
            this = this.where(STAFF_TIME.c.who == by, STAFF_TIME.c.attested_at.is_(None))
        with self.engine.begin() as connection:
            if changed := bool(connection.execute(this.values(values)).rowcount):
                audit.record(connection, by, did, entry_id)
        return changed

    def attest(self, entry_id: str, by: str) -> bool:
        """Only whoever spent the time can."""
        return self._change(
            entry_id, by, "attested time", {"attested_at": datetime.now(UTC)}, own=True
        )

    def void(self, entry_id: str, by: str) -> bool:
        return self._change(entry_id, by, "voided time", {"voided_by": by}, own=False)

    def of(self, patient_id: str, since: date) -> list[Row]:
        theirs = select(STAFF_TIME).where(
            STAFF_TIME.c.patient_id == patient_id, STAFF_TIME.c.day >= since
        )
        return self._rows(theirs.order_by(STAFF_TIME.c.day.desc(), STAFF_TIME.c.id))

    def by_patient(self, first: date, after: date) -> dict[str, list[Row]]:
        found = defaultdict(list)
        within = (STAFF_TIME.c.day >= first) & (STAFF_TIME.c.day < after)
        for entry in self._rows(select(STAFF_TIME).where(within, _NOT_VOIDED)):
            found[entry["patient_id"]].append(entry)
        return dict(found)

    def complex(self, month: date) -> dict[str, Row]:
        marks = self._rows(select(COMPLEX_MONTHS).where(COMPLEX_MONTHS.c.month == month))
        return {mark["patient_id"]: mark for mark in marks}

    def mark_complex(self, patient_id: str, month: date, practitioner: str, by: str) -> None:
        """With no practitioner, the mark is taken off."""
        this = (COMPLEX_MONTHS.c.patient_id == patient_id) & (COMPLEX_MONTHS.c.month == month)
        mark = {
            "patient_id": patient_id,
            "month": month,
            "practitioner": practitioner,
            "marked_by": by,
        }
        with self.engine.begin() as connection:
            connection.execute(delete(COMPLEX_MONTHS).where(this))
            if practitioner:
                connection.execute(insert(COMPLEX_MONTHS).values(mark))
            did = "marked care complex for" if practitioner else "unmarked complex care for"
            audit.record(connection, by, did, patient_id, f"{month:%Y-%m}")

    def assistant_seconds(self, start: datetime, end: datetime) -> dict[str, int]:
        total = select(CARE_CALLS.c.patient_id, func.sum(CARE_CALLS.c.seconds).label("seconds"))
        within = total.where(CARE_CALLS.c.placed_at >= start, CARE_CALLS.c.placed_at < end)
        # Offering a freed slot is scheduling, not care.
        within = within.where(CARE_CALLS.c.purpose != CarePurpose.OPENING)
        found = self._rows(within.group_by(CARE_CALLS.c.patient_id))
        return {row["patient_id"]: row["seconds"] for row in found}
