"""A Leg on one baresip call."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Mapping

from baresip import BaresipError, Call, CommandTimeout, Event, Runtime, StackEvent, TransferFailed
from baresip._native import lib

from clinicline.daemon.runtime.tasks import Tasks
from clinicline.daemon.telephony.baresip.audio import BaresipAudio
from clinicline.daemon.telephony.baresip.hooks import mark_as_failed
from clinicline.daemon.telephony.baresip.receiver import BaresipReceiver
from clinicline.daemon.telephony.leg import Key, LegSignal, refusal
from clinicline.daemon.telephony.packet_tap import PacketTap
from clinicline.daemon.telephony.sip.identity import IDENTITY_HEADER, number_in
from clinicline.daemon.telephony.sip.message import SipMessage
from clinicline.dsp.audio import Pcm

log = logging.getLogger(__name__)

_TRANSFERRED = "Call transfered"  # baresip's spelling
_REFER_LISTENS_S = 60
_SIGNALS = {
    Event.CALL_ESTABLISHED: LegSignal.ANSWERED,
    Event.CALL_RTCP: LegSignal.ALIVE,
    Event.CALL_CLOSED: LegSignal.CLOSED,
}


class BaresipLeg:
    def __init__(self, runtime: Runtime, tasks: Tasks, tap: PacketTap) -> None:
        self.number = ""
        self.headers: dict[str, str] = {}
        self.sip_call_id = ""
        self.receiver = BaresipReceiver(tap)
        self._tap = tap
        self._runtime = runtime
        self._tasks = tasks
        self._call: Call | None = None
        self._audio: BaresipAudio | None = None
        self._events: deque[LegSignal | Key] = deque(maxlen=256)
        self._referring: asyncio.Task[None] | None = None
        self._pressing = asyncio.Lock()
        self._keys_waiting = 0
        self._hung_up = False

    def attach(self, call: Call) -> None:
        self._call = call
        self._audio = BaresipAudio(call.audio)
        self.headers = call.headers
        self.number = number_in(call.headers.get(IDENTITY_HEADER, "")) or number_in(call.peer or "")
        call.on(self._on_event)
        if self._hung_up:
            self._start(Call.hangup)

    def owns(self, message: SipMessage) -> bool:
        return self._tap.owns(message)

    def see(self, message: SipMessage) -> None:
        if self.owns(message):
            self._tap.see(message)
            self._events.extend(self.receiver.see(message))

    def fail(self) -> None:
        self._events.append(LegSignal.CLOSED)

    def _on_event(self, event: StackEvent) -> None:
        if event.event is Event.CALL_CLOSED and event.text == _TRANSFERRED:
            self._events.append(LegSignal.REFER_SUCCEEDED)
        if event.event is Event.CALL_CLOSED and (status := (event.text or "")[:3]).isdecimal():
            self._events.extend(refusal(int(status)))
        if event.event is Event.CALL_ESTABLISHED:
            self.receiver.start()
        if event.event is Event.CALL_CLOSED:
            self._tap.close()
        if event.event is Event.CALL_TRANSFER_FAILED:
            self._events.append(self._tap.referral.failure)
        if signal := _SIGNALS.get(event.event):
            self._events.append(signal)

    def events(self) -> list[LegSignal | Key]:
        events = [*self._tap.events(), *self._events]
        self._events.clear()
        return events

    def read(self) -> Pcm:
        if self._audio:
            self._audio.send_held()
        return self.receiver.read()

    def write(self, pcm: Pcm) -> None:
        if self._audio:
            self._audio.write(pcm)

    def flush(self) -> None:
        if self._audio:
            self._audio.flush()

    def answer(self) -> None:
        async def answer(call: Call) -> None:
            # Otherwise baresip re-INVITEs at once, and a peer that ignores it loses the call.
            await self._runtime.cmd(lib.BP_CMD_CALL_SET_VIDEO_DIR, args=f"{call.handle} 0")
            await call.answer()

        self._start(answer, on_failure=LegSignal.CLOSED)

    def refuse(self) -> None:
        self._start(Call.reject)

    def refer(self, target: str, headers: Mapping[str, str]) -> None:
        earlier = self._referring

        async def refer(call: Call) -> None:
            if earlier and earlier.cancel():
                await asyncio.wait([earlier], timeout=1)
            try:
                await call.transfer(f"<{target}>", timeout=_REFER_LISTENS_S)
            except TransferFailed:
                pass  # The outcome comes as an event, even after this wait is over.
            except BaresipError as error:
                log.warning("SIP refer failed: %s", type(error).__name__)
                if isinstance(error, CommandTimeout):  # It may yet be sent.
                    self._events.append(LegSignal.REFER_FAILED)
                else:
                    self._events.append(self._tap.referral.failure)

        self._referring = self._start(refer)

    def press(self, key: str) -> None:
        async def press(call: Call) -> None:
            try:
                async with self._pressing:
                    await call.send_dtmf(key)
                    await asyncio.sleep(0.08)
            finally:
                self._keys_waiting -= 1

        if self._call and self._keys_waiting < 32:
            self._keys_waiting += 1
            self._start(press)

    def hang_up(self, *, failed: bool = False) -> None:
        async def hang_up(call: Call) -> None:
            if failed and (dialog := self._tap.dialog):
                await asyncio.to_thread(mark_as_failed, dialog)
            await call.hangup()

        if self._hung_up:
            return
        self._hung_up = True
        if self._referring:
            self._referring.cancel()
        self._start(hang_up)

    def _start(
        self, command: Callable[[Call], Awaitable[None]], on_failure: LegSignal | None = None
    ) -> asyncio.Task[None] | None:
        async def run(call: Call) -> None:
            try:
                await command(call)
            except BaresipError as error:
                if on_failure:
                    log.warning("SIP %s failed: %s", command.__name__, type(error).__name__)
                    self._events.append(on_failure)

        return self._tasks.start(run(self._call)) if self._call else None
