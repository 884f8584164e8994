"""A call's audio as a stereo WAV file: the caller on the left, and the agent on the right."""

import contextlib
import logging
import queue
import threading
import wave
from pathlib import Path

import numpy as np

from clinicline.dsp.audio import RATE, Pcm

log = logging.getLogger(__name__)

FOLDER = "audio"
_CHUNK_FRAMES = 100
_MAX_CHUNKS = 1000


def audio_file(state: Path, call_id: str) -> Path:
    return state / FOLDER / f"{call_id}.wav"


class AudioWriter:
    """Writes from a thread. If the disk is full or slow, audio is lost and calls go on."""

    def __init__(self, state: Path) -> None:
        self._state = state
        self._chunks: queue.Queue[tuple[str, bytes]] = queue.Queue(_MAX_CHUNKS)
        self._open: dict[str, wave.Wave_write] = {}
        self._thread = threading.Thread(target=self._run, name="recorder", daemon=True)
        self._thread.start()

    def put(self, call_id: str, samples: bytes) -> None:
        """No samples close the file."""
        with contextlib.suppress(queue.Full):
            self._chunks.put_nowait((call_id, samples))

    def _run(self) -> None:
        while (chunk := self._chunks.get())[0]:
            try:
                self._write(*chunk)
            except OSError as error:
                log.error("Audio of call %s was lost: %s", chunk[0], error.strerror)

    def _write(self, call_id: str, samples: bytes) -> None:
        if not samples:
            if file := self._open.pop(call_id, None):
                file.close()
            return
        if call_id not in self._open:
            (path := audio_file(self._state, call_id)).parent.mkdir(exist_ok=True)
            self._open[call_id] = wave.open(str(path), "wb")  # noqa: SIM115
            self._open[call_id].setparams((2, 2, RATE, 0, "NONE", ""))
        self._open[call_id].writeframes(samples)

    def close(self) -> None:
        self.put("", b"")
        self._thread.join(3)


class Recorder:
    def __init__(self, call_id: str, writer: AudioWriter) -> None:
        self._call_id, self._writer = call_id, writer
        self._frames: list[bytes] = []

    def add(self, caller: Pcm, agent: Pcm) -> None:
        self._frames.append(np.column_stack([caller, agent]).tobytes())
        if len(self._frames) >= _CHUNK_FRAMES:
            self._flush()

    def _flush(self) -> None:
        if self._frames:
            self._writer.put(self._call_id, b"".join(self._frames))
        self._frames = []

    def close(self) -> None:
        self._flush()
        self._writer.put(self._call_id, b"")
