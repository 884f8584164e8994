"""Long jobs, by the work that each of their transactions does under the write lock."""

import contextlib
import json
import re
import sqlite3
import threading
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner
from sqlalchemy import Engine, event, func, insert, select, update

from clinicline.daemon.back_office.job_runner import seed_demo
from clinicline.daemon.back_office.retention import sweep
from clinicline.daemon.practice import import_batch
from clinicline.daemon.practice.builtin import patients_in
from clinicline.daemon.settings.schema import load_settings
from clinicline.daemon.store import bulk, erasure, tables
from clinicline.daemon.store.audit import Audit
from clinicline.daemon.store.engines import reading
from clinicline.daemon.store.store import Store
from clinicline.tools.admin import enrolment_sheet
from clinicline.tools.admin.config_folder import write_config_folder
from clinicline.tools.cli import main
from tests.ehr.records import patient

LONG_AGO = datetime(2020, 1, 6, 12, tzinfo=UTC)
PER_BATCH = 20


@dataclass
class Transaction:
    statements: int = 0
    rows: int = 0
    steps: int = 0  # tens of SQLite's instructions, which a search takes as well as a write
    follows_a_pause: bool = False


class TransactionLog:
    """Every transaction that takes the write lock of a database that others can use."""

    def __init__(self):
        self.transactions = []
        self.has_paused = False
        self.before_transaction = lambda number: None

    def begin(self, connection):
        connection.info["transaction"] = None
        if (
            connection.engine.url.database
            and "only_reads" not in connection.get_execution_options()
        ):
            self.before_transaction(len(self.transactions))
            self.transactions.append(Transaction(follows_a_pause=self.has_paused))
            self.has_paused = False
            connection.info["transaction"] = self.transactions[-1]
        transaction = connection.info["transaction"] or Transaction()
        driver = connection.connection.driver_connection

        def step():
            transaction.steps += 1

        if isinstance(driver, sqlite3.Connection):
            driver.set_progress_handler(step, 10)

    def executed(self, connection, cursor, statement, *_):
        if transaction := connection.info.get("transaction"):
            transaction.statements += 1
            if not statement.startswith(("SELECT", "BEGIN")):
                transaction.rows += cursor.rowcount

    @property
    def most(self):
        """The largest of each measure."""
        return Transaction(
            statements=max(each.statements for each in self.transactions),
            rows=max(each.rows for each in self.transactions),
            steps=max(each.steps for each in self.transactions),
        )


class Site:
    def __init__(self, folder, url, monkeypatch):
        write_config_folder(folder, demo=True)
        (folder / "secrets").mkdir(exist_ok=True)
        (folder / "secrets" / "store.url").write_text(url + "\n")
        self.folder = folder
        self.settings = load_settings(folder)
        self._monkeypatch = monkeypatch
        self.settings.state.dir.mkdir(exist_ok=True)
        self.store = Store(self.settings.state.dir, self.settings)

    def run(self, *arguments, files=None):
        for name, text in (files or {}).items():
            (self.folder / name).write_text(text)
        paths = (self.folder / name for name in files or ())
        command = map(str, ("--config", self.folder, *arguments, *paths))
        return CliRunner().invoke(main, list(command), catch_exceptions=False)

    @contextlib.contextmanager
    def logged(self):
        log = TransactionLog()
        hooks = (("begin", log.begin), ("after_cursor_execute", log.executed))
        with self._monkeypatch.context() as patch:
            patch.setattr(bulk, "give_way", lambda _: setattr(log, "has_paused", True))
            for name, hook in hooks:
                event.listen(Engine, name, hook)
            try:
                yield log
            finally:
                for name, hook in hooks:
                    event.remove(Engine, name, hook)

    def put(self, table, rows):
        with self.store.engine.begin() as connection:
            connection.execute(insert(table), list(rows))

    def count(self, table):
        with reading(self.store.engine) as connection:
            return connection.scalar(select(func.count()).select_from(table))

    def patients(self, numbers):
        with reading(self.store.engine) as connection:
            return patients_in(connection, [f"p{number}" for number in numbers])

    def add_calls(self, numbers, patient_id):
        ids = [f"call{number}" for number in numbers]
        call = {"revision": 1, "caller": "", "started_at": LONG_AGO, "ended_at": LONG_AGO}
        call |= {"config_digest": "", "events": [], "transcript": []}
        self.put(tables.CALLS, (call | {"id": key} for key in ids))
        entry = {"started_at": LONG_AGO, "unread": 0, "patient_id": patient_id, "words": ""}
        self.put(tables.CALL_INDEX, (entry | {"call_id": key} for key in ids))


