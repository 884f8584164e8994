"""A clinic with Asterisk, the box and phones, and the steps that its stories share."""

import asyncio
import contextlib
import time
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from clinicline.daemon.runtime import control_socket
from clinicline.dsp.audio import tone
from clinicline.tools.admin.call_timeline import timeline
from clinicline.tools.bench.pbx.asterisk import DESK, NURSES, ON_CALL, SERVICE
from clinicline.tools.bench.pbx.box import DAY, NIGHT, Box
from clinicline.tools.bench.pbx.extensions import Behaviour
from clinicline.tools.bench.pbx.guide import Connection
from tests.support.audio import power_share, speech
from tests.support.clinic import CHEST_PAIN, happenings
from tests.support.shares import ON_A_CALL, set_share


class SetUp(NamedTuple):
    connection: Connection
    engine: str

    def __str__(self):
        return f"{self.connection.name.lower()}-{self.engine}"


SET_UPS = (
    SetUp(Connection.TRUNK, "baresip"),
    SetUp(Connection.EXTENSION, "pjsip"),
    SetUp(Connection.EXTENSION, "baresip"),
    SetUp(Connection.TRUNK, "pjsip"),
)
BOTH_WAYS = SET_UPS[:2]  # each connection, and each engine
ONCE = SET_UPS[:1]  # for a story that only the dialplan decides

PAST_RTP_TIMEOUT_S = 7
REFER = {"triage.mode": "refer"}
_MONDAY_NOON = datetime(2027, 1, 4, 12, tzinfo=ZoneInfo("America/Chicago"))


async def until(condition, what, seconds=40):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        await asyncio.sleep(0.1)
    return value


async def hears(handset, hertz):
    await until(lambda: power_share(handset.last_heard, hertz) > 0.8, f"{hertz} Hz", 15)


async def can_talk(caller, staff):
    async def hums_until_heard(speaker, listener, hertz):
        heard = asyncio.create_task(hears(listener, hertz))
        while not heard.done():
            await speaker.say(tone(1, {hertz: -15}))
            assert speaker.is_up
        await heard

    await asyncio.gather(
        hums_until_heard(caller, staff, 700), hums_until_heard(staff, caller, 1100)
    )


async def rings(extension, caller, times=1):
    """Returns the call, which shows the patient's number."""
    await until(lambda: len(extension.calls_from(caller)) >= times, "a phone to ring")
    return extension.calls_from(caller)[times - 1]


async def picks_up(extension, caller):
    def ringing():
        return [call for call in extension.calls_from(caller) if call.is_up and not call.is_refused]

    (handset,) = await until(ringing, "a phone to ring")
    await handset.answer()
    await until(lambda: handset.is_answered, "the answer")
    return handset


async def presses_1_when_asked(handset):
    await until(lambda: abs(handset.last_heard).max() > 1000, "the prompt")
    await handset.press("1")


class SharingBox(Box):
    """It has the share of the processor that other call tests give their daemons."""

    def launch(self):
        super().launch(own_session=True)
        set_share(self.process.pid, ON_A_CALL)


class Clinic:
    def __init__(self, asterisk, box, extensions):
        self.asterisk = asterisk
        self.box = box
        self.extensions = extensions
        self.nurses = [extensions.staff[number] for number in NURSES]
        self.nurse = self.nurses[0]
        self.on_call = extensions.staff[ON_CALL]
        self.desk = extensions.staff[DESK]
        self.service = extensions.staff[SERVICE]
        self._running = contextlib.ExitStack()
        self._is_running = False
        self._wanted = DAY
        self._applied = DAY
        self._speaking = []
        self._log_begins = 0

    async def open(self):
        self._log_begins = len(self.asterisk.log.read_text(errors="replace"))
        if not self._is_running:
            await self.start_box()
        self.box.acknowledge_alerts()
        self.configure({})

    async def start_box(self):
        self.box.write_settings(self._applied)
        await asyncio.to_thread(self._running.enter_context, self.box)
        self._is_running = True
        await until(lambda: self.box.status()["sip"]["registered"] is not False, "registration")

    def kill_box(self):
        self.box.process.kill()
        self.close()

    def close(self):
        self._running.close()
        self._is_running = False

    def configure(self, settings, *, night=False):
        """For the calls that follow. GotoIfTime takes its time from TESTTIME."""
        moment = _MONDAY_NOON.replace(hour=23) if night else _MONDAY_NOON
        self.asterisk.ask(f"dialplan set global TESTTIME {moment.timestamp():.0f}")
        self._wanted = (NIGHT if night else DAY) | settings

    async def _reload(self):
        self.box.write_settings(self._wanted)
        number = control_socket.ask(self.box.state, "reload")
        await until(lambda: self.box.status()["reload"]["done"] >= number, "the reload")
        assert not self.box.status()["reload"]["error"]
        self._applied = self._wanted

    @contextlib.contextmanager
    def endpoint_with(self, old, new):
        """Changes a line of the guide's pjsip.conf, for one story."""
        path = self.asterisk.folder / "pjsip.conf"
        as_guided = path.read_text()
        assert old in as_guided
        try:
            path.write_text(as_guided.replace(old, new))
            assert "success" in self.asterisk.ask("module reload res_pjsip.so")
            yield
        finally:
            path.write_text(as_guided)
            self.asterisk.ask("module reload res_pjsip.so")

    def nurses_are(self, behaviour):
        for nurse in self.nurses:
            nurse.behaviour = behaviour

    async def call(self, saying=""):
        if self._is_running and self._wanted != self._applied:
            await self._reload()
        caller = await self.extensions.dial()
        if saying:
            self._speaking.append(asyncio.create_task(caller.say(speech(saying))))
        return caller

    async def emergency(self):
        return await self.call(CHEST_PAIN)

    async def with_the_desk(self):
        """A caller who has pressed 0, and the desk's end of the call."""
        self.desk.behaviour = Behaviour.ANSWERS
        caller = await self.call()
        await caller.press("0")
        desk = await rings(self.desk, caller)
        await self.after(caller, "joined")
        return caller, desk

    async def accepts(self, extension, caller):
        """Answers a bridged call, and presses 1 when asked."""
        await self.finish_speaking()
        handset = await picks_up(extension, caller)
        await presses_1_when_asked(handset)
        await self.record(caller, _is_joined)
        return handset

    async def finish_speaking(self):
        while self._speaking:
            await self._speaking.pop()

    async def record(self, caller, condition=lambda call: call["outcome"]):
        def find():
            call = self.box.latest_call(caller.number)
            return call and condition(call) and call

        return await until(find, "the call's record")

    async def after(self, caller, event):
        return await self.record(caller, lambda call: event in happenings(call))

    async def falls_idle(self):
        await self.extensions.hang_up_all()
        await self.finish_speaking()
        await until(lambda: "\n0 active channels" in self.asterisk.ask("core show channels"), "BYE")
        await self.extensions.hang_up_all()
        if self._is_running:
            await until(lambda: self.box.status()["calls"]["active"] == 0, "the line to be free")

    def logs(self):
        pbx = self.asterisk.log.read_text(errors="replace")[self._log_begins :]
        with self.box.store() as store:
            calls = [store.call(call["id"]) for call in store.calls(1)]
        return [
            ("Asterisk", "\n".join(pbx.splitlines()[-60:])),
            ("the daemon", "\n".join(self.box.log.read_text().splitlines()[-8:])),
            ("its latest call", "".join(map(timeline, calls))),
        ]


def _is_joined(call):
    return [step for step in happenings(call) if step in ("dial", "joined")][-1:] == ["joined"]
