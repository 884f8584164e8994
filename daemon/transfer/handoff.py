"""Carries out one transfer's commands on real legs: the REFER, or the ringing and the bridge."""

import math
from concurrent.futures import Future
from itertools import permutations

import numpy as np

from clinicline.daemon.metrics import line_metrics
from clinicline.daemon.runtime.futures import (
    has_result,
)
from clinicline.daemon.telephony.leg import Leg, LegSignal
from clinicline.daemon.telephony.party import Party
from clinicline.daemon.transfer.context import TransferContext, TransferLog
from clinicline.daemon.transfer.states import (
    CONSOLE,
    Transfer,
    TransferCommand,
    TransferEvent,
    TransferPlan,
    TransferResult,
    TransferState,
)
from clinicline.dsp.audio import Pcm, silence

_WAITS_FOR_BRIEFING_S = 0.8
# Audio that was on its way when the PBX took the caller has all arrived by then.
_IN_FLIGHT_S = 0.6
_FROM_CALLER = {
    LegSignal.REFER_REFUSED: TransferEvent.REFER_REFUSED,
    LegSignal.REFER_FAILED: TransferEvent.REFER_FAILED,
    LegSignal.REFER_SUCCEEDED: TransferEvent.REFER_SUCCEEDED,
    LegSignal.CLOSED: TransferEvent.CALLER_LEFT,
}
_FROM_STAFF = {
    LegSignal.ANSWERED: TransferEvent.STAFF_ANSWERED,
    LegSignal.CLOSED: TransferEvent.STAFF_LEFT,
}


