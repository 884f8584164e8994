"""Who has the floor, on a virtual clock."""

import pytest

from clinicline.daemon.dialogue.jobs import BookVisit
from clinicline.daemon.dialogue.listener_events import EventPriority, ListenerEvent
from clinicline.daemon.dialogue.llm_fallback import AskLlm
from clinicline.daemon.telephony.leg import LegSignal
from tests.support.chat import RUTH
from tests.support.virtual_assistant import VirtualAssistant

BOOK = "I'd like to book a visit"
TO_THE_OFFER = (BOOK, *RUTH, "My knee", "Thursday at 10 am")


@pytest.fixture
def desk_with(clinic_with, practice_with):
    return lambda **sections: VirtualAssistant(practice_with(**sections))


@pytest.fixture
def desk(desk_with):
    return desk_with()


def jobs(desk, job_type):
    return [future for job, future in desk.jobs if isinstance(job, job_type)]


def test_a_whole_booking_ends_with_goodbye(desk):
    desk.converse(*TO_THE_OFFER, "Yes", "No thank you")
    assert desk.leg.hung_up
    assert len(jobs(desk, BookVisit)) == 1
    assert (desk.call.outcome, desk.alerts) == ("completed", [])


def test_a_hesitation_in_mid_sentence_is_waited_out(desk):
    desk.converse().talk("I would really love")
    desk.wait(0.7)
    assert not desk.is_speaking
    desk.talk("to book a visit")
    desk.listen()
    assert list(desk.state.wants) == ["I would really love to book a visit"]


def test_digits_are_gathered_across_long_pauses(desk):
    desk.converse(BOOK, RUTH[0])
    for part in ("March 14th", "nineteen", "forty eight"):
        assert not desk.is_speaking
        desk.talk(part)
        desk.wait(2)
    assert str(desk.state.identity.birth_date.value) == "1948-03-14"


def test_a_yes_that_goes_on_is_heard_afresh_and_recorded_once(desk):
    desk.converse(BOOK, *RUTH[:2]).talk("Yes.")
    desk.wait(0.4)
    desk.talk("that is right")
    desk.listen()
    assert (desk.state.asking.name, desk.state.task.get("reason")) == ("reason", None)
    assert desk.happenings.count("verified") == 1


def test_a_yes_but_books_nothing(desk):
    desk.converse(*TO_THE_OFFER).talk("Yes,")
    desk.wait(0.25)
    desk.talk("but make it Friday")
    desk.listen()
    assert (jobs(desk, BookVisit), desk.state.asking.name) == ([], "slot")


def test_speech_pauses_the_agent_and_mm_hm_lets_it_go_on(desk):
    desk.converse().talk("Where do I park?")
    desk.wait(1.5)
    assert desk.is_speaking
    desk.leg.say("Mm-hm")
    desk.wait(0.2)
    assert not desk.is_speaking
    desk.wait(1)
    assert desk.is_speaking
    assert desk.state.lines == 1


def test_a_yes_before_the_offer_has_been_heard_books_nothing(desk):
    desk.converse(*TO_THE_OFFER[:-1]).talk(TO_THE_OFFER[-1])
    desk.until(lambda: desk.is_speaking)
    desk.wait(0.3)
    desk.talk("Yeah")
    desk.listen()
    assert (jobs(desk, BookVisit), desk.state.asking.name) == ([], "slot")


def test_a_confirmation_that_was_talked_over_is_said_again(desk):
    desk.converse(*TO_THE_OFFER).talk("Yes")
    desk.until(lambda: desk.is_speaking)
    desk.talk("Where do I park?")
    desk.listen()
    assert "interrupted" in desk.happenings
    assert "You are booked" in desk.said()[-1]
    assert "Parking is free" in desk.said()[-1]


def test_the_keypad_gives_a_birth_date_that_begins_with_0_and_a_yes(desk):
    desk.converse(BOOK, RUTH[0]).keys("03141948")
    desk.keys("1")
    assert desk.state.identity.verified


@pytest.mark.parametrize("turns", [0, 2, 6])
def test_0_reaches_a_person(desk, turns):
    desk.converse(*TO_THE_OFFER[:turns]).keys("0")
    desk.wait(5)
    assert desk.leg.referred_to == ["sip:desk@127.0.0.1:5070"]


def test_slower_renders_the_question_slowly(desk):
    desk.converse(BOOK, "Slower please")
    assert desk.voiced[-1] == ("What is your first and last name?", True)


