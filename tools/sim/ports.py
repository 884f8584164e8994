"""Loopback ports that no other demo, benchmark or test on this machine will take.

A port that is merely unbound may be promised to another process, or still be sent the audio of a
call that has ended. So ports are claimed in blocks, by holding the last one.
"""

import contextlib
import functools
import itertools
import random
import socket
from collections.abc import Iterator

_BLOCK = 500
# Clear of a real daemon's default RTP ports, and below those that the kernel hands out.
_FIRSTS = [*range(10_000, 20_000, _BLOCK), *range(21_000, 32_000, _BLOCK)]
_NONE_FREE = "No port on loopback is free."


def _binds(claim: socket.socket, port: int) -> bool:
    with contextlib.suppress(OSError):
        claim.bind(("127.0.0.1", port))
        return True
    return False


def _claim_block(claim: socket.socket) -> range:
    for first in random.SystemRandom().sample(_FIRSTS, len(_FIRSTS)):
        if _binds(claim, first + _BLOCK - 1):
            return range(first, first + _BLOCK - 2)
    raise OSError(_NONE_FREE)


@contextlib.contextmanager
def rtp_ports() -> Iterator[str]:
    """A value for `sip.rtp_ports`."""
    with socket.socket() as claim:
        block = _claim_block(claim)
        yield f"{block[0]}-{block[-1]}"


@functools.cache
def _own_ports() -> Iterator[int]:
    claim = socket.socket()
    block = _claim_block(claim)
    claim.detach()  # held until the process ends
    # Even ones, because an engine may take the next for TLS.
    return itertools.cycle(block[::2])


def free_port() -> int:
    """For UDP and TCP alike."""
    for port in itertools.islice(_own_ports(), _BLOCK // 2):
        with socket.socket(type=socket.SOCK_DGRAM) as udp, socket.socket() as tcp:
            if _binds(udp, port) and _binds(tcp, port):
                return port
    raise OSError(_NONE_FREE)
