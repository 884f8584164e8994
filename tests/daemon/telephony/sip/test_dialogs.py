import asyncio
import errno
import logging
import socket

import pytest

from clinicline.daemon.settings.sip import SipSettings
from clinicline.daemon.telephony.leg import LegSignal
from clinicline.daemon.telephony.sip import client, dialog_store, orphans
from clinicline.daemon.telephony.sip.dialog import DialogTracker
from clinicline.daemon.telephony.sip.dialog_store import DialogStore, left_open
from clinicline.daemon.telephony.sip.message import SipMessage
from clinicline.daemon.telephony.sip.referral import Referral
from clinicline.daemon.telephony.sip.registration import Registration, seconds_granted
from clinicline.daemon.telephony.sip.sdp import usable_audio
from clinicline.tools.sim.ports import free_port
from tests.support.sipp import until

CALLER = '"Alvarez, Ruth <home>" <sip:2025550142@127.0.0.1>;tag=them'


def message(first_line, sequence, *headers, is_sent=False, source=""):
    text = "\r\n".join([first_line, f"CSeq: {sequence}", "i: call", *headers, "", ""])
    return SipMessage.parse(text.encode(), is_sent=is_sent, source=source)


def answered(*headers, contact="sip:pbx@127.0.0.1:5999", source=""):
    tracker = DialogTracker(is_placed=False)
    invite = [f"f: {CALLER}", "t: sip:clinic@127.0.0.1", f"m: <{contact}>", *headers]
    tracker.see(message("INVITE sip:clinic SIP/2.0", "1 INVITE", *invite, source=source))
    answer = [f"From: {CALLER}", "To: sip:clinic@127.0.0.1;tag=us", "Contact: <sip:127.0.0.1:5998>"]
    tracker.see(message("SIP/2.0 200 OK", "1 INVITE", *answer, is_sent=True))
    return tracker


def keep(state, dialog):
    kept = DialogStore(state)
    kept.start()
    kept.put("one", dialog)
    kept.close()


def test_a_dialog_follows_its_target_and_our_count_and_keeps_no_name():
    tracker = answered()
    theirs = [f"From: {CALLER}", "To: <sip:clinic@127.0.0.1>;tag=us"]
    tracker.see(message("UPDATE sip:a SIP/2.0", "2 UPDATE", *theirs, "Contact: sip:b@127.0.0.2"))
    tracker.see(message("REFER sip:b SIP/2.0", "40 REFER", is_sent=True))
    assert tracker.dialog.remote == "<sip:2025550142@127.0.0.1>;tag=them"
    assert (tracker.dialog.target, tracker.dialog.sequence) == ("sip:b@127.0.0.2", 40)
    assert not tracker.owns(message("BYE sip:a SIP/2.0", "3 BYE", theirs[0], "To: <sip:a>;tag=x"))
    tracker.see(message("BYE sip:a SIP/2.0", "3 BYE", *theirs))
    assert tracker.dialog is None


def test_our_own_call_sent_back_to_us_is_not_taken_for_the_one_that_we_placed():
    tracker = DialogTracker(is_placed=True)
    assert not tracker.owns(message("INVITE sip:a SIP/2.0", "1 INVITE"))
    assert not tracker.owns(message("SIP/2.0 486 Busy", "1 INVITE", is_sent=True))
    assert tracker.owns(message("SIP/2.0 486 Busy", "1 INVITE"))


def test_a_full_disk_is_logged_once_and_the_dialog_is_kept_when_there_is_room(
    tmp_path, monkeypatch, caplog
):
    attempts = []

    def fail(path, data):
        attempts.append(path)
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(dialog_store, "_RETRY_S", 0.01)
    kept = DialogStore(tmp_path)
    dialog = answered().dialog
    with monkeypatch.context() as full:
        full.setattr(dialog_store, "write_whole", fail)
        kept.start()
        kept.put("one", dialog)
        kept.put("over", dialog)
        until(lambda: len(attempts) > 4)
        kept.put("over", None)
    kept.close()
    assert left_open(tmp_path) == [dialog]
    assert caplog.text.count("No space left") == 1


