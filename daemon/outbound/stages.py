"""The stages of an outbound call, and the timeouts of each."""

import math
from collections import defaultdict
from dataclasses import dataclass
from enum import StrEnum, auto

from clinicline.daemon.outbound.assignment import NumberHistory
from clinicline.daemon.settings.outbound import OutboundSettings

# A number that is known to be slow may hold us this many times as long as its longest wait so far.
_SLOW_HOLD_FACTOR = 1.5


class OutboundStage(StrEnum):
    RINGING = auto()
    MENUS = auto()
    HOLD = auto()
    TALKING = auto()
    VOICEMAIL = auto()


@dataclass(frozen=True)
class _StageTimeouts:
    silence_s: float
    total_s: float


class StageTimer:
    """A stage's time adds up over every return to it, so that no call can go on for ever."""

    def __init__(self, settings: OutboundSettings, history: NumberHistory) -> None:
        self.current = OutboundStage.RINGING
        self.seconds: dict[str, float] = defaultdict(float)
        usual_hold_s = 60 * settings.hold_minutes
        slow_hold_s = _SLOW_HOLD_FACTOR * max(history.hold_s, default=0)
        hold_s = min(max(usual_hold_s, slow_hold_s), 2 * usual_hold_s)
        self._timeouts = {
            OutboundStage.RINGING: _StageTimeouts(silence_s=math.inf, total_s=settings.ring_s),
            OutboundStage.MENUS: _StageTimeouts(silence_s=15, total_s=300),
            OutboundStage.HOLD: _StageTimeouts(silence_s=900, total_s=hold_s),
            OutboundStage.TALKING: _StageTimeouts(silence_s=6, total_s=600),
            OutboundStage.VOICEMAIL: _StageTimeouts(silence_s=3, total_s=90),
        }

    def advance(self, seconds: float) -> None:
        self.seconds[self.current] += seconds

    @property
    def silence_timeout_s(self) -> float:
        return self._timeouts[self.current].silence_s

    @property
    def has_timed_out(self) -> bool:
        return self.seconds[self.current] > self._timeouts[self.current].total_s
