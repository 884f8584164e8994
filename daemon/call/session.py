"""A phone call with a patient: it feeds the call driver from a leg and from speech recognition.

It is ticked every 20 ms and never waits. What to do about the caller's words is decided in
`driver.py`.
"""

import contextlib
import time
from collections.abc import Iterator

from clinicline.daemon.call.admission import Admitted
from clinicline.daemon.call.call_log import CallLog
from clinicline.daemon.call.caller_speech import CallerSpeech
from clinicline.daemon.call.context import CallContext
from clinicline.daemon.call.driver import CallDriver
from clinicline.daemon.call.recorder import Recorder
from clinicline.daemon.metrics import line_metrics
from clinicline.daemon.runtime.tasks import log_fault
from clinicline.daemon.speech.asr_pool import AsrPriority
from clinicline.daemon.speech.backlog import Request
from clinicline.daemon.speech.pieces import Audience
from clinicline.daemon.speech.plan import AsrPlan
from clinicline.daemon.telephony.leg import Leg, LegSignal
from clinicline.daemon.telephony.party import Party
from clinicline.daemon.transfer.manager import WITH_THE_PBX
from clinicline.daemon.transfer.states import Purpose, TransferState
from clinicline.dsp.audio import Pcm
from clinicline.models.hypothesis import Transcript

# How long a call that has been hung up waits for its last words to be transcribed.
LAST_WORDS_S = 2.0
# What was said to staff waits its turn behind every other call.
_LAST_WORDS_WITH_STAFF_S = 20
_ANSWER_S = 35
_LOGGED_SIGNALS = (
    LegSignal.ANSWERED,
    LegSignal.HELD,
    LegSignal.RESUMED,
    LegSignal.DEAF,
    LegSignal.CLOSED,
)


