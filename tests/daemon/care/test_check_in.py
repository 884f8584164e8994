import pytest

from clinicline.config import SHIPPED, ConfigError
from clinicline.daemon.dialogue.nlu import check_in_answers
from clinicline.daemon.settings.content.care import load_care_script
from tests.support.care import BORN, SETTINGS, answer, check_in, rung, verified
from tests.support.chat import JAMES, MONDAY
from tests.support.webhook import receiving

CARE = load_care_script(SHIPPED / "care.toml")


def note(practice):
    (item,) = (item for item in practice.queue if item["kind"] == "note")
    return item["details"]["fields"]["note"]


def test_it_opens_with_the_clinic_a_number_and_a_way_out_and_nothing_about_health(practice):
    chat = rung(practice, "ruth").say("Yes")
    for words in ("Maple Street Clinic", "automated", "2 0 2, 5 5 5, 0 1 0 0", "press 9", "911"):
        assert words in chat.lines[0]["say"]
    assert chat.asking == "birth_date"
    assert not {"nurse", "1948", "Alvarez"} & set(chat.everything.replace(".", "").split())


def test_a_check_in_asks_of_each_medication_and_drafts_its_note(practice):
    missed = ["No.", "No.", "Yes.", "No, I take it every day."]
    chat = check_in(practice, who="ruth", medications=missed, medications_more="Three, I think.")
    assert chat.questions[1:-1] == [
        "feeling",
        "medications",
        "medications",
        "medications",
        "medications_more",
        "medications",
        "falls",
        "mood",
        "needs",
        "anything_else",
    ]
    assert (chat.outcome, chat.flags) == ("completed", ["missed_doses"])
    assert 'metformin: yes, on 3 of 7 days. "Yes. … Three, I think."' in note(practice)


@pytest.mark.parametrize(
    ("lines", "outcome", "result"),
    [
        (["Please leave a message after the tone."], "voicemail", "voicemail"),
        (["No, this is his wife.", "No, he's not home."], "not_reached", "not_home"),
        (["You have the wrong number."], "not_reached", "wrong_number"),
        (["He passed away last week."], "not_reached", "died"),
        (
            ["Yes", "July 3rd, 1961", "July 2nd, 1962", "May 1st, 1950"],
            "not_reached",
            "not_verified",
        ),
        (["This is a bad time."], "not_reached", "bad_time"),
        (["9"], "opted_out", "opted_out"),
        (["Yes", "Stop."], "opted_out", "opted_out"),
    ],
)
def test_whoever_is_not_verified_hears_nothing_about_health(practice, lines, outcome, result):
    chat = rung(practice).say(*lines)
    assert (chat.outcome, chat.state["care_call"]["result"]) == (outcome, result)
    assert not chat.event("verified")
    assert not any(word in chat.everything for word in ("amlodipine", "feeling", "1961", "visit"))


def test_what_someone_else_said_first_is_flagged_but_is_not_the_patients_record(practice):
    chat = rung(practice).say("No, this is his wife. I had a fall last month.", "Yes")
    answer(chat.say("Hello?", "Speaking.", BORN["james"]))
    (fall,) = (item for item in practice.queue if item["reason"] == "fall")
    assert (fall["patient"], fall["patient_id"], chat.outcome) == (
        "James Carter",
        None,
        "completed",
    )
    assert practice.store.timeline.of("demo-james", ["fall"]) == []


def test_an_unclear_answer_is_asked_once_more_and_then_noted_as_unclear(practice):
    chat = check_in(practice, falls="The weather has been odd.")
    assert chat.questions.count("falls") == 2
    assert "A fall: unclear" in note(practice)
    assert practice.store.timeline.of("demo-james", ["fall", "denied"]) == []


def test_a_visit_and_a_refill_are_arranged_and_the_check_in_goes_on(practice):
    chat = answer(verified(practice), until="medications")
    chat.say("Yes, two days. I ran out, and I need a refill.")
    assert chat.asking == "offer_help"
    answer(chat.say("Yes", "Amlodipine", "Yes"), until="needs")
    chat.say("I'd like to book an appointment.", "My knee", "Thursday at 10 am", "Yes", "No")
    assert (chat.outcome, practice.visits("james")) == ("completed", ["Thu 04 10:00"])
    assert {"refill", "missed_doses"} <= {item["reason"] for item in practice.queue}


