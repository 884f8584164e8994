"""Call stories in refer mode, with SIPp as the PBX."""

import json

import numpy as np
import pytest

from clinicline.dsp import dtmf
from clinicline.dsp.audio import silence
from tests.support import sipp
from tests.support.audio import hold_music, save_wav, speech
from tests.support.clinic import CHEST_PAIN, ROUTINE, Clinic, alerts, happenings, words
from tests.support.rtp import PCMA, PCMU
from tests.support.sipp import until


@pytest.fixture(scope="module")
def daemon(library, tmp_path_factory):
    with Clinic(tmp_path_factory.mktemp("refer")) as clinic:
        yield clinic


@pytest.fixture
def clinic(daemon):
    yield daemon
    daemon.put_phones_away()


@pytest.mark.parametrize("codec", [PCMU, PCMA])
def test_an_emergency_said_over_the_greeting_is_referred_to_the_nurse(clinic, codec):
    caller = clinic.caller(sipp.dials(), sipp.TRANSFERS, codec=codec)
    caller.media.say(speech(CHEST_PAIN))
    caller.finish()
    assert "Refer-To: <sip:nurse@127.0.0.1" in caller.wait_for("REFER")
    assert not caller.received("INVITE")
    call = clinic.record(caller)
    assert (call["outcome"], call["transfer"]) == ("emergency_transfer", "referred")
    assert happenings(call).index("refer") < happenings(call).index("alert")
    assert "pressure in my" in words(call)
    (alert,) = call["alerts"]
    assert (alert["caller"], alert["rule"]) == (caller.number, "chest_pain")
    assert "chest" in alert["words"]
    assert alert["details"]["timings"]["audio_to_decision_ms"] > 0
    assert alert["acknowledged_at"] is None


def test_a_routine_caller_is_greeted_heard_out_and_passed_to_the_desk(clinic):
    caller = clinic.caller(sipp.dials(), sipp.TRANSFERS)
    caller.media.say(speech(ROUTINE))
    caller.finish()
    assert "Refer-To: <sip:desk@" in caller.wait_for("REFER")
    assert np.abs(caller.media.heard()).max() > 3000
    call = clinic.record(caller)
    assert (call["outcome"], alerts(call)) == ("staff_transfer", [])
    assert "next week" in words(call)
    assert "automated assistant" in words(call, "agent")


@pytest.mark.parametrize(
    "pbx",
    [sipp.REFUSES_REFER, sipp.ACCEPTS_REFER + sipp.notifies("486 Busy Here"), sipp.ACCEPTS_REFER],
    ids=["refused", "failed", "silent"],
)
def test_a_refer_that_does_not_arrive_falls_back_to_the_bridge(clinic, pbx):
    nurse = clinic.staff("nurse", sipp.ANSWERS)
    caller = clinic.caller(sipp.dials(), pbx, sipp.CUE, sipp.HANGS_UP)
    caller.media.say(speech(CHEST_PAIN))
    assert caller.number in nurse.wait_for("INVITE")
    clinic.after(caller, "joined")
    caller.cue()
    nurse.finish()
    assert clinic.record(caller)["transfer"] == "bridged"


def test_a_202_followed_by_bye_is_unknown_and_leaves_a_call_back(clinic):
    caller = clinic.caller(sipp.dials(), sipp.ACCEPTS_REFER, sipp.HANGS_UP)
    caller.media.say(speech(CHEST_PAIN))
    call = clinic.record(caller)
    assert call["transfer"] == "unknown"
    assert alerts(call) == [("emergency", "heard"), ("call_back", "transfer_unknown")]


def test_an_emergency_is_heard_through_loss_suppression_and_a_timestamp_jump(clinic):
    caller = clinic.caller(sipp.dials(), sipp.TRANSFERS)
    caller.media.sends_silence, caller.media.drops_every = False, 30
    caller.media.say(speech("Hello, is anybody there?"))
    until(lambda: caller.media.finished)
    caller.media.jump()
    caller.media.say(speech(CHEST_PAIN))
    assert "sip:nurse@" in caller.wait_for("REFER")


