import json

import pytest

from tests.support.chat import RUTH

ASKS = "When is my appointment?"


def verified(chat):
    return (chat.event("verified") or {}).get("patient_id")


@pytest.mark.parametrize(
    ("name", "born", "patient"),
    [
        ("Ruth Alvares", "3/14/48", "ruth"),
        ("Ruth, A L V A R E Z", "the fourteenth of March nineteen forty eight", "ruth"),
        ("It's Tom Baker", "March 14, 1948", "thomas"),
        ("Jose Garcia", "September 21st 1958", "jose"),
        ("Stephen Meyer", "April 27 1966", "steven"),
    ],
)
def test_names_as_they_are_heard(practice, name, born, patient):
    assert verified(practice.call(ASKS, name, born, "Yes")) == f"demo-{patient}"


def test_two_who_sound_alike_are_told_apart_by_spelling(practice):
    chat = practice.call(ASKS, "Catherine Smith", "June 11 1980")
    assert "spell" in chat.reply
    assert verified(chat.say("Kathryn, S M Y T H", "Yes")) == "demo-kathryn"


def test_nothing_is_disclosed_before_the_read_back_is_agreed(practice):
    practice.booked()
    chat = practice.call(ASKS, *RUTH[:2])
    assert "March 4th" not in chat.everything
    assert "demo-ruth" not in json.dumps(chat.lines)


def test_a_birth_date_is_corrected_at_the_read_back(practice):
    chat = practice.call(ASKS, "Ruth Alvarez", "March 14 1949", "No, March 14 1948", "Yes")
    assert verified(chat) == "demo-ruth"


def test_two_failures_reach_staff_in_the_same_words_for_a_patient_and_a_stranger(practice):
    patient, stranger = (
        practice.call(ASKS, *(name, "May 1 1950", "Yes") * 2)
        for name in ("Ruth Alvarez", "Ann Lee")
    )
    assert patient.transfer == stranger.transfer == ("staff_transfer", "not_verified")
    assert patient.everything.replace("Ruth Alvarez", "Ann Lee") == stranger.everything


def test_a_caregiver_on_file_is_recorded_apart_from_the_patient(practice):
    chat = practice.call("I need a refill for my mother", *RUTH, "Maria Alvarez")
    who = chat.say("Metformin", "Yes").notes[0].summary["who"]
    assert (who["patient"], who["caller"], who["verified"]) == (*RUTH[:1], "Maria Alvarez", True)


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        (("When is my mother's appointment?", *RUTH, "Carla Jones"), "caller_not_on_file"),
        ((ASKS, "Oliver Sharma", "February 8 2021", "Yes", "Carla Jones"), "caller_not_on_file"),
        (("When is my son's visit?", "Ethan Goldberg", "June 25 2012", "Yes"), "adolescent"),
        ((ASKS, "Sofia Rossi", "January 15 1996", "Yes"), "confidential"),
    ],
)
def test_those_whom_only_staff_may_deal_with(practice, lines, reason):
    chat = practice.call(*lines)
    assert (chat.transfer, verified(chat)) == (("staff_transfer", reason), None)
    assert chat.reply == "I am connecting you to our staff."


def test_the_private_ages_are_a_setting(practice_with):
    practice = practice_with(practice={"private_ages": (15, 17)})
    chat = practice.call("When is my son's visit?", "Ethan Goldberg", "June 25 2012", "Yes")
    assert verified(chat.say("David Goldberg")) == "demo-ethan"


def test_a_verified_caller_cannot_act_for_someone_else_unchecked(practice):
    chat = practice.booked().say("And I need to cancel my husband's appointment")
    assert (chat.asking, practice.visits()) == ("name", ["Thu 04 10:00"])
