"""The line's ledger, with a real webhook and a real store."""

import asyncio
import contextlib
import tempfile
import threading
import time
from concurrent.futures import Future
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from clinicline.daemon.alerts import webhook as webhook_sender
from clinicline.daemon.alerts.ledger import RESERVE, Ledger, Taken
from clinicline.daemon.alerts.ledger_manager import LedgerManager
from clinicline.daemon.alerts.reconciler import Reconciler, reconcile_reserve
from clinicline.daemon.dialogue.jobs import JobFailed
from clinicline.daemon.records.types import AlertRecord, CallRecord, HandoffRecord
from clinicline.daemon.runtime.futures import completed_future, failed_future
from clinicline.daemon.runtime.tasks import Tasks
from clinicline.daemon.settings.schema import Settings
from clinicline.daemon.store.erasure import delete_calls
from clinicline.daemon.store.nodes import Nodes
from clinicline.daemon.store.store import Store
from tests.support.webhook import receiving


def alert(alert_id="b", ago=timedelta(), **fields):
    usual = {"call_id": "a", "kind": "emergency", "reason": "heard", "caller": "2025550100"}
    return AlertRecord(id=alert_id, raised_at=datetime.now(UTC) - ago, **usual | fields)


def call(*events):
    began = {"started_at": datetime.now(UTC), "events": [{"type": event} for event in events]}
    return CallRecord(id="a", revision=1, caller="", config_digest="", transcript=[], **began)


class Line:
    """Its office is down until it is given a store."""

    def __init__(self, state, webhook):
        self.state = state
        self.webhook = webhook
        self.settings = Settings(state={"dir": state}, alerts={"webhook_url": webhook.url})
        self.store = None

    def _ask(self, report):
        if not self.store:
            return failed_future(JobFailed())
        return completed_future(Reconciler(self.store, posts=True).reconcile(report))

    def run(self, *records, until):
        async def running():
            tasks = Tasks()
            self.ledger_manager = LedgerManager(lambda: self.settings, self._ask, tasks)
            tasks.start(self.ledger_manager.run())
            for record in records:
                self.ledger_manager.put(record)
            deadline = time.monotonic() + 30
            while not until():
                assert time.monotonic() < deadline
                await asyncio.sleep(0.02)
            await self.ledger_manager.close()
            await tasks.close()

        asyncio.run(running())

    @property
    def accepted(self):
        posts = self.webhook.posts
        return [headers["Idempotency-Key"] for status, headers, _ in posts if status == 200]

    @property
    def is_empty(self):
        return not self.ledger_manager.ledger.entries


@pytest.fixture
def line(tmp_path):
    with receiving(200) as webhook:
        yield Line(tmp_path, webhook)


def agree(ledger, store, **options):
    report = ledger.report()
    ledger.apply(report, Reconciler(store, posts=True).reconcile(report, **options))
    return [entry.record.id for entry in ledger.entries]


def test_both_revisions_are_posted_after_a_restart_with_no_database(line):
    line.webhook.status = 503
    line.run(
        alert(words="pills"), alert(revision=1, words="more"), until=lambda: line.webhook.posts
    )
    line.webhook.status = 200
    line.run(until=lambda: len(line.accepted) == 2)
    assert line.accepted == ["b", "b-1"]
    bodies = line.webhook.bodies[-2:]
    assert [(body["revision"], body["words"]) for body in bodies] == [(0, "pills"), (1, "more")]
    store = Store(line.state)
    line.store = store
    line.run(until=lambda: (store.alert("b") or {}).get("delivered_at"))
    assert len(line.accepted) == 2
    unposted = ("delivered_at", "acknowledged_at", "acknowledged_by")
    assert bodies[1] == {k: v for k, v in store.alert("b").items() if k not in unposted}


def test_a_hand_off_is_posted_as_it_is_stored(line):
    record = HandoffRecord.of("a", {"reason": "emergency", "wants": ["help"], "fields": {}})
    line.store = Store(line.state, line.settings)
    line.run(record, until=lambda: line.is_empty)
    stored = line.store.handoff(record.id)
    assert (line.accepted, bool(stored.pop("delivered_at"))) == ([f"{record.id}-1"], True)
    assert line.webhook.bodies[0] | {"acknowledged_at": None, "acknowledged_by": None} == stored


