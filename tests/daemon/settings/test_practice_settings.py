from datetime import date, datetime

import pytest
from pydantic import ValidationError

from clinicline.daemon.settings.content.schedule import Provider, Schedule, VisitType
from clinicline.daemon.settings.hours import ClinicSettings

MONDAY = date(2027, 3, 1)
HOURS = {"weekdays": "9-12, 13-17"}


def spans(clinic, **provider):
    schedule = Schedule(
        usual_visit="v",
        new_patient_visit="v",
        visit={"v": {"minutes": 15}},
        provider={"p": {"name": "Dr. P", **provider}},
    )
    found = schedule.bookable_spans("p", MONDAY, ClinicSettings(**clinic))
    return [(span.start / 60, span.stop / 60) for span in found]


def test_a_provider_is_bookable_only_while_the_clinic_is_open():
    assert spans({"hours": HOURS}, hours={"mon": "8-15"}) == [(9, 12), (13, 15)]
    assert spans({"hours": HOURS}) == [(9, 12), (13, 17)]
    assert spans({}, hours={"mon": "8-15"}) == [(8, 15)]


def test_nothing_is_bookable_on_a_closed_day_or_without_any_hours():
    assert not spans({"hours": HOURS, "holidays": [MONDAY]})
    assert not spans({"hours": HOURS, "closures": [{"name": "training", "first": MONDAY}]})
    assert not spans({"hours": HOURS}, days_off=[MONDAY])
    assert not spans({"hours": HOURS}, hours={})
    assert not spans({})


@pytest.mark.parametrize(
    ("name", "day"),
    [
        ("thanksgiving day", "2027-11-25"),
        ("Thanksgiving", "2028-11-23"),
        ("Day after Thanksgiving", "2027-11-26"),
        ("Memorial Day", "2027-05-31"),
        ("New Year\u2019s Day", "2030-01-01"),
        ("July 4th", "2028-07-04"),
        ("Good Friday", "2027-03-26"),
    ],
)
def test_a_holiday_named_alone_closes_the_clinic_every_year(name, day):
    noon = datetime.fromisoformat(f"{day}T12:00")
    assert not ClinicSettings(closures=[name]).is_open(noon)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"closures": ["Founder's Day"]}, "are not known"),
        ({"closures": [MONDAY]}, "belongs in clinic.holidays"),
        ({"closures": [{"name": "x", "first": MONDAY, "last": "2027-02-01"}]}, "on or after"),
        ({"address": "See https://example.org"}, "read aloud"),
        ({"address": "a " * 31}, "at most 30 words"),
        ({"insurers": ["{name}"]}, "read aloud"),
        ({"insurers": [""]}, "no words"),
        ({"insurers": ["Aetna"], "insurers_not_accepted": ["aetna"]}, "Remove one"),
    ],
)
def test_a_wrong_setting_is_refused_with_its_fix(keys, message):
    with pytest.raises(ValidationError, match=message):
        ClinicSettings(**keys)


def test_an_address_may_take_several_lines():
    assert ClinicSettings(address="12 Elm St,\nSuite #4\n").address == "12 Elm St, Suite #4"


@pytest.mark.parametrize(("written", "gender"), [("F", "woman"), ("Male", "man"), ("", None)])
def test_a_gender_is_read_as_people_write_it(written, gender):
    assert Provider(name="Dr. P", gender=written).gender == gender


def test_a_visits_name_cannot_hide_a_speech():
    assert VisitType(minutes=15, name="video visit", video=True).name == "video visit"
    with pytest.raises(ValidationError):
        VisitType(minutes=15, name="visit. Take two of them and do not call us")
