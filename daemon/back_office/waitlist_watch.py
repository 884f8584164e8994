"""Does the wait-list's rounds on a thread of their own, because an EHR may be slow."""

import logging
import threading
from collections.abc import Callable
from datetime import UTC, datetime

from sqlalchemy.exc import SQLAlchemyError

from clinicline.daemon.back_office.services import BackOffice
from clinicline.daemon.practice.interface import PracticeError
from clinicline.daemon.runtime.tasks import log_fault

log = logging.getLogger(__name__)

_ROUND_EVERY_S = 15


def watch_waitlist(
    back_office: Callable[[], BackOffice | None],
    stop: threading.Event,
    every_s: float = _ROUND_EVERY_S,
) -> None:
    while not stop.wait(every_s):
        try:
            if office := back_office():
                office.waitlist.round(datetime.now(UTC))
        except PracticeError as error:
            log.warning("The wait-list waits. %s", error)
        except SQLAlchemyError:
            # The office reports a database that is down.
            continue
        except Exception as error:  # noqa: BLE001 - the next round tries again
            log_fault("keeping the wait-list", error)
