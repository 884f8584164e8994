from datetime import date

import pytest
from hypothesis import given, strategies

from clinicline.daemon.care import billing
from tests.support.care import calls_over, enrol, finishes

MARCH = date(2027, 3, 1)
ELIGIBLE = {"conditions": "Hypertension; diabetes", "care_plan": date(2025, 2, 1)}


def spend(practice, minutes, day=MARCH, attested=True):
    entry = {"patient_id": "demo-james", "day": day, "minutes": minutes, "who": "joy"}
    return practice.store.time.add(entry, attested=attested)


def report(practice, month=MARCH):
    clinic = practice.back_office.snapshot.settings.clinic
    return billing.report(practice.store, practice.job_runner.practice, clinic, month)


@pytest.mark.parametrize(
    ("minutes", "is_complex", "units"),
    [
        (19, False, (0, 0, 0, 0)),
        (20, False, (1, 0, 0, 0)),
        (39, False, (1, 0, 0, 0)),
        (40, False, (1, 1, 0, 0)),
        (200, False, (1, 2, 0, 0)),
        (59, True, (1, 1, 0, 0)),
        (60, True, (0, 0, 1, 0)),
        (89, True, (0, 0, 1, 0)),
        (120, True, (0, 0, 1, 2)),
        (999, True, (0, 0, 1, 10)),
    ],
)
def test_the_thresholds_and_caps(minutes, is_complex, units):
    assert tuple(billing.units(minutes, is_complex=is_complex).values()) == units


@given(strategies.integers(0, 2000), strategies.booleans())
def test_no_month_has_both_kinds_of_code_or_more_minutes_than_were_spent(minutes, is_complex):
    first, extra, hour, half = billing.units(minutes, is_complex=is_complex).values()
    assert not ((first or extra) and (hour or half))
    assert 20 * (first + extra) + 60 * hour + 30 * half <= minutes


def test_only_attested_staff_time_in_the_month_counts_and_the_assistants_never(practice):
    enrol(practice, **ELIGIBLE)
    calls_over(practice, 1, lambda _: lambda chat: (chat.call.wait(1800), finishes(chat)))
    spend(practice, 19)
    spend(practice, 30, date(2027, 4, 1))
    practice.store.time.void(spend(practice, 30), "kim")
    waiting = spend(practice, 5, date(2027, 3, 31), attested=False)
    (row,) = report(practice)
    assert (row["staff_minutes"], row["unattested_minutes"], row["cpt_99490"]) == (19, 5, 0)
    assert row["agent_minutes_not_staff_time"] >= 30
    assert not practice.store.time.attest(waiting, "kim")
    assert practice.store.time.attest(waiting, "joy")
    assert report(practice)[0]["cpt_99490"] == 1


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ({"conditions": "Asthma; asthma"}, "fewer than two"),
        ({"care_plan": None}, "no care plan"),
        ({"care_consent": None}, "no consent"),
    ],
)
def test_a_patient_who_is_not_eligible_has_no_code_and_the_reason(practice, changes, why):
    enrol(practice, **ELIGIBLE | changes)
    spend(practice, 45)
    (row,) = report(practice)
    assert (row["eligible"], row["cpt_99490"], why in row["notes"]) == ("no", 0, True)


def test_complex_is_marked_for_one_month_and_an_ended_enrolment_leaves_later_reports(practice):
    enrol(practice, **ELIGIBLE)
    today = practice.back_office.enroller.today
    month = today.replace(day=1)
    next_year = date(today.year + 1, 12, 1)
    spend(practice, 90, today)
    practice.store.time.mark_complex("demo-james", month, "Dr. Miller", "joy")
    assert report(practice, next_year)[0]["complex"] == "no"
    practice.back_office.enroller.set_status("demo-james", "end", "joy")
    assert (report(practice, month)[0]["cpt_99489"], report(practice, next_year)) == (1, [])
