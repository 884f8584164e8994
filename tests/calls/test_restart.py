"""The engines' contract after a crash, and when the registrar is lost."""

import hashlib
import re
import subprocess
import sys

import pytest

from clinicline.daemon.runtime import control_socket
from clinicline.tools.sim.ports import free_port
from tests.support import sipp
from tests.support.bare_engine import BareEngine
from tests.support.clinic import ENGINES
from tests.support.rtp import Media
from tests.support.sipp import until
from tests.support.tunnel import certificate

both_engines = pytest.mark.parametrize("name", ENGINES)


def header(message, name):
    return re.search(rf"(?m)^{name}: *(.*)", message)[1]


def tag(message, name):
    return re.search(r";tag=([^;]+)", header(message, name))[1]


def listening(engine, *steps, port=None):
    phone = engine.phone(*steps, port=port, media=Media(srtp=engine.settings.get("srtp")))
    phone.wait_until_listening()
    return phone


def staff_phone(engine, user, *steps, port=None):
    phone = listening(engine, *steps, port=port)
    engine.ask("dial", f"sip:{user}@127.0.0.1:{phone.port}")
    return phone


@both_engines
@pytest.mark.parametrize("transport", ["udp", "tcp", "tls"])
def test_a_restart_ends_every_leg_that_a_crash_left_open(tmp_path, name, transport, caplog):
    settings = {"transport": transport}
    if transport == "tls":
        pem = str(certificate(tmp_path / "pbx.pem"))
        settings |= {"tls_certificate": pem, "tls_ca": pem, "srtp": True}
    with BareEngine(tmp_path, name, **settings) as engine:
        caller = engine.caller(sipp.sends_info(2, "application/dtmf", "1"), sipp.IS_HUNG_UP_ON)
        caller.media.press("2")
        until(lambda: engine.keys() == "12", "the keys")
        engine.hears(caller)
        nurse = staff_phone(engine, "nurse", sipp.ANSWERS)
        nurse.wait_for("ACK")
        oncall = staff_phone(engine, "oncall", sipp.RINGS_OUT)
        until(lambda: len(engine.dialogs()) == 3, "the dialogs to be kept")
        engine.kill()
        answer = caller.wait_for("SIP/2.0 200")
        answered = nurse.wait_for("INVITE")
        ringing = oncall.wait_for("INVITE")
        if transport != "udp":
            # SIPp, unlike a PBX, gives up with its connection.
            engine.put_phones_away()
            caller = listening(engine, sipp.IS_HUNG_UP_ON, port=caller.port)
            nurse = listening(engine, sipp.IS_HUNG_UP_ON, port=nurse.port)
            oncall = listening(
                engine, sipp.expect("CANCEL"), sipp.reply("200 OK"), port=oncall.port
            )
        engine.end_orphans()
        assert "left 3 legs open. 3 are now ended" in caplog.text

        bye = caller.wait_for("BYE")
        assert bye.startswith("BYE sip:peer@127.0.0.1:")
        assert (tag(bye, "From"), tag(bye, "To")) == (tag(answer, "To"), "caller")
        assert header(bye, "Via").startswith(f"SIP/2.0/{transport.upper()} {engine.address};")
        assert header(bye, "Reason") == "Q.850;cause=41"

        bye = nurse.wait_for("BYE")
        invite = answered
        assert (tag(bye, "From"), tag(bye, "To")) == (tag(invite, "From"), "staff")
        assert int(header(bye, "CSeq").split()[0]) > int(header(invite, "CSeq").split()[0])

        cancel = oncall.wait_for("CANCEL")
        invite = ringing
        assert cancel.split()[1] == invite.split()[1]
        assert header(cancel, "Via") == header(invite, "Via")
        assert header(cancel, "CSeq") == header(invite, "CSeq").replace("INVITE", "CANCEL")
        assert not list((tmp_path / "dialogs").iterdir())


@both_engines
def test_the_bye_follows_the_route_set_and_meets_a_challenge(tmp_path, name):
    with BareEngine(tmp_path, name, user="700", password="open sesame") as engine:
        port = free_port()
        near = f"<sip:127.0.0.1:{port};lr>"
        far = "<sip:127.0.0.3:5999;lr;ftag=a>"
        challenge = 'Proxy-Authenticate: Digest realm="pbx", nonce="5550100", qop="auth"'
        refuses = sipp.expect("BYE") + sipp.reply("407 Who Is This", challenge)
        routed = sipp.dials(f"Record-Route: {near}, {far}").replace("[contact]", "127.0.0.4:5999")
        proxy = engine.caller(refuses, sipp.IS_HUNG_UP_ON, opening=routed, port=port)
        port = free_port()
        first = f"<sip:127.0.0.1:{port};lr>"
        answers = sipp.picks_up(f"Record-Route: {far}", f"Record-Route: {first}")
        nurse = staff_phone(engine, "nurse", answers, sipp.IS_HUNG_UP_ON, port=port)
        nurse.wait_for("ACK")
        engine.hears(nurse)
        engine.kill()
        engine.end_orphans()
        proxy.finish()

        assert re.findall("Route: (.*)", nurse.wait_for("BYE")) == [first, far]
        bye = proxy.received("BYE")[-1]
        assert bye.startswith("BYE sip:peer@127.0.0.4:5999 ")
        assert re.findall("Route: (.*)", bye) == [near, far]
        digest = dict(re.findall(r'(\w+)="([^"]*)"', header(bye, "Proxy-Authorization")))

        def md5(text):
            return hashlib.md5(text.encode()).hexdigest()

        secret = md5("700:pbx:open sesame")
        target = md5("BYE:sip:peer@127.0.0.4:5999")
        nonces = f"5550100:00000001:{digest['cnonce']}:auth"
        assert digest["response"] == md5(f"{secret}:{nonces}:{target}")


def test_run_ends_them_before_it_needs_a_model_but_not_while_a_daemon_has_them(tmp_path):
    with BareEngine(tmp_path, "baresip") as engine:
        caller = engine.caller(sipp.IS_HUNG_UP_ON)
        until(engine.dialogs, "the dialog to be kept")
        engine.kill()
        config = f'[sip]\nlisten = "{engine.address}"\n[state]\ndir = "{tmp_path}"\n'
        (tmp_path / "clinicline.toml").write_text(config)

        def run():
            command = [sys.executable, "-m", "clinicline.tools.cli", "run", "--config", tmp_path]
            return subprocess.run(command, capture_output=True, text=True, timeout=120).stderr

        with control_socket.sole_use_of(tmp_path):
            run()
        assert not caller.received("BYE")
        assert "left 1 legs open. 1 are now ended" in run()
        caller.finish()


@both_engines
def test_a_registrar_that_goes_silent_is_logged_once_and_so_is_its_return(tmp_path, name):
    port = free_port()
    engine = BareEngine(tmp_path, name, registrar=f"127.0.0.1:{port}", register_every_s=5)
    registrar = engine.phone(sipp.grants_registration(5), port=port)
    with engine:
        registrar.finish()
        until(lambda: engine.ask("registered"), "registration")
        silent = engine.phone(sipp.expect("REGISTER"), sipp.CUE, port=port)
        until(lambda: not engine.ask("registered"), "it to expire", 25)
        silent.close()
        engine.phone(sipp.grants_registration(5), port=port, calls=9)
        until(lambda: engine.ask("registered"), "registration")
        assert re.findall(r"(?m)^(\w+) .*egistered with", engine.log.read_text()) == [
            "INFO",
            "WARNING",
            "INFO",
        ]
