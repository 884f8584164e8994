"""Carries out one Transfer on real legs."""

import numpy as np

from clinicline.daemon import metrics
from clinicline.daemon.call.context import Context
from clinicline.daemon.call.journal import Journal
from clinicline.daemon.call.party import Heard, Party
from clinicline.daemon.call.transfer import Do, Event, Plan, Result, State, Transfer
from clinicline.daemon.telephony.leg import Signal
from clinicline.dsp.audio import silence

_FROM_CALLER = {
    Signal.REFER_FAILED: Event.REFER_FAILED,
    Signal.REFER_SUCCEEDED: Event.REFER_SUCCEEDED,
    Signal.CLOSED: Event.CALLER_LEFT,
}
_FROM_STAFF = {Signal.ANSWERED: Event.STAFF_ANSWERED, Signal.CLOSED: Event.STAFF_LEFT}


class Handoff:
    def __init__(self, plan: Plan, caller: Party, context: Context, journal: Journal) -> None:
        self.transfer = Transfer(plan)
        self.staff: Party | None = None
        self._caller = caller
        self._context = context
        self._journal = journal
        self._began = 0.0

    @property
    def joined(self) -> bool:
        return self.transfer.state is State.JOINED

    def start(self, now: float) -> None:
        self._began = now
        self._run(self.transfer.start(now), now)

    def finish(self, result: Result, now: float) -> None:
        if not self.transfer.result:
            self._run(self.transfer.finish(result), now)

    def on_caller_signal(self, signal: Signal, now: float) -> None:
        if signal is Signal.REFER_FAILED:
            self._journal.note("refer_failed", now)
        if event := _FROM_CALLER.get(signal):
            self._run(self.transfer.handle(event, now), now)

    def tick(self, now: float) -> None:
        """Signalling and timers alone, which must go on even if the audio path is broken."""
        if staff := self.staff:
            events = [_FROM_STAFF[signal] for signal in staff.signals(now) if signal in _FROM_STAFF]
            if self.joined and self._context.has_vanished(staff, now):
                events.append(Event.STAFF_LEFT)
            # Someone who answers and hangs up at once has not taken the call.
            for event in [Event.STAFF_LEFT] if staff.closed else events:
                self._run(self.transfer.handle(event, now), now)
        self._run(self.transfer.tick(now), now)

    def carry_audio(self, from_caller: Heard, now: float) -> None:
        if not (staff := self.staff):
            return
        from_staff = staff.listen(now)
        if self.joined:
            for heard, party in ((from_caller, staff), (from_staff, self._caller)):
                party.playback.relay(heard.audio, now)
                for key in heard.signalled_keys:
                    party.leg.press(key)
        elif "1" in from_staff.keys:
            self._run(self.transfer.handle(Event.STAFF_PRESSED_1, now), now)
        staff.playback.tick(now)

    def _run(self, commands: list[Do], now: float) -> None:
        for command in commands:
            self._execute(command, now)
        if commands and (result := self.transfer.result):
            purpose = self.transfer.plan.purpose
            metrics.TRANSFERS.labels(purpose, result).inc()
            self._journal.note("transfer_ended", now, purpose=purpose, result=result)

    def _execute(self, command: Do, now: float) -> None:
        target, staff, context = self.transfer.target, self.staff, self._context
        if command is Do.REFER:
            self._caller.leg.refer(target)
            self._journal.note("refer", now, target=target)
        elif command is Do.DIAL:
            number, call_id = self._caller.leg.number, self._journal.id
            self.staff = Party(context.engine.dial(target, showing=number, call_id=call_id), now)
            self._journal.note("dial", now, target=target)
        elif command is Do.ASK_TO_ACCEPT and staff:
            prompt = context.audio[context.snapshot.phrases.press_to_accept]
            prompt = np.concatenate([silence(0.3), prompt, silence(1)])
            staff.playback.play(prompt, now, then_repeat=prompt)
            self._journal.note("asked_to_accept", now, target=target)
        elif command is Do.JOIN and staff:
            staff.playback.stop()
            self._caller.playback.stop()
            metrics.STAGE_SECONDS.labels("ring").observe(now - self._began)
            self._journal.note("joined", now, target=target)
        elif command is Do.DROP_STAFF and staff:
            staff.leg.hang_up()
            self.staff = None
