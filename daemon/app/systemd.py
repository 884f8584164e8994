"""Tells systemd, by its notify protocol, that the daemon is ready, healthy or stopping."""

import contextlib
import math
import os
import socket

_EVERY_S = 1
_DEAF_S = 90
_MORE_TIME_US = 30_000_000


class SystemdNotifier:
    """Outside systemd it does nothing."""

    def __init__(self) -> None:
        self._address = os.environ.pop("NOTIFY_SOCKET", "")
        self._told_at = -math.inf
        self._well_at: float | None = None

    def tell(self, *facts: str) -> None:
        if not self._address:
            return
        address = self._address
        if address.startswith("@"):  # an abstract socket
            address = "\0" + address[1:]
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as out, contextlib.suppress(OSError):
            out.sendto("\n".join(facts).encode(), socket.MSG_DONTWAIT, address)

    def tick(self, now: float, *, can_hear: bool, calls: int, draining: bool) -> None:
        """Feeds the watchdog from the calls' own tick, so that systemd restarts a frozen line.

        It also restarts one with no speech recognition, but not while a call is up, because the
        caller may be speaking to a nurse through it.
        """
        if can_hear or self._well_at is None:
            self._well_at = now
        if now - self._told_at < _EVERY_S:
            return
        self._told_at = now
        facts = [f"STATUS={'Draining' if draining else 'Answering'}. Calls: {calls}."]
        if calls or now - self._well_at < _DEAF_S:
            facts.append("WATCHDOG=1")
        if draining:
            facts.append(f"EXTEND_TIMEOUT_USEC={_MORE_TIME_US}")
        self.tell(*facts)
