"""The process that reads the config folder again, so that the line need not stall to do it."""

import contextlib

from clinicline.config import ConfigError
from clinicline.daemon.child import StartError, parent
from clinicline.daemon.snapshot import load_runnable


def main() -> None:
    line = parent()
    try:
        line.send(load_runnable(line.recv()))
    except ConfigError as error:
        line.send(StartError(str(error)))


if __name__ == "__main__":
    with contextlib.suppress(EOFError, ConnectionError):
        main()
