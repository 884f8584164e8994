"""Turns that say several things at once. Their frames are given, so retraining changes nothing."""

from dataclasses import replace
from datetime import timedelta

import pytest

from clinicline.daemon.dialogue.nlu.frame import Frame, Span
from clinicline.daemon.dialogue.state import Offer
from tests.support.chat import RUTH, hears

TO_AN_OFFER = ("I need a visit for my knee", *RUTH[:2], "Friday")
REFILL = ("I need a refill of lisinopril", *RUTH)


@pytest.fixture
def means(practice, monkeypatch):
    """Gives a text its answer, labels and spans."""
    language = practice.text_calls.language
    read = language.read
    frames = {}
    monkeypatch.setattr(language, "read", lambda text, at: frames.get(text) or read(text, at))

    def give(text, answer="none", labels="", **spans):
        chances = labels if isinstance(labels, dict) else dict.fromkeys(labels.split(), 1)
        tagged = tuple(Span(tag, words) for tag, words in spans.items())
        frames[text] = Frame(chances, {answer: 1}, tagged)
        return text

    return give


def test_a_yes_to_which_they_meant_is_no_yes_to_a_cancellation(practice, means):
    practice.booked()
    muddle = means("About that", labels={"refill": 0.45, "message": 0.35})
    chat = practice.call("Cancel my appointment", *RUTH, muddle)
    assert "Did you mean" in chat.reply
    chat.say(means("Yes. When do you open?", "yes", "ask_hours"))
    assert practice.visits() == ["Thu 04 10:00"]


def test_one_patients_visit_is_not_moved_for_another(practice, means):
    practice.booked(who=("Priya Sharma", "September 9 1988", "Yes"))
    chat = practice.call("Move my appointment", "Priya Sharma", "September 9 1988", "Yes")
    chat.say(means("No, my son's", "no", "reschedule for_other correction", relation="son"))
    chat.say("Oliver Sharma", "February 8 2021", "Yes", "A checkup", "Friday at 9 am", "Yes")
    assert practice.visits("priya") == ["Thu 04 10:00"]


def test_the_time_that_is_picked_stands_beside_a_second_request(practice, means):
    line = means("Yes, 9:30, and one for my son", "yes", "book another for_other", want="9:30")
    practice.call(*TO_AN_OFFER, line)
    assert practice.visits() == ["Fri 05 09:30"]


@pytest.mark.parametrize(
    ("answer", "labels", "spans"),
    [
        ("yes", "reschedule", {"visit": "Thursday"}),
        ("yes", "for_other", {"relation": "son"}),
        ("none", "wait", {"want": "9:30"}),
        ("yes", "ask_visit", {}),
    ],
)
def test_a_yes_beside_a_second_thought_books_nothing(practice, means, answer, labels, spans):
    practice.booked()
    practice.call(*TO_AN_OFFER, means("Well now", answer, labels, **spans))
    assert practice.visits() == ["Thu 04 10:00"]


def test_the_model_alone_cannot_cancel_a_visit(practice, means):
    practice.booked()
    line = means("Right, I want to keep that", "yes")
    practice.call("Cancel my appointment", *RUTH, line, line)
    assert practice.visits() == ["Thu 04 10:00"]


@pytest.mark.parametrize(("answer", "flows"), [("Yes", ["billing"]), ("No", [])])
def test_a_second_request_that_is_only_likely_is_asked_about(practice, means, answer, flows):
    line = means("When am I due in, and that letter", labels={"next_visit": 1, "billing": 0.6})
    chat = practice.call(line, *RUTH)
    assert chat.reply.endswith("Did you also want to ask about a bill?")
    assert [task["flow"] for task in chat.say(answer).state["open"]] == flows


@pytest.mark.parametrize(("text", "answer"), [("Fine if he is in, bye", "yes"), ("Bye?", "none")])
def test_a_call_does_not_end_on_an_offer_that_may_seem_taken(practice, means, text, answer):
    chat = practice.call(*TO_AN_OFFER, means(text, answer, "goodbye"))
    assert (chat.outcome, chat.asking, practice.visits()) == (None, "slot", [])


