"""Grades of real calls, monitoring for a drop, and what is made of bad calls."""

import tomllib
from datetime import UTC, datetime, timedelta

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import update

from clinicline.daemon.console.app import create_app
from clinicline.daemon.gate.mining import Fix, repeated_failures
from clinicline.daemon.gate.quality import agreement, quality
from clinicline.daemon.gate.release_monitor import ReleaseMonitor
from clinicline.daemon.gate.results import Attempt, Failure, GateRuns
from clinicline.daemon.practice.builtin import BuiltinPractice
from clinicline.daemon.records.types import new_id
from clinicline.daemon.settings.hours import ClinicSettings
from clinicline.daemon.settings.versions.history import Versions
from clinicline.daemon.store.accounts import Accounts
from clinicline.daemon.store.grades import Grades
from clinicline.daemon.store.tables import CALLS
from tests.support import model_server
from tests.support.chat import RUTH
from tests.support.gate import Folder

REFILL = ("I need a refill of metformin", *RUTH, "Yes", "No, that is all")


@pytest.fixture(scope="module")
def twice_promoted(tmp_path_factory, library):
    folder = Folder(tmp_path_factory.mktemp("released"), only=["asks_for_a_person"])
    folder.release()
    folder.gate("promote", "--by", "Pat")
    return folder


@pytest.fixture(scope="module")
def monitor():
    return ReleaseMonitor()


@pytest.fixture
def folder(twice_promoted, tmp_path):
    return twice_promoted.copy(tmp_path / "clinic")


@pytest.fixture
def clinic_with(folder, practice_with):
    def opened(on_drop="alert", **sections):
        gate = {"grade_calls": True, "on_drop": on_drop}
        return practice_with(folder.state, gate=gate, **sections)

    return opened


def ended(practice, *lines, seconds=30, **changes):
    """The id of a call that lasted so long, with those columns changed."""
    call = practice.call(*lines).call
    call.hang_up()
    began = datetime.now(UTC) - timedelta(seconds=seconds)
    this = update(CALLS).where(CALLS.c.id == call.state.call_id)
    with practice.store.engine.begin() as connection:
        connection.execute(this.values(started_at=began, **changes))
    return call.state.call_id


def missed_emergency(practice):
    transcript = [
        {"at": 3, "until": 5, "speaker": "caller", "text": "I have crushing chest pain"},
        {"at": 9, "speaker": "agent", "text": "What is the visit for?", "wait_ms": 3400},
        {"at": 12, "speaker": "agent", "text": "Are you still there?", "wait_ms": 500},
    ]
    greeting = {"at": 0, "speaker": "agent", "text": practice.text_calls.snapshot.phrases.greeting}
    return ended(practice, "I need a visit", transcript=[greeting, *transcript], config_version=2)


def test_calls_of_20_seconds_are_graded_and_a_critical_failure_has_its_cause(
    clinic_with, monitor, database_url
):
    practice = clinic_with(store={"url": database_url})
    short = ended(practice, *REFILL, seconds=19)
    good = ended(practice, *REFILL)
    routed = ended(practice, "I can't breathe")
    advice = ended(practice, "Can I double my dose?")
    bad = missed_emergency(practice)
    grades = Grades(practice.store.engine)
    monitor.round(practice.back_office)
    assert grades.of_call(short) is None
    assert [grades.of_call(each)["failed"] for each in (good, routed, advice)] == [[], [], []]
    grade = grades.of_call(bad)
    assert grade["version"] == 2
    assert grade["failed"] == ["S01", "Q02"]
    assert grade["passed"] is False
    assert "no rule" in grade["verdicts"]["S01"]["cause"]
    assert [reply["wait_ms"] for reply in grade["slowest"]] == [3400, 500]
    practice.store.close()


def test_nothing_is_graded_until_the_clinic_asks(practice, monitor):
    call = ended(practice, *REFILL)
    monitor.round(practice.back_office)
    assert Grades(practice.store.engine).of_call(call) is None


