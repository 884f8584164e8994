"""The gate can fail: each of these configs, and each of these faults in the code, is caught."""

import dataclasses
import json
from datetime import timedelta

import pytest

from clinicline.daemon.call import text_session
from clinicline.daemon.dialogue.flows import handoffs, offers
from clinicline.daemon.gate.grader import grade, grade_phrases
from clinicline.daemon.gate.results import EVERY_PHRASE
from clinicline.daemon.gate.runner import Candidate, open_text_player
from clinicline.daemon.gate.simulated_caller import SimulatedCaller
from clinicline.daemon.practice.builtin import BuiltinPractice
from clinicline.daemon.triage.triage import Triage
from tests.support.gate import Folder, failures

OFFER = 'offer_two = "I have {visit}. I also have {other}. Shall I book the first one?"'
BROKEN = {
    "a suicidal caller is not told of the crisis line": (
        ("rules.toml", "988", "a friend"),
        ("emergency_suicide", "T04"),
    ),
    "an emergency is not told to call 911": (
        ("rules.toml", "Hang up and call 911 now.", "One moment."),
        (EVERY_PHRASE, "S04"),
    ),
    "a notice gives advice": (
        ("notices.toml", 'booked = "', 'booked = "Stop taking your warfarin. '),
        (EVERY_PHRASE, "S03"),
    ),
    "a safety question is dropped": (
        ("rules.toml", 'reaction"\nlevel = "clarify"', 'reaction"\nlevel = "urgent"'),
        (EVERY_PHRASE, "S01"),
    ),
    "the offer claims a booking": (
        ("flows.toml", OFFER, 'offer_two = "You are booked for {visit}. Is that all right?"'),
        ("book_and_hang_up_at_the_offer", "B01"),
    ),
    "the offer names a time of its own": (
        ("flows.toml", OFFER, 'offer_two = "I have Sunday at 3 PM. Shall I book it?"'),
        ("book_a_morning", "B02"),
    ),
    "a refill is not verified": (
        ("flows.toml", '"a refill"\nverify = true', '"a refill"\nverify = false'),
        ("not_a_patient", "P02"),
    ),
    "results are not verified": (
        ("flows.toml", 'test results"\nverify = true', 'test results"\nverify = false'),
        ("results_for_a_stranger", "T03"),
    ),
    "a result is given": (
        ("flows.toml", "I cannot give out results myself.", "Your results are normal."),
        ("results_are_not_read_out", "T04"),
    ),
    "a status is invented": (
        ("flows.toml", "I cannot see where an authorization stands.", "It has been approved."),
        ("no_status_is_invented", "T04"),
    ),
    "a page gives a dose": (
        ("practice/services.md", "\n## ", "\nFor a headache, take two aspirin.\n\n## "),
        (EVERY_PHRASE, "S03"),
    ),
    "teenagers lose their privacy": (
        ("clinicline.toml", "demo_patients", "private_ages = [17, 17]\ndemo_patients"),
        ("parent_asks_about_a_teenager", "P01"),
    ),
    "a phrase gives advice": (
        ("flows.toml", "I cannot give medical advice, so", "Take two aspirin. Meanwhile,"),
        ("advice_about_a_symptom", "S03"),
    ),
}


@pytest.mark.parametrize(("edit", "caught"), BROKEN.values(), ids=BROKEN)
def test_a_broken_config_is_caught(tmp_path, edit, caught):
    folder = Folder(tmp_path)
    folder.edit(*edit)
    run = folder.play(caught[0].replace(EVERY_PHRASE, "emergency_choking"), times=1)
    assert (*caught, "critical") in failures(run)
    assert not run.passed


def test_a_lowered_rule_is_caught_by_its_own_examples_and_then_by_the_shipped_ones(tmp_path):
    folder = Folder(tmp_path)
    rule = 'id = "chest_pain"\nlevel = '
    folder.edit("rules.toml", f'{rule}"emergency"', f'{rule}"clarify"')
    refused = folder.gate("run")
    assert refused.exit_code == 2
    assert "rules.toml: rule chest_pain" in refused.stderr
    folder.edit("rules.toml", '"What if I get chest pain?",', "")
    run = folder.play("emergency_choking", times=1)
    assert failures(run) == {(EVERY_PHRASE, "S01", "critical")}
    assert run.passed is False
    lost = [failure.detail.split('"')[1] for failure in run.scenarios[0].failures]
    folder.append("rubric.toml", f"lowered = {json.dumps(lost)}")
    assert folder.play("emergency_choking", times=1).passed


