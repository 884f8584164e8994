"""A SIP engine with no daemon around it. It has its own process, which can hold only one."""

import asyncio
import json
import logging
import multiprocessing
import os
from importlib.util import find_spec

import numpy as np
import pytest

from clinicline.daemon.settings.sip import SipSettings
from clinicline.daemon.telephony.engines import load_engine
from clinicline.daemon.telephony.leg import Key
from clinicline.daemon.telephony.sip.orphans import end_orphans
from clinicline.dsp.audio import FRAME_S, RATE, silence, tone
from clinicline.tools.sim.ports import free_port, rtp_ports
from tests.support.audio import power_share
from tests.support.rtp import Media
from tests.support.sipp import PATIENCE_S, Sipp, dials, until


class _Line:
    """Answers every call, and keeps what came on the latest leg."""

    def __init__(self, engine):
        self._engine = engine
        self._leg = None
        self._events = []
        self._audio = [silence(0)]

    def _take(self, leg):
        self._leg = leg
        self._events = []
        self._audio = [silence(0)]

    def answer(self, leg):
        self._take(leg)
        leg.answer()

    def tick(self):
        if self._leg:
            self._audio.append(self._leg.read())
            self._events += self._leg.events()

    def dial(self, target):
        self._take(self._engine.dial(target, showing="2025550142", call_id="test"))

    def tell_leg(self, command, *arguments, **options):
        getattr(self._leg, command)(*arguments, **options)

    def events(self):
        return self._events

    def take_audio(self):
        audio = np.concatenate(self._audio)
        self._audio = [silence(0)]
        return audio

    def registered(self):
        return self._engine.registered

    def forget(self):
        self._take(None)


async def _serve(pipe, sip, folder):
    engine = load_engine(sip, folder)
    line = _Line(engine)
    await engine.start(line.answer, lambda: os._exit(1))
    while True:
        line.tick()
        while pipe.poll():
            name, arguments, options = pipe.recv()
            pipe.send(getattr(line, name)(*arguments, **options))
        await asyncio.sleep(FRAME_S)


def _run(pipe, settings, folder):
    log = os.open(folder / "engine.log", os.O_WRONLY | os.O_APPEND)
    os.dup2(log, 2)
    logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")
    asyncio.run(_serve(pipe, SipSettings.model_validate_json(settings), folder))


class BareEngine:
    def __init__(self, folder, engine, **settings):
        if engine == "pjsip" and not find_spec("pjsua2"):
            pytest.skip("pjsua2 is not installed")
        self.folder = folder
        self.name = engine
        self.log = folder / "engine.log"
        self.log.touch()
        self.address = f"127.0.0.1:{free_port()}"
        self._ports = rtp_ports()
        own = {"engine": engine, "listen": self.address, "rtp_ports": self._ports.__enter__()}
        self.settings = own | settings
        self._phones = []

    def start(self):
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        settings = json.dumps(self.settings)
        self._process = context.Process(target=_run, args=(theirs, settings, self.folder))
        self._process.start()
        theirs.close()
        self.ask("registered")
        return self

    __enter__ = start

    def kill(self):
        self._process.kill()
        self._process.join()

    def end_orphans(self):
        asyncio.run(end_orphans(SipSettings(**self.settings), self.folder, ()))

    def __exit__(self, *_):
        self.put_phones_away()
        self.kill()
        self._ports.__exit__(None, None, None)
        assert "Traceback" not in self.log.read_text()

    def ask(self, name, *arguments, **options):
        self._pipe.send((name, arguments, options))
        assert self._pipe.poll(PATIENCE_S), self.log.read_text()
        return self._pipe.recv()

    def phone(self, *steps, **options):
        way = {"via": self.settings.get("transport", "udp"), "tls": self.settings.get("tls_ca")}
        self._phones.append(Sipp(self.folder, steps, **way | options))
        return self._phones[-1]

    def caller(self, *steps, opening=None, port=None):
        """Answered, with audio flowing."""
        self.ask("forget")
        media = Media(srtp=self.settings.get("srtp"))
        way = {"to": self.address, "media": media, "number": "2025550142"}
        caller = self.phone(opening or dials(), *steps, port=port, **way)
        if self.settings.get("srtp"):
            media.open_with(caller.offered(r"AES_CM_128_HMAC_SHA1_80 inline:([\w+/]{40})"))
        until(lambda: media.peer and self.signals(), "the call to be answered")
        return caller

    def hears(self, caller, hertz=700):
        """Until a tone from the caller comes through clean."""

        def is_clean():
            caller.media.say(tone(0.3, {hertz: -15}))
            until(lambda: caller.media.finished)
            audio = self.ask("take_audio")[-RATE // 10 :]
            return len(audio) and power_share(audio, hertz) > 0.95

        until(is_clean, f"{hertz} Hz", 10)

    def is_heard_by(self, caller, hertz=900):
        def is_heard():
            self.ask("tell_leg", "write", tone(0.06, {hertz: -15}))
            return power_share(caller.media.heard(0.06), hertz) > 0.8

        until(is_heard, f"{hertz} Hz at the caller", 10)

    def dialogs(self):
        return list(self.folder.glob("dialogs/*.json"))

    def signals(self):
        names = [event.name for event in self.ask("events") if not isinstance(event, Key)]
        return [name for name in names if name != "ALIVE"]

    def keys(self):
        return "".join(event.key for event in self.ask("events") if isinstance(event, Key))

    def put_phones_away(self):
        while self._phones:
            phone = self._phones.pop()
            phone.close()
            if self._process.is_alive():
                phone.end_its_call()
