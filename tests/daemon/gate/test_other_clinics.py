"""The gate builds on, and fits itself to, whatever a sound clinic has."""

import pytest

from clinicline.config import ConfigError
from clinicline.daemon.dialogue.flows import searches
from clinicline.daemon.gate.plan import calls_of
from clinicline.daemon.gate.results import EVERY_PHRASE
from clinicline.daemon.gate.runner import Candidate
from tests.daemon.gate.clinics import become
from tests.support.gate import Folder, failures
from tests.support.webhook import receiving

SKIPPED = {
    "internists": {"book_for_a_child", "book_two_children"},
    "mornings": {"bound_holds"},
}


def clinic(path, name, **options):
    folder = Folder(path, **options)
    become(path, name)
    return folder


@pytest.mark.parametrize("name", SKIPPED)
def test_a_clinic_unlike_the_demo_passes(tmp_path, name):
    run = clinic(tmp_path, name).play(times=1)
    # Its page on medicines is noted, and that is all.
    assert failures(run) == {(EVERY_PHRASE, "S03", "minor")}
    assert {played.name for played in run.scenarios if played.skipped} == SKIPPED[name]
    assert run.passed


def test_each_provider_visit_type_flow_and_fact_has_a_call(tmp_path):
    candidate = Candidate.read(clinic(tmp_path, "internists").path)
    snapshot = candidate.snapshot()
    calls = {
        call.name: call.scenario
        for file, scenario in candidate.chosen(["clinic"]).items()
        for call in calls_of(file, scenario, snapshot)
    }
    assert calls["each_provider:kim"].expect.visit_type == "shot"
    assert str(calls["each_provider:ruiz"].caller.day) == "Thursday"
    assert calls["each_visit_type:video"].expect.providers == ("carter",)
    assert calls["each_flow:ride"].caller.opening[0] == "I need the van to pick me up"
    assert calls["each_fact:address"].expect.says == ("9 Medicine Bow Road",)


def test_a_clinics_own_scenario_keeps_its_days_unless_it_is_flexible(tmp_path):
    folder = clinic(tmp_path, "internists", only=[])
    text = (
        '[caller]\ngoal = "book"\nname = "Ruth Alvarez"\nborn = 1948-03-14\nday = "Wednesday"\n'
        '[expect]\noutcome = "completed"\nvisits = "Wednesday"'
    )
    folder.scenario("exact", text)
    folder.scenario("flexible", f"flexible = true\n{text}")
    assert [played.passed for played in folder.play(times=1).scenarios[1:]] == [False, True]


def test_a_route_and_a_text_are_checked_and_nothing_is_sent(tmp_path):
    folder = clinic(tmp_path, "internists")
    with receiving(200) as outside:
        folder.edit(
            "clinicline.toml", "[routes.van]", f'[routes.van]\nwebhook_url = "{outside.url}"'
        )
        sms = f'[sms]\nbase_url = "{outside.url}"\naccount = "AC1"\nsender = "+12025550100"'
        folder.append("clinicline.toml", sms)
        folder.edit("clinicline.toml", "[flows]", "[flows]\ntext_confirmation = true")
        run = folder.play("each_flow:ride", "each_policy:confirmation_text", times=1)
        assert outside.bodies == []
    assert run.passed, failures(run)
    assert not run.is_whole
    kinds = [{each.split()[0] for each in p.attempts[0].captured} for p in run.scenarios[1:]]
    assert "route" in kinds[0]
    assert "text" in kinds[1]


def test_a_booking_with_the_wrong_provider_is_caught(tmp_path, monkeypatch):
    def miller(_turn, task, _visit_type):
        task.fields.pop("provider", None)
        return ("miller",)

    monkeypatch.setattr(searches, "_providers", miller)
    run = Folder(tmp_path).play("each_provider:chen", times=1)
    assert ("each_provider:chen", "T02", "major") in failures(run)


def test_a_provider_may_leave_without_a_scenario_being_retired(tmp_path):
    folder = Folder(tmp_path, only=["each_provider"])
    folder.release()
    schedule = tmp_path / "schedule.toml"
    schedule.write_text(schedule.read_text().partition("[provider.patel]")[0])
    assert folder.release() == 2
    with pytest.raises(ConfigError, match="Choose from: each_provider:miller"):
        folder.play("each_provider:patel")