def test_a_peer_that_is_not_where_it_said_is_sent_the_bye_where_it_called_from(
    tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(client, "_ANSWERS_IN_S", 0.2)
    with socket.socket(type=socket.SOCK_DGRAM) as peer:
        peer.bind(("127.0.0.1", free_port()))
        peer.settimeout(5)
        strict = f"sip:127.0.0.1:{free_port()}"
        source = "{}:{}".format(*peer.getsockname())
        keep(tmp_path, answered(f"Record-Route: <{strict}>", source=source).dialog)
        (tmp_path / dialog_store.FOLDER / "damaged.json").write_text("{")
        port = free_port()
        asyncio.run(orphans.end_orphans(SipSettings(listen=f"127.0.0.1:{port}"), tmp_path, ()))
        data, sender = peer.recvfrom(4000)
    bye = SipMessage.parse(data)
    assert (bye.first_line, sender[1]) == (f"BYE {strict} SIP/2.0", port)
    assert bye.listed("Route") == ["<sip:pbx@127.0.0.1:5999>"]
    assert "left 1 legs open. 0 are now ended" in caplog.text
    assert not list((tmp_path / dialog_store.FOLDER).iterdir())


@pytest.mark.parametrize(
    ("responses", "signal"),
    [
        ([403], LegSignal.REFER_REFUSED),
        ([401, 202], LegSignal.REFER_FAILED),
        ([202, 603], LegSignal.REFER_FAILED),
        ([408], LegSignal.REFER_FAILED),
        ([100], LegSignal.REFER_FAILED),
        ([], LegSignal.REFER_REFUSED),
    ],
)
def test_a_refer_counts_as_refused_only_if_the_caller_cannot_have_left(responses, signal):
    referral = Referral()
    for status in responses:
        referral.see(message("REFER sip:a SIP/2.0", "2 REFER", is_sent=True))
        referral.see(message(f"SIP/2.0 {status} Said", "2 REFER"))
    assert referral.failure is signal


def test_an_outage_of_the_registrar_is_logged_once_and_a_refused_password_too(caplog):
    async def suffer():
        registration = Registration("pbx.example")
        registration.granted(60)
        registration.granted(60)
        for status in (503, 408, 403, 403):
            registration.failed(str(status), status)
        registration.granted(60)
        registration.withdraw()
        registration.failed("200")

    caplog.set_level(logging.INFO, "clinicline")
    asyncio.run(suffer())
    back = "Registered with pbx.example"
    lost = "Not registered with pbx.example"
    assert caplog.messages == [back, f"{lost}: 503", f"{lost}: 403", back]


def test_the_time_granted_is_that_of_our_own_contact():
    contacts = "Contact: <sip:700@192.0.2.7>;expires=9, <sip:700@192.0.2.10;ob>;expires=120"
    granted = message("SIP/2.0 200 OK", "1 REGISTER", contacts, "Expires: 30")
    assert seconds_granted(granted, "<sip:700@192.0.2.10>;expires=60") == 120
    assert seconds_granted(granted, "<sip:700@192.0.2.11>") == 30


@pytest.mark.parametrize(
    ("media", "srtp", "is_hold"),
    [
        ("m=audio 9 RTP/AVP 8\na=rtpmap:8 G711A/8000", False, True),
        ("m=audio 9 RTP/AVP 96\na=rtpmap:96 PCMU/8000/1\na=sendrecv", False, False),
        ("m=video 9 RTP/AVP 96\na=inactive\nm=audio 9 RTP/AVP 0\na=recvonly", False, False),
        ("m=audio 9 RTP/AVP 0\na=crypto:1 suite inline:key", True, True),
        ("m=audio 9 RTP/AVP 0", True, None),
        ("m=audio 0 RTP/AVP 0\nm=image 9 udptl t38", False, None),
        ("m=audio 9 RTP/AVP 96 101\na=rtpmap:96 opus/48000/2", False, None),
    ],
)
def test_a_description_is_read_for_a_stream_that_can_be_heard(media, srtp, is_hold):
    audio = usable_audio(f"v=0\nc=IN IP4 127.0.0.1\na=sendonly\n{media}\n", srtp=srtp)
    assert (audio and audio.is_hold) == is_hold
