"""Shares the recognition workers among the calls."""

import logging
import math
import os
import time
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from enum import IntEnum
from pathlib import Path
from typing import Any, Protocol

from clinicline.daemon.metrics import line_metrics
from clinicline.daemon.runtime.child import Child, ask_once
from clinicline.daemon.runtime.supervisor import Supervisor
from clinicline.daemon.settings.schema import Settings
from clinicline.daemon.speech.stream import Lane, Request, SpeechStream
from clinicline.dsp.audio import Pcm
from clinicline.models.hypothesis import Transcript

log = logging.getLogger(__name__)

_TOO_SLOW = "This machine is too busy for triage: one pass took %.1f s. See: clinicline doctor"
_SLOW_S = 1
_WARNS_EVERY_S = 5
ASR_WORKER = "clinicline.daemon.speech.asr_worker"
LOWEST_PRIORITY = 19
# The fast lane yields to the line, and the second lane to everything.
_NICENESS = {Lane.FAST: 2, Lane.SECOND: LOWEST_PRIORITY}
_TALKING_S = 0.08
_IN_A_SENTENCE_S = 0.4
# However busy the others are, so that calls with staff are never left unheard for good.
_LISTENS_IN_EVERY_S = 2
_FROZEN_S = {Lane.FAST: 4, Lane.SECOND: 60}


class AsrPriority(IntEnum):
    """Lower goes first."""

    ALONE = 0  # only triage is listening to this caller
    TO_NURSE = 1  # their emergency has been heard
    WITH_STAFF = 2  # gets only the passes that nobody else wants


class AsrClient(Protocol):
    @property
    def stream(self) -> SpeechStream: ...

    @property
    def priority(self) -> AsrPriority: ...

    def guarded(self, now: float) -> AbstractContextManager[None]:
        """Keeps one call's fault from the others."""

    def on_words(self, request: Request, transcript: Transcript, now: float) -> None: ...


def next_client(clients: Iterable[AsrClient], lane: Lane, now: float) -> AsrClient | None:
    """By priority, and then whoever has waited longest, so that no talker starves another."""
    waiting = []
    for client in clients:
        with client.guarded(now):
            if (since := client.stream.waiting_since(lane, now)) is not None:
                waiting.append((client.priority, since, client))
    return min(waiting, key=lambda entry: entry[:2])[2] if waiting else None


def recognizer_setups(
    settings: Settings, vocabulary: Iterable[str]
) -> dict[Lane, tuple[Path, Any]]:
    """Each lane's model folder and Recognizer options."""
    asr = settings.asr
    shared = {"vocabulary": list(vocabulary), "device": asr.device, "threads": asr.threads}
    models = {
        Lane.FAST: (asr.model, asr.window_s),
        Lane.SECOND: (asr.second_model, asr.second_window_s),
    }
    return {
        lane: (settings.library.whisper(name), shared | {"window_s": window_s})
        for lane, (name, window_s) in models.items()
        if name
    }


async def render_phrases(settings: Settings, texts: list[str]) -> dict[str, Pcm]:
    voices = list(map(settings.library.voice, settings.tts.voices))
    # Beside the models, one rendering serves every config folder. They may be read-only.
    home = settings.models.dir if os.access(settings.models.dir, os.W_OK) else settings.state.dir
    request = (voices, texts, home / "phrases")
    audio: dict[str, Pcm] = await ask_once("clinicline.daemon.speech.prerender_worker", request)
    return audio


