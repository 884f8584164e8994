"""The daemon, on the day that the booking cases were written for."""

from datetime import datetime

from clinicline.daemon.hours import Clinic
from clinicline.tools.cli import main

if __name__ == "__main__":
    Clinic.local_time = lambda *_: datetime.fromisoformat("2027-03-01T09:00")  # type: ignore[method-assign]
    main()