def test_an_emergency_is_heard_after_hold_and_resume(clinic):
    hold, resume = sipp.reinvites(2, "sendonly"), sipp.reinvites(3, "sendrecv")
    caller = clinic.caller(sipp.dials(), sipp.CUE, hold, sipp.CUE, resume, sipp.TRANSFERS)
    clinic.after(caller, "answered")
    caller.cue()
    clinic.after(caller, "held")
    caller.cue()
    clinic.after(caller, "resumed")
    caller.media.say(speech(CHEST_PAIN))
    assert "sip:nurse@" in caller.wait_for("REFER")


def test_an_emergency_at_the_end_of_long_speech_loses_no_words(clinic):
    story = (
        "Good morning, I was calling about the letter that you sent to my house on Monday, "
        "because my daughter read it to me over dinner and neither of us could understand "
        "whether the visit was in April or in October, and now I am having chest pain."
    )
    caller = clinic.caller(sipp.dials(), sipp.TRANSFERS)
    caller.media.say(speech(story))
    assert "sip:nurse@" in caller.wait_for("REFER")
    heard = words(clinic.record(caller))
    for word in ("morning", "letter", "monday", "daughter", "dinner", "april", "october"):
        assert heard.count(word) == 1, heard


def test_each_key_counts_once_however_it_comes_and_zero_reaches_the_desk(clinic):
    caller = clinic.caller(sipp.dials(), sipp.TRANSFERS)
    media = caller.media
    media.say(silence(0.5))
    media.press("1")
    media.say(np.concatenate([silence(0.5), dtmf.generate("22"), silence(0.5)]))
    media.say(dtmf.generate("#", pause_s=0))
    media.press("#")
    media.say(silence(0.5))
    media.press("0")
    assert "sip:desk@" in caller.wait_for("REFER")
    events = clinic.record(caller)["events"]
    assert "".join(event["key"] for event in events if event["type"] == "key") == "122#0"


def test_a_line_with_no_audio_gets_a_prompt_and_then_the_desk(clinic):
    caller = clinic.caller(sipp.dials(), sipp.TRANSFERS)
    caller.media.sends_silence = False
    assert "sip:desk@" in caller.wait_for("REFER")
    assert "cannot hear you" in words(clinic.record(caller), "agent")


def test_music_produces_no_words(clinic):
    caller = clinic.caller(sipp.dials(), sipp.CUE, sipp.HANGS_UP)
    caller.media.say(next(hold_music())[80_000:144_000])
    until(lambda: caller.media.finished)
    caller.cue()
    call = clinic.record(caller)
    assert (words(call), call["outcome"], alerts(call)) == ("", "caller_hung_up", [])


def test_a_call_that_the_desk_sends_back_is_not_bounced_again(clinic):
    first = clinic.caller(sipp.dials(), sipp.TRANSFERS)
    first.media.say(silence(0.5))
    first.media.press("0")
    first.finish()
    forwarded = sipp.dials("Diversion: <sip:desk@127.0.0.1>;reason=no-answer")
    again = clinic.caller(forwarded, sipp.IS_HUNG_UP_ON, number=first.number)
    again.media.say(speech(ROUTINE))
    again.finish()
    assert not again.received("REFER")
    call = clinic.record(again)
    assert (call["outcome"], alerts(call)) == ("message_taken", [("call_back", "returned")])
    assert "next week" in call["alerts"][0]["words"]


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
    assert [worker["kind"] for worker in status["workers"]] == ["asr"] * 3 + ["tts", "office"]
    for public in (clinic.get("/metrics").text, clinic.log.read_text()):
        assert caller.number not in public
        assert "pressure" not in public


def test_a_second_daemon_cannot_share_the_state_folder(clinic):
    second = clinic.command("run")
    assert second.returncode == 2
    assert "another daemon" in second.stderr
