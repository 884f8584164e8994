"""The office's end of the calls' jobs."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from clinicline.daemon.back_office.services import BackOffice
from clinicline.daemon.dialogue.turn import Job, JobFailed
from clinicline.daemon.runtime.tasks import log_fault

log = logging.getLogger(__name__)

_MAY_WAIT_FOR_AN_EHR = 12


class JobServer:
    """Each model has threads of its own, so that it cannot hold up a booking."""

    def __init__(self, back: Callable[[], BackOffice | None], send: Callable[..., None]) -> None:
        self._back = back
        self._send = send
        self._of_a_model = {"passage": ThreadPoolExecutor(2), "advise": ThreadPoolExecutor(8)}
        self._others = ThreadPoolExecutor(_MAY_WAIT_FOR_AN_EHR)
        self._cancelled: dict[int, threading.Event] = {}

    def handle(self, kind: str, number: int, job: Any) -> None:
        if kind == "job":
            self._cancelled[number] = threading.Event()
            self._of_a_model.get(job.name, self._others).submit(self._do, number, job)
        elif cancelled := self._cancelled.get(number):
            cancelled.set()

    def _do(self, number: int, job: Job) -> None:
        cancelled = self._cancelled[number]
        result: tuple[str, object] = "failed", None
        try:
            if (back := self._back()) and not cancelled.is_set():
                on_sentence = lambda sentence: self._send("part", number, sentence)  # noqa: E731
                result = "done", back.do(job, on_sentence, cancelled)
        except JobFailed as error:
            log.warning("The job %s failed: %s", job.name, error)
            result = "failed", error.trouble
        except Exception as error:  # noqa: BLE001 - the call is told, and goes to a person
            log_fault(f"doing the job {job.name}", error)
        del self._cancelled[number]
        self._send(result[0], number, result[1])
