"""The line's end of the office: its health, and the jobs that calls have sent it."""

import itertools
import math
import time
from collections.abc import Callable
from datetime import datetime
from typing import Any

from clinicline.daemon.alerts.ledger import LedgerReport
from clinicline.daemon.dialogue.listener_events import ListenerEvent
from clinicline.daemon.dialogue.turn import Job
from clinicline.daemon.metrics import line_metrics
from clinicline.daemon.runtime.supervisor import Supervisor
from clinicline.daemon.runtime.ticket import Ticket
from clinicline.daemon.settings.snapshot import Snapshot

_SILENT_S = 30
_JOB_S = 3
_LEDGER_S = 20  # long enough to outlast the wait for a locked database
_MAX_JOBS = 200


class OfficeClient:
    def __init__(
        self,
        snapshot: Snapshot,
        started_at: datetime,
        on_news: Callable[[str, list[ListenerEvent]], None],
    ) -> None:
        self.problem = ""
        self._started_at = started_at
        self._on_news = on_news
        self._limits_s = {"advise": snapshot.settings.cloud.timeout_s + 0.3, "ledger": _LEDGER_S}
        self._job_s = _JOB_S + snapshot.settings.ehr.longest_wait_s
        self.supervisor = Supervisor(
            "office",
            "clinicline.daemon.app.office",
            (snapshot, started_at),
            self._on_message,
            stop_grace_s=5,
        )
        self._heard_at = math.inf
        self._unsent: Snapshot | None = None
        self._numbers = itertools.count()
        self._jobs: dict[int, tuple[Ticket, str, float]] = {}

    def _send(self, *message: object) -> bool:
        child = self.supervisor.child if self.supervisor.ready else None
        if child:
            child.send(message)
        return bool(child)

    def use(self, snapshot: Snapshot) -> None:
        self.supervisor.setup = (snapshot, self._started_at)
        self._unsent = None if self._send("snapshot", 0, snapshot) else snapshot

    def ask(self, job: Job) -> Ticket:
        if len(self._jobs) >= _MAX_JOBS:
            return Ticket(failed=True)
        return self._ask("job", job.name, job)

    def reconcile(self, report: LedgerReport) -> Ticket:
        return self._ask("ledger", "ledger", report)

    def _ask(self, kind: str, name: str, question: object) -> Ticket:
        number = next(self._numbers)
        if not self._send(kind, number, question):
            return Ticket(failed=True)
        ticket = Ticket(on_cancel=lambda: self._give_up(number))
        self._jobs[number] = ticket, name, time.monotonic()
        return ticket

    def _give_up(self, number: int) -> None:
        self._jobs.pop(number)[0].failed = True
        self._send("cancel", number, None)

    def _on_message(self, message: tuple[str, int, Any]) -> None:
        kind, number, value = message
        if kind == "report":
            self._heard_at = time.monotonic()
            self.problem = value
        elif kind == "news":
            self._on_news(*value)
        elif number in self._jobs and kind == "part":
            self._jobs[number][0].parts.append(value)
        elif number in self._jobs:
            ticket, name, asked_at = self._jobs.pop(number)
            ticket.done = kind == "done"
            ticket.failed = kind != "done"
            ticket.value = value
            line_metrics.JOB_SECONDS.labels(name).observe(time.monotonic() - asked_at)

    def tick(self, now: float) -> None:
        ready = self.supervisor.ready
        # An office that was starting during a reload has the old one.
        if ready and self._unsent:
            self.use(self._unsent)
        for number, (_, name, asked_at) in list(self._jobs.items()):
            if not ready or now - asked_at > self._limits_s.get(name, self._job_s):
                self._give_up(number)
        # Its silence counts from the first tick, however long the start took.
        self._heard_at = min(self._heard_at, now)
        if not ready:
            self._heard_at = now
            self.problem = ""
        elif now - self._heard_at > _SILENT_S:
            self.supervisor.replace()
