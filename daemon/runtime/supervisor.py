"""Starts one child process, and restarts it whenever it dies."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any

from clinicline.daemon.metrics import line_metrics
from clinicline.daemon.runtime.child import Child, StartError

log = logging.getLogger(__name__)

_START_S = 180
_LONGEST_WAIT_S = 10


class Supervisor:
    """The child is sent `setup`, and answers when ready. Later messages go to `on_message`."""

    def __init__(
        self,
        kind: str,
        module: str,
        setup: object,
        on_message: Callable[[Any], None],
        stop_grace_s: float = 0,
    ) -> None:
        self.kind = kind
        self.child: Child | None = None
        self.ready = False
        self.restarts = 0
        self._module = module
        self.setup = setup
        self._on_message = on_message
        self._stop_grace_s = stop_grace_s
        self._first_start = asyncio.get_running_loop().create_future()
        line_metrics.RESTARTS.labels(kind)

    async def started(self) -> None:
        """Raises StartError if the first attempt fails."""
        if error := await asyncio.shield(self._first_start):
            raise error

    async def run(self) -> None:
        failures = 0
        while True:
            try:
                await self._serve()
            except (EOFError, OSError, StartError) as error:
                failures = 0 if self.ready else failures + 1
                if not isinstance(error, StartError):
                    error = StartError(f"The {self.kind} process has died.")
                if self._first_start.done():
                    log.error("%s Restarting it.", error)
                else:
                    self._first_start.set_result(error)
            finally:
                self.ready = False
                child = self.child
                self.child = None
                if child:
                    await child.stop(self._stop_grace_s)
            self.restarts += 1
            line_metrics.RESTARTS.labels(self.kind).inc()
            await asyncio.sleep(min(failures, _LONGEST_WAIT_S))

    async def _serve(self) -> None:
        child = await Child.spawn(self._module, favours_speed=self.kind.endswith("asr"))
        self.child = child
        child.send(self.setup)
        await asyncio.wait_for(child.receive(), _START_S)
        self.ready = True
        if not self._first_start.done():
            self._first_start.set_result(None)
        while True:
            self._on_message(await child.receive())

    def replace(self) -> None:
        """Kills a child that is alive and no longer answers, so that it is restarted."""
        if self.child:
            self.child.kill()

    def status(self) -> dict[str, object]:
        pid = self.child.pid if self.child else None
        return {"kind": self.kind, "pid": pid, "ready": self.ready, "restarts": self.restarts}
