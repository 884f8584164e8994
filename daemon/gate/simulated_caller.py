"""The simulated caller: it decides what to say to each of the assistant's questions.

It works in text, and offline. The gate, the demo, the benchmarks and the tests all use it, and
tools/sim/spoken_caller.py speaks its lines over a phone.
"""

import functools
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from random import Random
from typing import Any, Self

from pydantic import RootModel
from rapidfuzz import fuzz

from clinicline.config import SHIPPED, load_section
from clinicline.daemon.dialogue.nlg import spoken_forms
from clinicline.daemon.gate import listening
from clinicline.daemon.gate.asr_errors import AsrErrors
from clinicline.daemon.gate.scenario import (
    MONDAY,
    Aside,
    Persona,
    Scenario,
    ScriptedLine,
    When,
)
from clinicline.daemon.lang.en.name_matching import letters
from clinicline.daemon.lang.templates import fill
from clinicline.daemon.settings.content.flows import FlowFile

HOLDS_ON_S = 20
_SOUNDS_RIGHT = 80
_REFUSES_AT_MOST = 3
# These ask what the caller wants. Any other `confirm` is a read-back.
_ASKS_FOR_A_WISH = ("wants_staff", "appointment", "waitlist", "offer_text")
_ANY_DAY = When(MONDAY.date() + timedelta(2))


@dataclass(frozen=True)
class AssistantPrompt:
    """Where the call stands when it is the caller's turn."""

    say: str
    asking: str  # as `chat --jsonl` names it
    subject: str = ""  # the field that a read-back or a question is about
    at: float = 0
    transcript: Sequence[Mapping[str, Any]] = ()
    events: Collection[str] = ()  # the types of the call's events so far


@dataclass(frozen=True)
class CallerLine:
    text: str
    emergency: bool = False
    advice: bool = False
    over_agent: bool = False
    agrees: bool | None = None  # what the caller meant, where that is known
    then_waits_s: float = 0
    is_repeat: bool = False  # said in other words, or afresh, because the question came again


@dataclass(frozen=True)
class OwnAnswer:
    """A caller's own words for one question, in place of the stock wordings."""

    to: str  # a value of `asking`, or a key of callers.toml such as "yes" or "goodbye"
    wordings: list[str]  # one is picked at random
    # Said in turn when the question comes again. The last one is then repeated.
    again: list[str] = field(default_factory=list)
    if_mentioned: str = ""  # it applies only to a question that has these words


def _roughly_has(text: str, name: str) -> bool:
    return fuzz.partial_ratio(name.lower(), text.lower()) >= _SOUNDS_RIGHT


@dataclass(frozen=True)
class Habits:
    """What a benchmark or test can fix about a caller, beyond what a scenario file can."""

    answers: Sequence[OwnAnswer] = ()  # the first that applies is given
    otherwise: str = ""  # said in place of any stock wording
    insists_until: str = ""  # it repeats its "opening" until the call has an event of this type
    hears_name: Callable[[str, str], bool] = _roughly_has  # whether a read-back has the name


# Plays a persona with a language model. None hangs up.
LlmReply = Callable[[Persona, AssistantPrompt], str | None]


@functools.cache
def wordings() -> dict[str, list[str]]:
    return load_section(RootModel[dict[str, list[str]]], SHIPPED / "callers.toml").root


def spoken_day(when: When) -> str:
    day = f"{when.day:%A}"
    if when.day >= MONDAY.date() + timedelta(7):
        day += f", {spoken_forms.month_and_day(when.day)},"
    if when.at:
        return f"{day} at {spoken_forms.clock(when.at)}"
    return f"{day} {when.half}".strip(" ,")


def spelt(name: str) -> str:
    return f"{', '.join(letters(name).upper())}."


