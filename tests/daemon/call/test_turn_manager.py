"""Who has the floor, on a virtual clock."""

import pytest

from clinicline.daemon.dialogue.jobs import BookVisit
from clinicline.daemon.dialogue.listener_events import EventPriority, ListenerEvent
from clinicline.daemon.dialogue.llm_fallback import AskLlm
from clinicline.daemon.speech.backlog import Backlog
from clinicline.daemon.telephony.leg import LegSignal
from clinicline.models.hypothesis import Hypothesis, Transcript
from tests.support.chat import RUTH
from tests.support.virtual_assistant import BOOK, TO_THE_OFFER, jobs, reply_gap


def test_a_whole_booking_ends_with_goodbye(phone):
    phone.converse(*TO_THE_OFFER, "Yes", "No thank you")
    assert phone.leg.hung_up
    assert len(jobs(phone, BookVisit)) == 1
    assert (phone.call.outcome, phone.alerts) == ("completed", [])


def test_a_hesitation_in_mid_sentence_is_waited_out(phone):
    phone.converse().talk("I would really love")
    phone.wait(0.7)
    assert not phone.is_speaking
    phone.talk("to book a visit")
    phone.listen()
    assert list(phone.state.wants) == ["I would really love to book a visit"]


def test_digits_are_gathered_across_long_pauses(phone):
    phone.converse(BOOK, RUTH[0])
    for part in ("March 14th", "nineteen", "forty eight"):
        assert not phone.is_speaking
        phone.talk(part)
        phone.wait(2)
    assert str(phone.state.identity.birth_date.value) == "1948-03-14"


def test_a_yes_that_goes_on_is_heard_afresh_and_recorded_once(phone):
    phone.converse(BOOK, *RUTH[:2]).talk("Yes.")
    phone.wait(0.4)
    phone.talk("that is right")
    phone.listen()
    assert (phone.state.asking.name, phone.state.task.get("reason")) == ("reason", None)
    assert phone.happenings.count("verified") == 1


def test_a_yes_but_books_nothing(phone):
    phone.converse(*TO_THE_OFFER).talk("Yes,")
    phone.wait(0.25)
    phone.talk("but make it Friday")
    phone.listen()
    assert (jobs(phone, BookVisit), phone.state.asking.name) == ([], "slot")


def test_speech_pauses_the_assistant_and_mm_hm_lets_it_go_on(phone):
    phone.converse().talk("Where do I park?")
    phone.wait(1.5)
    assert phone.is_speaking
    phone.leg.say("Mm-hm")
    phone.wait(0.2)
    assert not phone.is_speaking
    phone.wait(1)
    assert phone.is_speaking
    assert phone.state.lines == 1


def test_a_yes_before_the_offer_has_been_heard_books_nothing(phone):
    phone.converse(*TO_THE_OFFER[:-1]).talk(TO_THE_OFFER[-1])
    phone.until(lambda: phone.is_speaking)
    phone.wait(0.3)
    phone.talk("Yeah")
    phone.listen()
    assert (jobs(phone, BookVisit), phone.state.asking.name) == ([], "slot")


@pytest.mark.parametrize("courtesy", ["Please.", "Ma'am.", "Thank you so much, dear."])
def test_a_courtesy_after_the_yes_lets_the_confirmation_go_on(phone, courtesy):
    phone.converse(*TO_THE_OFFER).talk("Yes")
    phone.until(lambda: phone.is_speaking)
    phone.talk(courtesy)
    phone.listen()
    assert not {"interrupted", "not_understood"} & set(phone.happenings)
    assert phone.said()[-1].endswith("Is there anything else?")


def test_a_misheard_scrap_after_a_booking_begins_no_other_request(phone):
    phone.converse(*TO_THE_OFFER).talk("Yes")
    phone.until(lambda: phone.is_speaking)
    phone.talk("Summer Scurd.")
    phone.listen()
    assert "You are booked" in phone.said()[-1]
    assert not phone.state.open


@pytest.mark.parametrize(
    ("words", "flow"), [("Another appointment.", "book"), ("A refill.", "refill")]
)
def test_a_short_request_after_a_booking_is_still_taken(phone, words, flow):
    phone.converse(*TO_THE_OFFER, "Yes", words)
    assert phone.state.task.flow == flow


def test_a_confirmation_that_was_talked_over_is_said_again(phone):
    phone.converse(*TO_THE_OFFER).talk("Yes")
    phone.until(lambda: phone.is_speaking)
    phone.talk("Where do I park?")
    phone.listen()
    assert "interrupted" in phone.happenings
    assert "You are booked" in phone.said()[-1]
    assert "Parking is free" in phone.said()[-1]


def test_the_keypad_gives_a_birth_date_that_begins_with_0_and_a_yes(phone):
    phone.converse(BOOK, RUTH[0]).keys("03141948")
    phone.keys("1")
    assert phone.state.identity.verified


