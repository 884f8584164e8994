from datetime import date, datetime

import pytest

from clinicline.config import SHIPPED, read_toml
from clinicline.daemon.dialogue.nlg import practice_facts as facts
from clinicline.daemon.lang.en.dates import Days
from clinicline.daemon.lang.templates import fill
from clinicline.daemon.settings.content.schedule import Schedule
from clinicline.daemon.settings.hours import ClinicSettings

PHRASES = read_toml(SHIPPED / "flows.toml")["say"]
NOW = datetime.fromisoformat("2027-03-01T10:00")
CLINIC = ClinicSettings(
    hours={"mon-thu": "8-17", "fri": "8-12, 13-16"},
    holidays=["2027-07-05"],
    closures=["Thanksgiving", {"name": "training", "first": "2027-03-10", "last": "2027-03-11"}],
    address="12 Elm Street",
    insurers=[
        "Medicare",
        "Aetna",
        "Blue Cross Blue Shield of Texas",
        "UnitedHealthcare",
        "Cigna PPO",
    ],
    insurers_not_accepted=["Medicaid", "Aetna Medicaid", "Kaiser Permanente", "Cigna HMO"],
)
SCHEDULE = Schedule(
    usual_visit="v",
    new_patient_visit="v",
    visit={"v": {"minutes": 15}},
    provider={
        "lee": {"name": "Dr. Lee", "days_off": ["2027-03-03"]},
        "ray": {
            "name": "Dr. Ray",
            "hours": {"mon, wed, sat": "9-12"},
            "takes_new_patients": False,
            "youngest": 18,
        },
    },
)
UNKNOWN = PHRASES["insurer_unknown"]


def say(key, **values):
    return fill(PHRASES[key], **values)


def march(first, last=None):
    return Days(date(2027, 3, first), date(2027, 3, last or first))


@pytest.mark.parametrize(
    ("days", "words", "answer"),
    [
        (
            None,
            "What are your hours?",
            "We are open Monday to Thursday, 8 AM to 5 PM. "
            "We are open Friday, 8 AM to 12 PM and 1 PM to 4 PM. "
            "We are closed Saturday and Sunday. "
            "We are closed Wednesday, March 10th and Thursday, March 11th, for training.",
        ),
        (None, "Are you open right now?", "Our hours today are 8 AM to 5 PM."),
        (march(2), "", "We are open Tuesday, March 2nd, 8 AM to 5 PM."),
        (march(6, 7), "", "We are closed Saturday and Sunday."),
        (
            march(10),
            "",
            "We are closed Wednesday, March 10th, for training. "
            "We open again on Friday, March 12th, at 8 AM.",
        ),
        (
            march(9, 11),
            "",
            "We are open Tuesday, 8 AM to 5 PM. "
            "We are closed Wednesday, March 10th and Thursday, March 11th, for training.",
        ),
        (None, "on thanksgiving", "We are closed on Thanksgiving, Thursday, November 25th."),
        (
            march(4),
            "the Fourth of July",
            "We are closed on the Fourth of July, Sunday, July 4th. "
            "We are closed Monday, July 5th.",
        ),
        (None, "Labor Day?", "We are open on Labor Day, Monday, September 6th, 8 AM to 5 PM."),
        (
            None,
            "Which holidays do you close?",
            "We are closed on Thanksgiving. "
            "We are closed Wednesday, March 10th and Thursday, March 11th, for training. "
            "We are closed Monday, July 5th.",
        ),
    ],
)
def test_hours(days, words, answer):
    assert facts.hours(say, CLINIC, NOW, days, words) == answer


@pytest.mark.parametrize(
    ("now", "ending"),
    [
        ("2027-03-05T12:30", "We are closed just now. We open at 1 PM."),
        ("2027-03-05T18:00", "We open again on Monday, March 8th, at 8 AM."),
    ],
)
def test_a_caller_who_rings_while_it_is_closed_hears_when_it_opens(now, ending):
    assert facts.hours(say, CLINIC, datetime.fromisoformat(now), march(5), "").endswith(ending)


