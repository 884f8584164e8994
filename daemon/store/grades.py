"""The rubric's verdicts on real calls, and people's corrections beside them."""

from collections import defaultdict
from datetime import UTC, datetime, timedelta

from sqlalchemy import ColumnElement, insert, select

from clinicline.daemon.records.types import new_id
from clinicline.daemon.store.engines import writing
from clinicline.daemon.store.queries import Queries, Row
from clinicline.daemon.store.tables import CALL_INDEX, CALLS, CORRECTIONS, GRADES

SHORTEST_CALL = timedelta(seconds=20)


def _settled(grade: Row, corrections: list[Row]) -> Row:
    """A verdict `stands` as its latest correction has it, or else as it was given."""
    latest = {correction["code"]: correction["passed"] for correction in corrections}
    verdicts = {
        code: verdict | {"stands": latest.get(code, verdict["passed"])}
        for code, verdict in grade["verdicts"].items()
    }
    failed = [code for code, verdict in verdicts.items() if verdict["stands"] is False]
    passed = all(verdicts[code]["severity"] == "minor" for code in failed)
    return grade | {
        "verdicts": verdicts,
        "corrections": corrections,
        "failed": failed,
        "passed": passed,
    }


class Grades(Queries):
    def ungraded(self, since: datetime, node: str | None) -> list[str]:
        calls = select(*CALLS.c["id", "started_at", "ended_at"]).where(
            CALLS.c.id == CALL_INDEX.c.call_id,
            CALL_INDEX.c.started_at >= since,
            CALL_INDEX.c.node.is_not_distinct_from(node),
            CALLS.c.direction != "out",
            CALLS.c.outcome != "interrupted",
            CALLS.c.ended_at.is_not(None),
            ~select(GRADES).where(GRADES.c.call_id == CALLS.c.id).exists(),
        )
        read = datetime.fromisoformat
        return [
            call["id"]
            for call in self._rows(calls.order_by(CALL_INDEX.c.started_at))
            if read(call["ended_at"]) - read(call["started_at"]) >= SHORTEST_CALL
        ]

    def add(self, grade: Row) -> None:
        """The first grade of a call stays."""
        call_id = grade["call_id"]
        with writing(self.engine, call_id) as connection:
            if not connection.scalar(select(GRADES).where(GRADES.c.call_id == call_id)):
                connection.execute(insert(GRADES).values(graded_at=datetime.now(UTC), **grade))

    def _latest(self, limit: int, *conditions: ColumnElement[bool]) -> list[Row]:
        newest = select(GRADES).where(*conditions).order_by(GRADES.c.graded_at.desc())
        grades = self._rows(newest.limit(limit))
        corrections = defaultdict(list)
        theirs = CORRECTIONS.c.call_id.in_([grade["call_id"] for grade in grades])
        for row in self._rows(select(CORRECTIONS).where(theirs).order_by(CORRECTIONS.c.at)):
            corrections[row["call_id"]].append(row)
        return [_settled(grade, corrections[grade["call_id"]]) for grade in grades]

    def of_call(self, call_id: str) -> Row | None:
        return next(iter(self._latest(1, GRADES.c.call_id == call_id)), None)

    def of_version(self, version: int | None, limit: int) -> list[Row]:
        return self._latest(limit, GRADES.c.version.is_not_distinct_from(version))

    def corrected(self, limit: int) -> list[Row]:
        return self._latest(limit, GRADES.c.call_id.in_(select(CORRECTIONS.c.call_id)))

    def correct(self, call_id: str, code: str, *, passed: bool, who: str, note: str) -> None:
        """Raises LookupError, with a message for the person."""
        if not (grade := self.of_call(call_id)):
            raise LookupError("No graded call has that id.")
        if code not in grade["verdicts"]:
            raise LookupError(f"{code} is not one of: {', '.join(grade['verdicts'])}.")
        row = {"id": new_id(), "call_id": call_id, "at": datetime.now(UTC), "code": code}
        with writing(self.engine, call_id) as connection:
            connection.execute(insert(CORRECTIONS).values(passed=passed, who=who, note=note, **row))
