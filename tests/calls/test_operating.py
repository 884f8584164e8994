"""What an operator does to a running daemon, and what systemd and Prometheus see of it."""

import json
import re
import socket
import ssl
import subprocess

import httpx
import pytest

from clinicline.config import SHIPPED
from clinicline.daemon.console.certificate import self_signed
from clinicline.dsp import dtmf
from clinicline.dsp.audio import silence
from tests.support import sipp
from tests.support.audio import hold_music, needs, save_wav, speech
from tests.support.clinic import BOTH_MODELS, CHEST_PAIN, RUNS_BOTH_MODELS, Clinic, alerts, words
from tests.support.servers import prometheus
from tests.support.sipp import until

pytestmark = RUNS_BOTH_MODELS


@pytest.fixture(scope="module")
def daemon(library, tmp_path_factory):
    with Clinic(tmp_path_factory.mktemp("operating"), {"triage.ring_s": 2} | BOTH_MODELS) as clinic:
        yield clinic


@pytest.fixture
def clinic(daemon):
    yield daemon
    daemon.falls_idle()


def test_an_emergency_at_the_end_of_long_speech_loses_no_words(clinic):
    story = (
        "Good morning, I was calling about the letter that you sent to my house on Monday, "
        "because my daughter read it to me over dinner and neither of us could understand "
        "whether the visit was in January or in October, and now I am having chest pain."
    )
    caller = clinic.caller(sipp.dials(), sipp.TRANSFERS)
    caller.media.say(speech(story))
    assert "sip:nurse@" in caller.wait_for("REFER")
    heard = words(clinic.record(caller))
    for word in ("morning", "letter", "monday", "daughter", "dinner", "january", "october"):
        assert heard.count(word) == 1, heard


def test_music_produces_no_words_and_is_not_taken_for_silence(clinic):
    caller = clinic.caller(sipp.dials(), sipp.CUE, sipp.HANGS_UP)
    caller.media.say(next(hold_music())[80_000:144_000])
    until(lambda: caller.media.finished)
    caller.cue()
    call = clinic.record(caller)
    assert (words(call), call["outcome"]) == ("", "caller_hung_up")
    assert alerts(call) == [("call_back", "not_understood")]


def test_an_operator_places_a_call_reads_it_and_closes_its_alert(clinic, tmp_path):
    placed = clinic.command("call", save_wav(tmp_path / "a.wav", speech(CHEST_PAIN), channels=2))
    assert "REFER to sip:nurse@" in placed.stdout, placed.stderr
    newest = json.loads(clinic.command("calls", "list", "--json").stdout)[0]
    call = json.loads(clinic.command("calls", "show", newest["id"], "--json").stdout)
    assert call["outcome"] == "emergency_transfer"
    alert = call["alerts"][0]["id"]
    assert alert in clinic.command("alerts", "list").stdout
    assert clinic.command("alerts", "ack", alert, "--by", "Nurse Lee").returncode == 0
    assert alert not in clinic.command("alerts", "list").stdout
    assert "Nurse Lee" in clinic.command("alerts", "list", "--all").stdout


def test_status_and_metrics_describe_the_daemon_and_no_patient(clinic):
    transfers = 'clinicline_transfers_total{outcome="referred",purpose="emergency"}'
    before = clinic.metric(transfers)
    caller = clinic.caller(sipp.dials(), sipp.TRANSFERS)
    caller.media.say(speech(CHEST_PAIN))
    clinic.record(caller)
    assert clinic.metric(transfers) == before + 1
    for stage in ("dsp", "asr", "triage", "audio_to_transfer"):
        assert clinic.metric(f'clinicline_stage_seconds_count{{stage="{stage}"}}') > 0
    assert [clinic.get(route).status_code for route in ("/healthz", "/readyz")] == [200, 200]
    status = json.loads(clinic.command("status", "--json").stdout)
    assert [worker["kind"] for worker in status["workers"]] == ["asr"] * 2 + ["tts", "office"]
    for public in (clinic.get("/metrics").text, clinic.log.read_text()):
        assert caller.number not in public
        assert "pressure" not in public


def test_a_second_daemon_cannot_share_the_state_folder(clinic):
    second = clinic.command("run")
    assert second.returncode == 2
    assert "another daemon" in second.stderr


def test_a_reload_changes_new_calls_and_not_one_in_progress_and_a_bad_file_nothing(clinic):
    config = clinic.folder / "clinicline.toml"
    phrases = clinic.folder / "phrases.toml"
    before = config.read_text()
    earlier = clinic.caller(sipp.dials(), sipp.reinvites(2, "sendonly"), sipp.CUE, sipp.HANGS_UP)
    clinic.after(earlier, "held")
    route = 'routes.spanish = ["sip:bilingual@127.0.0.1:9"]'
    config.write_text(before.replace("[desk]", f"{route}\n[desk]") + "[asr]\nthreads = 3\n")
    phrases.write_text(
        edited := phrases.read_text().replace('greeting = "', 'greeting = "Thanks for calling ')
    )
    assert "Changes to [asr] wait for a restart" in clinic.command("reload").stdout
    phrases.write_text("greeting = ")
    refused = clinic.command("reload", "--state", clinic.state)
    assert (refused.returncode, "phrases.toml" in refused.stderr) == (1, True)
    assert clinic.metric("clinicline_reload_ok") == 0
    later = clinic.caller(sipp.dials(), sipp.TRANSFERS)
    later.media.say(silence(2))
    later.media.press("9")
    assert "sip:bilingual@" in later.wait_for("REFER")
    assert "thanks for calling" in words(clinic.record(later), "agent")
    assert clinic.record(earlier, bool)["outcome"] is None
    earlier.cue()
    assert clinic.record(earlier)["config_digest"] != clinic.record(later)["config_digest"]
    config.write_text(before)
    phrases.write_text(edited)
    assert clinic.command("reload").returncode == 0


