"""Paces audio out to one leg, so that only a little is ever queued and it can be cut at once."""

import math
from collections.abc import Callable
from typing import Protocol

from clinicline.daemon.telephony.leg import Leg
from clinicline.dsp.audio import RATE, Pcm, silence

_QUEUED_S = 0.4
_REFILL_S = 0.1
_RELAY_CUSHION_S = 0.04
_RELAY_BACKLOG_S = 0.2
# A phrase ends in about this much silence.
_TAIL_S = 0.2


class EchoReference(Protocol):
    """The echo canceller, which must be told what is played and when."""

    def expect_echo(self, pcm: Pcm, leaves_at: float) -> None: ...

    def cut_playback(self, now: float) -> None: ...


def words_played(text: str, pcm: Pcm, seconds: float) -> int:
    """Estimates how many words were played in `seconds`, as if all were equally long."""
    words = len(text.split())
    lasts_s = len(pcm) / RATE - _TAIL_S
    return words if seconds >= lasts_s else int(words * seconds / lasts_s)


class Playback:
    """Keeps its own clock, so that a leg which has stopped taking audio stalls nothing."""

    def __init__(self, leg: Leg, echo_reference: EchoReference | None = None) -> None:
        self.on_stop: Callable[[float], None] = lambda _: None
        self._leg = leg
        self._echo_reference = echo_reference
        self._unsent = silence(0)
        self._repeating = silence(0)
        self._sent_until = -math.inf

    def play(self, pcm: Pcm, now: float, then_repeat: Pcm | None = None) -> None:
        self.stop(now)
        self._unsent = pcm
        self._repeating = silence(0) if then_repeat is None else then_repeat
        self.tick(now)

    def follow_with(self, pcm: Pcm, now: float) -> None:
        """Plays more without a flush. Call it only once the earlier audio has been sent."""
        self._unsent = pcm
        self.tick(now)

    def stop(self, now: float) -> None:
        self._leg.flush()
        self._unsent = silence(0)
        self._repeating = silence(0)
        self._sent_until = -math.inf
        if self._echo_reference:
            self._echo_reference.cut_playback(now)
        self.on_stop(now)

    def is_playing(self, now: float) -> bool:
        return len(self._unsent) > 0 or now < self._sent_until

    def tick(self, now: float) -> None:
        if not len(self._unsent):
            self._unsent = self._repeating
        room = round((_QUEUED_S - max(0, self._sent_until - now)) * RATE)
        if room >= _REFILL_S * RATE and len(self._unsent):
            part = self._unsent[:room]
            self._unsent = self._unsent[room:]
            if self._echo_reference:
                self._echo_reference.expect_echo(part, max(self._sent_until, now))
            self._write(part, now)

    def relay(self, pcm: Pcm, now: float) -> None:
        """Live audio from another leg. A backlog is dropped, or the delay would never go away."""
        if not len(pcm) or len(self._unsent) or self._sent_until - now > _RELAY_BACKLOG_S:
            return
        if self._sent_until < now:
            self._write(silence(_RELAY_CUSHION_S), now)
        self._write(pcm, now)

    def _write(self, pcm: Pcm, now: float) -> None:
        self._leg.write(pcm)
        self._sent_until = max(self._sent_until, now) + len(pcm) / RATE
