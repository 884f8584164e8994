"""The offer to take details before a transfer."""

import pytest

from tests.support.chat import RUTH

PERSON = "Let me talk to a person"


def test_staff_get_the_name_birth_date_and_reason(practice):
    chat = practice.call(PERSON, *RUTH[:2], "It's about a letter I got")
    note = chat.notes[0].summary
    assert chat.transfer == ("staff_transfer", "asked_for_person")
    assert (note["who"]["patient"], note["who"]["birth_date"]) == ("Ruth Alvarez", "1948-03-14")
    assert (note["wants"][-1], note["who"]["verified"]) == ("It's about a letter I got", False)


@pytest.mark.parametrize("answer", ["No", "Just get me a person", "I'd rather not say", "0"])
def test_it_is_offered_only_once(practice, answer):
    assert practice.call(PERSON, answer).transfer == ("staff_transfer", "asked_for_person")


def test_a_question_for_the_nurse_is_not_asked_for_again(practice):
    chat = practice.call("Can I take ibuprofen with my lisinopril?", *RUTH[:2])
    assert chat.transfer == ("nurse_transfer", "clinical_question")


@pytest.mark.parametrize(
    "lines",
    [
        ["0"],
        ["This is the lab with a critical result"],
        ["When is my next appointment?", *RUTH, PERSON],
    ],
)
def test_nobody_is_held_up_who_is_known_or_cannot_wait(practice, lines):
    assert practice.call(*lines).outcome.endswith("_transfer")


def test_it_can_be_switched_off(practice_with):
    assert practice_with(desk={"takes_details": False}).call(PERSON).outcome == "staff_transfer"


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        ("I can't breathe", "emergency_transfer"),
        ("I've been taking double my warfarin", "nurse_transfer"),
    ],
)
def test_danger_is_still_heard_meanwhile(practice, answer, outcome):
    assert practice.call(PERSON, answer).outcome == outcome


def test_a_caller_who_hangs_up_meanwhile_is_rung_back(practice):
    chat = practice.call("Can I take ibuprofen with my lisinopril?", RUTH[0])
    chat.call.hang_up()
    alerts = [record for record in chat.call.records if record.record == "alert"]
    assert [(alert.kind, alert.reason) for alert in alerts] == [("call_back", "caller_hung_up")]
