"""Words and keys during the goodbye."""

import pytest

from clinicline.daemon.dialogue.jobs import BookVisit
from tests.support.virtual_assistant import TO_THE_OFFER, jobs


def at_goodbye(phone):
    phone.converse("Where do I park?").talk("No thank you")
    phone.until(lambda: phone.is_speaking)
    assert phone.said()[-1].endswith("Goodbye.")
    return phone


def test_0_during_the_goodbye_reaches_a_person(phone):
    at_goodbye(phone).keys("0")
    assert phone.leg.referred_to == ["sip:desk@127.0.0.1:5070"]


@pytest.mark.parametrize(
    ("words", "asking"),
    [
        ("Oh, and I also need a refill of my blood pressure pills, thanks", "name"),
        ("I feel dizzy", "name"),
        ("Wait", "intent"),
        ("No, wait", "intent"),
        ("Don't hang up", "intent"),
        ("Thanks, oh, one more thing", "intent"),
    ],
)
def test_a_caller_who_goes_on_over_the_goodbye_is_not_hung_up_on(phone, words, asking):
    at_goodbye(phone).talk(words)
    phone.listen()
    assert (phone.leg.hung_up, phone.state.asking.name) == (False, asking)


@pytest.mark.parametrize("gain_db", [0, -20])
def test_an_emergency_that_outlasts_the_goodbye_is_heard_out(phone, gain_db):
    words = "Oh and I should say that since I sat down here just now I can't breathe"
    at_goodbye(phone).leg.say(words, gain_db)
    phone.until(lambda: phone.leg.hung_up or phone.leg.referred_to or not phone.leg.talking)
    phone.wait(1)
    assert phone.leg.referred_to == ["sip:nurse@127.0.0.1:5070"]


@pytest.mark.parametrize(
    "words", ["You too", "Thanks, bye now", "Okay, have a good day", "That's very kind of you"]
)
def test_a_goodbye_that_is_returned_ends_the_call(phone, words):
    at_goodbye(phone).talk(words)
    phone.listen()
    assert (phone.leg.hung_up, phone.call.outcome, phone.alerts) == (True, "completed", [])


def test_talk_cannot_keep_a_call_up_past_a_second_goodbye(phone):
    at_goodbye(phone).talk("Wait")
    phone.converse().talk("No, that is all")
    phone.until(lambda: phone.is_speaking)
    phone.leg.say("and now the weather " * 20)
    phone.wait(12)
    assert phone.leg.hung_up


@pytest.mark.parametrize("scrap", ["Thank you.", "Thank you, just,", "Bye.", "Bye bye."])
@pytest.mark.parametrize("turns", [0, 2, 6])
def test_what_noise_is_often_heard_as_ends_no_call_and_drops_no_request(phone, scrap, turns):
    asked = phone.converse(*TO_THE_OFFER[:turns]).state.asking.name
    phone.converse(scrap)
    assert (phone.leg.hung_up, phone.state.asking.name) == (False, asked)
    assert (bool(phone.state.open), jobs(phone, BookVisit)) == (bool(turns), [])


@pytest.mark.parametrize("lines", [["Bye", "Goodbye"], ["Sorry, wrong number"]])
def test_a_caller_who_does_mean_to_leave_can(phone, lines):
    assert phone.converse(*lines).leg.hung_up
