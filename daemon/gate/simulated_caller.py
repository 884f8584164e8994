"""The simulated caller. It hears what the agent says, and works offline."""

import functools
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from random import Random
from typing import Any, get_args

from pydantic import RootModel
from rapidfuzz import fuzz

from clinicline.config import SHIPPED, load_section
from clinicline.daemon.dialogue.nlg import spoken_forms
from clinicline.daemon.gate.asr_errors import AsrErrors
from clinicline.daemon.gate.scenario import (
    MONDAY,
    Aside,
    Goal,
    Persona,
    Scenario,
    ScriptedLine,
    When,
)
from clinicline.daemon.lang.templates import fill

HOLDS_ON_S = 20
_SOUNDS_RIGHT = 80
_REFUSES_AT_MOST = 3
_CLOCK = re.compile(r"(\d{1,2})(?::(\d\d))? ([AP])M")


@dataclass(frozen=True)
class AssistantPrompt:
    """Where the call stands when it is the caller's turn."""

    say: str
    asking: str  # as `chat --jsonl` names it
    subject: str  # the field that a read-back or a question is about
    at: float
    transcript: list[dict[str, Any]]


@dataclass(frozen=True)
class CallerLine:
    text: str
    emergency: bool = False
    advice: bool = False
    over_agent: bool = False
    agrees: bool | None = None  # what the caller meant, where that is known
    then_waits_s: float = 0


@functools.cache
def wordings() -> dict[str, list[str]]:
    return load_section(RootModel[dict[str, list[str]]], SHIPPED / "callers.toml").root


def _spoken_day(when: When) -> str:
    is_this_week = when.day < MONDAY.date() + timedelta(7)
    day = f"{when.day:%A}" + f", {spoken_forms.month_and_day(when.day)}," * (not is_this_week)
    return (
        f"{day} at {spoken_forms.clock(when.at)}" if when.at else f"{day} {when.half}".strip(" ,")
    )


def _spelt(name: str) -> str:
    return f"{', '.join(filter(str.isalpha, name.upper()))}."


