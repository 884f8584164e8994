"""One turn of the conversation with a person at another office.

It builds on the inbound dialogue's `Turn` and forms: a task's items are the form's fields. It also
decides which identifiers to give out, and when the call is on hold, refused or over.
"""

from datetime import datetime

from clinicline.daemon.dialogue.flows import forms
from clinicline.daemon.dialogue.nlu.utterance import Utterance
from clinicline.daemon.dialogue.state import OPENING, Value
from clinicline.daemon.dialogue.turn import Turn
from clinicline.daemon.lang.templates import fill
from clinicline.daemon.outbound import details, disclosures
from clinicline.daemon.outbound.actions import End, EndReason, Record
from clinicline.daemon.outbound.answers import RECAP, DetailReader
from clinicline.daemon.outbound.fact_requests import requests_in
from clinicline.daemon.outbound.interview_state import InterviewPlan, InterviewState
from clinicline.daemon.outbound.machine_detection import FarEndState, name_given
from clinicline.daemon.records.types import OutboundOutcome
from clinicline.daemon.settings.content.outbound import PATIENT_FACTS, RIGHT_OFFICE, Cues
from clinicline.daemon.triage.words import plain
from clinicline.models.turn_labels import Context

TRANSFER = "transfer"
_MAX_IDLE_TURNS = 7
_MAX_MISSES = 5
_MAX_RECAPS = 3
_MAX_TRANSFERS = 3
_MAX_SILENCES = 3
_ENDS_WITHIN_WORDS = 9