def test_an_alert_that_only_the_store_has_is_posted_unless_it_is_acknowledged(line):
    store = Store(line.state)
    line.store = store
    for name in "bc":
        store.save(alert(name, timedelta(9), kind="call_back"))
    store.acknowledge("c", "Lee")
    line.run(until=lambda: store.alert("b")["delivered_at"] and line.is_empty)
    assert line.accepted == ["b"]


def test_a_new_emergency_waits_behind_no_backlog_of_posts_that_hang(line, monkeypatch):
    post = webhook_sender.post_json
    freed = threading.Event()

    def hanging(url, secret, key, body):
        if key != "new":
            freed.wait(60)
        return post(url, secret, key, body)

    monkeypatch.setattr(webhook_sender, "post_json", hanging)
    backlog = [alert(f"e{number}", timedelta(hours=1)) for number in range(40)]
    backlog += [alert(f"c{number}", kind="call_back") for number in range(40)]
    first = []

    def has_posted():
        first.extend(line.accepted)
        if first:
            freed.set()
        return first

    line.run(*backlog, alert("new"), until=has_posted)
    assert first == ["new"]


@pytest.mark.parametrize("is_erased", [False, True])
def test_a_command_clears_a_stopped_daemons_reserve_of_what_it_closed_or_erased(line, is_erased):
    line.webhook.status = 503
    line.run(alert(words="bunion"), until=lambda: line.webhook.posts)
    store = Store(line.state)
    reconcile_reserve(store, line.state, posts=True)
    assert b"bunion" in (line.state / RESERVE).read_bytes()
    if is_erased:
        with store.engine.begin() as connection:
            delete_calls(connection, ["a"])
    else:
        store.acknowledge("b", "Lee")
    reconcile_reserve(store, line.state, posts=True)
    assert b"bunion" not in (line.state / RESERVE).read_bytes()
    assert bool(store.alert("b")) is not is_erased


def test_a_running_line_wipes_an_erased_call_from_its_reserve_before_it_replies(line):
    async def erasing():
        ledger_manager = LedgerManager(lambda: line.settings, lambda _: Future(), Tasks())
        held = []
        ledger_manager.put(alert(words="bunion"))
        for call_id in ("another", "a"):
            await ledger_manager.forget([call_id])
            held.append(b"bunion" in (line.state / RESERVE).read_bytes())
        return held

    assert asyncio.run(erasing()) == [True, False]


def test_whoever_pressed_1_is_on_record_and_the_item_stays_in_the_queue(tmp_path, database_url):
    ledger = Ledger([], posts=True)
    settings = Settings(store={"url": database_url})
    ledger.put(alert())
    ledger.note_taken("b", Taken("sip:nurse@pbx", datetime.now(UTC)))
    with contextlib.closing(Store(tmp_path, settings)) as store:
        assert agree(ledger, store) == []
        assert store.alert("b")["acknowledged_by"] == "sip:nurse@pbx"
        assert store.queue.counts(clinical=True) == {"open": 1, "sounding": 0}


@pytest.mark.parametrize(
    ("days", "events", "rings"),
    [(0, ["refer"], True), (0, ["dial", "accepted"], False), (2, ["refer"], False)],
)
def test_a_stored_emergency_is_rung_about_if_fresh_and_not_accepted(tmp_path, days, events, rings):
    ledger = Ledger([], posts=True)
    store = Store(tmp_path)
    store.save(call(*events))
    store.save(alert(ago=timedelta(days)))
    assert (agree(ledger, store), bool(ledger.unanswered)) == (["b"], rings)


def test_one_node_holds_an_alert_and_one_other_takes_it_only_while_it_is_dead(tmp_path, postgres):
    settings = Settings(store={"url": postgres.new_database()})
    stores = [Store(Path(tempfile.mkdtemp(dir=tmp_path)), settings) for _ in range(3)]
    ledgers = [Ledger([], posts=True) for _ in stores]
    nodes = Nodes(stores[0].engine)
    stores[0].save(call())
    stores[0].save(alert(ago=timedelta(minutes=1)))

    def others_hold(**options):
        return sum(len(agree(ledgers[n], stores[n], **options)) for n in (1, 2))

    for store in stores[1:]:
        nodes.beat(store.node)
    assert (others_hold(), others_hold(trusts_silence=True)) == (0, 1)
    nodes.beat(stores[0].node)
    assert (others_hold(trusts_silence=True), agree(ledgers[0], stores[0])) == (0, ["b"])
