"""The phones on the far side of Asterisk: patients', and one for each member of staff."""

import asyncio
import contextlib
import itertools
import time
from collections.abc import AsyncIterator
from enum import Enum, auto

import numpy as np
from baresip import Account, BaresipError, Call, CallState, Runtime, UserAgent

from clinicline.daemon.runtime.tasks import Tasks
from clinicline.daemon.telephony.baresip.engine import place_call
from clinicline.daemon.telephony.sip.identity import number_in
from clinicline.dsp.audio import RATE, Pcm, silence
from clinicline.tools.bench.pbx import asterisk
from clinicline.tools.sim.phones import Caller, CallError, sip_stack_at

_ANSWER_S = 15


class Handset(Caller):
    """One call, on anybody's phone. `number` is the caller's."""

    def __init__(self, call: Call, number: str) -> None:
        super().__init__(call, number)
        self.call = call
        self.began_at = time.monotonic()
        self.is_refused = False
        self.keys = ""
        self.last_heard: Pcm = silence(0.5)
        call.on_dtmf(lambda press: setattr(self, "keys", self.keys + press.digit))

    @property
    def is_answered(self) -> bool:
        return self.call.state is CallState.ESTABLISHED

    def _listen(self) -> None:
        with contextlib.suppress(BaresipError):
            heard = np.frombuffer(self.call.audio.read(4 * RATE), np.int16)
            self.last_heard = np.concatenate([self.last_heard, heard])[len(heard) :]

    async def keep_listening(self) -> None:
        while self.is_up:
            self._listen()
            await asyncio.sleep(0.1)


class Behaviour(Enum):
    ANSWERS = auto()
    IS_BUSY = auto()
    RINGS_OUT = auto()


class Extension:
    def __init__(self, agent: UserAgent, tasks: Tasks) -> None:
        self.behaviour = Behaviour.RINGS_OUT
        self.calls: list[Handset] = []
        self._tasks = tasks
        agent.on_incoming(self._ring)

    def _ring(self, call: Call) -> None:
        handset = Handset(call, number_in(call.peer or ""))
        self.calls.append(handset)
        self._tasks.start(self._respond(handset))

    async def _respond(self, handset: Handset) -> None:
        with contextlib.suppress(BaresipError):
            if self.behaviour is Behaviour.ANSWERS:
                await handset.call.answer()
            elif self.behaviour is Behaviour.IS_BUSY:
                handset.is_refused = True
                await handset.call.reject()
        await handset.keep_listening()

    def calls_from(self, caller: Handset) -> list[Handset]:
        return [call for call in self.calls if call.number == caller.number]

    async def rung_by(self, caller: Handset, within_s: float) -> Handset | None:
        deadline = time.monotonic() + within_s
        while not self.calls_from(caller) and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        return next(iter(self.calls_from(caller)), None)


class PbxPhones:
    def __init__(self, runtime: Runtime, tasks: Tasks) -> None:
        self.staff: dict[str, Extension] = {}
        self._runtime = runtime
        self._tasks = tasks
        self._agents: dict[str, UserAgent] = {}
        self._placed: list[Handset] = []
        self._numbers = itertools.cycle(asterisk.CALLERS)

    async def _agent(self, number: str) -> UserAgent:
        if number not in self._agents:
            account = Account(number, asterisk.ADDRESS_FOR_PHONES, "", reg_interval=0)
            self._agents[number] = await UserAgent.create(self._runtime, account)
        return self._agents[number]

    async def seat_staff(self) -> None:
        for number in asterisk.STAFF:
            self.staff[number] = Extension(await self._agent(number), self._tasks)

    async def dial(self, number: str = asterisk.CLINIC_NUMBER, *, by: str = "") -> Handset:
        """By default the next patient rings the clinic. Returns once something answers."""
        by = by or next(self._numbers)
        target = f"sip:{number}@{asterisk.ADDRESS_FOR_PHONES}"
        try:
            call = await place_call(self._runtime, await self._agent(by), target, {})
            handset = Handset(call, by)
            self._placed.append(handset)
            await call.wait_established(timeout=_ANSWER_S)
        except BaresipError as error:
            raise CallError(f"Nothing answered {number} ({error}).") from None
        self._tasks.start(handset.keep_listening())
        return handset

    async def put_down(self) -> None:
        """Ends every call, and forgets it."""
        while self._placed:
            await self._placed.pop().hang_up()
        for extension in self.staff.values():
            extension.behaviour = Behaviour.RINGS_OUT
            while extension.calls:
                await extension.calls.pop().hang_up()


@contextlib.asynccontextmanager
async def clinic_phones() -> AsyncIterator[PbxPhones]:
    async with sip_stack_at(asterisk.PHONES) as (runtime, tasks):
        phones = PbxPhones(runtime, tasks)
        await phones.seat_staff()
        yield phones
