"""Places outbound calls from the line process, and runs the speech recogniser that they share."""

import logging
import math

from clinicline.daemon.call.switchboard import Switchboard
from clinicline.daemon.dialogue.jobs import SubmitJob
from clinicline.daemon.metrics import line_metrics
from clinicline.daemon.outbound.jobs import NextDial
from clinicline.daemon.outbound.poller import OrderPoller
from clinicline.daemon.outbound.recognizer import OutboundRecognizer
from clinicline.daemon.outbound.session import OutboundCall
from clinicline.daemon.runtime.tasks import Tasks, log_fault

log = logging.getLogger(__name__)

_POLL_EVERY_S = 1
_RECOGNIZER_IDLE_S = 300


class OutboundDialler:
    def __init__(
        self, switchboard: Switchboard, most_legs: int | None, submit: SubmitJob, tasks: Tasks
    ) -> None:
        self.calls: list[OutboundCall] = []
        self._switchboard = switchboard
        self._most_legs = most_legs
        self._poller = OrderPoller(submit, NextDial(), every_s=_POLL_EVERY_S, back_to_back=True)
        self._tasks = tasks
        self._recognizer: OutboundRecognizer | None = None
        self._last_busy_at = -math.inf

    @property
    def capacity(self) -> int:
        """Each call may need a leg for staff, and none may take one that an emergency needs."""
        limits = self._switchboard.context.snapshot.settings.outbound
        wanted = limits.concurrency if limits.prefixes else 0
        if not self._most_legs:
            return wanted
        return min(wanted, self._most_legs // 2 - self._switchboard.capacity)

    @property
    def workers(self) -> list[dict[str, object]]:
        return [self._recognizer.supervisor.status()] if self._recognizer else []

    @property
    def _has_room(self) -> bool:
        switchboard = self._switchboard
        return (
            len(self.calls) < self.capacity
            and switchboard.serving < switchboard.capacity
            and not switchboard.draining
        )

    def tick(self, now: float) -> None:
        try:
            self._start_calls(now)
            if self.calls:
                self._last_busy_at = now
                self._tick_calls(now)
            elif self._recognizer and now - self._last_busy_at > _RECOGNIZER_IDLE_S:
                self._recognizer.running.cancel()
                self._recognizer = None
        except Exception as error:  # noqa: BLE001 - inbound calls go on, and the tasks are retried
            log_fault("placing calls", error)
            line_metrics.FAULTS.inc()
            self.abandon(now)

    def _start_calls(self, now: float) -> None:
        if assignment := self._poller.take():
            try:
                self.calls.append(OutboundCall(assignment, self._switchboard.context, now))
            except Exception as error:  # noqa: BLE001 - other calls go on, and the claim lapses
                log_fault("beginning an outbound call", error)
        if self._poller.is_due(now) and self._has_room:
            self._poller.poll(now)

    def _tick_calls(self, now: float) -> None:
        settings = self._switchboard.context.snapshot.settings
        if not self._recognizer:
            self._recognizer = OutboundRecognizer(settings, self._tasks)
        for call in self.calls:
            grace_s = settings.calls.drain_s if call.is_with_a_person else 0
            if self._switchboard.draining_for_s(now) > grace_s:
                call.abandon(now)
            else:
                call.tick(now, can_hear=self._recognizer.supervisor.ready)
            if call.outcome:
                log.info("Outbound call %s ended: %s", call.id, call.outcome)
        self.calls = [call for call in self.calls if not call.outcome]
        self._recognizer.serve(self.calls, now)

    def abandon(self, now: float) -> None:
        for call in self.calls:
            call.abandon(now)
        self.calls = []
