"""Merges DTMF keys from signalling and from tones in the audio, and counts each press once."""

from collections import deque
from dataclasses import dataclass
from enum import Enum, auto

from clinicline.daemon.telephony.leg import Key
from clinicline.dsp.audio import Pcm
from clinicline.dsp.dtmf import DtmfDetector

_SAME_PRESS_S = 0.3


class _Source(Enum):
    TONE = auto()
    EVENT = auto()
    INFO = auto()


@dataclass(frozen=True)
class _Press:
    key: str
    ended: float
    sources: set[_Source]


class Keypad:
    def __init__(self) -> None:
        self._detector = DtmfDetector()
        self._recent: deque[_Press] = deque(maxlen=8)

    def hear(self, frame: Pcm, now: float) -> str:
        return "".join(
            self._count(key, _Source.TONE, now, now) for key in self._detector.feed(frame)
        )

    def signalled(self, event: Key, now: float) -> str:
        source = _Source.INFO if event.by_info else _Source.EVENT
        return self._count(event.key, source, now - event.seconds, now)

    def _count(self, key: str, source: _Source, began: float, ended: float) -> str:
        """Many gateways send a press in more than one way. Only the first to come counts."""
        for press in self._recent:
            if (
                press.key == key
                and source not in press.sources
                and began - _SAME_PRESS_S < press.ended
            ):
                press.sources.add(source)
                return ""
        self._recent.append(_Press(key, ended, {source}))
        return key