@pytest.fixture
def site(tmp_path, database_url, text_calls, monkeypatch):
    for module, name in (
        (import_batch, "ROWS_PER_BATCH"),
        (enrolment_sheet, "ROWS_PER_BATCH"),
        (erasure, "ROWS_PER_BATCH"),
        (erasure, "CALLS_PER_BATCH"),
    ):
        monkeypatch.setattr(module, name, PER_BATCH)
    site = Site(tmp_path / "clinic", database_url, monkeypatch)
    seed_demo(site.store.engine, text_calls.snapshot.script, site.settings)
    yield site
    site.store.close()


def sheet(header, row, numbers):
    return "\n".join([header, *(row.format(n=number) for number in numbers)]) + "\n"


def people(numbers):
    return {"p.csv": sheet("ID,Name,DOB", "p{n},Ann Lee,1950-01-02", numbers)}


def sheets(numbers):
    return {
        "p.csv": sheet(
            "ID,Name,DOB,Confidential,Caregiver", "p{n},Ann Lee,1950-01-02,yes,Bo Lee", numbers
        ),
        "m.csv": sheet("ID,Medication", "p{n},warfarin", numbers),
        "a.csv": sheet("ID,Date,Provider", "p{n},2020-01-06 09:00,Miller", numbers),
    }


def bundles(numbers):
    resources = []
    for number in numbers:
        theirs = {"reference": f"Patient/p{number}"}
        person = patient(f"p{number}", "Ann", "Lee", "1950-01-02", f"r{number}")
        order = {"resourceType": "MedicationRequest", "status": "active", "subject": theirs}
        visit = {"resourceType": "Appointment", "id": f"v{number}", "status": "booked"}
        resources += [
            person | {"active": False},
            order | {"medicationCodeableConcept": {"text": "warfarin"}},
            visit | {"start": "2020-01-06T15:00:00Z", "participant": [{"actor": theirs}]},
        ]
    return {"all.ndjson": "\n".join(map(json.dumps, resources))}


def enrolments(numbers):
    header = "Patient ID,Phone,Voice Consent,Care Consent,Practitioner"
    return {"e.csv": sheet(header, "p{n},202-555-01{n:02},2025-01-02,2025-01-02,Miller", numbers)}


def assert_brief(small, large):
    """A larger job, on a fuller database, takes more transactions and no longer ones."""
    assert len(large.transactions) > len(small.transactions) > 1
    assert large.most.rows == small.most.rows
    assert large.most.statements == small.most.statements
    assert large.most.steps <= 1.1 * small.most.steps


def assert_gives_way(log):
    assert all(transaction.follows_a_pause for transaction in log.transactions[1:])


@pytest.mark.parametrize("files", [sheets, bundles])
def test_an_import_of_any_size_writes_in_the_same_short_transactions(site, files):
    with site.logged() as small:
        assert site.run("import", files=files(range(20))).exit_code == 0
    with site.logged() as large:
        assert site.run("import", files=files(range(20, 220))).exit_code == 0
    assert_brief(small, large)
    assert_gives_way(large)
    assert large.most.rows <= PER_BATCH
    assert len(large.transactions) <= 10 * len(small.transactions)
    assert len(site.patients(range(220))) == 220


def test_one_patients_many_visits_do_not_make_a_long_transaction(site):
    visits = sheet("Appt ID,Patient ID,Date,Provider", "{n},p0,2020-01-06 09:00,Miller", range(90))
    before = site.count(tables.APPOINTMENTS)
    with site.logged() as log:
        site.run("import", files=people([0]) | {"a.csv": visits})
    assert (log.most.rows, site.count(tables.APPOINTMENTS)) == (PER_BATCH, before + 90)