@pytest.mark.parametrize("turns", [0, 2, 6])
def test_0_reaches_a_person(phone, turns):
    phone.converse(*TO_THE_OFFER[:turns]).keys("0")
    phone.wait(5)
    assert phone.leg.referred_to == ["sip:desk@127.0.0.1:5070"]


def test_slower_renders_the_question_slowly(phone):
    phone.converse(BOOK, "Slower please")
    assert phone.voiced[-1] == ("What is your first and last name?", True)


def test_an_emergency_cancels_the_model_in_mid_stream(phone_with):
    phone = phone_with(cloud={"base_url": "http://127.0.0.1:9", "model": "m"})
    phone.unanswered.add(AskLlm)
    phone.converse().talk("Purple elephants")
    phone.wait(1)
    (future,) = jobs(phone, AskLlm)
    phone.stream("I see, thank you for telling me all about that.")
    phone.wait(0.1)
    assert phone.is_speaking
    phone.hear(phone.leg, "I can't breathe")
    assert future.cancelled()
    assert phone.leg.referred_to == ["sip:nurse@127.0.0.1:5070"]


def test_an_emergency_during_a_write_leaves_staff_a_note_to_check_it(phone):
    phone.unanswered.add(BookVisit)
    phone.converse(*TO_THE_OFFER, "Yes").hear(phone.leg, "I can't breathe")
    assert [note["reason"] for note in phone.notes] == ["write_unknown", "emergency"]
    assert not any("booked" in line for line in phone.said())


def test_a_no_to_the_safety_question_resumes_the_request(phone):
    phone.converse("I'd like to book a visit, about my chest pain", "No")
    assert (phone.state.asking.name, phone.leg.referred_to) == ("name", [])


def test_a_silent_caller_is_prompted_once_and_then_gets_a_person(phone):
    phone.converse(BOOK).wait(20)
    assert phone.leg.referred_to == ["sip:desk@127.0.0.1:5070"]


def test_a_voice_that_does_not_come_sends_the_call_to_a_person(phone):
    phone.converse(BOOK, RUTH[0]).voice_works = False
    phone.talk(RUTH[1])
    phone.wait(6)
    assert phone.leg.referred_to
    assert phone.notes[-1]["reason"] == "no_voice"


def test_an_exception_in_a_flow_sends_the_call_to_a_person(phone, monkeypatch):
    monkeypatch.setattr(phone.practice.job_runner, "do", lambda _: "not a list of patients")
    phone.converse(BOOK, RUTH[0]).talk(RUTH[1])
    phone.wait(5)
    assert phone.leg.referred_to


def test_staff_hear_a_summary_before_they_are_joined(phone_with):
    phone = phone_with(triage={"mode": "bridge"}).converse(BOOK, *RUTH)
    phone.hear(phone.leg, "Let me talk to a person")
    phone.wait(3)
    phone.dialled[0].signal(LegSignal.ANSWERED)
    assert "joined" not in phone.happenings
    assert phone.voiced[-1][0].startswith("Ruth Alvarez, verified, asked for person: ")
    phone.wait(4)
    assert "joined" in phone.happenings


@pytest.mark.parametrize(
    ("words", "target"),
    [("Let me talk to a person", "desk"), ("Should I take ibuprofen with warfarin?", "nurse")],
)
def test_silence_at_the_offer_to_take_details_transfers_with_no_prompt(phone, words, target):
    phone.converse(words)
    assert (phone.state.asking.name, phone.leg.referred_to) == ("name", [])
    phone.wait(9)
    assert phone.leg.referred_to == [f"sip:{target}@127.0.0.1:5070"]
    assert phone.snapshot.phrases.no_speech not in phone.said()


def test_if_nobody_answers_a_message_is_taken(phone_with):
    phone = phone_with(triage={"mode": "bridge", "ring_s": 3}).converse("Let me talk to a person")
    phone.converse("No", "Ann Lee", "Yes", "The form is signed", "Yes", "No")
    assert (phone.call.outcome, phone.alerts) == ("message_taken", [("call_back", "no_answer")])
    assert phone.notes[-1]["fields"]["phone"] == "202-555-0123"


def test_a_critical_result_rings_until_someone_presses_1(phone_with):
    phone = phone_with(triage={"on_call_targets": ["sip:doctor@pbx"], "ring_s": 3}).converse()
    phone.hear(phone.leg, "This is the lab with a critical result")
    phone.wait(60)
    assert phone.targets.count("sip:doctor@pbx") > 2
    assert not phone.leg.referred_to
    phone.until(lambda: not phone.dialled[-1].hung_up)
    phone.dialled[-1].signal(LegSignal.ANSWERED)
    assert "joined" not in phone.happenings
    phone.press(phone.dialled[-1], "1")
    assert "joined" in phone.happenings


def test_hanging_up_in_mid_request_leaves_nothing_booked(phone):
    phone.converse(*TO_THE_OFFER).leg.signal(LegSignal.CLOSED)
    phone.wait(3)
    assert (phone.call.outcome, jobs(phone, BookVisit)) == ("caller_hung_up", [])


