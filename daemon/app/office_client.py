"""The line process's link to the office process: it sends jobs, and watches the office's health."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Future
from datetime import datetime
from functools import partial
from typing import TypeVar

from clinicline.daemon.alerts.ledger import LedgerReply, LedgerReport
from clinicline.daemon.app.office_messages import (
    EventsForCall,
    Heartbeat,
    OfficeSetup,
    SnapshotChanged,
    ToLine,
    ToOffice,
)
from clinicline.daemon.dialogue.jobs import Backend, Job, JobFailed
from clinicline.daemon.dialogue.listener_events import ListenerEvent
from clinicline.daemon.metrics import line_metrics
from clinicline.daemon.runtime.rpc import RpcClient
from clinicline.daemon.runtime.supervisor import Supervisor
from clinicline.daemon.settings.snapshot import Snapshot

T = TypeVar("T")

_SILENT_S = 30
_JOB_S = 3
_LEDGER_S = 20  # long enough to outlast the wait for a locked database
_MAX_JOBS = 200


def _observe(label: str, seconds: float) -> None:
    line_metrics.JOB_SECONDS.labels(label).observe(seconds)


class OfficeClient:
    def __init__(
        self,
        snapshot: Snapshot,
        started_at: datetime,
        on_listener_events: Callable[[str, list[ListenerEvent]], None],
    ) -> None:
        self.problem = ""
        self._started_at = started_at
        self._on_listener_events = on_listener_events
        self._llm_timeout_s = snapshot.settings.cloud.timeout_s + 0.3
        self._job_timeout_s = _JOB_S + snapshot.settings.ehr.longest_wait_s
        self.supervisor = Supervisor(
            "office",
            "clinicline.daemon.app.office",
            OfficeSetup(snapshot, started_at),
            self._on_message,
            stop_grace_s=5,
        )
        self._rpc = RpcClient(self._send, JobFailed, _MAX_JOBS)
        self._heard_at = math.inf
        self._unsent: Snapshot | None = None

    def _send(self, message: ToOffice) -> bool:
        child = self.supervisor.child if self.supervisor.ready else None
        if child:
            child.send(message)
        return bool(child)

    def use(self, snapshot: Snapshot) -> None:
        self.supervisor.setup = OfficeSetup(snapshot, self._started_at)
        self._unsent = None if self._send(SnapshotChanged(snapshot)) else snapshot

    def ask(self, job: Job[T], on_sentence: Callable[[str], None] | None = None) -> Future[T]:
        timeout_s = self._llm_timeout_s if job.backend is Backend.LLM else self._job_timeout_s
        return self._rpc.request(
            job, timeout_s, on_part=on_sentence, on_reply=partial(_observe, job.name)
        )

    def reconcile(self, report: LedgerReport) -> Future[LedgerReply]:
        return self._rpc.request(
            report, _LEDGER_S, is_essential=True, on_reply=partial(_observe, "ledger")
        )

    def _on_message(self, message: ToLine) -> None:
        match message:
            case Heartbeat(problem):
                self._heard_at = time.monotonic()
                self.problem = problem
            case EventsForCall(call_id, events):
                self._on_listener_events(call_id, events)
            case _:
                self._rpc.receive(message)

    def tick(self, now: float) -> None:
        if not self.supervisor.ready:
            self._rpc.fail_all()
            self._heard_at = now
            self.problem = ""
            return
        # An office that was starting during a reload has the old snapshot.
        if self._unsent:
            self.use(self._unsent)
        self._rpc.fail_overdue(now)
        # Its silence counts from the first tick, however long the start took.
        self._heard_at = min(self._heard_at, now)
        if now - self._heard_at > _SILENT_S:
            self.supervisor.replace()
