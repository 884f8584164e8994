"""Shares the live speech worker among the calls."""

import heapq
import itertools
import time
from collections import OrderedDict

from clinicline.daemon.metrics import line_metrics
from clinicline.daemon.runtime.supervisor import Supervisor
from clinicline.daemon.runtime.ticket import Ticket
from clinicline.daemon.settings.schema import Settings
from clinicline.dsp.audio import Pcm

_CACHED = 300
_MAX_WAITING = 200
# It yields to recognition, so on a busy machine a long sentence can take many seconds.
_FROZEN_S = 30

_Key = tuple[str, bool]


class TtsPool:
    def __init__(self, settings: Settings) -> None:
        model = settings.library.voice(settings.tts.voice)
        self.supervisor = Supervisor(
            "tts", "clinicline.daemon.speech.tts_worker", model, self._on_audio
        )
        self._cache: OrderedDict[_Key, Pcm] = OrderedDict()
        self._waiting: list[tuple[int, int, _Key, Ticket]] = []
        self._order = itertools.count()
        self._busy: tuple[_Key, Ticket, float] | None = None

    def speak(self, text: str, slow: bool, place: int) -> Ticket:
        """`place` is its place in a reply. Every reply's beginning comes before any reply's end."""
        if (text, slow) in self._cache:
            self._cache.move_to_end((text, slow))
            return Ticket(done=True, value=self._cache[text, slow])
        ticket = Ticket(failed=len(self._waiting) >= _MAX_WAITING)
        if not ticket.failed:
            heapq.heappush(self._waiting, (place, next(self._order), (text, slow), ticket))
            self.tick(time.monotonic())
        return ticket

    def _on_audio(self, pcm: Pcm) -> None:
        now = time.monotonic()
        if self._busy:
            (key, ticket, began), self._busy = self._busy, None
            ticket.done = True
            ticket.value = pcm
            self._cache[key] = pcm
            line_metrics.STAGE_SECONDS.labels("tts").observe(now - began)
            if len(self._cache) > _CACHED:
                self._cache.popitem(last=False)
        self.tick(now)

    def tick(self, now: float) -> None:
        child = self.supervisor.child if self.supervisor.ready else None
        if self._busy and not child:
            self._busy[1].failed = True
            self._busy = None
        elif self._busy and now - self._busy[2] > _FROZEN_S:
            self.supervisor.replace()
        while child and self._waiting and not self._busy:
            *_, key, ticket = heapq.heappop(self._waiting)
            if key in self._cache:
                ticket.done = True
                ticket.value = self._cache[key]
            elif not ticket.cancelled:
                self._busy = key, ticket, now
                child.send(key)
