"""Commands: the only way into the dialogue. The local model, the cloud and the keypad give them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any, TypeVar

from clinicline.daemon.dialogue.state import Value
from clinicline.daemon.lang.en.dates import Days


class Command:
    pass


@dataclass(frozen=True)
class StartFlow(Command):
    flow: str
    confidence: float = 1
    is_another: bool = False  # beside one of its kind that is in hand


@dataclass(frozen=True)
class CancelFlow(Command):
    """The caller drops the request in hand, or the one just made."""

    is_plain: bool = True  # nothing that staff have is withdrawn unless it is


@dataclass(frozen=True)
class SetSlot(Command):
    name: str
    value: Value[Any]


@dataclass(frozen=True)
class CorrectSlot(SetSlot):
    """It replaces what the caller said before, even in a request that is finished."""


@dataclass(frozen=True)
class SetPatient(Command):
    relation: str  # empty for the caller themselves
    count: int = 1
    is_another: bool = False


@dataclass(frozen=True)
class Affirm(Command):
    is_plain: bool  # nothing is written on a yes that is not
    choice: int | None = None  # of two, from 0


@dataclass(frozen=True)
class Deny(Command):
    pass


@dataclass(frozen=True)
class DontKnow(Command):
    pass


class Topic(StrEnum):
    HOURS = "ask_hours"
    ADDRESS = "ask_address"
    PROVIDERS = "ask_providers"
    INSURANCE = "ask_insurance"
    VISIT = "ask_visit"
    OTHER = "ask_other"
    RECAP = "recap"


@dataclass(frozen=True)
class Ask(Command):
    """A side question."""

    topic: Topic
    words: str
    days: Days | None = None
    provider: str | None = None
    insurer: str = ""


class Wanted(StrEnum):
    """Why a caller needs a person, the most pressing first."""

    CRITICAL_RESULT = auto()
    PROFESSIONAL = auto()
    CLINICAL = auto()
    PERSON = auto()


@dataclass(frozen=True)
class Handoff(Command):
    why: Wanted


@dataclass(frozen=True)
class Repeat(Command):
    slower: bool = False


@dataclass(frozen=True)
class Wait(Command):
    pass


class Remark(StrEnum):
    HELLO = auto()
    THANKS = auto()
    GOODBYE = auto()
    MORE = auto()  # they have something more, and have not said what
    BOT = auto()
    WHY = auto()  # is that detail needed
    SYMPTOM = auto()  # told of, with nothing asked


@dataclass(frozen=True)
class SmallTalk(Command):
    remark: Remark


@dataclass(frozen=True)
class Unclear(Command):
    between: tuple[str, ...]  # one or two labels of turn_labels.py, or a clinic's own flows


C = TypeVar("C", bound=Command)


class Commands:
    """Those of one turn."""

    def __init__(self, commands: Iterable[Command] = ()) -> None:
        self._commands = list(commands)

    def __iter__(self) -> Iterator[Command]:
        return iter(self._commands)

    def every(self, kind: type[C]) -> list[C]:
        return [command for command in self if isinstance(command, kind)]

    def first(self, kind: type[C]) -> C | None:
        return next(iter(self.every(kind)), None)

    def has(self, *kinds: type[Command]) -> bool:
        return any(isinstance(command, kinds) for command in self)

    def remarks(self, *remarks: Remark) -> bool:
        return any(each.remark in remarks for each in self.every(SmallTalk))

    @property
    def slots(self) -> dict[str, Value[Any]]:
        return {command.name: command.value for command in self.every(SetSlot)}

    def value(self, slot: str) -> Any:
        held = self.slots.get(slot)
        return held.value if held else None

    @property
    def flows(self) -> list[str]:
        return [command.flow for command in self.every(StartFlow)]

    def add(self, command: Command) -> None:
        self._commands.append(command)

    def drop(self, is_unwanted: Callable[[Command], bool]) -> None:
        self._commands = [command for command in self if not is_unwanted(command)]
