"""What an interview works from: the plan, which is fixed for a call, and the state, which changes.

An interview is the conversation with a person at the far end. It asks for the items of a task.
"""

import re
from dataclasses import dataclass, field

from clinicline.daemon.dialogue.nlu.understanding import Understanding
from clinicline.daemon.dialogue.state import CallState, Task, Value
from clinicline.daemon.lang.templates import fill
from clinicline.daemon.outbound.assignment import Assignment
from clinicline.daemon.outbound.ivr_scoring import DestinationScorer
from clinicline.daemon.settings.content.outbound import Item, OutboundScript
from clinicline.daemon.settings.schema import Settings

FROM_AN_EARLIER_CALL = 0  # in place of the transcript line on which a value was heard
_NAME_WITHIN_WORDS = 12
_NAMES_KEPT = 400


@dataclass
class InterviewState(CallState):
    """An inbound call's dialogue state, extended. `open` holds the one task of the call."""

    person: str = ""  # the name that they gave
    gave: list[str] = field(default_factory=list)  # the facts that we have disclosed
    owed: list[str] = field(default_factory=list)  # facts asked for before the office was confirmed
    tries: dict[str, int] = field(default_factory=dict)  # by item
    given_up: list[str] = field(default_factory=list)  # items that they do not know
    recaps: int = 0
    transfers: int = 0
    idle_turns: int = 0  # in a row, with no progress
    silences: int = 0
    was_cut_off: bool = False  # so a yes cannot be to the whole of our last reply
    refused: list[str] = field(default_factory=list)  # values that were denied at a read-back
    disputed: set[str] = field(default_factory=set)  # the items of those values
    names: list[str] = field(default_factory=list)  # guesses at the office's email domain

    def learn_names(self, text: str) -> None:
        """Each run of up to four words near the start of a greeting may be the office's domain."""
        words = re.findall(r"[a-z]+", text.lower())[:_NAME_WITHIN_WORDS]
        runs = (words[at : at + count] for at in range(len(words)) for count in (1, 2, 3, 4))
        self.names = [*self.names, *map("".join, runs)][-_NAMES_KEPT:]


@dataclass(frozen=True)
class InterviewFindings:
    confirmed: dict[str, str]
    unconfirmed: dict[str, str]
    missing: list[str]


@dataclass(frozen=True)
class InterviewPlan:
    """What to find out on one call, and the words to do it with."""

    assignment: Assignment
    script: OutboundScript
    scorer: DestinationScorer
    language: Understanding
    settings: Settings

    @property
    def items(self) -> dict[str, Item]:
        tasks = self.script.tasks
        return {name: tasks.item[name] for name in tasks.task[self.assignment.task].items}

    def phrase(self, key: str, /, **values: str) -> str:
        return fill(self.script.tasks.say[key], clinic=self.settings.clinic.name, **values)

    @property
    def opening(self) -> str:
        purpose = self.script.tasks.task[self.assignment.task].purpose
        return f"{self.phrase('introduction')} {purpose}"

    def question(self, text: str) -> str:
        at = f" at {self.assignment.office}" if self.assignment.office else ""
        return fill(text, desk=self.scorer.asks_for + at)

    def initial_state(self) -> InterviewState:
        """It starts with what is remembered of the number, and what earlier attempts confirmed."""
        assignment = self.assignment
        fields = {}
        for name, answer in assignment.history.answers.items():
            if name in self.items and self.items[name].remember:
                fields[name] = Value(answer, 0.5, FROM_AN_EARLIER_CALL)
        for name, answer in assignment.confirmed.items():
            fields[name] = Value(answer, 1, FROM_AN_EARLIER_CALL, confirmed=True)
        task = Task(1, assignment.task, "", fields=fields)
        return InterviewState(assignment.call_id, assignment.number, open=[task])

    def wanted(self, task: Task) -> list[str]:
        """The items that apply, given the answers so far."""
        return [
            name
            for name, item in self.items.items()
            if all(task.get(other) == value for other, value in item.when.items())
        ]

    def findings(self, state: InterviewState) -> InterviewFindings:
        """A remembered answer that nobody has confirmed on this call counts as missing."""
        task = state.open[0]
        findings = InterviewFindings(confirmed={}, unconfirmed={}, missing=[])
        for name in self.wanted(task):
            answer = task.fields.get(name)
            if answer and answer.confirmed:
                findings.confirmed[name] = answer.value
            elif answer and answer.line != FROM_AN_EARLIER_CALL:
                findings.unconfirmed[name] = answer.value
            else:
                findings.missing.append(name)
        return findings

    def is_complete(self, state: InterviewState) -> bool:
        """Each required item was told, and was confirmed too if it is one that is read back."""
        items = self.items
        findings = self.findings(state)
        unchecked = [n for n in findings.unconfirmed if items[n].read_back or items[n].recap]
        return not any(items[name].required for name in findings.missing + unchecked)
