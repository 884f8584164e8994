"""The state machine of one transfer. No I/O: events and the time go in, and commands come out."""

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
class TransferPlan:
    purpose: Purpose
    targets: tuple[str, ...]
    refer: bool
    ring_s: float
    press_to_accept: bool = False
    endless: bool = True
    briefs: bool = False  # staff hear a summary before they are joined


class TransferState(Enum):
    REFERRING = auto()
    CHECKING = auto()  # the PBX may have kept the caller, and left us an empty leg
    RINGING = auto()
    CONFIRMING = auto()
    BRIEFING = auto()
    RESTING = auto()
    JOINED = auto()
    DONE = auto()


class TransferEvent(Enum):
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


class TransferResult(StrEnum):
    REFERRED = auto()  # the PBX says so, though it may only have begun to ring
    UNKNOWN = auto()
    BRIDGED = auto()
    CALLER_HUNG_UP = auto()
    NO_ANSWER = auto()
    SUPERSEDED = auto()
    INTERRUPTED = auto()


class TransferCommand(Enum):
    REFER = auto()
    CHECK = auto()
    DIAL = auto()
    ASK_TO_ACCEPT = auto()
    BRIEF = auto()
    JOIN = auto()
    DROP_STAFF = auto()


_NEXT: dict[tuple[TransferState, TransferEvent], TransferState | TransferResult] = {
    (TransferState.REFERRING, TransferEvent.REFER_REFUSED): TransferState.RINGING,
    (TransferState.REFERRING, TransferEvent.REFER_FAILED): TransferState.CHECKING,
    (TransferState.REFERRING, TransferEvent.TIMEOUT): TransferState.CHECKING,
    (TransferState.REFERRING, TransferEvent.REFER_SUCCEEDED): TransferResult.REFERRED,
    (TransferState.REFERRING, TransferEvent.CALLER_LEFT): TransferResult.UNKNOWN,
    (TransferState.CHECKING, TransferEvent.CALLER_SENT_AUDIO): TransferState.RINGING,
    (TransferState.CHECKING, TransferEvent.REFER_SUCCEEDED): TransferResult.REFERRED,
    (TransferState.CHECKING, TransferEvent.CALLER_LEFT): TransferResult.UNKNOWN,
    (TransferState.CHECKING, TransferEvent.TIMEOUT): TransferResult.UNKNOWN,
    (TransferState.RINGING, TransferEvent.STAFF_ANSWERED): TransferState.CONFIRMING,
    (TransferState.RINGING, TransferEvent.STAFF_LEFT): TransferState.RESTING,
    (TransferState.RINGING, TransferEvent.TIMEOUT): TransferState.RESTING,
    (TransferState.CONFIRMING, TransferEvent.STAFF_PRESSED_1): TransferState.JOINED,
    (TransferState.CONFIRMING, TransferEvent.STAFF_LEFT): TransferState.RESTING,
    (TransferState.CONFIRMING, TransferEvent.TIMEOUT): TransferState.RESTING,
    (TransferState.BRIEFING, TransferEvent.BRIEFED): TransferState.JOINED,
    (TransferState.BRIEFING, TransferEvent.TIMEOUT): TransferState.JOINED,
    (TransferState.BRIEFING, TransferEvent.STAFF_LEFT): TransferState.RESTING,
    (TransferState.RESTING, TransferEvent.TIMEOUT): TransferState.RINGING,
    (TransferState.JOINED, TransferEvent.STAFF_VANISHED): TransferState.RESTING,
    (TransferState.JOINED, TransferEvent.STAFF_LEFT): TransferResult.BRIDGED,
    (TransferState.JOINED, TransferEvent.CALLER_LEFT): TransferResult.BRIDGED,
    (TransferState.JOINED, TransferEvent.REFER_SUCCEEDED): TransferResult.BRIDGED,
}
for _waiting in (
    TransferState.RINGING,
    TransferState.CONFIRMING,
    TransferState.BRIEFING,
    TransferState.RESTING,
):
    _NEXT[_waiting, TransferEvent.CALLER_LEFT] = TransferResult.CALLER_HUNG_UP
    # The PBX's report came late.
    _NEXT[_waiting, TransferEvent.REFER_SUCCEEDED] = TransferResult.REFERRED


class Transfer:
    def __init__(self, plan: TransferPlan) -> None:
        self.plan = plan
        self.state = TransferState.RESTING
        self.result: TransferResult | None = None
        self.target = plan.targets[0]
        self._dialled = 0
        self._deadline = math.inf

    def start(self, now: float) -> list[TransferCommand]:
        return self._enter(
            TransferState.REFERRING if self.plan.refer else TransferState.RINGING, now
        )

    def tick(self, now: float) -> list[TransferCommand]:
        return self.handle(TransferEvent.TIMEOUT, now) if now >= self._deadline else []

    def handle(self, event: TransferEvent, now: float) -> list[TransferCommand]:
        step = _NEXT.get((self.state, event))
        if isinstance(step, TransferResult):
            return self.finish(step)
        return self._enter(step, now) if step else []

    def finish(self, result: TransferResult) -> list[TransferCommand]:
        self.state = TransferState.DONE
        self.result = result
        self._deadline = math.inf
        return [TransferCommand.DROP_STAFF]

    def _enter(self, state: TransferState, now: float) -> list[TransferCommand]:
        plan = self.plan
        round_is_over = self._dialled % len(plan.targets) == 0
        if state is TransferState.CONFIRMING and self.target == CONSOLE:
            state = TransferState.JOINED
        if state is TransferState.CONFIRMING and not plan.press_to_accept:
            state = TransferState.BRIEFING if plan.briefs else TransferState.JOINED
        if state is TransferState.RESTING and round_is_over and not plan.endless:
            return self.finish(TransferResult.NO_ANSWER)
        if state is TransferState.RINGING:
            self.target = plan.targets[self._dialled % len(plan.targets)]
            self._dialled += 1
        command, lasts_s = {
            TransferState.REFERRING: (TransferCommand.REFER, REFER_SILENT_S),
            TransferState.CHECKING: (TransferCommand.CHECK, _LOOKS_FOR_CALLER_S),
            TransferState.RINGING: (TransferCommand.DIAL, plan.ring_s),
            TransferState.CONFIRMING: (TransferCommand.ASK_TO_ACCEPT, _CONFIRM_S),
            TransferState.BRIEFING: (TransferCommand.BRIEF, _CONFIRM_S),
            TransferState.RESTING: (TransferCommand.DROP_STAFF, _REST_S if round_is_over else 0),
            TransferState.JOINED: (TransferCommand.JOIN, math.inf),
        }[state]
        self.state = state
        self._deadline = now + lasts_s
        return [command]
