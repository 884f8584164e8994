"""The test phone behind Asterisk, as the clinic's patients and as each staff extension."""

import asyncio
import contextlib
import itertools
import time
from collections.abc import AsyncIterator
from enum import Enum, auto

from clinicline.tools.bench.pbx import asterisk
from clinicline.tools.sim.phone import G711, Phone, PhoneCall, phone_at

_ANSWER_S = 15


class Behaviour(Enum):
    ANSWERS = auto()
    IS_BUSY = auto()
    RINGS_OUT = auto()


class Extension:
    def __init__(self) -> None:
        self.behaviour = Behaviour.RINGS_OUT
        self.calls: list[PhoneCall] = []

    async def ring(self, call: PhoneCall) -> None:
        self.calls.append(call)
        if self.behaviour is Behaviour.ANSWERS:
            await call.answer()
        elif self.behaviour is Behaviour.IS_BUSY:
            await call.refuse()
        await call.keep_listening()

    def calls_from(self, caller: PhoneCall) -> list[PhoneCall]:
        return [call for call in self.calls if call.number == caller.number]

    async def rung_by(self, caller: PhoneCall, within_s: float) -> PhoneCall | None:
        deadline = time.monotonic() + within_s
        while not self.calls_from(caller) and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        return next(iter(self.calls_from(caller)), None)


class Extensions:
    def __init__(self, phone: Phone) -> None:
        self.staff = {number: Extension() for number in asterisk.STAFF}
        self._phone = phone
        self._patients = itertools.cycle(asterisk.CALLERS)

    async def dial(self, number: str = asterisk.CLINIC_NUMBER, *, by: str = "") -> PhoneCall:
        """By default the next patient rings the clinic. Returns once something answers."""
        call = await self._phone.dial(
            asterisk.ADDRESS_FOR_PHONES,
            by or next(self._patients),
            user=number,
            codecs=G711,
            timeout_s=_ANSWER_S,
        )
        self._phone.tasks.start(call.keep_listening())
        return call

    async def hang_up_all(self) -> None:
        """It also forgets the calls, and resets each extension's behaviour."""
        await self._phone.hang_up_placed_calls()
        for extension in self.staff.values():
            extension.behaviour = Behaviour.RINGS_OUT
            while extension.calls:
                await extension.calls.pop().hang_up()


@contextlib.asynccontextmanager
async def clinic_extensions() -> AsyncIterator[Extensions]:
    async with phone_at(asterisk.PHONES, pbx=asterisk.ADDRESS_FOR_PHONES, answers=False) as phone:
        extensions = Extensions(phone)
        for number, extension in extensions.staff.items():
            await phone.on_call(extension.ring, number)
        yield extensions
