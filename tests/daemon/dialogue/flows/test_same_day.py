"""Same-day complaints in typed calls, with triage's rules and without its classifier."""

import dataclasses
from datetime import date

import pytest

from clinicline.daemon.dialogue.jobs import BookVisit, FindOpening, JobFailed
from clinicline.daemon.practice.interface import Write
from tests.support.care import answer, verified
from tests.support.chat import JAMES, MONDAY, RUTH, hears

UTI = "I think I have a UTI, can somebody see me today?"
NET = "If a fever, vomiting or back pain starts, call us back right away."
INVITATION = "If you would like a visit"
OLIVER = ("Oliver Sharma", "February 8th, 2021", "Yes", "Priya Sharma")


@pytest.fixture
def clinic_of(practice_with):
    def build(**sections):
        practice = practice_with(**sections)
        practice.text_calls.classifier = None
        return practice

    return build


@pytest.fixture
def clinic(clinic_of):
    return clinic_of()


def intercept(monkeypatch, clinic, job_type, outcome):
    """`outcome` is given each job of that type, and the real way of doing it."""
    office = type(clinic.back_office)
    do = office.do

    def instead(self, job):
        if isinstance(job, job_type):
            return outcome(job, lambda job: do(self, job))
        return do(self, job)

    monkeypatch.setattr(office, "do", instead)


def assert_calmly_with_the_nurse(chat, reason):
    assert chat.transfer == ("nurse_transfer", reason)
    assert "911" not in chat.reply
    assert "advice" not in chat.reply
    assert not chat.event("urgent")


def test_it_is_booked_today_after_its_question_and_ends_with_the_safety_net(clinic):
    chat = clinic.call(UTI, "No", *JAMES, "Yes")
    assert chat.questions == ["triage", "name", "birth_date", "confirm", "slot", "anything_else"]
    booked = chat.event("booked")
    assert (booked["start"][:10], booked["visit_type"]) == ("2027-03-01", "sick")
    assert booked["reason"] in ("UTI", "a UTI")
    assert chat.reply.index("You are booked") < chat.reply.index(NET)
    assert chat.say("No thanks, I hope this UTI clears up. Goodbye").outcome == "completed"
    assert chat.everything.count(NET) == 1


@pytest.mark.parametrize(
    "opening", ["My son keeps pulling at his ear", "My 6 year old has an earache"]
)
def test_a_childs_complaint_is_booked_for_the_child(clinic, opening):
    chat = clinic.call(opening, "No")
    assert "the patient's" in chat.reply
    assert chat.say(*OLIVER, "Yes").event("booked")["patient_id"] == "demo-oliver"


def test_a_complaint_given_as_the_reason_is_asked_about_and_needs_no_day(clinic):
    chat = clinic.call("I'd like to book a visit", *JAMES, "I twisted my ankle on Saturday", "No")
    assert chat.questions[-3:] == ["reason", "triage", "slot"]
    assert chat.event("offered")["start"].startswith("2027-03-01")


def test_a_reason_that_is_a_childs_turns_the_booking_to_the_child(clinic):
    priya = ("I need an appointment", "Priya Sharma", "September 9 1988", "Yes")
    chat = clinic.call(*priya, "He keeps tugging at his ear", "No", *OLIVER[:3], "Yes")
    assert chat.event("booked")["patient_id"] == "demo-oliver"


def test_each_of_two_complaints_has_its_question(clinic):
    chat = clinic.call("I have a sore throat and a fever", "No", "No")
    assert chat.questions == ["triage", "triage", "name"]


@pytest.mark.parametrize(
    ("answers", "reason"),
    [
        (["Yes"], "red_flag"),
        (["1"], "red_flag"),
        (["No, just a bit of a fever"], "red_flag"),
        (["No", "Oh, and my back hurts as well"], "red_flag"),
        (["No", *JAMES, "Yes", "Oh, and I do have a fever"], "red_flag"),
        (["Bananas", "Yes"], "red_flag"),
        (["Bananas", "Bananas"], "red_flag_unanswered"),
    ],
)
def test_anything_but_a_clear_no_is_urgent(clinic, answers, reason):
    chat = clinic.call(UTI, *answers)
    assert chat.transfer == ("nurse_transfer", reason)
    assert chat.event("urgent")
    assert UTI in chat.event("handoff")["wants"]
    assert chat.event("handoff")["fields"]["red flag for urinary"] != "no"


