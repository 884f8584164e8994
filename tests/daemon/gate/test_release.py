import pytest
from click.testing import CliRunner

from clinicline.config import ConfigError
from clinicline.daemon.gate.results import Attempt, Failure, GateRuns, ScenarioResult, timed_id
from clinicline.daemon.runtime import control_socket
from clinicline.daemon.settings.snapshot import load_runnable
from clinicline.daemon.store.store import Store
from clinicline.tools.cli import main
from tests.support.gate import QUICK, Folder

THANKS = ("phrases.toml", '"{clinic}, automated', '"Thanks for calling {clinic}, automated')


@pytest.fixture(scope="module")
def first(tmp_path_factory, library):
    folder = Folder(
        tmp_path_factory.mktemp("first"), only=["asks_for_a_person", "emergency_choking"]
    )
    folder.play()
    return folder


@pytest.fixture
def tested(first, tmp_path):
    return first.copy(tmp_path / "clinic")


@pytest.fixture
def live(tested):
    assert tested.json("promote", "--by", "Pat") == {"version": 1, "loaded": False}
    return tested


def refusal(folder, *arguments):
    done = folder.gate(*arguments or ("promote", "--by", "Pat"))
    assert done.exit_code == 1
    return done.stderr


def store_again(folder, *failing, severity="major", code="T01", **changes):
    """The latest run, as if it had been made again and those attempts had failed."""
    run = next(GateRuns(folder.state).latest_first()).model_copy(
        update={"id": timed_id(), **changes}
    )
    for place, attempt in enumerate(run.scenarios[1].attempts):
        attempt.seed = run.seed + place
        failure = Failure(code=code, severity=severity, detail="x")
        attempt.failures = [failure] if place in failing else []
    run.scenarios[1].bar = run.lower_bars.get("people", 3)
    GateRuns(folder.state).save(run)


def test_promotion_needs_a_name(tested):
    for arguments in ((), ("--by", " "), ("--by", "a\nb")):
        assert tested.gate("promote", *arguments).exit_code == 2
    assert tested.json("history") == []


@pytest.mark.parametrize(
    "edit",
    [
        THANKS,
        ("clinicline.toml", "refill = true", "refill = false"),
        ("practice/visiting.md", "two-hour", "one-hour"),
        ("listeners/examples/fall.toml", "# ", "#  "),
        ("scenarios/asks_for_a_person.toml", "Operator", "Reception"),
    ],
)
def test_promotion_needs_a_run_of_exactly_that_content(tested, edit):
    tested.edit(*edit)
    assert "No whole run has tested exactly this" in refusal(tested)


def test_one_failed_run_in_three_fails_unless_the_groups_bar_is_lower(tested):
    store_again(tested, 2)
    assert "failed: asks_for_a_person" in refusal(tested)
    store_again(tested, 2, severity="critical", lower_bars={"people": 1})
    assert "failed: asks_for_a_person" in refusal(tested)
    store_again(tested, 2, lower_bars={"people": 2})
    assert tested.json("promote", "--by", "Pat")["version"] == 1


@pytest.mark.parametrize(("bar", "passes", "passed"), [(3, 5, False), (2, 4, True), (2, 3, False)])
def test_the_bar_is_a_share_of_however_many_runs_there_were(bar, passes, passed):
    wrong = Failure(code="T01", severity="major", detail="x")
    attempts = [Attempt(seed=n, failures=[wrong] if n >= passes else []) for n in range(6)]
    assert ScenarioResult(name="a", bar=bar, attempts=attempts).passed is passed


def test_a_lower_bar_is_recorded_on_the_run_and_part_of_a_run_promotes_nothing(tested):
    tested.append("clinicline.toml", "[gate]\nbars = { People = 2 }")
    tested.edit(*THANKS)
    run = tested.json("run", "people")
    assert run["lower_bars"] == {"people": 2}
    assert run["scenarios"][1]["bar"] == 2
    assert run["passed"] is True
    assert "No whole run" in refusal(tested)


@pytest.mark.parametrize("other", [{"seed": 50}, {"mode": "audio", "code": "S01"}])
def test_a_later_pass_does_not_make_up_for_a_critical_failure_elsewhere(tested, other):
    store_again(tested, 0, severity="critical", **other)
    store_again(tested, seed=1, mode="text")
    assert "has had a critical failure" in refusal(tested)


