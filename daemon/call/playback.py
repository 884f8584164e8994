"""Audio on its way to one leg."""

import math

from clinicline.daemon.telephony.leg import Leg
from clinicline.dsp.audio import RATE, Pcm, silence

_QUEUED_S = 0.4
_RELAY_CUSHION_S = 0.04
_RELAY_BACKLOG_S = 0.2


class Playback:
    """Keeps its own clock, so that a leg which has stopped taking audio stalls nothing."""

    def __init__(self, leg: Leg) -> None:
        self._leg = leg
        self._unsent = self._repeating = silence(0)
        self._sent_until = -math.inf

    def play(self, pcm: Pcm, now: float, then_repeat: Pcm | None = None) -> None:
        self.stop()
        self._unsent = pcm
        self._repeating = silence(0) if then_repeat is None else then_repeat
        self.tick(now)

    def repeat_afterwards(self, pcm: Pcm) -> None:
        self._repeating = pcm

    def stop(self) -> None:
        self._leg.flush()
        self._unsent = self._repeating = silence(0)
        self._sent_until = -math.inf

    def is_playing(self, now: float) -> bool:
        return len(self._unsent) > 0 or now < self._sent_until

    def tick(self, now: float) -> None:
        if not len(self._unsent):
            self._unsent = self._repeating
        room = round((_QUEUED_S - max(0, self._sent_until - now)) * RATE)
        if room > 0 and len(self._unsent):
            self._write(self._unsent[:room], now)
            self._unsent = self._unsent[room:]

    def relay(self, pcm: Pcm, now: float) -> None:
        """Live audio from another leg. A backlog is dropped, or the delay would never go away."""
        if not len(pcm) or self._sent_until - now > _RELAY_BACKLOG_S:
            return
        if self._sent_until < now:
            self._write(silence(_RELAY_CUSHION_S), now)
        self._write(pcm, now)

    def _write(self, pcm: Pcm, now: float) -> None:
        self._leg.write(pcm)
        self._sent_until = max(self._sent_until, now) + len(pcm) / RATE
