"""tasks.toml and line.toml: what an outbound call asks for, and what it listens for."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self, get_args

from pydantic import Field, model_validator

from clinicline.config import SHIPPED, ConfigError, Section, load_section, read_toml
from clinicline.daemon.lang.en.terms import Terms
from clinicline.daemon.lang.templates import check_words
from clinicline.daemon.records.types import OutboundOutcome
from clinicline.daemon.settings.content.flows import Asked
from clinicline.daemon.triage.patterns import Match, Matcher, Vocabulary
from clinicline.daemon.triage.schema import Name, Text, Texts
from clinicline.daemon.triage.words import split_words

FILES = ("tasks.toml", "line.toml")
RIGHT_OFFICE = "right_office"
ItemKind = Literal[
    "yes_no",
    "choice",
    "choices",
    "fax_or_email",
    "duration",
    "money",
    "code",
    "date",
    "name",
    "text",
]
PatientFact = Literal["patient_name", "birth_date", "member_id", "service_date", "records"]
FactName = Literal[PatientFact, "npi", "tax_id", "call_back", "fax", "other"]
PATIENT_FACTS: tuple[str, ...] = get_args(PatientFact)
_SOUNDS_LIKE = 82
_PLACEHOLDER = re.compile(r"\{\w+\}")


class Item(Asked):
    kind: ItemKind
    ask_first: str = ""
    topic: Texts = ()
    choices: dict[Text, Texts] = Field(default_factory=dict)
    spoken: dict[Text, Text] = Field(default_factory=dict)
    usual: Texts = ()
    recap: str = ""
    when: dict[Name, Text] = Field(default_factory=dict)
    ends: dict[Text, OutboundOutcome] = Field(default_factory=dict)
    tries: int = Field(default=3, ge=1, le=10)
    required: bool = True
    remember: bool = False


class FactSpec(Section):
    asked: Texts
    say: Text
    called: Texts = ()
    examples: Texts = ()
    default: str = ""


class TaskSpec(Section):
    about: Text
    purpose: Text
    asks_for: Text
    transfer_to: str = ""
    needs: tuple[FactName, ...] = ()
    may_give: tuple[FactName, ...] = ()
    desk: Texts
    via: Texts = ()
    items: tuple[Name, ...] = ()
    next_step: str = ""


class TaskFile(Section):
    elsewhere: Texts
    not_requests: Texts = ()
    task: dict[Name, TaskSpec]
    item: dict[Name, Item]
    fact: dict[FactName, FactSpec]
    say: dict[Name, Text]

    @model_validator(mode="after")
    def _holds_together(self) -> Self:
        shipped = read_toml(SHIPPED / FILES[0])["say"]
        self.say.update(shipped | self.say)
        for name, text in self.say.items():
            if name not in shipped:
                raise ValueError(f"say.{name}: unknown phrase. Remove it")
            check_words(f"say.{name}", text, set(_PLACEHOLDER.findall(shipped[name])))
        if not re.search(r"(?i)automat.*\{clinic\}|\{clinic\}.*automat", self.say["introduction"]):
            raise ValueError('say.introduction: it must say "automated", and name the {clinic}')
        for name, fact in self.fact.items():
            check_words(f"fact.{name}.say", fact.say, {"{value}"})
        for name, item in self.item.items():
            self._check_item(f"item.{name}", item)
        for name, task in self.task.items():
            self._check_task(f"task.{name}", task)
        return self

    def _check_item(self, place: str, item: Item) -> None:
        check_words(place, f"{item.ask} {item.again} {item.ask_first}", {"{desk}"})
        check_words(place, f"{item.read_back} {item.recap}".strip(), {"{value}"})
        if item.kind.startswith("choice") and not item.choices:
            raise ValueError(f"{place}.choices: missing. List them")
        if item.remember and not (item.read_back or item.recap):
            raise ValueError(f"{place}: a remembered answer is checked. Add a read_back or a recap")
        for missing in item.when.keys() - self.item.keys():
            raise ValueError(f"{place}.when: there is no [item.{missing}]. Add it")

    def _check_task(self, place: str, task: TaskSpec) -> None:
        check_words(f"{place}.purpose", task.purpose, set())
        check_words(f"{place}.next_step", task.next_step, {f"{{{name}}}" for name in task.items})
        for missing in set(task.items) - self.item.keys():
            raise ValueError(f"{place}: there is no [item.{missing}]. Add it")
        for missing in set(task.may_give) - self.fact.keys():
            raise ValueError(f"{place}: there is no [fact.{missing}]. Add it")
        if task.items and task.items[0] != RIGHT_OFFICE:
            raise ValueError(f'{place}.items: begin with "{RIGHT_OFFICE}". Identifiers wait for it')


class LineFile(Section):
    words: dict[str, Texts] = Field(default_factory=dict)
    cues: dict[Name, Texts]


class Cues:
    """Where each pattern is found in one text."""

    def __init__(self, matcher: Matcher[str], text: str) -> None:
        self.text = text
        self.words = split_words(text)
        self._matches = list(matcher.find(self.words))
        self._labels = {match.label for match in self._matches}

    def has(self, *labels: str) -> bool:
        return not self._labels.isdisjoint(labels)

    def of(self, *labels: str) -> list[Match[str]]:
        return [match for match in self._matches if match.label in labels]

    def last(self, *labels: str) -> int:
        """The number of the word at which the last one ends, or -1."""
        return max((match.end for match in self.of(*labels)), default=-1)

    def words_outside(self, *labels: str) -> int:
        covered = {at for match in self.of(*labels) for at in range(match.start, match.end)}
        return len(self.words) - len(covered)

    def after(self, match: Match[str]) -> str:
        return self.text[self.words[match.end - 1].end :]


@dataclass(frozen=True)
class OutboundScript:
    tasks: TaskFile
    matcher: Matcher[str]  # each cue, and fact.NAME, topic.ITEM and choice.ITEM.VALUE

    def cues(self, text: str) -> Cues:
        return Cues(self.matcher, text)

    @property
    def examples(self) -> dict[str, str]:
        """Things that a person may say, each with the fact that it asks for, if any."""
        facts = self.tasks.fact.items()
        asks = {text: str(name) for name, fact in facts for text in fact.examples}
        return dict.fromkeys(self.tasks.not_requests, "") | asks

    def facts_in(self, cues: Cues, from_word: int = 0) -> list[str]:
        """In the order named. Failing that, the one whose name sounds most like some words."""
        facts = self.tasks.fact
        named = (m for m in cues.of(*(f"fact.{name}" for name in facts)) if m.start >= from_word)
        if found := [match.label.removeprefix("fact.") for match in named]:
            return list(dict.fromkeys(found))
        rest = cues.text[cues.words[from_word].start :] if from_word < len(cues.words) else ""
        alike = Terms({said: name for name, fact in facts.items() for said in fact.called})
        return [name for name, _ in sorted(alike.find(rest, _SOUNDS_LIKE), key=lambda f: -f[1])[:1]]


def _groups(tasks: TaskFile) -> Iterable[tuple[str, Texts]]:
    for fact_name, fact in tasks.fact.items():
        yield f"fact.{fact_name}", fact.asked
    for name, item in tasks.item.items():
        yield f"topic.{name}", item.topic
        yield from ((f"choice.{name}.{value}", texts) for value, texts in item.choices.items())


def load_outbound_script(folder: Path | None) -> OutboundScript:
    """A file that the folder lacks is the shipped one, and so is a cue that its file lacks."""
    own = [(folder or SHIPPED) / name for name in FILES]
    paths = [path if path.exists() else SHIPPED / path.name for path in own]
    tasks = load_section(TaskFile, paths[0])
    line = load_section(LineFile, paths[1])
    shipped = line if paths[1].parent == SHIPPED else load_section(LineFile, SHIPPED / FILES[1])
    for unknown in line.cues.keys() - shipped.cues.keys():
        raise ConfigError(f"{paths[1]}: cues.{unknown}: unknown cue. Remove it.")
    parse = Vocabulary(shipped.words | line.words).parse
    patterns = []
    sources: list[Mapping[str, Texts]] = [dict(_groups(tasks)), shipped.cues | line.cues]
    for path, groups in zip(paths, sources, strict=True):
        for name, texts in groups.items():
            try:
                patterns += [(name, pattern) for text in texts for pattern in parse(text)]
            except ValueError as error:
                raise ConfigError(f"{path}: {name}: {error}.") from None
    return OutboundScript(tasks, Matcher(patterns))
