"""The line process's side of the scheduler: it polls the office process for a call to place."""

import math
from concurrent.futures import Future
from typing import Generic, TypeVar

from clinicline.daemon.dialogue.jobs import Job, SubmitJob
from clinicline.daemon.runtime.futures import has_result

# What the line process needs in order to place one kind of call.
OrderT = TypeVar("OrderT")


class OrderPoller(Generic[OrderT]):
    """Keeps at most one request in flight, and never blocks.

    An order that is lost on the way, or is not dialled, needs no handling here: its claim lapses
    in the office process, and the call is tried again.
    """

    def __init__(
        self,
        submit: SubmitJob,
        job: Job[OrderT | None],
        *,
        every_s: float,
        back_to_back: bool = False,
    ) -> None:
        """With `back_to_back`, a poll that brought an order may be followed by another at once."""
        self._submit = submit
        self._job = job
        self._every_s = every_s
        self._back_to_back = back_to_back
        self._request: Future[OrderT | None] | None = None
        self._polled_at = -math.inf

    def is_due(self, now: float) -> bool:
        return self._request is None and now - self._polled_at >= self._every_s

    def poll(self, now: float) -> None:
        """Ask for an order. Call this only when a poll is due and there is room for the call."""
        self._request = self._submit(self._job)
        self._polled_at = now

    def take(self) -> OrderT | None:
        """The order that has arrived since the last poll, if there is one."""
        request = self._request
        if request is None or not request.done():
            return None
        self._request = None
        order = request.result() if has_result(request) else None
        if order and self._back_to_back:
            self._polled_at = -math.inf
        return order
