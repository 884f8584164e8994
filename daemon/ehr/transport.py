"""How a request reaches the EHR: by no redirect, through no proxy, and within its time."""

import contextlib
import threading
import time
from typing import Any

import requests

from clinicline.daemon.settings.ehr import EhrSettings


def options_for(settings: EhrSettings, timeout_s: float) -> dict[str, Any]:
    deadline = time.monotonic() + timeout_s

    def read_in_time(reply: requests.Response, **_: object) -> None:
        """The library's timeout is for each read, so a reply that trickles would outlast it."""

        def cut_off() -> None:
            with contextlib.suppress(ValueError, RuntimeError, OSError):
                reply.raw.shutdown()

        timer = threading.Timer(max(0, deadline - time.monotonic()), cut_off)
        timer.start()
        try:
            len(reply.content)
        finally:
            timer.cancel()
        if time.monotonic() >= deadline:
            raise requests.Timeout

    return {
        "timeout": timeout_s,
        "hooks": {"response": [read_in_time]},
        "verify": str(settings.tls_ca or "") or True,
        "allow_redirects": False,
        "proxies": {"no_proxy": "*"},
    }