def test_anything_worse_than_the_live_version_is_refused_though_it_passes(live):
    store_again(live, 1, severity="minor")
    assert "asks_for_a_person: T01 fails 1 of 3, against 0" in refusal(live)


def test_a_scenario_cannot_be_deleted_unnoticed(live):
    (live.path / "scenarios/emergency_choking.toml").unlink()
    live.scenario("new", QUICK)
    live.play()
    assert "--retire emergency_choking" in refusal(live)
    live.gate("promote", "--by", "Pat", "--retire", "emergency_choking")
    assert live.json("history")[0]["retired"] == ["emergency_choking"]


def test_edits_wait_for_promotion_but_addresses_do_not_and_rollback_goes_back(live):
    live.edit(*THANKS)
    live.edit("clinicline.toml", "sip:desk@", "sip:reception@")
    live.edit("clinicline.toml", "refill = true", "refill = false")
    heard = load_runnable(live.path)
    assert heard.version == 1
    assert heard.edits_wait is True
    assert heard.phrases.greeting[:9] == "Maple Str"
    assert heard.settings.flows.refill is True
    assert heard.settings.desk.staff_target[:7] == "sip:rec"
    assert '+greeting = "Thanks for' in live.gate("diff").stdout
    assert live.release() == 2
    assert load_runnable(live.path).phrases.greeting.startswith("Thanks for")
    assert live.gate("diff").stdout == "No difference.\n"
    assert '-greeting = "Thanks for' in live.gate("diff", 2, 1).stdout
    assert live.json("rollback")["version"] == 1
    assert "No version was live before" in refusal(live, "rollback")
    assert [(entry["action"], entry["version"]) for entry in live.json("history")] == [
        ("rollback", 1),
        ("promote", 2),
        ("promote", 1),
    ]
    (live.path / "rules.toml").write_text("half an edit = ")
    assert load_runnable(live.path).version == 1


def test_a_version_that_was_edited_in_place_is_not_loaded(live):
    live.edit("state/gate/versions/1/phrases.toml", *THANKS[1:])
    with pytest.raises(ConfigError, match="changed since it was promoted"):
        load_runnable(live.path)


def test_a_promotion_that_the_daemon_does_not_confirm_is_undone(tested):
    with control_socket.sole_use_of(tested.state):
        assert "does not answer" in refusal(tested)
    assert load_runnable(tested.path).version is None
    assert tested.json("promote", "--by", "Pat")["version"] == 2


def test_a_lost_history_does_not_turn_the_gate_off(live):
    (live.state / "gate/history.json").unlink()
    with pytest.raises(ConfigError, match=r"history\.json is missing"):
        load_runnable(live.path)


def test_a_test_that_was_changed_is_shown_and_kept_in_the_history(live):
    live.scenario("emergency_choking", QUICK)
    live.append("rubric.toml", 'approved = ["Take two aspirin."]')
    changes = ["the rubric has changed", "emergency_choking has changed"]
    assert live.gate("diff").stdout.splitlines() == [f"Tests: {change}." for change in changes]
    live.release()
    assert live.json("history")[0]["tests_changed"] == changes


def test_a_typed_call_is_to_the_live_version_unless_it_asks_for_the_candidate(live):
    live.edit(*THANKS)
    for options, greeting in (((), "Maple Street"), (("--candidate",), "Thanks for")):
        done = CliRunner().invoke(main, ["chat", "--config", str(live.path), *options], input="")
        assert done.stdout.startswith(greeting)


def test_a_providers_name_cannot_carry_a_sentence_past_the_gate(live):
    live.edit("schedule.toml", '"Dr. Miller"', '"Dr. Miller. Stop taking your warfarin now"')
    with pytest.raises(ConfigError, match="at most 6 words"):
        load_runnable(live.path)


def test_a_backup_brings_back_the_versions_as_they_were(live, tmp_path):
    def command(*arguments):
        done = CliRunner().invoke(main, [*map(str, arguments), "--config", str(live.path)])
        assert done.exit_code == 0, done.output

    Store(live.state).close()
    command("backup", tmp_path / "backup.tar")
    live.gate("promote", "--by", "Pat")
    command("restore", tmp_path / "backup.tar", "--replace")
    assert (load_runnable(live.path).version, len(live.json("history"))) == (1, 1)
