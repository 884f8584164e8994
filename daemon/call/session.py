"""One call with a patient, until its record. It is ticked every 20 ms and never waits."""

import contextlib
import math
import time
from collections.abc import Iterator

from clinicline.daemon import metrics
from clinicline.daemon.call.admission import Admitted, Arrival
from clinicline.daemon.call.context import Context
from clinicline.daemon.call.conversation import Conversation
from clinicline.daemon.call.journal import Journal
from clinicline.daemon.call.recorder import Recorder
from clinicline.daemon.call.transfer import Purpose, Result, State
from clinicline.daemon.speech.hearing import Hearing
from clinicline.daemon.speech.stream import TRIAGE_LANES, Lane, Request, SpeechStream
from clinicline.daemon.tasks import log_fault
from clinicline.daemon.telephony.leg import Leg, Signal
from clinicline.daemon.telephony.party import Party
from clinicline.dsp.audio import Pcm
from clinicline.models.hypothesis import Transcript

UNHEARD_S = 2.0
_ANSWER_S = 35
_ARRIVED = (Result.REFERRED, Result.BRIDGED)


class Session:
    _counter = metrics.CALLS

    def __init__(self, leg: Leg, admitted: Admitted, context: Context, now: float) -> None:
        asr = context.snapshot.settings.asr
        self._hearing = Hearing()
        self.caller = Party(leg, now, self._hearing)
        lanes = TRIAGE_LANES if asr.second_model else (Lane.FAST,)
        self.stream = SpeechStream(asr.partial_every_ms / 1000, lanes)
        self.journal = self._open_journal(leg, context, now)
        self._talk = Conversation(
            self.caller, self._hearing, self.stream, admitted.arrival, context, self.journal, now
        )
        self.escort = self._talk.escort
        self.outcome: str | None = None
        self.is_drill = context.is_drill
        self._context = context
        self._admitted = admitted
        self._began = self._could_hear_at = now
        self._ended_at = math.inf
        self._faulted = False
        writer = context.audio_writer
        self._recorder = Recorder(self.journal.id, writer) if writer else None
        self._begin(now)

    def _open_journal(self, leg: Leg, context: Context, now: float) -> Journal:
        return Journal(leg.number, context.snapshot, self.stream, context.spool, now)

    def _begin(self, now: float) -> None:
        self.journal.note("incoming", now, arrival=self._admitted.arrival.value)
        self.caller.leg.answer()

    @property
    def priority(self) -> int:
        """A caller who is already on the way to a nurse, or with staff, yields to the others."""
        return int(self.escort.purpose is Purpose.EMERGENCY or self.escort.state is State.JOINED)

    @property
    def is_connected(self) -> bool:
        return self._ended_at == math.inf

    @contextlib.contextmanager
    def guarded(self, now: float) -> Iterator[None]:
        """Whatever raises within a call, the caller reaches a person and other calls go on."""
        try:
            yield
        except Exception as error:  # noqa: BLE001
            if not self._faulted:
                self._faulted = True
                log_fault(f"handling call {self.journal.id}", error)
                metrics.FAULTS.inc()
            if self.is_connected and self.caller.answered:
                with contextlib.suppress(Exception):
                    self._talk.cannot_hear("fault", now)

    def tick(self, now: float) -> None:
        for step in (self._signal, self._listen, self._heed_triage, self._converse, self._conclude):
            with self.guarded(now):
                step(now)

    def on_words(self, request: Request, transcript: Transcript, now: float) -> None:
        if self.outcome:
            return
        with self.guarded(now):
            started = time.perf_counter()
            self._talk.watch.on_words(request, transcript, now)
            triage_s = time.perf_counter() - started
            metrics.STAGE_SECONDS.labels("triage").observe(triage_s)
            metrics.STAGE_SECONDS.labels("audio_to_words").observe(now - request.newest_audio)
            self._talk.newest_audio = request.newest_audio
            self._talk.timings = {
                "asr_ms": round((now - request.asked_at) * 1000),
                "triage_ms": round(triage_s * 1000, 1),
            }
            self._heed_triage(now + triage_s)

    def _heed_triage(self, now: float) -> None:
        self._talk.heed_triage(now, connected=self.is_connected)

    def pass_to_staff(self, reason: str, now: float) -> None:
        with self.guarded(now):
            self._talk.pass_to_staff(reason, now)

    @property
    def cannot_be_taken_over(self) -> str:
        """Why not, or empty."""
        if not self.is_connected or self._talk.is_over:
            return "The call has ended."
        if self.escort.state is State.REFERRING:
            return "The phone system is transferring this call."
        return "Someone has this call already." if self.escort.is_taken else ""

    def take_over(self, nurse: Leg, name: str, now: float) -> None:
        with self.guarded(now):
            self.journal.note("taken_over", now, by=name)
            self._talk.end_dialogue(now)
            self.escort.give_to(nurse, now)

    def _signal(self, now: float) -> None:
        if not self.is_connected:
            return
        signals = self.caller.receive(now)
        if self._has_vanished(now):
            self.journal.note("dead_call", now)
            signals.append(Signal.CLOSED)
        for signal in signals:
            if signal in (Signal.ANSWERED, Signal.HELD, Signal.RESUMED, Signal.CLOSED):
                self.journal.note(signal.name.lower(), now)
            if self.escort.handoff:
                self.escort.handoff.on_caller_signal(signal, now)
            if signal is Signal.CLOSED:
                self._disconnect(now)
            if signal is Signal.ANSWERED and self._admitted.emergency:
                self._talk.resume_emergency(self._admitted.emergency, now)
        if self.is_connected:
            self.escort.tick(now)
        ended = self.escort.result not in (None, Result.NO_ANSWER)
        if ended or self._talk.is_over:
            self._disconnect(now)

    def _has_vanished(self, now: float) -> bool:
        if not self.caller.answered:
            return now - self._began > _ANSWER_S
        # With silence suppression, someone who has collapsed, or is typing, sends nothing.
        if self.escort.emergency or self._talk.asking or self._talk.is_slow_caller:
            hold_s = self._context.snapshot.settings.calls.hold_s
            return self.caller.is_gone(now, silent_s=hold_s, hold_s=hold_s)
        return self._context.has_vanished(self.caller, now)

    def _listen(self, now: float) -> None:
        if not self.is_connected or self.escort.is_with_a_person:
            return
        started = time.perf_counter()
        frames, keys = self.caller.frames_and_keys(now)
        for key in keys:
            self._talk.on_key(key, now)
        for frame in frames:
            self._hear(frame, now)
        metrics.STAGE_SECONDS.labels("dsp").observe(time.perf_counter() - started)

    def _hear(self, frame: Pcm, now: float) -> None:
        speech = self._hearing.speech_in(frame, now)
        self.stream.add(speech, now, voiced=bool(self._hearing.voice.voiced_s))
        if self._recorder and self.escort.state is not State.JOINED:
            self._recorder.add(frame, self._hearing.agent_frame)

    def _converse(self, now: float) -> None:
        if self._context.can_hear():
            self._could_hear_at = now
        if not (self.is_connected and self.caller.answered):
            return
        self.caller.playback.tick(now)
        if max(self.stream.unheard_s(now), now - self._could_hear_at) >= UNHEARD_S:
            self._talk.cannot_hear("unheard", now)
        self._talk.step(now)

    def _disconnect(self, now: float) -> None:
        if self.is_connected:
            self._ended_at = now
            self.caller.leg.hang_up()
            self.stream.finish(now)
            if self._recorder:
                self._recorder.close()
            if self._talk.desk:
                self._talk.desk.suspend(now)

    def abandon(self, now: float) -> None:
        """Ends the call at once, because the daemon is stopping."""
        if self.outcome:
            return
        if not self.is_connected:
            self._close(now)
            return
        if self.escort.handoff:
            self.escort.handoff.finish(Result.INTERRUPTED, now)
        self._disconnect(now)
        self._record("interrupted", "interrupted", now)

    def _conclude(self, now: float) -> None:
        # A caller's last words may be the emergency, so they are heard even after the hang-up.
        pending = self._faulted or self.stream.is_pending or self._talk.watch.is_waiting(now)
        if self.is_connected or (pending and now - self._ended_at < UNHEARD_S):
            self.journal.save_if_due(now)
        else:
            self._close(now)

    @property
    def _was_served(self) -> bool:
        """The front desk finished all that was asked of it, and triage holds nothing more."""
        state, talk = self.journal.state, self._talk
        if self.escort.handoff or talk.asking or talk.watch.is_deciding:
            return False
        if state.outcome:
            # They need not hear the goodbye out.
            return talk.is_over or state.outcome == state.outcome_so_far
        return talk.is_over or state.is_served

    def _close(self, now: float) -> None:
        escort, outcome = self.escort, "caller_hung_up"
        if escort.purpose is Purpose.EMERGENCY:
            outcome = "emergency_transfer"
        elif escort.result in (*_ARRIVED, Result.UNKNOWN):
            outcome = "nurse_transfer" if escort.purpose is Purpose.URGENT else "staff_transfer"
        elif self._talk.took_message:
            outcome = "message_taken"
        elif self._was_served:
            outcome = self.journal.state.outcome_so_far
        # The call ends even if what follows fails.
        self.outcome = outcome
        reason: str | None = "unheard"
        try:
            reason = self._call_back_reason(now)
        finally:
            self._record(outcome, reason, now)

    def _record(self, outcome: str, call_back: str | None, now: float) -> None:
        self.outcome = outcome
        self._counter.labels(outcome).inc(not self.is_drill)
        if call_back:
            self.journal.alert("call_back", call_back, now)
        self.journal.save(self._ended_at, outcome, self.escort.result)

    def _call_back_reason(self, now: float) -> str | None:
        escort, talk = self.escort, self._talk
        result, routine = escort.result, escort.purpose is Purpose.ROUTINE and not escort.emergency
        if escort.handoff and escort.handoff.is_a_person and result is Result.BRIDGED:
            return None
        if talk.was_deaf and not escort.emergency:
            return "unheard"
        if result is Result.UNKNOWN and not routine:
            return "transfer_unknown"
        if result in _ARRIVED and (escort.purpose is Purpose.EMERGENCY or not escort.emergency):
            return None
        if talk.asking:
            return "hung_up_on_question"
        if talk.took_message and not escort.emergency:
            return None
        waiting = result is Result.CALLER_HUNG_UP or self._admitted.arrival is Arrival.RETURNED
        if waiting or escort.emergency:
            return "caller_hung_up"
        state = self.journal.state
        is_on_record = state.finished or (state.placed and not state.placed.is_unverified)
        if talk.watch.heard_a_symptom and not (self._was_served and is_on_record):
            return "hung_up_after_symptom"
        return "unheard" if self.stream.unheard_s(now) or self._faulted else None
