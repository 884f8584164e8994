"""Places care calls from the line process, whenever there is room for one."""

from clinicline.daemon.call.care_session import CareSession
from clinicline.daemon.call.switchboard import Switchboard
from clinicline.daemon.care.jobs import NextCareCall
from clinicline.daemon.dialogue.jobs import SubmitJob
from clinicline.daemon.metrics import line_metrics
from clinicline.daemon.outbound.poller import OrderPoller
from clinicline.daemon.runtime.tasks import log_fault

_POLL_EVERY_S = 3


class CareDialler:
    def __init__(self, switchboard: Switchboard, submit: SubmitJob) -> None:
        self._switchboard = switchboard
        self._poller = OrderPoller(submit, NextCareCall(), every_s=_POLL_EVERY_S)

    @property
    def _has_room(self) -> bool:
        """A care call uses an inbound call's recogniser, so it leaves room for one to come in."""
        switchboard = self._switchboard
        settings = switchboard.context.snapshot.settings
        care_calls = sum(isinstance(session, CareSession) for session in switchboard.sessions)
        return (
            settings.flows.may_ring_patients
            and care_calls < settings.care.concurrency
            and switchboard.serving < max(1, switchboard.capacity - 1)
            and not switchboard.draining
            and switchboard.context.can_hear()
        )

    def tick(self, now: float) -> None:
        switchboard = self._switchboard
        order = self._poller.take()
        if order and not switchboard.draining:
            try:
                switchboard.sessions.append(CareSession(order, switchboard.context, now))
            except Exception as error:  # noqa: BLE001 - other calls go on, and the claim lapses
                log_fault("placing a care call", error)
                line_metrics.FAULTS.inc()
        if self._poller.is_due(now) and self._has_room:
            self._poller.poll(now)
