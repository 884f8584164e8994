import contextlib
import sqlite3
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import insert

from clinicline.daemon.records.spool import SpoolWriter
from clinicline.daemon.records.types import AlertRecord, CallRecord, TranscriptLine
from clinicline.daemon.settings.schema import Settings
from clinicline.daemon.store.database import StoreError, connect, known_revision, migrate
from clinicline.daemon.store.store import Store
from clinicline.daemon.store.tables import ALERTS, CALLS, HANDOFFS, METADATA

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)
NOT_IN_0008 = {"record", "evidence", "revision"}


def call(**fields):
    usual = {"id": "a", "revision": 1, "caller": "2025550100", "started_at": NOON}
    return CallRecord(config_digest="", events=[], transcript=[], **usual | fields)


def alert(**fields):
    usual = {"call_id": "a", "kind": "emergency", "reason": "heard", "raised_at": NOON}
    return AlertRecord(caller="", **usual | fields)


@pytest.fixture
def opened(tmp_path, database_url):
    with contextlib.ExitStack() as stores:
        settings = Settings(store={"url": database_url})
        yield lambda state=tmp_path: stores.enter_context(
            contextlib.closing(Store(state, settings))
        )


def execute(store, statement):
    with store.engine.begin() as connection:
        connection.exec_driver_sql(statement)


def test_the_migrations_build_exactly_the_tables_that_the_code_uses(opened):
    with opened().engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), METADATA) == []


