"""One PJSIP call's audio. PJSIP's clock thread calls in every 20 ms."""

import ctypes
import threading
from collections import deque
from typing import Any, ClassVar

import numpy as np
import pjsua2

from clinicline.dsp.audio import FRAME, FRAME_S, RATE, Pcm

_FRAME_BYTES = 2 * FRAME
_MAX_UNSENT_BYTES = 4 * RATE


def _data(vector: Any) -> int:
    """A std::vector begins with its data's address. SWIG's own copy takes 100 times as long."""
    return ctypes.c_size_t.from_address(int(vector.this)).value


class PjsipAudio(pjsua2.AudioMediaPort):  # type: ignore[misc]
    """Never freed, only reused: the clock thread would call into one that Python is destroying."""

    _spare: ClassVar[list["PjsipAudio"]] = []

    @classmethod
    def borrow(cls) -> "PjsipAudio":
        port = cls._spare.pop(0) if cls._spare else cls()
        port.read()
        return port

    def give_back(self) -> None:
        self.flush()
        self._spare.append(self)

    def __init__(self) -> None:
        super().__init__()
        self._received: deque[bytes] = deque(maxlen=round(2 / FRAME_S))
        self._unsent = b""
        self._sending = threading.Lock()
        form = pjsua2.MediaFormatAudio()
        form.init(pjsua2.PJMEDIA_FORMAT_L16, RATE, 1, round(FRAME_S * 1e6), 16)
        self.createPort("clinicline", form)

    def onFrameReceived(self, frame: Any) -> None:
        if len(vector := frame.buf) == _FRAME_BYTES:
            self._received.append(ctypes.string_at(_data(vector), _FRAME_BYTES))

    def onFrameRequested(self, frame: Any) -> None:
        with self._sending:
            part = self._unsent[:_FRAME_BYTES]
            self._unsent = self._unsent[_FRAME_BYTES:]
        frame.type = pjsua2.PJMEDIA_FRAME_TYPE_AUDIO
        vector = frame.buf
        vector.assign(_FRAME_BYTES, 0)
        ctypes.memmove(_data(vector), part, len(part))

    def read(self) -> Pcm:
        frames = [self._received.popleft() for _ in range(len(self._received))]
        return np.frombuffer(b"".join(frames), np.int16).copy()

    def write(self, pcm: Pcm) -> None:
        with self._sending:
            self._unsent = (self._unsent + pcm.tobytes())[-_MAX_UNSENT_BYTES:]

    def flush(self) -> None:
        with self._sending:
            self._unsent = b""
