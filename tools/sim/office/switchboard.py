"""Answers the daemon's outbound calls on the test phone, each as a simulated office."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from datetime import date

import numpy as np

from clinicline.daemon.back_office.job_runner import JobRunner
from clinicline.daemon.outbound.orders import Order, Orders
from clinicline.daemon.outbound.results import shown
from clinicline.daemon.settings.content.outbound import load_outbound_script
from clinicline.daemon.settings.content.script import load_script
from clinicline.daemon.settings.schema import load_settings
from clinicline.daemon.store.queries import Row
from clinicline.daemon.store.store import Store
from clinicline.daemon.telephony.leg import OWN_CALL_HEADER
from clinicline.dsp.audio import FRAME, FRAME_S, silence
from clinicline.tools.sim.local_daemon import LocalDaemon
from clinicline.tools.sim.office.call import FarEnd
from clinicline.tools.sim.office.facts import OfficeTask
from clinicline.tools.sim.office.office import CallFacts, SimulatedOffice
from clinicline.tools.sim.office.sounds import OfficeSounds
from clinicline.tools.sim.phone import PhoneCall, phone_at

# The demo clinic's patient and NPI.
DEMO_FACTS = CallFacts(
    "Ruth Alvarez", date(1948, 3, 14), "XK4471902", "1234567893", date(2026, 11, 2)
)
_AHEAD_FRAMES = 4
_READS_EVERY_S = 0.5


@dataclass
class OfficeSwitchboard:
    """Each task's calls are answered by the office that `offices` has for it, by the task's id.

    Staff take turns by the assistant's audio, and read its words from the call's record.
    The SIP library cannot send early media, so their first ringing is silent.
    """

    address: str
    store: Store
    sounds: OfficeSounds
    offices: dict[str, SimulatedOffice] = field(default_factory=dict)
    calls: dict[str, list[FarEnd]] = field(default_factory=dict)

    def _assistant_words(self, call_id: str) -> Callable[[], list[str]]:
        lines: list[str] = []
        read_at = 0.0

        def words() -> list[str]:
            nonlocal lines, read_at
            if time.monotonic() - read_at > _READS_EVERY_S:
                read_at = time.monotonic()
                call = self.store.call(call_id) or {"transcript": []}
                lines = [line["text"] for line in call["transcript"] if line["speaker"] == "agent"]
            return lines

        return words

    async def answer(self, call: PhoneCall) -> None:
        call_id = call.headers.get(OWN_CALL_HEADER, "")
        unfinished = self.store.dials.unfinished()
        dial_id = next(dial["id"] for dial in unfinished if dial["current_call"] == call_id)
        office = self.offices[dial_id]
        far = FarEnd(office, DEMO_FACTS, self.sounds, self._assistant_words(call_id))
        self.calls.setdefault(dial_id, []).append(far)
        began = time.monotonic()
        sent = 0
        heard = silence(0)
        is_answered = False
        while call.is_up and not far.hung_up:
            if not is_answered and (
                far.answered or office.complication in ("busy", "out_of_service")
            ):
                is_answered = True
                await call.answer()
            heard = np.concatenate([heard, call.read()])
            ahead = _AHEAD_FRAMES if is_answered else 0
            while sent < (time.monotonic() - began) / FRAME_S + ahead:
                frame = silence(FRAME_S)
                if len(heard) >= FRAME:
                    frame = heard[:FRAME]
                    heard = heard[FRAME:]
                call.write(far.step(frame, call.keys))
                call.keys = ""
                sent += 1
            await asyncio.sleep(2 * FRAME_S)
        await call.hang_up()


@contextlib.asynccontextmanager
async def switchboard_at(
    address: str, store: Store, sounds: OfficeSounds
) -> AsyncIterator[OfficeSwitchboard]:
    switchboard = OfficeSwitchboard(address, store, sounds)
    async with phone_at(address, answers=False) as phone:
        await phone.on_call(switchboard.answer)
        yield switchboard


def queue_call(
    switchboard: OfficeSwitchboard,
    daemon: LocalDaemon,
    office: SimulatedOffice,
    task: OfficeTask,
    number: int,
) -> str:
    """The office's sounds must be prepared. `number` is from 0 to 99. Returns the task's id."""
    settings = load_settings(daemon.folder)
    store = switchboard.store
    practice = JobRunner(store.engine, load_script(None, daemon.folder), settings).practice
    orders = Orders(store.dials, practice, load_outbound_script(daemon.folder), settings)
    claim: Row = {"member_id": DEMO_FACTS.member_id, "service_date": DEMO_FACTS.service_date}
    to = f"sip:20255501{number:02}@{switchboard.address}"
    order = Order(task=task, to=to, patient="demo-ruth", **(claim if task == "claim" else {}))
    dial = orders.row(order, "the simulator")
    switchboard.offices[dial["id"]] = office
    store.dials.add([dial])
    return str(dial["id"])


async def once_called(store: Store, dial_id: str, seconds: float) -> Row:
    """The task, once its first call has ended or the time is up."""
    deadline = time.monotonic() + seconds
    while not (dial := store.dials.get(dial_id) or {})["calls"] and time.monotonic() < deadline:  # noqa: ASYNC110
        await asyncio.sleep(2)
    return shown(dial)
