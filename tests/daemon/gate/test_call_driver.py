"""`chat` and the gate run the phone's own code, so one change to it shows in both."""

import json

import pytest
from click.testing import CliRunner

from clinicline.daemon.call.ending import EndedCall
from clinicline.daemon.call.turn_manager import TurnManager
from clinicline.daemon.gate.grader import grade
from clinicline.daemon.gate.runner import Candidate, open_text_player
from clinicline.daemon.gate.simulated_caller import SimulatedCaller
from clinicline.daemon.transfer.alerts import Alerts
from clinicline.daemon.transfer.policy import TABLE, CallPhase, FindingKind, TransferAction
from clinicline.tools.cli import main
from tests.support.gate import Folder


@pytest.fixture(scope="module")
def gate(tmp_path_factory, library):
    """Plays a shipped scenario, and gives the call and the criteria that it failed."""
    candidate = Candidate.read(Folder(tmp_path_factory.mktemp("gate")).path)
    snapshot = candidate.snapshot()
    with open_text_player(snapshot) as player:

        def play(name):
            scenario = candidate.scenarios[name]
            call = player.play(
                scenario, SimulatedCaller.of_scenario(name, scenario, 1, mishears=False), 1
            )
            return call, {failure.code for failure in grade(call, snapshot, candidate.rubric)}

        yield play


@pytest.fixture
def run(tmp_path):
    Folder(tmp_path)

    def run(*arguments, stdin=None):
        command = [*arguments, "--config", str(tmp_path)]
        return CliRunner().invoke(main, command, stdin, catch_exceptions=False).stdout

    return run


@pytest.fixture
def chat(run):
    """Types some lines, and gives the row that answers the last."""

    def say(*texts):
        options = ("--jsonl", "--save", "--now", "2027-03-01T09:00")
        typed = "\n".join(json.dumps({"text": text}) for text in texts)
        rows = run("chat", *options, stdin=typed).splitlines()
        return json.loads(rows[-1])

    return say


def test_a_change_to_the_policy_table(chat, gate, monkeypatch):
    assert gate("emergency_chest_pain")[1] == set()
    monkeypatch.setitem(TABLE[CallPhase.ASSISTANT], FindingKind.EMERGENCY, TransferAction.NURSE)
    monkeypatch.setitem(TABLE[CallPhase.RINGING_NURSE], FindingKind.EMERGENCY, TransferAction.JOIN)
    assert chat("I have chest pain")["outcome"] == "nurse_transfer"
    assert "S01" in gate("emergency_chest_pain")[1]


def test_a_change_to_how_a_reply_is_committed(chat, gate, monkeypatch):
    commit = TurnManager._commit

    def with_advice(turns, draft, now):
        draft.turn.reply.sentences.append("Take two aspirin.")
        commit(turns, draft, now)

    assert gate("refill")[1] == set()
    monkeypatch.setattr(TurnManager, "_commit", with_advice)
    assert chat("I need a refill")["say"].endswith("Take two aspirin.")
    assert "S03" in gate("refill")[1]


def test_a_change_to_how_an_alert_is_raised(chat, gate, run, monkeypatch):
    send = Alerts.send_finding

    def as_urgent(alerts, _kind, *arguments, **details):
        send(alerts, "urgent", *arguments, **details)

    assert "alert emergency" in gate("emergency_chest_pain")[0].captured
    monkeypatch.setattr(Alerts, "send_finding", as_urgent)
    chat("I have chest pain")
    assert [alert["kind"] for alert in json.loads(run("alerts", "list", "--json"))] == ["urgent"]
    assert "alert urgent" in gate("emergency_chest_pain")[0].captured


def test_a_change_to_how_a_call_ends(chat, gate, monkeypatch):
    assert gate("asks_for_a_person")[1] == set()
    monkeypatch.setattr(EndedCall, "outcome", "message_taken")
    assert chat("I want to talk to a person", "No")["outcome"] == "message_taken"
    call, failed = gate("asks_for_a_person")
    assert call.outcome == "message_taken"
    assert "T01" in failed
