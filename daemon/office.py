"""The office process: the store, the webhook and HTTP. Calls go on without it."""

import contextlib
import logging
import os
import threading
import time
from collections.abc import Callable
from datetime import datetime

import uvicorn
from prometheus_client import CollectorRegistry, Gauge, ProcessCollector, generate_latest
from sqlalchemy.exc import SQLAlchemyError

from clinicline.daemon.child import StartError, parent
from clinicline.daemon.console.app import create_app
from clinicline.daemon.settings import Settings, split_address
from clinicline.daemon.store.database import StoreError
from clinicline.daemon.store.store import Store

log = logging.getLogger("clinicline.daemon.office")

_POLL_S = 0.1
_RETRY_S = 2
_REGISTRY = CollectorRegistry()
ProcessCollector(namespace="clinicline_office", registry=_REGISTRY)
_STORE_UP = Gauge("clinicline_store_up", "1 if records reach the database", registry=_REGISTRY)
_OPEN = Gauge("clinicline_alerts_open", "Alerts not acknowledged", ["kind"], registry=_REGISTRY)
_UNDELIVERED = Gauge(
    "clinicline_alerts_undelivered",
    "Open alerts that the webhook has not taken",
    registry=_REGISTRY,
)


class Office:
    def __init__(self, settings: Settings, line_started_at: datetime) -> None:
        self.problem = ""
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

    def _open_store(self) -> Store:
        store = Store(self._settings.state.dir)
        store.take_in_spool()
        store.close_interrupted(self._line_started_at)
        self._store = store
        return store

    def _work(self, store: Store) -> None:
        store.take_in_spool()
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


def _serve_http(settings: Settings) -> bool:
    host, port = split_address(settings.http.listen)
    app = create_app(settings.state.dir, lambda: generate_latest(_REGISTRY))
    config = uvicorn.Config(app, host, port, log_config=None, limit_concurrency=100)
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    while thread.is_alive() and not server.started:
        time.sleep(0.01)
    return server.started


def main() -> None:
    line = parent()
    settings, line_started_at = line.recv()
    os.nice(5)
    office = Office(settings, line_started_at)
    office.work()
    if not _serve_http(settings):
        line.send(StartError(f"http.listen: the office cannot listen on {settings.http.listen}."))
        return
    # The line writes nothing more, so the socket turns readable only when it closes.
    with contextlib.suppress(ConnectionError):
        while not line.poll(_RETRY_S if office.problem else _POLL_S):
            office.work()
            line.send(office.problem)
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
