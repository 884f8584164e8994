"""The test phone: a real SIP phone that code can dial, answer, speak, listen and press keys on.

The demo, `clinicline call`, `doctor`, the gate, the benchmarks and the PBX tests all use it.
"""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from baresip import Account, BaresipError, Call, CallState, DigitEvent, Runtime, UserAgent

from clinicline.daemon.runtime.tasks import Tasks
from clinicline.daemon.settings.sip import SipSettings
from clinicline.daemon.telephony.baresip.engine import place_call, stack_config
from clinicline.daemon.telephony.sip.identity import IDENTITY_HEADER, number_in
from clinicline.dsp.audio import RATE, Pcm, silence
from clinicline.tools.sim.ports import rtp_ports

G711 = ("pcmu", "pcma")
# `say` returns with this much of its audio still to be sent.
UNSENT_S = 0.04
_QUEUED_SAMPLES = RATE
_POLL_S = 0.01
_AUDIBLE = 300


class CallError(Exception):
    """A test call could not be placed, or could not go on."""


@dataclass(frozen=True)
class SeenTransfer:
    """The daemon's attempt to pass a caller to a person, as it reached the test phone."""

    method: Literal["REFER", "INVITE"]
    target: str
    at: float


class PhoneCall:
    """One call, placed or received. `number` is the calling party's, and times are monotonic."""

    def __init__(self, call: Call, number: str) -> None:
        self.number = number
        self.began_at = time.monotonic()
        self.is_refused = False
        self.transfer: SeenTransfer | None = None
        self.keys = ""  # pressed at the other end
        self.last_heard: Pcm = silence(0.5)
        self.first_sound_at: float | None = None  # set it to None to time the next sound
        self.last_sound_at = 0.0
        self._call = call
        self._referred_call: Call | None = None
        call.on_dtmf(self._note_key)
        call.on_transfer_request(lambda request: self.note_transfer("REFER", request.target))

    def _note_key(self, press: DigitEvent) -> None:
        self.keys += press.digit

    def note_transfer(self, method: Literal["REFER", "INVITE"], target: str) -> None:
        """Only the first counts."""
        if not self.transfer:
            self.transfer = SeenTransfer(method, target, time.monotonic())

    @property
    def headers(self) -> Mapping[str, str]:
        return dict(self._call.headers)

    @property
    def is_up(self) -> bool:
        """Ringing or answered."""
        return self._call.state is not CallState.CLOSED

    @property
    def is_answered(self) -> bool:
        return self._call.state is CallState.ESTABLISHED

    @property
    def is_with_assistant(self) -> bool:
        return self.is_up and not self.transfer

    def read(self) -> Pcm:
        """The audio that has arrived since the last read. Sounds are timed as they are read."""
        try:
            heard = np.frombuffer(self._call.audio.read(4 * RATE), np.int16)
        except BaresipError:
            return silence(0)
        self.last_heard = np.concatenate([self.last_heard, heard])[len(heard) :]
        if heard.max(initial=0) > _AUDIBLE:
            self.last_sound_at = time.monotonic()
            if self.first_sound_at is None:
                self.first_sound_at = self.last_sound_at
        return heard

    def write(self, pcm: Pcm) -> None:
        """Queues audio without waiting. It is dropped if the call has no audio yet."""
        with contextlib.suppress(BaresipError):
            self._call.audio.write(pcm.tobytes())

    async def listen(self, seconds: float) -> SeenTransfer | None:
        """Returns early when the call ends or is transferred."""
        deadline = time.monotonic() + seconds
        while self.is_with_assistant and time.monotonic() < deadline:
            self.read()
            await asyncio.sleep(_POLL_S)
        return self.transfer

    async def keep_listening(self) -> None:
        """Keeps `last_heard` up to date until the call ends."""
        while self.is_up:
            self.read()
            await asyncio.sleep(10 * _POLL_S)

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
                if written >= len(pcm) and queued < RATE * UNSENT_S:
                    break
                written += audio.write(pcm[written:][: _QUEUED_SAMPLES - queued].tobytes()) // 2
            self.read()
            await asyncio.sleep(_POLL_S)
        return marked_at

    async def press(self, key: str) -> None:
        await self._call.send_dtmf(key)

    async def answer(self) -> None:
        """Does nothing if the caller has already given up."""
        with contextlib.suppress(BaresipError):
            await self._call.answer()

    async def refuse(self) -> None:
        """As a busy phone does."""
        self.is_refused = True
        with contextlib.suppress(BaresipError):
            await self._call.reject()

    async def hold(self) -> None:
        await self._call.hold()

    async def resume(self) -> None:
        await self._call.resume()

    async def blind_transfer(self, target: str) -> None:
        await self._call.transfer(target)

    async def follow_refer(self) -> None:
        """Does as a PBX would: rings the target, and reports that it answered."""
        self._referred_call = await self._call.accept_transfer()
        await asyncio.sleep(0.3)

    async def hang_up(self) -> None:
        for call in filter(None, (self._call, self._referred_call)):
            with contextlib.suppress(BaresipError):
                await call.hangup()