class Session:
    def __init__(self, leg: Leg, admitted: Admitted, context: CallContext, now: float) -> None:
        snapshot = context.snapshot
        every_s = snapshot.settings.asr.partial_every_ms / 1000
        lanes = AsrPlan.of(snapshot.settings).lanes
        self._speech = CallerSpeech(snapshot.rulebook, context.classifier, every_s, lanes)
        self.stream = self._speech.stream
        self.caller = Party(leg, now, self._speech.hearing)
        self.log = self._open_log(leg, context, now)
        self._driver = CallDriver(
            self.caller,
            self._speech,
            self.log,
            admitted,
            context,
            now,
            on_disconnect=self._stop_recording,
        )
        self.responder = self._driver.responder
        self.transfers = self._driver.transfers
        self.is_drill = context.is_drill
        self._conversation = self._driver.conversation
        self._context = context
        self._admitted = admitted
        self._began = now
        writer = context.audio_writer
        self._recorder = Recorder(self.log.id, writer) if writer else None
        if not self.log.state.placed:
            leg.answer()

    def _open_log(self, leg: Leg, context: CallContext, now: float) -> CallLog:
        return CallLog(leg.number, context.snapshot, self.stream, context.spool, now)

    @property
    def outcome(self) -> str | None:
        return self._driver.outcome

    @property
    def priority(self) -> AsrPriority:
        if self.transfers.purpose is Purpose.EMERGENCY:
            return AsrPriority.TO_NURSE
        is_for_us = self.stream.audience is Audience.ASSISTANT or self.responder.question
        return AsrPriority.ALONE if is_for_us else AsrPriority.WITH_STAFF

    @property
    def is_connected(self) -> bool:
        return self._driver.is_connected

    @property
    def is_with_staff(self) -> bool:
        """True while the caller is with staff, or on the way to them."""
        return self.transfers.is_under_way or bool(self._admitted.emergency)

    @contextlib.contextmanager
    def guarded(self, now: float) -> Iterator[None]:
        """Whatever raises within a call, the caller reaches a person and other calls go on."""
        try:
            yield
        except Exception as error:  # noqa: BLE001
            if not self._driver.has_faulted:
                log_fault(f"handling call {self.log.id}", error)
                line_metrics.FAULTS.inc()
            with contextlib.suppress(Exception):
                self._driver.on_fault(now)

    def tick(self, now: float) -> None:
        """Each step is guarded alone, so that a fault in one does not stop the next."""
        for step in (self._read_signals, self._listen, *self._driver.steps, self._save_or_close):
            with self.guarded(now):
                step(now)

    def on_words(self, request: Request, transcript: Transcript, now: float) -> None:
        """A plain emergency is transferred from here, without waiting for the next tick."""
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
            self.responder.act_on_findings(self._speech.progress(now), now + triage_s)

    def pass_to_staff(self, reason: str, now: float) -> None:
        with self.guarded(now):
            self._conversation.pass_to_staff(reason, now)

    @property
    def cannot_be_taken_over(self) -> str:
        """Why a nurse at the console cannot take this call, or empty if they can."""
        if not self.is_connected or self._conversation.is_over:
            return "The call has ended."
        if self.transfers.state in WITH_THE_PBX:
            return "The phone system is transferring this call."
        return "Someone has this call already." if self.transfers.is_taken else ""

    def take_over(self, nurse: Leg, name: str, now: float) -> None:
        with self.guarded(now):
            self.log.note("taken_over", now, by=name)
            self.responder.give_to(nurse, now)

    def abandon(self, now: float) -> None:
        self._driver.abandon(now)

    def _read_signals(self, now: float) -> None:
        if not self.is_connected:
            return
        signals = self.caller.receive(now)
        if self._has_vanished(now):
            self.log.note("dead_call", now)
            signals.append(LegSignal.CLOSED)
        for signal in signals:
            if signal in _LOGGED_SIGNALS:
                self.log.note(signal.name.lower(), now)
            self._driver.on_signal(signal, now)
        self._driver.follow_transfer(now)

    def _has_vanished(self, now: float) -> bool:
        if not self.caller.answered:
            return now - self._began > _ANSWER_S
        settings = self._context.snapshot.settings
        hold_s = settings.calls.hold_s
        # With silence suppression, someone who has collapsed, or is typing, sends nothing.
        if self.responder.emergency or self.responder.question or self._conversation.is_slow_caller:
            return self.caller.is_gone(now, silent_s=hold_s, hold_s=hold_s)
        return self.caller.is_gone(now, silent_s=settings.sip.dead_call_s, hold_s=hold_s)

    @property
    def _audience(self) -> Audience:
        if self.caller.held_since is not None:
            return Audience.HOLD
        if self.transfers.state is TransferState.JOINED:
            return Audience.STAFF
        return Audience.ASSISTANT

    def _listen(self, now: float) -> None:
        if not self.is_connected:
            return
        self.stream.audience = self._audience
        transfers = self.transfers
        must_still_hear = transfers.doubts_caller or self._driver.alerts.awaits_words(now)
        if transfers.is_with_a_person and not must_still_hear:
            return
        started = time.perf_counter()
        frames, keys = self.caller.frames_and_keys(now)
        for frame in frames:
            self._hear(frame, now)
        line_metrics.STAGE_SECONDS.labels("dsp").observe(time.perf_counter() - started)
        if keys or self._speech.hearing.voice.last_voice == now:
            transfers.on_caller_heard(now)
        for key in keys:
            self._driver.on_key(key, now)

    def _hear(self, frame: Pcm, now: float) -> None:
        self._speech.add(frame, now)
        if self._recorder and self.transfers.state is not TransferState.JOINED:
            self._recorder.add(frame, self._speech.hearing.assistant_frame)

    def _stop_recording(self) -> None:
        if self._recorder:
            self._recorder.close()

    def _save_or_close(self, now: float) -> None:
        if self.is_connected or self._awaits_last_words(now):
            self.log.save_if_due(now)
        else:
            self._driver.close(now)

    def _awaits_last_words(self, now: float) -> bool:
        """They may be the emergency, so they are transcribed even after the hang-up."""
        has_faulted = self._driver.has_faulted
        waited_s = now - self._driver.ended_at
        if waited_s >= _LAST_WORDS_WITH_STAFF_S:
            return False
        if not has_faulted and self.stream.backlog.unheard_s(now, [Audience.STAFF]):
            return self._context.can_hear()
        return waited_s < LAST_WORDS_S and (
            has_faulted or self.stream.backlog.is_pending or self._speech.monitor.is_waiting(now)
        )
