"""Shares the recognition workers among the calls."""

import logging
import math
import os
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import AbstractContextManager
from enum import IntEnum
from typing import Protocol

from clinicline.daemon.metrics import line_metrics
from clinicline.daemon.runtime.child import Child, ask_once
from clinicline.daemon.runtime.supervisor import Supervisor
from clinicline.daemon.settings.schema import Settings
from clinicline.daemon.speech.backlog import Lane, Request
from clinicline.daemon.speech.plan import AsrPlan
from clinicline.daemon.speech.stream import SpeechStream
from clinicline.dsp.audio import Pcm
from clinicline.models.asr import RecognizerSetup
from clinicline.models.hypothesis import Transcript

log = logging.getLogger(__name__)

_TOO_SLOW = "This machine is too busy for triage: one pass took %.1f s. See: clinicline doctor"
_SLOW_S = 1
_WARNS_EVERY_S = 5
ASR_WORKER = "clinicline.daemon.speech.asr_worker"
LOWEST_PRIORITY = 19
# Triage's workers yield to the line, and the dialogue's to triage's.
_NICENESS = {Lane.FAST: 1, Lane.SECOND: 11}
_STAGES = {
    (Lane.FAST, Lane.FAST): "asr",
    (Lane.FAST, Lane.SECOND): "steered_asr",
    (Lane.SECOND, Lane.SECOND): "second_asr",
    (Lane.SECOND, Lane.LANGUAGE): "language_asr",
    (Lane.SECOND, Lane.RECHECK): "recheck_asr",
}
_TALKING_S = 0.08
_IN_A_SENTENCE_S = 0.4
# However busy the others are, so that calls with staff are never left unheard for good.
_LISTENS_IN_EVERY_S = 2
_FROZEN_S = {Lane.FAST: 4, Lane.SECOND: 30}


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
            if (since := client.stream.backlog.waiting_since(lane, now)) is not None:
                waiting.append((client.priority, since, client))
    return min(waiting, key=lambda entry: entry[:2])[2] if waiting else None


def _talkers(clients: Iterable[AsrClient], now: float, within_s: float) -> int:
    return sum(now - each.stream.last_voice < within_s for each in clients)


async def render_phrases(
    settings: Settings, texts: list[str], brisk: Collection[str] = ()
) -> dict[str, Pcm]:
    voices = list(map(settings.library.voice, settings.tts.voices))
    # Beside the models, one rendering serves every config folder. They may be read-only.
    home = settings.models.dir if os.access(settings.models.dir, os.W_OK) else settings.state.dir
    request = (voices, texts, home / "phrases", brisk)
    audio: dict[str, Pcm] = await ask_once("clinicline.daemon.speech.prerender_worker", request)
    return audio


class AsrWorker:
    def __init__(
        self, lane: Lane, setups: dict[str, RecognizerSetup], on_free: Callable[[], None]
    ) -> None:
        """`setups` has a recogniser for `lane`, and may have others. It is keyed by their lanes."""
        self.lane = lane
        self._own_models = set(setups)
        self.supervisor = Supervisor("asr", ASR_WORKER, (_NICENESS[lane], setups), self._on_text)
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
        if child and (request := client.stream.backlog.request(lane, now)):
            self._job = client, request, child
            model = lane.value if lane.value in self._own_models else self.lane.value
            child.send((model, request.pcm, request.steer))

    def _on_text(self, transcript: Transcript) -> None:
        if self._job:
            client, request, _ = self._job
            self._job = None
            now = time.monotonic()
            stage = _STAGES[self.lane, request.lane]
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
        on_second_pass: Callable[[], None] = lambda: None,
    ) -> None:
        plan = AsrPlan.of(settings)
        setups = {lane.value: setup for lane, setup in plan.setups(vocabulary).items()}
        fast = {Lane.FAST.value: setups.pop(Lane.FAST.value)}

        def on_free() -> None:
            self.dispatch(time.monotonic())

        def on_second_free() -> None:
            on_free()
            on_second_pass()

        self._fast = [AsrWorker(Lane.FAST, fast, on_free) for _ in range(plan.workers)]
        self._second = [
            AsrWorker(Lane.SECOND, setups, on_second_free) for _ in range(plan.second_workers)
        ]
        self.workers = self._fast + self._second
        self._clients = clients
        self._listened_in_at = -math.inf
        self._last_lane = Lane.SECOND

    @property
    def can_hear(self) -> bool:
        return any(worker.supervisor.ready for worker in self._fast)

    def dispatch(self, now: float) -> None:
        """Nothing is queued: a free worker takes the neediest call's newest audio."""
        clients = list(self._clients())
        served = [each for each in clients if each.priority is not AsrPriority.WITH_STAFF]
        with_staff = [each for each in clients if each.priority is AsrPriority.WITH_STAFF]
        for worker in self._fast:
            self._offer(worker, served, Lane.FAST, now)
            if not self._has_second and self._has_one_to_spare(served, now):
                self._offer(worker, served, Lane.SECOND, now)
            if self._may_listen_in(served, now) and self._offer(worker, with_staff, Lane.FAST, now):
                self._listened_in_at = now
        talking = _talkers(served, now, _IN_A_SENTENCE_S)
        for worker in self._second:
            self._offer_in_turn(worker, served, now)
            if not talking:
                self._offer_in_turn(worker, with_staff, now)
            elif talking <= len(self._second):
                # With more talkers, it would take a core from triage or hold up a reply.
                self._offer(worker, served, Lane.RECHECK, now)

    @property
    def _has_second(self) -> bool:
        return any(worker.supervisor.ready for worker in self._second)

    def _offer_in_turn(self, worker: AsrWorker, clients: list[AsrClient], now: float) -> None:
        """The lanes take turns, since speech in another language may be an emergency."""
        lanes = [Lane.SECOND, Lane.LANGUAGE]
        if self._last_lane is Lane.SECOND:
            lanes.reverse()
        for lane in lanes:
            if self._offer(worker, clients, lane, now):
                self._last_lane = lane

    @staticmethod
    def _offer(worker: AsrWorker, clients: list[AsrClient], lane: Lane, now: float) -> bool:
        if worker.is_free(now) and (client := next_client(clients, lane, now)):
            with client.guarded(now):
                worker.start(client, lane, now)
            return True
        return False

    def _has_one_to_spare(self, served: list[AsrClient], now: float) -> bool:
        """A pass cannot be interrupted, so no worker is lent that triage is about to want."""
        talking = _talkers(served, now, _TALKING_S)
        return talking + sum(worker.is_lent for worker in self._fast) < len(self._fast)

    def _may_listen_in(self, served: list[AsrClient], now: float) -> bool:
        """Whether a call with staff may have a fast worker. Its pass also takes a core."""
        lent = sum(worker.is_lent for worker in self._fast)
        if served and lent >= max(1, len(self._fast) - 1):
            return False
        talking = _talkers(served, now, _IN_A_SENTENCE_S)
        if not talking or talking + lent + 1 < len(self._fast):
            return True
        return now - self._listened_in_at >= _LISTENS_IN_EVERY_S
