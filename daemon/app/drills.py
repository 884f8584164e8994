"""Runs drills (test emergency transfers) one at a time, and keeps each route's latest result."""

import asyncio
import contextlib
import dataclasses
import json
import logging
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from clinicline.daemon.call.drill import Drill
from clinicline.daemon.call.switchboard import Switchboard
from clinicline.daemon.metrics import line_metrics
from clinicline.daemon.runtime.files import write_whole
from clinicline.daemon.runtime.tasks import Tasks
from clinicline.daemon.transfer.states import Purpose

log = logging.getLogger(__name__)


class Drills:
    def __init__(self, switchboard: Switchboard, state: Path, tasks: Tasks) -> None:
        self._switchboard = switchboard
        self._path = state / "drills.json"
        self._tasks = tasks
        self._drill: Drill | None = None
        self._latest: dict[str, Any] | None = None
        self._results: dict[str, Any] = {}
        with contextlib.suppress(OSError, ValueError):
            self._results = json.loads(self._path.read_bytes())
        self._publish()

    @property
    def failed(self) -> list[str]:
        return [route for route, result in self._results.items() if not result["ok"]]

    def status(self) -> dict[str, Any]:
        return {"running": bool(self._drill), "latest": self._latest, "results": self._results}

    def _obstacle(self) -> str:
        """A drill must not keep a nurse's phone from a patient."""
        if self._switchboard.draining:
            return "the daemon is stopping"
        calls = (s.transfers for s in self._switchboard.sessions if not s.is_drill)
        needs_a_nurse = any(
            transfers.is_under_way and transfers.purpose is not Purpose.ROUTINE
            for transfers in calls
        )
        return "a patient needs the nurse" if needs_a_nurse else ""

    def start(self, route: str, now: float) -> str:
        """Returns why it cannot start, or an empty string."""
        if self._drill:
            return "another drill is running"
        if obstacle := self._obstacle():
            return obstacle
        self._drill = Drill(route, self._switchboard.context, now)
        self._switchboard.sessions.append(self._drill.session)
        return ""

    def tick(self, now: float) -> None:
        if not (drill := self._drill):
            return
        with drill.session.guarded(now):
            if obstacle := self._obstacle():
                drill.call_off(obstacle)
            drill.tick(now)
        if not drill.session.outcome:
            return
        report = drill.report
        at = datetime.now(UTC).isoformat(timespec="seconds")
        self._drill = None
        self._latest = dataclasses.asdict(report) | {"ok": bool(report.accepted_by), "at": at}
        level = logging.ERROR if report.failure else logging.INFO
        log.log(level, "The %s drill: %s", report.route, report.failure or "accepted")
        if not report.called_off:
            self._results[report.route] = self._latest
            self._publish()
            kept = json.dumps(self._results).encode()
            self._tasks.start(asyncio.to_thread(write_whole, self._path, kept))

    def _publish(self) -> None:
        for route, result in self._results.items():
            line_metrics.DRILL_OK.labels(route).set(result["ok"])
            line_metrics.DRILL_AT.labels(route).set(
                datetime.fromisoformat(result["at"]).timestamp()
            )