def test_lunch_is_denied_only_where_there_is_no_break():
    unbroken = ClinicSettings(hours={"weekdays": "8-17"})
    assert "not close for lunch" in facts.hours(say, unbroken, NOW, None, "Closed for lunch?")
    assert "not close for lunch" not in facts.hours(say, CLINIC, NOW, None, "Closed for lunch?")


def test_what_the_settings_do_not_hold_is_left_to_the_pages():
    empty = ClinicSettings()
    assert facts.hours(say, empty, NOW, None, "") is None
    assert facts.hours(say, empty, NOW, march(2), "") is None
    assert facts.hours(say, ClinicSettings(hours=CLINIC.hours), NOW, None, "Thanksgiving") is None
    assert facts.address(say, empty) is None
    assert facts.insurance(say, empty, "Aetna") is None
    assert facts.providers(say, SCHEDULE, empty, "lee", march(2), NOW.date()) is None
    assert facts.providers(say, SCHEDULE, CLINIC, "nobody", None, NOW.date()) is None


def test_address():
    assert facts.address(say, CLINIC) == "We are at 12 Elm Street."


@pytest.mark.parametrize(
    ("provider", "days", "answer"),
    [
        (
            None,
            None,
            "At this practice, you can see Dr. Lee and Dr. Ray. New patients can see Dr. Lee. "
            "Dr. Lee sees children and adults of all ages. Dr. Ray sees ages 18 and up.",
        ),
        (None, march(3), "For Wednesday, March 3rd, we have Dr. Ray."),
        (None, march(6), "None of our providers is in Saturday, March 6th."),
        (
            "ray",
            None,
            "Dr. Ray is usually in Monday and Wednesday. Dr. Ray is not taking new patients. "
            "Dr. Ray sees ages 18 and up.",
        ),
        ("lee", march(2), "Dr. Lee is in Tuesday, March 2nd."),
        (
            "lee",
            march(3),
            "Dr. Lee is not in Wednesday, March 3rd. Dr. Lee is usually in Monday to Friday.",
        ),
    ],
)
def test_providers(provider, days, answer):
    assert facts.providers(say, SCHEDULE, CLINIC, provider, days, NOW.date()) == answer


@pytest.mark.parametrize(
    ("insurer", "answer"),
    [
        ("Blue Cross", "We accept Blue Cross Blue Shield of Texas."),
        ("B C B S", "We accept Blue Cross Blue Shield of Texas."),
        ("blue cross and blue shield PPO", "We accept Blue Cross Blue Shield of Texas."),
        ("Blue Cross of Ohio", UNKNOWN),
        ("United", "We accept UnitedHealthcare."),
        ("united health care", "We accept UnitedHealthcare."),
        ("Medicare Part B", "We accept Medicare."),
        ("Etna", "We accept Aetna. We do not accept Aetna Medicaid."),
        ("Aetna Medicaid", "We do not accept Aetna Medicaid."),
        ("Texas Medicaid", "We do not accept Medicaid."),
        ("Kaiser", "We do not accept Kaiser Permanente."),
        ("Signa PPO", "We accept Cigna PPO."),
        (
            "Cigna",
            "We accept Cigna PPO. We do not accept Cigna HMO. "
            "Our staff can check your own plan for you.",
        ),
        ("Medicare or Kaiser", "We accept Medicare. We do not accept Kaiser Permanente."),
        ("Medicare Advantage", UNKNOWN),
        ("United Medicaid", UNKNOWN),
        ("Aetna Medicare", UNKNOWN),
        ("Medicare PPO", UNKNOWN),
        ("Medica", UNKNOWN),
        ("Humana", UNKNOWN),
    ],
)
def test_insurance(insurer, answer):
    assert facts.insurance(say, CLINIC, insurer) == answer
    assert facts.refuses(CLINIC, insurer) == answer.startswith("We do not")


@pytest.mark.parametrize("insurer", ["", "my insurance"])
def test_with_no_insurer_named_they_are_listed(insurer):
    assert facts.insurance(say, CLINIC, insurer).startswith("We accept Medicare, Aetna, Blue")
    assert not facts.refuses(CLINIC, insurer)