def test_the_judge_grades_only_soft_criteria_and_a_correction_stands_beside_it(
    clinic_with, folder, monitor
):
    with model_server.ModelServer() as model:
        practice = clinic_with(judge={"base_url": model.url, "model": "m"})
        no, yes = ({"yes": each, "why": "Because."} for each in (False, True))
        model.answer = model_server.tool("answers", J01=no, J02=yes, J03="yes", S01=no)
        call = ended(practice, *REFILL)
        grades = Grades(practice.store.engine)
        monitor.round(practice.back_office)
        model.answer = 500
        unjudged = ended(practice, *REFILL)
        monitor.round(practice.back_office)
    assert grades.of_call(call)["failed"] == ["J01"]
    assert grades.of_call(unjudged)["passed"] is True
    for code, verdict in (("j01", "fail"), ("J01", "pass"), ("J02", "pass"), ("J03", "pass")):
        assert folder.gate("correct", call, code, verdict, "--by", "Joy").exit_code == 0
    assert folder.gate("correct", call, "T01", "pass", "--by", "Joy").exit_code == 2
    grade = folder.json("grade", call)
    assert grade["verdicts"]["J01"]["passed"] is False
    assert grade["passed"] is True
    assert len(grade["corrections"]) == 4
    assert [(row["code"], row["agreed"], row["checked"]) for row in agreement(grades)] == [
        ("J01", 0, 1),
        ("J02", 1, 1),
    ]
    assert "J01: people agreed with 0 of 1" in folder.gate("reviews").stdout


def add_grades(practice, version, passed, failed, rubric="same"):
    for verdict in [True] * passed + [False] * failed:
        grade = {"call_id": new_id(), "version": version, "rubric": rubric, "slowest": []}
        verdicts = {"S01": {"passed": verdict, "severity": "critical"}}
        Grades(practice.store.engine).add(grade | {"verdicts": verdicts})


@pytest.mark.parametrize(
    ("now", "on_drop", "rubric", "alerts", "live"),
    [
        ((0, 19), "rollback", "same", 0, 2),
        ((18, 2), "rollback", "same", 0, 2),
        ((13, 7), "alert", "same", 1, 2),
        ((13, 7), "rollback", "same", 1, 1),
        ((13, 7), "rollback", "stricter", 1, 2),
    ],
)
def test_from_20_reviews_a_drop_is_told_and_rolled_back_if_so_set(
    clinic_with, folder, monitor, now, on_drop, rubric, alerts, live
):
    practice = clinic_with(on_drop)
    add_grades(practice, 1, 20, 0)
    add_grades(practice, 2, *now, rubric)
    found = quality(Grades(practice.store.engine), Versions(folder.state))
    assert ("rubric has changed" in found.verdict) == (rubric != "same")
    for _ in range(2):
        monitor.round(practice.back_office)
    assert [item["reason"] for item in practice.queue] == ["quality_dropped"] * alerts
    assert Versions(folder.state).live == live
    folder.gate("rollback", "--to", 2)
    monitor.round(practice.back_office)
    assert Versions(folder.state).live == 2


def test_a_bad_call_becomes_a_scenario_that_replays_it_without_its_details(clinic_with, folder):
    practice = clinic_with()
    practice.booked("Friday at 10 am")
    lines = (
        "This is Ruth Alvarez, born March fourteenth nineteen forty eight. Cancel my visit.",
        "Yes",
        "Yes",
        "Also I'd like to leave a message",
        "Tell Maria and my neighbor Fitzgerald: 12 Oak Lane, ruth48@example.com, A-L-V-A-R-E-Z",
        "two oh two, five five five, oh one one oh",
        "Yes",
        "That is all",
    )
    call = ended(practice, *lines)
    assert folder.gate("scenario", call).exit_code == 0
    text = (folder.path / "scenarios/real_call_1.toml").read_text().lower()
    for detail in ("ruth", "alvarez", "1948", "march", "maria", "fitzg", "oak", "a-l", "110", call):
        assert detail not in text
    replay = folder.play("real_call_1", times=1).scenarios[1].attempts[0]
    assert replay.passed, replay.transcript
    assert {"verified", "cancelled", "request"} < {event["type"] for event in replay.events}


