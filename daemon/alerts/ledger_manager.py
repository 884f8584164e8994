"""Runs the ledger: posts its entries, saves it to disk, and reconciles it with the database."""

import asyncio
import contextlib
import logging
import math
import time
from collections.abc import Callable, Collection
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import UTC, datetime

from clinicline.daemon.alerts.ledger import RESERVE, Ledger, LedgerReply, LedgerReport
from clinicline.daemon.alerts.webhook import WebhookSender
from clinicline.daemon.records.types import Record
from clinicline.daemon.runtime.futures import (
    has_result,
)
from clinicline.daemon.runtime.reserve import Reserve
from clinicline.daemon.runtime.tasks import Tasks, log_fault
from clinicline.daemon.settings.schema import Settings

log = logging.getLogger(__name__)

_ROUND_S = 0.25
_LEAST_REST_S = 0.02
_REPORTS_EVERY_S = 0.4
_REWRITES_AFTER_S = 2
_LAST_POSTS_S = 2
_WRITE_S = 3


class LedgerManager:
    """The webhook, the disk and the store are each waited for apart, so none holds up another."""

    def __init__(
        self,
        settings: Callable[[], Settings],
        ask: Callable[[LedgerReport], Future[LedgerReply]],
        tasks: Tasks,
    ) -> None:
        self.cannot_reserve = False
        self._settings = settings
        self._ask = ask
        self._tasks = tasks
        self._reserve = Reserve(settings().state.dir / RESERVE)
        self.ledger = Ledger(self._reserve.take(), posts=bool(settings().alerts.webhook_url))
        self._wake = asyncio.Event()
        self._webhook = WebhookSender(self.ledger, settings(), tasks, self._wake.set)
        self._disk = ThreadPoolExecutor(1, "reserve")
        self._writing: asyncio.Task[None] | None = None
        self._written_version = -1
        self._asked: tuple[LedgerReport, Future[LedgerReply]] | None = None
        self._asks_at = -math.inf
        self._writes_at = -math.inf

    def put(self, record: Record) -> None:
        self.ledger.put(record)
        if record.record != "call":
            self._wake.set()

    async def forget(self, call_ids: Collection[str]) -> None:
        """Returns once they are off the disk."""
        self._asked = None  # its reply may offer them again
        self.ledger.forget(call_ids)
        await self._write()

    async def run(self) -> None:
        while True:
            self._wake.clear()
            for step in (self._webhook.post_due, self._write_if_changed, self._reconcile):
                try:
                    step()
                except Exception as error:  # noqa: BLE001 - the other steps go on
                    log_fault("keeping the alerts", error)
            await asyncio.sleep(_LEAST_REST_S)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_ROUND_S):
                    await self._wake.wait()

    def _write_if_changed(self) -> None:
        is_free = not self._writing or self._writing.done()
        is_behind = self._written_version != self.ledger.version
        if is_free and is_behind and time.monotonic() >= self._writes_at:
            self._writing = self._tasks.start(self._write())

    async def _write(self) -> None:
        version = self.ledger.version
        lines = (entry.line for entry in self.ledger.entries)
        try:
            await asyncio.get_running_loop().run_in_executor(self._disk, self._reserve.write, lines)
        except OSError as error:
            if not self.cannot_reserve:
                log.error("Cannot write to %s: %s.", self._reserve.path, error)
            self.cannot_reserve = True
            self._writes_at = time.monotonic() + _REWRITES_AFTER_S
        else:
            self.cannot_reserve = False
            self._written_version = version

    def _reconcile(self) -> None:
        if self._asked:
            report, reply = self._asked
            if not reply.done():
                return
            self._asked = None
            if has_result(reply):
                self.ledger.apply(report, reply.result())
                self.ledger.prune(datetime.now(UTC), ringing_is_on=self._settings().escalation.ring)
                self._wake.set()
        if (now := time.monotonic()) >= self._asks_at:
            self._asks_at = now + _REPORTS_EVERY_S
            report = self.ledger.report()
            self._asked = report, self._ask(report)

    async def close(self) -> None:
        """Gives the alerts of the last calls a moment to leave. The rest go after the restart."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_LAST_POSTS_S):
                while True:
                    self._webhook.post_due()
                    if not self._webhook.is_posting_new_entries:
                        break
                    await asyncio.sleep(_LEAST_REST_S)
        self._writes_at = math.inf
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_WRITE_S):
                await self._write()
                self._reserve.close()
