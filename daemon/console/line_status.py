"""The line process's status, for the pages. It is cached, however many pages are open."""

import math
import threading
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from clinicline.daemon.console import refusals
from clinicline.daemon.runtime import control_socket
from clinicline.daemon.store.queries import Row

_FRESH_S = 1.0
_REFUSALS_SHOWN = timedelta(hours=1)
_STORAGE = ("database", "spool")


class LineStatus:
    def __init__(self, state: Path) -> None:
        self._state = state
        self._status: Row | None = {"problems": [], "calls": {"refused": []}}
        self._asked_at = -math.inf
        self._asking = threading.Lock()

    def _latest(self) -> Row | None:
        # If the line process hangs, one request waits, and the others get the previous answer.
        if time.monotonic() - self._asked_at > _FRESH_S and self._asking.acquire(blocking=False):
            try:
                self._status = control_socket.ask(self._state, "status")
                self._asked_at = time.monotonic()
            finally:
                self._asking.release()
        return self._status

    def trouble(self) -> str:
        """Why an emergency might be missing from the queue, or empty."""
        if not (status := self._latest()):
            return "The phone line does not answer."
        if any(word in problem for problem in status["problems"] for word in _STORAGE):
            return "New alerts cannot be saved."
        return ""

    def refusals(self) -> list[refusals.Refusals]:
        refused = status["calls"]["refused"] if (status := self._latest()) else []
        return refusals.since(refused, datetime.now(UTC) - _REFUSALS_SHOWN)
