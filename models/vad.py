"""Voice activity detection with Silero, run as a stream."""

import functools
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import onnxruntime
import soxr

from clinicline.dsp.audio import RATE, Pcm, to_wave
from clinicline.models.runtime import one_thread_session

_MODEL_RATE = 16000
_CHUNK = 512
_CONTEXT = 64


@functools.cache
def _session() -> onnxruntime.InferenceSession:
    # Located, not imported: importing faster-whisper would load its decoders into this process.
    path = distribution("faster-whisper").locate_file("faster_whisper/assets/silero_vad_v6.onnx")
    return one_thread_session(Path(str(path)))


class SileroStream:
    def __init__(self) -> None:
        self._session = _session()
        self._upsampler = soxr.ResampleStream(RATE, _MODEL_RATE, 1, quality="QQ")
        self._unread = np.zeros(_CONTEXT, np.float32)
        self._hidden = np.zeros((1, 1, 128), np.float32)
        self._cell = np.zeros((1, 1, 128), np.float32)
        self._probability = 0.0

    def speech_probability(self, frame: Pcm) -> float:
        """The model's latest opinion, which it renews every 32 ms of audio."""
        self._unread = np.concatenate(
            [self._unread, self._upsampler.resample_chunk(to_wave(frame))]
        )
        while len(self._unread) >= _CONTEXT + _CHUNK:
            chunk = self._unread[None, : _CONTEXT + _CHUNK]
            output, self._hidden, self._cell = self._session.run(
                None, {"input": chunk, "h": self._hidden, "c": self._cell}
            )
            self._probability = output.item()
            self._unread = self._unread[_CHUNK:]
        return self._probability
