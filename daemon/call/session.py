"""One call with a patient, until its record. It is ticked every 20 ms and never waits."""

import contextlib
import math
import time
from collections.abc import Iterator

from clinicline.daemon.call.admission import Admitted, Arrival
from clinicline.daemon.call.call_log import CallLog
from clinicline.daemon.call.caller_speech import CallerSpeech
from clinicline.daemon.call.context import CallContext
from clinicline.daemon.call.conversation import Conversation
from clinicline.daemon.call.ending import NOT_CONFIRMED, EndedCall
from clinicline.daemon.call.recorder import Recorder
from clinicline.daemon.metrics import line_metrics
from clinicline.daemon.runtime.tasks import log_fault
from clinicline.daemon.speech.asr_pool import AsrPriority
from clinicline.daemon.speech.stream import TRIAGE_LANES, Audience, Lane, Request
from clinicline.daemon.telephony.leg import Leg, LegSignal
from clinicline.daemon.telephony.party import Party
from clinicline.daemon.transfer.alerts import Alerts
from clinicline.daemon.transfer.announcer import Announcer
from clinicline.daemon.transfer.manager import WITH_THE_PBX, TransferManager
from clinicline.daemon.transfer.responder import Responder
from clinicline.daemon.transfer.states import Purpose, TransferResult, TransferState
from clinicline.dsp.audio import Pcm
from clinicline.models.hypothesis import Transcript

UNHEARD_S = 2.0
# What was said to staff waits its turn behind every other call.
_UNHEARD_WITH_STAFF_S = 20
_ANSWER_S = 35


