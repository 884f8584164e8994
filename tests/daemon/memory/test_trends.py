from datetime import timedelta

import pytest

from tests.support.care import check_in
from tests.support.chat import JAMES, MONDAY

FELL = {"falls": "Yes.", "falls_more": "I tripped on the rug. I wasn't hurt."}


def trends(practice):
    return [flag["title"] for flag in practice.store.queue.trends("demo-james")]


def tells(practice, day, words):
    practice.call(
        "When is my next visit?", *JAMES, words, now=MONDAY + timedelta(day)
    ).call.hang_up()


@pytest.mark.parametrize(("week", "flagged"), [(12, ["Trend: 2 falls in 90 days"]), (13, [])])
def test_a_second_fall_is_a_trend_only_within_90_days(practice, week, flagged):
    check_in(practice, **FELL)
    check_in(practice, week, **FELL)
    assert trends(practice) == flagged


def test_a_fall_that_is_told_again_is_not_a_second_one(practice):
    check_in(practice, **FELL)
    check_in(practice, 1, falls="No, not since I fell on the rug.")
    tells(practice, 9, "I am still sore from that fall I told you about.")
    assert trends(practice) == []


def test_falls_told_on_calls_to_the_clinic_count_with_evidence_from_each(practice):
    tells(practice, 0, first := "I fell in the kitchen yesterday.")
    tells(practice, 30, second := "I tripped and fell on the porch this morning.")
    (flag,) = practice.store.queue.trends("demo-james")
    assert [line["text"] for line in flag["evidence"]] == [first, second]


@pytest.mark.parametrize(
    ("days", "is_rising"), [([0, 1, 2, 3], True), ([0, 0, 3, 0], False), ([2, 2, 2, 2], False)]
)
def test_missed_doses_must_rise(practice, days, is_rising):
    for week, missed in enumerate(days):
        check_in(practice, week, medications=f"Yes, {missed} days." if missed else "No.")
    assert trends(practice) == (["Trend: missed doses are rising"] if is_rising else [])


def test_a_symptom_on_three_calls_running_is_one_flag_however_long_it_lasts(practice):
    check_in(practice, feeling="My knee has been aching.")
    tells(practice, 3, "No, that is all.")
    check_in(practice, 1, topic="Yes.")
    assert trends(practice) == []
    check_in(practice, 2, topic="Yes.")
    (flag,) = practice.store.queue.trends("demo-james")
    with practice.store.queue.holding(flag["id"]) as held:
        held.close("joy", "approved")
    check_in(practice, 3, topic="Yes.")
    (flag,) = practice.store.queue.trends("demo-james")
    assert (flag["title"], flag["closed_by"]) == ("Trend: knee pain on three calls running", "joy")


def test_a_call_without_the_symptom_breaks_the_run(practice):
    for week, feeling in enumerate(["I feel tired.", "I feel tired.", "Fine.", "I feel tired."]):
        check_in(practice, week, feeling=feeling, topic="No, the tiredness has gone.")
    assert trends(practice) == []