CallHandler = Callable[[PhoneCall], Coroutine[Any, Any, None]]


class Phone:
    """It holds many calls at once, under any numbers. A process can have only one."""

    def __init__(self, runtime: Runtime, address: str, domain: str) -> None:
        self.address = address
        self.tasks = Tasks()  # cancelled when the phone is closed
        self._runtime = runtime
        self._domain = domain
        self._user_agents: dict[tuple[str, tuple[str, ...]], UserAgent] = {}
        self._latest_calls: dict[str, PhoneCall] = {}  # placed, by the calling number

    async def _user_agent(
        self, user: str, codecs: tuple[str, ...] = G711, *, catch_all: bool = False
    ) -> UserAgent:
        if (user, codecs) not in self._user_agents:
            account = Account(
                user,
                self._domain,
                password="",
                reg_interval=0,
                audio_codecs=codecs,
                extra_params=("catchall=yes",) if catch_all else (),
            )
            self._user_agents[user, codecs] = await UserAgent.create(self._runtime, account)
        return self._user_agents[user, codecs]

    async def dial(
        self,
        address: str,
        number: str,
        *,
        user: str = "clinic",
        codecs: tuple[str, ...] = ("pcmu",),
        timeout_s: float = 5,
    ) -> PhoneCall:
        """Rings `user` at `address` (host:port) from `number`, and waits for the answer."""
        user_agent = await self._user_agent(number, codecs)
        try:
            sip_call = await place_call(self._runtime, user_agent, f"sip:{user}@{address}", {})
            call = PhoneCall(sip_call, number)
            self._latest_calls[number] = call
            await sip_call.wait_established(timeout=timeout_s)
        except BaresipError as error:
            raise CallError(f"{address} did not take the call ({error}).") from None
        return call

    async def on_call(self, handler: CallHandler, user: str = "") -> None:
        """Runs `handler` for each call that rings `user`, or by default any user."""
        user_agent = await self._user_agent(user or "staff", catch_all=not user)

        def ring(sip_call: Call) -> None:
            # A bridged call asserts the patient's number, which is how the two are matched.
            patient = number_in(sip_call.headers.get(IDENTITY_HEADER, ""))
            if bridged := self._latest_calls.get(patient):
                # The library does not say which user was dialled.
                bridged.note_transfer("INVITE", f"sip:{self.address}")
            self.tasks.start(handler(PhoneCall(sip_call, number_in(sip_call.peer or ""))))

        user_agent.on_incoming(ring)

    async def hang_up_placed_calls(self) -> None:
        while self._latest_calls:
            _, call = self._latest_calls.popitem()
            await call.hang_up()


@contextlib.asynccontextmanager
async def phone_at(address: str, *, pbx: str = "", answers: bool = True) -> AsyncIterator[Phone]:
    """Listens at host:port. If it `answers`, it picks up every call, as staff would."""
    runtime = Runtime()
    phone = Phone(runtime, address, pbx or address)
    with rtp_ports() as ports:
        await runtime.start(
            stack_config(SipSettings.model_construct(listen=address, rtp_ports=ports))
        )
        try:
            if answers:
                await phone.on_call(PhoneCall.answer)
            yield phone
        finally:
            await phone.tasks.close()
            await runtime.close()
