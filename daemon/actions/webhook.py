"""Posts each alert and hand-off to the clinic's webhook until it is accepted, across restarts."""

import hashlib
import hmac
import json
import logging
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
from dbos import DBOS, SetWorkflowID
from sqlalchemy.exc import SQLAlchemyError

from clinicline.daemon.settings import Alerts
from clinicline.daemon.store.store import Store

log = logging.getLogger(__name__)

# DBOS resumes only the workflows of the same version. Change it only if their steps change.
_WORKFLOWS_VERSION = "1"
_TIMEOUT_S = 10
_LONGEST_WAIT_S = 30
_LONGEST_HANDOFF_WAIT_S = 300
_NOT_POSTED = ("delivered_at", "acknowledged_at", "acknowledged_by")


def _stale_before() -> datetime:
    """Every call has a hand-off, so a dead webhook must not collect them for ever."""
    return datetime.now(UTC) - timedelta(days=1)


def post(settings: Alerts, alert: dict[str, object]) -> bool:
    body = json.dumps({k: v for k, v in alert.items() if k not in _NOT_POSTED}).encode()
    key = "-".join(str(alert[part]) for part in ("id", "revision") if part in alert)
    headers = {"Content-Type": "application/json", "Idempotency-Key": key}
    if secret := settings.webhook_secret.get_secret_value():
        digest = hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
        headers["X-Clinicline-Signature"] = f"sha256={digest}"
    try:
        # Patient data goes to the named address only, never through a proxy from the environment.
        with httpx.Client(transport=httpx.HTTPTransport(), timeout=_TIMEOUT_S) as client:
            url = str(settings.webhook_url)
            with client.stream("POST", url, content=body, headers=headers) as response:
                problem = "" if response.is_success else f"HTTP {response.status_code}"
    except httpx.HTTPError as error:
        problem = type(error).__name__
    if problem:
        log.warning("Alert %s was not delivered: %s", alert["id"], problem)
    return not problem


class Webhook:
    """One for each process, because DBOS is."""

    def __init__(self, settings: Alerts, store: Store, state: Path) -> None:
        DBOS(
            config={
                "name": "clinicline",
                "system_database_url": f"sqlite:///{state / 'actions.db'}",
                "application_version": _WORKFLOWS_VERSION,
                "log_level": "WARNING",
            }
        )

        @DBOS.step(name="post_alert")
        def post_alert(alert_id: str) -> bool:
            try:
                alert = store.alert(alert_id)
                if not alert or alert["acknowledged_at"]:
                    return True
                if not post(settings, alert):
                    return False
                store.mark_delivered(alert_id)
            except SQLAlchemyError:
                return False
            return True

        @DBOS.workflow(name="deliver_alert", max_recovery_attempts=None)
        def deliver_alert(alert_id: str) -> None:
            wait_s = 1
            while not post_alert(alert_id):
                DBOS.sleep(wait_s)
                wait_s = min(2 * wait_s, _LONGEST_WAIT_S)

        @DBOS.step(name="post_handoff")
        def post_handoff(handoff_id: str, revision: int) -> bool:
            try:
                handoff = store.handoff(handoff_id)
                if not handoff or handoff["revision"] != revision or handoff["acknowledged_at"]:
                    return True
                if datetime.fromisoformat(handoff["raised_at"]) < _stale_before():
                    return True
                if not post(settings, handoff):
                    return False
                store.mark_handoff_delivered(handoff_id, revision)
            except SQLAlchemyError:
                return False
            return True

        @DBOS.workflow(name="deliver_handoff", max_recovery_attempts=None)
        def deliver_handoff(handoff_id: str, revision: int) -> None:
            wait_s = 1
            while not post_handoff(handoff_id, revision):
                DBOS.sleep(wait_s)
                wait_s = min(2 * wait_s, _LONGEST_HANDOFF_WAIT_S)

        self._deliver_handoff = deliver_handoff
        self._handoffs_started: set[tuple[str, int]] = set()
        self._store = store
        self._deliver_alert = deliver_alert
        self._started: set[str] = set()
        DBOS.launch()

    def deliver_new(self) -> None:
        waiting = self._store.undelivered_alert_ids()
        self._started &= set(waiting)
        for alert_id in waiting:
            if alert_id not in self._started:
                with SetWorkflowID(f"alert-{alert_id}"):
                    DBOS.start_workflow(self._deliver_alert, alert_id)
                self._started.add(alert_id)
        handoffs = set(self._store.undelivered_handoffs(_stale_before()))
        for handoff_id, revision in handoffs - self._handoffs_started:
            with SetWorkflowID(f"handoff-{handoff_id}-{revision}"):
                DBOS.start_workflow(self._deliver_handoff, handoff_id, revision)
        self._handoffs_started = handoffs
