"""Which of the recogniser's readings the dialogue acts on."""

import pytest

from tests.support.chat import RUTH, hears

TO_THE_OFFER = ("I'd like to book a visit", *RUTH, "My knee", "Thursday at 10 am")


def test_the_ways_of_saying_yes_count_together(practice):
    chat = practice.call("When is my appointment?", *RUTH[:2])
    _, is_verified = hears(practice, chat, {"Yet.": 0.3, "Yes.": 0.28, "Yeah.": 0.26, "Yep.": 0.16})
    assert is_verified


@pytest.mark.parametrize("unlikely", ["Yes, at six.", "Yes, Friday.", "Yes, Dr. Chen."])
def test_a_wish_in_an_unlikely_reading_does_not_undo_a_yes(practice, unlikely):
    hears(practice, practice.call(*TO_THE_OFFER), {"Yes, that's fine.": 0.9, unlikely: 0.1})
    assert practice.visits() == ["Thu 04 10:00"]


@pytest.mark.parametrize(
    "readings",
    [
        {"Yes.": 0.95, "No.": 0.05},
        {"When?": 0.58, "Fine.": 0.42},
        {"Thursday at ten.": 0.6, "No, Thursday at two.": 0.4},
        {"Thursday at ten.": 0.55, "Tuesday at ten.": 0.45},
    ],
)
def test_a_doubtful_yes_books_nothing(practice, readings):
    hears(practice, practice.call(*TO_THE_OFFER), readings)
    assert practice.visits() == []


@pytest.mark.parametrize(("no", "visits"), [(0.2, 1), (0.4, 0)])
def test_a_second_likely_yes_books(practice, no, visits):
    readings = {"Yes.": 1 - no, "No.": no}
    hears(practice, practice.call(*TO_THE_OFFER), readings, readings)
    assert len(practice.visits()) == visits


def test_an_unlikely_introduction_does_not_outweigh_the_name(practice):
    readings = {"Imelda Garcia.": 0.95, "I'm Elda Garcia.": 0.05}
    reply, _ = hears(practice, practice.call(TO_THE_OFFER[0]), readings)
    assert reply == "What is your date of birth?"


def test_a_request_in_a_later_reading_is_taken_when_the_first_makes_no_sense(practice):
    readings = {"I'm wringing to her ancient a point meant.": 0.8}
    readings["I am ringing to arrange an appointment."] = 0.2
    reply, _ = hears(practice, practice.call(), readings)
    assert "first and last name" in reply


def test_unrelated_words_do_not_add_up_against_a_yes(practice):
    chat = practice.call("When is my appointment?", *RUTH[:2])
    _, is_verified = hears(practice, chat, {"Yes.": 0.45, "This": 0.3, "That's": 0.25})
    assert is_verified


def test_a_yes_that_may_well_be_a_no_confirms_no_identity(practice):
    chat = practice.call("When is my appointment?", *RUTH[:2])
    reply, is_verified = hears(practice, chat, {"No.": 0.48, "Yes.": 0.3, "Yeah.": 0.22})
    assert not is_verified
    assert "say yes or no" in reply


def test_a_spelt_last_name_does_not_let_in_a_first_name_that_was_never_read_back(practice):
    names = {"Keith, A-L-V-A-R-E-Z.": 0.95, "Ruth, A-L-V-A-R-E-Z.": 0.05}
    chat = practice.call("When is my appointment?")
    assert hears(practice, chat, names, RUTH[1])[0].startswith("I have Keith Alvarez.")
    assert not hears(practice, chat, "Yes")[1]
