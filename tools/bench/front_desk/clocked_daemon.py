"""A scratch daemon on which each caller has a clock of their own, in a file named by the number."""

import sys
from datetime import datetime
from pathlib import Path

from clinicline.daemon.gate.scenario import MONDAY
from clinicline.daemon.settings.hours import ClinicSettings


def clock_file(folder: Path, number: str) -> Path:
    return folder / f"clock-{number}"


if __name__ == "__main__":
    from clinicline.tools.cli import main  # isort: skip
    from clinicline.daemon.call.call_log import CallLog

    def _callers_time(log: CallLog, _now: float) -> datetime:
        return datetime.fromisoformat(clock_file(Path(sys.argv[-1]), log.caller).read_text())

    CallLog.local_time = _callers_time  # type: ignore[method-assign, assignment]
    ClinicSettings.local_time = lambda *_: MONDAY  # type: ignore[method-assign]
    main()