def test_an_emergency_cancels_the_model_in_mid_stream(desk_with):
    desk = desk_with(cloud={"base_url": "http://127.0.0.1:9", "model": "m"})
    desk.unanswered.add(AskLlm)
    desk.converse().talk("Purple elephants")
    desk.wait(1)
    (future,) = jobs(desk, AskLlm)
    desk.stream("I see, thank you for telling me all about that.")
    desk.wait(0.1)
    assert desk.is_speaking
    desk.hear(desk.leg, "I can't breathe")
    assert future.cancelled()
    assert desk.leg.referred_to == ["sip:nurse@127.0.0.1:5070"]


def test_an_emergency_during_a_write_leaves_staff_a_note_to_check_it(desk):
    desk.unanswered.add(BookVisit)
    desk.converse(*TO_THE_OFFER, "Yes").hear(desk.leg, "I can't breathe")
    assert [note["reason"] for note in desk.notes] == ["write_unknown", "emergency"]
    assert not any("booked" in line for line in desk.said())


def test_a_no_to_the_safety_question_resumes_the_request(desk):
    desk.converse("I'd like to book a visit, about my chest pain", "No")
    assert (desk.state.asking.name, desk.leg.referred_to) == ("name", [])


def test_a_silent_caller_is_prompted_once_and_then_gets_a_person(desk):
    desk.converse(BOOK).wait(20)
    assert desk.leg.referred_to == ["sip:desk@127.0.0.1:5070"]


def test_a_voice_that_does_not_come_sends_the_call_to_a_person(desk):
    desk.converse(BOOK, RUTH[0]).voice_works = False
    desk.talk(RUTH[1])
    desk.wait(6)
    assert desk.leg.referred_to
    assert desk.notes[-1]["reason"] == "no_voice"


def test_an_exception_in_a_flow_sends_the_call_to_a_person(desk, monkeypatch):
    monkeypatch.setattr(desk.practice.job_runner, "do", lambda _: "not a list of patients")
    desk.converse(BOOK, RUTH[0]).talk(RUTH[1])
    desk.wait(5)
    assert desk.leg.referred_to


def test_staff_hear_a_summary_before_they_are_joined(desk_with):
    desk = desk_with(triage={"mode": "bridge"}).converse(BOOK, *RUTH)
    desk.hear(desk.leg, "Let me talk to a person")
    desk.wait(3)
    desk.dialled[0].signal(LegSignal.ANSWERED)
    assert "joined" not in desk.happenings
    assert desk.voiced[-1][0].startswith("Ruth Alvarez, verified, asked for person: ")
    desk.wait(4)
    assert "joined" in desk.happenings


def test_if_nobody_answers_a_message_is_taken(desk_with):
    desk = desk_with(triage={"mode": "bridge", "ring_s": 3}).converse("Let me talk to a person")
    desk.converse("Ann Lee", "Yes", "The form is signed", "Yes", "No")
    assert (desk.call.outcome, desk.alerts) == ("message_taken", [("call_back", "no_answer")])
    assert desk.notes[-1]["fields"]["phone"] == "202-555-0123"


def test_a_critical_result_rings_until_someone_presses_1(desk_with):
    desk = desk_with(triage={"on_call_targets": ["sip:doctor@pbx"], "ring_s": 3}).converse()
    desk.hear(desk.leg, "This is the lab with a critical result")
    desk.wait(60)
    assert desk.targets.count("sip:doctor@pbx") > 2
    assert not desk.leg.referred_to
    desk.until(lambda: not desk.dialled[-1].hung_up)
    desk.dialled[-1].signal(LegSignal.ANSWERED)
    assert "joined" not in desk.happenings
    desk.press(desk.dialled[-1], "1")
    assert "joined" in desk.happenings


def test_hanging_up_in_mid_request_leaves_nothing_booked(desk):
    desk.converse(*TO_THE_OFFER).leg.signal(LegSignal.CLOSED)
    desk.wait(3)
    assert (desk.call.outcome, jobs(desk, BookVisit)) == ("caller_hung_up", [])


def test_a_misheard_name_is_spelt_and_never_bent_to_fit(desk):
    desk.converse(BOOK, "Ruth Albatross", *RUTH[1:])
    assert "Please spell" in desk.said()[-1]
    assert not any("Alvarez" in text for text, _ in desk.voiced)
    desk.converse("R-U-T-H A-L-V-A-R-E-Z", *RUTH[1:])
    assert desk.state.identity.verified


