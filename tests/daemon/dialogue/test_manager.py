import pickle
from datetime import datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from clinicline.daemon.settings.assistant import FlowSettings
from tests.support.chat import RUTH

BOOK = "I'd like to book a visit"
BOOKING = (BOOK, *RUTH, "My knee", "Thursday at 10 am", "Yes")


@pytest.mark.parametrize("turns", range(len(BOOKING) + 1))
def test_an_emergency_ends_the_dialogue_at_any_turn(practice, turns):
    chat = practice.call(*BOOKING[:turns], "Yes, and I have crushing chest pain")
    assert chat.outcome == "emergency_transfer"
    assert len(practice.visits()) == (turns == len(BOOKING))


@pytest.mark.parametrize("turns", range(len(BOOKING) + 1))
def test_a_person_can_be_had_at_any_turn(practice, turns):
    chat = practice.call(*BOOKING[:turns], "Let me talk to a person")
    if not chat.event("verified") and turns < 3:
        chat.say("No")
    assert chat.transfer == ("staff_transfer", "asked_for_person")


def test_a_no_to_the_safety_question_goes_back_to_the_request(practice):
    chat = practice.call("I'd like to book a visit, about my chest pain")
    assert chat.asking == "triage"
    assert chat.say("No").asking == "name"


@pytest.mark.parametrize(
    ("text", "outcome", "reason"),
    [
        ("Can I take ibuprofen with my warfarin?", "nurse_transfer", "clinical_question"),
        (
            "This is Walgreens pharmacy about a prescription",
            "staff_transfer",
            "professional_caller",
        ),
    ],
)
def test_calls_that_are_for_people_skip_verification(practice, text, outcome, reason):
    assert practice.call(text, "No").transfer == (outcome, reason)


def test_a_refill_is_read_back_and_sent_to_the_nurse_never_approved(practice):
    chat = practice.call("I need a refill", *RUTH, "Lysinopril")
    assert (chat.asking, "lisinopril" in chat.reply, chat.notes) == ("confirm", True, [])
    note = chat.say("Yes").notes[0].summary
    assert (note["to"], note["fields"]) == ("nurse", {"medication": "lisinopril"})
    assert "who will review it" in chat.reply


def test_one_call_holds_several_requests(practice):
    chat = practice.call("I need to book a physical and also refill my metformin", *RUTH)
    chat.say("Friday at 9 am", "Yes", "Yes")
    assert (practice.visits(), chat.event("request")["flow"]) == (["Fri 05 09:00"], "refill")


def test_a_message(practice):
    chat = practice.call("I'd like to leave a message", "Ann Lee", "Yes", "The form is signed")
    chat.say("two oh two, five five five, oh one double four", "Yes", "No")
    assert chat.outcome == "message_taken"
    assert chat.notes[0].summary["fields"] == {
        "caller_name": "Ann Lee",
        "message": "The form is signed",
        "phone": "202-555-0144",
    }


def test_a_new_patient_and_an_intake_follow_their_templates(practice):
    chat = practice.call("I'd like to register as a new patient", "Ann Lee", "Yes", "May 1 1950")
    chat.say("Yes", "202 555 0144", "Yes", "Aetna", "A check-up")
    assert chat.notes[0].summary["fields"]["born"] == "1950-05-01"
    chat = practice.call("I want to do my pre-visit questionnaire", *RUTH, "My knee", "None")
    fields = chat.say("Sulfa", "No").notes[0].summary["fields"]
    assert (fields["allergies"], fields["insurance_changed"]) == ("Sulfa", False)


def test_a_question_is_answered_in_the_clinics_words_and_the_booking_goes_on(practice):
    chat = practice.call(BOOK, *RUTH, "My knee", "Wait, where do I park?")
    assert chat.event("answered")["heading"] == "Parking"
    assert "Parking is free in the lot behind the building" in chat.reply
    assert chat.asking == "date"


def test_a_question_with_no_passage_gets_no_answer_and_an_offer_of_staff(practice):
    chat = practice.call("Do you sell crutches?")
    assert chat.reply.startswith("I do not have the answer")
    assert not chat.event("answered")
    assert chat.say("Yes please", "No").transfer == ("staff_transfer", "question_not_answered")


def test_repeat_and_slower_say_it_again_and_change_nothing(practice):
    chat = practice.call(*BOOKING[:-1])
    offer = chat.reply
    assert chat.say("Could you repeat that?").reply == offer
    assert chat.say("Slower, please").reply == offer
    assert chat.call.state.slow
    assert chat.say("Yes").event("booked")


def test_clarifications_are_limited(practice):
    chat = practice.call(BOOK, *RUTH, "My knee", "Purple", "Purple", "Purple")
    assert chat.transfer == ("staff_transfer", "not_understood")


def test_a_hand_off_holds_who_what_and_why(practice):
    note = practice.booked().say("Can I speak to someone?").notes[0].summary
    assert (note["who"]["patient"], note["who"]["verified"]) == ("Ruth Alvarez", True)
    assert note["wants"] == [BOOK, "Can I speak to someone?"]
    assert note["done"][0].startswith("booked Thursday")
    assert note["fields"]["reason"] in ("My knee", "knee")
    assert note["reason"] == "asked_for_person"


