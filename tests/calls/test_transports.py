"""The engines' contract: registering, TCP, TLS and SRTP."""

import hashlib
import re

import pytest

from clinicline.dsp.audio import tone
from clinicline.tools.sim.ports import free_port
from tests.support import sipp
from tests.support.audio import power_share, speech
from tests.support.clinic import CHEST_PAIN, ENGINES, Clinic
from tests.support.rtp import Media
from tests.support.sipp import until
from tests.support.tunnel import certificate

pytestmark = [pytest.mark.usefixtures("library"), pytest.mark.parametrize("engine", ENGINES)]
JOINS_AT_ONCE = {"triage.press_to_accept": False}
KEY = r"a=crypto:1 AES_CM_128_HMAC_SHA1_80 inline:([\w+/]{40})"


def test_over_tcp_a_refer_is_sent_and_a_nurse_is_rung(tmp_path, engine):
    with Clinic(tmp_path, {"sip.engine": engine, "sip.transport": "tcp"} | JOINS_AT_ONCE) as clinic:
        nurse = clinic.staff("nurse", sipp.ANSWERS)
        caller = clinic.caller(sipp.dials(), sipp.REFUSES_REFER, sipp.IS_HUNG_UP_ON)
        caller.media.say(speech(CHEST_PAIN))
        assert "SIP/2.0/TCP" in caller.wait_for("REFER")
        assert "SIP/2.0/TCP" in nurse.wait_for("INVITE")
        clinic.after(caller, "joined")


def test_over_tls_audio_is_encrypted_and_an_impostor_is_not_rung(tmp_path, engine):
    pem = str(certificate(tmp_path / "pbx.pem"))
    settings = {"sip.engine": engine, "sip.transport": "tls", "sip.srtp": True} | JOINS_AT_ONCE
    with Clinic(tmp_path, settings | {"sip.tls_certificate": pem, "sip.tls_ca": pem}) as clinic:
        clinic.phone(sipp.is_refused(status=488), to=clinic.sip, media=Media(), number="1").finish()
        impostor = clinic.staff("nurse", sipp.ANSWERS, tls=certificate(tmp_path / "other.pem"))
        oncall = clinic.staff("oncall", sipp.ANSWERS)
        caller = clinic.caller(sipp.dials(), sipp.REFUSES_REFER, sipp.IS_HUNG_UP_ON)
        caller.media.open_with(caller.offered(KEY))
        caller.media.say(speech(CHEST_PAIN))
        assert "SIP/2.0/TLS" in caller.wait_for("REFER")
        oncall.media.open_with(oncall.offered(KEY))
        clinic.after(caller, "joined")
        caller.media.say(tone(5, {700: -15}))
        oncall.media.say(tone(5, {1100: -15}))
        until(lambda: power_share(caller.media.heard(0.5), 1100) > 0.8, "the nurse's audio")
        until(lambda: power_share(oncall.media.heard(0.5), 700) > 0.8, "the caller's audio")
        assert not impostor.received("INVITE")


def test_an_extension_registers_through_a_proxy_and_again_when_the_pbx_restarts(tmp_path, engine):
    port = free_port()
    settings = {
        "sip.engine": engine,
        "sip.registrar": "127.0.0.2:5999",
        "sip.outbound_proxy": f"127.0.0.1:{port}",
        "sip.user": "700",
        "sip.auth_id": "auth700",
        "sip.password": "open sesame",
        "sip.register_every_s": 5,
    }
    clinic = Clinic(tmp_path, settings)
    registers = (sipp.challenges(), sipp.grants_registration(5))
    proxy = clinic.phone(*registers, port=port)
    with clinic:
        proxy.finish()
        request = proxy.received("REGISTER")[-1]
        assert "To: <sip:700@127.0.0.2" in request
        digest = dict(re.findall(r'(\w+)="([^"]*)"', request))

        def md5(text):
            return hashlib.md5(text.encode()).hexdigest()

        secret = md5("auth700:pbx:open sesame")
        target = md5(f"REGISTER:{digest['uri']}")
        assert digest["response"] == md5(f"{secret}:5550100:{target}")
        clinic.phone(sipp.expect("REGISTER"), sipp.reply("503 Down", tag=True), port=port).finish()
        until(lambda: "not registered" in clinic.get("/readyz").json()["problems"])
        proxy = clinic.phone(sipp.grants_registration(5), port=port, calls=9)
        until(lambda: clinic.status()["sip"]["registered"], "registration")
        clinic.refers_an_emergency()
        proxy.close()
        clinic.process.terminate()
        assert clinic.process.wait(30) == 0