def test_a_red_flag_that_is_volunteered_is_not_asked_about_and_a_denied_one_is(clinic):
    assert clinic.call("I have a UTI and chills").transfer == ("nurse_transfer", "red_flag")
    assert clinic.call("I have a UTI, no fever or back pain").asking == "triage"


def test_an_unclear_answer_is_asked_again_with_the_keypad(clinic):
    chat = clinic.call(UTI, "Bananas")
    assert (chat.asking, "press 1" in chat.reply) == ("triage", True)
    assert chat.say("2").asking == "name"


def test_a_no_that_may_have_been_a_yes_is_asked_again(clinic):
    reply, _ = hears(clinic, clinic.call(UTI), {"No.": 0.7, "Yeah.": 0.3})
    assert "press 1" in reply


def test_the_question_can_be_repeated(clinic):
    chat = clinic.call(UTI, "Can you repeat that?", "Can you repeat that?", "No")
    assert chat.asking == "name"


def test_a_young_baby_goes_to_the_nurse(clinic, monkeypatch):
    practice = type(clinic.job_runner.practice)
    born_on = practice.patients_born
    born = date(2027, 1, 20)

    def as_a_baby(self, _day):
        return [dataclasses.replace(p, birth_date=born) for p in born_on(self, date(2021, 2, 8))]

    monkeypatch.setattr(practice, "patients_born", as_a_baby)
    chat = clinic.call("My son has a fever", "No", OLIVER[0], "January 20th, 2027", *OLIVER[2:])
    assert chat.transfer == ("nurse_transfer", "too_young")


def test_another_provider_is_offered_when_the_one_asked_for_has_nothing(clinic, monkeypatch):
    def without_miller(job, do):
        others = tuple(name for name in job.search.providers if name != "miller")
        return do(FindOpening(dataclasses.replace(job.search, providers=others)))

    intercept(monkeypatch, clinic, FindOpening, without_miller)
    chat = clinic.call("I have a UTI, can I see Dr. Miller today?", "No", *JAMES)
    offered = chat.event("offered")
    assert (offered["start"][:10], offered["provider"]) == ("2027-03-01", "okafor")


@pytest.mark.parametrize("now", [MONDAY.replace(hour=16, minute=30), MONDAY.replace(day=6)])
def test_with_no_opening_today_it_goes_to_the_nurse(clinic, now):
    assert_calmly_with_the_nurse(clinic.call(UTI, "No", *JAMES, now=now), "no_opening")


def test_a_schedule_that_is_not_real_sends_it_to_the_nurse(clinic_of):
    chat = clinic_of(practice={"schedule_is_real": False}).call(UTI, "No", *JAMES)
    assert_calmly_with_the_nurse(chat, "schedule_not_real")


def test_a_clinic_that_does_not_book_still_asks_the_question(clinic_of):
    assert_calmly_with_the_nurse(clinic_of(flows={"book": False}).call(UTI, "No"), "book")


def test_a_new_patient_goes_to_the_nurse(clinic):
    chat = clinic.call("I'm a new patient and I have a UTI", "No")
    assert_calmly_with_the_nurse(chat, "new_patient")


def test_a_caller_who_cannot_be_verified_goes_to_the_nurse(clinic):
    stranger = ("Pat Nobody", "May 1st, 1970", "Yes")
    assert_calmly_with_the_nurse(clinic.call(UTI, "No", *stranger, *stranger), "not_verified")


@pytest.mark.parametrize(
    ("trouble", "reason"), [("", "schedule_unavailable"), ("down", "ehr_down")]
)
def test_a_schedule_that_is_down_sends_it_to_the_nurse(clinic, monkeypatch, trouble, reason):
    def fail(_job, _do):
        raise JobFailed("no answer", trouble)

    intercept(monkeypatch, clinic, FindOpening, fail)
    assert_calmly_with_the_nurse(clinic.call(UTI, "No", *JAMES), reason)


@pytest.mark.parametrize("result", [Write.REFUSED, Write.UNKNOWN])
def test_a_booking_that_fails_goes_to_the_nurse(clinic, monkeypatch, result):
    intercept(monkeypatch, clinic, BookVisit, lambda _job, _do: result)
    chat = clinic.call(UTI, "No", *JAMES, "Yes")
    assert_calmly_with_the_nurse(chat, f"write_{result}")
    assert bool(chat.event("request")) == (result is Write.UNKNOWN)


