"""The office process: the database, listeners, actions and console.

The line process starts it, and calls go on without it if it dies. The main thread does rounds of
`OfficeProcess.work`. Other threads serve HTTP and the line's requests.
"""

import contextlib
import logging
import math
import os
import threading
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from multiprocessing.connection import Connection

import uvicorn
from sqlalchemy.exc import SQLAlchemyError

from clinicline.daemon.actions.escalation import escalate_overdue
from clinicline.daemon.actions.workflows import Workflows
from clinicline.daemon.alerts.ledger import LedgerReport
from clinicline.daemon.app.cluster import Cluster
from clinicline.daemon.app.job_server import JobServer
from clinicline.daemon.app.ledger_server import LedgerServer
from clinicline.daemon.app.office_messages import (
    EventsForCall,
    Heartbeat,
    OfficeSetup,
    SnapshotChanged,
    ToLine,
    ToOffice,
)
from clinicline.daemon.back_office.job_runner import JobRunner
from clinicline.daemon.back_office.retention import sweep
from clinicline.daemon.back_office.services import BackOffice
from clinicline.daemon.back_office.waitlist_watch import watch_waitlist
from clinicline.daemon.console.app import create_app
from clinicline.daemon.console.certificate import console_certificate
from clinicline.daemon.dialogue.jobs import Job
from clinicline.daemon.dialogue.listener_events import ListenerEvent
from clinicline.daemon.gate.release_monitor import grade_calls
from clinicline.daemon.listeners.pool import ListenerPool
from clinicline.daemon.listeners.registry import listener_factories
from clinicline.daemon.metrics import office_metrics
from clinicline.daemon.practice.page_index import PageIndex
from clinicline.daemon.records.types import ALERT_KINDS
from clinicline.daemon.runtime.child import StartError, parent
from clinicline.daemon.runtime.rpc import RpcCancel, RpcRequest
from clinicline.daemon.settings.schema import Settings
from clinicline.daemon.settings.snapshot import Snapshot
from clinicline.daemon.settings.types import split_address
from clinicline.daemon.store.database import StoreError
from clinicline.daemon.store.engines import cause
from clinicline.daemon.store.store import Store

log = logging.getLogger("clinicline.daemon.app.office")

_POLL_S = 0.1
_RETRY_S = 2
_WRITE_S = 2.5
_COUNT_EVERY_S = 0.5
_SWEEP_EVERY_S = 3600
_WORKFLOWS_AT_ONCE = 200
_RECORDS_AT_ONCE = 200
# How long the pages' index is waited for. After that, it is finished in the background.
_INDEX_AT_START_S = 20
_INDEX_AT_RELOAD_S = 1


def _update_gauges(store: Store, listener_pool: ListenerPool) -> None:
    office_metrics.REQUESTS_OPEN.set(store.open_request_count())
    alerts = store.open_alert_counts()
    queued = store.queue.counts(clinical=True)
    for kind in ALERT_KINDS:
        office_metrics.ALERTS_OPEN.labels(kind).set(alerts.get(kind, 0))
    office_metrics.OUTBOUND_WAITING.set(store.dials.waiting())
    office_metrics.QUEUE_OPEN.set(queued["open"])
    office_metrics.QUEUE_UNACKNOWLEDGED.set(queued["sounding"])
    for name in listener_pool.names:
        office_metrics.LISTENER_RESTARTS.labels(name).inc(listener_pool.restarts.pop(name, 0))


