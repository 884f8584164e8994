"""The engines' contract in refer mode, on what `init` writes, with SIPp as the PBX."""

import random
import socket

import numpy as np
import pytest

from clinicline.dsp import dtmf
from clinicline.dsp.audio import silence
from tests.support import sipp
from tests.support.audio import speech
from tests.support.clinic import (
    CHEST_PAIN,
    ENGINES,
    REFERRED,
    ROUTINE,
    RUNS_BOTH_MODELS,
    Clinic,
    alerts,
    happenings,
    words,
)
from tests.support.rtp import PCMA, PCMU, Media
from tests.support.sipp import until

pytestmark = RUNS_BOTH_MODELS


@pytest.fixture(scope="module", params=ENGINES)
def daemon(library, tmp_path_factory, request):
    settings = {"sip.engine": request.param, "triage.mode": "refer", "calls.capacity": 2}
    with Clinic(tmp_path_factory.mktemp("refer"), settings, as_shipped=True) as clinic:
        yield clinic


@pytest.fixture
def clinic(daemon):
    yield daemon
    daemon.falls_idle()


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
    assert "hang up" not in words(call, "agent")
    alert, call_back = call["alerts"]
    assert call_back["details"]["advice"] == "not confirmed, ring back"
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
    assert "automated line" in words(call, "agent")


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
    clinic.after(caller, "asked_to_accept")
    caller.media.say(speech("Hello?"))
    until(lambda: caller.media.finished)
    nurse.media.press("1")
    clinic.after(caller, "joined")
    caller.cue()
    nurse.finish()
    call = clinic.record(caller)
    assert (call["transfer"], alerts(call)) == ("bridged", [("emergency", "heard")])


def test_no_nurse_is_joined_to_a_leg_from_which_the_pbx_has_taken_the_caller(clinic):
    nurse = clinic.staff("nurse", sipp.ANSWERS)
    fails = sipp.ACCEPTS_REFER + sipp.CUE + sipp.notifies("486 Busy Here")
    caller = clinic.caller(sipp.dials(), fails, sipp.CUE, sipp.HANGS_UP)
    caller.media.sends_silence = False
    caller.media.say(speech("My husband is not breathing."))
    caller.wait_for("REFER")
    until(lambda: caller.media.finished)
    caller.cue()
    clinic.record(caller, lambda call: alerts(call) == REFERRED)
    caller.cue()
    assert (clinic.record(caller)["transfer"], nurse.received("INVITE")) == ("unknown", [])


def test_a_202_followed_by_bye_is_unknown_and_leaves_a_call_back(clinic):
    caller = clinic.caller(sipp.dials(), sipp.ACCEPTS_REFER, sipp.HANGS_UP)
    caller.media.say(speech(CHEST_PAIN))
    call = clinic.record(caller)
    assert call["transfer"] == "unknown"
    assert alerts(call) == REFERRED


def test_an_emergency_is_heard_through_loss_suppression_and_a_timestamp_jump(clinic):
    caller = clinic.caller(sipp.dials(), sipp.TRANSFERS)
    caller.media.sends_silence = False
    caller.media.drops_every = 30
    caller.media.say(speech("Hello, is anybody there?"))
    until(lambda: caller.media.finished)
    caller.media.jump()
    caller.media.say(speech(CHEST_PAIN))
    assert "sip:nurse@" in caller.wait_for("REFER")


def test_an_emergency_is_heard_after_hold_and_resume(clinic):
    hold = sipp.reinvites(2, "sendonly")
    resume = sipp.reinvites(3, "sendrecv")
    caller = clinic.caller(sipp.dials(), sipp.CUE, hold, sipp.CUE, resume, sipp.TRANSFERS)
    clinic.after(caller, "answered")
    caller.cue()
    clinic.after(caller, "held")
    caller.cue()
    clinic.after(caller, "resumed")
    caller.media.say(speech(CHEST_PAIN))
    assert "sip:nurse@" in caller.wait_for("REFER")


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


def test_an_emergency_is_heard_through_a_tenth_lost_and_60_ms_of_jitter(clinic):
    caller = clinic.caller(sipp.dials(), sipp.TRANSFERS)
    caller.media.loss = 0.1
    caller.media.jitter_s = 0.06
    caller.media.say(speech("I have chest pain. My husband is not breathing. I need an ambulance."))
    assert "sip:nurse@" in caller.wait_for("REFER")


def test_a_caller_cannot_have_us_dial_a_number(clinic):
    desk = clinic.staff("desk", sipp.ANSWERS)
    asks = sipp.asks_us_to_dial(f"sip:desk@127.0.0.1:{clinic.ports['desk']}")
    is_told = {
        "pjsip": '<recv response="403"/>',
        "baresip": '<recv response="202"/>' + 2 * (sipp.expect("NOTIFY") + sipp.reply("200 OK")),
    }[clinic.settings["sip.engine"]]
    caller = clinic.caller(sipp.dials(), asks, is_told, sipp.HANGS_UP)
    caller.finish()
    assert caller.offered(r"SIP/2.0 (403|603)")
    assert not desk.received("INVITE")


def test_in_a_burst_at_ten_times_capacity_each_call_is_heard_or_refused(clinic):
    callers = [clinic.caller(sipp.dials(), sipp.TRANSFERS) for _ in range(2)]
    for caller in callers:
        clinic.after(caller, "answered")
    burst = clinic.phone(sipp.is_refused(), to=clinic.sip, media=Media(), number="1", calls=18)
    for caller in callers:
        caller.media.say(speech(CHEST_PAIN))
    burst.finish()
    for caller in callers:
        assert "sip:nurse@" in caller.wait_for("REFER")
        assert alerts(clinic.record(caller)) == REFERRED


def test_malformed_sip_disturbs_no_call(daemon):
    """Last, because what passes for a call may hold its place for 32 s."""
    clinic = daemon
    caller = clinic.caller(sipp.dials(), sipp.TRANSFERS)
    clinic.after(caller, "answered")
    chance = random.Random(1)
    host, port = clinic.sip.split(":")
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
        sender.bind((host, 0))
        own = f"{host}:{sender.getsockname()[1]}"
        for number in range(300):
            lines = [
                f"INVITE sip:a@{host} SIP/2.0",
                f"Via: SIP/2.0/UDP {own};branch=z9hG4bK{number}",
            ]
            lines += [f"From: <sip:b@{host}>;tag=1", f"To: <sip:a@{host}>", f"Call-ID: bad{number}"]
            lines += ["CSeq: 1 INVITE", f"Contact: <sip:b@{own}>", "Content-Type: application/sdp"]
            lines = [line.encode() for line in (*lines, "Content-Length: 7", "", "v=0\r\nm=")]
            line = lines.pop(place := chance.randrange(len(lines)))
            name = line.partition(b" ")[0] + b" "
            faults = (b"", name, name + b"-1", name + b"%n\0\xff" * 900, chance.randbytes(80))
            lines.insert(place, chance.choice(faults))
            sender.sendto(b"\r\n".join(lines), (host, int(port)))
    caller.media.say(speech(CHEST_PAIN))
    assert "sip:nurse@" in caller.wait_for("REFER")
    caller.finish()
    clinic.refers_an_emergency()
    assert "Traceback" not in clinic.log.read_text()