def test_of_two_visits_on_one_day_only_the_one_named_is_cancelled(practice, means):
    practice.booked("Thursday at 9 am")
    practice.booked("Thursday at 3 pm")
    chat = practice.call("Cancel my appointment", *RUTH)
    chat.say(means("Yes, Thursday at 3", "yes", visit="Thursday at 3"), "Yes")
    assert practice.visits() == ["Thu 04 09:00"]


def test_another_patients_drug_is_not_added_to_this_ones_refill(practice, means):
    line = "Yes, and my husband's warfarin"
    means(line, "yes", "refill another for_other", drug="warfarin", relation="husband")
    chat = practice.call(*REFILL, line)
    assert chat.notes[0].summary["fields"] == {"medication": "lisinopril"}
    assert chat.asking == "name"


def test_only_plain_words_withdraw_a_request_and_only_once(practice, means):
    chat = practice.call(*REFILL, "Yes", means("Oh that is that", labels={"never_mind": 0.7}))
    assert [note.summary["reason"] for note in chat.notes] == ["refill"]
    plain = means("I do not need it now", labels="never_mind")
    chat.say(plain, plain)
    assert [note.summary["reason"] for note in chat.notes] == ["refill", "withdrawn"]


def test_one_drug_can_be_taken_off_a_refill(practice, means):
    chat = practice.call("I need lisinopril and metformin refilled", *RUTH, "Yes")
    chat.say(means("Never mind the metformin", labels="never_mind", drug="metformin"), "Yes")
    assert chat.notes[-1].summary["fields"] == {"medication": "lisinopril"}


def test_a_message_that_ends_in_goodbye_is_still_taken(practice, means):
    message = means("Please have somebody ring me back today, that is all, bye", labels="goodbye")
    chat = practice.call("I'd like to leave a message", "Ann Lee", "Yes", message)
    assert chat.say("202 555 0144", "Yes").notes[0].summary["fields"]["message"] == message


def test_a_wish_for_the_nurse_beside_a_dose_is_kept(practice, means):
    line = means("One a day, and I want the nurse", labels="clinical")
    chat = practice.call("I've been feeling tired and a little dizzy", *RUTH, line)
    assert chat.transfer == ("nurse_transfer", "clinical_question")


@pytest.mark.parametrize("labels", ["ask_hours", {"refill": 0.4, "message": 0.3}])
def test_no_question_keeps_an_excess_from_the_nurse(practice, means, labels):
    line = means("When do you open? I take three warfarin a day.", labels=labels)
    chat = practice.call(line, "Robert Kowalski", "January 30th, 1939", "Yes")
    assert chat.transfer == ("nurse_transfer", "excess_dose")


def test_a_visit_that_was_not_found_is_never_taken_for_one(practice, means):
    chat = practice.call("I'm running ten minutes late", *RUTH)
    chat.say(means("Actually, twenty", labels="correction", late="twenty minutes"))
    assert chat.say("I need a visit for my knee tomorrow").asking == "slot"


def test_a_change_of_mind_about_the_day_moves_the_visit_just_booked(practice, means):
    labels = "correction never_mind"
    line = means("No, make it Friday at 9 am", labels=labels, visit="Friday", want="9 am")
    practice.booked().say(line, "Yes")
    assert practice.visits() == ["Fri 05 09:00"]


def test_a_yes_that_names_only_the_day_takes_its_first_time(practice, means):
    practice.call(*TO_AN_OFFER, means("Friday is grand", "yes", want="Friday"))
    assert practice.visits() == ["Fri 05 08:00"]


def test_a_day_alone_narrows_the_offer_and_books_nothing(practice, means):
    chat = practice.call(*TO_AN_OFFER, means("Friday, hm", want="Friday"))
    assert chat.reply.endswith("Shall I book it?")
    assert practice.visits() == []


