"""Carries out one Transfer on real legs."""

from itertools import permutations

import numpy as np

from clinicline.daemon import metrics
from clinicline.daemon.call.context import Context
from clinicline.daemon.call.journal import Journal
from clinicline.daemon.call.transfer import CONSOLE, Do, Event, Plan, Result, State, Transfer
from clinicline.daemon.telephony.leg import Leg, Signal
from clinicline.daemon.telephony.party import Party
from clinicline.daemon.ticket import Ticket
from clinicline.dsp.audio import silence

_WAITS_FOR_BRIEFING_S = 0.8
_FROM_CALLER = {
    Signal.REFER_REFUSED: Event.REFER_FAILED,
    Signal.REFER_FAILED: Event.REFER_FAILED,
    Signal.REFER_SUCCEEDED: Event.REFER_SUCCEEDED,
    Signal.CLOSED: Event.CALLER_LEFT,
}
_FROM_STAFF = {Signal.ANSWERED: Event.STAFF_ANSWERED, Signal.CLOSED: Event.STAFF_LEFT}


class Handoff:
    def __init__(
        self,
        plan: Plan,
        caller: Party,
        context: Context,
        journal: Journal,
        nurse: Leg | None = None,
    ) -> None:
        self._nurse = nurse
        self.transfer = Transfer(plan)
        self.staff: Party | None = None
        self.briefing = Ticket(failed=True)
        self._greets_by: float | None = None
        self._caller = caller
        self._context = context
        self._journal = journal
        self._began = 0.0
        self.staff_pressed_1 = self._wants_1 = False

    @property
    def joined(self) -> bool:
        return self.transfer.state is State.JOINED

    @property
    def is_with_console(self) -> bool:
        return bool(self.staff and self.staff.leg is self._nurse and not self.staff.closed)

    @property
    def is_a_person(self) -> bool:
        return self.staff_pressed_1 or self.transfer.target == CONSOLE

    def start(self, now: float) -> None:
        self._began = now
        self._run(self.transfer.start(now), now)

    def finish(self, result: Result, now: float) -> None:
        if not self.transfer.result:
            self._run(self.transfer.finish(result), now)

    def on_caller_signal(self, signal: Signal, now: float) -> None:
        if signal in (Signal.REFER_REFUSED, Signal.REFER_FAILED):
            self._journal.note("refer_failed", now)
        if event := _FROM_CALLER.get(signal):
            self._run(self.transfer.handle(event, now), now)

    def tick(self, now: float) -> None:
        if staff := self.staff:
            signals = staff.receive(now)
            events = [_FROM_STAFF[signal] for signal in signals if signal in _FROM_STAFF]
            if self.joined and self._context.has_vanished(staff, now):
                events.append(Event.STAFF_VANISHED)
            # Someone who answers and hangs up at once has not taken the call.
            lost = self.joined and Signal.LOST in signals
            left = Event.STAFF_VANISHED if lost else Event.STAFF_LEFT
            for event in [left] if staff.closed else events:
                self._run(self.transfer.handle(event, now), now)
        self._run(self.transfer.tick(now), now)
        if self.staff:
            self._greet(self.staff, now)
            self._carry_audio(self.staff, now)

    def _greet(self, staff: Party, now: float) -> None:
        """The summary, and then the request to press 1. A late summary is done without."""
        state, briefing = self.transfer.state, self.briefing
        if self._greets_by is None:
            if state is State.BRIEFING and not staff.playback.is_playing(now):
                self._run(self.transfer.handle(Event.BRIEFED, now), now)
        elif briefing.done or briefing.failed or now >= self._greets_by:
            self._greets_by = None
            words = [silence(0.3), briefing.value] if briefing.done else [silence(0)]
            if state is State.CONFIRMING:
                prompt = self._context.audio[self._context.snapshot.phrases.press_to_accept]
                prompt = np.concatenate([silence(0.3), prompt, silence(1)])
                staff.playback.play(np.concatenate([*words, prompt]), now, then_repeat=prompt)
            elif state is State.BRIEFING:
                staff.playback.play(np.concatenate(words), now)

    def _carry_audio(self, staff: Party, now: float) -> None:
        staff.playback.tick(now)
        for speaker, listener in permutations((self._caller, staff)) if self.joined else ():
            listener.playback.relay(speaker.audio, now)
            for key in speaker.signalled_keys:
                listener.leg.press(key)
        if self._wants_1 and ("1" in staff.signalled_keys or "1" in staff.frames_and_keys(now)[1]):
            self._wants_1, self.staff_pressed_1 = False, True
            self._run(self.transfer.handle(Event.STAFF_PRESSED_1, now), now)

    def ask_to_keep(self, now: float) -> None:
        """A person at the desk can press 1. A queue or voicemail cannot."""
        if self.staff:
            self._wants_1 = True
            phrase = self._context.snapshot.phrases.press_to_keep
            self.staff.playback.play(self._context.audio[phrase], now)
            self._journal.note("asked_to_keep", now)

    def _run(self, commands: list[Do], now: float) -> None:
        for command in commands:
            self._execute(command, now)
        if commands and (result := self.transfer.result):
            purpose = self.transfer.plan.purpose
            metrics.TRANSFERS.labels(purpose, result).inc(not self._context.is_drill)
            self._journal.note("transfer_ended", now, purpose=purpose, result=result)

    def _hand_off_headers(self) -> dict[str, str]:
        """For a screen pop. They may cross a carrier, so they say nothing of the patient."""
        call_id, site = self._journal.id, self._context.snapshot.settings.http.url
        return {
            "X-Clinicline-Handoff": call_id,
            "X-Clinicline-Urgency": self.transfer.plan.purpose.value,
            "X-Clinicline-Link": f"{site}/calls/{call_id}",
        }

    def _execute(self, command: Do, now: float) -> None:
        target, staff, context = self.transfer.target, self.staff, self._context
        if command is Do.REFER:
            self._caller.leg.refer(target, self._hand_off_headers())
            self._journal.note("refer", now, target=target)
        elif command is Do.DIAL:
            self.staff_pressed_1 = False
            number, call_id = self._journal.caller, self._journal.id
            leg = self._nurse if target == CONSOLE else None
            self.staff = Party(
                leg or context.engine.dial(target, showing=number, call_id=call_id), now
            )
            self._journal.note("dial", now, target=target)
        elif command is Do.ASK_TO_ACCEPT:
            self._wants_1, self._greets_by = True, now + _WAITS_FOR_BRIEFING_S
            self._journal.note("asked_to_accept", now, target=target)
        elif command is Do.BRIEF:
            self._greets_by = now + _WAITS_FOR_BRIEFING_S
        elif command is Do.JOIN and staff:
            staff.playback.stop(now)
            self._caller.playback.stop(now)
            metrics.STAGE_SECONDS.labels("ring").observe(now - self._began)
            self._journal.in_private(True, now)
            self._journal.note("joined", now, target=target)
        elif command is Do.DROP_STAFF and staff:
            staff.leg.hang_up()
            self.staff, self._wants_1 = None, False
            self._journal.in_private(False, now)
