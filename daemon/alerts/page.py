"""A page: one round of calls to staff about emergencies that nobody has acknowledged."""

import math
import re
from collections.abc import Sequence

import numpy as np

from clinicline.daemon.call.context import CallContext
from clinicline.daemon.records.types import AlertRecord, new_id
from clinicline.daemon.telephony.leg import Dialler, LegSignal
from clinicline.daemon.telephony.party import Party
from clinicline.daemon.transfer.states import (
    Purpose,
    Transfer,
    TransferCommand,
    TransferEvent,
    TransferPlan,
    TransferResult,
    TransferState,
)
from clinicline.dsp.audio import RATE, Pcm, silence

_MOST_NUMBERS = 10
_READINGS = 3


def digit_groups(number: str) -> list[str]:
    """As a North American number is written. Empty for a name, or a withheld number."""
    if not re.fullmatch(r"\+?[0-9][0-9.-]*", number):
        return []
    digits = re.sub(r"\D", "", number)
    return [group for group in (digits[:-10], digits[-10:-7], digits[-7:-4], digits[-4:]) if group]


class Page:
    """Each target is rung once. Nothing about a caller is sent or said until 1 is pressed."""

    def __init__(self, targets: Sequence[str], engine: Dialler, context: CallContext, now: float):
        ring_s = context.snapshot.settings.triage.ring_s
        plan = TransferPlan(
            Purpose.EMERGENCY,
            tuple(targets),
            refer=False,
            ring_s=ring_s,
            press_to_accept=True,
            endless=False,
        )
        self.alerts: list[AlertRecord] = []  # that the person who pressed 1 has taken
        self._transfer = Transfer(plan)
        self._engine = engine
        self._audio = context.audio
        self._phrases = context.snapshot.phrases
        self._staff: Party | None = None
        self._told_at = math.inf
        self._run(self._transfer.start(now), now)

    @property
    def target(self) -> str:
        return self._transfer.target

    @property
    def is_answered(self) -> bool:
        """By a person, who has pressed 1 and is still there."""
        return self._transfer.state is TransferState.JOINED

    @property
    def is_over(self) -> bool:
        return self._transfer.state is TransferState.DONE

    def has_told(self, now: float) -> bool:
        return now >= self._told_at

    def tick(self, now: float) -> None:
        if staff := self._staff:
            self._listen(staff, now)
        self._run(self._transfer.tick(now), now)

    def _listen(self, staff: Party, now: float) -> None:
        if LegSignal.ANSWERED in staff.receive(now):
            self._run(self._transfer.handle(TransferEvent.STAFF_ANSWERED, now), now)
        if (
            self._transfer.state is TransferState.CONFIRMING
            and "1" in staff.frames_and_keys(now)[1]
        ):
            self._run(self._transfer.handle(TransferEvent.STAFF_PRESSED_1, now), now)
        elif staff.closed or (self.alerts and not staff.playback.is_playing(now)):
            self._run(self._transfer.handle(TransferEvent.STAFF_LEFT, now), now)
        else:
            staff.playback.tick(now)

    def tell(self, alerts: Sequence[AlertRecord], now: float) -> None:
        """From phrases that were rendered at start-up, so it needs no speech worker."""
        phrases = self._phrases
        audio = self._audio
        numbers = list(dict.fromkeys(alert.caller for alert in alerts))
        parts = [silence(0.4)]
        for place, number in enumerate(numbers[:_MOST_NUMBERS]):
            if place:
                parts += [audio[phrases.page_another], silence(0.3)]
            parts += [*self._spoken(number), silence(0.3)]
        reading = np.concatenate([*parts, audio[phrases.page_see_console], silence(1.5)])
        self.alerts = list(alerts)
        self._told_at = now + len(reading) / RATE
        if self._staff:
            self._staff.playback.play(np.tile(reading, _READINGS), now)

    def _spoken(self, number: str) -> list[Pcm]:
        phrases = self._phrases
        audio = self._audio
        if not (groups := digit_groups(number)):
            return [audio[phrases.page_no_number]]
        parts = [audio[phrases.page_ring_back], silence(0.3)]
        for group in groups:
            for digit in group:
                parts += [audio[phrases.digit(digit)], silence(0.1)]
            parts.append(silence(0.4))
        return parts

    def hang_up(self, now: float) -> None:
        self._run(self._transfer.finish(TransferResult.INTERRUPTED), now)

    def _run(self, commands: list[TransferCommand], now: float) -> None:
        for command in commands:
            if command is TransferCommand.DIAL:
                leg = self._engine.dial(self.target, showing="", call_id=f"page-{new_id()}")
                self._staff = Party(leg, now)
            elif command is TransferCommand.ASK_TO_ACCEPT and self._staff:
                notice = self._audio[self._phrases.page_notice]
                notice = np.concatenate([silence(0.4), notice, silence(1)])
                self._staff.playback.play(notice, now, then_repeat=notice)
            elif command is TransferCommand.DROP_STAFF and self._staff:
                self._staff.leg.hang_up()
                self._staff = None
