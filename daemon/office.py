"""The office process: the store, the webhook and HTTP. Calls go on without it."""

import contextlib
import logging
import os
import threading
import time
from collections.abc import Callable
from datetime import datetime
from multiprocessing.connection import Connection

import uvicorn
from prometheus_client import CollectorRegistry, Gauge, ProcessCollector, generate_latest
from sqlalchemy.exc import SQLAlchemyError

from clinicline.daemon.child import StartError, parent
from clinicline.daemon.console.app import create_app
from clinicline.daemon.dialogue.script import Script
from clinicline.daemon.links import Links
from clinicline.daemon.office_jobs import Jobs
from clinicline.daemon.practice.clerk import Clerk
from clinicline.daemon.settings import Settings, split_address
from clinicline.daemon.store.database import StoreError
from clinicline.daemon.store.store import Row, Store

log = logging.getLogger("clinicline.daemon.office")

_POLL_S = 0.1
_RETRY_S = 2
_REGISTRY = CollectorRegistry()
ProcessCollector(namespace="clinicline_office", registry=_REGISTRY)
_STORE_UP = Gauge("clinicline_store_up", "1 if records reach the database", registry=_REGISTRY)
_OPEN = Gauge("clinicline_alerts_open", "Alerts not acknowledged", ["kind"], registry=_REGISTRY)
_REQUESTS = Gauge("clinicline_requests_open", "Requests not yet done", registry=_REGISTRY)
_UNDELIVERED = Gauge(
    "clinicline_alerts_undelivered",
    "Open alerts that the webhook has not taken",
    registry=_REGISTRY,
)


class Office:
    def __init__(self, settings: Settings, line_started_at: datetime, script: Script) -> None:
        self.problem = ""
        self.script = script
        self.clerk: Clerk | None = None
        self._clerks_script: Script | None = None
        self._settings = settings
        self._line_started_at = line_started_at
        self._store: Store | None = None
        self._deliver: Callable[[], None] | None = None

    def work(self) -> None:
        """One round. If the database fails, records stay in the spool for the next."""
        try:
            self._work(self._store or self._open_store())
            self.problem = ""
        except (StoreError, SQLAlchemyError, OSError) as error:
            if not self.problem:
                log.error("Records wait in the spool: %s", getattr(error, "orig", error))
            self.problem = "the database cannot be written"
        _STORE_UP.set(not self.problem)

    def find_call(self, call_id: str) -> Row | None:
        return self._store.call(call_id) if self._store else None

    def _open_store(self) -> Store:
        store = Store(self._settings.state.dir, Links(self._settings))
        store.take_in_spool()
        store.close_interrupted(self._line_started_at)
        self._store = store
        return store

    def _work(self, store: Store) -> None:
        store.take_in_spool()
        if self._clerks_script is not (script := self.script) and self._settings.flows.any:
            clerk = Clerk(store.engine, script, self._settings)
            clerk.warm_up()
            self.clerk, self._clerks_script = clerk, script
        _REQUESTS.set(store.open_request_count())
        counts = store.open_alert_counts()
        for kind in ("emergency", "urgent", "call_back"):
            _OPEN.labels(kind).set(counts.get(kind, 0))
        if not self._settings.alerts.webhook_url:
            return
        if not self._deliver:
            # DBOS takes time and memory that a clinic with no webhook need not spend.
            from clinicline.daemon.actions.webhook import Webhook

            settings = self._settings
            self._deliver = Webhook(settings.alerts, store, settings.state.dir).deliver_new
        self._deliver()
        _UNDELIVERED.set(len(store.undelivered_alert_ids()))


def _serve_http(settings: Settings, office: Office) -> bool:
    host, port = split_address(settings.http.listen)
    app = create_app(settings, lambda: generate_latest(_REGISTRY), office.find_call)
    config = uvicorn.Config(app, host, port, log_config=None, limit_concurrency=100)
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    while thread.is_alive() and not server.started:
        time.sleep(0.01)
    return server.started


def _take_jobs(line: Connection, office: Office, jobs: Jobs, gone: threading.Event) -> None:
    with contextlib.suppress(EOFError, OSError):
        while True:
            kind, number, value = line.recv()
            if kind == "script":
                office.script = value
            else:
                jobs.handle(kind, number, value)
    gone.set()


def main() -> None:
    line, sending, gone = parent(), threading.Lock(), threading.Event()

    def send(*message: object) -> None:
        with sending, contextlib.suppress(ConnectionError):
            line.send(message)

    settings, line_started_at, script = line.recv()
    os.nice(12)
    office = Office(settings, line_started_at, script)
    office.work()
    if not _serve_http(settings, office):
        line.send(StartError(f"http.listen: the office cannot listen on {settings.http.listen}."))
        return
    jobs = Jobs(lambda: office.clerk, send)
    threading.Thread(target=_take_jobs, args=(line, office, jobs, gone), daemon=True).start()
    while not gone.wait(_RETRY_S if office.problem else _POLL_S):
        office.work()
        send("report", 0, office.problem)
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
