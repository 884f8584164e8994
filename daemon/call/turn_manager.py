"""Turn-taking: decides when the caller's turn is over, runs the dialogue on it, and replies.

A reply is drafted at each pause, and is spoken and committed only once the turn is final. A typed
line, or an answer by keypad, is final at once. Nothing here waits.
"""

import math
from collections.abc import Callable

from clinicline.daemon.call import farewell
from clinicline.daemon.call.call_log import CallLog
from clinicline.daemon.call.caller_speech import CallerInput
from clinicline.daemon.call.context import AssistantServices, CallContext
from clinicline.daemon.call.draft import DraftTurn
from clinicline.daemon.call.playout import Playout
from clinicline.daemon.call.reply_speaker import ReplySpeaker
from clinicline.daemon.call.silence import SilenceTimer, Unanswered
from clinicline.daemon.dialogue import endpointing, keypad, manager
from clinicline.daemon.dialogue.jobs import Steps
from clinicline.daemon.dialogue.nlg.summary import summary
from clinicline.daemon.dialogue.nlu.asr_prompts import steer_for
from clinicline.daemon.dialogue.nlu.evidence import in_order_of_sense
from clinicline.daemon.dialogue.nlu.utterance import Utterance
from clinicline.daemon.dialogue.reception import Ending, Situation
from clinicline.daemon.dialogue.state import CallState
from clinicline.daemon.dialogue.turn import Heard, Reply, Turn
from clinicline.daemon.metrics import line_metrics
from clinicline.daemon.speech.turns import Readings
from clinicline.models.hypothesis import Hypothesis
from clinicline.models.turn_labels import REQUESTS

_INTERRUPTS_S = 0.06
_FALSE_STARTS = 3
_ECHO_LEAKS_S = 0.6
_RESUMES_S = 0.7
_LONGEST_TURN_S = 90
_LANGUAGE_LINES = 2


