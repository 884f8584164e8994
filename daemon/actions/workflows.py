"""Runs each action as a DBOS workflow, so that its retries carry on after a crash or restart."""

import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from dbos import DBOS, SetWorkflowID
from sqlalchemy.exc import SQLAlchemyError

from clinicline.daemon.actions.executor import ActionExecutor
from clinicline.daemon.runtime.tasks import log_fault
from clinicline.daemon.settings.schema import Settings
from clinicline.daemon.store.database import StoreError
from clinicline.daemon.store.store import Store

# DBOS resumes only the workflows of the same version. Change it only if their steps change.
_WORKFLOWS_VERSION = "1"
_LONGEST_WAIT_S = 60
_MAX_RUNNING = 32
_CONNECTIONS = 8
_KEPT = timedelta(days=7)
FILE_NAME = "actions.db"


class Workflows:
    """One for each process, because DBOS is a singleton. A workflow's id is its action's key."""

    def __init__(
        self, settings: Settings, store: Store, executor: Callable[[], ActionExecutor]
    ) -> None:
        if store.node:
            url = store.engine.url.render_as_string(hide_password=False)
        else:
            url = f"sqlite:///{settings.state.dir / FILE_NAME}"
        DBOS(
            config={
                "name": "clinicline",
                "system_database_url": url,
                "executor_id": store.node,
                "sys_db_pool_size": _CONNECTIONS,
                "application_version": _WORKFLOWS_VERSION,
                "log_level": "WARNING",
            }
        )
        self._store = store
        self._started: set[str] = set()
        self._attempted: dict[str, threading.Event] = {}

        @DBOS.step(name="attempt")
        def attempt(key: str, number: int) -> bool:
            try:
                try:
                    return executor().attempt(key, number)
                except SQLAlchemyError:
                    raise
                except Exception as error:  # noqa: BLE001 - it becomes a task for staff
                    log_fault(f"doing the action {key}", error)
                    executor().give_up(key)
                    return True
            except SQLAlchemyError:
                return False
            finally:
                if attempted := self._attempted.get(key):
                    attempted.set()

        @DBOS.workflow(name="perform", max_recovery_attempts=None)
        def perform(key: str) -> None:
            number = 1
            while not attempt(key, number):
                DBOS.sleep(min(2 ** (number - 1), _LONGEST_WAIT_S))
                number += 1

        # A database from an earlier release may hold these two as pending, so DBOS must know them.
        # They do nothing, because the line process posts whatever they had not delivered.
        @DBOS.workflow(name="deliver_alert", max_recovery_attempts=None)
        def deliver_alert(alert_id: str) -> None:
            pass

        @DBOS.workflow(name="deliver_handoff", max_recovery_attempts=None)
        def deliver_handoff(handoff_id: str, revision: int) -> None:
            pass

        self._perform = perform
        try:
            DBOS.launch()
        except Exception as error:
            # Otherwise it would count as launched, and a retry would resume nothing.
            DBOS.destroy(destroy_registry=True)
            raise StoreError(f"The actions could not be resumed: {type(error).__name__}") from error

    def _start(self, key: str) -> None:
        self._started.add(key)
        with SetWorkflowID(key):
            DBOS.start_workflow(self._perform, key)

    def run(self, key: str, seconds: float) -> None:
        """Waits for the first attempt, but not for DBOS to record it."""
        attempted = threading.Event()
        self._attempted[key] = attempted
        try:
            self._start(key)
            deadline = time.monotonic() + seconds
            # Another node may have started it first.
            while not attempted.wait(0.05) and time.monotonic() < deadline:
                if (self._store.outbox.action(key) or {}).get("result"):
                    break
        finally:
            self._attempted.pop(key, None)

    def take_over(self, node: str) -> None:
        """By itself DBOS resumes only this executor's workflows, and only at its launch."""
        DBOS.recover_workflows([node])

    def forget_finished(self, most: int) -> bool:
        """True if there may be more. The `actions` table is what keeps one from happening twice."""
        before = (datetime.now(UTC) - _KEPT).isoformat()
        old = DBOS.list_workflows(
            status="SUCCESS", end_time=before, limit=most, load_input=False, load_output=False
        )
        if old:
            DBOS.delete_workflows([workflow.workflow_id for workflow in old])
        return len(old) == most

    def start_new(self) -> None:
        """Starts, in parallel, every pending action that waits for no other."""
        ready = self._store.outbox.ready()
        self._started &= set(ready)
        for key in ready:
            # Posts that are stuck on a dead service must not hold up word of an emergency.
            room = _MAX_RUNNING * (4 if "-escalate-" in key or "-notify-" in key else 1)
            if key not in self._started and len(self._started) < room:
                self._start(key)
