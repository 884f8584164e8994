"""Talking to a person, on the front desk's turns: a task's items are its fields."""

from datetime import datetime

from clinicline.daemon.dialogue.flows import forms
from clinicline.daemon.dialogue.nlu.understanding import Utterance
from clinicline.daemon.dialogue.state import OPENING, Value
from clinicline.daemon.dialogue.turn import Turn
from clinicline.daemon.lang.templates import fill
from clinicline.daemon.outbound import details, disclosures
from clinicline.daemon.outbound.actions import End, Record
from clinicline.daemon.outbound.answers import RECAP, DetailReader
from clinicline.daemon.outbound.fact_requests import requests_in
from clinicline.daemon.outbound.interview_state import InterviewProgress, InterviewState
from clinicline.daemon.outbound.machine_detection import Setting, name_given
from clinicline.daemon.records.types import OutboundOutcome
from clinicline.daemon.settings.content.outbound import PATIENT_FACTS, RIGHT_OFFICE, Cues
from clinicline.daemon.triage.words import plain

TRANSFER = "transfer"
_MAX_IDLE_TURNS = 7
_MAX_MISSES = 5
_MAX_RECAPS = 3
_MAX_TRANSFERS = 3
_MAX_SILENCES = 3
_ENDS_WITHIN_WORDS = 9


