"""Scheduling as people speak of it."""

from datetime import date, datetime

import pytest
from sqlalchemy import insert, select, update

from clinicline.daemon.store.tables import APPOINTMENTS, CONTACTS, PATIENTS
from tests.support.chat import JAMES, RUTH
from tests.support.own_clinic import own_clinic

BOOK = ("I need a visit for my knee", *RUTH[:2])
VISIT_TYPES = """
[visit.video]
minutes = 15
video = true
providers = ["chen"]

[visit.shot]
minutes = 15
name = "shot"
words = ["shot", "vaccine"]
providers = ["nurse"]

[visit.pressure]
minutes = 15
words = ["blood pressure check"]
providers = ["nurse"]

[provider.nurse]
name = "Nurse Reyes"
visits = ["shot", "pressure"]
"""


def offered(chat):
    event = chat.event("offered")
    starts = (event["start"], event.get("second_start"))
    return [datetime.fromisoformat(start) for start in starts if start]


def providers(chat):
    event = chat.event("offered")
    return {event["provider"], event.get("second_provider", event["provider"])}


def reasons(practice):
    with practice.store.engine.connect() as connection:
        return connection.scalars(select(APPOINTMENTS.c.reason)).all()


def test_a_plain_booking_takes_six_turns(practice):
    lines = ("I'd like an appointment", *RUTH[:2], "My knee", "Thursday", "Yes")
    assert practice.call(*lines).event("booked")


@pytest.mark.parametrize(
    ("answer", "visit"),
    [
        ("Yes", "Thu 04 08:00"),
        ("The first one", "Thu 04 08:00"),
        ("The second one, please", "Thu 04 09:30"),
        ("I'll take the 9:30", "Thu 04 09:30"),
    ],
)
def test_two_times_are_offered_and_either_can_be_taken(practice, answer, visit):
    chat = practice.call(*BOOK, "Thursday")
    assert len(offered(chat)) == 2
    chat.say(answer)
    assert practice.visits() == [visit]


@pytest.mark.parametrize(
    "answer",
    [
        "That's a video visit, right?",
        "Um, okay, I guess, maybe",
        "Right, that's when I have dialysis",
        "Absolutely not",
        "9:30?",
        "I have work at 8",
        "Yes, but not that early",
    ],
)
def test_nothing_is_written_on_a_doubtful_yes(practice, answer):
    chat = practice.call(*BOOK, "Thursday", answer)
    assert (practice.visits(), chat.outcome) == ([], None)


def test_limits_hold_for_the_whole_call(practice):
    chat = practice.call(*BOOK, "After 3, but not Thursdays")
    seen = offered(chat)
    for line in ("Not this week", "No, what else do you have?", "Another day, please"):
        seen += offered(chat.say(line))
        assert offered(chat)[0].date() >= date(2027, 3, 8)
    chat.say("Yes", "I also need a physical", "The week of March 22nd")
    seen += offered(chat)
    assert offered(chat)[0].date() == date(2027, 3, 22)
    assert all(start.hour >= 15 and start.weekday() != 3 for start in seen)


def test_a_limit_gives_way_to_what_the_caller_then_asks_for(practice):
    chat = practice.call(*BOOK, "Any day but Thursday, after 3", "Actually, Thursday at 10 am")
    assert offered(chat) == [datetime.fromisoformat("2027-03-04T10:00")]


def test_a_time_that_was_refused_is_not_offered_again(practice):
    chat = practice.call(*BOOK, "Friday morning")
    seen = offered(chat)
    for _ in range(2):
        seen += offered(chat.say("No, something else on Friday morning"))
    assert len(set(seen)) == len(seen) == 6


def test_the_last_one_of_the_day(practice):
    practice.call(*BOOK, "Friday, the last one of the day", "Yes")
    assert practice.visits() == ["Fri 05 16:45"]


@pytest.mark.parametrize(
    ("wish", "allowed"),
    [
        ("Thursday, with a male doctor", {"okafor", "chen"}),
        ("Thursday, but not with Dr. Miller", {"okafor", "chen", "patel"}),
    ],
)
def test_who_the_caller_will_see(practice, wish, allowed):
    assert providers(practice.call(*BOOK, wish)) <= allowed


