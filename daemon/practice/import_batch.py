"""Collects an import's changes with no lock held, and saves them a few patients at a time."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from sqlalchemy import Connection, Engine, Table, bindparam, delete, insert, select, update

from clinicline.daemon.practice.interface import Contact, Medication
from clinicline.daemon.store import bulk
from clinicline.daemon.store.engines import reading
from clinicline.daemon.store.queries import Row
from clinicline.daemon.store.tables import APPOINTMENTS, CONTACTS, MEDICATIONS, PATIENTS

ROWS_PER_BATCH = 2000
_BY_IMPORT = "import"
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


@dataclass
class _ImportedVisit:
    values: Row
    is_active: bool


@dataclass
class _Chart:
    """One patient's part, which is never split between two transactions."""

    id: str
    was_on_file: bool
    values: Row = field(default_factory=dict)
    lists: dict[Table, list[Row]] = field(default_factory=dict)
    visits: list[_ImportedVisit] = field(default_factory=list)

    @property
    def rows(self) -> int:
        return 1 + sum(map(len, self.lists.values())) + len(self.visits)


def _storable(values: Row) -> Row:
    """Checked now, because the database would refuse it after other patients had been saved."""
    for column, value in values.items():
        if isinstance(value, str) and (found := _UNSTORABLE.search(value)):
            raise ValueError(f"the {column.replace('_', ' ')} has {found[0]!a}, which is not text")
    return values


class ImportBatch:
    """Its methods raise ValueError for a value that cannot be stored."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        with reading(engine) as connection:
            found = connection.execute(select(*PATIENTS.c["id", "record_number"]))
            self._on_file: dict[str, str] = {row.id: row.record_number for row in found}
        self._charts: dict[str, _Chart] = {}
        self._visits: dict[str, _ImportedVisit] = {}

    def record_numbers(self) -> dict[str, str]:
        """Each patient's record number by id, as it will be once the import is saved."""
        return self._on_file | {
            key: chart.values.get("record_number", self._on_file.get(key, ""))
            for key, chart in self._charts.items()
        }

    def _chart(self, patient_id: str) -> _Chart:
        if patient_id not in self._charts:
            _storable({"patient_id": patient_id})
            self._charts[patient_id] = _Chart(patient_id, patient_id in self._on_file)
        return self._charts[patient_id]

    def set_details(self, patient_id: str, values: Row) -> None:
        """A column that is left out stays as it is."""
        self._chart(patient_id).values |= _storable(values)

    def clear_list(self, patient_id: str, table: Table) -> None:
        self._chart(patient_id).lists[table] = []

    def add_to_list(self, patient_id: str, table: Table, entry: Contact | Medication) -> None:
        """Call `clear_list` first."""
        self._chart(patient_id).lists[table].append(
            _storable(vars(entry) | {"patient_id": patient_id})
        )

    def put_visit(self, name: str, values: Row, *, is_active: bool) -> None:
        """`name` is what a later import will know it by."""
        _storable(values | {"appointment_id": name})
        key = f"import-{hashlib.sha256(name.encode()).hexdigest()[:24]}"
        earlier = self._visits[key].values if key in self._visits else {"id": key}
        self._visits[key] = _ImportedVisit(earlier | values, is_active)
        self._chart(values["patient_id"])

    def _pieces(self) -> Iterator[_Chart]:
        visits: dict[str, list[_ImportedVisit]] = defaultdict(list)
        for visit in self._visits.values():
            visits[visit.values["patient_id"]].append(visit)
        for key, chart in self._charts.items():
            # A placeholder patient, such as "walk-in", may have more visits than fit in a batch.
            some = bulk.batches(visits.pop(key, ()), ROWS_PER_BATCH - 1)
            chart.visits = next(some, [])
            yield chart
            for more in some:
                yield _Chart(key, was_on_file=True, visits=more)

    def save(self) -> None:
        batches = bulk.write_batches(
            self.engine, self._pieces(), ROWS_PER_BATCH, lambda chart: chart.rows
        )
        with bulk.safe_to_repeat():
            for charts in batches:
                with self.engine.begin() as connection:
                    _write(connection, charts)


def _upsert(connection: Connection, table: Table, rows: Iterable[Row], present: set[str]) -> None:
    alike: dict[tuple[bool, frozenset[str]], list[Row]] = defaultdict(list)
    for row in rows:
        alike[row["id"] in present, frozenset(row)].append(row)
    for (is_present, _), some in alike.items():
        if is_present:
            keyed = [{"key" if c == "id" else c: v for c, v in row.items()} for row in some]
            connection.execute(update(table).where(table.c.id == bindparam("key")), keyed)
        else:
            connection.execute(insert(table), some)


def _write(connection: Connection, charts: Sequence[_Chart]) -> None:
    ids = [chart.id for chart in charts]
    present = set(connection.scalars(select(PATIENTS.c.id).where(PATIENTS.c.id.in_(ids))))
    # Someone who was erased since the files were checked stays erased.
    charts = [chart for chart in charts if chart.id in present or not chart.was_on_file]
    _upsert(connection, PATIENTS, (c.values | {"id": c.id} for c in charts if c.values), present)
    for table in (CONTACTS, MEDICATIONS):
        lists = {chart.id: chart.lists[table] for chart in charts if table in chart.lists}
        connection.execute(delete(table).where(table.c.patient_id.in_(lists)))
        if rows := [row for theirs in lists.values() for row in theirs]:
            connection.execute(insert(table), rows)
    _write_visits(connection, [visit for chart in charts for visit in chart.visits])


def _write_visits(connection: Connection, visits: Sequence[_ImportedVisit]) -> None:
    """A visit that a caller has cancelled stays cancelled, though an older export lists it."""
    ids = [visit.values["id"] for visit in visits]
    found = select(*APPOINTMENTS.c["id", "cancelled_by"]).where(APPOINTMENTS.c.id.in_(ids))
    cancellers = {row.id: row.cancelled_by for row in connection.execute(found)}
    rows = []
    for visit in visits:
        by = cancellers.get(visit.values["id"])
        if by in (None, _BY_IMPORT):
            by = None if visit.is_active else _BY_IMPORT
        rows.append(visit.values | {"cancelled_by": by})
    _upsert(connection, APPOINTMENTS, rows, set(cancellers))
