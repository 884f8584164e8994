"""Slot filling for an interview: takes answers, corrections and confirmations from one reply."""

import re
from dataclasses import replace
from typing import Any

from clinicline.daemon.dialogue.flows.fields import settle
from clinicline.daemon.dialogue.state import Value
from clinicline.daemon.dialogue.turn import Turn
from clinicline.daemon.lang.templates import sentences
from clinicline.daemon.outbound import details
from clinicline.daemon.outbound.actions import Record
from clinicline.daemon.outbound.interview_state import (
    FROM_AN_EARLIER_CALL,
    InterviewPlan,
    InterviewState,
)
from clinicline.daemon.settings.content.outbound import RIGHT_OFFICE, Cues

RECAP = "recap"
_CONFIDENCE = 0.7
_SMALL_TALK = ("courtesy", "returning", "hello")


class DetailReader:
    """Writes into the turn's state. Afterwards, `is_progress` says whether the task moved on."""

    def __init__(self, turn: Turn, state: InterviewState, plan: InterviewPlan) -> None:
        self.is_progress = False
        self._turn = turn
        self._state = state
        self._plan = plan
        self._items = plan.items
        self._task = state.open[0]

    def take(self, cues: Cues, llm_answer: Record | None, *, asks_back: bool) -> bool:
        """True if this answers what was asked, or tells something new."""
        asking = self._state.asking
        name = self._state.asking.subject
        if cues.has("wrong_number", "wrong_desk"):
            self._record(RIGHT_OFFICE, "no", confirmed=cues.has("wrong_number"))
            return True
        if llm_answer and llm_answer.item == name:
            cues = self._plan.script.cues(llm_answer.words)
        answered = False
        if name == RECAP:
            answered = self._on_recap(cues)
        elif asking.name == "confirm" and name in self._task.fields:
            answered = self._on_read_back(name, cues)
        elif name in self._items and name not in self._task.fields:
            answered = self._on_question(name, cues, asks_back=asks_back)
        corrects = self._turn.said.means("correction") or cues.has("but")
        volunteered = self.take_volunteered(cues, name, corrects=corrects)
        return answered or volunteered

    def take_volunteered(self, cues: Cues, asked: str = "", *, corrects: bool = False) -> bool:
        """Take details that we did not ask for. Questions and "if" sentences are ignored."""
        told = (s for s in sentences(cues.text) if not re.search(r"(?i)\?$|^\W*if\b", s))
        cues = self._plan.script.cues(" ".join(told))
        took = False
        for name, item in self._items.items():
            answer = self._task.fields.get(name)
            is_open = (
                not answer
                or corrects
                or (answer.line == FROM_AN_EARLIER_CALL and not answer.confirmed)
            )
            if name in (asked, RIGHT_OFFICE) or name not in self._plan.wanted(self._task):
                continue
            value = self._parse(name, cues, asked=False) if is_open else None
            # Only an answer to its own question may end the call.
            if value and value not in item.ends and value != self._task.get(name):
                self._record(name, value)
                took = True
        return took

    @property
    def to_recap(self) -> list[str]:
        """The items that are still to be confirmed together, at the end."""
        fields = self._task.fields
        return [
            name
            for name in self._plan.wanted(self._task)
            if name in fields and not fields[name].confirmed and self._items[name].recap
        ]

    def _record(self, name: str, value: str, *, confirmed: bool = False) -> None:
        self._task.fields[name] = Value(value, _CONFIDENCE, self._state.lines, confirmed)
        self._turn.event("recorded", item=name)
        self.is_progress = True

    def _parse(self, name: str, cues: Cues, *, asked: bool) -> str | None:
        state = self._state
        item = self._items[name]
        today = self._turn.now.date()
        value = details.parse(
            name, item, cues, today, asked=asked, names=state.names, refused=state.refused
        )
        return None if value in state.refused else value

    def _is_plain_yes(self, cues: Cues) -> bool:
        """The words must bear the encoder out, because a yes confirms or discloses something."""
        said = self._turn.said
        if not said.agrees or cues.has("says_no", "doubt", "but"):
            return False
        if not cues.words:
            # A hum has no words, and "mm-mm" is a no.
            return "mhm" in "".join(filter(str.isalpha, cues.text.lower()))
        numbers = sum(word.text.isdigit() for word in cues.words)
        only_assents = cues.words_outside("assent", "says_yes") == numbers < len(cues.words)
        is_emphatic = cues.has("confirms") or (cues.has("says_yes") and said.answers_plainly)
        return is_emphatic or only_assents

    def _agreement(self, cues: Cues, *, is_echoed: bool = False) -> bool | None:
        """Whether they agree with a read-back, or None if that is unclear.

        A yes counts only if it is plain: "Okay, so that's 0178 at the end" is not one. With
        `is_echoed`, any numbers in the reply are our own value, repeated.
        """
        said = self._turn.said
        if said.agrees is False:
            return False
        if self._state.was_cut_off:
            return None
        if cues.words and not cues.words_outside("confirms") and not cues.text.endswith("?"):
            return True
        opening, *rest = (
            replace(said, text=part) for part in re.split(r"(?<=[.?!,])\s", said.text)
        )
        hesitates = cues.has("hold_on") or said.means("repeat", "correction")
        if hesitates or opening.text.endswith("?") or not self._is_plain_yes(cues):
            return None
        is_emphatic = cues.has("says_yes", "confirms")
        has_numbers = any(len(part.digits) > 1 for part in (opening, *rest))
        is_other_detail = cues.has(
            *(f"topic.{n}" for n in self._items if n not in self._task.fields)
        )
        if has_numbers and not (is_echoed or (is_other_detail and is_emphatic)):
            return None
        return True

    def _on_read_back(self, name: str, cues: Cues) -> bool:
        state = self._state
        answer = self._task.fields[name]
        if self._turn.said.agrees is False:
            state.refused.append(answer.value)
            state.disputed.add(name)
        other = self._parse(name, cues, asked=True)
        agrees = self._agreement(cues, is_echoed=other == answer.value)
        tries = state.tries.get(name, 0) + 1
        if tries >= self._items[name].tries and other not in (None, answer.value):
            other = None
            agrees = False
        value: Value[Any] | None = Value(other, _CONFIDENCE, state.lines) if other else None
        self.is_progress = settle(self._task, name, value, agrees=agrees)
        state.tries[name] = tries if self.is_progress else tries - 1
        return self.is_progress

    def _on_recap(self, cues: Cues) -> bool:
        fields = self._task.fields
        names = self.to_recap
        is_yes = bool(self._agreement(cues, is_echoed=True))
        heard = {n: self._parse(n, cues, asked=not (is_yes or self._items[n].ends)) for n in names}
        changes = {name: v for name, v in heard.items() if v and v != fields[name].value}
        agrees = self._agreement(cues, is_echoed=any(heard.values()))
        for name, value in changes.items():
            self._record(name, value)
        if agrees and not changes:
            fields |= {name: fields[name].as_confirmed() for name in names}
        elif agrees is False and not changes:
            for name in names:
                del fields[name]
        is_answered = bool(changes) or agrees is not None
        if is_answered:
            self._state.recaps += 1
        return is_answered

    def _on_right_office(self, cues: Cues, *, asks_back: bool) -> None:
        said = self._turn.said
        chosen = self._parse(RIGHT_OFFICE, cues, asked=True)
        is_named = bool(self._plan.assignment.office)
        is_passed_on = cues.has("transfer")
        is_plain = self._is_plain_yes(cues)
        # They may name another desk while they agree, or while they ask for the patient.
        is_another = not is_plain and self._plan.scorer.is_another_desk(cues.text) and not asks_back
        # "No problem" only begins like one.
        is_set_apart = all(word.follows for word in cues.words[1:2])
        opens_with_no = is_set_apart and any(match.start == 0 for match in cues.of("says_no"))
        if said.agrees is False or opens_with_no or chosen == "no" or is_another:
            self._record(RIGHT_OFFICE, "no")
        elif (is_plain or chosen) and not is_passed_on:
            self._record(RIGHT_OFFICE, "yes", confirmed=True)
        # Asking for the patient implies a yes, unless they say that they are another office.
        elif (asks_back or said.agrees) and not (is_passed_on or is_named or cues.has("elsewhere")):
            self._record(RIGHT_OFFICE, "yes")

    def _on_question(self, name: str, cues: Cues, *, asks_back: bool) -> bool:
        item = self._items[name]
        agrees = self._turn.said.agrees
        state = self._state
        is_free_text = item.kind in ("text", "name")
        if name == RIGHT_OFFICE:
            self._on_right_office(cues, asks_back=asks_back)
            return name in self._task.fields
        is_no_answer = cues.text.endswith("?") or cues.has("cannot_help", "who_is_this")
        if (asks_back and item.kind == "yes_no") or (is_free_text and (asks_back or is_no_answer)):
            return False
        is_away = self._plan.script.cues(sentences(cues.text)[-1]).has("hold_on", "transfer")
        is_aside = (
            is_away
            or cues.has("does_not_know", "invitation")
            or not cues.words_outside(*_SMALL_TALK)
        )
        value = self._parse(name, cues, asked=not (is_free_text and is_aside))
        if not value and cues.has("does_not_know"):
            state.given_up.append(name)
            return True
        if item.kind == "yes_no" and not value and agrees is not None and not is_away:
            is_direct = state.asking.text == self._plan.question(item.ask)
            is_plain = not agrees or self._agreement(cues)
            if is_direct and is_plain:
                value = "yes" if agrees else "no"
        if item.kind == "name" and not value and cues.has("myself"):
            value = state.person
        if value:
            self._record(name, value)
        return bool(value)
