"""The line's outbound calls: takes them from the office's queue, and gives them a recogniser."""

import logging
import math
from concurrent.futures import Future

from clinicline.daemon.call.switchboard import Switchboard
from clinicline.daemon.dialogue.jobs import SubmitJob
from clinicline.daemon.metrics import line_metrics
from clinicline.daemon.outbound.assignment import Assignment
from clinicline.daemon.outbound.jobs import NextDial
from clinicline.daemon.outbound.recognizer import OutboundRecognizer
from clinicline.daemon.outbound.session import OutboundCall
from clinicline.daemon.runtime.futures import (
    has_result,
)
from clinicline.daemon.runtime.tasks import Tasks, log_fault

log = logging.getLogger(__name__)

_ASKS_EVERY_S = 1
_IDLE_S = 300


class OutboundDialler:
    def __init__(
        self, board: Switchboard, most_legs: int | None, ask: SubmitJob, tasks: Tasks
    ) -> None:
        self.calls: list[OutboundCall] = []
        self._board = board
        self._most_legs = most_legs
        self._ask = ask
        self._tasks = tasks
        self._recognizer: OutboundRecognizer | None = None
        self._asked: Future[Assignment | None] | None = None
        self._asked_at = self._busy_at = -math.inf

    @property
    def capacity(self) -> int:
        """Each call may need a leg for staff, and none may take one that an emergency needs."""
        limits = self._board.context.snapshot.settings.outbound
        wanted = limits.concurrency if limits.prefixes else 0
        return (
            min(wanted, self._most_legs // 2 - self._board.capacity) if self._most_legs else wanted
        )

    @property
    def workers(self) -> list[dict[str, object]]:
        return [self._recognizer.supervisor.status()] if self._recognizer else []

    def tick(self, now: float) -> None:
        try:
            self._take_work(now)
            if self.calls:
                self._busy_at = now
                self._tick_calls(now)
            elif self._recognizer and now - self._busy_at > _IDLE_S:
                self._recognizer.running.cancel()
                self._recognizer = None
        except Exception as error:  # noqa: BLE001 - inbound calls go on, and the tasks are retried
            log_fault("placing calls", error)
            line_metrics.FAULTS.inc()
            self.abandon(now)

    def _tick_calls(self, now: float) -> None:
        settings = self._board.context.snapshot.settings
        recognizer = self._recognizer = self._recognizer or OutboundRecognizer(
            settings, self._tasks
        )
        for call in self.calls:
            waits_s = settings.calls.drain_s if call.is_with_a_person else 0
            if self._board.draining_for_s(now) > waits_s:
                call.abandon(now)
            else:
                call.tick(now, can_hear=recognizer.supervisor.ready)
            if call.outcome:
                log.info("Outbound call %s ended: %s", call.id, call.outcome)
        self.calls = [call for call in self.calls if not call.outcome]
        recognizer.serve(self.calls, now)

    def _take_work(self, now: float) -> None:
        board = self._board
        asked = self._asked
        if asked and asked.done():
            self._asked = None
            if has_result(asked) and (assignment := asked.result()):
                self._asked_at = -math.inf
                try:
                    self.calls.append(OutboundCall(assignment, board.context, now))
                except Exception as error:  # noqa: BLE001 - its claim lapses, and counts as a try
                    log_fault("beginning an outbound call", error)
        has_room = len(self.calls) < self.capacity and board.serving < board.capacity
        if (
            has_room
            and not (self._asked or board.draining)
            and now - self._asked_at > _ASKS_EVERY_S
        ):
            self._asked = self._ask(NextDial())
            self._asked_at = now

    def abandon(self, now: float) -> None:
        for call in self.calls:
            call.abandon(now)
        self.calls = []
