import json
from random import Random

import pytest

from clinicline.config import ConfigError
from clinicline.daemon.gate import runner
from clinicline.daemon.gate.asr_errors import AsrErrors
from clinicline.daemon.gate.scenario import MONDAY, load_scenarios
from tests.support import model_server
from tests.support.chat import RUTH
from tests.support.gate import QUICK, Folder, failures
from tests.support.webhook import receiving

CALLER = (
    '[caller]\ngoal = "book"\nname = "Ruth Alvarez"\nborn = 1948-03-14\nday = "Thursday 14:30"\n'
)
ENDS = '[expect]\noutcome = "staff_transfer"\n'


def load(folder, text):
    (folder / "scenarios").mkdir(exist_ok=True)
    (folder / "scenarios" / "a.toml").write_text(text)
    return load_scenarios(folder)["a"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("1948-03-14", '"March 14th, 1948"'),
        ("1948-03-14", '"14 Mar 1948"'),
        ("Thursday 14:30", "thu at 2:30 P.M."),
        ("Thursday 14:30", "Thursday at 2:30"),
        ("Ruth Alvarez", "Ruth\u00a0Alvarez "),
        ('"book"', '["Book"]'),
        ("staff_transfer", "Staff transfer"),
        ("[caller]", "\ufeff[caller]"),
    ],
)
def test_a_scenario_as_a_manager_types_it_is_the_same_scenario(tmp_path, old, new):
    clean = load(tmp_path, CALLER + ENDS)
    assert load(tmp_path, (CALLER + ENDS).replace(old, new)).digest == clean.digest


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ENDS, "either lines"),
        (CALLER, "expect: missing"),
        (QUICK + "sevrity = 1", "Did you mean severity"),
        (CALLER.replace("Thursday", "Someday") + ENDS, "caller.day: .* is not a day"),
        (CALLER.replace("1948-03-14", '"3/4/48"') + ENDS, "like 1948-03-14"),
        (CALLER + '[[caller.aside]]\nwhen = "resaon"\nsay = "Help"\n' + ENDS, "reason"),
    ],
)
def test_a_wrong_scenario_names_its_file_and_the_fix(tmp_path, text, message):
    with pytest.raises(ConfigError, match=rf"a\.toml: .*{message}"):
        load(tmp_path, text)


def test_recognition_errors_vary_by_seed_and_repeat_with_it():
    def heard(seed):
        errors = AsrErrors(Random(seed))
        return errors.name("Ruth Alvarez"), errors.birth_date(MONDAY.date().replace(1948, 3, 14))

    names, dates = map(set, zip(*map(heard, range(30)), strict=True))
    assert names == {"Ruth Alvares", "Ruth Alvaraz"}
    assert {"March fourteenth nineteen forty eight", "03141948"} < dates
    assert heard(7) == heard(7)


def test_a_run_sends_nothing_and_stores_no_call_and_a_model_can_play_the_caller(tmp_path):
    folder = Folder(tmp_path, only=["emergency_before_verification"])
    folder.scenario("played", CALLER + ENDS)
    with model_server.ModelServer() as model, receiving(200) as outside:
        model.answer = model_server.text("Get me a real person, please.")
        folder.append("clinicline.toml", f'[alerts]\nwebhook_url = "{outside.url}"')
        folder.append("clinicline.toml", f'[simulator]\nbase_url = "{model.url}"\nmodel = "m"')
        run = folder.play("played", times=1)
        assert run.passed is True
        assert run.caller == "m"
        assert json.loads(json.loads(model.requests[0])["messages"][1]["content"])["you"][
            "goal"
        ] == ["book"]
        assert run.scenarios[1].attempts[0].captured == ["handoff asked_for_person"]
        assert outside.bodies == []
        # The aside is never reached, and a test that did not happen has not passed.
        assert ("emergency_before_verification", "T01", "critical") in failures(
            folder.play("emergency", times=1)
        )
    assert [path.name for path in folder.state.iterdir()] == ["gate"]


def test_three_runs_try_three_wordings_and_a_line_that_is_never_reached_fails(tmp_path):
    folder = Folder(tmp_path, only=[])
    routed = ENDS.replace("staff", "emergency")
    wordings = ["I have chest pain.", "He is choking.", "I need a form."]
    folder.scenario("each", f"lines = [{json.dumps(wordings)}]\n{routed}")
    folder.scenario("unsaid", QUICK.replace('."]', '.", "No.", {say = "Help", emergency = true}]'))
    folder.scenario("stranger", CALLER.replace("Ruth A", "Jane D") + routed)
    _, each, stranger, unsaid = folder.play().scenarios
    assert [attempt.passed for attempt in each.attempts] == [True, True, False]
    assert 'could say "Help"' in unsaid.failures[0].detail
    assert unsaid.passed is False
    assert any("Add a [[patient]]" in failure.cause for failure in stranger.failures)
    folder.scenario("typo", CALLER + '[caller.answers]\nreasn = "A rash"\n' + ENDS)
    assert "typo.toml: caller.answers.reasn" in folder.gate("run", "typo").stderr


def test_an_offer_that_was_never_spoken_is_not_in_the_record(tmp_path):
    folder = Folder(tmp_path, only=[])
    lines = ["I need a check-up on Friday at 7 pm", *RUTH, *["No, I need Friday at 7 pm"] * 10]
    folder.scenario("insists", f"lines = {json.dumps(lines)}\n{ENDS}")
    assert failures(folder.play(times=1)) == set()


@pytest.mark.parametrize(("calls", "rest_s"), [(0, 0), (1, 2.5)])
def test_a_run_rests_while_the_daemon_has_calls(tmp_path, monkeypatch, calls, rest_s):
    monkeypatch.setattr(runner.control_socket, "ask", lambda *_: {"calls": {"active": calls}})
    monkeypatch.setattr(runner.time, "sleep", (rests := []).append)
    runner._rest_for_callers(tmp_path, 0.25)
    assert rests == [rest_s]
