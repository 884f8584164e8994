"""One outbound call, from its dialling to its record. It is ticked every 20 ms and never waits."""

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
from clinicline.daemon.outbound.actions import INTERRUPTED, End, Navigate
from clinicline.daemon.outbound.assignment import Assignment
from clinicline.daemon.outbound.call_progress import CallProgress, RecognisedSpeech
from clinicline.daemon.outbound.interview_state import InterviewState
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

# Its place in the voice's queue, behind every sentence of every inbound reply.
_YIELDS = 1000
_PREPARES_S = 45
_TALKED_OVER_S = 1.2
_LINGERS_S = 0.5
_GOODBYE_S = 30
_DEAD_LINE_S = 300
_KEY_S = 0.22
_MAX_TURNS = 400
_REFUSALS = {LegSignal.BUSY: "busy", LegSignal.UNOBTAINABLE: "out_of_service"}


class _OutboundLog(CallLog):
    direction: Direction = "out"
    describe: Callable[[], dict[str, Any]]

    def _view(self) -> dict[str, Any]:
        return self.describe()


class OutboundCall:
    def __init__(self, job: Assignment, context: CallContext, now: float) -> None:
        snapshot = context.snapshot
        services = context.services
        assert services
        script = snapshot.outbound
        goal = DestinationScorer(script, job, services.language.embedder)
        self._brief = InterviewState(job, script, goal, services.language, snapshot.settings)
        self.id = job.call_id
        self.ear = CallProgress()
        self.outcome: str | None = None
        self.turns: deque[RecognisedSpeech] = deque(maxlen=_MAX_TURNS)
        self._job = job
        self._context = context
        self._now = now
        self._journal = _OutboundLog(job.number, snapshot, self, context.spool, now, job.call_id)
        self._journal.describe = self._describe
        self._course = OutboundStateMachine(
            self._brief, self.ear, services.ask, self._note, self.turns.append, now
        )
        self._speak = services.speak
        # Held here, because the voice's own cache may not outlast a hold.
        self._ready = {text: services.speak(text, False, _YIELDS) for text in self._first_words()}
        self._far: Party | None = None
        self._speaker: Playout
        self._handoff: Handoff | None = None
        self._ending: End | None = None
        self._began = now
        self._keys_until = -math.inf
        self._ends_by = math.inf
        self._joined_at = math.inf
        self._talked_over_since: float | None = None
        self._is_introducing = False

    @property
    def last_voice(self) -> float:
        return self.ear.last_voice

    @property
    def is_with_a_person(self) -> bool:
        return bool(self._handoff) or self._course.stage is OutboundStage.TALKING

    @property
    def steer(self) -> Steer:
        return self._course.steer

    def _first_words(self) -> list[str]:
        brief = self._brief
        first = [brief.question(item.ask_first or item.ask) for item in brief.items.values()][:2]
        said = sentences(" ".join([brief.opening, *first]))
        return [clause for sentence in said for clause in clauses(sentence)]

    def _voice(self, text: str, slow: bool, place: int) -> Future[Pcm]:
        ready = self._ready.get(text)
        return ready if ready and has_result(ready) else self._speak(text, slow, _YIELDS + place)

    def _note(self, what: str, **details: Any) -> None:
        self._journal.note(what, self._now, **details)
        if what == "cloud":
            line_metrics.count_assistant_event({"type": what, **details})

    @contextlib.contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # noqa: BLE001 - other calls go on, and staff see this one
            log_fault(f"handling outbound call {self._job.call_id}", error)
            line_metrics.FAULTS.inc()
            with contextlib.suppress(Exception):
                self._close(End(OutboundOutcome.INCOMPLETE, "fault"))
            self.outcome = OutboundOutcome.INCOMPLETE

    def tick(self, now: float, *, can_hear: bool) -> None:
        self._now = now
        with self._guarded():
            if not self._far:
                self._dial_when_ready(now, can_hear=can_hear)
            else:
                self._carry_on(self._far, now)
            if not self.outcome:
                self._journal.save_if_due(now)

    def abandon(self, now: float) -> None:
        """The daemon is stopping. The task is tried again."""
        self._now = now
        with self._guarded():
            if self._handoff and self._handoff.joined:
                self._close(self._ending or End(OutboundOutcome.HANDED_TO_STAFF))
            else:
                self._close(self._course.as_it_stands(INTERRUPTED))

    def _dial_when_ready(self, now: float, *, can_hear: bool) -> None:
        """So that whoever answers is not kept waiting."""
        if can_hear and all(has_result(audio) for audio in self._ready.values()):
            showing = self._brief.settings.outbound.call_back.replace("-", "")
            leg = self._context.engine.dial(
                self._job.target, showing=showing, call_id=self._job.call_id
            )
            self._far = Party(leg, now, self.ear.hearing)
            self._speaker = Playout(self._far.playback, {}, self._voice, self._journal.cut_short)
            self._note("dial", target=self._job.target)
            self._course.begin(now)
        elif now - self._began > _PREPARES_S:
            self._close(End(OutboundOutcome.NO_ANSWER, "speech_unavailable"))

    def _carry_on(self, far: Party, now: float) -> None:
        signals = far.receive(now)
        for signal in signals:
            if signal in (LegSignal.ANSWERED, LegSignal.HELD, LegSignal.RESUMED, LegSignal.CLOSED):
                self._note(signal.name.lower())
            if self._handoff:
                self._handoff.on_caller_signal(signal, now)
            elif signal is LegSignal.HELD:
                self._course.is_held()
        far.playback.tick(now)
        self._speaker.tick(now)
        hold_s = math.inf if not self._handoff else self._brief.settings.calls.hold_s
        is_gone = far.closed or far.is_gone(now, silent_s=_DEAD_LINE_S, hold_s=hold_s)
        if self._handoff:
            self._hand_over(self._handoff, now, is_gone=is_gone)
        elif self._ending:
            self._finish(self._ending, now, is_gone=is_gone)
        elif refusal := next(filter(None, map(_REFUSALS.get, signals)), None):
            self._close(End(OutboundOutcome.NO_ANSWER, refusal))
        else:
            self._listen(far, now, is_gone=is_gone)

    def _listen(self, far: Party, now: float, *, is_gone: bool) -> None:
        was_silent = self.ear.last_sound == -math.inf
        for frame in far.frames(now):
            self.ear.feed(frame, now)
        if was_silent and self.ear.last_sound > -math.inf and not far.answered:
            self._note("early_media")
        if is_gone:
            self._ends_by = min(self._ends_by, now + 5)
            # Their last words may be the answer, or say that the office is closed.
            if not self.ear.speech or now > self._ends_by:
                self._close(
                    self._course.as_it_stands("they_hung_up" if far.answered else "not_answered")
                )
                return
        speaking = not is_gone and (self._speaker.is_speaking(now) or now < self._keys_until)
        self._yield_the_floor(now)
        if self._speaker.has_stalled(now, _PREPARES_S / 3):
            self._speaker.stop(now)
            self._run(End(OutboundOutcome.HANDED_TO_STAFF, "speech_unavailable"), far, now)
            return
        for command in self._course.step(now, answered=far.answered, speaking=speaking):
            if not self._ending and (not is_gone or _is_final(command)):
                self._run(command, far, now)

    def _yield_the_floor(self, now: float) -> None:
        speech = self.ear.speech
        speaker = self._speaker
        if not speaker.is_speaking(now):
            self._talked_over_since = None
            return
        since = self._talked_over_since = self._talked_over_since or now
        if speech and speech.ended - max(speech.began, since) > _TALKED_OVER_S:
            was_told = not self._is_introducing or speaker.sentences_heard != 0
            speaker.stop(now)
            self._course.was_cut_off(introduced=was_told)
            self._note("talked_over")
        elif speech and now - speech.ended > _TALKED_OVER_S and not speaker.is_at_the_question:
            # An "okay" in the middle of a reply answers nothing.
            self.ear.take()

    def _run(self, command: Command, far: Party, now: float) -> None:
        match command:
            case SaySentences(said):
                self._say(said, now)
            case Navigate(keys, words, why) if words:
                self._note("navigated", reason=why)
                self._say([words], now)
            case Navigate(keys, _, why):
                in_band = self._course.navigator.in_band
                self._note("pressed", keys=keys, reason=why, in_band=in_band)
                self._keys_until = now + _KEY_S * len(keys)
                if in_band:
                    far.playback.play(dtmf.generate(keys), now)
                for key in "" if in_band else keys:
                    far.leg.press(key)
            case End():
                self._ending = command
                self._ends_by = now + _GOODBYE_S

    def _say(self, said: list[str], now: float) -> None:
        self._is_introducing = said[:1] == sentences(self._brief.opening)[:1]
        self._journal.said(" ".join(said), now, answers=True)
        # The voice pauses so long at these that a person would begin to answer.
        spoken = [sentence.replace("; ", ", ").replace(": ", ", ") for sentence in said]
        self._speaker.say(self._speaker.render(spoken, slow=False), now)

    def _finish(self, ending: End, now: float, *, is_gone: bool) -> None:
        staff = self._job.staff
        if ending.outcome is OutboundOutcome.HANDED_TO_STAFF:
            if is_gone or not staff:
                self._without_staff("they_hung_up" if is_gone else ending.reason, now)
                return
            # Staff are rung at once, while the far end is told so.
            self._ring_staff(staff, now)
            return
        if self._speaker.is_speaking(now):
            self._keys_until = now
        if is_gone or now - self._keys_until > _LINGERS_S or now > self._ends_by:
            self._close(ending)

    def _ring_staff(self, staff: str, now: float) -> None:
        """Voicemail answers too, so only a 1 takes the call, whatever the triage settings are."""
        assert self._far
        brief = self._brief
        context = self._context.for_transfers
        plan = TransferPlan(
            Purpose.ROUTINE,
            (staff,),
            refer=False,
            ring_s=brief.settings.triage.ring_s,
            press_to_accept=True,
            endless=False,
        )
        # The usual request says that a patient needs help.
        phrases = replace(context.phrases, press_to_accept=brief.phrase("press_to_accept"))
        self._handoff = Handoff(plan, self._far, replace(context, phrases=phrases), self._journal)
        about = brief.script.tasks.task[self._job.task].about
        words = brief.phrase("briefing", office=self._job.office or self._job.number, task=about)
        self._handoff.briefing = self._speak(words, False, _YIELDS)
        self._handoff.start(now)

    def _hand_over(self, handoff: Handoff, now: float, *, is_gone: bool) -> None:
        assert self._ending
        handoff.tick(now)
        if handoff.joined and self._joined_at == math.inf:
            self._joined_at = now
            self._speaker.stop(now)
        if (result := handoff.transfer.result) or is_gone:
            if self._joined_at < math.inf:
                self._close(self._ending)
            else:
                self._without_staff(
                    "no_staff" if result is TransferResult.NO_ANSWER else "they_hung_up", now
                )

    def _without_staff(self, reason: str, now: float) -> None:
        if self._handoff:
            self._handoff.finish(TransferResult.CALLER_HUNG_UP, now)
        self._handoff = None
        self._ends_by = now + _GOODBYE_S
        self._ending = self._course.as_it_stands(reason)
        if self._course.stage is OutboundStage.TALKING and reason != "they_hung_up":
            self._say(sentences(self._brief.phrase("no_staff")), now)

    def _close(self, ending: End) -> None:
        self.outcome = ending.outcome
        for audio in self._ready.values():
            audio.cancel()
        if self._far:
            self._far.leg.hang_up()
            self._speaker.stop(self._now)
        if self._handoff:
            self._handoff.finish(TransferResult.INTERRUPTED, self._now)
        line_metrics.OUTBOUND.labels(ending.outcome).inc()
        self._ending = ending
        self._journal.save(self._now, ending.outcome.value)

    def _describe(self) -> dict[str, Any]:
        report = self._course.report()
        job = self._job
        report.reason = self._ending.reason if self._ending else ""
        if self._joined_at < math.inf:
            report.stage = "with staff"
            report.seconds["staff"] = round(self._now - self._joined_at, 1)
        who = {"patient_id": job.patient_id, "patient": job.patient}
        return {"identity": who, "outbound": report.model_dump(mode="json")}


def _is_final(command: Command) -> bool:
    return isinstance(command, End) and command.outcome is not OutboundOutcome.HANDED_TO_STAFF
