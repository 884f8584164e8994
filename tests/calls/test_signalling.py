"""The engines' contract for what phone systems send, with no daemon around them."""

import pytest

from clinicline.dsp.audio import silence
from tests.support import sipp
from tests.support.bare_engine import BareEngine
from tests.support.clinic import ENGINES
from tests.support.rtp import G722, PCMA
from tests.support.sipp import until


@pytest.fixture(scope="module", params=ENGINES)
def running(tmp_path_factory, request):
    with BareEngine(tmp_path_factory.mktemp("signalling"), request.param) as engine:
        yield engine


@pytest.fixture
def engine(running):
    yield running
    running.put_phones_away()


def answers_refer(status, *headers):
    return sipp.expect("REFER") + sipp.reply(status, *headers)


@pytest.mark.parametrize(
    ("pbx", "signal"),
    [
        (sipp.REFUSES_REFER, "REFER_REFUSED"),
        (answers_refer("501 Not Implemented"), "REFER_REFUSED"),
        (sipp.ACCEPTS_REFER + sipp.notifies("603 Decline"), "REFER_FAILED"),
    ],
    ids=["declined", "unknown", "accepted"],
)
def test_a_refused_refer_is_told_from_one_that_failed_later(engine, pbx, signal):
    caller = engine.caller(pbx, sipp.CUE, sipp.HANGS_UP)
    engine.ask("tell_leg", "refer", "sip:nurse@127.0.0.1", {})
    until(lambda: engine.signals()[1:], "the outcome", 5)
    caller.cue()
    caller.finish()
    until(lambda: "CLOSED" in engine.signals())
    assert engine.signals() == ["ANSWERED", signal, "CLOSED"]


FAX = "v=0\no=- 1 5 IN IP4 127.0.0.1\ns=-\nc=IN IP4 127.0.0.1\nt=0 0\nm=image [rtp] udptl t38"


@pytest.mark.parametrize(
    "offer",
    [
        {"audio": f"RTP/AVP {G722}"},
        {"audio": "RTP/AVP 18", "method": "UPDATE"},
        {"audio": "RTP/SAVP 0"},
        {"body": FAX},
    ],
    ids=["g722", "update", "srtp", "fax"],
)
def test_an_offer_that_could_not_be_heard_is_refused_and_the_call_goes_on(engine, offer):
    hold = sipp.reinvites(3, "sendonly")
    caller = engine.caller(sipp.offers_in_vain(2, **offer), sipp.CUE, hold, sipp.CUE, sipp.HANGS_UP)
    caller.wait_for("SIP/2.0 488")
    engine.hears(caller)
    engine.is_heard_by(caller)
    assert engine.signals() == ["ANSWERED"]
    caller.cue()
    until(lambda: engine.signals() == ["ANSWERED", "HELD"], "the next offer to be taken", 5)
    caller.cue()
    caller.finish()


def test_a_change_of_codec_to_one_that_we_have_is_followed(engine):
    caller = engine.caller(sipp.reinvites(2, "sendrecv", audio=f"RTP/AVP {G722} {PCMA}"), sipp.CUE)
    until(lambda: len(caller.received("SIP/2.0 200")) > 1)
    caller.media.payload_type = PCMA
    engine.hears(caller)
    engine.is_heard_by(caller)
    assert engine.signals() == ["ANSWERED"]
    caller.cue()


def test_a_call_is_reported_deaf_when_another_codec_is_sent_regardless(engine):
    caller = engine.caller(sipp.CUE)
    caller.media.payload_type = G722
    until(lambda: engine.signals() == ["ANSWERED", "DEAF"], "the report", 5)
    caller.cue()


def test_a_call_is_reported_deaf_when_our_offer_is_answered_with_no_codec(engine):
    caller = engine.caller(sipp.CUE, sipp.reinvites_with_no_offer(2, "sendrecv", audio="RTP/AVP 9"))
    caller.cue()
    until(lambda: engine.signals()[1:], "the report", 5)
    assert engine.signals() == ["ANSWERED", "DEAF"]


def test_padding_extensions_and_sources_are_neither_sound_nor_keys(engine):
    caller = engine.caller(sipp.CUE)
    caller.media.padding = 44
    caller.media.sources = 2
    caller.media.extension_words = 3
    engine.hears(caller)
    caller.media.press("8")
    until(lambda: engine.keys() == "8", "the key", 5)
    caller.cue()


def test_each_key_counts_once_whichever_of_its_packets_come(engine):
    caller = engine.caller(sipp.CUE)
    whole = {}
    no_end = {"ends": 0}
    only_ends = {"updates": 0}
    ways = [whole, no_end, whole, only_ends, whole, *[only_ends] * 2, *[no_end] * 2]
    for key, way in zip("345675599", ways, strict=True):
        caller.media.press(key, **way)
        caller.media.say(silence(0.06))
    engine.hears(caller)
    assert engine.keys() == "345675599"
    caller.cue()


def test_keys_come_by_either_kind_of_info(engine):
    caller = engine.caller(
        sipp.CUE,
        sipp.sends_info(2, "application/dtmf", "5"),
        sipp.sends_info(3, "application/dtmf", "5"),
        sipp.sends_info(4, "application/dtmf-relay", "Signal=7\nDuration=250"),
        sipp.sends_info(5, "application/dtmf-relay", "Signal= 11"),
        sipp.sends_info(6),
        sipp.sends_info(7, "application/dtmf", "*"),
        sipp.HANGS_UP,
    )
    caller.cue()
    caller.finish()
    until(lambda: "CLOSED" in engine.signals())
    assert engine.keys() == "557#*"


@pytest.mark.parametrize(
    ("hold", "resume", "plays_music"),
    [
        (sipp.reinvites(2, "sendonly"), sipp.reinvites(3, "sendrecv"), True),
        (sipp.reinvites(2, "inactive"), sipp.reinvites_with_no_offer(3, "sendrecv"), False),
        (sipp.reinvites(2, "sendrecv", address="0.0.0.0"), sipp.reinvites(3, "sendrecv"), False),
        (sipp.reinvites(2, "sendonly", address="0.0.0.0"), sipp.reinvites(3, "sendrecv"), False),
        (sipp.reinvites_with_no_offer(2, "sendonly"), sipp.reinvites(3, "sendrecv"), True),
    ],
    ids=["sendonly", "inactive", "no address", "both", "in the answer"],
)
def test_each_kind_of_hold_is_reported_and_its_end(engine, hold, resume, plays_music):
    caller = engine.caller(sipp.CUE, hold, sipp.CUE, resume, sipp.CUE)
    caller.cue()
    until(lambda: engine.signals()[1:], "the hold", 5)
    if plays_music:
        engine.hears(caller, 1100)
    caller.cue()
    until(lambda: engine.signals()[2:], "its end", 5)
    engine.hears(caller)
    engine.is_heard_by(caller)
    assert engine.signals() == ["ANSWERED", "HELD", "RESUMED"]
    caller.cue()


@pytest.mark.parametrize("failed", [True, False])
def test_only_a_call_that_we_drop_is_ended_as_a_failure(engine, failed):
    caller = engine.caller(sipp.IS_HUNG_UP_ON)
    until(engine.dialogs, "the dialog to be kept")
    engine.ask("tell_leg", "hang_up", failed=failed)
    assert ("Reason: Q.850;cause=41\n" in caller.wait_for("BYE")) == failed
    until(lambda: not engine.dialogs(), "the dialog to be forgotten")