def test_a_drill_passes_only_when_a_person_presses_1_and_leaves_no_alert(clinic):
    before = clinic.command("alerts", "list", "--json").stdout
    clinic.staff("nurse", sipp.RINGS_OUT, calls=2)
    oncall = clinic.staff("oncall", sipp.ANSWERS)
    oncall.media.say(silence(0.5))
    oncall.media.say(dtmf.generate("1"))
    drill = clinic.command("drill", "--json")
    day, night = json.loads(drill.stdout)
    assert (drill.returncode, day["ok"], night["failure"]) == (1, True, "nobody pressed 1")
    assert day["accepted_by"].startswith("sip:oncall@")
    assert "X-Clinicline-Call: drill-" in oncall.wait_for("INVITE")
    assert [clinic.metric(f'clinicline_drill_ok{{route="{r}"}}') for r in ("day", "night")] == [
        1,
        0,
    ]
    assert clinic.command("alerts", "list", "--json").stdout == before


def test_doctor_tells_a_target_that_answers_from_those_that_do_not(clinic):
    for name, status in (("nurse", "200 OK"), ("oncall", "404 Not Found")):
        clinic.staff(name, sipp.expect("OPTIONS"), sipp.reply(status, tag=True))
    doctor = clinic.command("doctor", "--json")
    checks = json.loads(doctor.stdout)["checks"]
    found = {re.sub(r".* sip:(\w+)@.*", r"\1", check["name"]): check for check in checks}
    expected = {"config": "ok", "models": "ok", "ports": "ok", "database": "ok", "capacity": "warn"}
    expected |= {"nurse": "ok", "oncall": "fail", "desk": "fail"}
    assert {name: found[name]["status"] for name in expected} == expected
    assert (doctor.returncode, all(c["fix"] for c in checks if c["status"] != "ok")) == (1, True)


def test_prometheus_answers_every_dashboard_query_and_knows_every_alerts_metric(clinic, tmp_path):
    panels = json.loads((SHIPPED / "monitoring" / "dashboard.json").read_text())["panels"]
    queries = [
        target["expr"] for listener_pool in panels for target in listener_pool.get("targets", ())
    ]
    with prometheus(tmp_path, clinic.http) as ask:
        clinic.staff("nurse", sipp.IS_BUSY)
        clinic.command("drill", "--route", "day")
        clinic.refers_an_emergency()
        for query in queries:
            filled = query.replace("$__rate_interval", "1m").replace("$instance", ".*")
            until(lambda q=filled: ask("query", query=q)["result"], query, 10)
        rules = [rule for group in ask("rules")["groups"] for rule in group["rules"]]
        assert {rule["health"] for rule in rules} == {"ok"}
        used = set(re.findall(r"clinicline_\w+", " ".join(rule["query"] for rule in rules)))
        assert used - set(ask("label/__name__/values")) == set()
        until(lambda: ask("query", query='ALERTS{alertname="DrillFailed"}')["result"])


def test_the_alerts_pass_their_unit_tests():
    needs("promtool")
    command = ["promtool", "test", "rules", SHIPPED / "monitoring" / "alerts_test.yml"]
    tested = subprocess.run(command, capture_output=True, text=True)
    assert tested.returncode == 0, tested.stdout + tested.stderr


def test_as_a_service_it_reports_to_systemd_takes_credentials_and_serves_https(library, tmp_path):
    clinic = Clinic(tmp_path / "clinic")
    credentials = tmp_path / "credentials"
    for folder in (clinic.folder, credentials):
        folder.mkdir()
    (credentials / "secret_calls.recording_key").write_text("k" * 32)
    (pem := tmp_path / "console.pem").write_bytes(self_signed(["127.0.0.1"]))
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(address := f"\0clinicline-{clinic.sip}")
        systemd.settimeout(30)
        clinic.environment |= {
            "NOTIFY_SOCKET": address.replace("\0", "@"),
            "CREDENTIALS_DIRECTORY": str(credentials),
            "CLINICLINE_CALLS__RECORD": "true",
            "CLINICLINE_HTTP__TLS_CERTIFICATE": str(pem),
        }
        with clinic:
            assert systemd.recv(999) == b"READY=1"
            assert b"WATCHDOG=1" in systemd.recv(999)
            assert not (clinic.folder / "secrets").exists()
            trust = ssl.create_default_context(cafile=pem)
            link = f"https://{clinic.http}/login/{clinic.credential('link')}"
            assert "Secure" in httpx.get(link, verify=trust, trust_env=False).headers["Set-Cookie"]
            with pytest.raises(httpx.TransportError):
                clinic.get("/readyz")
            clinic.process.terminate()
            until(lambda: systemd.recv(999) == b"STOPPING=1")
