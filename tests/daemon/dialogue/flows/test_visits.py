"""Bookings, graded on the calendar that they leave."""

from datetime import date

import pytest

from clinicline.daemon.dialogue.jobs import JobFailed
from tests.support.chat import JAMES, RUTH

BOOK = "I'd like to book a visit"


def test_a_booking_asks_each_thing_once_and_says_booked_only_when_it_is(practice):
    chat = practice.call(BOOK, *RUTH[:2], "My knee", "Thursday at 10 am")
    assert chat.questions == ["name", "birth_date", "reason", "date", "slot"]
    assert (practice.visits(), "booked" in chat.everything) == ([], False)
    chat.say("Yes please")
    assert chat.event("booked")["start"] == "2027-03-04T10:00:00"
    assert "You are booked" in chat.reply
    assert "Thursday, March 4th" in chat.reply
    assert practice.visits() == ["Thu 04 10:00"]
    assert chat.say("No, that's all").outcome == "completed"


def test_everything_may_be_said_in_the_first_breath(practice):
    chat = practice.call(
        "This is Ruth Alvarez, born March 14th 1948, I need a physical with Dr. Chen "
        "next Wednesday at 2",
        "Yes",
        "Yes",
    )
    assert chat.questions == ["confirm", "slot", "anything_else"]
    booked = chat.event("booked")
    assert (booked["provider"], booked["visit_type"]) == ("chen", "physical")
    assert booked["start"].endswith("T14:00:00")


@pytest.mark.parametrize(
    ("answer", "visit"),
    [
        ("No, Friday please", "Fri 05 10:00"),
        ("Yes, but make it 3 pm", "Thu 04 15:00"),
        ("Anything later?", "Thu 04 10:30"),
    ],
)
def test_an_answer_that_changes_the_offer_books_nothing_until_the_new_one_is_taken(
    practice, answer, visit
):
    chat = practice.call(BOOK, *RUTH, "My knee", "Thursday at 10 am", answer)
    assert (chat.asking, practice.visits()) == ("slot", [])
    chat.say("Yes")
    assert practice.visits() == [visit]


@pytest.mark.parametrize("answer", ["No", "I'm not sure", "Hmm", "That doesn't work"])
def test_nothing_but_a_yes_books(practice, answer):
    practice.call(BOOK, *RUTH, "My knee", "Thursday at 10 am", answer)
    assert practice.visits() == []


def test_a_late_correction_moves_the_visit_without_verifying_again(practice):
    chat = practice.booked().say("I also need my metformin refilled", "Yes", "Where do I park?")
    chat.say("Actually, make that visit Friday at 9 am", "Yes")
    assert practice.visits() == ["Fri 05 09:00"]
    assert chat.questions.count("birth_date") == 1


def test_a_visit_is_told_moved_and_cancelled_on_later_calls(practice):
    practice.booked()
    assert "Thursday, March 4th" in practice.call("When is my appointment?", *RUTH).reply
    practice.call("I need to move my appointment", *RUTH, "Tuesday at 3 pm", "Yes")
    assert practice.visits() == ["Tue 02 15:00"]
    chat = practice.call("Cancel my appointment please", *RUTH)
    assert practice.visits() == ["Tue 02 15:00"]
    assert "cancelled" in chat.say("Yes").reply
    assert practice.visits() == []


def test_a_no_to_cancelling_keeps_the_visit(practice):
    practice.booked()
    practice.call("Cancel my appointment please", *RUTH, "No")
    assert practice.visits() == ["Thu 04 10:00"]


def test_two_callers_offered_one_slot_do_not_both_get_it(practice):
    first, second = (
        practice.call(BOOK, *who, "My knee", "Thursday at 10 am with Dr. Miller")
        for who in (RUTH, JAMES)
    )
    first.say("Yes")
    assert "just been taken" in second.say("Yes").reply
    assert (practice.visits(), practice.visits("james")) == (["Thu 04 10:00"], [])


def test_a_write_whose_answer_was_lost_is_retried_and_books_once(practice, monkeypatch):
    book = practice.job_runner.practice.book
    keys = []

    def loses_the_first_answer(key, *details):
        result = book(key, *details)
        keys.append(key)
        if len(keys) == 1:
            raise JobFailed
        return result

    monkeypatch.setattr(practice.job_runner.practice, "book", loses_the_first_answer)
    practice.booked()
    assert (len(keys), practice.visits()) == (2, ["Thu 04 10:00"])


def fails(*_):
    raise JobFailed


def test_a_write_that_never_answers_is_not_called_booked(practice, monkeypatch):
    monkeypatch.setattr(practice.job_runner.practice, "book", fails)
    chat = practice.call(BOOK, *RUTH, "My knee", "Thursday at 10 am", "Yes")
    assert "booked" not in chat.everything
    assert chat.event("request")["reason"] == "write_unknown"


def test_a_schedule_that_cannot_be_read_goes_to_staff(practice, monkeypatch):
    monkeypatch.setattr(practice.job_runner.practice, "patients_born", fails)
    assert practice.call(BOOK, *RUTH[:2]).transfer == ("staff_transfer", "schedule_unavailable")


def test_a_copy_of_a_schedule_takes_a_request_and_never_says_booked(practice_with):
    practice = practice_with(practice={"schedule_is_real": False})
    chat = practice.call(BOOK, *RUTH, "My knee", "Thursday morning", "Yes")
    assert "booked" not in chat.everything
    assert "You do not have a time yet" in chat.reply
    assert (practice.visits(), chat.event("request")["flow"]) == ([], "book")


