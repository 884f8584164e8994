"""What an interview knows: its task, and on the front desk's state, how far it has got."""

import re
from dataclasses import dataclass, field

from clinicline.daemon.dialogue.nlu.understanding import Understanding
from clinicline.daemon.dialogue.state import CallState, Task, Value
from clinicline.daemon.lang.templates import fill
from clinicline.daemon.outbound.assignment import Assignment
from clinicline.daemon.outbound.ivr_scoring import DestinationScorer
from clinicline.daemon.settings.content.outbound import Item, OutboundScript
from clinicline.daemon.settings.schema import Settings

REMEMBERED = 0  # as a value's line
_NAME_WITHIN_WORDS = 12


@dataclass
class InterviewProgress(CallState):
    """`open` holds its one task."""

    person: str = ""
    gave: list[str] = field(default_factory=list)
    owed: list[str] = field(default_factory=list)  # asked for before the office was known
    tries: dict[str, int] = field(default_factory=dict)
    given_up: list[str] = field(default_factory=list)
    recaps: int = 0
    transfers: int = 0
    idle_turns: int = 0
    silences: int = 0
    was_cut_off: bool = False  # so a yes cannot be to the whole of the last reply
    refused: list[str] = field(default_factory=list)  # values, at a read-back
    disputed: set[str] = field(default_factory=set)  # their items
    names: list[str] = field(default_factory=list)  # that the office's email domain may be

    def learn_names(self, text: str) -> None:
        words = re.findall(r"[a-z]+", text.lower())[:_NAME_WITHIN_WORDS]
        runs = (words[at : at + count] for at in range(len(words)) for count in (1, 2, 3, 4))
        self.names = [*self.names, *map("".join, runs)][-400:]


@dataclass(frozen=True)
class InterviewState:
    """What stays the same for a whole call."""

    job: Assignment
    script: OutboundScript
    goal: DestinationScorer
    language: Understanding
    settings: Settings

    @property
    def items(self) -> dict[str, Item]:
        tasks = self.script.tasks
        return {name: tasks.item[name] for name in tasks.task[self.job.task].items}

    def phrase(self, key: str, /, **values: str) -> str:
        return fill(self.script.tasks.say[key], clinic=self.settings.clinic.name, **values)

    @property
    def opening(self) -> str:
        return f"{self.phrase('introduction')} {self.script.tasks.task[self.job.task].purpose}"

    def question(self, text: str) -> str:
        at = f" at {self.job.office}" if self.job.office else ""
        return fill(text, desk=self.goal.asks_for + at)

    def new_errand(self) -> InterviewProgress:
        known = {n: v for n, v in self.job.memory.answers.items() if n in self.items}
        fields = {n: Value(v, 0.5, REMEMBERED) for n, v in known.items() if self.items[n].remember}
        fields |= {n: Value(v, 1, REMEMBERED, True) for n, v in self.job.confirmed.items()}
        return InterviewProgress(
            self.job.call_id, self.job.number, open=[Task(1, self.job.task, "", fields)]
        )

    def wanted(self, task: Task) -> list[str]:
        """The items that apply, given the answers so far."""
        return [
            name
            for name, item in self.items.items()
            if all(task.get(other) == value for other, value in item.when.items())
        ]

    def findings(
        self, errand: InterviewProgress
    ) -> tuple[dict[str, str], dict[str, str], list[str]]:
        """Confirmed, only heard, and missing. What memory alone says is missing."""
        task = errand.open[0]
        held = {name: task.fields[name] for name in self.wanted(task) if name in task.fields}
        confirmed = {name: each.value for name, each in held.items() if each.confirmed}
        heard = {n: v.value for n, v in held.items() if not v.confirmed and v.line != REMEMBERED}
        return confirmed, heard, [n for n in self.wanted(task) if n not in confirmed | heard]

    def is_whole(self, errand: InterviewProgress) -> bool:
        """Each required item was told, and confirmed too if it is one that is read back."""
        _, heard, missing = self.findings(errand)
        unchecked = (name for name in heard if self.items[name].read_back or self.items[name].recap)
        return not any(self.items[name].required for name in (*missing, *unchecked))