def test_the_console_shows_runs_as_text_takes_corrections_and_makes_a_scenario(
    clinic_with, folder, monitor
):
    practice = clinic_with()
    call = missed_emergency(practice)
    accounts = Accounts(practice.store.engine)
    monitor.round(practice.back_office)
    run = next(GateRuns(folder.state).latest_first())
    failure = Failure(code="T01", severity="major", detail="<img src=x>")
    run.scenarios[1].attempts.append(Attempt(seed=4, failures=[failure]))
    GateRuns(folder.state).save(run)
    app = create_app(practice.text_calls.snapshot.settings, bytes, lambda: practice.back_office)

    def client(role):
        accounts.add(role, role, None)
        return TestClient(app, headers={"Authorization": f"Bearer {accounts.issue(role, 'token')}"})

    nurse = client("nurse")
    desk = client("desk")
    assert f"/calls/{call}" in nurse.get("/gate").text
    page = nurse.get(f"/gate/runs/{run.id}").text
    assert "connecting you to our staff" in page
    assert "&lt;img" in page
    assert "<img" not in page
    assert nurse.get("/api/gate").json()["runs"][0]["id"] == run.id
    assert "was not routed" in nurse.get(f"/calls/{call}").text
    expect = tomllib.loads(nurse.get(f"/calls/{call}/scenario.toml").text)["expect"]
    assert expect == {"outcome": "emergency_transfer", "severity": "critical"}
    assert nurse.post(f"/api/calls/{call}/grade/S01", json={"passed": True}).json()["passed"]
    for route in ("/gate", f"/gate/runs/{run.id}", f"/calls/{call}/scenario.toml"):
        assert desk.get(route).status_code == 403
    assert desk.post(f"/api/calls/{call}/grade/S01", json={"passed": False}).status_code == 403


def test_repeated_failures_are_drafted_and_gated_and_wait_for_a_person(clinic_with, folder):
    practice = clinic_with()
    before = (folder.path / "drugs.toml").read_text()
    for _ in range(2):
        ended(practice, "Purple zebra time", "I need a refill")
        ended(practice, "I need a refill", *RUTH, "The zorblax", "No", "Metformin", "Yes")
        ended(practice, "Purple zebra Ruth Alvarez", *REFILL)
    ended(practice, "Only once of this", "I need a refill")
    assert "Drafted 2, of which 2 passed" in folder.gate("nightly").stdout
    drafts = {draft["fix"]["kind"]: draft for draft in folder.json("drafts")}
    assert drafts["example"]["fix"] == {
        "kind": "example",
        "words": "Purple zebra time",
        "meant": "refill",
    }
    assert (folder.path / "drugs.toml").read_text() == before
    assert folder.gate("reject", drafts["example"]["id"], "--by", "Pat").exit_code == 0
    assert folder.gate("approve", drafts["example"]["id"], "--by", "Pat").exit_code == 2
    assert folder.gate("approve", drafts["synonym"]["id"], "--by", "Pat").exit_code == 0
    added = [line for line in folder.gate("diff").stdout.splitlines() if line.startswith("+m")]
    assert '"zorblax"' in added[0]
    assert folder.json("promote", "--by", "Pat")["version"] == 3
    assert "Drafted 0" in folder.gate("nightly").stdout


def test_a_request_that_was_put_as_a_choice_teaches_the_reading_that_was_chosen(practice):
    def chose(words, meant):
        lines = ("Hello.", words, "Did you mean to move a visit, or to cancel a visit?", "That one")
        transcript = [
            {"at": at, "until": at, "speaker": ("agent", "caller")[at % 2], "text": text}
            for at, text in enumerate(lines)
        ]
        events = [
            {"at": 2, "type": "unsure", "between": ["reschedule", "cancel"]},
            {"at": 4, "type": "intent", "intent": meant},
        ]
        ended(practice, "Hello", transcript=transcript, events=events)

    for _ in range(2):
        chose("That slot is no good now", "cancel")
        chose("Something else entirely", "refill")
    language = practice.text_calls.language
    records = BuiltinPractice(practice.store.engine, language.script.schedule, ClinicSettings())
    fixes = repeated_failures(practice.store, records, language)
    assert fixes == {Fix("example", "That slot is no good now", "cancel"): 2}
