"""One outbound call, from dialling to its stored record. It is ticked every 20 ms and never blocks.

It does the state machine's I/O: the SIP leg, speech and DTMF out, and the transfer to staff.
"""

import contextlib
import math
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

from clinicline.daemon.call.call_log import CallLog
from clinicline.daemon.call.context import CallContext
from clinicline.daemon.call.playout import Playout
from clinicline.daemon.lang.templates import sentences
from clinicline.daemon.metrics import line_metrics
from clinicline.daemon.outbound.actions import End, EndReason, Navigate
from clinicline.daemon.outbound.assignment import Assignment
from clinicline.daemon.outbound.call_progress import CallProgress, RecognisedSpeech
from clinicline.daemon.outbound.interview_state import InterviewPlan
from clinicline.daemon.outbound.ivr_scoring import DestinationScorer
from clinicline.daemon.outbound.stages import OutboundStage
from clinicline.daemon.outbound.state_machine import Command, OutboundStateMachine, SaySentences
from clinicline.daemon.records.types import Direction, OutboundOutcome
from clinicline.daemon.runtime.futures import (
    has_result,
)
from clinicline.daemon.runtime.tasks import log_fault
from clinicline.daemon.speech.clauses import clauses
from clinicline.daemon.telephony.leg import LegSignal
from clinicline.daemon.telephony.party import Party
from clinicline.daemon.transfer.handoff import Handoff
from clinicline.daemon.transfer.states import Purpose, TransferPlan, TransferResult
from clinicline.dsp import dtmf
from clinicline.dsp.audio import Pcm
from clinicline.models.hypothesis import Steer

# A place in the text-to-speech queue, behind every sentence of every inbound reply.
_LOW_PRIORITY = 1000
_PREPARE_TIMEOUT_S = 45
_SYNTHESIS_TIMEOUT_S = 15
_BARGE_IN_S = 1.2
_HANG_UP_AFTER_S = 0.5
_GOODBYE_TIMEOUT_S = 30
_LAST_WORDS_S = 5
_DEAD_LINE_S = 300
_DTMF_KEY_S = 0.22
_MAX_TURNS = 400
_SIP_FAILURES = {LegSignal.BUSY: EndReason.BUSY, LegSignal.UNOBTAINABLE: EndReason.OUT_OF_SERVICE}


class _OutboundLog(CallLog):
    direction: Direction = "out"
    describe: Callable[[], dict[str, Any]]

    def _view(self) -> dict[str, Any]:
        return self.describe()