def test_a_caller_who_was_cut_off_is_given_more_time(desk):
    desk.converse(BOOK, *RUTH[:2]).talk("Yes,")
    desk.wait(0.6)
    desk.talk("that is right")
    desk.converse(*TO_THE_OFFER[-2:]).talk("Yes,")
    desk.wait(0.6)
    assert (desk.is_speaking, jobs(desk, BookVisit)) == (False, [])


def test_queued_news_waits_for_the_task_and_critical_news_takes_the_next_turn(desk):
    desk.converse(*TO_THE_OFFER[:-1])
    call_id = desk.state.call_id
    desk.board.on_news(
        call_id, [ListenerEvent("a", EventPriority.QUEUED, "fall", say="That is noted.")] * 2
    )
    assert "That is noted" not in " ".join(desk.converse(TO_THE_OFFER[-1]).said())
    assert desk.converse("Yes").said()[-1].endswith("That is noted. Is there anything else?")
    desk.board.on_news(
        call_id, [ListenerEvent("b", EventPriority.CRITICAL, "dose_mismatch", is_urgent=True)]
    )
    desk.wait(1)
    assert not desk.leg.referred_to
    desk.hear(desk.leg, "No thank you")
    desk.wait(1)
    assert desk.leg.referred_to == ["sip:nurse@127.0.0.1:5070"]


def test_a_surname_that_is_written_as_other_words_is_read_back_so(desk):
    desk.converse(BOOK, "It's Linda. New in.", "Linda new in", "November 23rd 1975")
    assert "I have Linda New In" in desk.said()[-1]


def at_goodbye(desk):
    desk.converse("Where do I park?").talk("No thank you")
    desk.until(lambda: desk.is_speaking)
    assert desk.said()[-1].endswith("Goodbye.")
    return desk


def test_0_during_the_goodbye_reaches_a_person(desk):
    at_goodbye(desk).keys("0")
    assert desk.leg.referred_to == ["sip:desk@127.0.0.1:5070"]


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
def test_a_caller_who_goes_on_over_the_goodbye_is_not_hung_up_on(desk, words, asking):
    at_goodbye(desk).talk(words)
    desk.listen()
    assert (desk.leg.hung_up, desk.state.asking.name) == (False, asking)


def test_an_emergency_that_outlasts_the_goodbye_is_heard_out(desk):
    at_goodbye(desk).talk("Oh and I should say that since I sat down here just now I can't breathe")
    desk.wait(1)
    assert desk.leg.referred_to == ["sip:nurse@127.0.0.1:5070"]


@pytest.mark.parametrize(
    "words", ["You too", "Thanks, bye now", "Okay, have a good day", "That's very kind of you"]
)
def test_a_goodbye_that_is_returned_ends_the_call(desk, words):
    at_goodbye(desk).talk(words)
    desk.listen()
    assert (desk.leg.hung_up, desk.call.outcome, desk.alerts) == (True, "completed", [])


def test_talk_cannot_keep_a_call_up_past_a_second_goodbye(desk):
    at_goodbye(desk).talk("Wait")
    desk.converse().talk("No, that is all")
    desk.until(lambda: desk.is_speaking)
    desk.leg.say("and now the weather " * 20)
    desk.wait(12)
    assert desk.leg.hung_up


def test_thanks_over_the_greeting_let_it_go_on(desk):
    desk.wait(0.2)
    desk.talk("Thank you.")
    desk.listen()
    assert (desk.leg.hung_up, desk.state.lines) == (False, 0)


@pytest.mark.parametrize("scrap", ["Thank you.", "Thank you, just,", "Bye.", "Bye bye."])
@pytest.mark.parametrize("turns", [0, 2, 6])
def test_what_noise_is_often_heard_as_ends_no_call_and_drops_no_request(desk, scrap, turns):
    asked = desk.converse(*TO_THE_OFFER[:turns]).state.asking.name
    desk.converse(scrap)
    assert (desk.leg.hung_up, desk.state.asking.name) == (False, asked)
    assert (bool(desk.state.open), jobs(desk, BookVisit)) == (bool(turns), [])


@pytest.mark.parametrize("lines", [["Bye", "Goodbye"], ["Sorry, wrong number"]])
def test_a_caller_who_does_mean_to_leave_can(desk, lines):
    assert desk.converse(*lines).leg.hung_up
