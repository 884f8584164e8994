"""Spawns a child process, and exchanges pickled messages with it over a socket pair."""

import asyncio
import contextlib
import logging
import os
import pickle
import socket
import struct
import sys
from multiprocessing.connection import Connection
from typing import Any, Self

# The framing of multiprocessing's Connection, which the child uses.
_LENGTH = struct.Struct("!i")
_ONE_ANSWER_S = 300
_NICENESS = 10
_PRIORITIES = {"CRITICAL": 2, "ERROR": 3, "WARNING": 4}
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1"}
# Left to adapt, glibc keeps large buffers in a heap that only grows. This costs a little speed,
# so the recognisers go without.
_BIG_BLOCKS_GO_BACK = {"MALLOC_MMAP_THRESHOLD_": "1000000", "MALLOC_TRIM_THRESHOLD_": "8000000"}


class StartError(Exception):
    """Something that the daemon needs did not start. The message says what to do."""


class _JournaldFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        priority = _PRIORITIES.get(record.levelname, 6)
        return "\n".join(f"<{priority}>{line}" for line in super().format(record).splitlines())


def configure_logging() -> None:
    # journald adds the time, and takes each line's priority from a number in front of it.
    in_journal = os.environ.get("JOURNAL_STREAM") == "{0.st_dev}:{0.st_ino}".format(os.fstat(2))
    handler = logging.StreamHandler()
    handler.setFormatter(_JournaldFormatter() if in_journal else None)
    form = "%(asctime)s %(levelname)s %(message)s"
    logging.basicConfig(level=logging.WARNING, format=form, handlers=[handler])
    logging.getLogger("clinicline").setLevel(logging.INFO)


def parent() -> Connection:
    """The child's connection to the line process. It raises EOFError once the line has gone."""
    configure_logging()
    return Connection(int(sys.argv[1]))


class Child:
    def __init__(
        self,
        process: asyncio.subprocess.Process,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
    ) -> None:
        self.pid = process.pid
        self._process = process
        self._reader = reader
        self._writer = writer

    @classmethod
    async def spawn(cls, module: str, *, favours_speed: bool = False) -> Self:
        ours, theirs = socket.socketpair()
        with theirs:
            process = await asyncio.create_subprocess_exec(
                sys.executable,
                "-P",
                "-m",
                module,
                str(theirs.fileno()),
                stdin=asyncio.subprocess.DEVNULL,
                stdout=sys.__stderr__,
                pass_fds=[theirs.fileno()],
                env=_ONE_THREAD | ({} if favours_speed else _BIG_BLOCKS_GO_BACK) | os.environ,
                # Ctrl-C must reach the line alone, which needs its children while it drains.
                process_group=0,
            )
        reader, writer = await asyncio.open_connection(sock=ours)
        return cls(process, reader, writer)

    def send(self, message: object) -> None:
        data = pickle.dumps(message)
        self._writer.write(_LENGTH.pack(len(data)) + data)

    async def receive(self) -> Any:
        """Raises EOFError if the child has died, and StartError if it says that it cannot run."""
        try:
            (length,) = _LENGTH.unpack(await self._reader.readexactly(_LENGTH.size))
            message = pickle.loads(await self._reader.readexactly(length))
        except OSError:
            raise EOFError from None
        if isinstance(message, StartError):
            raise message
        return message

    def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            self._process.kill()

    async def stop(self, grace_s: float = 0) -> None:
        self._writer.close()
        try:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._process.wait(), grace_s)
        finally:
            self.kill()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._process.wait(), 2)


async def ask_once(module: str, request: object) -> Any:
    """Runs a child for one answer. Raises StartError if it gives none."""
    child = await Child.spawn(module)
    try:
        # A reload runs beside calls, and must not take the recognisers' cores.
        with contextlib.suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, child.pid, _NICENESS)
        child.send(request)
        return await asyncio.wait_for(child.receive(), _ONE_ANSWER_S)
    except (EOFError, TimeoutError):
        raise StartError(f"{module} died, or took more than {_ONE_ANSWER_S} s.") from None
    finally:
        await child.stop()
