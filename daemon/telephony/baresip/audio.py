"""The audio that one baresip call sends."""

import contextlib
import time

from baresip import BaresipError, CallAudio

from clinicline.dsp.audio import RATE, Pcm

_FLUSH_TAKES_S = 0.025
_MAX_HELD_BYTES = 2 * RATE


class BaresipAudio:
    """baresip flushes on its next tick, and with it drops whatever was written meanwhile.

    So writes are held until the flush is over, or each phrase would lose its first words. Audio
    raises before media starts, after it ends, and once after each renegotiation.
    """

    def __init__(self, audio: CallAudio) -> None:
        self._audio = audio
        self._held = b""
        self._flushed_at: float | None = None

    def write(self, pcm: Pcm) -> None:
        self._held = (self._held + pcm.tobytes())[-_MAX_HELD_BYTES:]
        self.send_held()

    def flush(self) -> None:
        self._held = b""
        with contextlib.suppress(BaresipError):
            if self._audio.info().tx_buffered:
                self._audio.flush_tx()
                self._flushed_at = time.monotonic()

    def send_held(self) -> None:
        if not self._held:
            return
        with contextlib.suppress(BaresipError):
            if self._flushed_at is not None:
                too_soon = time.monotonic() - self._flushed_at < _FLUSH_TAKES_S
                if too_soon or self._audio.info().tx_buffered:
                    return
                self._flushed_at = None
            self._held = self._held[self._audio.write(self._held) :]