def test_a_bare_insurer_answers_the_question_for_one(practice, means):
    opening = means("It needs approving", labels="prior_authorization", drug="Ozempic")
    chat = practice.call(opening, *RUTH, means("Cigna", labels="ask_insurance", insurer="Cigna"))
    assert chat.say("202 555 0144", "Yes").notes[0].summary["fields"]["insurance"] == "Cigna"


def test_a_message_is_taken_from_someone_who_wants_no_call_back(practice, means):
    chat = practice.call("I'd like to leave a message", "Ann Lee", "Yes", "Thank you for the card")
    chat.say(means("She need not ring", "no"))
    assert not chat.notes
    assert "I have not taken a number" in chat.say("She need not ring").reply
    assert chat.notes[0].summary["fields"] == {
        "caller_name": "Ann Lee",
        "message": "Thank you for the card",
    }


def test_a_new_number_is_read_back_and_kept_in_figures(practice):
    number = "Two oh two, five five five, oh one seven four"
    chat = practice.call("I have a new phone number", *RUTH, number)
    assert chat.asking == "confirm"
    assert "202-555-0174" in chat.say("Yes").notes[0].summary["fields"]["new_details"]


def test_a_number_said_within_a_message_is_not_asked_for_again(practice):
    message = "Ring me on two oh two, five five five, oh one seven four"
    chat = practice.call("I'd like to leave a message", "Ann Lee", "Yes", message)
    assert chat.asking == "confirm"
    assert chat.say("Yes").notes[0].summary["fields"]["phone"] == "202-555-0174"


def test_a_doubtful_yes_that_names_a_day_books_nothing(practice, means):
    text = means("Friday, I suppose", want="Friday")
    practice.text_calls.language.read(text, "").answers.update(none=0.4, yes=0.6)
    practice.call(*TO_AN_OFFER, text)
    assert practice.visits() == []


def test_moving_another_visit_leaves_the_one_just_booked(practice, means):
    practice.booked()
    chat = practice.call("I need another visit for my knee", *RUTH[:2], "Friday")
    while len(practice.visits()) < 2:
        chat.say("Yes")
    move = means(
        "Move Thursday's to Monday", labels="reschedule correction", visit="Thursday", want="Monday"
    )
    chat.say(move)
    for _ in range(2):
        chat.say("Yes")
    assert [visit[:3] for visit in practice.visits()] == ["Fri", "Mon"]


def test_giving_up_after_an_answer_ends_the_call(practice, means):
    chat = practice.call("Do you take Kaiser?", means("Oh well, forget it", labels="never_mind"))
    assert chat.reply.endswith("Goodbye.")


def test_a_relative_whose_name_is_the_patients_nickname_is_not_taken_for_the_patient(
    practice, means
):
    opening = means("A visit, my wife's orders", labels="book for_other", relation="wife")
    chat = practice.call(opening, "Robert Kowalski", "January 30th, 1939", "Yes", "Rob Kowalski")
    assert not chat.event("verified")


def test_a_day_when_the_clinic_is_closed_is_not_said_to_be_full(practice):
    chat = practice.call(*TO_AN_OFFER[:-1], "Saturday")
    assert "closed" in chat.reply
    assert chat.asking == "slot"


def test_a_cancellation_tells_of_the_visit_that_remains(practice, means):
    practice.booked()
    practice.call("I need another visit for my knee", *RUTH[:2], "Friday", "Yes")
    assert len(practice.visits()) == 2
    chat = practice.call(means("Drop Thursday", labels="cancel", visit="Thursday"), *RUTH, "Yes")
    assert "You still have another visit. It is Friday" in chat.reply


def test_a_pronoun_for_the_doctor_is_not_another_patient(practice, means):
    chat = practice.call("I need a visit with Dr. Patel for my knee", *RUTH[:2], "Friday")
    chat.say(means("Make it Thursday with her", "no", "for_other", want="Thursday"))
    assert chat.asking == "slot"
    assert not chat.event("another_patient")