@pytest.mark.parametrize(
    "lines",
    [
        ("I've had a UTI since Friday, can I come in on Thursday?", "No", *JAMES),
        (UTI, "No. Could I come on Thursday?", *JAMES),
        (UTI, "No", *JAMES, "No, I'd rather come on Thursday"),
        (UTI, "No", *JAMES, "I can't make it today", "Thursday"),
    ],
)
def test_a_caller_who_wants_another_day_gets_it_and_the_safety_net(clinic, lines):
    chat = clinic.call(*lines, "Yes")
    assert chat.event("booked")["start"].startswith("2027-03-04")
    assert NET in chat.reply


@pytest.mark.parametrize(
    "refusal",
    [["No, I'll wait and see"], ["No", "No thanks"], ["Never mind"], ["No", "No thanks, goodbye"]],
)
def test_a_caller_who_turns_it_down_hears_the_safety_net(clinic, refusal):
    chat = clinic.call(UTI, "No", *JAMES, *refusal)
    assert (NET in chat.reply, clinic.visits("james")) == (True, [])
    assert chat.outcome in (None, "completed")


def test_a_second_complaint_is_asked_about_and_books_no_second_visit(clinic):
    chat = clinic.call(UTI, "No", *JAMES, "Yes", "Oh and I have a sore throat too", "No")
    assert chat.questions[-2:] == ["triage", "anything_else"]
    assert len(clinic.visits("james")) == 1


def test_a_cancellation_is_finished_first_and_then_a_visit_is_only_suggested(clinic):
    clinic.booked(who=JAMES)
    chat = clinic.call("I need to cancel my appointment, I have a UTI", *JAMES, "Yes")
    assert (bool(chat.event("cancelled")), "triage" in chat.questions) == (True, False)
    assert INVITATION in chat.reply
    assert NET in chat.reply
    assert chat.say("No, I don't need an appointment").outcome == "completed"


def test_a_suggested_visit_can_be_taken_up(clinic):
    chat = clinic.call("I need a refill of amlodipine, and I have a UTI", *JAMES, "Yes")
    assert chat.event("request")["flow"] == "refill"
    assert chat.say("Yes please", "No", "Yes").event("booked")["start"].startswith("2027-03-01")


def test_a_question_about_the_practice_is_answered(clinic):
    chat = clinic.call("I have a UTI. What are your opening hours?")
    assert (bool(chat.event("answered")), chat.asking != "triage") == (True, True)


@pytest.mark.parametrize(
    "words",
    [
        "Do I need antibiotics for a UTI?",
        "What can I give my son for his earache?",
        "I have an earache, can I talk to the nurse",
    ],
)
def test_a_request_for_advice_still_goes_to_the_nurse(clinic, words):
    assert clinic.call(words).transfer == ("nurse_transfer", "clinical_question")


def test_zero_still_reaches_the_desk(clinic):
    assert clinic.call(UTI, "0").transfer == ("staff_transfer", "asked_for_person")


def test_an_emergency_in_the_answer_is_still_an_emergency(clinic):
    assert clinic.call(UTI, "No, but I can't breathe").outcome == "emergency_transfer"


def test_the_dose_question_is_still_asked(clinic):
    chat = clinic.call("I need a visit, I have diarrhea", "No", *RUTH, "One tablet twice a day")
    assert chat.questions == ["triage", "name", "birth_date", "confirm", "dose", "slot"]


def test_hanging_up_on_the_question_leaves_a_call_back(clinic):
    chat = clinic.call(UTI)
    chat.call.hang_up()
    assert [record.reason for record in chat.call.records] == ["hung_up_after_symptom"]


def test_a_care_call_offers_a_visit(clinic):
    chat = answer(verified(clinic), until="offer_help", feeling="Not great, I think I have a UTI.")
    chat.say("Yes", "No", "Yes")
    assert chat.event("booked")["start"].startswith("2027-03-01")
    assert NET in chat.reply


def test_a_care_call_whose_offer_is_refused_still_says_the_safety_net(clinic):
    chat = answer(verified(clinic), feeling="Not great, I think I have a UTI.")
    assert (chat.everything.count(NET), chat.event("booked")) == (1, None)


def test_a_red_flag_that_came_with_the_request_counts(clinic):
    chat = clinic.call("I'm pregnant and I'd like to book an appointment", *RUTH, UTI)
    assert chat.outcome == "nurse_transfer"
