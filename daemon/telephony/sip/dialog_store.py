"""Saves each open SIP dialog in the state folder, so that it can be ended after a crash."""

import contextlib
import logging
import threading
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from clinicline.daemon.runtime.files import write_whole
from clinicline.daemon.telephony.sip.dialog import Dialog

log = logging.getLogger(__name__)

FOLDER = "dialogs"
_DIALOG = TypeAdapter(Dialog)
_RETRY_S = 1


class DialogStore:
    """Writes from a thread. Each dialog has its own file, which even a full disk can delete."""

    def __init__(self, state: Path) -> None:
        self._folder = state / FOLDER
        self._waiting: dict[str, Dialog | None] = {}
        self._changed = threading.Condition()
        self._is_closing = False
        self._is_failing = False
        self._thread = threading.Thread(target=self._run, name="dialogs", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def put(self, name: str, dialog: Dialog | None) -> None:
        """Saves the dialog under `name`, or deletes that name if it is None."""
        with self._changed:
            self._waiting[name] = dialog
            self._changed.notify()

    def _run(self) -> None:
        unwritten: dict[str, Dialog | None] = {}
        is_last = False
        while not is_last:
            with self._changed:
                if not (self._waiting or self._is_closing):
                    self._changed.wait(_RETRY_S if unwritten else None)
                due = unwritten | self._waiting
                self._waiting = {}
                is_last = self._is_closing
            unwritten = {
                name: dialog for name, dialog in due.items() if not self._keep(name, dialog)
            }
            self._is_failing = bool(unwritten)

    def _keep(self, name: str, dialog: Dialog | None) -> bool:
        path = self._folder / f"{name}.json"
        if not dialog:
            _delete(path)
            return True
        try:
            write_whole(path, _DIALOG.dump_json(dialog))
        except OSError as error:
            _delete(path.with_suffix(".partial"))
            if not self._is_failing:
                why = "After a crash, the PBX would have to end calls itself."
                log.warning("Cannot write to %s: %s. %s", self._folder, error.strerror, why)
            self._is_failing = True
            return False
        return True

    def close(self) -> None:
        with self._changed:
            self._is_closing = True
            self._changed.notify()
        if self._thread.is_alive():
            self._thread.join(3)


def _delete(path: Path) -> None:
    with contextlib.suppress(OSError):
        path.unlink()


def left_open(state: Path) -> list[Dialog]:
    dialogs = []
    for path in (state / FOLDER).glob("*.json"):
        try:
            dialogs.append(_DIALOG.validate_json(path.read_bytes()))
        except (OSError, ValidationError):
            log.warning("%s cannot be read, so its call is left for the PBX to end.", path)
    return dialogs


def clear(state: Path) -> None:
    for path in (state / FOLDER).glob("*"):
        _delete(path)