def test_an_account_of_a_visit_elsewhere_books_nothing_unasked(practice):
    chat = check_in(practice, feeling="Fine. I had an appointment with the dentist on Friday.")
    assert (chat.outcome, chat.event("intent")) == ("completed", None)


def test_any_other_need_is_flagged_in_their_own_words(practice):
    check_in(practice, needs="Yes.", needs_more="Somebody to fix my porch light.")
    (need,) = (item for item in practice.queue if item["reason"] == "need")
    assert need["evidence"][-1]["text"] == "Somebody to fix my porch light."


def test_the_caregiver_is_told_on_request_and_only_with_consent(practice_with):
    with receiving(200) as outside:
        practice = practice_with(**SETTINGS, notices={"webhook_url": outside.url})
        chat = check_in(practice, who="ruth", needs="Could you let my daughter know we spoke?")
        assert "I have sent Maria a notice." in chat.everything
        check_in(practice, needs="Could you let my son know we spoke?")
    assert [body["to"] for body in outside.bodies] == ["Maria Alvarez"]
    left = [item["patient_id"] for item in practice.queue if item["reason"] == "tell_caregiver"]
    assert left == ["demo-james"]


def test_a_double_dose_told_in_a_check_in_goes_to_the_nurse_at_once(practice):
    twice = "One in the morning and one at night."
    chat = check_in(practice, who="ruth", feeling="I have been a little dizzy.", dose=twice)
    assert chat.transfer == ("nurse_transfer", "excess_dose")


@pytest.mark.parametrize(
    ("lines", "visits", "event"),
    [
        (["Yes, I'll be there."], ["Thu 04 10:00"], "visit_confirmed"),
        (["No.", "Yes", "Friday at 2 pm", "Yes"], ["Fri 05 14:00"], "rescheduled"),
        (["Can we move it to Friday at 2 pm?", "Yes"], ["Fri 05 14:00"], "rescheduled"),
        (["No.", "No.", "Yes"], [], "cancelled"),
    ],
)
def test_a_reminder_is_confirmed_moved_or_cancelled(practice, lines, visits, event):
    practice.booked(who=JAMES)
    (visit,) = practice.job_runner.practice.appointments("demo-james", MONDAY)
    chat = verified(practice, visit=visit).say(*lines, "No")
    assert (chat.outcome, practice.visits("james")) == ("completed", visits)
    assert chat.event(event)


@pytest.mark.parametrize(
    ("question", "text", "meant"),
    [
        ("falls", "I've been fine.", ""),
        ("falls", "No, I nearly fell but I caught myself.", "no"),
        ("falls", "Well, I fell in the kitchen.", "yes"),
        ("falls", "No. Well, I fell on Tuesday.", ""),
        ("falls", "I have not.", "no"),
        ("medications", "I have taken them all.", "no"),
        ("medications", "Yes, I take it every day.", ""),
        ("medications", "I haven't missed any.", "no"),
        ("topic", "It hasn't gone.", "yes"),
        ("topic", "No better.", "yes"),
        ("topic", "It's all cleared up.", "no"),
    ],
)
def test_an_answer_that_could_mean_either_means_neither(question, text, meant):
    assert check_in_answers.yes_or_no(CARE, question, text) == meant


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        ("Our number is {call_back}. In", "In", r"say.notices: it must have"),
        ("with a message for {first_name}", "about your {drug}", r"say.voicemail: \{drug\}"),
        ('"falls", "mood"', '"trips", "mood"', r"no \[question.trips\]"),
    ],
)
def test_an_edit_that_drops_a_notice_or_puts_health_in_a_voicemail_is_refused(
    tmp_path, old, new, why
):
    path = tmp_path / "care.toml"
    path.write_text((SHIPPED / "care.toml").read_text().replace(old, new))
    with pytest.raises(ConfigError, match=why):
        load_care_script(path)
