"""Limits login attempts with a wrong password, for each user name and for each IP address."""

import threading
import time
from collections.abc import Callable
from typing import Literal

_WINDOW_S = 300
_KeyKind = Literal["name", "address"]
_TRIES: dict[_KeyKind, int] = {"name": 5, "address": 20}
_MAX_KEYS = 10_000


class Throttle:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._tries: dict[tuple[_KeyKind, str], list[float]] = {}
        self._lock = threading.Lock()

    def allows(self, name: str, address: str) -> bool:
        """It counts the try at once, so that many in parallel gain nothing."""
        keys: list[tuple[_KeyKind, str]] = [("name", name.lower()), ("address", address)]
        now = self._clock()
        with self._lock:
            self._tries = {
                key: recent
                for key, times in self._tries.items()
                if (recent := [at for at in times if now - at < _WINDOW_S])
            }
            spent = (len(self._tries.get(key, ())) >= _TRIES[key[0]] for key in keys)
            if any(spent) or len(self._tries) > _MAX_KEYS:
                return False
            for key in keys:
                self._tries.setdefault(key, []).append(now)
        return True

    def forgive(self, name: str, address: str) -> None:
        """After a good login, clears the name's tries, and the address's latest one."""
        with self._lock:
            self._tries.pop(("name", name.lower()), None)
            del self._tries.get(("address", address), [])[-1:]
