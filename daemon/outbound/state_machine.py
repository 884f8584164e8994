"""The state machine of one outbound call: ringing, IVR menus, hold, voicemail and talking.

It does no I/O. Call progress and the time go in, and commands come out. It sends what a recording
says to the IVR navigator, and what a person says to the interview.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

from clinicline.daemon.dialogue.jobs import SubmitJob
from clinicline.daemon.lang.templates import sentences
from clinicline.daemon.outbound.actions import Action, End, EndReason, Navigate, Record
from clinicline.daemon.outbound.asr_prompts import RECORDING, steer_for
from clinicline.daemon.outbound.assignment import MenuStep, OutboundReport
from clinicline.daemon.outbound.call_progress import CallProgress, RecognisedSpeech
from clinicline.daemon.outbound.endpointing import pause_needed_s
from clinicline.daemon.outbound.interview import InterviewTurn
from clinicline.daemon.outbound.interview_state import InterviewPlan
from clinicline.daemon.outbound.ivr_menus import has_looped
from clinicline.daemon.outbound.ivr_navigator import IvrNavigator
from clinicline.daemon.outbound.llm_fallback import LlmFallback, OutboundLlmRequest
from clinicline.daemon.outbound.machine_detection import (
    FarEndState,
    MachineDetector,
    VoiceDecision,
    VoiceKind,
    name_given,
)
from clinicline.daemon.outbound.opening_hours import hours_in
from clinicline.daemon.outbound.stages import OutboundStage, StageTimer
from clinicline.daemon.records.types import OutboundOutcome
from clinicline.daemon.settings.content.outbound import RIGHT_OFFICE, Cues, ItemKind
from clinicline.dsp.tones import Tone
from clinicline.models.hypothesis import Steer

_MUSIC_IS_PLAYING_WITHIN_S = 0.1
_RECOGNITION_TIMEOUT_S = 20
_LONGEST_SPEECH_S = 75
_STEPPED_AWAY_TIMEOUT_S = 90
# A menu that has offered nothing useful yet gets a longer pause, in case more options follow.
_MORE_OPTIONS_S = 2.6
_FAILURE_TONES = {
    Tone.BUSY: EndReason.BUSY,
    Tone.FAX: EndReason.FAX,
    Tone.OUT_OF_SERVICE: EndReason.OUT_OF_SERVICE,
}


@dataclass(frozen=True)
class SaySentences:
    sentences: list[str]


Command = Navigate | SaySentences | End


class _Milestone(Enum):
    """Something that has happened on the call, and that decides its outcome."""

    HEARD_A_RECORDING = auto()
    OFFICE_IS_CLOSED = auto()
    MAILBOX_IS_FULL = auto()
    REACHED_A_PERSON = auto()
    LEFT_A_MESSAGE = auto()


@dataclass(frozen=True)
class _ClassifiedSpeech:
    """The analysis of the speech in progress, kept so that it is not repeated on every tick."""

    speech: RecognisedSpeech
    far_end: FarEndState
    voice: VoiceDecision
    has_a_useful_option: bool
    menu_has_looped: bool


class OutboundStateMachine:
    def __init__(
        self,
        plan: InterviewPlan,
        call_progress: CallProgress,
        submit: SubmitJob,
        note: Callable[..., None],
        on_speech: Callable[[RecognisedSpeech], None],
        now: float,
    ) -> None:
        settings = plan.settings.outbound
        self.navigator = IvrNavigator(
            plan.script, plan.scorer, plan.assignment, settings.confidence, settings.tones
        )
        self._plan = plan
        self._call_progress = call_progress
        self._note = note
        self._on_speech = on_speech
        self._timer = StageTimer(settings, plan.assignment.history)
        self._detector = MachineDetector(plan.script)
        self._llm = LlmFallback(submit if plan.settings.cloud.base_url else None, note)
        self._interview = plan.initial_state()
        self._far_end = FarEndState.IVR
        self._commands: list[Command] = []
        self._now = now
        self._quiet_since = now
        self._classified: _ClassifiedSpeech | None = None
        self._is_new_person = True  # the next person to speak needs our introduction
        self._person_has_replied = False  # to our introduction
        self._milestones: set[_Milestone] = set()
        self._opening_hours: dict[str, str] = {}
        self._waited_s: float | None = None  # on hold, until the first person
        self._route_is_good: bool | None = None

    def begin(self, now: float) -> None:
        self._now = now
        self._quiet_since = now

    def step(self, now: float, *, answered: bool, speaking: bool) -> list[Command]:
        """Advance to `now`. `speaking` is true while we are sending speech or DTMF."""
        call_progress = self._call_progress
        self._timer.advance(now - self._now)
        self._now = now
        call_progress.is_on_hold = self._far_end in (FarEndState.HOLD, FarEndState.STEPPED_AWAY)
        self._quiet_since = now if speaking else max(self._quiet_since, call_progress.last_sound)
        if answered and self.stage is OutboundStage.RINGING:
            self._enter(OutboundStage.MENUS)
        is_music_playing = now - call_progress.last_music < _MUSIC_IS_PLAYING_WITHIN_S
        if self._llm.is_waiting:
            self._llm.tick()
        elif speech := call_progress.speech:
            self._listen(speech, speaking=speaking)
        elif is_music_playing and self.stage is not OutboundStage.VOICEMAIL:
            self.on_hold()
        elif not speaking and now - self._quiet_since > self._silence_timeout_s:
            self._on_silence()
        while call_progress.tones:
            self._on_tone(call_progress.tones.popleft().tone)
        if self._timer.has_timed_out:
            self._commands.append(self.end_for(f"{self.stage}_too_long"))
        commands = self._commands
        self._commands = []
        return commands

    def on_hold(self) -> None:
        if not self._is_with_a_person:
            self._far_end = FarEndState.HOLD
        elif self._person_has_replied:
            self._far_end = FarEndState.STEPPED_AWAY
        else:
            # What never replied to our introduction was not a person.
            self._far_end = FarEndState.HOLD
            self._is_new_person = True
        self._enter(OutboundStage.HOLD)

    def on_barge_in(self, *, was_introduced: bool) -> None:
        """The far end talked over us, and our speech was stopped."""
        if not was_introduced:
            self._is_new_person = True
        self._interview.was_cut_off = True

    def end_for(self, reason: str) -> End:
        """The outcome if the call ends now. What has been heard may give a better reason."""
        is_closed = _Milestone.OFFICE_IS_CLOSED in self._milestones
        if self.stage is OutboundStage.VOICEMAIL:
            return End(OutboundOutcome.VOICEMAIL, EndReason.CLOSED if is_closed else "")
        if self._has_reached_a_person:
            if self._plan.items and self._plan.is_complete(self._interview):
                return End(OutboundOutcome.COMPLETE)
            return End(OutboundOutcome.INCOMPLETE, reason)
        findings = self._plan.findings(self._interview)
        if findings.unconfirmed.keys() - {RIGHT_OFFICE} and set(findings.missing) <= {RIGHT_OFFICE}:
            reason = EndReason.TOLD_BY_THE_TREE
        elif is_closed:
            reason = EndReason.CLOSED
        if self._milestones or self._timer.seconds[OutboundStage.HOLD]:
            return End(OutboundOutcome.PHONE_TREE_ONLY, reason)
        return End(OutboundOutcome.NO_ANSWER, reason)

    def report(self) -> OutboundReport:
        findings = self._plan.findings(self._interview)
        return OutboundReport(
            dial_id=self._plan.assignment.dial_id,
            task=self._plan.assignment.task,
            stage=self.stage,
            confirmed=findings.confirmed,
            unconfirmed=findings.unconfirmed,
            missing=findings.missing,
            gave=list(dict.fromkeys([*self.navigator.gave, *self._interview.gave])),
            seconds={stage: round(seconds, 1) for stage, seconds in self._timer.seconds.items()},
            cloud_cost=self._interview.usage.cost,
            left_message=_Milestone.LEFT_A_MESSAGE in self._milestones,
            route=self._route_to_remember(),
            hours=self._opening_hours,
            waited_s=self._waited_s,
            in_band=self.navigator.in_band if self._route_is_good else None,
        )

    def _route_to_remember(self) -> list[MenuStep] | None:
        """An empty route forgets the remembered one, and None leaves it as it is."""
        if self.navigator.has_used_a_remembered_route and not self._has_reached_a_person:
            return []
        if self._route_is_good is None:
            return None
        return self.navigator.route if self._route_is_good else []

    @property
    def steer(self) -> Steer:
        """What the speech recogniser should expect next."""
        if not self._is_with_a_person:
            return RECORDING
        interview = self._interview
        failures = interview.tries.get(interview.asking.subject, 0) + interview.idle_turns // 2
        return steer_for(self._expected_answer, failures, interview.last_reply)

    @property
    def stage(self) -> OutboundStage:
        return self._timer.current

    @property
    def _expected_answer(self) -> ItemKind | None:
        item = self._plan.items.get(self._interview.asking.subject)
        return item.kind if item and self._is_with_a_person else None

    @property
    def _is_with_a_person(self) -> bool:
        return self._far_end in (FarEndState.TALKING, FarEndState.STEPPED_AWAY)

    @property
    def _has_reached_a_person(self) -> bool:
        return _Milestone.REACHED_A_PERSON in self._milestones

    @property
    def _silence_timeout_s(self) -> float:
        if self._far_end is FarEndState.STEPPED_AWAY:
            return _STEPPED_AWAY_TIMEOUT_S
        return self._timer.silence_timeout_s

    def _enter(self, stage: OutboundStage) -> None:
        if stage is not self.stage:
            self._timer.current = stage
            self._quiet_since = self._now
            self._note(stage.value)

    def _new_turn(self) -> InterviewTurn:
        return InterviewTurn(self._interview, self._plan, self._plan.settings.clinic.local_time())

    def _on_tone(self, tone: Tone) -> None:
        call_progress = self._call_progress
        stage = self.stage
        has_got_through = stage is OutboundStage.HOLD or self._has_reached_a_person
        if tone in _FAILURE_TONES and not has_got_through:
            self._commands.append(End(OutboundOutcome.NO_ANSWER, _FAILURE_TONES[tone]))
        elif tone is Tone.BUSY and self._now - call_progress.last_music > 3:
            self._commands.append(self.end_for(EndReason.CUT_OFF))
        elif tone is Tone.RINGING and stage not in (OutboundStage.RINGING, OutboundStage.VOICEMAIL):
            self._far_end = FarEndState.RINGING_A_DESK
            self._is_new_person = True
            self._enter(OutboundStage.HOLD)
        elif tone is Tone.BEEP and self._is_a_voicemail_beep():
            self._consume(call_progress.speech)
            self._enter(OutboundStage.VOICEMAIL)
            self._leave_message()

    def _is_a_voicemail_beep(self) -> bool:
        """Some lines beep to say that they are recorded, and some menus beep before an entry."""
        if self._now - self._call_progress.last_voice >= 4:
            return False
        speech = self._call_progress.speech
        if not (speech and speech.text):
            return self.stage is OutboundStage.VOICEMAIL
        voice = self._detector.classify(speech, self._far_end)
        if voice.kind is VoiceKind.VOICEMAIL:
            return True
        if self._is_with_a_person:
            is_live = self._person_has_replied
        else:
            is_live = voice.cues.has("greeting", "hold")
        return not (is_live or voice.wants_a_reply or voice.cues.has("notice"))

    def _consume(self, speech: RecognisedSpeech | None) -> None:
        """Start listening afresh, and add `speech` to the transcript."""
        self._call_progress.clear_speech()
        self._classified = None
        if speech and speech.text:
            self._on_speech(speech)

    def _classify(self, speech: RecognisedSpeech) -> _ClassifiedSpeech:
        if earlier := self._classified:
            if earlier.speech == speech and earlier.far_end is self._far_end:
                return earlier
            # While they go on talking, the text does not change, and nor does its analysis.
            if earlier.speech.text == speech.text and not speech.is_complete:
                return replace(earlier, speech=speech)
        voice = self._detector.classify(speech, self._far_end)
        return _ClassifiedSpeech(
            speech,
            self._far_end,
            voice,
            has_a_useful_option=self.navigator.has_a_useful_option(voice),
            menu_has_looped=voice.kind is VoiceKind.MENU and has_looped(speech.text),
        )

    def _listen(self, speech: RecognisedSpeech, *, speaking: bool) -> None:
        quiet_s = self._now - speech.ended
        if not speech.is_complete and quiet_s > _RECOGNITION_TIMEOUT_S:
            self._consume(speech)
            self._hand_to_staff(EndReason.UNHEARD)
            return
        self._classified = self._classify(speech)
        voice = self._classified.voice
        if self.stage is OutboundStage.MENUS and (move := self.navigator.dial_ahead(voice.options)):
            self._consume(speech)
            self._commands.append(move)
            return
        needed_s = pause_needed_s(voice, speech, self._far_end, self._expected_answer)
        can_answer = self._classified.has_a_useful_option or voice.cues.has("enter", "correct")
        if voice.kind is VoiceKind.MENU and not can_answer:
            needed_s = _MORE_OPTIONS_S
        has_paused = speech.is_complete and quiet_s >= needed_s and not speaking
        is_too_long = self._now - speech.began > _LONGEST_SPEECH_S
        if has_paused or is_too_long or self._classified.menu_has_looped:
            is_repeated_announcement = voice.repeats and voice.kind is VoiceKind.HOLD
            self._consume(None if is_repeated_announcement else speech)
            if speech.text:
                self._detector.remember(voice)
                self._on_voice(voice)

    def _on_voice(self, voice: VoiceDecision) -> None:
        is_in_voicemail = self.stage is OutboundStage.VOICEMAIL
        if voice.kind is VoiceKind.HUMAN and (voice.is_sure or not is_in_voicemail):
            self._on_person(voice.cues)
            return
        self._learn_from_recording(voice)
        script = self._plan.script
        keep_holding = [o for o in voice.options if script.cues(o.label).has("keep_holding")]
        if voice.kind is VoiceKind.OUT_OF_SERVICE and not self.navigator.moves:
            self._commands.append(End(OutboundOutcome.NO_ANSWER, EndReason.OUT_OF_SERVICE))
        elif voice.kind is VoiceKind.VOICEMAIL or is_in_voicemail:
            self._is_new_person = True
            self._far_end = FarEndState.IVR
            self._enter(OutboundStage.VOICEMAIL)
        elif keep_holding:
            self._commands.append(Navigate(keep_holding[0].key, why=keep_holding[0].label))
            self.on_hold()
        elif voice.kind is VoiceKind.HOLD:
            self.on_hold()
        else:
            self._on_ivr(voice)

    def _learn_from_recording(self, voice: VoiceDecision) -> None:
        cues = voice.cues
        # The first thing that is heard usually names the office.
        if not self._milestones:
            self._interview.learn_names(cues.text)
        self._opening_hours = hours_in(cues.text) or self._opening_hours
        self._milestones.add(_Milestone.HEARD_A_RECORDING)
        if cues.has("closed"):
            self._milestones.add(_Milestone.OFFICE_IS_CLOSED)
        if cues.has("mailbox_full"):
            self._milestones.add(_Milestone.MAILBOX_IS_FULL)
        self.navigator.listen_for_the_office(voice)

    def _on_ivr(self, voice: VoiceDecision) -> None:
        navigator = self.navigator
        self._far_end = FarEndState.IVR
        self._is_new_person = True
        self._enter(OutboundStage.MENUS)
        if navigator.gave:
            turn = self._new_turn()
            turn.on_recording(voice.cues)
            self._interview = turn.state
        if not voice.wants_a_reply:
            navigator.on_recording(voice)
        elif voice.kind is not VoiceKind.MENU:
            self._navigate(navigator.on_prompt(voice))
        elif move := navigator.on_menu(voice):
            self._navigate(move)
        elif navigator.has_identified_a_patient:
            # The menu may name the patient, so it is not sent to the model.
            self._navigate(navigator.fall_back())
        else:
            options = tuple(option.key or option.words for option in voice.options)
            request = OutboundLlmRequest(self._plan.scorer.asks_for, voice.cues.text, options)
            self._llm.ask(self._interview.usage, request, self._on_llm_choice)

    def _on_llm_choice(self, action: Action | None) -> None:
        move = self.navigator.choose(action.keys) if isinstance(action, Navigate) else None
        self._navigate(move or self.navigator.fall_back())

    def _navigate(self, move: Navigate | None) -> None:
        """None means that the navigator has nothing left to try."""
        self._quiet_since = self._now
        if move:
            if move.keys or move.words:
                self._commands.append(move)
        elif _Milestone.OFFICE_IS_CLOSED in self._milestones:
            self._commands.append(self.end_for(EndReason.CLOSED))
        else:
            self._hand_to_staff(EndReason.LOST_IN_THE_TREE)

    def _hand_to_staff(self, reason: EndReason) -> None:
        self._commands.append(End(OutboundOutcome.HANDED_TO_STAFF, reason))

    def _on_silence(self) -> None:
        self._quiet_since = self._now
        if self.stage is OutboundStage.VOICEMAIL:
            self._leave_message()
        elif self._is_with_a_person:
            self._far_end = FarEndState.TALKING
            self._enter(OutboundStage.TALKING)
            turn = self._new_turn()
            turn.on_silence()
            self._reply(turn)
        elif self.stage is OutboundStage.HOLD:
            self._commands.append(self.end_for(EndReason.WENT_SILENT))
        elif self.navigator.moves:
            self.on_hold()
        elif self._milestones:
            self._navigate(self.navigator.ask_for_operator())
        else:
            self._commands.append(End(OutboundOutcome.NO_ANSWER, EndReason.SILENCE))

    def _leave_message(self) -> None:
        """The message has only fixed phrases and the clinic's own number, and no patient data."""
        plan = self._plan
        is_pointless = self._milestones & {_Milestone.MAILBOX_IS_FULL, _Milestone.LEFT_A_MESSAGE}
        if plan.assignment.leaves_message and not is_pointless:
            self._milestones.add(_Milestone.LEFT_A_MESSAGE)
            number = plan.phrase("voicemail_number", number=plan.settings.outbound.call_back)
            self._commands.append(SaySentences(sentences(f"{plan.phrase('voicemail')} {number}")))
        self._commands.append(self.end_for(""))

    def _is_someone_else(self, cues: Cues) -> bool:
        """Whether a different person has come back from the one who stepped away."""
        if self._far_end is not FarEndState.STEPPED_AWAY:
            return False
        if name := name_given(cues.text):
            return name != self._interview.person
        return cues.has("greeting") and not self._interview.person

    def _on_person(self, cues: Cues) -> None:
        needs_introduction = self._is_new_person or self._is_someone_else(cues)
        if self._waited_s is None:
            self._waited_s = round(self._timer.seconds[OutboundStage.HOLD], 1)
        self._far_end = FarEndState.TALKING
        self._enter(OutboundStage.TALKING)
        turn = self._new_turn()
        if needs_introduction:
            self._is_new_person = False
            self._person_has_replied = False
            turn.on_greeting(cues)
        else:
            self._milestones.add(_Milestone.REACHED_A_PERSON)
            self._person_has_replied = True
            turn.on_speech(cues)
        asking = self._interview.asking
        item = self._plan.items.get(asking.subject)
        if not (turn.missed and item and asking.name != "confirm"):
            self._reply(turn)
            return
        # A model may supply only a value that the person will hear read back.
        fillable = asking.subject if item.read_back or item.recap else ""
        request = OutboundLlmRequest(
            self._plan.scorer.asks_for, cues.text, item=fillable, question=asking.text
        )
        self._llm.ask(self._interview.usage, request, lambda action: self._redo_turn(cues, action))

    def _redo_turn(self, cues: Cues, llm_action: Action | None) -> None:
        """Take the turn that was not understood again, with what the model made of it."""
        turn = self._new_turn()
        turn.on_speech(cues, llm_action if isinstance(llm_action, Record) else None)
        if isinstance(llm_action, End):
            turn.end = llm_action
            turn.reply.sentences.clear()
        self._reply(turn)

    def _reply(self, turn: InterviewTurn) -> None:
        self._interview = turn.state
        said = turn.reply.sentences
        self._interview.last_reply = tuple(said)
        for event in turn.reply.events:
            details: dict[str, Any] = dict(event)
            self._note(details.pop("type"), **details)
        if self._route_is_good is None:
            if right_office := turn.state.open[0].get(RIGHT_OFFICE):
                self._route_is_good = right_office == "yes"
            elif turn.end and not self._plan.items:
                self._route_is_good = True
        if turn.waits:
            self._far_end = turn.waits
            self._is_new_person = turn.waits is FarEndState.HOLD
            self._enter(OutboundStage.HOLD)
        if said:
            self._commands.append(SaySentences(said))
        if turn.end:
            self._milestones.add(_Milestone.REACHED_A_PERSON)
            self._commands.append(turn.end)
