"""A search of the EHR does not show every restriction, and only the whole chart does."""

from dataclasses import replace

import pytest

from tests.support.chat import RUTH, hears, with_settings

READ_BACK = "I have Ruth Alvarez. Born March 14th, 1948. Is that right?"
THANKS = "Thank you, Ruth Alvarez. What is the visit for?"


@pytest.mark.parametrize(
    ("is_restricted", "heard"), [(True, (READ_BACK, False)), (False, (THANKS, True))]
)
def test_a_booking_skips_the_read_back_only_if_the_whole_chart_is_open(
    practice, monkeypatch, is_restricted, heard
):
    chat = practice.call("I'd like to book a visit", RUTH[0])
    # Only the dialogue is told of an EHR. The built-in records stand in for it.
    ehr = {"ehr": {"base_url": "https://ehr.example/fhir"}}
    practice.text_calls.snapshot = with_settings(practice.text_calls.snapshot, ehr)
    records = practice.job_runner.practice
    charts = [replace(records.patient("demo-ruth"), confidential=is_restricted)]
    monkeypatch.setattr(records, "look_up", lambda _: charts.pop())
    assert hears(practice, chat, RUTH[1]) == heard
    assert charts == []