def test_a_bad_last_row_or_a_dry_run_never_takes_the_lock(site):
    files = sheets(range(100))
    last_rows = "p98,padded\0\0\np99,aspi\0rin\nnobody,aspirin"
    with site.logged() as log:
        assert site.run("import", "--dry-run", files=files).exit_code == 0
        result = site.run("import", files=files | {"m.csv": files["m.csv"] + last_rows})
    assert re.findall(r"m.csv, line (\d+)", result.stderr) == ["103", "104"]
    assert (result.exit_code, log.transactions) == (2, [])


@pytest.mark.parametrize("files", [sheets, bundles])
def test_an_interrupted_import_leaves_whole_patients_and_can_be_run_again(site, files):
    def interrupt(number):
        if number == 3:
            raise KeyboardInterrupt

    def whole_patients():
        found = site.patients(range(50)).values()
        charts = {(each.confidential, *(drug.name for drug in each.medications)) for each in found}
        assert charts == {(True, "warfarin")}
        assert site.count(tables.APPOINTMENTS) == visits + len(found)
        return len(found)

    visits = site.count(tables.APPOINTMENTS)
    with site.logged() as log:
        log.before_transaction = interrupt
        result = site.run("import", files=files(range(50)))
    assert (result.exit_code, "Run the same command again" in result.stderr) == (2, True)
    assert 0 < whole_patients() < 50
    with site.logged():
        assert site.run("import", files=files(range(50))).exit_code == 0
    assert whole_patients() == 50


def test_what_others_change_while_an_import_runs_stands(site):
    def meanwhile(_):
        log.before_transaction = lambda _: None
        with site.store.engine.begin() as connection:
            erasure.delete_patient(connection, "p0")
            connection.execute(update(tables.PATIENTS).values(confidential=True))
            connection.execute(update(tables.APPOINTMENTS).values(cancelled_by="a caller"))

    files = {"all.ndjson": bundles(range(2))["all.ndjson"].replace("false", "true")}
    site.run("import", files=files)
    assert not site.patients([1])["p1"].confidential
    with site.logged() as log:
        log.before_transaction = meanwhile
        site.run("import", files={"all.ndjson": files["all.ndjson"].replace("Lee", "Lea")})
    (left,) = site.patients(range(2)).values()
    assert (left.id, left.name, left.confidential) == ("p1", "Ann Lea", True)
    with reading(site.store.engine) as connection:
        assert set(connection.scalars(select(tables.APPOINTMENTS.c.cancelled_by))) == {"a caller"}


def test_an_enrolment_sheet_is_checked_whole_and_then_saved_in_short_transactions(site):
    with site.logged():
        site.run("import", files=people(range(60)))
    bad = enrolments(range(60))["e.csv"] + "demo-ruth,202-555-0110,2025-01-02,2025-01-02,"
    with site.logged() as log:
        result = site.run("care", "enrol", files={"e.csv": bad})
    assert ("line 62: Name the supervising" in result.stderr, log.transactions) == (True, [])
    with site.logged() as small:
        site.run("care", "enrol", files=enrolments(range(40)))
    call = {"purpose": "check_in", "number": "", "due_at": LONG_AGO, "attempt": 1}
    waiting = ({"id": str(n), "patient_id": f"p{n}", "state": "waiting"} for n in range(500))
    site.put(tables.CARE_CALLS, (call | each for each in waiting))
    with site.logged() as large:
        site.run("care", "enrol", files=enrolments(range(60)))
    assert (len(small.transactions), len(large.transactions)) == (2, 3)
    assert large.most.steps <= 2 * small.most.steps
    assert_gives_way(large)
    assert site.count(tables.ENROLMENTS) == site.count(tables.VOICE_CONSENTS) == 60


def test_care_calls_are_planned_in_short_transactions(site):
    call = {"purpose": "reminder", "number": "", "due_at": LONG_AGO}
    with site.logged() as small:
        site.store.care.plan([call | {"patient_id": f"p{n}"} for n in range(100)])
    with site.logged() as large:
        site.store.care.plan([call | {"patient_id": f"p{n}"} for n in range(100, 400)])
    assert_brief(small, large)
    assert_gives_way(large)


