"""The course of one outbound call. No I/O: the ear and the time go in, and commands come out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from clinicline.daemon.dialogue.jobs import SubmitJob
from clinicline.daemon.lang.templates import sentences
from clinicline.daemon.outbound.actions import Action, End, Navigate, Record
from clinicline.daemon.outbound.asr_prompts import RECORDING, steer_for
from clinicline.daemon.outbound.assignment import OutboundReport
from clinicline.daemon.outbound.call_progress import CallProgress, RecognisedSpeech
from clinicline.daemon.outbound.endpointing import pause_needed_s
from clinicline.daemon.outbound.interview import Interview
from clinicline.daemon.outbound.interview_state import InterviewState
from clinicline.daemon.outbound.ivr_menus import has_begun_again
from clinicline.daemon.outbound.ivr_navigator import IvrNavigator
from clinicline.daemon.outbound.llm_fallback import LlmFallback, OutboundLlmRequest
from clinicline.daemon.outbound.machine_detection import (
    MachineDetector,
    Setting,
    VoiceDecision,
    VoiceKind,
    name_given,
)
from clinicline.daemon.outbound.opening_hours import hours_in
from clinicline.daemon.outbound.stages import OutboundStage, Stages
from clinicline.daemon.records.types import OutboundOutcome
from clinicline.daemon.settings.content.outbound import RIGHT_OFFICE
from clinicline.dsp.tones import Tone
from clinicline.models.hypothesis import Steer

_MUSIC_MEANS_HOLD_S = 0.1
_UNHEARD_S = 20
_LONGEST_SPEECH_S = 75


_AWAY_S = 90
_MORE_OPTIONS_S = 2.6
_NOBODY = {Tone.BUSY: "busy", Tone.FAX: "fax", Tone.OUT_OF_SERVICE: "out_of_service"}


@dataclass(frozen=True)
class SaySentences:
    sentences: list[str]


Command = Navigate | SaySentences | End


class OutboundStateMachine:
    def __init__(
        self,
        brief: InterviewState,
        ear: CallProgress,
        ask: SubmitJob,
        note: Callable[..., None],
        on_speech: Callable[[RecognisedSpeech], None],
        now: float,
    ) -> None:
        self._stages = Stages(brief.settings.outbound, brief.job.memory)
        self._brief = brief
        self._ear = ear
        self._note = note
        self._on_speech = on_speech
        self._limits = limits = brief.settings.outbound
        self.navigator = IvrNavigator(
            brief.script, brief.goal, brief.job, limits.confidence, limits.tones
        )
        self._voices = MachineDetector(brief.script)
        self._errand = brief.new_errand()
        self._setting = Setting.TREE
        self._commands: list[Command] = []
        self._now = self._quiet_since = now
        self._judged: tuple[RecognisedSpeech, Setting, VoiceDecision] | None = None
        self._consultant = LlmFallback(ask if brief.settings.cloud.base_url else None, note)
        self._is_new_person = True
        self._has_replied = False
        self._heard: set[str] = set()  # the cues of recordings, and "person" and "message"
        self._fits = self._has_looped = False  # of the menu that is speaking
        self._hours: dict[str, str] = {}
        self._waited_s: float | None = None
        self._route_is_good: bool | None = None

    def begin(self, now: float) -> None:
        self._now = self._quiet_since = now

    def step(self, now: float, *, answered: bool, speaking: bool) -> list[Command]:
        self._stages.pass_time(now - self._now)
        self._now, ear = now, self._ear
        ear.is_on_hold = self._setting in (Setting.HOLD, Setting.AWAY)
        self._quiet_since = now if speaking else max(self._quiet_since, ear.last_sound)
        if answered and self.stage is OutboundStage.RINGING:
            self._enter(OutboundStage.MENUS)
        if self._consultant.is_asked:
            self._consultant.tick()
        elif speech := ear.speech:
            self._listen(speech, speaking=speaking)
        elif (
            now - ear.last_music < _MUSIC_MEANS_HOLD_S and self.stage is not OutboundStage.VOICEMAIL
        ):
            self.is_held()
        elif not speaking and now - self._quiet_since > self._patience_s:
            self._on_silence()
        while ear.tones:
            self._on_tone(ear.tones.popleft()[0])
        if self._stages.is_overdue:
            self._commands.append(self.as_it_stands(f"{self.stage}_too_long"))
        commands = self._commands
        self._commands = []
        return commands

    def is_held(self) -> None:
        # What never replied to its introduction was not a person.
        if self.expects_talk and not self._has_replied:
            self._setting = Setting.HOLD
            self._is_new_person = True
        self._setting = Setting.AWAY if self.expects_talk else Setting.HOLD
        self._enter(OutboundStage.HOLD)

    def was_cut_off(self, *, introduced: bool) -> None:
        self._is_new_person = self._is_new_person or not introduced
        self._errand.was_cut_off = True

    def as_it_stands(self, reason: str) -> End:
        """The outcome, if the call went no further."""
        if self.stage is OutboundStage.VOICEMAIL:
            return End(OutboundOutcome.VOICEMAIL, "closed" * ("closed" in self._heard))
        reason = "closed" if "closed" in self._heard and "person" not in self._heard else reason
        if "person" in self._heard:
            is_whole = self._brief.items and self._brief.is_whole(self._errand)
            return (
                End(OutboundOutcome.COMPLETE)
                if is_whole
                else End(OutboundOutcome.INCOMPLETE, reason)
            )
        _, heard, missing = self._brief.findings(self._errand)
        if heard.keys() - {RIGHT_OFFICE} and set(missing) <= {RIGHT_OFFICE}:
            reason = "told_by_the_tree"
        reached = self._heard or self._stages.seconds[OutboundStage.HOLD]
        return End(
            OutboundOutcome.PHONE_TREE_ONLY if reached else OutboundOutcome.NO_ANSWER, reason
        )

    def report(self) -> OutboundReport:
        confirmed, heard, missing = self._brief.findings(self._errand)
        routes = {True: self.navigator.route, False: [], None: None}
        was_misled = self.navigator.has_guessed and "person" not in self._heard
        return OutboundReport(
            dial_id=self._brief.job.dial_id,
            task=self._brief.job.task,
            stage=self.stage,
            confirmed=confirmed,
            unconfirmed=heard,
            missing=missing,
            gave=list(dict.fromkeys([*self.navigator.gave, *self._errand.gave])),
            seconds={stage: round(seconds, 1) for stage, seconds in self._stages.seconds.items()},
            cloud_cost=self._errand.usage.cost,
            left_message="message" in self._heard,
            route=routes[False if was_misled else self._route_is_good],
            hours=self._hours,
            waited_s=self._waited_s,
            in_band=self.navigator.in_band if self._route_is_good else None,
        )

    @property
    def asking(self) -> str:
        """The kind of answer that is due."""
        asking = self._errand.asking
        item = self._brief.items.get(asking.subject)
        return item.kind if item and self.expects_talk else ""

    @property
    def expects_talk(self) -> bool:
        return self._setting in (Setting.TALK, Setting.AWAY)

    @property
    def steer(self) -> Steer:
        errand = self._errand
        failures = errand.tries.get(errand.asking.subject, 0) + errand.idle_turns // 2
        return (
            steer_for(self.asking, failures, errand.last_reply) if self.expects_talk else RECORDING
        )

    @property
    def stage(self) -> OutboundStage:
        return self._stages.current

    @property
    def _patience_s(self) -> float:
        return _AWAY_S if self._setting is Setting.AWAY else self._stages.patience_s

    def _enter(self, stage: OutboundStage) -> None:
        if stage is not self.stage:
            self._stages.current, self._quiet_since = stage, self._now
            self._note(stage.value)

    def _turn(self) -> Interview:
        return Interview(self._errand, self._brief, self._brief.settings.clinic.local_time())

    def _on_tone(self, tone: Tone) -> None:
        if tone in _NOBODY and self.stage is not OutboundStage.HOLD and "person" not in self._heard:
            self._commands.append(End(OutboundOutcome.NO_ANSWER, _NOBODY[tone]))
        elif tone is Tone.BUSY and self._now - self._ear.last_music > 3:
            self._commands.append(self.as_it_stands("cut_off"))
        elif tone is Tone.RINGING and self.stage not in (
            OutboundStage.RINGING,
            OutboundStage.VOICEMAIL,
        ):
            self._setting = Setting.RUNG
            self._is_new_person = True
            self._enter(OutboundStage.HOLD)
        elif tone is Tone.BEEP and self._now - self._ear.last_voice < 4 and self._may_be_voicemail:
            self._take(self._ear.speech)
            self._enter(OutboundStage.VOICEMAIL)
            self._leave_message()

    @property
    def _may_be_voicemail(self) -> bool:
        """Some lines beep to say that they record, and some menus before an entry."""
        speech = self._ear.speech
        voice = self._voices.judge(speech, self._setting) if speech and speech.text else None
        if voice and voice.kind is not VoiceKind.VOICEMAIL:
            is_live = self._has_replied if self.expects_talk else voice.cues.has("greeting", "hold")
            return not (is_live or voice.wants_a_reply or voice.cues.has("notice"))
        return bool(voice) or self.stage is OutboundStage.VOICEMAIL

    def _take(self, speech: RecognisedSpeech | None) -> None:
        self._ear.take()
        self._judged = None
        if speech and speech.text:
            self._on_speech(speech)

    def _listen(self, speech: RecognisedSpeech, *, speaking: bool) -> None:
        quiet_s = self._now - speech.ended
        if not speech.is_whole and quiet_s > _UNHEARD_S:
            self._take(speech)
            self._hand_over("unheard")
            return
        if not self._judged or self._judged[:2] != (speech, self._setting):
            # While they talk the text stands still, and so does all that depends on it.
            if self._judged and self._judged[0].text == speech.text and not speech.is_whole:
                self._judged = speech, *self._judged[1:]
            else:
                self._judged = (
                    speech,
                    self._setting,
                    (voice := self._voices.judge(speech, self._setting)),
                )
                self._fits = self.navigator.fits(voice)
                self._has_looped = voice.kind is VoiceKind.MENU and has_begun_again(speech.text)
        voice = self._judged[2]
        if self.stage is OutboundStage.MENUS and (
            move := self.navigator.from_memory(voice.options)
        ):
            self._take(speech)
            self._commands.append(move)
            return
        needed_s = pause_needed_s(voice, speech, self._setting, self.asking)
        if voice.kind is VoiceKind.MENU and not (self._fits or voice.cues.has("enter", "correct")):
            needed_s = _MORE_OPTIONS_S
        is_over = self._has_looped or (speech.is_whole and quiet_s >= needed_s and not speaking)
        if is_over or self._now - speech.began > _LONGEST_SPEECH_S:
            self._take(None if voice.repeats and voice.kind is VoiceKind.HOLD else speech)
            if speech.text:
                self._voices.remember(voice)
                self._on_voice(voice)

    def _on_voice(self, voice: VoiceDecision) -> None:
        cues = voice.cues
        if voice.kind is VoiceKind.HUMAN and (
            voice.is_sure or self.stage is not OutboundStage.VOICEMAIL
        ):
            self._on_person(voice)
            return
        self._errand.learn_names(cues.text if not self._heard else "")
        self._hours = hours_in(cues.text) or self._hours
        self._heard |= {"recording"} | {cue for cue in ("closed", "mailbox_full") if cues.has(cue)}
        stay = (o for o in voice.options if self._brief.script.cues(o.label).has("keep_holding"))
        self.navigator.hears(voice)
        if voice.kind is VoiceKind.OUT_OF_SERVICE and not self.navigator.moves:
            self._commands.append(End(OutboundOutcome.NO_ANSWER, "out_of_service"))
        elif voice.kind is VoiceKind.VOICEMAIL or self.stage is OutboundStage.VOICEMAIL:
            self._is_new_person = True
            self._setting = Setting.TREE
            self._enter(OutboundStage.VOICEMAIL)
        elif option := next(stay, None):
            self._commands.append(Navigate(option.key, why=option.label))
            self.is_held()
        elif voice.kind is VoiceKind.HOLD:
            self.is_held()
        else:
            self._in_the_tree(voice)

    def _in_the_tree(self, voice: VoiceDecision) -> None:
        navigator = self.navigator
        self._setting = Setting.TREE
        self._is_new_person = True
        self._enter(OutboundStage.MENUS)
        if navigator.gave:
            (turn := self._turn()).overhears(voice.cues)
            self._errand = turn.state
        if not voice.wants_a_reply:
            navigator.on_recording(voice)
        elif voice.kind is not VoiceKind.MENU:
            self._navigate(navigator.on_prompt(voice))
        elif move := navigator.on_menu(voice):
            self._navigate(move)
        elif navigator.has_named_a_patient:
            self._advised(None)
        else:
            options = tuple(option.key or option.words for option in voice.options)
            self._consultant.ask(
                self._errand.usage,
                OutboundLlmRequest(self._brief.goal.asks_for, voice.cues.text, options),
                self._advised,
            )

    def _advised(self, action: Action | None) -> None:
        move = self.navigator.choose(action.keys) if isinstance(action, Navigate) else None
        self._navigate(move or self.navigator.fall_back())

    def _navigate(self, move: Navigate | None) -> None:
        self._quiet_since = self._now
        if move:
            self._commands += [move] * bool(move.keys or move.words)
        elif "closed" in self._heard:
            self._commands.append(self.as_it_stands("closed"))
        else:
            self._hand_over("lost_in_the_tree")

    def _hand_over(self, reason: str) -> None:
        self._commands.append(End(OutboundOutcome.HANDED_TO_STAFF, reason))

    def _on_silence(self) -> None:
        self._quiet_since = self._now
        if self.stage is OutboundStage.VOICEMAIL:
            self._leave_message()
        elif self.expects_talk:
            self._setting = Setting.TALK
            self._enter(OutboundStage.TALKING)
            (turn := self._turn()).meets_silence()
            self._reply(turn)
        elif self.stage is OutboundStage.HOLD:
            self._commands.append(self.as_it_stands("went_silent"))
        elif self.navigator.moves:
            self.is_held()
        elif self._heard:
            self._navigate(self.navigator.ask_for_operator())
        else:
            self._commands.append(End(OutboundOutcome.NO_ANSWER, "silence"))

    def _leave_message(self) -> None:
        """It is made of fixed phrases and the clinic's own number alone."""
        brief = self._brief
        number = self._limits.call_back
        if brief.job.leaves_message and not self._heard & {"mailbox_full", "message"}:
            self._heard.add("message")
            words = [brief.phrase("voicemail"), brief.phrase("voicemail_number", number=number)]
            self._commands.append(SaySentences(sentences(" ".join(words))))
        self._commands.append(self.as_it_stands(""))

    def _on_person(self, voice: VoiceDecision) -> None:
        cues = voice.cues
        was_away = self._setting is Setting.AWAY
        name = name_given(cues.text)
        before = self._errand.person
        is_another = was_away and (name != before if name else cues.has("greeting") and not before)
        if self._waited_s is None:
            self._waited_s = round(self._stages.seconds[OutboundStage.HOLD], 1)
        self._setting = Setting.TALK
        self._enter(OutboundStage.TALKING)
        turn = self._turn()
        if self._is_new_person or is_another:
            self._is_new_person = self._has_replied = False
            turn.greeted(cues)
        else:
            self._heard.add("person")
            self._has_replied = True
            turn.hears(cues)
        asking = self._errand.asking
        item = self._brief.items.get(asking.subject)
        if not (turn.missed and item and asking.name != "confirm"):
            self._reply(turn)
            return

        def advised(action: Action | None) -> None:
            again = self._turn()
            again.hears(cues, action if isinstance(action, Record) else None)
            again.end = action if isinstance(action, End) else again.end
            again.reply.sentences *= not isinstance(action, End)
            self._reply(again)

        # Only what they will hear read back may come from a model.
        fillable = asking.subject if item.read_back or item.recap else ""
        self._consultant.ask(
            self._errand.usage,
            OutboundLlmRequest(self._brief.goal.asks_for, cues.text, (), fillable, asking.text),
            advised,
        )

    def _reply(self, turn: Interview) -> None:
        self._errand = turn.state
        said = turn.reply.sentences
        self._errand.last_reply = tuple(said)
        for event in turn.reply.events:
            details: dict[str, Any] = dict(event)
            self._note(details.pop("type"), **details)
        right = turn.state.open[0].get(RIGHT_OFFICE) or (
            "yes" if turn.end and not self._brief.items else None
        )
        if right and self._route_is_good is None:
            self._route_is_good = right == "yes"
        if turn.end:
            self._heard.add("person")
        if turn.waits:
            self._setting = turn.waits
            self._is_new_person = turn.waits is Setting.HOLD
            self._enter(OutboundStage.HOLD)
        self._commands += [SaySentences(said)] * bool(said)
        self._commands += [turn.end] if turn.end else []
