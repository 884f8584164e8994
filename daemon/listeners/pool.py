"""Runs each listener on a thread of its own, and replaces one that raises or hangs."""

import contextlib
import logging
import queue
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field

from clinicline.daemon.listeners.transcript import Episode, Listener, Observation
from clinicline.daemon.runtime.tasks import log_fault

log = logging.getLogger(__name__)

Findings = list[tuple[Episode, Observation]]
_READ_TIMEOUT_S = 10
_BUILD_TIMEOUT_S = 180
_MAX_WAITING = 64
_MAX_HUNG = 3


@dataclass
class _Runner:
    name: str
    build: Callable[[], Listener]
    clock: Callable[[], float]
    work: "queue.Queue[tuple[Sequence[Episode], Future[Findings]] | None]" = field(
        default_factory=lambda: queue.Queue(_MAX_WAITING + 1)
    )
    current: Future[Findings] | None = None
    deadline: float = float("inf")
    has_failed: bool = False

    def __post_init__(self) -> None:
        self.thread = threading.Thread(target=self._run, name=self.name, daemon=True)
        self.thread.start()

    def _run(self) -> None:
        try:
            self.deadline = self.clock() + _BUILD_TIMEOUT_S
            listener = self.build()
            self.deadline = float("inf")
            while not self.has_failed and (job := self.work.get()):
                episodes, self.current = job
                self.deadline = self.clock() + _READ_TIMEOUT_S
                found = [(each, heard) for each in episodes for heard in listener.read(each)]
                self.deadline = float("inf")
                self.current.set_result(found)
        except Exception as error:  # noqa: BLE001 - the pool replaces it
            if not self.has_failed:
                log_fault(f"running the {self.name} listener", error)
            self.has_failed = True

    def stop(self) -> None:
        """Cancels whatever it had not finished."""
        self.has_failed = True
        unfinished = [self.current]
        with contextlib.suppress(queue.Empty):
            while True:
                if job := self.work.get_nowait():
                    unfinished.append(job[1])
        self.work.put(None)
        for future in unfinished:
            if future and not future.done():
                future.cancel()


class ListenerPool:
    """Used from one thread."""

    def __init__(
        self,
        listener_factories: Mapping[str, Callable[[], Listener]],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.restarts: Counter[str] = Counter()
        self._runners = {
            name: _Runner(name, build, clock) for name, build in listener_factories.items()
        }
        self._replaced: list[_Runner] = []
        self._clock = clock

    @property
    def names(self) -> list[str]:
        return list(self._runners)

    def read(self, name: str, episodes: Sequence[Episode]) -> Future[Findings]:
        """The future is cancelled if the listener fails."""
        future: Future[Findings] = Future()
        if self._runners[name].has_failed:
            self._restart(name)
        runner = self._runners[name]
        if runner.has_failed or runner.work.qsize() >= _MAX_WAITING:
            future.cancel()
        else:
            runner.work.put((episodes, future))
        return future

    def _restart(self, name: str) -> None:
        """A thread cannot be killed, so a listener that keeps hanging waits for one to end."""
        runner = self._runners[name]
        runner.stop()
        self._replaced = [old for old in self._replaced if old.thread.is_alive()]
        if sum(old.name == name for old in self._replaced) < _MAX_HUNG:
            self._replaced.append(runner)
            self._runners[name] = _Runner(name, runner.build, self._clock)
            self.restarts[name] += 1

    def watch(self) -> None:
        """Stops each listener that has failed or hangs. The next `read` replaces it."""
        for runner in self._runners.values():
            if self._clock() > runner.deadline and not runner.has_failed:
                log.error("The %s listener hangs. Replacing it.", runner.name)
                runner.stop()
            elif runner.has_failed:
                runner.stop()

    def close(self) -> None:
        for runner in self._runners.values():
            runner.stop()
