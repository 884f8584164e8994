"""Getting a caller to a person. No I/O: events and the time go in, and commands come out."""

import math
from dataclasses import dataclass
from enum import Enum, StrEnum, auto

REFER_SILENT_S = 15
CONSOLE = "console"  # the target that is a nurse's browser, already connected
_CONFIRM_S = 15
_LOOKS_FOR_CALLER_S = 20
_REST_S = 2  # between rounds, so that targets which refuse at once are not hammered


class Purpose(StrEnum):
    EMERGENCY = auto()
    URGENT = auto()
    UNHEARD = auto()
    ROUTINE = auto()


@dataclass(frozen=True)
class Plan:
    purpose: Purpose
    targets: tuple[str, ...]
    refer: bool
    ring_s: float
    press_to_accept: bool = False
    endless: bool = True
    briefs: bool = False  # staff hear a summary before they are joined


class State(Enum):
    REFERRING = auto()
    CHECKING = auto()  # the PBX may have kept the caller, and left us an empty leg
    RINGING = auto()
    CONFIRMING = auto()
    BRIEFING = auto()
    RESTING = auto()
    JOINED = auto()
    DONE = auto()


class Event(Enum):
    TIMEOUT = auto()
    REFER_REFUSED = auto()
    REFER_FAILED = auto()
    REFER_SUCCEEDED = auto()
    CALLER_SENT_AUDIO = auto()
    STAFF_ANSWERED = auto()
    STAFF_PRESSED_1 = auto()
    BRIEFED = auto()
    STAFF_LEFT = auto()
    STAFF_VANISHED = auto()
    CALLER_LEFT = auto()


class Result(StrEnum):
    REFERRED = auto()  # the PBX says so, though it may only have begun to ring
    UNKNOWN = auto()
    BRIDGED = auto()
    CALLER_HUNG_UP = auto()
    NO_ANSWER = auto()
    SUPERSEDED = auto()
    INTERRUPTED = auto()


class Do(Enum):
    REFER = auto()
    CHECK = auto()
    DIAL = auto()
    ASK_TO_ACCEPT = auto()
    BRIEF = auto()
    JOIN = auto()
    DROP_STAFF = auto()


_NEXT: dict[tuple[State, Event], State | Result] = {
    (State.REFERRING, Event.REFER_REFUSED): State.RINGING,
    (State.REFERRING, Event.REFER_FAILED): State.CHECKING,
    (State.REFERRING, Event.TIMEOUT): State.CHECKING,
    (State.REFERRING, Event.REFER_SUCCEEDED): Result.REFERRED,
    (State.REFERRING, Event.CALLER_LEFT): Result.UNKNOWN,
    (State.CHECKING, Event.CALLER_SENT_AUDIO): State.RINGING,
    (State.CHECKING, Event.REFER_SUCCEEDED): Result.REFERRED,
    (State.CHECKING, Event.CALLER_LEFT): Result.UNKNOWN,
    (State.CHECKING, Event.TIMEOUT): Result.UNKNOWN,
    (State.RINGING, Event.STAFF_ANSWERED): State.CONFIRMING,
    (State.RINGING, Event.STAFF_LEFT): State.RESTING,
    (State.RINGING, Event.TIMEOUT): State.RESTING,
    (State.CONFIRMING, Event.STAFF_PRESSED_1): State.JOINED,
    (State.CONFIRMING, Event.STAFF_LEFT): State.RESTING,
    (State.CONFIRMING, Event.TIMEOUT): State.RESTING,
    (State.BRIEFING, Event.BRIEFED): State.JOINED,
    (State.BRIEFING, Event.TIMEOUT): State.JOINED,
    (State.BRIEFING, Event.STAFF_LEFT): State.RESTING,
    (State.RESTING, Event.TIMEOUT): State.RINGING,
    (State.JOINED, Event.STAFF_VANISHED): State.RESTING,
    (State.JOINED, Event.STAFF_LEFT): Result.BRIDGED,
    (State.JOINED, Event.CALLER_LEFT): Result.BRIDGED,
    (State.JOINED, Event.REFER_SUCCEEDED): Result.BRIDGED,
}
for _waiting in (State.RINGING, State.CONFIRMING, State.BRIEFING, State.RESTING):
    _NEXT[_waiting, Event.CALLER_LEFT] = Result.CALLER_HUNG_UP
    _NEXT[_waiting, Event.REFER_SUCCEEDED] = Result.REFERRED  # the PBX's report came late


class Transfer:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.state = State.RESTING
        self.result: Result | None = None
        self.target = plan.targets[0]
        self._dialled = 0
        self._deadline = math.inf

    def start(self, now: float) -> list[Do]:
        return self._enter(State.REFERRING if self.plan.refer else State.RINGING, now)

    def tick(self, now: float) -> list[Do]:
        return self.handle(Event.TIMEOUT, now) if now >= self._deadline else []

    def handle(self, event: Event, now: float) -> list[Do]:
        step = _NEXT.get((self.state, event))
        if isinstance(step, Result):
            return self.finish(step)
        return self._enter(step, now) if step else []

    def finish(self, result: Result) -> list[Do]:
        self.state, self.result, self._deadline = State.DONE, result, math.inf
        return [Do.DROP_STAFF]

    def _enter(self, state: State, now: float) -> list[Do]:
        plan = self.plan
        round_is_over = self._dialled % len(plan.targets) == 0
        if state is State.CONFIRMING and self.target == CONSOLE:
            state = State.JOINED
        if state is State.CONFIRMING and not plan.press_to_accept:
            state = State.BRIEFING if plan.briefs else State.JOINED
        if state is State.RESTING and round_is_over and not plan.endless:
            return self.finish(Result.NO_ANSWER)
        if state is State.RINGING:
            self.target = plan.targets[self._dialled % len(plan.targets)]
            self._dialled += 1
        command, lasts_s = {
            State.REFERRING: (Do.REFER, REFER_SILENT_S),
            State.CHECKING: (Do.CHECK, _LOOKS_FOR_CALLER_S),
            State.RINGING: (Do.DIAL, plan.ring_s),
            State.CONFIRMING: (Do.ASK_TO_ACCEPT, _CONFIRM_S),
            State.BRIEFING: (Do.BRIEF, _CONFIRM_S),
            State.RESTING: (Do.DROP_STAFF, _REST_S if round_is_over else 0),
            State.JOINED: (Do.JOIN, math.inf),
        }[state]
        self.state, self._deadline = state, now + lasts_s
        return [command]
