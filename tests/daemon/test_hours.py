from datetime import datetime

import pytest

from clinicline.daemon.hours import Clinic

CLINIC = Clinic(
    timezone="America/Chicago",
    hours={"Monday": "8am - 12pm, 13:00-17:00", "fri": "closed"},
    holidays=["2027-07-05"],
)


@pytest.mark.parametrize(
    ("utc", "is_open"),
    [
        ("2027-01-04T14:00", True),
        ("2027-01-04T13:59", False),
        ("2027-06-07T13:00", True),
        ("2027-01-04T18:30", False),
        ("2027-01-04T23:00", False),
        ("2027-01-05T15:00", False),
        ("2027-07-05T15:00", False),
    ],
)
def test_hours_follow_the_clinics_own_clock(utc, is_open):
    assert CLINIC.is_open(datetime.fromisoformat(f"{utc}Z")) == is_open