def test_a_flow_that_is_off_goes_to_staff(practice_with):
    assert practice_with(flows={"book": False}).call(BOOK, "No").transfer == (
        "staff_transfer",
        "book",
    )
    all_off = practice_with(flows=dict.fromkeys(FlowSettings.model_fields, False))
    assert all_off.call("Where do I park?").outcome == "staff_transfer"


def test_out_of_hours_a_message_is_taken_but_a_critical_result_is_never_one(practice_with):
    practice = practice_with(desk={"answers_after_hours": False})
    night = datetime.fromisoformat("2027-03-01T22:00")
    chat = practice.call("Let me talk to a person", now=night)
    assert (chat.outcome, "closed now" in chat.reply) == (None, True)
    chat.say("This is the lab with a critical result")
    assert chat.transfer == ("nurse_transfer", "critical_result")


def test_the_state_stops_growing_in_a_long_call(practice):
    chat = practice.booked()
    sizes = []
    for _ in range(60):
        chat.say("When is my next appointment?")
        sizes.append(len(pickle.dumps(chat.call.state)))
    assert sizes[-1] <= sizes[29] * 1.02


LINES = (
    *BOOKING,
    *("No", "Cancel it", "Move it to Friday", "I need a refill", "Never mind", "For my mother"),
    *("", "{visit} {0}", "What?", "Maria Alvarez", "Leave a message", "202 555 0144", "Later"),
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, len(BOOKING)), st.lists(st.sampled_from(LINES), max_size=12))
def test_in_any_order_every_turn_is_answered_and_nothing_is_done_unverified(practice, turns, lines):
    chat = practice.call()
    for line in (*BOOKING[:turns], *lines):
        if chat.say(line).outcome:
            break
        assert chat.reply
        assert chat.asking
    assert chat.transfer[1] != "fault"
    if not chat.event("verified"):
        assert not any(map(chat.event, ("booked", "cancelled", "rescheduled", "told_visits")))


@pytest.mark.parametrize(
    "text",
    ["This is the lab with a critical result", "This is Quest lab, potassium of 6.9 on a patient"],
)
def test_a_critical_result_rings_on_call_with_flows_off_and_within_a_message(practice_with, text):
    off = dict.fromkeys(practice_with().text_calls.snapshot.settings.flows.model_dump(), False)
    message = ("I'd like to leave a message", "Karen Lee", "Yes")
    for chat in (practice_with(flows=off).call(text), practice_with().call(*message, text)):
        assert chat.transfer == ("nurse_transfer", "critical_result")


def test_a_pharmacy_is_not_taken_for_a_patient_who_wants_a_refill(practice):
    chat = practice.call("This is CVS, we need a refill authorization for Ruth Alvarez", "No")
    assert chat.transfer == ("staff_transfer", "professional_caller")


def test_a_typed_0_is_not_taken_for_an_answer(practice):
    assert practice.call("I need an appointment", *RUTH, "0").transfer[1] == "asked_for_person"


def test_the_nurse_gets_what_was_said_about_a_refill_and_its_withdrawal(practice):
    remark = "Metformin, I've been taking double since Easter"
    chat = practice.call("I need a refill", *RUTH, remark, "Yes", "Never mind, cancel that refill")
    filed, withdrawn = chat.notes
    assert remark in filed.summary["wants"]
    assert (withdrawn.id, withdrawn.summary["reason"]) == (filed.id, "withdrawn")


@pytest.mark.parametrize(
    ("lines", "outcome"),
    [
        (("I need an appointment", *RUTH, "To go over my lab results"), None),
        (("Can I make an appointment to discuss my test results?",), None),
        (
            ("Book a visit to review my results. Should I stop my pills?", "No"),
            "nurse_transfer",
        ),
        (("I'm calling about my test results",), None),
        (
            ("i've been dizzy since friday should i be worried", "No"),
            "nurse_transfer",
        ),
        (
            ("i keep getting headaches can i take more of my pills", "No"),
            "nurse_transfer",
        ),
    ],
)
def test_results_can_be_a_reason_to_visit_and_a_question_needs_no_mark(practice, lines, outcome):
    assert practice.call(*lines).call.outcome == outcome


def test_a_clinical_message_is_for_the_nurse_and_its_number_is_not_asked_again(practice):
    message = "Should I stop my warfarin before my surgery? Call me at 202 555 0110"
    chat = practice.call("I'd like to leave a message", "Ruth Alvarez", "Yes", message, "Yes")
    note = chat.notes[0].summary
    assert (note["to"], note["fields"]["phone"]) == ("nurse", "202-555-0110")


@pytest.mark.parametrize(
    ("text", "flows"),
    [
        ("I'm a new patient and want an appointment", ["new_patient"]),
        ("I need a refill and an appointment Thursday at 10", ["refill", "book"]),
    ],
)
def test_which_requests_one_sentence_holds(practice, text, flows):
    assert [task["flow"] for task in practice.call(text).state["open"]] == flows


def test_a_caller_who_gets_the_same_passage_twice_running_is_offered_staff(practice):
    question = "Where do I park?"
    assert practice.call(question, "What are your hours?", question).asking == "anything_else"
    chat = practice.call(question, "But where do I park my car?", "Yes please", "No")
    assert chat.transfer == ("staff_transfer", "question_not_answered")


def test_a_caller_who_gets_the_same_reply_again_and_again_gets_a_person(practice):
    chat = practice.call("Tuesday", "Tuesday", "Tuesday")
    assert chat.transfer == ("staff_transfer", "not_understood")