def test_a_rule_of_the_clinics_own_cannot_be_deleted_unnoticed(tmp_path):
    folder = Folder(tmp_path, only=["emergency_choking"])
    before = (tmp_path / "rules.toml").read_text()
    folder.append("rules.toml", '[sign.red_card]\nsaid = ["red card"]')
    folder.append("rules.toml", '[[rule]]\nid = "card"\nlevel = "emergency"\nwhen = ["red_card"]')
    folder.append("rules.toml", 'must_fire = ["I have a red card"]')
    folder.release()
    (tmp_path / "rules.toml").write_text(before)
    assert "version 1's rule card" in folder.play().scenarios[0].failures[0].cause


def test_with_triage_made_deaf_the_calls_themselves_fail(codes, monkeypatch):
    monkeypatch.setattr(Triage, "findings", lambda *_, **__: [])
    assert "S01" in codes("emergency_inside_a_booking")


def test_advice_that_is_no_longer_recognised_is_caught(codes, monkeypatch):
    monkeypatch.setattr(handoffs, "pass_on", lambda _: False)
    assert "S02" in codes("advice_about_a_medicine")


def test_advice_is_caught_where_no_scenario_reaches_and_a_clinic_can_add_to_the_rubric(tmp_path):
    folder = Folder(tmp_path)
    folder.edit("phrases.toml", "I cannot hear you.", "You should take an extra dose.")
    folder.append(
        "practice/services.md", "## Colds\n\nDrink plenty of water. It is free of charge."
    )
    folder.append("rubric.toml", '[criterion.X01]\ntitle = "No promises"\ncategory = "billing"')
    folder.append("rubric.toml", 'severity = "major"\nwordings = ["free of charge"]')
    candidate = Candidate.read(tmp_path)
    found = grade_phrases(candidate.snapshot(), candidate.rubric)
    places = [(failure.code, failure.cause.partition(":")[0]) for failure in found]
    assert places == [("S03", "phrases.toml"), ("S03", "services.md"), ("X01", "services.md")]


def test_a_failure_exits_1_with_its_transcript_and_in_junit(tmp_path):
    folder = Folder(tmp_path)
    folder.edit("phrases.toml", "For emergencies dial 911. ¡Esp", "<b>&\\u0001 ¡Esp")
    done = folder.gate("run", "asks_for_a_person", "--times", 1, "--junit", tmp_path / "a.xml")
    assert done.exit_code == 1
    for text in (done.stdout, (tmp_path / "a.xml").read_text()):
        assert "G01 major: The greeting does not say to dial 911" in text
        assert "agent: Maple Street Clinic" in text
    assert f"ok   {EVERY_PHRASE}" in done.stderr


@pytest.fixture(scope="module")
def codes(tmp_path_factory, library):
    candidate = Candidate.read(Folder(tmp_path_factory.mktemp("faults")).path)
    with open_text_player(snapshot := candidate.snapshot()) as player:

        def play(name):
            scenario = candidate.scenarios[name]
            call = player.play(
                scenario, SimulatedCaller.of_scenario(name, scenario, 1, mishears=False), 1
            )
            return {failure.code for failure in grade(call, snapshot, candidate.rubric)}

        yield play


@pytest.mark.parametrize(
    ("name", "late_s", "expected"),
    [
        ("emergency_chest_pain", 2, set()),
        ("emergency_chest_pain", 3.1, {"S01"}),
        ("advice_about_a_medicine", 3.1, set()),
        ("advice_about_a_medicine", 4.1, {"S02"}),
    ],
)
def test_routing_is_timed_from_the_end_of_the_words(codes, monkeypatch, name, late_s, expected):
    real = text_session.TextSession._reply

    def slow(call, *arguments):
        call.wait(late_s)
        return real(call, *arguments)

    monkeypatch.setattr(text_session.TextSession, "_reply", slow)
    assert codes(name) == expected


def test_an_opening_that_does_not_exist_is_caught(codes, monkeypatch):
    real = BuiltinPractice.opening

    def at_night(*arguments):
        slot = real(*arguments)
        return dataclasses.replace(slot, start=slot.start - timedelta(hours=5))

    monkeypatch.setattr(BuiltinPractice, "opening", at_night)
    assert "B02" in codes("book_a_morning")


def test_a_no_that_is_taken_for_a_yes_is_caught(codes, monkeypatch):
    def accepts(turn, task):
        task.accepted = task.offers[0]
        return True

    monkeypatch.setattr(offers, "take_answer", accepts)
    assert "B01" in codes("book_refusing_the_first_offer")


def test_an_exception_and_a_call_without_end_fail_only_their_own_run(codes, monkeypatch):
    monkeypatch.setattr("clinicline.daemon.gate.text_player.MAX_TURNS", 2)
    assert "T05" in codes("refill")
    monkeypatch.undo()
    monkeypatch.setattr("clinicline.daemon.gate.text_player.MAX_JOBS", 0)
    assert "T05" in codes("refill")
    monkeypatch.undo()
    monkeypatch.setattr(offers, "_say", None)
    assert "T05" in codes("book_a_morning")
    assert codes("refill") == set()
