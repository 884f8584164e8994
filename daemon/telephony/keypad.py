"""Keys from signalling and from tones in the audio, with each press counted once."""

from collections import deque
from dataclasses import dataclass

from clinicline.daemon.telephony.leg import Key
from clinicline.dsp.audio import Pcm
from clinicline.dsp.dtmf import DtmfDetector

_SAME_PRESS_S = 0.3
# Reordered RFC 4733 packets repeat a key straight away, for a few milliseconds.
_GHOST_LASTS_S = 0.015
_GHOST_FOLLOWS_S = 0.15


@dataclass(frozen=True)
class _Press:
    key: str
    in_band: bool
    began: float
    ended: float


class Keypad:
    def __init__(self) -> None:
        self._detector = DtmfDetector()
        self._unpaired: deque[_Press] = deque(maxlen=8)
        self._last_signalled: _Press | None = None

    def hear(self, frame: Pcm, now: float) -> str:
        keys = self._detector.feed(frame)
        return "".join(self._count(_Press(key, True, now, now)) for key in keys)

    def signalled(self, event: Key, now: float) -> str:
        last = self._last_signalled
        press = self._last_signalled = _Press(event.key, False, now - event.seconds, now)
        repeats = last and last.key == press.key and now - last.ended < _GHOST_FOLLOWS_S
        return "" if repeats and event.seconds < _GHOST_LASTS_S else self._count(press)

    def _count(self, press: _Press) -> str:
        """Many gateways send a press both ways. Whichever comes second is dropped."""
        for other in self._unpaired:
            near = press.began - _SAME_PRESS_S < other.ended
            if other.key == press.key and other.in_band != press.in_band and near:
                self._unpaired.remove(other)
                return ""
        self._unpaired.append(press)
        return press.key
