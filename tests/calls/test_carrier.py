"""What only the pjsip engine does, with SIPp as a carrier."""

import re

import pytest

from clinicline.dsp.audio import silence
from tests.support import sipp
from tests.support.audio import speech
from tests.support.clinic import CHEST_PAIN, Clinic
from tests.support.rtp import Media
from tests.support.sipp import until


@pytest.fixture(scope="module")
def daemon(library, tmp_path_factory):
    settings = {"sip.engine": "pjsip", "sip.allow": ["127.0.0.1"], "sip.advertise": "127.0.0.9"}
    with Clinic(tmp_path_factory.mktemp("carrier"), settings) as clinic:
        yield clinic


@pytest.fixture
def clinic(daemon):
    yield daemon
    daemon.falls_idle()


def reaches_the_desk(caller):
    caller.media.say(silence(0.5))
    caller.media.press("0")
    assert "sip:desk@" in caller.wait_for("REFER")
    caller.finish()


def test_the_builds_limit_leaves_room_to_ring_a_nurse_for_each_caller(clinic):
    assert clinic.status()["calls"]["capacity"] == 2
    assert "limited to 4 calls" in clinic.command("doctor", "--quick", "--json").stdout


def test_a_session_timer_is_agreed_and_refreshed(clinic):
    timer = ("Supported: timer", "Require: timer", "Session-Expires: 90;refresher=uac")
    refresh = sipp.reinvites(2, "sendrecv", *timer)
    reaches_the_desk(caller := clinic.caller(sipp.dials(*timer), refresh, sipp.TRANSFERS))
    for answer in caller.received("SIP/2.0 200")[:2]:
        assert "Session-Expires: 90;refresher=uac" in answer


@pytest.mark.parametrize("dials", [sipp.dials_requiring_prack, sipp.dials_with_a_location])
def test_a_carriers_invite_is_answered(clinic, dials):
    reaches_the_desk(clinic.caller(dials(), sipp.TRANSFERS))


def test_the_refer_names_the_call_and_nothing_of_the_patient(clinic):
    caller = clinic.refers_an_emergency()
    call_id = clinic.record(caller)["id"]
    assert dict(re.findall(r"X-Clinicline-(\w+): (\S+)", caller.wait_for("REFER"))) == {
        "Handoff": call_id,
        "Urgency": "emergency",
        "Link": f"http://{clinic.http}/calls/{call_id}",
    }


def test_audio_goes_back_to_where_it_comes_from(clinic):
    behind_nat = Media()
    stated = Media()
    stated.sends_silence = False
    caller = clinic.phone(sipp.dials(), sipp.TRANSFERS, to=clinic.sip, media=stated, number="1")
    try:
        behind_nat.peer = "127.0.0.1", int(caller.offered(r"m=audio (\d+)"))
        until(lambda: abs(behind_nat.heard()).max(initial=0) > 3000, "the greeting")
        behind_nat.say(speech(CHEST_PAIN))
        assert "sip:nurse@" in caller.wait_for("REFER")
    finally:
        behind_nat.close()


def test_the_advertised_address_is_given_out(clinic):
    caller = clinic.refers_an_emergency()
    assert caller.offered(r"c=IN IP4 (\S+)") == "127.0.0.9"
    assert re.search(r"Contact: .*@127\.0\.0\.9:", caller.wait_for("SIP/2.0 200"))


def test_a_source_that_is_not_allowed_is_refused_and_the_next_call_is_answered(clinic):
    stranger = {"to": clinic.sip, "media": Media(), "host": "127.0.0.2", "number": "2025550100"}
    clinic.phone(sipp.is_refused(status=403), **stranger).finish()
    assert clinic.metric('clinicline_calls_refused_total{reason="source"}') == 1
    reaches_the_desk(clinic.caller(sipp.dials(), sipp.TRANSFERS))
