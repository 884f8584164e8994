"""In the office process, reconciles the line process's ledger of alerts with the database."""

import contextlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from sqlalchemy.exc import SQLAlchemyError

from clinicline.daemon.alerts.ledger import LedgerReply, LedgerReport
from clinicline.daemon.alerts.reconciler import Reconciler
from clinicline.daemon.dialogue.jobs import JobFailed
from clinicline.daemon.metrics import office_metrics
from clinicline.daemon.runtime.rpc import RpcFailure, RpcReply, RpcResult
from clinicline.daemon.runtime.tasks import log_fault
from clinicline.daemon.store.store import Store


class LedgerServer:
    """It has a thread of its own, so an acknowledgement waits behind no other work."""

    def __init__(
        self,
        store: Callable[[], Store | None],
        trusts_silence: Callable[[], bool],
        send: Callable[[RpcReply], None],
        *,
        posts: bool,
    ) -> None:
        self._store = store
        self._trusts_silence = trusts_silence
        self._send = send
        self._posts = posts
        self._reconciler: Reconciler | None = None
        self._thread = ThreadPoolExecutor(1)
        self._newest = -1

    def handle(self, number: int, report: LedgerReport) -> None:
        self._newest = number
        self._thread.submit(self._answer, number, report)

    def _answer(self, number: int, report: LedgerReport) -> None:
        # The line has given up on any earlier one.
        if number != self._newest:
            return
        reply = None
        try:
            reply = self._reconcile(report)
        except Exception as error:  # noqa: BLE001 - the line keeps its entries, and asks again
            log_fault("reconciling the alerts", error)
        if self._posts:
            in_store = self._reconciler.unposted_alerts if self._reconciler else set()
            unposted = (in_store - report.held.keys()) | report.unposted_alerts
            office_metrics.UNDELIVERED.set(len(unposted))
        if reply:
            self._send(RpcResult(number, reply))
        else:
            self._send(RpcFailure(number, JobFailed("the alerts were not reconciled")))

    def _reconcile(self, report: LedgerReport) -> LedgerReply | None:
        if not self._reconciler and (store := self._store()):
            self._reconciler = Reconciler(store, posts=self._posts)
        if self._reconciler:
            # The office's main loop reports a database that is down.
            with contextlib.suppress(SQLAlchemyError):
                return self._reconciler.reconcile(report, trusts_silence=self._trusts_silence())
        return None
