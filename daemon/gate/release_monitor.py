"""Grades real calls in the office process, and warns or rolls back if their quality drops."""

import logging
import os
import threading
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from sqlalchemy.exc import SQLAlchemyError

from clinicline.config import ConfigError
from clinicline.daemon.back_office.services import BackOffice
from clinicline.daemon.gate.call_review import CallReviewer
from clinicline.daemon.gate.quality import Quality, quality
from clinicline.daemon.gate.release import Refused, roll_back
from clinicline.daemon.metrics import office_metrics
from clinicline.daemon.settings.versions.history import Versions
from clinicline.daemon.store.audit import Audit
from clinicline.daemon.store.grades import Grades
from clinicline.daemon.store.items import Urgency

log = logging.getLogger(__name__)

_EVERY_S = 10
_LOOKS_BACK = timedelta(hours=24)
_CALLS_A_ROUND = 50


class ReleaseMonitor:
    def __init__(self) -> None:
        self._reviewer: CallReviewer | None = None
        self._ungradable: set[str] = set()

    def round(self, back_office: BackOffice) -> None:
        settings = back_office.snapshot.settings
        grades = Grades(back_office.store.engine)
        if not settings.gate.grade_calls:
            office_metrics.QUALITY_DROPPED.set(0)
            return
        waiting = grades.ungraded(datetime.now(UTC) - _LOOKS_BACK, back_office.store.node)
        self._ungradable &= set(waiting)
        for call_id in [each for each in waiting if each not in self._ungradable][:_CALLS_A_ROUND]:
            self._grade(back_office, grades, call_id)
        versions = Versions(settings.state.dir)
        found = quality(grades, versions)
        office_metrics.QUALITY_DROPPED.set(found.dropped)
        if found.dropped:
            _act_on_drop(back_office, found, versions)

    def _grade(self, back_office: BackOffice, grades: Grades, call_id: str) -> None:
        snapshot = back_office.snapshot
        self._reviewer = self._reviewer or CallReviewer(snapshot.settings)
        if not (record := back_office.store.call(call_id)):
            return
        try:
            grade = self._reviewer.review(record, snapshot, back_office.job_runner.practice)
        except (LookupError, TypeError, ValueError) as error:
            log.error("Call %s cannot be graded: %s", call_id, type(error).__name__)
            self._ungradable.add(call_id)
            return
        grades.add(grade)
        passed = (grades.of_call(call_id) or {}).get("passed")
        office_metrics.GRADED.labels("passed" if passed else "failed").inc()


def _act_on_drop(back_office: BackOffice, found: Quality, versions: Versions) -> None:
    settings = back_office.snapshot.settings
    number = found.live.version
    item = {"id": f"quality-{number}", "call_id": found.failed_calls[0]["call_id"], "kind": "task"}
    item |= {"reason": "quality_dropped", "title": f"Calls have got worse since version {number}"}
    facts = {"now": str(found.live), "before": str(found.previous), "finding": found.verdict}
    back_office.store.queue.add(
        item | {"urgency": Urgency.today, "for_nurse": False, "details": {"fields": facts}}
    )
    # A person who has gone back to this version has overruled the monitor.
    is_as_promoted = versions.entries[-1].action == "promote"
    may_roll_back = is_as_promoted and found.previous and found.previous.version
    if settings.gate.on_drop == "rollback" and may_roll_back and not found.rubric_changed:
        note = f"{found.live}. {found.previous}."
        earlier, _ = roll_back(settings.state.dir, "clinicline", note, only_from=number)
        Audit(back_office.store.engine).add(
            "clinicline", "rolled back to version", str(earlier), note
        )
        log.warning("Rolled back to version %d. %s", earlier, note)


def grade_calls(
    find_back_office: Callable[[], BackOffice | None], stopping: threading.Event
) -> None:
    """Runs the monitor on its own low-priority thread, until `stopping` is set."""
    os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), 19)
    monitor = ReleaseMonitor()
    problem = ""
    while not stopping.wait(_EVERY_S):
        try:
            if back_office := find_back_office():
                monitor.round(back_office)
            problem = ""
        except SQLAlchemyError:
            continue  # the office process reports that itself
        except (ConfigError, Refused) as error:
            if str(error) != problem:
                problem = str(error)
                log.error("Calls are not being compared: %s", problem)