def test_a_misheard_name_is_spelt_and_never_bent_to_fit(phone):
    phone.converse(BOOK, "Ruth Albatross", *RUTH[1:])
    assert "Please spell" in phone.said()[-1]
    assert not any("Alvarez" in text for text, _ in phone.voiced)
    phone.converse("R-U-T-H A-L-V-A-R-E-Z", *RUTH[1:])
    assert phone.state.identity.verified


def test_the_wait_follows_the_recognisers_chance_that_the_caller_has_finished(phone):
    assert reply_gap(phone.converse(), "I'd like to book a visit.") < 0.2
    assert reply_gap(phone.converse(), "My name is…") > 1.4


def test_a_caller_who_was_cut_off_is_given_more_time_for_that_answer_alone(phone):
    phone.converse(BOOK).talk("Ruth Alvarez.")
    phone.wait(0.6)
    assert reply_gap(phone, "That is me.") > 0.7
    assert (phone.state.identity.name.value, phone.state.misses) == (("Ruth", "Alvarez"), 0)
    assert reply_gap(phone.converse(), "March 14th 1948.") < 0.2


def test_a_caller_who_goes_on_just_as_a_slow_reply_begins_is_heard_afresh(phone):
    phone.converse(BOOK).talk("My name is…")
    phone.wait(1.8)
    assert phone.is_speaking
    phone.talk("Ruth Alvarez.")
    phone.listen()
    assert (phone.state.asking.name, phone.happenings.count("cut_in_too_soon")) == ("birth_date", 1)


def test_however_final_a_yes_sounds_a_booking_waits_for_a_but(phone):
    phone.converse(*TO_THE_OFFER).talk("Yes.")
    phone.wait(0.25)
    phone.talk("but make it Friday.")
    phone.listen()
    assert (jobs(phone, BookVisit), phone.state.asking.name) == ([], "slot")


def test_a_reply_begins_with_rendered_words_while_the_rest_is_being_made(phone):
    phone.converse(BOOK, RUTH[0]).voice_works = False
    assert reply_gap(phone, "March 14th 1948.") < 0.2
    assert not any(text.startswith("I have") for text, _ in phone.voiced)


def test_a_hold_that_begins_in_mid_word_does_not_stall_the_next_answer(phone):
    phone.converse(BOOK).leg.say("Ruth Alvarez thank you for holding")
    phone.wait(0.58)
    phone.leg.signal(LegSignal.HELD)
    phone.wait(4)
    phone.leg.signal(LegSignal.RESUMED)
    phone.wait(1)
    assert reply_gap(phone, "Ruth Alvarez.") < 2


def test_a_queued_event_waits_for_the_task_and_a_critical_one_takes_the_next_turn(phone):
    phone.converse(*TO_THE_OFFER[:-1])
    call_id = phone.state.call_id
    phone.board.on_listener_events(
        call_id, [ListenerEvent("a", EventPriority.QUEUED, "fall", say="That is noted.")] * 2
    )
    assert "That is noted" not in " ".join(phone.converse(TO_THE_OFFER[-1]).said())
    assert phone.converse("Yes").said()[-1].endswith("That is noted. Is there anything else?")
    phone.board.on_listener_events(
        call_id, [ListenerEvent("b", EventPriority.CRITICAL, "dose_mismatch", is_urgent=True)]
    )
    phone.wait(1)
    assert not phone.leg.referred_to
    phone.hear(phone.leg, "No thank you")
    phone.wait(1)
    assert phone.leg.referred_to == ["sip:nurse@127.0.0.1:5070"]


def test_a_surname_that_is_written_as_other_words_is_read_back_so(phone):
    phone.converse(BOOK, "It's Linda. New in.", "Linda new in", "November 23rd 1975")
    assert "I have Linda New In" in phone.said()[-1]


@pytest.mark.parametrize(("turns", "least_s", "most_s"), [(1, 2.9, 3.3), (4, 1.1, 1.5)])
def test_a_slow_second_recogniser_is_waited_for_longer_after_a_name(
    phone, monkeypatch, turns, least_s, most_s
):
    phone.converse(*TO_THE_OFFER[:turns])
    monkeypatch.setattr(Backlog, "_due_segment", lambda *_: None)
    assert least_s < reply_gap(phone, TO_THE_OFFER[turns] + ".") < most_s


def test_a_likely_yes_over_an_offer_that_is_yet_to_be_heard_books_nothing(phone):
    phone.converse(*TO_THE_OFFER[:-1]).talk(TO_THE_OFFER[-1])
    phone.until(lambda: phone.is_speaking)
    phone.wait(1)
    shares = {"Yet.": 0.16, "Yes.": 0.3, "Yeah.": 0.28, "Yep.": 0.26}
    rivals = tuple(Hypothesis(*each) for each in shares.items())
    heard = Transcript("Yet.", hypotheses=rivals)
    stream = phone.board.sessions[0].stream
    accept = stream.accept
    stream.accept = lambda request, _: accept(request, heard)
    phone.converse_over("Yes.")
    assert not jobs(phone, BookVisit)
