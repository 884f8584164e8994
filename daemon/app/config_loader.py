"""A short-lived process that reads the config folder for a reload, so that no call stalls."""

import contextlib

from clinicline.config import ConfigError
from clinicline.daemon.runtime.child import StartError, parent
from clinicline.daemon.settings.schema import load_settings
from clinicline.daemon.settings.snapshot import load_runnable


def main() -> None:
    line = parent()
    try:
        folder, running = line.recv()
        settings, needs_restart = running.reloaded(load_settings(folder))
        line.send((load_runnable(folder, settings), needs_restart))
    except ConfigError as error:
        line.send(StartError(str(error)))


if __name__ == "__main__":
    with contextlib.suppress(EOFError, ConnectionError):
        main()
