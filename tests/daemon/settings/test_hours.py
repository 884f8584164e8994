from datetime import datetime
from itertools import product

import pytest

from clinicline.daemon.outbound.opening_hours import hours_in
from clinicline.daemon.settings.hours import ClinicSettings
from clinicline.daemon.settings.time_spans import read_spans

CLINIC = ClinicSettings(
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


def shown(text):
    clock = "{}:{:02}".format
    spans = ((clock(*divmod(s.start, 60)), clock(*divmod(s.stop, 60))) for s in read_spans(text))
    return ", ".join(map("-".join, spans))


READINGS = {
    "9:00-17:00": [
        *("9-17", "9-5", "9:00-5:00", "9am-5pm", "9 AM - 5 PM", "9 a.m. to 5 p.m.", "9a-5p"),
        *("9-5pm", "9am-5", "09:00-17:00", "0900-1700", "9.00\u201317.00", "9h-17h", "900-500"),
        *("from 9 until 5", "9 till 5 o'clock", "9:00\u202fAM\u2009\u2014\u20095:00\u202fPM"),
        *("09:00:00-17:00:00", "09:00-05:00", "9 -- 5", "9 A.M.-5 P.M", " 9 - 5. "),
    ],
    "8:00-12:00, 13:00-17:00": [
        *("8:00-12:00, 13:00-17:00", "8-12, 13-17", "8:00-12:00, 1:00-5:00", "8-12; 1-5"),
        *("8-noon and 1-5", "8am-12 noon & 1pm-5pm", "8-12 1-5", "8-12/1-5", "8-12,\n1-5,"),
        *("13:00-17:00, 8:00-12:00", "08:00-12:00, 01:00-05:00", "8-12pm, 1-5", "8-12, 1-17"),
    ],
    "8:30-17:00": ["8:30am - 5pm", "8:30-5", "8h30-17h"],
    "13:00-17:00": ["1-5pm", "1pm-5", "1:00 PM-5:00 PM", "13-17", "1pm-17:00"],
    "12:00-17:00": ["noon-5", "12-5", "12pm-5pm", "12-5pm"],
    "11:00-12:00": ["11:00-12:00", "11-noon"],
    "8:00-11:00": ["8-11", "8-11am"],
    "11:00-13:00": ["11-1", "11-1pm"],
    "7:00-15:00": ["7-3", "7-15"],
    "7:00-9:00": ["7-9am", "07:00-09:00"],
    "19:00-21:00": ["7-9pm", "7pm-9"],
    "7:30-11:30, 12:30-16:00": ["7:30-11:30, 12:30-4"],
    "7:00-9:00, 17:00-19:00": ["7-9, 5-7"],
    "8:00-12:00, 13:00-17:00, 18:00-21:00": ["8-12, 1-5, 6-9"],
    "8:00-12:00, 12:00-14:00": ["8-12, 12-2"],
    "1:00-5:00": ["1am-5am", "1-5 AM"],
    "0:00-6:00": ["0:00-6:00", "midnight-6am", "12am-6am"],
    "8:00-24:00": ["8-24", "8am-midnight"],
    "18:00-24:00": ["6pm-midnight", "18-24", "6pm-12am", "18:00-00:00"],
    "0:00-24:00": ["0-24", "00:00-24:00", "24 hours", "All day"],
    "": ["", "closed", "Closed"],
}


@pytest.mark.parametrize(
    ("text", "meant"), [(text, meant) for meant, texts in READINGS.items() for text in texts]
)
def test_hours_are_read_as_people_write_them(text, meant):
    assert shown(text) == meant


REFUSALS = {
    "by day or by night": [
        *("1:00-5:00", "01:00-05:00", "7-9", "5-8", "1-3, 4-6", "1-5, 8-12", "2-18", "5:00-1:00"),
        *("3-2pm", "8-midnight", "13:00-17:00, 7:00-11:00", "8-2, 1-5"),
    ],
    "does not end after it starts": ["17:00-9:00", "5pm-9am", "22-6", "9-9", "11:00-10:00"],
    "overlap": ["8-12, 11-3", "8:00-13:00, 12:00-17:00", "9-5, 9-5"],
    "12am": ["8am-12am", "12am-5pm"],
    "no time of day": ["8-25", "8-24:30", "8am-14am"],
    "is not hours": ["9", "9-", "9-12-5", "8:75-5", "mornings", "9-5 except lunch", "8-121-5"],
}


@pytest.mark.parametrize(
    ("text", "why"), [(text, why) for why, texts in REFUSALS.items() for text in texts]
)
def test_what_stays_unclear_is_refused(text, why):
    with pytest.raises(ValueError, match=why):
        read_spans(text)


def test_no_bare_times_open_in_the_small_hours():
    spans = [f"{start}:00-{end}:00" for start, end in product(range(1, 13), repeat=2)]
    opened = []
    for text in (*spans, *map(", ".join, product(spans, repeat=2))):
        try:
            opened.append(read_spans(text)[0].start)
        except ValueError:
            continue
    assert min(opened) == 5 * 60


def test_whatever_hours_an_office_announced_are_read_back_as_they_were_stored():
    for opens, closes in product(range(5, 13), range(1, 13)):
        for stored in hours_in(f"Open weekdays from {opens} to {closes}.").values():
            assert shown(stored) == stored


@pytest.mark.parametrize(
    ("key", "days"),
    [
        ("Monday", "mon"),
        ("Tues.", "tue"),
        ("mon-wed", "mon tue wed"),
        ("Thursday to Saturday", "thu fri sat"),
        ("mon, wed and fri", "mon wed fri"),
        ("weekdays", "mon tue wed thu fri"),
        ("sat-mon", "sat sun mon"),
    ],
)
def test_a_key_may_name_several_days(key, days):
    assert ClinicSettings(hours={key: ["8-12", "1-5"]}).hours == dict.fromkeys(
        days.split(), "8-12, 1-5"
    )


@pytest.mark.parametrize(
    ("hours", "why"),
    [
        ({"mon-fri": "9-5", "fri": "9-12"}, "fri is given twice"),
        ({"m": "9-5"}, "not a day"),
        ({"mon-wed-fri": "9-5"}, "not a day"),
        ("9-5", "by day"),
    ],
)
def test_days_that_are_unclear_are_refused(hours, why):
    with pytest.raises(ValueError, match=why):
        ClinicSettings(hours=hours)