class Session:
    _counter = line_metrics.CALLS

    def __init__(self, leg: Leg, admitted: Admitted, context: CallContext, now: float) -> None:
        snapshot = context.snapshot
        asr = context.snapshot.settings.asr
        lanes = TRIAGE_LANES if asr.second_model else (Lane.FAST,)
        self._speech = CallerSpeech(
            snapshot.rulebook, context.classifier, asr.partial_every_ms / 1000, lanes
        )
        self.stream = self._speech.stream
        self.caller = Party(leg, now, self._speech.hearing)
        self.journal = self._open_journal(leg, context, now)
        self.responder = self._build_responder(admitted.arrival, context)
        self.transfers = self.responder.transfers
        self._talk = Conversation(
            self.caller, self._speech, self.responder, admitted.arrival, context, self.journal, now
        )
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

    def _open_journal(self, leg: Leg, context: CallContext, now: float) -> CallLog:
        return CallLog(leg.number, context.snapshot, self.stream, context.spool, now)

    def _build_responder(self, arrival: Arrival, context: CallContext) -> Responder:
        caller = self.caller
        speech = self._speech
        log = self.journal
        given = context.for_transfers
        # A patient's own phone cannot be asked to transfer itself.
        can_refer = not log.state.placed
        announcer = Announcer(caller, context.audio, log, speech.assistant_says)
        transfers = TransferManager(
            caller, announcer, given, log, may_refer=can_refer and arrival is Arrival.NEW
        )
        alerts = Alerts(
            log, self.stream, context.spool, speech.hearing.stress, speech.monitor.alarms_alone
        )
        return Responder(
            caller, speech.monitor, transfers, alerts, announcer, given, log, can_refer=can_refer
        )

    def _begin(self, now: float) -> None:
        self.journal.note("incoming", now, arrival=self._admitted.arrival.value)
        self.caller.leg.answer()

    @property
    def priority(self) -> AsrPriority:
        if self.transfers.purpose is Purpose.EMERGENCY:
            return AsrPriority.TO_NURSE
        is_for_us = self.stream.audience is Audience.ASSISTANT or self.responder.question
        return AsrPriority.ALONE if is_for_us else AsrPriority.WITH_STAFF

    @property
    def is_connected(self) -> bool:
        return self._ended_at == math.inf

    @property
    def is_with_staff(self) -> bool:
        """Or on the way to them."""
        return self.transfers.is_under_way or bool(self._admitted.emergency)

    @contextlib.contextmanager
    def guarded(self, now: float) -> Iterator[None]:
        """Whatever raises within a call, the caller reaches a person and other calls go on."""
        try:
            yield
        except Exception as error:  # noqa: BLE001
            if not self._faulted:
                self._faulted = True
                log_fault(f"handling call {self.journal.id}", error)
                line_metrics.FAULTS.inc()
            if self.is_connected and self.caller.answered:
                with contextlib.suppress(Exception):
                    self.responder.cannot_hear("fault", now)

    def tick(self, now: float) -> None:
        """Each step is guarded alone, so that none can keep another from its turn."""
        triage = self._signal, self._listen, self._heed_triage, self._await_words
        for step in (*triage, self.responder.alerts.tick, self._converse, self._conclude):
            with self.guarded(now):
                step(now)

    def on_words(self, request: Request, transcript: Transcript, now: float) -> None:
        if self.outcome:
            return
        with self.guarded(now):
            started = time.perf_counter()
            self._speech.on_words(request, transcript, now)
            triage_s = time.perf_counter() - started
            line_metrics.STAGE_SECONDS.labels("triage").observe(triage_s)
            if request.audience is Audience.ASSISTANT:
                line_metrics.STAGE_SECONDS.labels("audio_to_words").observe(
                    now - request.newest_audio
                )
            self.responder.timings = {
                "asr_ms": round((now - request.asked_at) * 1000),
                "triage_ms": round(triage_s * 1000, 1),
            }
            self.responder.heed(self._speech.progress(now), now + triage_s)

    def pass_to_staff(self, reason: str, now: float) -> None:
        with self.guarded(now):
            self._talk.pass_to_staff(reason, now)

    @property
    def cannot_be_taken_over(self) -> str:
        """Why not, or empty."""
        if not self.is_connected or self._talk.is_over:
            return "The call has ended."
        if self.transfers.state in WITH_THE_PBX:
            return "The phone system is transferring this call."
        return "Someone has this call already." if self.transfers.is_taken else ""

    def take_over(self, nurse: Leg, name: str, now: float) -> None:
        with self.guarded(now):
            self.journal.note("taken_over", now, by=name)
            self.responder.give_to(nurse, now)

    def _signal(self, now: float) -> None:
        if not self.is_connected:
            return
        signals = self.caller.receive(now)
        if self._has_vanished(now):
            self.journal.note("dead_call", now)
            signals.append(LegSignal.CLOSED)
        for signal in signals:
            self._on_signal(signal, now)
        if self.is_connected:
            self.transfers.tick(now)
        result = self.transfers.result
        # If the desk puts the phone down on a finding, the caller is still owed its action.
        goes_on = result is TransferResult.BRIDGED and self.responder.has_unfinished_business
        if self._talk.is_over or not (goes_on or result in (None, TransferResult.NO_ANSWER)):
            self._disconnect(now)

    def _on_signal(self, signal: LegSignal, now: float) -> None:
        if signal in (
            LegSignal.ANSWERED,
            LegSignal.HELD,
            LegSignal.RESUMED,
            LegSignal.DEAF,
            LegSignal.CLOSED,
        ):
            self.journal.note(signal.name.lower(), now)
        self.transfers.on_caller_signal(signal, now)
        if signal is LegSignal.CLOSED:
            self._disconnect(now)
        elif signal is LegSignal.HELD:
            self.responder.announcer.cut(now)
        elif signal is LegSignal.DEAF:
            self.responder.on_deaf_leg(now)
        elif signal is LegSignal.ANSWERED and self._admitted.emergency:
            self.responder.resume_emergency(self._admitted.emergency, now)

    def _has_vanished(self, now: float) -> bool:
        if not self.caller.answered:
            return now - self._began > _ANSWER_S
        settings = self._context.snapshot.settings
        hold_s = settings.calls.hold_s
        # With silence suppression, someone who has collapsed, or is typing, sends nothing.
        if self.responder.emergency or self.responder.question or self._talk.is_slow_caller:
            return self.caller.is_gone(now, silent_s=hold_s, hold_s=hold_s)
        return self.caller.is_gone(now, silent_s=settings.sip.dead_call_s, hold_s=hold_s)

    @property
    def _audience(self) -> Audience:
        if self.caller.held_since is not None:
            return Audience.HOLD
        return (
            Audience.STAFF if self.transfers.state is TransferState.JOINED else Audience.ASSISTANT
        )

    def _listen(self, now: float) -> None:
        if not self.is_connected:
            return
        self.stream.audience = self._audience
        transfers = self.transfers
        is_owed_a_hearing = transfers.doubts_caller or self.responder.alerts.awaits_words(now)
        if transfers.is_with_a_person and not is_owed_a_hearing:
            return
        started = time.perf_counter()
        frames, keys = self.caller.frames_and_keys(now)
        for frame in frames:
            self._hear(frame, now)
        line_metrics.STAGE_SECONDS.labels("dsp").observe(time.perf_counter() - started)
        if keys or self._speech.hearing.voice.last_voice == now:
            transfers.on_caller_heard(now)
        for key in keys:
            if question := self.responder.question:
                self.journal.note("key", now, key=key)
                question.on_key(key)
            else:
                self._talk.on_key(key, now)

    def _hear(self, frame: Pcm, now: float) -> None:
        self._speech.add(frame, now)
        if self._recorder and self.transfers.state is not TransferState.JOINED:
            self._recorder.add(frame, self._speech.hearing.agent_frame)

    def _heed_triage(self, now: float) -> None:
        progress = self._speech.progress(now)
        self.responder.heed(progress, now)
        self.responder.heed_hold_audio(self._speech.hold_monitor, progress, now)

    def _await_words(self, now: float) -> None:
        """The safety question's answer, and any speech at all, must be heard in time."""
        responder = self.responder
        if self._context.can_hear():
            self._could_hear_at = now
        if not (self.is_connected and self.caller.answered):
            return
        self.caller.playback.tick(now)
        if question := responder.question:
            turns = self.stream.turns_since(question.asked_at)
            is_playing = self.caller.playback.is_playing(now)
            if answer := question.step(
                turns, self._speech.progress(now), now, is_playing=is_playing
            ):
                responder.on_answer(answer, now)
        if max(self.stream.unheard_s(now), now - self._could_hear_at) >= UNHEARD_S:
            responder.cannot_hear("unheard", now)

    def _converse(self, now: float) -> None:
        if self.is_connected and self.caller.answered:
            self._talk.step(now)
        else:
            self._talk.give_way(now)

    def _disconnect(self, now: float, *, failed: bool = False) -> None:
        if not self.is_connected:
            return
        self._ended_at = now
        self.responder.is_connected = False
        self.caller.leg.hang_up(failed=failed)
        self.stream.finish(now)
        self.responder.announcer.cut(now)
        if self._recorder:
            self._recorder.close()
        self._talk.end_dialogue(now)

    def abandon(self, now: float) -> None:
        """Ends the call at once, because the daemon is stopping. The PBX may pass it to staff."""
        if self.outcome:
            return
        if not self.is_connected:
            self._close(now)
            return
        try:
            if self.transfers.handoff:
                self.transfers.handoff.finish(TransferResult.INTERRUPTED, now)
            self._disconnect(now, failed=True)
            self.responder.finish(now)
        finally:
            self._record("interrupted", "interrupted", now)

    def _conclude(self, now: float) -> None:
        if self.is_connected or self._awaits_last_words(now):
            self.journal.save_if_due(now)
        else:
            self._close(now)

    def _awaits_last_words(self, now: float) -> bool:
        """They may be the emergency, so they are heard even after the hang-up."""
        waited_s = now - self._ended_at
        if waited_s >= _UNHEARD_WITH_STAFF_S:
            return False
        if not self._faulted and self.stream.unheard_s(now, [Audience.STAFF]):
            return self._context.can_hear()
        return waited_s < UNHEARD_S and (
            self._faulted or self.stream.is_pending or self._speech.monitor.is_waiting(now)
        )

    def _close(self, now: float) -> None:
        call = EndedCall(
            self._admitted.arrival,
            self._speech,
            self.responder,
            self._talk,
            self.journal.state,
            self._faulted,
        )
        # The call ends, with a call-back, even if what follows fails.
        self.outcome = "caller_hung_up"
        reason: str | None = "unheard"
        try:
            try:
                self.responder.finish(now)
            finally:
                self.outcome = call.outcome
            reason = call.call_back_reason(now)
        finally:
            self._record(self.outcome, reason, now)

    def _record(self, outcome: str, call_back: str | None, now: float) -> None:
        self.outcome = outcome
        self._counter.labels(outcome).inc(not self.is_drill)
        if call_back == NOT_CONFIRMED:
            self.responder.alerts.not_confirmed(self.transfers.handoff, now)
        elif call_back:
            self.responder.alerts.send("call_back", call_back, now)
        self.journal.save(self._ended_at, outcome, self.transfers.result)
