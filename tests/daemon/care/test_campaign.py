"""Which patients are rung, when, and what each result leads to."""

from datetime import date, timedelta

import pytest

from clinicline.daemon.care import overview
from clinicline.daemon.care.enrolment import CareError, read_form
from clinicline.daemon.outbound.scheduler import CallScheduler
from tests.support.care import NINE, SETTINGS, calls_over, enrol, finishes, rings_out, times
from tests.support.chat import JAMES, Chat


def titles(practice):
    return [item["title"] for item in practice.queue if item["kind"] == "task"]


def test_a_patient_who_answers_is_rung_at_their_cadence(practice):
    enrol(practice, cadence="every 2 weeks")
    assert times(calls_over(practice, 16, lambda _: finishes)) == ["Mon 01 09", "Mon 15 09"]


@pytest.mark.parametrize("lacks", ["voice_consent", "care_consent"])
def test_nothing_is_dialled_without_both_consents(practice, lacks):
    enrol(practice, **{lacks: None})
    assert calls_over(practice, 2) == []
    assert practice.back_office.enroller.obstacle("demo-james").startswith("no consent")


def test_consent_is_for_one_number(practice):
    enrol(practice)
    enrol(practice, number="202-555-0150", voice_consent=None)
    assert calls_over(practice, 2) == []


def test_no_answers_try_other_times_keep_to_the_caps_and_end_in_a_nurses_task(practice):
    enrol(practice, cadence="daily")
    assert times(calls_over(practice, 7)) == ["Mon 01 09", "Tue 02 11", "Wed 03 13"]
    assert titles(practice) == ["Not reached on 3 care calls running"]


def test_two_patients_at_one_number_share_its_caps(practice):
    enrol(practice)
    enrol(practice, "ruth")
    placed = calls_over(practice, 7)
    assert len(placed) == len({now.date() for now, _ in placed}) == 3


def test_the_hours_hold_by_the_patients_clock_too(practice):
    enrol(practice, timezone="America/New_York")
    assert times(calls_over(practice, 1)) == ["Mon 01 14"]


def test_it_learns_when_they_pick_up_and_which_opening_they_stay_for(practice):
    def talk(chat):
        if "good day" in chat.reply:
            finishes(chat)

    enrol(practice)
    placed = calls_over(practice, 20, lambda now: talk if now.hour in (11, 12) else None)
    assert [(now.hour, order.opening) for now, order in placed[-2:]] == [(11, "warm")] * 2
    learnt = overview.detail(practice.back_office.enroller, "demo-james")
    assert (learnt["picks_up"][0]["name"], learnt["finishes"][0]["name"]) == (
        "late morning",
        "warm",
    )


@pytest.mark.parametrize("words", ["Stop calling me.", "Stop calling me, I can't breathe."])
def test_a_stop_ends_every_call_to_that_number_even_if_triage_took_the_turn(practice, words):
    enrol(practice)
    enrol(practice, "ruth")
    practice.booked(who=JAMES)
    assert len(calls_over(practice, 15, lambda _: lambda chat: chat.say(words))) == 1
    assert "Asked not to be called" in titles(practice)


def test_a_stop_is_honoured_on_a_call_to_the_clinic_and_an_old_sheet_does_not_undo_it(practice):
    enrol(practice)
    call = practice.text_calls.call(practice.job_runner, None)
    call.state.caller_id = "+12025550111"
    assert "will stop" in Chat(call).say("Please stop calling me.").reply
    today = practice.back_office.enroller.today
    assert "that stands" in enrol(practice, in_person=False, voice_consent=today)[0]
    assert calls_over(practice, 1) == []
    enrol(practice, voice_consent=today)
    call.hang_up()
    assert len(calls_over(practice, 1)) == 1


@pytest.mark.parametrize(
    ("words", "obstacle"),
    [("Wrong number.", "no consent"), ("He's in the hospital.", "paused"), ("He died.", "paused")],
)
def test_some_answers_end_the_tries_and_tell_the_nurse(practice, words, obstacle):
    enrol(practice)
    assert len(calls_over(practice, 9, lambda _: lambda chat: chat.say(words))) == 1
    assert practice.back_office.enroller.obstacle("demo-james").startswith(obstacle)
    assert len(titles(practice)) == 1


def test_a_reminder_needs_only_consent_to_calls_and_comes_once(practice):
    practice.booked(who=JAMES)
    practice.booked("Thursday at 11 am")
    enrol(practice, care_consent=None, practitioner="")
    placed = calls_over(practice, 5, lambda _: lambda chat: chat.say("Yes", JAMES[1], "Yes", "No"))
    assert [(f"{now:%a}", order.patient.id) for now, order in placed] == [("Tue", "demo-james")]
    assert [call["result"] for call in practice.store.care.reminders(5)] == ["confirmed"]


def test_a_mondays_visit_is_told_of_before_the_weekend_and_a_cancelled_one_never(practice):
    practice.booked("March 8th at 9 am", JAMES)
    enrol(practice, care_consent=None, practitioner="")
    practice.back_office.care_campaign.plan(friday := NINE + timedelta(4))
    assert len(practice.store.care.due(friday)) == 1
    practice.call("Cancel my visit", *JAMES, "Yes")
    assert calls_over(practice, 4, start=friday) == []


def test_a_blocked_number_is_not_dialled_and_the_nurse_is_told(practice):
    enrol(practice)
    practice.store.dials.set_number("202-555-0111", blocked_by="kim")
    assert (calls_over(practice, 3), titles(practice)) == ([], ["A care call could not be placed"])


def test_two_nodes_place_one_call_and_a_claim_that_lapses_is_tried_again(
    practice_with, tmp_path, database_url
):
    practice = practice_with(tmp_path, **SETTINGS, store={"url": database_url})
    enrol(practice)
    other = CallScheduler(practice.back_office.care_campaign)
    assert practice.back_office.care_scheduler.claim_next(NINE)
    assert not other.claim_next(NINE)
    practice.back_office.care_scheduler.settle(NINE + timedelta(minutes=3))
    order = other.claim_next(tomorrow := NINE + timedelta(1))
    rings_out(practice, order, tomorrow)
    practice.back_office.care_scheduler.settle(tomorrow)
    results = [call["result"] for call in practice.store.care.of("demo-james")]
    assert results == ["", "no_answer", "interrupted"]
    practice.store.close()


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ({"number": "911"}, "emergency number"),
        ({"number": "555-0111"}, "all ten digits"),
        ({"patient": "demo-ethan"}, "under 18"),
        ({"patient": "demo-sofia"}, "confidential"),
        ({"cadence": "biweekly"}, "two things"),
        ({"template": "long"}, "standard, short"),
        ({"practitioner": ""}, "supervising practitioner"),
        ({"care_consent": date(2199, 1, 1)}, "not a day"),
    ],
)
def test_an_enrolment_that_is_wrong_says_why_and_saves_nothing(practice, changes, why):
    with pytest.raises(CareError, match=why):
        enrol(practice, **changes)
    assert (practice.store.care.enrolments(), practice.store.consents.numbers()) == ([], {})


@pytest.mark.parametrize(
    ("cadence", "days"), [("Weekly", 7), ("10", 10), ("every other week", 14), ("once a month", 30)]
)
def test_a_cadence_as_people_write_it(cadence, days):
    assert read_form({"patient": "p", "cadence": cadence}).cadence == days
