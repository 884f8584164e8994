"""Where an outbound call has got to, and how long it may stay there."""

import math
from collections import defaultdict
from enum import StrEnum, auto

from clinicline.daemon.outbound.assignment import NumberHistory
from clinicline.daemon.settings.outbound import OutboundSettings

_LONGER_THAN_KNOWN = 1.5


class OutboundStage(StrEnum):
    RINGING = auto()
    MENUS = auto()
    HOLD = auto()
    TALKING = auto()
    VOICEMAIL = auto()


class Stages:
    """A stage's time adds up, so that going to and fro cannot make a call endless."""

    def __init__(self, limits: OutboundSettings, memory: NumberHistory) -> None:
        self.current = OutboundStage.RINGING
        self.seconds: dict[str, float] = defaultdict(float)
        usual_s = 60 * limits.hold_minutes
        known_s = max(memory.hold_s, default=0)
        hold_s = min(max(usual_s, _LONGER_THAN_KNOWN * known_s), 2 * usual_s)
        # How long it may be silent, and how long it may last.
        self._limits = {
            OutboundStage.RINGING: (math.inf, limits.ring_s),
            OutboundStage.MENUS: (15, 300),
            OutboundStage.HOLD: (900, hold_s),
            OutboundStage.TALKING: (6, 600),
            OutboundStage.VOICEMAIL: (3, 90),
        }

    def pass_time(self, seconds: float) -> None:
        self.seconds[self.current] += seconds

    @property
    def patience_s(self) -> float:
        return self._limits[self.current][0]

    @property
    def is_overdue(self) -> bool:
        return self.seconds[self.current] > self._limits[self.current][1]
