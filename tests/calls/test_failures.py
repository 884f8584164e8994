"""Call stories in which a part of the daemon, or the PBX, fails."""

import contextlib
import hashlib
import hmac
import json
import os
import shutil
import signal
import sqlite3

import pytest

from tests.support import sipp
from tests.support.audio import speech
from tests.support.clinic import (
    BOTH_MODELS,
    CHEST_PAIN,
    REFERRED,
    ROUTINE,
    RUNS_BOTH_MODELS,
    Clinic,
    alerts,
)
from tests.support.sipp import until
from tests.support.webhook import receiving

pytestmark = [RUNS_BOTH_MODELS, pytest.mark.usefixtures("library")]


def test_a_broken_database_stops_no_call_and_loses_no_record(tmp_path):
    (tmp_path / "state").mkdir()
    (tmp_path / "state" / "clinicline.db").write_bytes(b"not a database" * 100)
    with Clinic(tmp_path) as clinic:
        caller = clinic.refers_an_emergency()
        assert "the database cannot be written" in clinic.get("/readyz").json()["problems"]
        (clinic.state / "clinicline.db").unlink()
        assert clinic.record(caller)["outcome"] == "emergency_transfer"


def test_sigterm_refuses_new_calls_and_still_transfers_the_one_in_progress(tmp_path):
    with Clinic(tmp_path) as clinic:
        caller = clinic.caller(sipp.dials(), sipp.TRANSFERS)
        clinic.after(caller, "answered")
        children = clinic.pids("asr") + clinic.pids("office")
        clinic.process.terminate()
        until(lambda: clinic.get("/readyz").status_code == 503)
        clinic.caller(sipp.is_refused()).finish()
        caller.media.say(speech(CHEST_PAIN))
        assert "sip:nurse@" in caller.wait_for("REFER")
        assert clinic.process.wait(30) == 0
        assert clinic.record(caller)["outcome"] == "emergency_transfer"
        assert not [pid for pid in children if os.path.exists(f"/proc/{pid}")]  # noqa: PTH110
        assert "Traceback" not in clinic.log.read_text()


@pytest.fixture
def pager():
    with receiving(503) as server:
        yield server


def test_after_a_crash_the_alert_is_still_delivered_and_the_cut_call_is_flagged(tmp_path, pager):
    clinic = Clinic(tmp_path, {"alerts.webhook_url": pager.url, "alerts.webhook_secret": "sesame"})
    with clinic:
        clinic.record(emergency := clinic.refers_an_emergency())
        cut_off = clinic.caller(sipp.dials(), sipp.IS_HUNG_UP_ON)
        clinic.after(cut_off, "answered")
        until(lambda: len(pager.posts) >= 2, "a retry")
        for pid in (clinic.process.pid, *clinic.pids("office")):
            os.kill(pid, signal.SIGKILL)
    pager.status = 200
    with clinic:
        delivered = clinic.record(emergency, lambda call: call["alerts"][0]["delivered_at"])
        alert = delivered["alerts"][0]
        call = clinic.record(cut_off)
    assert alert["acknowledged_at"] is None
    assert (call["outcome"], alerts(call)) == ("interrupted", [("call_back", "interrupted")])
    taken = [(h, body) for status, h, body in pager.posts if status == 200]
    ((headers, body),) = [(h, body) for h, body in taken if h["Idempotency-Key"] == alert["id"]]
    assert json.loads(body)["caller"] == emergency.number
    signature = hmac.new(b"sesame", body, hashlib.sha256).hexdigest()
    assert headers["X-Clinicline-Signature"] == f"sha256={signature}"


@pytest.fixture(scope="module")
def running(library, tmp_path_factory):
    with receiving(200) as pager:
        settings = {"alerts.webhook_url": pager.url, "calls.record": True} | BOTH_MODELS
        with Clinic(tmp_path_factory.mktemp("failures"), settings) as clinic:
            clinic.pager = pager
            yield clinic


@pytest.fixture
def clinic(running):
    yield running
    running.falls_idle()
    until(lambda: all(worker["ready"] for worker in running.status()["workers"]))


def test_frozen_workers_send_the_call_to_the_desk_and_killed_ones_come_back(clinic):
    frozen = clinic.pids("asr")
    for pid in frozen:
        os.kill(pid, signal.SIGSTOP)
    caller = clinic.caller(sipp.dials(), sipp.TRANSFERS)
    caller.media.say(speech(ROUTINE))
    assert "sip:desk@" in caller.wait_for("REFER")
    events = clinic.record(caller)["events"]
    assert [event["reason"] for event in events if event["type"] == "to_staff"] == ["unheard"]
    until(lambda: not set(clinic.pids("asr")[:1]) & set(frozen), "the frozen to be replaced")
    for pid in filter(None, clinic.pids("asr")):
        os.kill(pid, signal.SIGKILL)
    until(lambda: clinic.get("/readyz").status_code == 503)
    until(lambda: all(worker["ready"] for worker in clinic.status()["workers"]))
    clinic.refers_an_emergency()


def test_an_emergency_needs_neither_the_office_nor_the_disk(clinic):
    (office,) = clinic.pids("office")
    os.kill(office, signal.SIGSTOP)
    shutil.rmtree(clinic.state / "spool", ignore_errors=True)
    (clinic.state / "spool").write_text("a file where the folder should be")
    caller = clinic.refers_an_emergency()
    assert "the spool cannot be written" in clinic.status()["problems"]
    (clinic.state / "spool").unlink()
    os.kill(office, signal.SIGKILL)
    assert alerts(clinic.record(caller)) == REFERRED


def test_a_locked_database_delays_neither_the_transfer_nor_the_posts(clinic):
    def posted():
        theirs = [body for body in clinic.pager.bodies if caller.number in json.dumps(body)]
        return {body["kind"] for body in theirs}

    with contextlib.closing(sqlite3.connect(clinic.state / "clinicline.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        caller = clinic.refers_an_emergency()
        until(lambda: posted() >= {"emergency", "handoff"}, "the posts")
        until(lambda: "the database cannot be written" in clinic.status()["problems"])
    call = clinic.record(caller, lambda call: call["alerts"] and call["alerts"][0]["delivered_at"])
    assert alerts(call)[0] == ("emergency", "heard")