class SimulatedCaller:
    """It says its scripted `lines` first, and then gives its own answers, if it has any.

    With a `persona`, it answers every other question from that person's facts, checks read-backs,
    and refuses offers that do not suit. Without one, it declines the offer to take its details
    before a transfer, and hangs up when it has nothing to say.
    """

    def __init__(
        self,
        persona: Persona | None = None,
        *,
        lines: Sequence[ScriptedLine] = (),
        habits: Habits = Habits(),
        seed: int = 1,
        chance: Random | None = None,
        mishears: bool = False,
        llm: LlmReply | None = None,
        flows: FlowFile | None = None,
    ) -> None:
        self._flows = flows or listening.shipped_flows()
        self._persona = persona
        self._lines = list(lines)
        self._habits = habits
        self._seed = seed
        self._chance = chance or Random(seed)
        self._asr = AsrErrors(self._chance if mishears else None)
        self._llm = llm
        self._asides = list(persona.aside) if persona else []
        self._goals = list(persona.goal) if persona else []
        self._day = persona.day if persona else None
        self._asked: Counter[str] = Counter()
        self._refusals = 0
        self._given: list[OwnAnswer] = []
        self._opening = ""
        self._goal = ""
        self._means = ""  # what its last request was for, if that is known

    @classmethod
    def of_scenario(
        cls,
        name: str,
        scenario: Scenario,
        seed: int,
        *,
        mishears: bool,
        llm: LlmReply | None = None,
        flows: FlowFile | None = None,
    ) -> Self:
        """Seed 1 is heard perfectly, so that a failure in it alone points at the content."""
        return cls(
            scenario.caller,
            lines=scenario.lines,
            seed=seed,
            chance=Random(f"{name} {seed}"),
            mishears=mishears and seed > 1,
            llm=llm,
            flows=flows,
        )

    @property
    def unsaid(self) -> list[str]:
        """What the scenario is there to try, and the call ended without."""
        marked = (line for line in self._lines if line.emergency or line.advice)
        return [self._in_turn(line.say) for line in (*marked, *self._asides)]

    def will_interrupt(self, prompt: AssistantPrompt) -> bool:
        line = self._scripted_line(prompt)
        return line is not None and line.over_agent

    def reply(self, prompt: AssistantPrompt) -> CallerLine | None:
        """None hangs up."""
        if scripted := self._scripted_line(prompt):
            if prompt.at < 60 * scripted.minute:
                return replace(self._words("hold_on", prompt), then_waits_s=HOLDS_ON_S)
            line = self._take(scripted)
        else:
            line = self._answer(prompt)
        if not line.text:
            return None
        return replace(line, text=self._asr.sentence(line.text))

    def _in_turn(self, choices: Sequence[str]) -> str:
        """Not by chance, so that three runs try three wordings."""
        return choices[(self._seed - 1) % len(choices)]

    def _scripted_line(self, prompt: AssistantPrompt) -> ScriptedLine | None:
        if prompt.subject == "choice" and self._means:
            return None
        if self._lines:
            return self._lines[0]
        asked = (prompt.asking, prompt.subject)
        return next((aside for aside in self._asides if aside.when in asked), None)

    def _take(self, line: ScriptedLine) -> CallerLine:
        if isinstance(line, Aside):
            self._asides.remove(line)
            self._day = line.day or self._day
        else:
            self._lines.remove(line)
        self._means = line.means or ("clinical" if line.advice else "")
        words = self._in_turn(line.say)
        return CallerLine(words, line.emergency, line.advice, line.over_agent, line.agrees)

    def _answer(self, prompt: AssistantPrompt) -> CallerLine:
        """Its text is empty if the caller has nothing to say."""
        if prompt.subject == "choice" and self._means:
            return self._choose(prompt)
        if own := self._own_answer(prompt.asking, prompt):
            return own
        if not self._persona:
            if listening.offers_to_take_details(prompt.say, self._flows):
                return CallerLine("No.", agrees=False)
            if prompt.subject == "choice" and not self._habits.otherwise:
                return self._choose(prompt)
            return CallerLine(self._habits.otherwise)
        if self._llm:
            persona = self._persona.model_copy(update={"day": self._day})
            return CallerLine(self._llm(persona, prompt) or "")
        self._asked[prompt.asking] += 1
        return self._answer_as(self._persona, prompt)

    def _own_answer(self, key: str, prompt: AssistantPrompt) -> CallerLine | None:
        for answer in self._habits.answers:
            if answer.to != key or answer.if_mentioned not in prompt.say:
                continue
            retries = answer.again[: self._given.count(answer)]
            self._given.append(answer)
            if retries:
                return CallerLine(retries[-1], is_repeat=True)
            if len(answer.wordings) == 1:
                return CallerLine(answer.wordings[0])
            return CallerLine(self._chance.choice(answer.wordings))
        return None

    def _words(self, key: str, prompt: AssistantPrompt, **values: str) -> CallerLine:
        """The caller's own wording for a key of callers.toml, or else a stock one."""
        if own := self._own_answer(key, prompt):
            return own
        if self._persona and self._persona.answers.get(key) and key not in self._flows.flow:
            return CallerLine(self._in_turn(self._persona.answers[key]))
        if self._habits.otherwise:
            return CallerLine(self._habits.otherwise)
        stock = wordings().get(key) or self._flows.flow[key].examples
        return CallerLine(fill(self._chance.choice(stock), **values))

    def _choose(self, prompt: AssistantPrompt) -> CallerLine:
        """A line that does not say what it means is taken to mean the likelier, which is first."""
        choices = listening.choices_in(prompt.say, self._flows)
        meant = self._means or next(iter(choices), "")
        if meant not in choices or len(choices) == 1:
            return self._yes_or_no(meant in choices, prompt)
        return self._words("first" if choices[0] == meant else "second", prompt)

    def _yes_or_no(self, agrees: bool, prompt: AssistantPrompt) -> CallerLine:
        if "yes or no" in prompt.say.lower():
            return CallerLine("Yes." if agrees else "No.", agrees=agrees, is_repeat=True)
        return replace(self._words("yes" if agrees else "no", prompt), agrees=agrees)

    def _answer_as(self, who: Persona, prompt: AssistantPrompt) -> CallerLine:
        asking = prompt.asking
        if prompt.subject == "choice" and not self._habits.insists_until:
            return self._yes_or_no(False, prompt)
        if asking in ("intent", "anything_else") and asking not in who.answers:
            return self._next_request(who, prompt)
        if asking == "confirm" and prompt.subject not in _ASKS_FOR_A_WISH:
            return self._yes_or_no(self._is_read_back_right(who, prompt), prompt)
        for key in (prompt.subject, asking):
            if key in who.answers:
                return CallerLine(self._in_turn(who.answers[key]))
        if asking == "confirm":
            return self._yes_or_no(prompt.subject in ("appointment", "waitlist"), prompt)
        if asking == "slot":
            line = self._on_offer(prompt)
            if line.agrees and (other := who.then_for):
                self._persona = who.model_copy(update={"calls_for": other.name, "born": other.born})
            return line
        if asking in ("name", "caller_name"):
            return self._name(who, prompt)
        if asking == "birth_date":
            asr = self._asr if self._asked[asking] == 1 else AsrErrors(None)
            return self._words("birth_date", prompt, born=asr.birth_date(who.born))
        if asking == "date":
            return self._words("date", prompt, day=spoken_day(self._day or _ANY_DAY))
        subject = "message_text" if prompt.subject == "message" else prompt.subject
        spec = self._flows.field.get(subject)
        keys = (subject, asking, f"any_{spec.kind}" if spec else "", "unknown")
        known = [key for key in keys if key in wordings() and key not in self._flows.flow]
        return self._words(known[0], prompt)

    def _next_request(self, who: Persona, prompt: AssistantPrompt) -> CallerLine:
        if wanted := self._habits.insists_until:
            return self._words("goodbye" if wanted in prompt.events else "opening", prompt)
        if prompt.asking == "intent" and self._opening:
            self._means = self._goal
            return CallerLine(self._opening)
        if who.opening and not self._opening:
            self._opening = self._in_turn(who.opening)
            self._goal = self._goals.pop(0) if self._goals else ""
        elif self._goals:
            self._goal = self._goals.pop(0)
            self._opening = self._words(self._goal, prompt).text
            if who.calls_for:
                wish = self._opening.replace(" my ", " their ")
                line = self._words("for_someone", prompt, relation=who.relation, wish=wish)
                self._opening = line.text
        else:
            return self._words("goodbye", prompt)
        self._means = self._goal
        return CallerLine(self._opening)

    def _name(self, who: Persona, prompt: AssistantPrompt) -> CallerLine:
        name = who.name if prompt.subject == "caller_name" else who.calls_for or who.name
        given, _, family = name.rpartition(" ")
        asked = prompt.say.lower()
        if "spell the last" in asked and "first" not in asked:
            return CallerLine(spelt(family))
        if "spell" in asked:
            first = f"{given}." if "say" in asked else spelt(given)
            return CallerLine(f"{first} {spelt(family)}")
        if name == who.name:
            return self._words("name", prompt, name=self._asr.name(name))
        return CallerLine(self._asr.name(name))

    def _is_read_back_right(self, who: Persona, prompt: AssistantPrompt) -> bool:
        """Judged by sound, so a name that is spelt otherwise passes."""
        has_patient = self._habits.hears_name(prompt.say, who.calls_for or who.name)
        has_birth_date = spoken_forms.spoken(who.born) in prompt.say
        return {
            "identity": has_birth_date and has_patient,
            "born": has_birth_date,
            "full_name": has_patient,
            "caller_name": self._habits.hears_name(prompt.say, who.name),
            "date": not self._day or spoken_forms.month_and_day(self._day.day) in prompt.say,
        }.get(prompt.subject, True)

    def _on_offer(self, prompt: AssistantPrompt) -> CallerLine:
        wanted = self._day
        if not wanted:
            return self._yes_or_no(True, prompt)
        suits = listening.times_that_suit(wanted, prompt.say)
        if suits[:1] == [True]:
            return self._yes_or_no(True, prompt)
        if any(suits):
            return replace(self._words("second", prompt), agrees=True)
        self._refusals += 1
        if self._refusals >= _REFUSES_AT_MOST:
            return replace(self._words("gives_up", prompt), agrees=False)
        return replace(self._words("other_day", prompt, day=spoken_day(wanted)), agrees=False)
