"""A Unix socket in the state folder, by which commands and the console reach the line process."""

import asyncio
import contextlib
import errno
import fcntl
import inspect
import json
import logging
import os
import socket
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path
from typing import Any, Literal

from clinicline.daemon.runtime.child import StartError

log = logging.getLogger(__name__)

ControlCommand = Literal["status", "metrics", "browser", "drill", "reload", "forget"]
Handlers = dict[ControlCommand, Callable[..., object]]
_TIMEOUT_S = 3
_SLOW_ANSWER_S = 15


@contextlib.contextmanager
def _socket_path(state: Path) -> Iterator[str]:
    # A socket's path may have only 108 bytes, and a state folder's may have more.
    folder = os.open(state, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{folder}/control.sock"
    finally:
        os.close(folder)


@contextlib.contextmanager
def sole_use_of(state: Path) -> Iterator[None]:
    try:
        state.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder = os.open(state, os.O_RDONLY)
    except OSError as error:
        raise StartError(f"state.dir: cannot use {state}: {error.strerror}.") from None
    try:
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StartError(f"state.dir: another daemon is using {state}. Stop it.") from None
        yield
    finally:
        os.close(folder)


def is_in_use(state: Path) -> bool:
    """True if a daemon holds the state folder, whether or not it answers."""
    try:
        with sole_use_of(state):
            return False
    except StartError:
        return True


@contextlib.asynccontextmanager
async def serving(state: Path, handlers: Handlers) -> AsyncIterator[None]:
    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(OSError, KeyError, ValueError):
            async with asyncio.timeout(_SLOW_ANSWER_S):
                command, *arguments = json.loads(await reader.readline())
                result = handlers[command](*arguments)
                if inspect.isawaitable(result):
                    result = await result
                writer.write(json.dumps(result).encode())
                await writer.drain()

    async def listen() -> bool:
        """False if the disk has no room for the socket. Calls are answered without it."""
        try:
            stack.callback((await asyncio.start_unix_server(answer, path)).close)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                return False
            raise StartError(f"state.dir: cannot write to {state}: {error.strerror}.") from None
        return True

    async def listen_when_there_is_room() -> None:
        while not await listen():  # noqa: ASYNC110 - nothing signals free space
            await asyncio.sleep(_TIMEOUT_S)

    with _socket_path(state) as path, contextlib.ExitStack() as stack:
        if not await listen():
            log.error("%s is full. Commands cannot reach the daemon until there is room.", state)
            stack.callback(asyncio.create_task(listen_when_there_is_room()).cancel)
        try:
            yield
        finally:
            Path(path).unlink(missing_ok=True)  # noqa: ASYNC240 - no call is left to stall


def ask(state: Path, command: ControlCommand, *arguments: object) -> Any:
    """None if no daemon answers."""
    try:
        with _socket_path(state) as path, socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(_SLOW_ANSWER_S if arguments else _TIMEOUT_S)
            connection.connect(path)
            connection.sendall(f"{json.dumps([command, *arguments])}\n".encode())
            with connection.makefile("rb") as reply:
                return json.load(reply)
    except (OSError, ValueError):
        return None