def test_a_woman_is_offered_to_the_patient_of_a_man(practice):
    chat = practice.call("I need a physical, with a female provider", "Linda Nguyen")
    assert providers(chat.say("November 23rd, 1975", "Friday")) <= {"miller", "patel"}


def test_what_cannot_be_done_is_said(practice):
    chat = practice.call("I'd like a video visit with Dr. Zhivago for my knee", *RUTH[:2], "Friday")
    assert "I cannot book a video visit" in chat.reply
    assert "I cannot book this visit with Dr. Zhivago" in chat.reply


def test_a_visit_that_the_patient_has_is_noticed_and_can_be_moved_instead(practice):
    practice.booked()
    chat = practice.call(*BOOK)
    assert "You already have a visit. It is Thursday, March 4th" in chat.reply
    chat.say("Oh, just move that one to Friday at 9 am", "Yes")
    if chat.asking == "slot":
        # That yes answered "Did you mean to move a visit?".
        chat.say("Yes")
    assert practice.visits() == ["Fri 05 09:00"]


def test_the_reason_is_stored_cleanly(practice):
    practice.call("Although I would like to book a checkup, please.", *RUTH[:2], "Friday", "Yes")
    assert reasons(practice) in (["a checkup"], ["checkup"])


def test_two_children_are_booked_back_to_back(practice):
    sister = {"given_name": "Ava", "family_name": "Sharma", "birth_date": date(2019, 6, 3)}
    with practice.store.engine.begin() as connection:
        connection.execute(insert(PATIENTS).values(id="demo-ava", **sister))
        mother = {"given_name": "Priya", "family_name": "Sharma"}
        connection.execute(insert(CONTACTS).values(patient_id="demo-ava", **mother))
    # The first opening has no room after it.
    practice.call("I need to see Dr. Okafor about my knee", *JAMES[:2], "Friday at 8:30 am", "Yes")
    chat = practice.call("I need checkups for both my kids, back to back", "Oliver and Ava Sharma")
    chat.say("February 8th, 2021", "Yes", "Priya Sharma", "Friday morning", "Yes")
    chat.say("June 3rd, 2019", "Yes", "Yes")
    assert (practice.visits("oliver"), practice.visits("ava")) == (
        ["Fri 05 08:45"],
        ["Fri 05 09:15"],
    )


@pytest.mark.parametrize(("name", "is_verified"), [("Jimmy Carter", True), ("Joe Carter", False)])
def test_a_common_nickname_counts(practice, name, is_verified):
    with practice.store.engine.begin() as connection:
        connection.execute(update(PATIENTS).values(preferred_name=""))
    chat = practice.call("When is my next appointment?", name, *JAMES[1:])
    assert bool(chat.event("verified")) is is_verified


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    return own_clinic(tmp_path_factory.mktemp("clinic"), {"schedule.toml": VISIT_TYPES})


@pytest.mark.parametrize(
    ("opening", "kind", "provider", "words"),
    [
        ("Can I do a video visit about my knee?", "video", "chen", "by video"),
        ("I need my second shingles shot", "shot", "nurse", "for your shot"),
    ],
)
def test_the_clinics_own_visit_types(clinic, opening, kind, provider, words):
    chat = clinic().call(opening, *RUTH[:2], "Friday", "Yes")
    assert (chat.event("booked")["visit_type"], chat.event("booked")["provider"]) == (
        kind,
        provider,
    )
    assert words in chat.reply


def test_a_nurse_is_not_offered_for_a_doctors_visit(clinic):
    chat = clinic().call("I'd like to see Nurse Reyes about my knee", *RUTH[:2], "Friday")
    assert "nurse" not in providers(chat)


def test_nothing_is_booked_before_the_clinic_opens(practice_with):
    chat = practice_with(clinic={"hours": {"mon-fri": "10-16"}}).call(*BOOK, "Friday")
    assert offered(chat)[0].hour == 10


def test_a_word_of_the_reason_picks_among_a_nurses_visits(clinic):
    chat = clinic().call("I'd like to see Nurse Reyes about my blood pressure", *RUTH[:2], "Friday")
    assert providers(chat) == {"nurse"}
