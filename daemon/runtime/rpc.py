"""Remote procedure calls to a child process: the messages, and the client that awaits replies.

The client never blocks. Each request gives a future, which the owner polls on its tick.
"""

import itertools
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from clinicline.daemon.runtime.futures import failed_future


@dataclass(frozen=True)
class RpcRequest:
    number: int
    body: object


@dataclass(frozen=True)
class RpcCancel:
    """The client no longer wants the reply."""

    number: int


@dataclass(frozen=True)
class RpcPart:
    """Text that is streamed ahead of the result."""

    number: int
    text: str


@dataclass(frozen=True)
class RpcResult:
    number: int
    value: object


@dataclass(frozen=True)
class RpcFailure:
    number: int
    error: Exception


RpcReply = RpcPart | RpcResult | RpcFailure


@dataclass(frozen=True)
class _PendingRequest:
    future: Future[Any]
    sent_at: float
    timeout_s: float
    on_part: Callable[[str], None] | None
    on_reply: Callable[[float], None] | None


class RpcClient:
    """Matches replies to requests, and gives up on a request at its timeout."""

    def __init__(
        self,
        send: Callable[[RpcRequest | RpcCancel], bool],
        error_type: type[Exception],
        max_pending: int,
    ) -> None:
        """`send` returns False if the server is down. A request that gets no reply fails with
        an `error_type`."""
        self._send = send
        self._error_type = error_type
        self._max_pending = max_pending
        self._numbers = itertools.count()
        self._pending: dict[int, _PendingRequest] = {}

    def request(
        self,
        body: object,
        timeout_s: float,
        *,
        is_essential: bool = False,
        on_part: Callable[[str], None] | None = None,
        on_reply: Callable[[float], None] | None = None,
    ) -> Future[Any]:
        """An essential request is sent even when too many are pending. `on_reply` is told the
        seconds that the server took, whether it succeeded or failed."""
        if len(self._pending) >= self._max_pending and not is_essential:
            return failed_future(self._error_type("too many requests are pending"))
        number = next(self._numbers)
        if not self._send(RpcRequest(number, body)):
            return failed_future(self._error_type("the server is down"))
        future: Future[Any] = Future()
        future.add_done_callback(lambda _: self._withdraw(number))
        self._pending[number] = _PendingRequest(
            future, time.monotonic(), timeout_s, on_part, on_reply
        )
        return future

    def _withdraw(self, number: int) -> None:
        """If it is still pending, it was cancelled or given up on, so the server can stop."""
        if self._pending.pop(number, None):
            self._send(RpcCancel(number))

    def receive(self, reply: RpcReply) -> None:
        pending = self._pending.get(reply.number)
        if pending is None:
            return
        if isinstance(reply, RpcPart):
            if pending.on_part:
                pending.on_part(reply.text)
            return
        del self._pending[reply.number]
        if isinstance(reply, RpcResult):
            pending.future.set_result(reply.value)
        else:
            pending.future.set_exception(reply.error)
        if pending.on_reply:
            pending.on_reply(time.monotonic() - pending.sent_at)

    def fail_overdue(self, now: float) -> None:
        for pending in list(self._pending.values()):
            if now - pending.sent_at > pending.timeout_s:
                pending.future.set_exception(self._error_type("no reply came in time"))

    def fail_all(self) -> None:
        """For when the server has died."""
        for pending in list(self._pending.values()):
            pending.future.set_exception(self._error_type("the server is down"))
