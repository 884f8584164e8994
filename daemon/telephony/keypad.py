"""Keys from signalling and from tones in the audio, with each press counted once."""

from collections import deque
from dataclasses import dataclass
from enum import Enum, auto

from clinicline.daemon.telephony.leg import Key
from clinicline.dsp.audio import Pcm
from clinicline.dsp.dtmf import DtmfDetector

_SAME_PRESS_S = 0.3


class _Way(Enum):
    TONE = auto()
    EVENT = auto()
    INFO = auto()


@dataclass(frozen=True)
class _Press:
    key: str
    ended: float
    ways: set[_Way]


class Keypad:
    def __init__(self) -> None:
        self._detector = DtmfDetector()
        self._recent: deque[_Press] = deque(maxlen=8)

    def hear(self, frame: Pcm, now: float) -> str:
        return "".join(self._count(key, _Way.TONE, now, now) for key in self._detector.feed(frame))

    def signalled(self, event: Key, now: float) -> str:
        way = _Way.INFO if event.by_info else _Way.EVENT
        return self._count(event.key, way, now - event.seconds, now)

    def _count(self, key: str, way: _Way, began: float, ended: float) -> str:
        """Many gateways send a press in more than one way. Only the first to come counts."""
        for press in self._recent:
            if press.key == key and way not in press.ways and began - _SAME_PRESS_S < press.ended:
                press.ways.add(way)
                return ""
        self._recent.append(_Press(key, ended, {way}))
        return key