class Interview(Turn):
    """One turn. Afterwards `end`, or `waits`, or else a question says what happens next."""

    state: InterviewProgress

    def __init__(self, errand: InterviewProgress, brief: InterviewState, now: datetime) -> None:
        super().__init__(errand, brief.language, brief.settings, now)
        self.end: End | None = None
        self.waits: Setting | None = None
        self.missed = False
        self._brief, self._items, self._task = brief, brief.items, self.state.open[0]
        self._answers = DetailReader(self, self.state, brief)

    def phrase(self, key: str, /, **values: str) -> str:
        return self._brief.phrase(key, **values)

    def greeted(self, cues: Cues) -> None:
        """By someone new."""
        state = self.state
        goal = self._brief.goal
        state.person = name_given(cues.text)
        state.asking = OPENING
        state.owed = []
        state.misses = state.silences = 0
        state.learn_names(cues.text)
        state.learn_names(self._brief.job.office)
        self.speak(self._brief.opening)
        if not self._items:
            self.end = End(OutboundOutcome.HANDED_TO_STAFF, "reached_a_person")
            return
        if not self._is_right_office or goal.is_another_desk(cues.text):
            self._task.fields.pop(RIGHT_OFFICE, None)
            state.tries.pop(RIGHT_OFFICE, None)
            if goal.is_the_office(cues.text) and goal.is_the_desk(cues.text):
                self._task.fields[RIGHT_OFFICE] = Value("yes", 0.7, state.lines + 1)
        self.hears(cues, is_greeting=True)

    def hears(self, cues: Cues, advice: Record | None = None, *, is_greeting: bool = False) -> None:
        state = self.state
        answers = self._answers
        state.lines = state.lines + 1
        state.silences = 0
        self.readings = [Utterance(cues.text, self.now.date(), self.language)]
        requests = requests_in(
            cues, self._brief, may_guess=not is_greeting, is_repeated=state.misses > 0
        )
        answered = not is_greeting and answers.take(cues, advice, asks_back=bool(requests))
        state.was_cut_off = False
        if self._is_refused(cues, is_helpful=answers.is_progress or bool(requests)):
            return
        if self._has_ended(cues) or self._is_put_on_hold(cues, answered=answered):
            return
        given_before = len(state.gave)
        gave = self._give(requests) | (
            not (is_greeting or "patient_name" in requests) and self._explain(cues)
        )
        has_moved_on = answers.is_progress or len(state.gave) > given_before
        state.idle_turns = 0 if has_moved_on else state.idle_turns + 1
        if state.idle_turns > _MAX_IDLE_TURNS:
            self.finish_up("no_progress")
        elif gave and not is_greeting and self._is_right_office:
            # They may want more, or time to look it up.
            self._step_back()
        elif "repeat" in self.said.cues and state.last_reply and not (answered or is_greeting):
            self.reply.sentences = list(state.last_reply)
        else:
            self._go_on(understood=answered or gave or is_greeting, cues=cues)

    def overhears(self, cues: Cues) -> None:
        """A recording may read out what a person would have told."""
        self.state.lines += 1
        self._answers.take_volunteered(cues)

    def meets_silence(self) -> None:
        self.state.silences += 1
        if self.state.silences > _MAX_SILENCES:
            self.finish_up("went_silent")
            return
        if self.state.silences > 1:
            self.say("anyone_there")
        self._ask_next()

    def finish_up(self, reason: str) -> None:
        self.say("goodbye")
        is_whole = self._brief.is_whole(self.state)
        self.end = (
            End(OutboundOutcome.COMPLETE) if is_whole else End(OutboundOutcome.INCOMPLETE, reason)
        )

    @property
    def _is_right_office(self) -> bool:
        return bool(self._task.get(RIGHT_OFFICE) == "yes")

    def _step_back(self) -> None:
        """An "okay" that comes later is no reply to an earlier read-back."""
        self.state.misses = 0
        if self.state.asking.name == "confirm":
            self.state.asking = OPENING

    def _is_refused(self, cues: Cues, *, is_helpful: bool) -> bool:
        """ "I can't give that out without a date of birth" is no refusal."""
        if cues.has("do_not_call"):
            self.say("refused")
            self.end = End(OutboundOutcome.REFUSED, "do_not_call")
        elif cues.has("wants_a_person"):
            self.say("connecting")
            self.end = End(OutboundOutcome.HANDED_TO_STAFF, "asked_for_a_person")
        elif cues.has("refusal") or (cues.has("will_not_say") and not is_helpful):
            self.say("refused")
            self.end = End(OutboundOutcome.REFUSED)
        return bool(self.end)

    def _give(self, requests: list[str]) -> bool:
        state = self.state
        job = self._brief.job
        gave = False
        waiting = list(dict.fromkeys([*state.owed, *requests]))
        state.owed = []
        for name, fact in self._brief.script.tasks.fact.items():
            if name not in waiting or name not in job.facts:
                continue
            if name in PATIENT_FACTS and not self._is_right_office:
                state.owed.append(name)
                continue
            self.speak(fill(fact.say, value=disclosures.spoken(name, job.facts[name])))
            self.event("gave", fact=name)
            gave = True
            state.gave += [name] * (name not in state.gave)
        if lacks := [name for name in waiting if name not in job.facts]:
            self.say("cannot_give")
        return gave or bool(lacks)

    def _explain(self, cues: Cues) -> bool:
        asks_who = cues.has("who_is_this") or plain(cues.text).endswith("who is this")
        if asks_who:
            self.say("who")
        if cues.has("what_about"):
            self.speak(self._brief.script.tasks.task[self._task.flow].purpose)
        return asks_who or cues.has("what_about")

    def _has_ended(self, cues: Cues) -> bool:
        state = self.state
        task = self._task
        if state.asking.subject == TRANSFER or task.get(RIGHT_OFFICE) == "no":
            if cues.has("transfer", "hold_on") or (
                state.asking.subject == TRANSFER and self.said.agrees
            ):
                self._hold(Setting.HOLD)
                return True
            is_open = state.asking.subject != TRANSFER or self.said.agrees is None
            if is_open and not cues.has("wrong_number", "cannot_help"):
                state.transfers += 1
                if state.transfers <= _MAX_TRANSFERS:
                    desk = self._brief.goal.transfer_to
                    self.ask(TRANSFER, "yes_no", TRANSFER, self.phrase("transfer_me", desk=desk))
                    return True
        for name, item in self._items.items():
            if outcome := item.ends.get(task.get(name)):
                self.say("wrong_office" if outcome is OutboundOutcome.WRONG_OFFICE else "goodbye")
                self.end = End(outcome, name)
                return True
        return False

    def _hold(self, setting: Setting) -> None:
        """They are often gone at once, so they get a reply only if they asked."""
        self.waits = setting
        self._step_back()
        if self.said.text.endswith("?"):
            self.say("will_hold")

    def _is_put_on_hold(self, cues: Cues, *, answered: bool) -> bool:
        """ "Let me check. Yes, she is" has already come back."""
        last = cues.last("hold_on")
        is_last = last >= 0 and len(cues.words) - last <= _ENDS_WITHIN_WORDS
        if cues.has("transfer"):
            self._hold(Setting.HOLD)
        elif is_last and not (answered and len(cues.words) - last > 3):
            since = self._brief.script.cues(cues.after(cues.of("hold_on")[-1]))
            if not requests_in(since, self._brief, may_guess=False):
                self._hold(Setting.AWAY)
        return bool(self.waits)

    def _go_on(self, *, understood: bool, cues: Cues) -> None:
        state = self.state
        name = self.state.asking.subject
        # After facts or a hold, "Okay, I have her here" only invites the question.
        was_a_question = cues.text.endswith("?") and not cues.has("returning", "invitation")
        self.missed = not understood and (was_a_question or "?" in "".join(state.last_reply))
        is_a_prompt = cues.has("greeting", "invitation") or len(cues.words) == cues.last("hello")
        self.missed = self.missed and not (is_a_prompt and self.said.agrees is None)
        state.misses = state.misses + 1 if self.missed else 0
        if state.misses >= _MAX_MISSES:
            self.say("connecting")
            self.end = End(OutboundOutcome.HANDED_TO_STAFF, "not_understood")
            return
        if self.missed:
            state.tries[name] = state.tries.get(name, 0) + 1
            state.recaps += name == RECAP
            self.say("not_caught")
        self._ask_next()

    def _ask_next(self) -> None:
        state = self.state
        task = self._task
        for name in self._brief.wanted(task):
            item = self._items[name]
            held = task.fields.get(name)
            spent = state.tries.get(name, 0) >= item.tries + bool(held)
            if spent or name in state.given_up:
                if name == RIGHT_OFFICE:
                    break
                # After one was refused, another that nobody agreed to is likely wrong too.
                if held and not held.confirmed and name in state.disputed:
                    del task.fields[name]
                continue
            has_named = any(fact in PATIENT_FACTS for fact in state.gave)
            if not held and item.ask_first and not has_named:
                self.ask(name, item.kind, name, self._brief.question(item.ask_first))
                return
            words = {
                "ask": self._brief.question(item.ask),
                "again": self._brief.question(item.again) if state.tries.get(name) else "",
            }
            value = details.spoken(item, held.value) if held else ""
            if forms.ask_about(self, task, name, item.model_copy(update=words), value):
                return
        if (names := self._answers.to_recap) and state.recaps < _MAX_RECAPS:
            items = ((self._items[name], task.get(name)) for name in names)
            parts = (fill(item.recap, value=details.spoken(item, value)) for item, value in items)
            self.confirm(RECAP, self.phrase("recap", details="; ".join(parts)))
        else:
            self.finish_up("not_told")