class AsrWorker:
    def __init__(self, lane: Lane, setup: tuple[Path, Any], on_free: Callable[[], None]) -> None:
        self.lane = lane
        self.supervisor = Supervisor("asr", ASR_WORKER, (_NICENESS[lane], *setup), self._on_text)
        self._on_free = on_free
        self._warned_at = -math.inf
        self._job: tuple[AsrClient, Request, Child] | None = None

    @property
    def is_lent(self) -> bool:
        """To the dialogue, or to a call that is with staff."""
        if not self._job:
            return False
        client, request, _ = self._job
        return request.lane is not self.lane or client.priority is AsrPriority.WITH_STAFF

    def is_free(self, now: float) -> bool:
        if self._job and self._job[2] is not self.supervisor.child:
            self._job = None
        if self._job and now - self._job[1].asked_at > _FROZEN_S[self.lane]:
            self.supervisor.replace()
        return self.supervisor.ready and not self._job

    def start(self, client: AsrClient, lane: Lane, now: float) -> None:
        child = self.supervisor.child
        if child and (request := client.stream.request(lane, now)):
            self._job = client, request, child
            child.send((request.pcm, request.steer))

    def _on_text(self, transcript: Transcript) -> None:
        if self._job:
            client, request, _ = self._job
            self._job = None
            now = time.monotonic()
            stage = "asr" if request.lane is Lane.FAST else f"{request.lane.value}_asr"
            line_metrics.STAGE_SECONDS.labels(stage).observe(now - request.asked_at)
            client.on_words(request, transcript, now)
            is_slow = request.lane is Lane.FAST and now - request.asked_at > _SLOW_S
            if is_slow and now - self._warned_at > _WARNS_EVERY_S:
                self._warned_at = now
                log.warning(_TOO_SLOW, now - request.asked_at)
        self._on_free()


class AsrPool:
    def __init__(
        self,
        settings: Settings,
        vocabulary: Iterable[str],
        clients: Callable[[], Iterable[AsrClient]],
    ) -> None:
        self.workers = [
            AsrWorker(lane, setup, lambda: self.dispatch(time.monotonic()))
            for lane, setup in recognizer_setups(settings, vocabulary).items()
            for _ in range(settings.asr.workers if lane is Lane.FAST else 1)
        ]
        self._fast = [worker for worker in self.workers if worker.lane is Lane.FAST]
        self._clients = clients
        self._listened_in_at = -math.inf

    @property
    def can_hear(self) -> bool:
        return any(worker.supervisor.ready for worker in self._fast)

    def dispatch(self, now: float) -> None:
        """Nothing is queued: a free worker takes the neediest call's newest audio."""
        clients = list(self._clients())
        served = [each for each in clients if each.priority is not AsrPriority.WITH_STAFF]
        with_staff = [each for each in clients if each.priority is AsrPriority.WITH_STAFF]
        for worker in self.workers:
            self._offer(worker, served, worker.lane, now)
            if worker.lane is Lane.FAST and self._has_one_to_spare(served, now):
                self._offer(worker, served, Lane.STEERED, now)
            if worker.lane is not Lane.FAST:
                self._offer(worker, with_staff, worker.lane, now)
            elif self._may_listen_in(served, now) and self._offer(
                worker, with_staff, Lane.FAST, now
            ):
                self._listened_in_at = now

    @staticmethod
    def _offer(worker: AsrWorker, clients: list[AsrClient], lane: Lane, now: float) -> bool:
        if worker.is_free(now) and (client := next_client(clients, lane, now)):
            with client.guarded(now):
                worker.start(client, lane, now)
            return True
        return False

    def _has_one_to_spare(self, served: list[AsrClient], now: float) -> bool:
        """A pass cannot be interrupted, so no worker is lent that triage is about to want."""
        talking = sum(now - each.stream.last_voice < _TALKING_S for each in served)
        return talking + sum(worker.is_lent for worker in self._fast) < len(self._fast)

    def _may_listen_in(self, served: list[AsrClient], now: float) -> bool:
        """Whether a call with staff may have a fast worker. Its pass also takes a core."""
        lent = sum(worker.is_lent for worker in self._fast)
        if served and lent >= max(1, len(self._fast) - 1):
            return False
        talking = sum(now - each.stream.last_voice < _IN_A_SENTENCE_S for each in served)
        if not talking or talking + lent + 1 < len(self._fast):
            return True
        return now - self._listened_in_at >= _LISTENS_IN_EVERY_S