def test_an_order_sheet_is_queued_by_a_few_statements(site, monkeypatch):
    monkeypatch.setenv("CLINICLINE_OUTBOUND__CALL_BACK", "202-555-0100")
    orders = sheet("Task,To,Office", "hold,sip:desk@127.0.0.1:9,Office {n}", range(200))
    with site.logged() as log:
        result = site.run("dial", files={"o.csv": orders})
    assert result.exit_code == 0, result.output
    assert [transaction.rows for transaction in log.transactions] == [200, 200]
    assert log.most.statements <= 3
    assert_gives_way(log)
    assert len(Audit(site.store.engine).entries("queued", 500)) == site.count(tables.DIALS) == 200


def test_a_sweep_of_any_backlog_makes_one_short_transaction_a_step(site):
    keep = site.settings.retention.model_copy(update={"call_days": 30})
    settings = site.settings.model_copy(update={"retention": keep})
    task = {"inputs": {}, "calls": [], "state": "done"}
    task |= dict.fromkeys(("created_at", "changed_at", "due_at"), LONG_AGO)
    logs = []
    for numbers in (range(40), range(40, 440)):
        site.add_calls(numbers, None)
        site.put(tables.DIALS, (task | {"id": f"task{n}"} for n in numbers))
        with site.logged():
            site.run("import", files=sheets(numbers))
        with site.logged() as log:
            steps = [
                len(log.transactions) for _ in sweep(site.store, settings, LONG_AGO + timedelta(99))
            ]
        assert steps == list(range(1, len(numbers) // PER_BATCH * 3 + 1))
        logs.append(log)
    small, large = logs
    assert_brief(small, large)
    assert (site.count(tables.CALLS), site.count(tables.DIALS)) == (0, 0)
    with site.logged() as idle:
        list(sweep(site.store, settings, LONG_AGO + timedelta(99)))
    assert idle.transactions == []


def test_a_patient_with_many_calls_is_erased_in_short_transactions(site):
    site.add_calls(range(40), "demo-ruth")
    site.add_calls(range(40, 240), "demo-james")
    with site.logged() as log:
        assert "200 calls" in site.run("patients", "erase", "demo-james", "--yes").stdout
    assert_gives_way(log)
    assert [transaction.rows for transaction in log.transactions[:-1]] == [3 * PER_BATCH + 1] * 9
    assert site.count(tables.CALLS) == 40


def test_a_job_that_reads_takes_the_lock_only_for_its_audit_entry(site, tmp_path):
    for command in (
        ("backup", tmp_path / "backup.tar"),
        ("patients", "export", "demo-ruth", tmp_path / "ruth.zip"),
        ("care", "report"),
    ):
        with site.logged() as log:
            assert site.run(*command).exit_code == 0
        assert [transaction.rows for transaction in log.transactions] == [1], command


def test_a_writer_that_has_waited_long_gets_in_at_the_next_gap(tmp_path):
    store = Store(tmp_path)
    rival = threading.Thread(target=Audit(store.engine).add, args=("joy", "raised an alert"))
    transactions = 0
    for _ in bulk.write_batches(store.engine, range(5), 1):
        with store.engine.begin() as connection:
            if connection.scalar(select(func.count()).select_from(tables.AUDIT)):
                break
            if not transactions:
                rival.start()
            # By now its sleeps between tries are at their longest.
            rival.join(0.3)
            transactions += 1
    rival.join()
    assert transactions < 5


def test_emptying_the_log_does_not_wait_for_a_reader_with_the_lock_held(tmp_path, monkeypatch):
    monkeypatch.setattr(bulk, "give_way", lambda _: None)
    store = Store(tmp_path)
    statements = []
    event.listen(
        store.engine, "checkout", lambda raw, *_: raw.set_trace_callback(statements.append)
    )
    with reading(store.engine) as backup:
        backup.scalar(select(func.count()).select_from(tables.AUDIT))
        Audit(store.engine).add("joy", "erased a patient")
        assert not erasure.Erasure(store.engine).scrub()
    assert "PRAGMA wal_checkpoint(TRUNCATE)" not in statements
    assert erasure.Erasure(store.engine).scrub()
    assert (tmp_path / "clinicline.db-wal").stat().st_size == 0
