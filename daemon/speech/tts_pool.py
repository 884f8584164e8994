"""Shares the text-to-speech worker process among the calls."""

import heapq
import itertools
import time
from collections import OrderedDict
from concurrent.futures import Future
from dataclasses import dataclass

from clinicline.daemon.metrics import line_metrics
from clinicline.daemon.runtime.futures import completed_future, failed_future
from clinicline.daemon.runtime.supervisor import Supervisor
from clinicline.daemon.settings.schema import Settings
from clinicline.dsp.audio import Pcm

_CACHED = 300
_MAX_WAITING = 200
# It yields to recognition, so on a busy machine a long sentence can take many seconds.
_FROZEN_S = 30

_Key = tuple[str, bool]  # the text, and whether it is spoken slowly


class TtsError(Exception):
    """The text was not turned into speech."""


@dataclass(frozen=True)
class _Synthesis:
    key: _Key
    audio: Future[Pcm]
    began: float


class TtsPool:
    def __init__(self, settings: Settings) -> None:
        model = settings.library.voice(settings.tts.voice)
        self.supervisor = Supervisor(
            "tts", "clinicline.daemon.speech.tts_worker", model, self._on_audio
        )
        self._cache: OrderedDict[_Key, Pcm] = OrderedDict()
        self._waiting: list[tuple[int, int, _Key, Future[Pcm]]] = []
        self._order = itertools.count()
        self._busy: _Synthesis | None = None

    def speak(self, text: str, slow: bool, place: int) -> Future[Pcm]:
        """`place` is its place in a reply. Every reply's beginning comes before any reply's end."""
        if (text, slow) in self._cache:
            self._cache.move_to_end((text, slow))
            return completed_future(self._cache[text, slow])
        if len(self._waiting) >= _MAX_WAITING:
            return failed_future(TtsError("too much text is waiting"))
        audio: Future[Pcm] = Future()
        heapq.heappush(self._waiting, (place, next(self._order), (text, slow), audio))
        self.tick(time.monotonic())
        return audio

    def _on_audio(self, pcm: Pcm) -> None:
        now = time.monotonic()
        if synthesis := self._busy:
            self._busy = None
            synthesis.audio.set_result(pcm)
            self._cache[synthesis.key] = pcm
            line_metrics.STAGE_SECONDS.labels("tts").observe(now - synthesis.began)
            if len(self._cache) > _CACHED:
                self._cache.popitem(last=False)
        self.tick(now)

    def tick(self, now: float) -> None:
        child = self.supervisor.child if self.supervisor.ready else None
        if self._busy and not child:
            self._busy.audio.set_exception(TtsError("the worker has died"))
            self._busy = None
        elif self._busy and now - self._busy.began > _FROZEN_S:
            self.supervisor.replace()
        while child and self._waiting and not self._busy:
            *_, key, audio = heapq.heappop(self._waiting)
            if not audio.set_running_or_notify_cancel():
                continue
            if key in self._cache:
                audio.set_result(self._cache[key])
            else:
                self._busy = _Synthesis(key, audio, now)
                child.send(key)
