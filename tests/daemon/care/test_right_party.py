from datetime import timedelta

import pytest

from tests.daemon.care.test_check_in import CARE
from tests.support.care import BORN, answer, calls_over, check_in, enrol, rung, verified
from tests.support.chat import MONDAY

JAMES = BORN["james"]


@pytest.mark.parametrize(
    "text",
    [
        "Stop calling me.",
        "I don't want these calls anymore.",
        "Take my number off your list.",
        "He is out. Please don't call here again.",
        "Don't ever call me again",
        "I withdraw my consent",
        "Can you people stop calling me",
        "Stop it, stop calling me",
        "My husband said stop calling",
        "Do not call my house again",
        "Don't call her anymore",
        "No more phone calls please",
        "Please do not contact me again",
        "Just leave me alone",
        "I want to cancel these check-in calls",
        "I don't want you to call me anymore",
        "I wish you'd stop bothering me",
        "My daughter says to stop calling me",
    ],
)
def test_these_stop_the_calls(text):
    assert CARE.asks_to_stop(text)


@pytest.mark.parametrize(
    "text",
    [
        "My son stopped calling me.",
        "I wish those telemarketers would stop calling.",
        "Please don't stop calling, I like it.",
        "Don't call before ten.",
        "Don't call my daughter.",
        "Lonely. My children never call.",
        "Don't call an ambulance",
        "I wish my knee would stop bothering me",
        "I didn't want to call the doctor",
        "Get me a list of my medications",
        "Can you get me on the cancellation list",
        "I don't want to miss your calls",
        "I want to opt out of the flu shot",
        "The headaches won't leave me alone",
        "I wish my ears would stop ringing",
        "Can you take me off the waiting list",
        "Don't call me Mrs. Carter, call me Ruth",
    ],
)
def test_these_do_not(text):
    assert not CARE.asks_to_stop(text)


def settled(practice, *lines):
    enrol(practice)
    calls_over(practice, 0.04, lambda _: lambda chat: chat.say(*lines))
    return next(call["result"] for call in practice.store.care.of("demo-james") if call["result"])


@pytest.mark.parametrize(
    ("lines", "result"),
    [
        (["James died last week."], "died"),
        (["James is in the hospital."], "away"),
        (["My husband passed away."], "died"),
        (["Yes", JAMES, "I'm in the hospital right now."], "away"),
        (["Yes", JAMES, "This is his wife. James passed away on Sunday."], "died"),
        (["No, he just passed out on the floor."], "transferred"),
        (["Yes", f"His birthday is {JAMES}, he's out shopping."], "not_home"),
        (["Yes", f"I'm the wife. {JAMES}", "No."], "not_home"),
        (["Yes, but my wife passed away last week."], "hung_up"),
        (["Yes. My wife is in the hospital."], "hung_up"),
        (["Yes, I don't know anybody at that clinic."], "hung_up"),
        (["Yes, sorry I missed your call yesterday."], "hung_up"),
        (["Do you want to leave a message?"], "hung_up"),
    ],
)
def test_news_counts_only_when_it_is_of_the_patient(practice, lines, result):
    assert settled(practice, *lines) == result


def test_someone_who_owns_up_after_the_birth_date_hears_no_more_and_adds_nothing(practice):
    chat = verified(practice).say("My knee hurts.", "This is his daughter by the way.")
    assert (chat.outcome, "visit" in chat.reply) == ("not_reached", False)
    assert practice.store.timeline.of("demo-james") == []
    assert not practice.store.facts.graph("demo-james")[0]


@pytest.mark.parametrize(
    "words",
    [
        "Don't you tell my daughter about this.",
        "Did you tell my daughter?",
        "Please let me know when my daughter can come.",
    ],
)
def test_only_a_request_tells_the_caregiver(practice, words):
    assert not check_in(practice, who="ruth", feeling=[words, "Fine."]).event("tell_caregiver")


@pytest.mark.parametrize(
    ("words", "theirs"),
    [
        ("My husband has a bad cough and his hip hurts. I am fine.", set()),
        ("My husband fell on Tuesday, and my knee hurts.", {"knee"}),
        ("My daughter says I have a dry cough.", {"dry_cough"}),
    ],
)
def test_someone_elses_complaint_is_not_the_patients(practice, words, theirs):
    check_in(practice, who="ruth", feeling=words)
    entries = practice.store.timeline.of("demo-ruth", ["pain", "symptom", "fall"])
    assert {entry["value"] for entry in entries} == theirs


def test_a_need_with_a_not_in_it_is_still_a_need(practice):
    chat = check_in(practice, needs="I can't get to the bathroom anymore, not this week")
    assert "need" in chat.flags


def test_three_check_ins_cut_short_become_one_task(practice):
    enrol(practice)
    calls_over(practice, 25, lambda _: lambda chat: chat.say("Yes", JAMES))
    assert [i["title"] for i in practice.queue if i["reason"] == "care_call"] == [
        "3 check-ins running were cut short"
    ]


def test_a_check_in_that_ends_before_the_question_breaks_no_run(practice):
    for week in (0, 1, 3):
        check_in(practice, week, mood="Low.")
        if week == 1:
            answer(
                verified(practice, now=MONDAY + timedelta(weeks=2)), until="falls"
            ).call.hang_up()
    assert "lasting_low_mood" in {item["reason"] for item in practice.queue}


def test_missed_doses_that_jump_and_then_ease_a_little_are_rising(practice):
    for week, days in enumerate(["", "", "Two weeks.", "Five."]):
        check_in(practice, week, medications="Yes." if days else "No.", medications_more=days)
    assert "missed_doses_rising" in {item["reason"] for item in practice.queue}
    assert [e["amount"] for e in practice.store.timeline.of("demo-james", ["adherence"])] == [
        0,
        0,
        7,
        5,
    ]


def test_a_fall_yesterday_is_new_whatever_else_is_said_of_it(practice):
    check_in(practice, falls="Yes.", falls_more="On the step. Not hurt.")
    words = "I fell in the kitchen yesterday and the fall bruised my arm."
    verified(practice, now=MONDAY + timedelta(weeks=2)).say(words).call.hang_up()
    assert "repeated_falls" in {item["reason"] for item in practice.queue}


def test_a_stranger_who_asks_for_staff_after_hours_is_not_told_the_patients_surname(practice_with):
    practice = practice_with(desk={"answers_after_hours": False})
    chat = rung(practice, now=MONDAY.replace(hour=19)).say("0")
    assert (chat.outcome, "Carter" in chat.everything) == ("not_reached", False)
    assert [item["patient_id"] for item in practice.queue] == [None]
