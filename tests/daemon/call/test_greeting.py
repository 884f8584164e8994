"""Speech over the greeting, and the notices in it."""

import pytest

from tests.support.chat import RUTH
from tests.support.virtual_assistant import BOOK, reply_gap

NOTICES = ("automated line", "No audio is recorded.", "dial 911.")


@pytest.mark.parametrize("hello", ["Hello?", "Hi.", "Hello? Is anybody there?"])
def test_a_hello_over_the_greeting_lets_it_go_on_to_its_end(phone, hello):
    phone.wait(0.4)
    phone.converse_over(hello)
    assert phone.said() == [phone.snapshot.phrases.greeting]


def test_the_greeting_does_not_go_on_in_the_breath_after_a_hello(phone):
    phone.wait(0.4)
    assert 0.6 < reply_gap(phone, "Hello?") < 1


def test_a_hello_is_answered_as_one_however_often_until_it_is_plain_that_they_cannot_hear(phone):
    phone.converse("Hello?", "Hello?", "Hello?")
    assert phone.said()[1:] == ["Hello, I can hear you. What can I do for you?"] * 3
    phone.converse("Hello?", "Hello?")
    assert phone.leg.referred_to == ["sip:desk@127.0.0.1:5070"]


@pytest.mark.parametrize(("after_s", "cut_off"), [(0.3, NOTICES), (2.3, NOTICES[2:]), (3.3, ())])
def test_notices_that_were_cut_off_are_said_once_before_the_reply(phone, after_s, cut_off):
    phone.wait(after_s)
    phone.converse_over(BOOK)
    reply = phone.said()[-1]
    assert tuple(notice for notice in NOTICES if notice in reply) == cut_off
    assert reply.endswith("What is your first and last name?")
    assert phone.converse(RUTH[0]).said()[-1] == "What is your date of birth?"


def test_thanks_over_the_greeting_let_it_go_on(phone):
    phone.wait(0.2)
    phone.talk("Thank you.")
    phone.listen()
    assert (phone.leg.hung_up, phone.state.lines) == (False, 0)