def test_a_new_patient_gets_the_long_visit_with_someone_who_takes_them(practice):
    chat = practice.call(BOOK, "Noah Bennett", "July 19 1999", "Yes", "My knee")
    booked = chat.say("Thursday with Dr. Chen", "Yes").event("booked")
    assert booked["visit_type"] == "new_patient"
    assert booked["provider"] != "chen"


@pytest.mark.parametrize(
    "lines",
    [
        ("I'd like to book a visit with Dr. Winslow", *RUTH, "My knee", "Thursday"),
        (BOOK, *RUTH, "My knee", "thursday with dr winslow"),
        (BOOK, *RUTH, "My knee", "Thursday", "Could I see Doctor Winslow instead?"),
    ],
)
def test_a_caller_is_told_that_the_doctor_they_asked_for_cannot_be_booked(practice, lines):
    chat = practice.call(*lines)
    assert chat.reply.count("I cannot book this visit with Dr. Winslow.") == 1
    assert practice.visits() == []
    assert chat.say("Yes").event("booked")["start"].startswith("2027-03-04")


@pytest.mark.parametrize(
    "wish",
    ["I can see doctor Thursday", "Thursday, not with Dr. Winslow", "Thursday, with Dr. Chen"],
)
def test_other_talk_of_a_doctor_asks_for_no_stranger(practice, wish):
    assert "cannot book" not in practice.call(BOOK, *RUTH, "My knee", wish).reply


def test_a_request_for_staff_names_the_doctor_who_was_asked_for(practice_with):
    practice = practice_with(practice={"schedule_is_real": False})
    chat = practice.call(BOOK, *RUTH, "My knee", "Thursday with Dr. Winslow", "Yes")
    assert "Dr. Winslow" in str(chat.call.records[-1])


@pytest.mark.parametrize(("day", "held"), [("today", False), ("tomorrow", True)])
def test_a_same_day_hold_opens_only_on_its_day(practice, day, held):
    chat = practice.call(BOOK, *RUTH, "A cold", f"{day} at 11 am with Dr. Okafor")
    assert ("at 11 AM" not in chat.reply) == held


def test_nothing_is_offered_on_a_holiday_or_a_weekend(practice_with):
    practice = practice_with(clinic={"holidays": [date(2027, 3, 5)]})
    assert "Monday, March 8th" in practice.call(BOOK, *RUTH, "My knee", "March 5th").reply


TO_THE_OFFER = ("I need an appointment", *RUTH, "My knee", "Thursday at 10")


@pytest.mark.parametrize(
    "answer",
    [
        "I'm busy Thursday at 10",
        "I work at 10",
        "I have another appointment at 10",
        "Is that 10 in the morning?",
        "Okay, what else do you have?",
        "Right, that's when I have dialysis",
        "Yeah, that's when I have dialysis",
    ],
)
def test_only_a_plain_yes_books(practice, answer):
    assert (practice.call(*TO_THE_OFFER, answer).outcome, practice.visits()) == (None, [])


@pytest.mark.parametrize(
    "answer",
    ["10 o'clock please", "Oh, that suits me nicely, dear", "1", "Yes, and I need a refill"],
)
def test_a_plain_yes_has_many_wordings(practice, answer):
    chat = practice.call(*TO_THE_OFFER, answer)
    assert (practice.visits(), "omeprazole" in chat.reply) == (["Thu 04 10:00"], False)


def test_a_visit_that_the_caller_wants_is_not_cancelled(practice):
    practice.booked()
    practice.call("I need to cancel", *RUTH, "Right, that's the one I want to keep")
    chat = practice.call("I don't want to cancel, I just want to confirm my appointment", *RUTH)
    assert chat.event("visit_confirmed")
    assert practice.visits() == ["Thu 04 10:00"]


def test_both_visits_are_cancelled_in_turn(practice):
    practice.booked()
    practice.booked("March 16 at 2 pm")
    practice.call("Cancel both of my appointments", *RUTH, "Yes", "Yes")
    assert practice.visits() == []


@pytest.mark.parametrize(
    ("wish", "offer"),
    [("Any day but Tuesday or Monday", "March 3rd"), ("The first Monday in April", "April 5th")],
)
def test_roundabout_days(practice, wish, offer):
    assert offer in practice.call(*TO_THE_OFFER[:-1], wish).reply


def test_a_moved_visit_keeps_its_time_of_day(practice):
    practice.booked()
    practice.call("Move my Thursday appointment to Friday", *RUTH, "Yes")
    assert practice.visits() == ["Fri 05 10:00"]


def test_all_that_comes_with_the_name_is_kept(practice):
    all_at_once = "Ruth Alvarez, March 14 1948, and I'd like Thursday at 10 for my knee"
    assert practice.call("I need an appointment", all_at_once, "Yes").asking == "slot"


@pytest.mark.parametrize("goodbye", ["Know that. Covers it.", "No, that's enough for today."])
def test_a_goodbye_is_not_taken_for_another_request(practice, goodbye):
    assert practice.booked().say(goodbye).outcome == "completed"


def test_a_reason_does_not_move_the_day_that_was_asked_for(practice):
    chat = practice.call("Can I book a visit on the 12th?", *RUTH, "My six month diabetes review")
    assert "March 12th" in chat.reply
