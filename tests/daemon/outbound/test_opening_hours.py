"""The opening hours that are parsed from a recording."""

import pytest

from clinicline.daemon.outbound.opening_hours import hours_in


@pytest.mark.parametrize(
    ("text", "friday"),
    [
        ("We are open Monday through Friday, 8AM-5PM.", "8:00-17:00"),
        ("Our hours are 8.30 a.m. to 4:30 p.m., weekdays.", "8:30-16:30"),
        ("Monday to Thursday, nine to five.", None),
        ("Monday to Friday, 8 to 12 and 1 to 5.", None),
    ],
)
def test_opening_hours(text, friday):
    assert hours_in(text).get("fri") == friday
