"""A television in the room, and a caller who is faint."""

from clinicline.daemon.dialogue.jobs import BookVisit
from tests.support.chat import RUTH
from tests.support.virtual_assistant import BOOK, TO_THE_OFFER, jobs, reply_gap

TELEVISION = "and now the weather for the rest of the week " * 20


def at_the_safety_question(phone):
    phone.talk("what would I do if I get chest pain")
    phone.until(lambda: phone.board.sessions[0].responder.question)
    phone.wait(1.5)
    return phone


def answers(phone):
    phone.wait(1.1)
    return [event["answer"] for event in phone.call.events if event["type"] == "answer"]


def test_a_television_neither_stops_the_greeting_nor_holds_the_turn(phone):
    phone.leg.room(TELEVISION, gain_db=-25)
    phone.wait(6)
    assert phone.said() == [phone.snapshot.phrases.greeting]
    assert reply_gap(phone, "I'd like to book a visit.") < 0.5
    phone.converse(*RUTH)
    assert phone.state.identity.verified


def test_a_television_that_comes_on_later_holds_one_turn_only_briefly(phone):
    phone.converse(BOOK).leg.room(TELEVISION, gain_db=-25)
    phone.wait(1)
    assert reply_gap(phone, "Ruth Alvarez.") < 3


def test_triage_hears_a_faint_caller_over_the_greeting(phone):
    phone.leg.say("I can't breathe", gain_db=-30)
    phone.wait(1.5)
    assert phone.leg.referred_to == ["sip:nurse@127.0.0.1:5070"]


def test_a_caller_who_grows_faint_is_heard_to_the_end(phone):
    phone.converse(*TO_THE_OFFER)
    phone.leg.say("Yes yes that is fine thank you actually no not Thursday", gain_db=-18)
    phone.until(lambda: not phone.leg.talking)
    phone.listen()
    assert not jobs(phone, BookVisit)


def test_a_faint_yes_to_the_safety_question_is_not_taken_for_the_television(phone):
    phone.leg.room(TELEVISION, gain_db=-25)
    phone.wait(7)
    at_the_safety_question(phone).leg.say("Yes.", gain_db=-18)
    phone.wait(1.5)
    assert answers(phone) == ["yes"]
    assert phone.leg.referred_to == ["sip:nurse@127.0.0.1:5070"]


def test_a_faint_caller_who_takes_turns_is_served(phone):
    for line in (BOOK, *RUTH):
        phone.listen()
        phone.leg.say(line, gain_db=-30)
        phone.until(lambda: not phone.leg.talking)
    phone.listen()
    assert phone.state.identity.verified


def test_a_faint_yes_takes_back_a_loud_no(phone):
    phone.leg.room(TELEVISION, gain_db=-25)
    phone.wait(7)
    at_the_safety_question(phone).talk("No.")
    phone.wait(0.3)
    phone.leg.say("well, actually, yes", gain_db=-18)
    phone.wait(2)
    assert answers(phone) == ["yes"]


def test_a_television_holds_up_a_no_only_for_a_while(phone):
    phone.leg.room(TELEVISION, gain_db=-25)
    phone.wait(7)
    at_the_safety_question(phone).talk("No.")
    phone.wait(2)
    assert answers(phone) == ["no"]