class TurnManager:
    def __init__(
        self,
        playout: Playout,
        speech: CallerInput,
        log: CallLog,
        context: CallContext,
        services: AssistantServices,
    ) -> None:
        self._playout = playout
        self._stream = speech.stream
        self._is_typed = speech.is_typed
        self._log = log
        self._monitor = speech.monitor
        self._snapshot = context.snapshot
        self._services = services
        self._speaker = ReplySpeaker(playout, log, context.snapshot)
        self._silence = SilenceTimer(context.snapshot)
        self._keys = keypad.KeyedAnswer()
        self._draft: DraftTurn | None = None
        self._readings: Readings | None = None
        self._patience_s = 0.0
        self._was_cut_off = False
        self._next_turn = 0
        self._now = 0.0
        self._answered_until = -math.inf
        self._undo: tuple[CallState, int] | None = None
        self._closing: Reply | None = None
        self._begun = False
        self._has_beeped = False
        self._has_reopened = False
        self._false_starts = 0
        self._replied_at = -math.inf

    @property
    def state(self) -> CallState:
        return self._log.state

    def is_busy(self, now: float) -> bool:
        """True while a reply is being prepared or spoken, or has yet to end the dialogue."""
        return bool(self._draft or self._closing) or self._playout.is_speaking(now)

    def on_key(self, key: str, now: float) -> None:
        self._keys.press(key, now)
        self._playout.pause(now)

    def resume(self, now: float) -> None:
        """Time on hold is not the caller's silence, and they have heard nothing of a reply."""
        self._silence.quiet_since = now
        if self._playout.is_speaking(now):
            self._playout.pause(now)

    def _adopt(self, state: CallState) -> None:
        self._log.state = state
        who = state.identity
        drugs = [drug.name for drug in who.patient.medications] if who.verified else ()
        self._stream.backlog.steer = steer_for(state.asking, self._snapshot, drugs)

    def _begin_turn(self, steps: Callable[[Turn], Steps[None]], now: float) -> DraftTurn:
        self._drop_draft()
        settings = self._snapshot.settings
        local = self._log.local_time(now)
        events = self._log.inbox.events.values()
        turn = Turn(self.state, self._services.language, settings, local, events)
        self._draft = DraftTurn(turn, steps(turn), self._services.ask)
        return self._draft

    def _drop_draft(self) -> None:
        if self._draft:
            self._draft.drop()
        self._draft = None
        self._readings = None

    def _answer_now(self, heard: Heard, now: float) -> None:
        self._note_what_was_heard(now)
        self._undo = None
        self._finalise(self._begin_turn(lambda turn: manager.hear(turn, heard), now), now)

    def _answer_by_key(self, answer: str, now: float) -> None:
        self._answer_now(Heard.exactly(answer, typed=True, frame=keypad.frame_of(answer)), now)

    def unanswered_words(self) -> str:
        turns = self._stream.callers_turns[self._next_turn :]
        return " ".join(turn.text for turn in turns).strip()

    def suspend(self, now: float) -> None:
        """Triage, or a transfer, has taken the floor."""
        if self._draft and self._draft.is_writing:
            state = self._draft.turn.state
            number = state.task.number if state.task else state.tasks_begun
            note = summary(state, "write_unknown", state.task) | {"to": "staff"}
            self._log.hand_off(note, number)
            self.state.open = [task for task in self.state.open if task.number != number]
        self._drop_draft()
        self._playout.stop(now, cut=False)
        self._stream.backlog.steer = None
        self._undo = None
        self._closing = None
        self._begun = True

    def after_a_no(self, interrupted: str, now: float) -> None:
        self.state.outcome = None
        latest = self._stream.callers_turns[self._next_turn :][1:][-1:]
        answer = " ".join(turn.text for turn in latest)
        if text := manager.around_a_no(interrupted, answer):
            self._answer_now(Heard.exactly(text, typed=self._is_typed), now)
        else:
            self._finalise(self._begin_turn(manager.carry_on, now), now)

    def nobody_answered(self, now: float) -> None:
        self._finalise(
            self._begin_turn(lambda t: manager.carry_on(t, nobody_answered=True), now), now
        )

    def on_beep(self, now: float) -> None:
        """A machine has only now begun to record, so its message starts afresh."""
        placed = self.state.placed
        if (
            placed
            and placed.is_unverified
            and placed.result in ("", "voicemail")
            and not self._has_beeped
        ):
            self._has_beeped = True
            self._closing = None
            self.state.outcome = None
            self._go_on_alone(now, beeped=True)

    def _go_on_alone(self, now: float, *, beeped: bool = False) -> None:
        self._undo = None
        self._finalise(
            self._begin_turn(lambda t: manager.with_no_answer(t, beeped=beeped), now), now
        )

    def step(self, seen: Situation, now: float) -> Ending | Reply | None:
        """A reply is returned only if it ends the dialogue."""
        playout = self._playout
        self._now = now
        if not self._begun:
            self._begun = True
            self._silence.quiet_since = now
            self._adopt(self.state)
            if not self.state.placed:
                self.state.greeting = self._snapshot.phrases.greeting
                self._speaker.greet(self.state.greeting, now)
        if playout.has_stalled(now):
            return Ending.NO_VOICE
        if self._closing:
            return self._close(self._closing, seen, now)
        ending = None if self._draft and self._draft.is_final else self._listen(seen, now)
        if self._draft:
            self._work(self._draft, now)
        playout.tick(now)
        if playout.is_speaking(now) or self._draft or self._keys.keys:
            self._silence.quiet_since = now
        return ending

    def _close(self, reply: Reply, seen: Situation, now: float) -> Reply | None:
        if self._playout.paused and not self._keys.keys:
            self._playout.resume(now)
        self._playout.tick(now)
        if is_speaking := self._playout.is_speaking(now):
            self._silence.quiet_since = now
        if reply.transfer:
            return None if is_speaking and reply.transfer[0] == "staff" else reply
        keys = self._keys.keys
        self._keys.keys = ""
        if request := farewell.keyed_request(keys, self.state):
            self._closing = None
            self.state.outcome = None
            self._answer_by_key(request, now)
            return None
        if is_speaking:
            return None
        placed = self.state.placed
        is_a_machine = placed and placed.result == "voicemail"
        has_time = now - self._silence.quiet_since < farewell.HEARS_OUT_S
        if has_time and not is_a_machine and farewell.is_anyone_talking(self._stream, now):
            return None
        if placed or seen.last_voice <= self._answered_until:
            return reply
        # Once only, or a television would keep the call up.
        if self._has_reopened or not farewell.wants_more(self._read(self.unanswered_words())):
            return reply
        self._has_reopened = True
        self._closing = None
        self.state.outcome = None
        return None

    def _read(self, text: str, probability: float = 1) -> Utterance:
        today = self._log.local_time(self._now).date()
        return Utterance(
            text, today, self._services.language, self.state.asking.context, probability
        )

    def _listen(self, seen: Situation, now: float) -> Ending | None:
        state = self.state
        playout = self._playout
        if self._keys.keys:
            answer = self._keys.take(state.asking.kind, now, we_rang=bool(state.placed))
            if isinstance(answer, Ending):
                return answer
            if answer:
                self._answer_by_key(answer, now)
            return None
        if seen.language != "en" and state.lines < _LANGUAGE_LINES and not state.open:
            return Ending.OTHER_LANGUAGE
        if seen.last_voice <= self._answered_until:
            # A "Hi" is often followed by the request.
            if playout.paused and now - seen.last_voice > _RESUMES_S:
                playout.resume(now)
            return self._on_silence(seen, now)
        if self._is_typed:
            self._answer_now(Heard.exactly(self.unanswered_words(), typed=True), now)
            return None
        talking = seen.voiced_s >= _INTERRUPTS_S and self._false_starts < _FALSE_STARTS
        if talking and playout.is_speaking(now):
            playout.pause(now)
        if self._undo and self._had_only_paused():
            # The whole answer is heard afresh, and is not cut off a second time.
            earlier, self._next_turn = self._undo
            self._undo = None
            self._adopt(earlier)
            self._was_cut_off = True
            self._speaker.retract(now)
        self._on_speech(seen, now)
        return None

    def _had_only_paused(self) -> bool:
        later = self._stream.callers_turns[self._next_turn :]
        return endpointing.had_only_paused(later, self._replied_at)

    def _on_speech(self, seen: Situation, now: float) -> None:
        playout = self._playout
        stream = self._stream
        turns = stream.callers_turns[self._next_turn :] or stream.callers_turns[-1:]
        quiet_s = now - seen.last_voice
        overlong = bool(turns) and now - turns[0].began > _LONGEST_TURN_S
        if not (readings := stream.readings(turns, even_if_partial=overlong)):
            self._drop_draft()
            if playout.paused and quiet_s > _RESUMES_S and not self.unanswered_words():
                playout.resume(now)
            return
        is_overdue = quiet_s >= endpointing.patience_for_better_words(self.state.asking)
        if not (readings.is_final or overlong or is_overdue):
            # A draft from triage's words would take the processor from the pass that replaces it.
            self._drop_draft()
            return
        hypotheses = readings.hypotheses or (Hypothesis("", 1),)
        if readings != self._readings:
            said = [self._read(each.text, each.probability) for each in hypotheses]
            heard = in_order_of_sense(said, self.state.asking)
            meant = readings.hypotheses or any(turn.is_garbled for turn in turns)
            if not meant or self._is_no_answer(heard[0], seen, now):
                self._drop_draft()
                self._false_starts += playout.paused
                self._take_as_heard(seen.last_voice)
                return
            self._patience_s = max(
                endpointing.patience(self.state.asking, heard, readings.finished),
                endpointing.least_pause(self.state.placed, was_cut_off=self._was_cut_off),
            )
            self._note_what_was_heard(now)
            self._begin_turn(lambda turn: manager.hear(turn, Heard(hypotheses)), now).advance()
            self._readings = readings
        if not (draft := self._draft) or self._monitor.is_deciding:
            return
        draft.advance()
        wait_s = self._patience_s
        if not draft.can_be_undone:
            wait_s = max(wait_s, endpointing.patience_before_acting(self.state.asking))
        if draft.turn.state.misses > self.state.misses:
            # What made no sense may be only the start of something.
            wait_s = max(wait_s, endpointing.MAY_GO_ON_S)
        if overlong or (quiet_s >= wait_s and draft.knows_its_effects(quiet_s)):
            self._undo = self.state, self._next_turn
            line_metrics.STAGE_SECONDS.labels("end_of_turn").observe(quiet_s)
            self._finalise(draft, now)

    def _is_no_answer(self, said: Utterance, seen: Situation, now: float) -> bool:
        """An "okay" or a "hello" over the assistant, or a scrap of its echo."""
        playout = self._playout
        asking = self.state.asking
        at_question = playout.is_at_the_question
        listening = endpointing.is_only_listening(asking, said, heard_the_question=at_question)
        if listening and (playout.paused or playout.is_speaking(now)):
            return True
        if self._was_cut_off:
            return False
        # The greeting's own "911" comes back as a number, which answers no open question.
        number = said.digits and asking.kind != "intent"
        has_meaning = said.answer != "none" or said.means(*REQUESTS, "repeat", "slower", "wait")
        scrap = said.word_count <= 2 and not (has_meaning or number)
        return scrap and seen.last_voice - seen.last_echo < _ECHO_LEAKS_S

    def _note_what_was_heard(self, now: float) -> None:
        if self._playout.is_speaking(now):
            self._playout.pause(now)
        if (heard := self._playout.sentences_heard) is not None:
            self.state.sentences_heard = min(max(0, heard), self.state.sentences_heard)

    def _take_as_heard(self, until: float) -> None:
        self._next_turn = len(self._stream.callers_turns)
        self._answered_until = until
        self._undo = None
        self._stream.end_turn()

    def _finalise(self, draft: DraftTurn, now: float) -> None:
        if self._playout.paused and self.state.last_reply:
            self._log.note("interrupted", now, sentences_heard=self.state.sentences_heard)
        draft.is_final = True
        self._playout.stop(now)
        self._next_turn = len(self._stream.callers_turns)
        self._answered_until = self._stream.last_voice
        self._silence.has_prompted = False
        self._false_starts = 0
        self._was_cut_off = False
        self._replied_at = now

    def _work(self, draft: DraftTurn, now: float) -> None:
        draft.advance()
        if draft.is_final and draft.had_effects:
            self._end_turn_if_quiet()
        self._speaker.speak(draft, now)
        if draft.is_final and draft.is_ready:
            self._commit(draft, now)

    def _commit(self, draft: DraftTurn, now: float) -> None:
        state = draft.turn.state
        reply = draft.turn.reply
        self._draft = None
        self._readings = None
        self._adopt(state)
        self._speaker.log(draft, now)
        if draft.had_effects or reply.requests or state.outcome or not self._undo:
            self._undo = None
            self._end_turn_if_quiet()
        self._closing = reply if state.outcome else None

    def _end_turn_if_quiet(self) -> None:
        if self._stream.last_voice <= self._answered_until:
            self._stream.end_turn()

    def _on_silence(self, seen: Situation, now: float) -> Ending | None:
        match self._silence.step(self.state, seen, now):
            case Ending() as ending:
                return ending
            case Unanswered.GO_ON_ALONE:
                self._go_on_alone(now)
            case Unanswered.TAKE_AS_NO:
                self._answer_by_key("no", now)
                self._silence.has_prompted = True
            case list(prompt):
                self._speaker.say(prompt, now)
        return None
