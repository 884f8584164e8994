"""Runs, on threads of the office process, the jobs that calls send it."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from clinicline.daemon.back_office.services import BackOffice
from clinicline.daemon.dialogue.jobs import Backend, Job, JobFailed
from clinicline.daemon.runtime.rpc import RpcFailure, RpcPart, RpcReply, RpcResult
from clinicline.daemon.runtime.tasks import log_fault

log = logging.getLogger(__name__)

# Each backend has threads of its own, so that a slow model cannot hold up a booking.
_THREADS = {Backend.PRACTICE: 12, Backend.PASSAGE_SEARCH: 2, Backend.LLM: 8}


class JobServer:
    def __init__(
        self, back_office: Callable[[], BackOffice | None], send: Callable[[RpcReply], None]
    ) -> None:
        self._back_office = back_office
        self._send = send
        self._pools = {backend: ThreadPoolExecutor(count) for backend, count in _THREADS.items()}
        self._cancelled: dict[int, threading.Event] = {}

    def start(self, number: int, job: Job[Any]) -> None:
        self._cancelled[number] = threading.Event()
        self._pools[job.backend].submit(self._run, number, job)

    def cancel(self, number: int) -> None:
        if cancelled := self._cancelled.get(number):
            cancelled.set()

    def _run(self, number: int, job: Job[Any]) -> None:
        def on_sentence(sentence: str) -> None:
            self._send(RpcPart(number, sentence))

        cancelled = self._cancelled[number]
        reply: RpcReply = RpcFailure(number, JobFailed())
        try:
            if (back_office := self._back_office()) and not cancelled.is_set():
                reply = RpcResult(number, back_office.do(job, on_sentence, cancelled))
        except JobFailed as error:
            log.warning("The job %s failed: %s", job.name, error)
            reply = RpcFailure(number, error)
        except Exception as error:  # noqa: BLE001 - the call is told, and goes to a person
            log_fault(f"doing the job {job.name}", error)
        del self._cancelled[number]
        self._send(reply)
