"""Real SIP phones for the demo, `clinicline call` and the benchmarks: callers, and staff."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass

import numpy as np
from baresip import Account, BaresipError, Call, CallState, Event, Runtime, StackEvent, UserAgent

from clinicline.daemon.runtime.tasks import Tasks
from clinicline.daemon.settings.sip import SipSettings
from clinicline.daemon.telephony.baresip.engine import place_call, stack_config
from clinicline.daemon.telephony.sip.identity import IDENTITY_HEADER, number_in
from clinicline.dsp.audio import RATE, Pcm
from clinicline.tools.sim.ports import rtp_ports

_QUEUED_SAMPLES = RATE
_POLL_S = 0.01
_AUDIBLE = 300


class CallError(Exception):
    """The call was not answered."""


@dataclass(frozen=True)
class Handover:
    """The daemon's request for a person, as it reached these phones."""

    method: str
    target: str
    at: float


class Caller:
    def __init__(self, call: Call, number: str) -> None:
        self.number = number
        self.handover: Handover | None = None
        self.spoken_to_at: float | None = None
        self.last_sound_at = 0.0
        self._call = call
        self._onward: Call | None = None
        call.on_transfer_request(lambda request: self.note("REFER", request.target))

    def note(self, method: str, target: str) -> None:
        self.handover = self.handover or Handover(method, target, time.monotonic())

    @property
    def is_up(self) -> bool:
        return self._call.state is not CallState.CLOSED

    def _listen(self) -> None:
        with contextlib.suppress(BaresipError):
            heard = np.frombuffer(self._call.audio.read(4 * RATE), np.int16)
            if heard.max(initial=0) > _AUDIBLE:
                self.last_sound_at = time.monotonic()
                self.spoken_to_at = self.spoken_to_at or self.last_sound_at

    async def say(self, pcm: Pcm, mark: int = 0) -> float:
        """Speaks in real time. Returns when sample `mark` left, erring early by up to 10 ms."""
        audio = self._call.audio
        written = 0
        marked_at = time.monotonic()
        deadline = marked_at + len(pcm) / RATE + 5
        while self.is_up and (now := time.monotonic()) < deadline:
            with contextlib.suppress(BaresipError):
                queued = audio.info().tx_buffered // 2
                if written - queued < mark:
                    marked_at = now
                if written >= len(pcm) and queued < RATE * 0.04:
                    break
                written += audio.write(pcm[written:][: _QUEUED_SAMPLES - queued].tobytes()) // 2
            self._listen()
            await asyncio.sleep(_POLL_S)
        return marked_at

    async def press(self, key: str) -> None:
        await self._call.send_dtmf(key)

    async def wait_for_handover(self, seconds: float) -> Handover | None:
        deadline = time.monotonic() + seconds
        while self.is_up and not self.handover and time.monotonic() < deadline:
            self._listen()
            await asyncio.sleep(_POLL_S)
        return self.handover

    async def follow_refer(self) -> None:
        """Does as a PBX would: rings the target, and reports that it answered."""
        self._onward = await self._call.accept_transfer()
        await asyncio.sleep(0.3)

    async def hang_up(self) -> None:
        for call in filter(None, (self._call, self._onward)):
            with contextlib.suppress(BaresipError):
                await call.hangup()


class Phones:
    """Any call to `address` is answered, as by a member of staff."""

    def __init__(self, runtime: Runtime, tasks: Tasks, address: str) -> None:
        self.address = address
        self._runtime = runtime
        self._tasks = tasks
        self._callers: dict[str, Caller] = {}
        self._agents: dict[tuple[str, str], UserAgent] = {}

    async def seat_staff(self) -> None:
        account = Account("staff", self.address, "", reg_interval=0, extra_params=("catchall=yes",))
        agent = await UserAgent.create(self._runtime, account)

        def on_event(event: StackEvent) -> None:
            caller = self._callers.get(number_in(event.headers.get(IDENTITY_HEADER, "")))
            if event.event is Event.CALL_INCOMING and caller:
                # The library does not say which user was dialled.
                caller.note("INVITE", f"sip:{self.address}")

        async def answer(call: Call) -> None:
            with contextlib.suppress(BaresipError):
                await call.answer()

        agent.on(on_event)
        agent.on_incoming(lambda call: self._tasks.start(answer(call)))

    async def call(self, daemon: str, number: str, codec: str = "pcmu") -> Caller:
        if (number, codec) not in self._agents:
            account = Account(number, self.address, "", reg_interval=0, audio_codecs=(codec,))
            self._agents[number, codec] = await UserAgent.create(self._runtime, account)
        try:
            call = await place_call(
                self._runtime, self._agents[number, codec], f"sip:clinic@{daemon}", {}
            )
            caller = self._callers[number] = Caller(call, number)
            await call.wait_established(timeout=5)
        except BaresipError as error:
            raise CallError(f"{daemon} did not take the call ({error}).") from None
        return caller


@contextlib.asynccontextmanager
async def sip_stack_at(address: str) -> AsyncIterator[tuple[Runtime, Tasks]]:
    runtime = Runtime()
    tasks = Tasks()
    with rtp_ports() as ports:
        await runtime.start(
            stack_config(SipSettings.model_construct(listen=address, rtp_ports=ports))
        )
        try:
            yield runtime, tasks
        finally:
            await tasks.close()
            await runtime.close()


@contextlib.asynccontextmanager
async def phones_at(address: str) -> AsyncIterator[Phones]:
    async with sip_stack_at(address) as (runtime, tasks):
        phones = Phones(runtime, tasks, address)
        await phones.seat_staff()
        yield phones
