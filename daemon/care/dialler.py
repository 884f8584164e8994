"""The line's side of care calls: asks the office for the next, whenever there is room."""

import math
from concurrent.futures import Future

from clinicline.daemon.call.care_session import CareSession
from clinicline.daemon.call.switchboard import Switchboard
from clinicline.daemon.care.jobs import NextCareCall
from clinicline.daemon.dialogue.care_order import CareOrder
from clinicline.daemon.dialogue.jobs import SubmitJob
from clinicline.daemon.metrics import line_metrics
from clinicline.daemon.runtime.futures import (
    has_result,
)
from clinicline.daemon.runtime.tasks import log_fault

_ASKS_EVERY_S = 3


class CareDialler:
    def __init__(self, board: Switchboard, ask: SubmitJob) -> None:
        self._board = board
        self._ask = ask
        self._asked: Future[CareOrder | None] | None = None
        self._asked_at = -math.inf

    @property
    def _has_room(self) -> bool:
        """It needs a recogniser as any call does, so it leaves room for one more to come in."""
        board = self._board
        settings = self._board.context.snapshot.settings
        ours = sum(isinstance(session, CareSession) for session in board.sessions)
        is_free = board.serving < max(1, board.capacity - 1) and not board.draining
        wanted = settings.flows.rings_patients and ours < settings.care.concurrency
        return wanted and is_free and board.context.can_hear()

    def tick(self, now: float) -> None:
        if (asked := self._asked) and asked.done():
            self._asked = None
            # One that is not placed lapses, and is tried again.
            if has_result(asked) and (order := asked.result()) and not self._board.draining:
                try:
                    self._board.sessions.append(CareSession(order, self._board.context, now))
                except Exception as error:  # noqa: BLE001 - other calls go on
                    log_fault("placing a care call", error)
                    line_metrics.FAULTS.inc()
        if not self._asked and now - self._asked_at >= _ASKS_EVERY_S and self._has_room:
            self._asked = self._ask(NextCareCall())
            self._asked_at = now
