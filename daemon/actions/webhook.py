"""Posts each alert and hand-off to the clinic's webhook until it is accepted, across restarts."""

import logging
from datetime import UTC, datetime, timedelta

from dbos import DBOS, SetWorkflowID
from sqlalchemy.exc import SQLAlchemyError

from clinicline.daemon import notice_settings as config
from clinicline.daemon.actions.channels import Sent, post_json
from clinicline.daemon.store.store import Store

log = logging.getLogger(__name__)

_LONGEST_WAIT_S = 30
_LONGEST_HANDOFF_WAIT_S = 300
_NOT_POSTED = ("delivered_at", "acknowledged_at", "acknowledged_by")


def _stale_before() -> datetime:
    """Every call has a hand-off, so a dead webhook must not collect them for ever."""
    return datetime.now(UTC) - timedelta(days=1)


def post(settings: config.Webhook, alert: dict[str, object]) -> bool:
    key = f"{alert['id']}-{alert['revision']}" if alert["revision"] else str(alert["id"])
    sent = post_json(settings, key, {k: v for k, v in alert.items() if k not in _NOT_POSTED})
    if sent is not Sent.ACCEPTED:
        log.warning("Alert %s was not delivered.", alert["id"])
    return sent is Sent.ACCEPTED


class Webhook:
    """Made before DBOS is launched."""

    def __init__(self, settings: config.Webhook, store: Store) -> None:
        @DBOS.step(name="post_alert")
        def post_alert(alert_id: str) -> bool:
            try:
                alert = store.alert(alert_id)
                if not alert or alert["acknowledged_at"]:
                    return True
                if not post(settings, alert):
                    return False
                store.mark_delivered(alert_id, alert["revision"])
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
        self._started: set[tuple[str, int]] = set()

    def deliver_new(self) -> None:
        waiting = set(self._store.undelivered_alerts())
        for alert_id, revision in waiting - self._started:
            with SetWorkflowID(f"alert-{alert_id}-{revision}" if revision else f"alert-{alert_id}"):
                DBOS.start_workflow(self._deliver_alert, alert_id)
        self._started = waiting
        handoffs = set(self._store.undelivered_handoffs(_stale_before()))
        for handoff_id, revision in handoffs - self._handoffs_started:
            with SetWorkflowID(f"handoff-{handoff_id}-{revision}"):
                DBOS.start_workflow(self._deliver_handoff, handoff_id, revision)
        self._handoffs_started = handoffs
