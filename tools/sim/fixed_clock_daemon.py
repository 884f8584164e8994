"""A scratch daemon whose clinic's clock stands still, at the time in the file `clock`, if any."""

import sys
from datetime import datetime
from pathlib import Path

from clinicline.daemon.gate.scenario import MONDAY
from clinicline.daemon.settings.hours import ClinicSettings

CLOCK = "clock"


def _now(*_: object) -> datetime:
    path = Path(sys.argv[-1], CLOCK)
    return datetime.fromisoformat(path.read_text()) if path.exists() else MONDAY


if __name__ == "__main__":
    from clinicline.tools.cli import main

    ClinicSettings.local_time = _now  # type: ignore[method-assign, assignment]
    main()
