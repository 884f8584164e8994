"""The office's watch over released versions: it grades calls, and acts on a drop."""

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

    def round(self, back: BackOffice) -> None:
        settings = back.snapshot.settings
        grades = Grades(back.store.engine)
        if not settings.gate.grade_calls:
            office_metrics.QUALITY_DROPPED.set(0)
            return
        waiting = grades.ungraded(datetime.now(UTC) - _LOOKS_BACK, back.store.node)
        self._ungradable &= set(waiting)
        for call_id in [each for each in waiting if each not in self._ungradable][:_CALLS_A_ROUND]:
            self._grade(back, grades, call_id)
        versions = Versions(settings.state.dir)
        found = quality(grades, versions)
        office_metrics.QUALITY_DROPPED.set(found.dropped)
        if found.dropped:
            _act_on_drop(back, found, versions)

    def _grade(self, back: BackOffice, grades: Grades, call_id: str) -> None:
        snapshot = back.snapshot
        self._reviewer = self._reviewer or CallReviewer(snapshot.settings)
        if not (record := back.store.call(call_id)):
            return
        try:
            grade = self._reviewer.review(record, snapshot, back.job_runner.practice)
        except (LookupError, TypeError, ValueError) as error:
            log.error("Call %s cannot be graded: %s", call_id, type(error).__name__)
            self._ungradable.add(call_id)
            return
        grades.add(grade)
        passed = (grades.of_call(call_id) or {}).get("passed")
        office_metrics.GRADED.labels("passed" if passed else "failed").inc()


def _act_on_drop(back: BackOffice, found: Quality, versions: Versions) -> None:
    settings = back.snapshot.settings
    number = found.live.version
    item = {"id": f"quality-{number}", "call_id": found.failed_calls[0]["call_id"], "kind": "task"}
    item |= {"reason": "quality_dropped", "title": f"Calls have got worse since version {number}"}
    facts = {"now": str(found.live), "before": str(found.previous), "finding": found.verdict}
    back.store.queue.add(
        item | {"urgency": Urgency.today, "for_nurse": False, "details": {"fields": facts}}
    )
    # A person who has gone back to this version has overruled the watch.
    is_as_promoted = versions.entries[-1].action == "promote"
    may_roll_back = is_as_promoted and found.previous and found.previous.version
    if settings.gate.on_drop == "rollback" and may_roll_back and not found.rubric_changed:
        note = f"{found.live}. {found.previous}."
        earlier, _ = roll_back(settings.state.dir, "clinicline", note, only_from=number)
        Audit(back.store.engine).add("clinicline", "rolled back to version", str(earlier), note)
        log.warning("Rolled back to version %d. %s", earlier, note)


def grade_calls(find_back: Callable[[], BackOffice | None], gone: threading.Event) -> None:
    """A thread's whole life."""
    os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), 19)
    watch = ReleaseMonitor()
    problem = ""
    while not gone.wait(_EVERY_S):
        try:
            if back := find_back():
                watch.round(back)
            problem = ""
        except SQLAlchemyError:
            continue  # the office reports that itself
        except (ConfigError, Refused) as error:
            if problem != (problem := str(error)):
                log.error("Calls are not being compared: %s", problem)