class InterviewTurn(Turn):
    """Call one of the `on_` methods, and then read the reply and these attributes.

    `end` is set if the call is over, and `waits` if we have been put on hold. `missed` is true if
    their answer to our question was not understood.
    """

    state: InterviewState

    def __init__(self, state: InterviewState, plan: InterviewPlan, now: datetime) -> None:
        super().__init__(state, plan.language, plan.settings, now)
        self.end: End | None = None
        self.waits: FarEndState | None = None
        self.missed = False
        self._plan = plan
        self._items = plan.items
        self._task = self.state.open[0]
        self._reader = DetailReader(self, self.state, plan)

    def phrase(self, key: str, /, **values: str) -> str:
        return self._plan.phrase(key, **values)

    def on_greeting(self, cues: Cues) -> None:
        """Someone new has come on the line."""
        state = self.state
        scorer = self._plan.scorer
        state.person = name_given(cues.text)
        state.asking = OPENING
        state.owed = []
        state.misses = 0
        state.silences = 0
        state.learn_names(cues.text)
        state.learn_names(self._plan.assignment.office)
        self.speak(self._plan.opening)
        if not self._items:
            self.end = End(OutboundOutcome.HANDED_TO_STAFF, EndReason.REACHED_A_PERSON)
            return
        if not self._is_right_office or scorer.is_another_desk(cues.text):
            self._task.fields.pop(RIGHT_OFFICE, None)
            state.tries.pop(RIGHT_OFFICE, None)
            if scorer.is_the_office(cues.text) and scorer.is_the_desk(cues.text):
                self._task.fields[RIGHT_OFFICE] = Value("yes", 0.7, state.lines + 1)
        self.on_speech(cues, is_greeting=True)

    def on_speech(
        self, cues: Cues, llm_answer: Record | None = None, *, is_greeting: bool = False
    ) -> None:
        state = self.state
        reader = self._reader
        state.lines += 1
        state.silences = 0
        self.readings = [Utterance(cues.text, self.now.date(), self.language, Context.CONFIRM)]
        requests = requests_in(
            cues, self._plan, may_guess=not is_greeting, is_repeated=state.misses > 0
        )
        answered = not is_greeting and reader.take(cues, llm_answer, asks_back=bool(requests))
        state.was_cut_off = False
        if self._is_refused(cues, is_helpful=reader.is_progress or bool(requests)):
            return
        if self._seeks_a_transfer(cues) or self._has_a_final_answer():
            return
        if self._is_put_on_hold(cues, answered=answered):
            return
        given_before = len(state.gave)
        gave = self._give_facts(requests)
        if not (is_greeting or "patient_name" in requests) and self._explain(cues):
            gave = True
        has_moved_on = reader.is_progress or len(state.gave) > given_before
        state.idle_turns = 0 if has_moved_on else state.idle_turns + 1
        if state.idle_turns > _MAX_IDLE_TURNS:
            self._say_goodbye(EndReason.NO_PROGRESS)
        elif gave and not is_greeting and self._is_right_office:
            # They may want more, or time to look it up.
            self._drop_read_back()
        elif self.said.means("repeat") and state.last_reply and not (answered or is_greeting):
            self.reply.sentences = list(state.last_reply)
        else:
            self._ask_again_or_next(understood=answered or gave or is_greeting, cues=cues)

    def on_recording(self, cues: Cues) -> None:
        """A recording may read out what a person would have told."""
        self.state.lines += 1
        self._reader.take_volunteered(cues)

    def on_silence(self) -> None:
        self.state.silences += 1
        if self.state.silences > _MAX_SILENCES:
            self._say_goodbye(EndReason.WENT_SILENT)
            return
        if self.state.silences > 1:
            self.say("anyone_there")
        self._ask_next()

    def _say_goodbye(self, reason: EndReason) -> None:
        self.say("goodbye")
        if self._plan.is_complete(self.state):
            self.end = End(OutboundOutcome.COMPLETE)
        else:
            self.end = End(OutboundOutcome.INCOMPLETE, reason)

    @property
    def _is_right_office(self) -> bool:
        return bool(self._task.get(RIGHT_OFFICE) == "yes")

    def _drop_read_back(self) -> None:
        """Drop any read-back in progress, so that a later "okay" does not confirm it."""
        self.state.misses = 0
        if self.state.asking.name == "confirm":
            self.state.asking = OPENING

    def _is_refused(self, cues: Cues, *, is_helpful: bool) -> bool:
        """A reply that also helps or asks for something, such as a birth date, is no refusal."""
        if cues.has("do_not_call"):
            self.say("refused")
            self.end = End(OutboundOutcome.REFUSED, EndReason.DO_NOT_CALL)
        elif cues.has("wants_a_person"):
            self.say("connecting")
            self.end = End(OutboundOutcome.HANDED_TO_STAFF, EndReason.ASKED_FOR_A_PERSON)
        elif cues.has("refusal") or (cues.has("will_not_say") and not is_helpful):
            self.say("refused")
            self.end = End(OutboundOutcome.REFUSED)
        return bool(self.end)

    def _give_facts(self, requests: list[str]) -> bool:
        """Answer their requests for facts. A patient's facts wait for the right office."""
        state = self.state
        assignment = self._plan.assignment
        gave = False
        waiting = list(dict.fromkeys([*state.owed, *requests]))
        state.owed = []
        for name, fact in self._plan.script.tasks.fact.items():
            if name not in waiting or name not in assignment.facts:
                continue
            if name in PATIENT_FACTS and not self._is_right_office:
                state.owed.append(name)
                continue
            self.speak(fill(fact.say, value=disclosures.spoken(name, assignment.facts[name])))
            self.event("gave", fact=name)
            gave = True
            if name not in state.gave:
                state.gave.append(name)
        if unavailable := [name for name in waiting if name not in assignment.facts]:
            self.say("cannot_give")
        return gave or bool(unavailable)

    def _explain(self, cues: Cues) -> bool:
        """Say who we are or why we are calling, if they asked."""
        asks_who = cues.has("who_is_this") or plain(cues.text).endswith("who is this")
        if asks_who:
            self.say("who")
        if cues.has("what_about"):
            self.speak(self._plan.script.tasks.task[self._task.flow].purpose)
        return asks_who or cues.has("what_about")

    def _seeks_a_transfer(self, cues: Cues) -> bool:
        """At the wrong desk, ask to be transferred, or hold if they are transferring us."""
        state = self.state
        has_asked = state.asking.subject == TRANSFER
        if not (has_asked or self._task.get(RIGHT_OFFICE) == "no"):
            return False
        if cues.has("transfer", "hold_on") or (has_asked and self.said.agrees):
            self._hold(FarEndState.HOLD)
            return True
        has_declined = has_asked and self.said.agrees is not None
        if has_declined or cues.has("wrong_number", "cannot_help"):
            return False
        state.transfers += 1
        if state.transfers > _MAX_TRANSFERS:
            return False
        desk = self._plan.scorer.transfer_to
        self.ask(TRANSFER, "yes_no", TRANSFER, self.phrase("transfer_me", desk=desk))
        return True

    def _has_a_final_answer(self) -> bool:
        """Some answers end the call, such as that they do not have the patient."""
        for name, item in self._items.items():
            if outcome := item.ends.get(self._task.get(name)):
                self.say("wrong_office" if outcome is OutboundOutcome.WRONG_OFFICE else "goodbye")
                self.end = End(outcome, name)
                return True
        return False

    def _hold(self, far_end: FarEndState) -> None:
        """They often leave the line at once, so we reply only if they asked a question."""
        self.waits = far_end
        self._drop_read_back()
        if self.said.text.endswith("?"):
            self.say("will_hold")

    def _is_put_on_hold(self, cues: Cues, *, answered: bool) -> bool:
        """Only if they end by asking us to wait: "Let me check. Yes, she is" is an answer."""
        last = cues.last("hold_on")
        is_last = last >= 0 and len(cues.words) - last <= _ENDS_WITHIN_WORDS
        if cues.has("transfer"):
            self._hold(FarEndState.HOLD)
        elif is_last and not (answered and len(cues.words) - last > 3):
            since = self._plan.script.cues(cues.after(cues.of("hold_on")[-1]))
            if not requests_in(since, self._plan, may_guess=False):
                self._hold(FarEndState.STEPPED_AWAY)
        return bool(self.waits)

    def _ask_again_or_next(self, *, understood: bool, cues: Cues) -> None:
        state = self.state
        name = self.state.asking.subject
        # After facts or a hold, "Okay, I have her here" only invites the question.
        was_a_question = cues.text.endswith("?") and not cues.has("returning", "invitation")
        needed_an_answer = was_a_question or "?" in "".join(state.last_reply)
        is_a_prompt = cues.has("greeting", "invitation") or len(cues.words) == cues.last("hello")
        only_invites = is_a_prompt and self.said.agrees is None
        self.missed = needed_an_answer and not (understood or only_invites)
        state.misses = state.misses + 1 if self.missed else 0
        if state.misses >= _MAX_MISSES:
            self.say("connecting")
            self.end = End(OutboundOutcome.HANDED_TO_STAFF, EndReason.NOT_UNDERSTOOD)
            return
        if self.missed:
            state.tries[name] = state.tries.get(name, 0) + 1
            if name == RECAP:
                state.recaps += 1
            self.say("not_caught")
        self._ask_next()

    def _ask_next(self) -> None:
        state = self.state
        task = self._task
        for name in self._plan.wanted(task):
            item = self._items[name]
            answer = task.fields.get(name)
            allowed_tries = item.tries + 1 if answer else item.tries
            if state.tries.get(name, 0) >= allowed_tries or name in state.given_up:
                if name == RIGHT_OFFICE:
                    break
                # Once one value has been denied, another that nobody confirmed is likely wrong too.
                if answer and not answer.confirmed and name in state.disputed:
                    del task.fields[name]
                continue
            has_named = any(fact in PATIENT_FACTS for fact in state.gave)
            if not answer and item.ask_first and not has_named:
                self.ask(name, item.kind, name, self._plan.question(item.ask_first))
                return
            words = {
                "ask": self._plan.question(item.ask),
                "again": self._plan.question(item.again) if state.tries.get(name) else "",
            }
            value = details.spoken(item, answer.value) if answer else ""
            if forms.ask_about(self, task, name, item.model_copy(update=words), value):
                return
        if (names := self._reader.to_recap) and state.recaps < _MAX_RECAPS:
            items = ((self._items[name], task.get(name)) for name in names)
            parts = (fill(item.recap, value=details.spoken(item, value)) for item, value in items)
            self.confirm(RECAP, self.phrase("recap", details="; ".join(parts)))
        else:
            self._say_goodbye(EndReason.NOT_TOLD)
