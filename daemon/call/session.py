"""One inbound call, from its answer to its record. It is ticked every 20 ms and never waits."""

import contextlib
import functools
import math
import time
from collections.abc import Callable

import numpy as np

from clinicline.daemon import metrics
from clinicline.daemon.call.admission import Arrival
from clinicline.daemon.call.context import Context
from clinicline.daemon.call.handoff import Handoff
from clinicline.daemon.call.journal import Journal
from clinicline.daemon.call.party import Heard, Party
from clinicline.daemon.call.routes import emergency_plan, routine_plan, unheard_plan
from clinicline.daemon.call.transfer import Plan, Purpose, Result, State
from clinicline.daemon.dialogue.reception import Ending, Reception, Say, Situation
from clinicline.daemon.speech.stream import Lane, Request, SpeechStream
from clinicline.daemon.tasks import log_fault
from clinicline.daemon.telephony.leg import Leg, Signal
from clinicline.daemon.triage.rulebook import Finding
from clinicline.dsp.audio import ringback, silence

UNHEARD_S = 2.0
_ANSWER_S = 35
_DESK_SILENT_S = 8
_RINGBACK = np.tile(ringback(), 2)


class Session:
    def __init__(self, leg: Leg, arrival: Arrival, context: Context, now: float) -> None:
        snapshot = context.snapshot
        self.caller = Party(leg, now)
        asr = snapshot.settings.asr
        lanes = tuple(Lane) if asr.second_model else (Lane.FAST,)
        self.stream = SpeechStream(asr.partial_every_ms / 1000, lanes)
        self.journal = Journal(leg.number, snapshot.digest, self.stream, context.spool, now)
        self.handoff: Handoff | None = None
        self.outcome: str | None = None
        self._context = context
        self._settings, self._phrases = snapshot.settings, snapshot.phrases
        self._arrival = arrival
        self._began = self._could_hear_at = now
        self._ended_at = math.inf
        returned = arrival is Arrival.RETURNED
        opening = self._phrases.leave_message if returned else self._phrases.greeting
        self._reception: Reception | None = Reception(
            opening, self._phrases, self._settings.desk, now
        )
        self._after_speaking: Callable[[float], None] | None = None
        self._emergency: Finding | None = None
        self._left_with_desk_at: float | None = None
        self._took_message = self._faulted = False
        self.journal.note("incoming", now, arrival=arrival.value)
        leg.answer()

    @property
    def purpose(self) -> Purpose | None:
        return self.handoff.transfer.plan.purpose if self.handoff else None

    @property
    def priority(self) -> int:
        """A caller who is already on the way to a nurse, or with staff, yields to the others."""
        return int(self.purpose is Purpose.EMERGENCY or bool(self.handoff and self.handoff.joined))

    @property
    def is_connected(self) -> bool:
        return self._ended_at == math.inf

    def tick(self, now: float) -> None:
        for step in (self._signal, self._listen, self._converse, self._conclude):
            self._guarded(step, now)

    def on_words(self, request: Request, text: str, now: float) -> None:
        self._guarded(functools.partial(self._triage, request, text), now)

    def _guarded(self, step: Callable[[float], None], now: float) -> None:
        try:
            if not self.outcome:
                step(now)
        except Exception as error:  # noqa: BLE001 - whatever it is, the caller must reach a person
            if not self._faulted:
                self._faulted = True
                log_fault(f"handling call {self.journal.id}", error)
                metrics.FAULTS.inc()
            # The transfer starts before anything else that could fail again.
            with contextlib.suppress(Exception):
                self._cannot_hear("fault", now)

    def _triage(self, request: Request, text: str, now: float) -> None:
        partial = self.stream.accept(request, text)
        started = time.perf_counter()
        rulebook = self._context.snapshot.rulebook
        finding = rulebook.assess(partial.text, partial.before)
        triage_s = time.perf_counter() - started
        metrics.STAGE_SECONDS.labels("triage").observe(triage_s)
        metrics.STAGE_SECONDS.labels("audio_to_words").observe(now - request.newest_audio)
        earlier = self._emergency
        # Only a rule higher in the file replaces another: it may be "never hang up".
        rank = rulebook.rules.index
        if not finding or (earlier and rank(finding.rule) >= rank(earlier.rule)):
            return
        self._emergency, self.journal.rule = finding, finding.rule.id
        self.journal.note("emergency", now, rule=finding.rule.id, evidence=finding.evidence)
        try:
            self._act_on_emergency(finding, now)
        finally:
            metrics.EMERGENCIES.labels(finding.rule.id).inc()
            metrics.STAGE_SECONDS.labels("audio_to_transfer").observe(now - request.newest_audio)
            timings = {
                "seconds_into_call": self.journal.at(now),
                "audio_to_decision_ms": round((now - request.newest_audio + triage_s) * 1000),
                "asr_ms": round((now - request.asked_at) * 1000),
                "triage_ms": round(triage_s * 1000, 1),
            }
            words = f"{partial.before} {partial.text}".strip()
            self.journal.alert(
                "emergency", "heard", now, words, evidence=finding.evidence, timings=timings
            )

    def _act_on_emergency(self, finding: Finding, now: float) -> None:
        joined = self.handoff and self.handoff.joined
        if not self.is_connected:
            return
        if self.purpose is Purpose.EMERGENCY:
            if not joined:
                self._say(finding.rule.say, now, repeating=True)
        elif joined:
            self._left_with_desk_at = now
        else:
            self._transfer_emergency(finding, now)

    def _transfer_emergency(self, finding: Finding, now: float) -> None:
        try:
            self.caller.playback.stop()
        finally:
            self._transfer(emergency_plan(self._settings, finding.rule.route), now)
        self._say(finding.rule.say, now, repeating=True)

    def _watch_desk(self, now: float) -> None:
        """What answered at the desk may be a queue or voicemail. A person would say something."""
        staff = self.handoff.staff if self.handoff else None
        if self._left_with_desk_at is None or not staff or not self._emergency:
            return
        if staff.voice.last_voice > self._left_with_desk_at:
            self._left_with_desk_at = None
        elif now - staff.voice.last_voice > _DESK_SILENT_S:
            self._left_with_desk_at = None
            self._transfer_emergency(self._emergency, now)

    def _signal(self, now: float) -> None:
        caller = self.caller
        signals = caller.signals(now) if self.is_connected else []
        if self.is_connected and self._has_vanished(now):
            self.journal.note("dead_call", now)
            signals.append(Signal.CLOSED)
        for signal in signals:
            if signal in (Signal.ANSWERED, Signal.HELD, Signal.RESUMED, Signal.CLOSED):
                self.journal.note(signal.name.lower(), now)
            if self.handoff:
                self.handoff.on_caller_signal(signal, now)
            if signal is Signal.RESUMED and self._reception:
                self._reception.resume(now)
            if signal is Signal.CLOSED:
                self._disconnect(now)
        if self.handoff:
            self.handoff.tick(now)

    def _has_vanished(self, now: float) -> bool:
        caller = self.caller
        if not caller.answered:
            return now - self._began > _ANSWER_S
        if self.purpose is Purpose.EMERGENCY:
            # Someone who has collapsed sends nothing on a line with silence suppression.
            hold_s = self._settings.calls.hold_s
            return caller.is_gone(now, silent_s=hold_s, hold_s=hold_s)
        return self._context.has_vanished(caller, now)

    def _listen(self, now: float) -> None:
        if not self.is_connected:
            return
        started = time.perf_counter()
        heard = self.caller.listen(now)
        metrics.STAGE_SECONDS.labels("dsp").observe(time.perf_counter() - started)
        if self.handoff:
            self.handoff.carry_audio(heard, now)
        if not (self.handoff and self.handoff.joined and self.purpose is Purpose.EMERGENCY):
            self.stream.add(heard.speech, now)
        self._on_keys(heard, now)

    def _on_keys(self, heard: Heard, now: float) -> None:
        # Keys pressed for staff, such as a card number, are not ours to keep.
        for key in heard.keys if self._reception else "":
            self.journal.note("key", now, key=key)
            if self._reception:
                self._reception.on_key(key)

    def _converse(self, now: float) -> None:
        caller = self.caller
        if self._context.can_hear():
            self._could_hear_at = now
        if not (self.is_connected and caller.answered):
            return
        caller.playback.tick(now)
        if max(self.stream.unheard_s(now), now - self._could_hear_at) >= UNHEARD_S:
            self._cannot_hear("unheard", now)
        self._watch_desk(now)
        speaking = caller.playback.is_playing(now)
        if self.handoff and self.handoff.transfer.result is Result.NO_ANSWER:
            self._promise_call_back("no_answer", now)
        elif self._after_speaking and not speaking:
            step, self._after_speaking = self._after_speaking, None
            step(now)
        elif self._reception and caller.held_since is None:
            caught_up = not self.stream.unheard_s(now)
            seen = Situation(
                speaking,
                self.stream.has_words,
                caught_up,
                caller.voice.last_voice,
                caller.last_audio,
            )
            self._follow(self._reception.step(seen, now), now)

    def _follow(self, step: Say | Ending | None, now: float) -> None:
        if isinstance(step, Say):
            self._say(step.text, now)
        elif step is Ending.NO_AUDIO:
            self._cannot_hear(step.value, now)
        elif step:
            self.pass_to_staff(step.value, now)

    def pass_to_staff(self, reason: str, now: float) -> None:
        """Ends the dialogue, unless it is over already."""
        if not self._reception:
            return
        self._reception = None
        self.journal.note("to_staff", now, reason=reason)
        if self._arrival is Arrival.RETURNED:
            self._promise_call_back("returned", now)
            return
        plan = routine_plan(self._settings, may_refer=self._arrival is Arrival.NEW)
        self._say(self._phrases.to_staff, now)

        def transfer(now: float) -> None:
            self._transfer(plan, now)
            self.caller.playback.play(silence(0), now, then_repeat=_RINGBACK)

        self._after_speaking = transfer

    def _promise_call_back(self, reason: str, now: float) -> None:
        self.handoff, self._took_message = None, True
        self.journal.alert("call_back", reason, now)
        self._say(self._phrases.will_call_back, now)
        self._after_speaking = self._disconnect

    def _cannot_hear(self, reason: str, now: float) -> None:
        handoff = self.handoff
        if not (self.is_connected and self.caller.answered):
            return
        if handoff and (self.purpose is not Purpose.ROUTINE or not handoff.transfer.result):
            return
        self.journal.note("to_staff", now, reason=reason)
        self._transfer(unheard_plan(self._settings, may_refer=self._arrival is Arrival.NEW), now)
        self._say(self._phrases.to_staff_unheard, now, repeating=True)

    def _transfer(self, plan: Plan, now: float) -> None:
        self._reception = self._after_speaking = None
        earlier = self.handoff
        self.handoff = Handoff(plan, self.caller, self._context, self.journal)
        self.handoff.start(now)
        if earlier:
            earlier.finish(Result.SUPERSEDED, now)

    def _say(self, text: str, now: float, *, repeating: bool = False) -> None:
        pcm = self._context.audio[text]
        again = np.concatenate([_RINGBACK, pcm]) if repeating else None
        self.caller.playback.play(pcm, now, then_repeat=again)
        self.journal.said(text, now)

    def _disconnect(self, now: float) -> None:
        if self.is_connected:
            self._ended_at = now
            self.caller.leg.hang_up()
            self.stream.finish(now)

    def abandon(self, now: float) -> None:
        """Ends the call at once, because the daemon is stopping."""
        self.journal.note("abandoned", now)
        if self.handoff:
            self.handoff.on_caller_signal(Signal.CLOSED, now)
        self._disconnect(now)
        self._close(now, cut_off=True)

    def _conclude(self, now: float) -> None:
        transfer = self.handoff.transfer if self.handoff else None
        if transfer and transfer.state is State.DONE and transfer.result is not Result.NO_ANSWER:
            self._disconnect(now)
        # A caller's last words may be the emergency, so they are heard even after the hang-up.
        lingering = self.stream.is_pending and now - self._ended_at < UNHEARD_S
        if self.is_connected or lingering:
            self.journal.save_if_due(now)
        else:
            self._close(now, cut_off=False)

    def _close(self, now: float, *, cut_off: bool) -> None:
        result = self.handoff.transfer.result if self.handoff else None
        if self.purpose is Purpose.EMERGENCY:
            self.outcome = "emergency_transfer"
        elif result in (Result.REFERRED, Result.UNKNOWN, Result.BRIDGED):
            self.outcome = "staff_transfer"
        else:
            self.outcome = "message_taken" if self._took_message else "caller_hung_up"
        metrics.CALLS.labels(self.outcome).inc()
        if reason := "interrupted" if cut_off else self._call_back_reason(result, now):
            self.journal.alert("call_back", reason, now)
        self.journal.save(self._ended_at, self.outcome, result)

    def _call_back_reason(self, result: Result | None, now: float) -> str | None:
        if result in (Result.REFERRED, Result.BRIDGED):
            return None
        if result is Result.UNKNOWN:
            routine = self.purpose is Purpose.ROUTINE and not self._emergency
            return None if routine else "transfer_unknown"
        if self._took_message and not self._emergency:
            return None
        waiting = result or self._emergency or self._arrival is Arrival.RETURNED
        if waiting:
            return "caller_hung_up"
        return "unheard" if self.stream.unheard_s(now) or self._faulted else None