class OfficeProcess:
    def __init__(
        self,
        snapshot: Snapshot,
        line_started_at: datetime,
        tell_call: Callable[[str, list[ListenerEvent]], None],
    ) -> None:
        self.problem = ""
        self.snapshot = snapshot
        self.back_office: BackOffice | None = None
        self._line_started_at = line_started_at
        self._tell_call = tell_call
        self.store: Store | None = None
        self._workflows: Workflows | None = None
        self._cluster: Cluster | None = None
        self._page_index = PageIndex(snapshot.settings.library)
        self._counted_at = -math.inf
        self._swept_at = -math.inf
        self._sweep: Iterator[None] = iter(())

    @property
    def _settings(self) -> Settings:
        return self.snapshot.settings

    def trusts_silence(self) -> bool:
        return bool(self._cluster and self._cluster.trusts_silence(time.monotonic()))

    def work(self) -> None:
        """One round. If the database fails, records stay in the spool for the next."""
        try:
            self._work(self.store or self._open_store())
            self.problem = ""
        except (StoreError, SQLAlchemyError, OSError) as error:
            if not self.problem:
                log.error("Records wait in the spool: %s", cause(error))
            self.problem = "the database cannot be written"
        office_metrics.STORE_UP.set(not self.problem)

    def _open_store(self) -> Store:
        store = Store(self._settings.state.dir, self._settings)
        store.take_in_spool()
        store.close_interrupted(self._line_started_at)
        self.store = store
        return store

    def _adopt(self, store: Store, snapshot: Snapshot) -> BackOffice:
        job_runner = JobRunner(store.engine, snapshot.script, self._settings)
        job_runner.knowledge = self._page_index
        self._page_index.update_in_background(
            snapshot.script.pages if snapshot.settings.flows.questions else (),
            _INDEX_AT_RELOAD_S if self.back_office else _INDEX_AT_START_S,
        )
        job_runner.warm_up()
        back_office = BackOffice(
            store, job_runner, snapshot, ListenerPool(listener_factories(snapshot)), self._tell_call
        )
        write_s = _WRITE_S + self._settings.ehr.longest_wait_s
        back_office.start_action = lambda key: (
            self._workflows.run(key, write_s) if self._workflows else None
        )
        if self.back_office:
            self.back_office.listener_pool.close()
        self.back_office = back_office
        return back_office

    def _work(self, store: Store) -> None:
        # A backlog must not delay the heartbeat for so long that the office is taken for dead.
        store.take_in_spool(_RECORDS_AT_ONCE)
        back_office = self.back_office
        snapshot = self.snapshot
        if not back_office or back_office.snapshot is not snapshot:
            back_office = self._adopt(store, snapshot)
        if not self._workflows:
            self._workflows = Workflows(
                self._settings, store, lambda: (self.back_office or back_office).executor
            )
        if not self._cluster:
            self._cluster = Cluster(store, self._workflows.take_over)
        now = time.monotonic()
        self._cluster.tick(now)
        if now - self._counted_at >= _COUNT_EVERY_S:
            self._counted_at = now
            escalate_overdue(store.queue, snapshot, datetime.now(UTC))
            back_office.outbound_scheduler.settle(datetime.now(UTC))
            back_office.care_scheduler.settle(datetime.now(UTC))
            _update_gauges(store, back_office.listener_pool)
            office_metrics.NODES.set(self._cluster.alive)
        back_office.follow_up.round()
        self._workflows.start_new()
        if now - self._swept_at >= _SWEEP_EVERY_S:
            self._swept_at = now
            self._sweep = self._housekeeping(store, self._workflows)
        next(self._sweep, None)

    def _housekeeping(self, store: Store, workflows: Workflows) -> Iterator[None]:
        yield from sweep(store, self._settings, datetime.now(UTC))
        while workflows.forget_finished(_WORKFLOWS_AT_ONCE):
            yield


def _serve_http(office: OfficeProcess) -> bool:
    settings = office.snapshot.settings
    host, port = split_address(settings.http.listen)
    app = create_app(
        settings, lambda: office_metrics.scrape(settings.state.dir), lambda: office.back_office
    )
    config = uvicorn.Config(
        app,
        host,
        port,
        log_config=None,
        limit_concurrency=200,
        access_log=False,
        ssl_certfile=console_certificate(settings),
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    while thread.is_alive() and not server.started:
        time.sleep(0.01)
    return server.started


def _serve_line(
    line: Connection,
    office: OfficeProcess,
    send: Callable[[ToLine], None],
    line_gone: threading.Event,
) -> None:
    posts = bool(office.snapshot.settings.alerts.webhook_url)
    reports = LedgerServer(lambda: office.store, office.trusts_silence, send, posts=posts)
    jobs = JobServer(lambda: office.back_office, send)
    with contextlib.suppress(EOFError, OSError):
        while True:
            message: ToOffice = line.recv()
            match message:
                case SnapshotChanged(snapshot):
                    office.snapshot = snapshot
                case RpcRequest(number, LedgerReport() as report):
                    reports.handle(number, report)
                case RpcRequest(number, Job() as job):
                    jobs.start(number, job)
                case RpcCancel(number):
                    jobs.cancel(number)
    line_gone.set()


def main() -> None:
    line = parent()
    sending = threading.Lock()
    line_gone = threading.Event()
    ready = threading.Event()

    def send(message: ToLine) -> None:
        with sending, contextlib.suppress(ConnectionError):
            line.send(message)

    setup: OfficeSetup = line.recv()
    os.nice(14)

    def tell_call(call_id: str, events: list[ListenerEvent]) -> None:
        # The line takes the first message to mean ready.
        if ready.is_set():
            send(EventsForCall(call_id, events))

    office = OfficeProcess(setup.snapshot, setup.line_started_at, tell_call)
    office.work()
    if not _serve_http(office):
        address = setup.snapshot.settings.http.listen
        line.send(StartError(f"http.listen: the office cannot listen on {address}."))
        return
    send(Heartbeat(office.problem))
    ready.set()
    threading.Thread(target=_serve_line, args=(line, office, send, line_gone), daemon=True).start()
    for slow_work in (grade_calls, watch_waitlist):
        threading.Thread(
            target=slow_work, args=(lambda: office.back_office, line_gone), daemon=True
        ).start()
    while not line_gone.wait(_RETRY_S if office.problem else _POLL_S):
        office.work()
        send(Heartbeat(office.problem))
    office.work()


if __name__ == "__main__":
    try:
        main()
    except (EOFError, ConnectionError):
        pass
    except Exception:
        log.exception("The office has failed.")
    # DBOS's threads would keep the process alive; its work resumes at the next start.
    os._exit(0)
