"""What the console tells of emergencies with no login, of its own faults, and of refused calls."""

from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner
from sqlalchemy import select, text

from clinicline.daemon.call.admission import Refusal
from clinicline.daemon.console import line_status, refusals
from clinicline.daemon.runtime import control_socket
from clinicline.daemon.store.engines import reading
from clinicline.daemon.store.tables import CREDENTIALS
from clinicline.tools.admin.config_folder import write_config_folder
from clinicline.tools.cli import main
from tests.support.chat import RUTH


@pytest.fixture
def line(monkeypatch):
    """The status that the line gives. Emptied, it does not answer."""
    calls = {"active": 7, "with_staff": 4, "capacity": 4, "refused": []}
    status = {"ready": True, "pid": 1, "problems": [], "workers": [], "calls": calls}
    status["sip"] = {"listen": "127.0.0.1:5060", "registered": None}
    monkeypatch.setattr(control_socket, "ask", lambda *_: status or None)
    monkeypatch.setattr(line_status, "_FRESH_S", -1)
    return status


def refused(reason, minutes_ago=0):
    at = datetime.now(UTC) - timedelta(minutes=minutes_ago)
    return {"at": at.isoformat(timespec="seconds"), "reason": reason}


def test_the_alarm_gives_a_stranger_only_a_count_until_a_nurse_acknowledges(console, joy, line):
    stranger = console.client()
    assert stranger.get("/alarm").json() == {"sounding": 0, "trouble": ""}
    console.practice.call("When is my visit?", *RUTH, "I have crushing chest pain")
    assert stranger.get("/alarm").json() == {"sounding": 1, "trouble": ""}
    assert "Ruth" not in stranger.get("/login").text
    joy.post(f"/api/queue/{joy.get('/api/queue').json()[0]['id']}/claim")
    assert stranger.get("/alarm").json()["sounding"] == 0


def test_the_alarm_keeps_no_login_alive(console, joy, line):
    def used_at():
        with reading(console.practice.store.engine) as connection:
            return connection.scalar(select(CREDENTIALS.c.used_at))

    console.execute(CREDENTIALS.update().values(used_at=datetime.now(UTC) - timedelta(minutes=9)))
    before = used_at()
    assert joy.get("/alarm").status_code == 200
    assert used_at() == before


def test_the_alarm_is_not_calm_when_it_cannot_know(console, line):
    stranger = console.client()
    line["problems"] = ["the last reload was refused"]
    assert stranger.get("/alarm").json()["trouble"] == ""
    line["problems"] = ["the database cannot be written"]
    assert stranger.get("/alarm").json()["trouble"] == "New alerts cannot be saved."
    line.clear()
    assert stranger.get("/alarm").json()["trouble"] == "The phone line does not answer."
    console.execute(text("DROP TABLE items"))
    assert stranger.get("/alarm").status_code == 503


def test_the_queue_shows_the_past_hours_refusals_to_every_role(console, line):
    desk = console.client("dee", "desk")
    assert "refused" not in desk.get("/").text
    line["calls"]["refused"] = [
        refused("draining", 61),
        refused("capacity", 30),
        refused("capacity", 20),
        refused("with_staff"),
    ]
    page = desk.get("/").text
    assert "2 calls were refused, because the assistant was busy" in page
    assert "1 call was refused, because too many calls were already with staff" in page
    assert "ring back anyone" in page
    assert "restarting" not in page
    listed = [(each["reason"], each["count"]) for each in desk.get("/api/refusals").json()]
    assert listed == [("with_staff", 1), ("capacity", 2)]


def test_every_reason_has_words_of_its_own():
    reasons = [reason.value for reason in Refusal] + ["unheard_of"]
    found = refusals.since(map(refused, reasons), datetime.now(UTC) - timedelta(minutes=1))
    assert len({each.happened for each in found}) == len(reasons)


def test_status_tells_of_refusals_and_counts_calls_with_staff_apart(tmp_path, line):
    write_config_folder(tmp_path, demo=True)
    line["calls"]["refused"] = [refused("loop", 25 * 60), refused("capacity", 90)]
    said = CliRunner().invoke(main, ["status", "--config", str(tmp_path)]).stdout
    assert "Calls: 3 of 4, and 4 with staff." in said
    assert "1 call was refused" in said
    assert "(capacity)" in said
    assert "loop" not in said