class Handoff:
    def __init__(
        self,
        plan: TransferPlan,
        caller: Party,
        context: TransferContext,
        log: TransferLog,
        nurse: Leg | None = None,
    ) -> None:
        self._nurse = nurse
        self.transfer = self._new_transfer(plan)
        self.staff: Party | None = None
        self.briefing: Future[Pcm] | None = None
        self.doubted_at = math.inf  # when a REFER failed that the PBX may have accepted
        self.warns_of_empty_line = False
        self.is_muted = False  # the caller is with us for a moment, and keeps their place
        self._greets_by: float | None = None
        self._caller = caller
        self._context = context
        self._log = log
        self._began = 0.0
        self.staff_pressed_1 = False
        self._wants_1 = False

    def _new_transfer(self, plan: TransferPlan) -> Transfer:
        return Transfer(plan)

    @property
    def joined(self) -> bool:
        return self.transfer.state is TransferState.JOINED

    @property
    def is_with_console(self) -> bool:
        return bool(self.staff and self.staff.leg is self._nurse and not self.staff.closed)

    @property
    def is_a_person(self) -> bool:
        return self.staff_pressed_1 or self.transfer.target == CONSOLE

    def start(self, now: float) -> None:
        self._began = now
        self._run(self.transfer.start(now), now)

    def finish(self, result: TransferResult, now: float) -> None:
        if not self.transfer.result:
            self._run(self.transfer.finish(result), now)

    def on_caller_signal(self, signal: LegSignal, now: float) -> None:
        if signal in (LegSignal.REFER_REFUSED, LegSignal.REFER_FAILED):
            self._log.note("refer_failed", now)
        if event := _FROM_CALLER.get(signal):
            self._run(self.transfer.handle(event, now), now)

    def is_past_doubt(self, now: float) -> bool:
        """True if what now comes from the caller's leg says something of who is on it."""
        return now - self.doubted_at > _IN_FLIGHT_S and self._caller.held_since is None

    def tick(self, now: float) -> None:
        if self.is_past_doubt(now) and len(self._caller.audio):
            self._run(self.transfer.handle(TransferEvent.CALLER_SENT_AUDIO, now), now)
        if staff := self.staff:
            signals = staff.receive(now)
            events = [_FROM_STAFF[signal] for signal in signals if signal in _FROM_STAFF]
            if self.joined and self._has_vanished(staff, now):
                events.append(TransferEvent.STAFF_VANISHED)
            # Someone who answers and hangs up at once has not taken the call.
            lost = self.joined and LegSignal.LOST in signals
            left = TransferEvent.STAFF_VANISHED if lost else TransferEvent.STAFF_LEFT
            if staff.closed:
                events = [left]
            for event in events:
                self._run(self.transfer.handle(event, now), now)
        self._run(self.transfer.tick(now), now)
        if self.staff:
            self._greet(self.staff, now)
            self._carry_audio(self.staff, now)

    def _has_vanished(self, staff: Party, now: float) -> bool:
        settings = self._context.settings
        return staff.is_gone(now, silent_s=settings.sip.dead_call_s, hold_s=settings.calls.hold_s)

    def _greet(self, staff: Party, now: float) -> None:
        """The summary, and then the request to press 1. A late summary is done without."""
        state = self.transfer.state
        briefing = self.briefing
        phrases = self._context.phrases
        if self._greets_by is None:
            if state is TransferState.BRIEFING and not staff.playback.is_playing(now):
                self._run(self.transfer.handle(TransferEvent.BRIEFED, now), now)
        elif briefing is None or briefing.done() or now >= self._greets_by:
            self._greets_by = None
            words = [silence(0)]
            if briefing and has_result(briefing):
                words = [silence(0.3), briefing.result()]
            if self.warns_of_empty_line:
                words += [silence(0.3), self._context.audio[phrases.caller_may_be_gone]]
            if state is TransferState.CONFIRMING:
                prompt = self._context.audio[phrases.press_to_accept]
                prompt = np.concatenate([silence(0.3), prompt, silence(1)])
                staff.playback.play(np.concatenate([*words, prompt]), now, then_repeat=prompt)
            elif state is TransferState.BRIEFING:
                staff.playback.play(np.concatenate(words), now)

    def _carry_audio(self, staff: Party, now: float) -> None:
        staff.playback.tick(now)
        if self.joined and not self.is_muted:
            for speaker, listener in permutations((self._caller, staff)):
                listener.playback.relay(speaker.audio, now)
                for key in speaker.signalled_keys:
                    listener.leg.press(key)
        if self._wants_1 and ("1" in staff.signalled_keys or "1" in staff.frames_and_keys(now)[1]):
            self._wants_1 = False
            self.staff_pressed_1 = True
            self._log.note("accepted", now, target=self.transfer.target)
            self._run(self.transfer.handle(TransferEvent.STAFF_PRESSED_1, now), now)

    def ask_to_keep(self, phrase: str, now: float) -> None:
        """A person at the desk can press 1. A queue or voicemail cannot."""
        if self.staff:
            self._wants_1 = True
            self.staff.playback.play(self._context.audio[phrase], now)
            self._log.note("asked_to_keep", now)

    def _run(self, commands: list[TransferCommand], now: float) -> None:
        for command in commands:
            self._execute(command, now)
        if commands and (result := self.transfer.result):
            purpose = self.transfer.plan.purpose
            line_metrics.TRANSFERS.labels(purpose, result).inc(not self._context.is_drill)
            self._log.note("transfer_ended", now, purpose=purpose, result=result)

    def _hand_off_headers(self) -> dict[str, str]:
        """For a screen pop. They may cross a carrier, so they say nothing of the patient."""
        call_id = self._log.id
        site = self._context.settings.http.url
        return {
            "X-Clinicline-Handoff": call_id,
            "X-Clinicline-Urgency": self.transfer.plan.purpose.value,
            "X-Clinicline-Link": f"{site}/calls/{call_id}",
        }

    def _execute(self, command: TransferCommand, now: float) -> None:
        target = self.transfer.target
        staff = self.staff
        context = self._context
        if command is TransferCommand.REFER:
            self._caller.leg.refer(target, self._hand_off_headers())
            self._log.note("refer", now, target=target)
        elif command is TransferCommand.CHECK:
            self.doubted_at = now
        elif command is TransferCommand.DIAL:
            self.staff_pressed_1 = False
            number = self._log.caller
            call_id = self._log.id
            leg = self._nurse if target == CONSOLE else None
            self.staff = Party(
                leg or context.dialler.dial(target, showing=number, call_id=call_id), now
            )
            self._log.note("dial", now, target=target)
        elif command is TransferCommand.ASK_TO_ACCEPT:
            self._wants_1 = True
            self._greets_by = now + _WAITS_FOR_BRIEFING_S
            self._log.note("asked_to_accept", now, target=target)
        elif command is TransferCommand.BRIEF:
            self._greets_by = now + _WAITS_FOR_BRIEFING_S
        elif command is TransferCommand.JOIN and staff:
            staff.playback.stop(now)
            self._caller.playback.stop(now)
            line_metrics.STAGE_SECONDS.labels("ring").observe(now - self._began)
            if target == CONSOLE:
                self._log.note("accepted", now, target=target)
            self._log.note("joined", now, target=target)
        elif command is TransferCommand.DROP_STAFF and staff:
            staff.leg.hang_up()
            self.staff = None
            self._wants_1 = False