def test_a_refill_to_a_new_pharmacy_is_one_request(practice, means):
    opening = means(
        "Lisinopril, and I use Walgreens now",
        labels="update_details refill",
        drug="Lisinopril",
        pharmacy="Walgreens",
    )
    chat = practice.call(opening, *RUTH, "Yes")
    assert "update" not in " ".join(line["say"] for line in chat.lines)
    assert "Walgreens" in str(chat.notes[0].summary["fields"])


@pytest.mark.parametrize("said", ["Wednesday's fine", "Yes, 3:20's good", "The 12th suits"])
def test_a_yes_to_another_time_books_nothing_though_it_is_not_tagged(practice, means, said):
    practice.call(*TO_AN_OFFER, means(said, "yes"))
    assert practice.visits() == []


@pytest.mark.parametrize("said", ["Friday's fine", "Yes, that one", "Eight it is, good afternoon"])
def test_a_yes_to_the_time_on_offer_needs_no_tag(practice, means, said):
    practice.call(*TO_AN_OFFER, means(said, "yes"))
    assert practice.visits() == ["Fri 05 08:00"]


def test_a_garbled_answer_is_no_yes_however_often_it_comes(practice, means):
    garbled = means("Cans in working or later", "yes")
    readings = {garbled: 0.8, means("Cant, working", "no"): 0.2}
    chat = practice.call(*TO_AN_OFFER)
    hears(practice, chat, readings, readings)
    assert practice.visits() == []


def test_a_less_likely_reading_does_not_rule_out_the_time_that_was_taken(practice, means):
    taken = means("Friday at eight, lock it in", "yes", want="Friday at eight")
    blocked = means("Friday at eight, block it in", "yes", **{"not": "Friday at eight"})
    hears(practice, practice.call(*TO_AN_OFFER), {taken: 0.7, blocked: 0.3})
    assert practice.visits() == ["Fri 05 08:00"]


def test_a_question_about_an_opening_is_answered_with_an_offer(practice, means):
    chat = practice.call(*TO_AN_OFFER[:-1])
    chat.say(means("Is Friday open at 11?", labels="ask_hours", want="Friday at 11"))
    assert "Friday, March 5th, at 11 AM" in chat.reply


def test_a_day_that_answers_the_question_needs_no_tag(practice, means):
    chat = practice.call(*TO_AN_OFFER[:-1], means("The date is 5th of March", born="5th of March"))
    assert "Friday, March 5th" in chat.reply


def test_whoever_has_said_which_they_meant_is_not_asked_again(practice, means):
    opening = means("The last one Thursday", labels={"book": 0.5}, visit="Thursday")
    assert practice.call(opening, "Yes").asking == "name"


def test_a_cancellation_for_two_children_goes_on_to_the_second(practice, means):
    opening = means("Cancel for both kids", labels="cancel for_other several", relation="kids")
    chat = practice.call(opening)
    assert "one at a time" in chat.reply
    assert [task.flow for task in chat.call.state.open] == ["cancel", "cancel"]


def test_an_hour_that_both_offers_have_books_neither(practice, means):
    chat = practice.call(*TO_AN_OFFER)
    task = chat.call.state.task
    search, slot = task.offers[0]
    later = replace(slot, start=slot.start + timedelta(3), end=slot.end + timedelta(3))
    task.offers = (task.offers[0], Offer(search, later))
    chat.say(means("I will take 8 AM", "yes", want="8 AM"))
    assert (practice.visits(), chat.reply.endswith("Shall I book it?")) == ([], True)


def test_a_confirmation_that_may_be_a_late_arrival_is_asked_about(practice, means):
    opening = means("There by 9:30", labels={"confirm_visit": 0.95, "running_late": 0.4})
    assert "running late" in practice.call(opening).reply
