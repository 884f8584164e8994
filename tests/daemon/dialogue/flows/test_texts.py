"""The wait-list and the confirmation text, from the caller's side."""

import pytest

from clinicline.daemon.dialogue.care_order import CareOrder
from tests.support.care import SETTINGS, rung
from tests.support.chat import JAMES, RUTH
from tests.support.outside import sms_settings
from tests.support.waitlist import FullMorning
from tests.support.webhook import receiving

WAIT = "Can you put me on the cancellation list for Thursday morning with Dr. Miller?"


@pytest.fixture
def sms():
    with receiving(201) as server:
        yield server


@pytest.fixture
def clinic(practice_with, sms):
    flows = {"reminder": False, "text_confirmation": True}
    return FullMorning(practice_with(**SETTINGS | {"sms": sms_settings(sms), "flows": flows}))


@pytest.mark.parametrize(("answers", "by"), [(["Yes"], "text"), (["No", "Yes"], "call")])
def test_the_patient_agrees_to_how_they_are_told(clinic, answers, by):
    chat = clinic.practice.call(WAIT, *JAMES)
    assert clinic.store.waitlist.every() == []
    assert chat.say(*answers).event("waitlisted")["by"] == by
    assert len(clinic.store.waitlist.every()) == 1


def test_a_patient_who_agrees_to_neither_is_left_for_staff(clinic):
    chat = clinic.practice.call(WAIT, *JAMES, "No", "No")
    assert (chat.event("request")["reason"], clinic.store.waitlist.every()) == ("waitlist", [])


@pytest.mark.parametrize(("answer", "visits"), [("Yes please", 1), ("No, thank you", 0)])
def test_a_freed_slot_is_offered_by_a_call(clinic, answer, visits):
    practice = clinic.practice
    practice.call(WAIT, *JAMES, "No", "Yes")
    slot = clinic.free(2)
    clinic.round()
    order = clinic.claim()
    assert isinstance(order, CareOrder)
    chat = rung(practice, order=order).say("Yes, speaking", JAMES[1])
    assert chat.event("offered")["start"] == slot.start.isoformat()
    chat.say(answer)
    assert practice.visits("james") == [f"{slot.start:%a %d %H:%M}"] * visits
    assert bool(chat.event("opening_declined")) is not bool(visits)


@pytest.mark.parametrize(("answer", "texts"), [("Yes please", 1), ("No thanks", 0)])
def test_a_text_confirms_a_booking_if_it_is_wanted(clinic, sms, answer, texts):
    chat = clinic.practice.booked("Friday at 10 am").say(answer)
    clinic.send()
    to_ruth = [post for post in sms.posts if "2025550110" in str(post)]
    assert (len(to_ruth), chat.asking) == (texts, "anything_else")


def test_a_text_that_cannot_be_sent_is_not_promised(practice):
    chat = practice.booked(who=RUTH).say("Can you text me a confirmation?")
    assert "I am not able to send you a text" in chat.reply
