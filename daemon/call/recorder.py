"""Records a call in stereo: the caller on the left, and the assistant on the right."""

import contextlib
import logging
import queue
import threading
from pathlib import Path

import numpy as np
from pydantic import SecretStr

from clinicline.daemon.call.recording_files import MAGIC, Seal, audio_file
from clinicline.dsp.audio import Pcm

log = logging.getLogger(__name__)

_CHUNK_FRAMES = 100
_MAX_CHUNKS = 1000


class AudioWriter:
    """Writes from a thread. If the disk is full or slow, audio is lost and calls go on."""

    def __init__(self, state: Path, key: SecretStr) -> None:
        self._state = state
        self._seal = Seal(key)
        self._chunks: queue.Queue[tuple[str, bytes]] = queue.Queue(_MAX_CHUNKS)
        self._written: dict[str, tuple[int, int]] = {}  # chunks and bytes
        self._thread = threading.Thread(target=self._run, name="recorder", daemon=True)
        self._thread.start()

    def put(self, call_id: str, samples: bytes) -> None:
        """Empty `samples` end the recording."""
        with contextlib.suppress(queue.Full):
            self._chunks.put_nowait((call_id, samples))

    def _run(self) -> None:
        while True:
            call_id, samples = self._chunks.get()
            if not call_id:
                return
            try:
                self._write(call_id, samples)
            except OSError as error:
                log.error("Audio of call %s was lost: %s", call_id, error.strerror)

    def _write(self, call_id: str, samples: bytes) -> None:
        if not samples:
            self._written.pop(call_id, None)
            return
        number, size = self._written.get(call_id, (0, 0))
        data = self._seal.chunk(call_id, number, samples)
        if not size:
            data = MAGIC + data
        path = audio_file(self._state, call_id)
        path.parent.mkdir(exist_ok=True)
        with path.open("ab") as file:
            # Part of a chunk, left by a full disk, would hide all that follows it.
            file.truncate(size)
            file.write(data)
        self._written[call_id] = number + 1, size + len(data)

    def close(self) -> None:
        self.put("", b"")
        self._thread.join(3)


class Recorder:
    def __init__(self, call_id: str, writer: AudioWriter) -> None:
        self._call_id = call_id
        self._writer = writer
        self._frames: list[bytes] = []

    def add(self, caller: Pcm, assistant: Pcm) -> None:
        self._frames.append(np.column_stack([caller, assistant]).tobytes())
        if len(self._frames) >= _CHUNK_FRAMES:
            self._flush()

    def _flush(self) -> None:
        if self._frames:
            self._writer.put(self._call_id, b"".join(self._frames))
        self._frames = []

    def close(self) -> None:
        self._flush()
        self._writer.put(self._call_id, b"")