class OutboundCall:
    def __init__(self, assignment: Assignment, context: CallContext, now: float) -> None:
        snapshot = context.snapshot
        services = context.services
        assert services
        script = snapshot.outbound
        scorer = DestinationScorer(script, assignment, services.language.embedder)
        self._plan = InterviewPlan(assignment, script, scorer, services.language, snapshot.settings)
        self.id = assignment.call_id
        self.call_progress = CallProgress()
        self.outcome: str | None = None
        self.turns: deque[RecognisedSpeech] = deque(maxlen=_MAX_TURNS)
        self._assignment = assignment
        self._context = context
        self._now = now
        self._log = _OutboundLog(
            assignment.number, snapshot, self, context.spool, now, assignment.call_id
        )
        self._log.describe = self._describe
        self._machine = OutboundStateMachine(
            self._plan, self.call_progress, services.ask, self._note, self.turns.append, now
        )
        self._speak = services.speak
        # Kept here, because the text-to-speech cache may drop them during a long hold.
        self._first_audio = {
            text: services.speak(text, False, _LOW_PRIORITY) for text in self._first_words()
        }
        self._far_end: Party | None = None
        self._playout: Playout
        self._handoff: Handoff | None = None
        self._ending: End | None = None
        self._began = now
        self._sending_until = -math.inf
        self._ends_by = math.inf
        self._joined_at = math.inf
        self._speaking_since: float | None = None
        self._is_introducing = False

    @property
    def last_voice(self) -> float:
        return self.call_progress.last_voice

    @property
    def is_with_a_person(self) -> bool:
        return bool(self._handoff) or self._machine.stage is OutboundStage.TALKING

    @property
    def steer(self) -> Steer:
        return self._machine.steer

    def _first_words(self) -> list[str]:
        plan = self._plan
        questions = [plan.question(item.ask_first or item.ask) for item in plan.items.values()]
        said = sentences(" ".join([plan.opening, *questions[:2]]))
        return [clause for sentence in said for clause in clauses(sentence)]

    def _synthesise(self, text: str, slow: bool, place: int) -> Future[Pcm]:
        ready = self._first_audio.get(text)
        return (
            ready if ready and has_result(ready) else self._speak(text, slow, _LOW_PRIORITY + place)
        )

    def _note(self, what: str, **details: Any) -> None:
        self._log.note(what, self._now, **details)
        if what == "cloud":
            line_metrics.count_assistant_event({"type": what, **details})

    @contextlib.contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # noqa: BLE001 - other calls go on, and staff see this one
            log_fault(f"handling outbound call {self._assignment.call_id}", error)
            line_metrics.FAULTS.inc()
            with contextlib.suppress(Exception):
                self._close(End(OutboundOutcome.INCOMPLETE, EndReason.FAULT))
            self.outcome = OutboundOutcome.INCOMPLETE

    def tick(self, now: float, *, can_hear: bool) -> None:
        self._now = now
        with self._guarded():
            if not self._far_end:
                self._dial_when_ready(now, can_hear=can_hear)
            else:
                self._tick_leg(self._far_end, now)
            if not self.outcome:
                self._log.save_if_due(now)

    def abandon(self, now: float) -> None:
        """End the call because the daemon is stopping. The task will be tried again."""
        self._now = now
        with self._guarded():
            if self._handoff and self._handoff.joined:
                self._close(self._ending or End(OutboundOutcome.HANDED_TO_STAFF))
            else:
                self._close(self._machine.end_for(EndReason.INTERRUPTED))

    def _dial_when_ready(self, now: float, *, can_hear: bool) -> None:
        """Dial once the recogniser and our first words are ready, so that nobody has to wait."""
        if can_hear and all(has_result(audio) for audio in self._first_audio.values()):
            showing = self._plan.settings.outbound.call_back.replace("-", "")
            leg = self._context.engine.dial(
                self._assignment.target, showing=showing, call_id=self._assignment.call_id
            )
            self._far_end = Party(leg, now, self.call_progress.preprocessor)
            self._playout = Playout(
                self._far_end.playback, {}, self._synthesise, self._log.cut_short
            )
            self._note("dial", target=self._assignment.target)
            self._machine.begin(now)
        elif now - self._began > _PREPARE_TIMEOUT_S:
            self._close(End(OutboundOutcome.NO_ANSWER, EndReason.SPEECH_UNAVAILABLE))

    def _tick_leg(self, far_end: Party, now: float) -> None:
        signals = far_end.receive(now)
        for signal in signals:
            if signal in (LegSignal.ANSWERED, LegSignal.HELD, LegSignal.RESUMED, LegSignal.CLOSED):
                self._note(signal.name.lower())
            if self._handoff:
                self._handoff.on_caller_signal(signal, now)
            elif signal is LegSignal.HELD:
                self._machine.on_hold()
        far_end.playback.tick(now)
        self._playout.tick(now)
        hold_s = self._plan.settings.calls.hold_s if self._handoff else math.inf
        is_gone = far_end.closed or far_end.is_gone(now, silent_s=_DEAD_LINE_S, hold_s=hold_s)
        failures = [_SIP_FAILURES[signal] for signal in signals if signal in _SIP_FAILURES]
        if self._handoff:
            self._tick_handoff(self._handoff, now, is_gone=is_gone)
        elif self._ending:
            self._tick_ending(self._ending, now, is_gone=is_gone)
        elif failures:
            self._close(End(OutboundOutcome.NO_ANSWER, failures[0]))
        else:
            self._listen(far_end, now, is_gone=is_gone)

    def _listen(self, far_end: Party, now: float, *, is_gone: bool) -> None:
        was_silent = self.call_progress.last_sound == -math.inf
        for frame in far_end.frames(now):
            self.call_progress.feed(frame, now)
        if was_silent and self.call_progress.last_sound > -math.inf and not far_end.answered:
            self._note("early_media")
        if is_gone:
            self._ends_by = min(self._ends_by, now + _LAST_WORDS_S)
            # Their last words may be the answer, or say that the office is closed.
            if not self.call_progress.speech or now > self._ends_by:
                reason = EndReason.THEY_HUNG_UP if far_end.answered else EndReason.NOT_ANSWERED
                self._close(self._machine.end_for(reason))
                return
        speaking = not is_gone and (self._playout.is_speaking(now) or now < self._sending_until)
        self._handle_barge_in(now)
        if self._playout.has_stalled(now, _SYNTHESIS_TIMEOUT_S):
            self._playout.stop(now)
            self._run(
                End(OutboundOutcome.HANDED_TO_STAFF, EndReason.SPEECH_UNAVAILABLE), far_end, now
            )
            return
        for command in self._machine.step(now, answered=far_end.answered, speaking=speaking):
            if not self._ending and (not is_gone or _is_final(command)):
                self._run(command, far_end, now)

    def _handle_barge_in(self, now: float) -> None:
        speech = self.call_progress.speech
        playout = self._playout
        if not playout.is_speaking(now):
            self._speaking_since = None
            return
        self._speaking_since = self._speaking_since or now
        if not speech:
            return
        if speech.ended - max(speech.began, self._speaking_since) > _BARGE_IN_S:
            was_introduced = not self._is_introducing or playout.sentences_heard != 0
            playout.stop(now)
            self._machine.on_barge_in(was_introduced=was_introduced)
            self._note("talked_over")
        elif now - speech.ended > _BARGE_IN_S and not playout.is_at_the_question:
            # An "okay" in the middle of a reply answers nothing.
            self.call_progress.clear_speech()

    def _run(self, command: Command, far_end: Party, now: float) -> None:
        match command:
            case SaySentences(said):
                self._say(said, now)
            case Navigate(keys, words, why) if words:
                self._note("navigated", reason=why)
                self._say([words], now)
            case Navigate(keys, _, why):
                in_band = self._machine.navigator.in_band
                self._note("pressed", keys=keys, reason=why, in_band=in_band)
                self._sending_until = now + _DTMF_KEY_S * len(keys)
                if in_band:
                    far_end.playback.play(dtmf.generate(keys), now)
                else:
                    for key in keys:
                        far_end.leg.press(key)
            case End():
                self._ending = command
                self._ends_by = now + _GOODBYE_TIMEOUT_S

    def _say(self, said: list[str], now: float) -> None:
        self._is_introducing = said[:1] == sentences(self._plan.opening)[:1]
        self._log.said(" ".join(said), now, answers=True)
        # Synthesised speech pauses so long at these marks that a person would begin to answer.
        spoken = [sentence.replace("; ", ", ").replace(": ", ", ") for sentence in said]
        self._playout.say(self._playout.render(spoken, slow=False), now)

    def _tick_ending(self, ending: End, now: float, *, is_gone: bool) -> None:
        staff = self._assignment.staff
        if ending.outcome is OutboundOutcome.HANDED_TO_STAFF:
            if is_gone or not staff:
                self._end_without_staff(EndReason.THEY_HUNG_UP if is_gone else ending.reason, now)
                return
            # Staff are rung at once, while the far end is told so.
            self._ring_staff(staff, now)
            return
        if self._playout.is_speaking(now):
            self._sending_until = now
        if is_gone or now - self._sending_until > _HANG_UP_AFTER_S or now > self._ends_by:
            self._close(ending)

    def _ring_staff(self, staff: str, now: float) -> None:
        """Staff must press 1, whatever the triage settings are, because voicemail answers too."""
        assert self._far_end
        plan = self._plan
        context = self._context.for_transfers
        transfer = TransferPlan(
            Purpose.ROUTINE,
            (staff,),
            refer=False,
            ring_s=plan.settings.triage.ring_s,
            press_to_accept=True,
            endless=False,
        )
        # The usual prompt says that a patient needs help.
        phrases = replace(context.phrases, press_to_accept=plan.phrase("press_to_accept"))
        self._handoff = Handoff(
            transfer, self._far_end, replace(context, phrases=phrases), self._log
        )
        about = plan.script.tasks.task[self._assignment.task].about
        words = plan.phrase(
            "briefing", office=self._assignment.office or self._assignment.number, task=about
        )
        self._handoff.briefing = self._speak(words, False, _LOW_PRIORITY)
        self._handoff.start(now)

    def _tick_handoff(self, handoff: Handoff, now: float, *, is_gone: bool) -> None:
        assert self._ending
        handoff.tick(now)
        if handoff.joined and self._joined_at == math.inf:
            self._joined_at = now
            self._playout.stop(now)
        if (result := handoff.transfer.result) or is_gone:
            if self._joined_at < math.inf:
                self._close(self._ending)
            elif result is TransferResult.NO_ANSWER:
                self._end_without_staff(EndReason.NO_STAFF, now)
            else:
                self._end_without_staff(EndReason.THEY_HUNG_UP, now)

    def _end_without_staff(self, reason: str, now: float) -> None:
        if self._handoff:
            self._handoff.finish(TransferResult.CALLER_HUNG_UP, now)
        self._handoff = None
        self._ends_by = now + _GOODBYE_TIMEOUT_S
        self._ending = self._machine.end_for(reason)
        if self._machine.stage is OutboundStage.TALKING and reason != EndReason.THEY_HUNG_UP:
            self._say(sentences(self._plan.phrase("no_staff")), now)

    def _close(self, ending: End) -> None:
        self.outcome = ending.outcome
        for audio in self._first_audio.values():
            audio.cancel()
        if self._far_end:
            self._far_end.leg.hang_up()
            self._playout.stop(self._now)
        if self._handoff:
            self._handoff.finish(TransferResult.INTERRUPTED, self._now)
        line_metrics.OUTBOUND.labels(ending.outcome).inc()
        self._ending = ending
        self._log.save(self._now, ending.outcome.value)

    def _describe(self) -> dict[str, Any]:
        """The `state` of the call's record, which the scheduler settles the task from."""
        report = self._machine.report()
        assignment = self._assignment
        report.reason = self._ending.reason if self._ending else ""
        if self._joined_at < math.inf:
            report.stage = "with staff"
            report.seconds["staff"] = round(self._now - self._joined_at, 1)
        who = {"patient_id": assignment.patient_id, "patient": assignment.patient}
        return {"identity": who, "outbound": report.model_dump(mode="json")}


def _is_final(command: Command) -> bool:
    """Whether a command can still be carried out after the far end has hung up."""
    return isinstance(command, End) and command.outcome is not OutboundOutcome.HANDED_TO_STAFF
