"""Speaks the calls over SIP to a scratch daemon, several at a time.

Each call keeps its own `now`, since callers name dates. They share one calendar, so two calls never
run together if they are about the same patient or the same day, and each one's changes are undone
when it ends.
"""

import asyncio
import contextlib
import functools
import re
import threading
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from clinicline.daemon.gate.simulated_caller import CallerLine, SimulatedCaller
from clinicline.daemon.store.queries import Row
from clinicline.daemon.store.store import Store
from clinicline.dsp.audio import Pcm
from clinicline.tools.admin.call_timeline import latest_call, once_ended
from clinicline.tools.bench.bookings import FAINTEST_SOUND, VOICES
from clinicline.tools.bench.front_desk import clocked_daemon
from clinicline.tools.bench.front_desk.caller import Caller, Prompt
from clinicline.tools.bench.front_desk.cases import Call, Cases, Clinic
from clinicline.tools.bench.front_desk.grader import NO_RECORD, Played
from clinicline.tools.bench.front_desk.scratch import add_patients, live_visits, reset_visits
from clinicline.tools.bench.script import speaker
from clinicline.tools.sim.local_daemon import LocalDaemon
from clinicline.tools.sim.phone import CallError, Phone, phone_at
from clinicline.tools.sim.ports import free_port
from clinicline.tools.sim.spoken_caller import SpokenCaller, TurnTaking
from clinicline.tools.sim.utterances import SpokenSentence, trimmed, whole_sentence

# The caller hears each reply out, even where a busy machine leaves gaps between its sentences.
_PATIENT = TurnTaking(pause_s=2, talks_over_greeting=False, waits_for_reply=True)
_APART_S = 5
_HANDOFF_LAG_S = 2  # a hand-off can reach the database after its call's last record
_SYNTHESIS = threading.Lock()


@functools.cache
def _speaker(voice: str) -> Callable[[str], Pcm]:
    return speaker(voice)


def _for_a_voice(text: str) -> str:
    """Spelt letters are said apart, and phone numbers digit by digit."""
    text = re.sub(r"\b[A-Z](?: [A-Z]\b){2,}", lambda run: run[0].replace(" ", ", "), text)
    return re.sub(r"\d{3}-\d{3}-\d{4}", lambda run: " ".join(run[0]).replace(" -", ","), text)


def _recording(voice: str, line: CallerLine) -> SpokenSentence:
    with _SYNTHESIS:
        pcm = _speaker(voice)(_for_a_voice(line.text))
    return whole_sentence(trimmed(pcm, FAINTEST_SOUND))


def claims(call: Call, clinic: Clinic) -> set[str | date]:
    """The patients and days that no other call may touch meanwhile."""
    claimed: set[str | date] = set(call.patients)
    claimed |= {visit.start.date() for visit in clinic.visits if visit.id in call.expect.cancelled}
    for booking in call.expect.booked:
        claimed.update(booking.days or [call.now.date() + timedelta(days) for days in range(7)])
    return claimed


class _SpokenDesk:
    def __init__(self, cases: Cases, daemon: LocalDaemon, phone: Phone, store: Store) -> None:
        self._cases = cases
        self._daemon = daemon
        self._phone = phone
        self._store = store
        self._claimed: set[str | date] = set()

    async def _converse(
        self, caller: Caller, number: str, voice: str, find: Callable[[], Row | None]
    ) -> None:
        call = await self._phone.dial(self._daemon.sip, number)
        speak = functools.partial(_recording, voice)
        mouth = SpokenCaller(SimulatedCaller(), call, find, speak, _PATIENT)
        try:
            while heard := await mouth.wait_for_turn():
                record = await asyncio.to_thread(find) or NO_RECORD
                if record["outcome"]:
                    return
                line = caller.reply(
                    Prompt(heard.say, heard.asking, heard.subject, record["events"])
                )
                if line is None:
                    return
                await mouth.say(CallerLine(line))
        finally:
            await call.hang_up()

    async def _play(self, call: Call) -> Played:
        clinic = self._cases.clinic
        index = self._cases.calls.index(call)
        number = f"{202 + index // 100}55501{index % 100:02}"
        clocked_daemon.clock_file(self._daemon.folder, number).write_text(call.now.isoformat())
        caller = Caller(call, clinic, number)
        find = functools.partial(_call_from, self._store, number)
        trouble = ""
        try:
            await self._converse(caller, number, VOICES[index % len(VOICES)], find)
        except CallError as error:
            trouble = str(error)
        await asyncio.to_thread(once_ended, find)
        await asyncio.sleep(_HANDOFF_LAG_S)
        record = await asyncio.to_thread(find) or NO_RECORD
        verified = (e["patient_id"] for e in record["events"] if e["type"] == "verified")
        patients = {*call.patients, *verified}
        before = {visit for visit in clinic.visits if visit.patient in patients}
        after = {visit for visit in live_visits(self._store.engine) if visit.patient in patients}
        reset_visits(self._store.engine, clinic, patients)
        return Played(call, caller, record, after - before, before - after, trouble)

    async def work_through(
        self, waiting: list[Call], delay_s: float, done: Callable[[Played], None]
    ) -> None:
        clinic = self._cases.clinic
        await asyncio.sleep(delay_s)
        while waiting:
            free = (call for call in waiting if not claims(call, clinic) & self._claimed)
            if not (call := next(free, None)):
                await asyncio.sleep(1)
                continue
            waiting.remove(call)
            self._claimed |= claims(call, clinic)
            done(await self._play(call))
            self._claimed -= claims(call, clinic)


def _call_from(store: Store, number: str) -> Row | None:
    return latest_call(store, number, datetime.now(UTC) - timedelta(1))


async def play_spoken(
    folder: Path, cases: Cases, calls: Sequence[Call], at_once: int, done: Callable[[Played], None]
) -> None:
    for voice in {VOICES[cases.calls.index(call) % len(VOICES)] for call in calls}:
        _speaker(voice)
    staff = f"127.0.0.1:{free_port()}"
    daemon = LocalDaemon(folder, staff, {"calls.capacity": 16, "desk.loop_window_s": 0})
    daemon.module = clocked_daemon.__name__
    waiting = list(calls)
    with daemon, contextlib.closing(Store(daemon.state)) as store:
        add_patients(store.engine, cases.clinic)
        async with phone_at(staff) as phone:
            desk = _SpokenDesk(cases, daemon, phone, store)
            await asyncio.gather(
                *(desk.work_through(waiting, line * _APART_S, done) for line in range(at_once))
            )