def test_a_database_from_a_newer_version_is_refused_and_left_alone(opened):
    execute(opened(), "UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StoreError, match="newer Clinicline"):
        opened()


def test_calls_list_newest_first_and_an_old_revision_changes_nothing(opened):
    store = opened()
    store.save(call(revision=2, outcome="staff_transfer"))
    store.save(call(revision=1))
    store.save(call(id="b", started_at=NOON + timedelta(seconds=1)))
    assert [(row["id"], row["outcome"]) for row in store.calls(None)] == [
        ("b", None),
        ("a", "staff_transfer"),
    ]
    assert store.call("a")["started_at"] == "2026-03-02T12:00:00.000+00:00"


def test_only_an_acknowledgement_closes_an_alert_and_a_replay_does_not_reopen_it(opened):
    store = opened()
    raised = alert()
    store.save(raised)
    execute(store, "UPDATE alerts SET delivered_at = raised_at")
    assert store.open_alert_counts() == {"emergency": 1}
    store.acknowledge(raised.id, "Lee")
    store.acknowledge(raised.id, "Kim")
    store.save(raised)
    assert (store.alerts(), store.alert(raised.id)["acknowledged_by"]) == ([], "Lee")


def test_a_revised_alert_has_the_new_words_and_keeps_its_clock_and_acknowledgement(opened):
    store = opened()
    first = alert(id="b", rule="overdose", words="too many pills")
    store.save(first)
    execute(store, "UPDATE alerts SET delivered_at = raised_at")
    store.acknowledge("b", "Lee")
    before = store.queue.item("b")
    words = "too many pills and he will not wake up"
    line = TranscriptLine(at=1, speaker="caller", text=words)
    fuller = {"words": words, "evidence": [line], "details": {"advice": "ring back"}}
    store.save(alert(id="b", rule="overdose", revision=1, raised_at=NOON + timedelta(1), **fuller))
    store.save(first)
    stored = store.alert("b")
    item = store.queue.item("b")
    assert (stored["words"], stored["revision"], stored["delivered_at"]) == (words, 1, None)
    assert (stored["raised_at"], stored["acknowledged_by"]) == (before["raised_at"], "Lee")
    assert (item["title"], item["evidence"][0]["text"]) == ("Overdose (ring back)", words)
    assert (item["waiting_since"], item["closed_by"]) == (before["waiting_since"], "Lee")


@pytest.mark.parametrize("details", [{}, {"advice": "not confirmed, ring back"}])
def test_an_unconfirmed_transfer_says_so_once_in_its_title(tmp_path, details):
    store = Store(tmp_path)
    store.save(alert(id="b", kind="call_back", reason="transfer_unknown", details=details))
    assert store.queue.item("b")["title"] == "Call back: transfer not confirmed, ring back"


def test_an_alert_from_before_there_were_revisions_can_be_revised(tmp_path, database_url, opened):
    with connect(tmp_path, database_url).begin() as connection:
        migrate(connection, "0008")
        connection.execute(insert(ALERTS).values(alert(id="b").model_dump(exclude=NOT_IN_0008)))
    store = opened()
    assert store.alert("b")["revision"] == 0
    store.save(alert(id="b", revision=1, words="more"))
    assert store.alert("b")["words"] == "more"


def test_a_damaged_spool_file_is_set_aside_and_the_rest_are_stored(tmp_path, opened):
    writer = SpoolWriter(tmp_path)
    writer.put(call())
    writer.put(alert())
    writer.close()
    (tmp_path / "spool" / "alert-0.json").write_text("{")
    store = opened()
    store.take_in_spool()
    assert len(store.call("a")["alerts"]) == 1
    assert [path.name for path in (tmp_path / "spool").iterdir()] == ["alert-0.damaged"]


def test_a_record_stays_in_the_spool_if_it_cannot_be_stored(tmp_path, opened):
    writer = SpoolWriter(tmp_path)
    writer.put(alert())
    writer.close()
    store = opened()
    execute(store, "DROP TABLE alerts")
    with pytest.raises(Exception, match=r"no such table|does not exist"):
        store.take_in_spool()
    assert len(list((tmp_path / "spool").iterdir())) == 1


def test_what_was_open_before_there_was_a_queue_is_in_it(tmp_path):
    summary = {"reason": "refill", "to": "nurse", "who": {"number": "2025550100"}, "fields": {}}
    with connect(tmp_path, "").begin() as connection:
        migrate(connection, "0002")
        request = {"id": "a-1", "revision": 1, "call_id": "a", "kind": "request", "raised_at": NOON}
        connection.execute(insert(HANDOFFS).values(summary=summary, **request))
        old_call = call().model_dump(exclude={"record", "config_version", "direction"})
        connection.execute(insert(CALLS).values(old_call))
        connection.execute(insert(ALERTS).values(alert().model_dump(exclude=NOT_IN_0008)))
    store = Store(tmp_path)
    items = store.queue.open(clinical=True, limit=9)
    assert [(item["reason"], item["urgency"]) for item in items] == [("heard", 0), ("refill", 3)]
    assert [row["id"] for row in store.index.search("202-555-0100", 9)] == ["a"]


def test_the_database_is_copied_before_it_is_migrated(tmp_path, database_url, opened):
    with connect(tmp_path, database_url).begin() as connection:
        migrate(connection, "0003")
        connection.execute(
            insert(CALLS).values(
                call().model_dump(exclude={"record", "config_version", "direction"})
            )
        )
    assert opened().call("a").items() >= {"caller": "2025550100", "direction": "in"}.items()
    (copy,) = (tmp_path / "backups").iterdir()
    with contextlib.closing(sqlite3.connect(copy)) as before:
        assert before.execute("SELECT * FROM alembic_version").fetchall() == [("0003",)]
        assert before.execute("SELECT id FROM calls").fetchall() == [("a",)]
    assert copy.stat().st_mode & 0o777 == 0o600


def test_a_migration_that_fails_changes_nothing_and_leaves_no_copy(tmp_path, database_url, opened):
    with (engine := connect(tmp_path, database_url)).begin() as connection:
        migrate(connection, "0003")
        connection.exec_driver_sql("CREATE VIEW erased AS SELECT 1")
    with pytest.raises(StoreError, match="already exists"):
        opened()
    assert (known_revision(engine, ""), list((tmp_path / "backups").iterdir())) == ("0003", [])


def test_text_that_postgresql_cannot_hold_does_not_cost_an_alert(tmp_path, opened):
    writer = SpoolWriter(tmp_path)
    writer.put(alert().model_copy(update={"words": "chest\0 pain"}))
    writer.close()
    (store := opened()).take_in_spool()
    assert store.open_alert_counts() == {"emergency": 1}


def test_a_node_that_starts_does_not_close_another_nodes_call(tmp_path, postgres):
    settings = Settings(store={"url": postgres.new_database()})
    first, second = (Store(Path(tempfile.mkdtemp(dir=tmp_path)), settings) for _ in range(2))
    first.save(call())
    second.close_interrupted(NOON + timedelta(1))
    assert second.call("a")["outcome"] is None
    second.close_interrupted(NOON + timedelta(1), first.node)
    assert second.call("a")["outcome"] == "interrupted"