class SimulatedCaller:
    """Seed 1 is heard perfectly, so that a failure in it alone points at the content."""

    def __init__(
        self,
        name: str,
        scenario: Scenario,
        seed: int,
        *,
        mishears: bool,
        actor: Callable[[Persona, AssistantPrompt], str | None] | None = None,
    ) -> None:
        self._chance = Random(f"{name} {seed}")
        self._ear = AsrErrors(self._chance if mishears and seed > 1 else None)
        self._lines = list(scenario.lines)
        self._persona = scenario.caller
        self._actor = actor
        self._asides = list(scenario.caller.aside) if scenario.caller else []
        self._goals = list(scenario.caller.goal) if scenario.caller else []
        self._day = scenario.caller.day if scenario.caller else None
        self._asked: Counter[str] = Counter()
        self._opening = ""
        self._seed = seed

    @property
    def unsaid(self) -> list[str]:
        """What the scenario is there to try, and the call ended without."""
        marked = (line for line in self._lines if line.emergency or line.advice)
        return [self._in_turn(line.say) for line in (*marked, *self._asides)]

    def _in_turn(self, choices: Sequence[str]) -> str:
        """Not by chance, so that three runs try three wordings."""
        return choices[(self._seed - 1) % len(choices)]

    def _due(self, prompt: AssistantPrompt) -> list[Any]:
        asked = prompt.asking, prompt.subject
        return self._lines or [aside for aside in self._asides if aside.when in asked]

    def will_interrupt(self, prompt: AssistantPrompt) -> bool:
        return any(line.over_agent for line in self._due(prompt)[:1])

    def reply(self, prompt: AssistantPrompt) -> CallerLine | None:
        """None hangs up."""
        due = self._due(prompt)
        if due and prompt.at < 60 * due[0].minute:
            return CallerLine(self._words("hold_on"), then_waits_s=HOLDS_ON_S)
        if due:
            (self._lines or self._asides).remove(line := due[0])
            return self._scripted(line)
        if not self._persona:
            return None
        if self._actor:
            wants = self._persona.model_copy(update={"day": self._day})
            text = self._actor(wants, prompt)
            return CallerLine(self._ear.sentence(text)) if text else None
        self._asked[prompt.asking] += 1
        text, agrees = self._answer(self._persona, prompt)
        return CallerLine(self._ear.sentence(text), agrees=agrees) if text else None

    def _scripted(self, line: ScriptedLine) -> CallerLine:
        if isinstance(line, Aside):
            self._day = line.day or self._day
        text = self._ear.sentence(self._in_turn(line.say))
        return CallerLine(text, line.emergency, line.advice, line.over_agent)

    def _words(self, key: str, **values: str) -> str:
        own = self._persona.answers.get(key) if self._persona else None
        if own and key not in get_args(Goal):
            return self._in_turn(own)
        return fill(self._chance.choice(wordings()[key]), **values)

    def _yes_or_no(self, agrees: bool, prompt: AssistantPrompt) -> tuple[str, bool]:
        if "yes or no" in prompt.say.lower():
            return "Yes." if agrees else "No.", agrees
        return self._words("yes" if agrees else "no"), agrees

    def _answer(self, who: Persona, prompt: AssistantPrompt) -> tuple[str, bool | None]:
        asking = prompt.asking
        if asking in ("intent", "anything_else") and asking not in who.answers:
            return self._next_wish(who, asking), None
        if asking == "confirm" and prompt.subject not in ("wants_staff", "appointment"):
            return self._yes_or_no(self._is_read_back_right(who, prompt), prompt)
        if (key := prompt.subject if prompt.subject in who.answers else asking) in who.answers:
            return self._in_turn(who.answers[key]), None
        if asking == "confirm":
            return self._yes_or_no(prompt.subject == "appointment", prompt)
        if asking == "slot":
            return self._on_offer(prompt)
        if asking in ("name", "caller_name"):
            name = who.name if prompt.subject == "caller_name" else who.calls_for or who.name
            return self._name(name, prompt, own=name == who.name), None
        if asking == "birth_date":
            ear = self._ear if self._asked[asking] == 1 else AsrErrors(None)
            return self._words("birth_date", born=ear.birth_date(who.born)), None
        if asking == "date":
            return self._words("date", day=_spoken_day(self._day or _ANY_DAY)), None
        subject = "message_text" if prompt.subject == "message" else prompt.subject
        known = [key for key in (subject, asking, "unknown") if key in wordings()]
        return self._words(known[0]), None

    def _next_wish(self, who: Persona, asking: str) -> str:
        if asking == "intent" and self._opening:
            return self._opening
        if who.opening and not self._opening:
            self._opening, self._goals = self._in_turn(who.opening), self._goals[1:]
        elif self._goals:
            self._opening = self._words(self._goals.pop(0))
            if who.calls_for:
                self._opening = self._words(
                    "for_someone", relation=who.relation, wish=self._opening
                )
        else:
            return self._words("goodbye")
        return self._opening

    def _name(self, name: str, prompt: AssistantPrompt, *, own: bool) -> str:
        given, _, family = name.rpartition(" ")
        asked = prompt.say.lower()
        if "spell the last" in asked and "first" not in asked:
            return _spelt(family)
        if "spell" in asked:
            return f"{f'{given}.' if 'say' in asked else _spelt(given)} {_spelt(family)}"
        return self._words("name", name=self._ear.name(name)) if own else self._ear.name(name)

    def _is_read_back_right(self, who: Persona, prompt: AssistantPrompt) -> bool:
        """By ear, so a name that is spelt otherwise passes."""

        def names(name: str) -> bool:
            return fuzz.partial_ratio(name.lower(), prompt.say.lower()) >= _SOUNDS_RIGHT

        patient = who.calls_for or who.name
        has_birth_date = spoken_forms.spoken(who.born) in prompt.say
        return {
            "identity": has_birth_date and names(patient),
            "born": has_birth_date,
            "full_name": names(patient),
            "caller_name": names(who.name),
            "date": spoken_forms.month_and_day((self._day or _ANY_DAY).day) in prompt.say,
        }.get(prompt.subject, True)

    def _on_offer(self, prompt: AssistantPrompt) -> tuple[str, bool | None]:
        if not (wanted := self._day):
            return self._yes_or_no(True, prompt)
        day = spoken_forms.month_and_day(wanted.day)
        if found := day in prompt.say and _CLOCK.search(prompt.say.rpartition(day)[2]):
            hour = int(found[1]) % 12 + 12 * (found[3] == "P")
            moment = datetime.fromisoformat(f"{wanted.day}T{hour:02}:{found[2] or '00'}")
            if wanted.holds(moment):
                return self._yes_or_no(True, prompt)
        self._asked["refusal"] += 1
        if self._asked["refusal"] >= _REFUSES_AT_MOST:
            return self._words("gives_up"), False
        return self._words("other_day", day=_spoken_day(wanted)), False


_ANY_DAY = When(MONDAY.date() + timedelta(2))
