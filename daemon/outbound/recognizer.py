"""The speech recognition process that all outbound calls share."""

import asyncio
import time
from dataclasses import dataclass

from clinicline.daemon.metrics import line_metrics
from clinicline.daemon.outbound.call_progress import (
    WINDOW_S,
    CallProgress,
    ChunkRequest,
    SpeechChunk,
)
from clinicline.daemon.outbound.session import OutboundCall
from clinicline.daemon.runtime.supervisor import Supervisor
from clinicline.daemon.runtime.tasks import Tasks
from clinicline.daemon.settings.schema import Settings
from clinicline.daemon.speech.asr_pool import ASR_WORKER, LOWEST_PRIORITY
from clinicline.daemon.speech.plan import AsrPlan
from clinicline.models.asr import RecognizerSetup
from clinicline.models.hypothesis import Transcript

_TIMEOUT_S = 60
_NAME = "outbound"


def recognizer_setup(settings: Settings) -> RecognizerSetup:
    model = settings.library.whisper(AsrPlan.of(settings).outbound_model)
    return RecognizerSetup(model, WINDOW_S, device=settings.asr.device)


@dataclass(frozen=True)
class _SentChunk:
    call_progress: CallProgress
    request: ChunkRequest
    worker: object
    sent_at: float


class OutboundRecognizer:
    """A process of its own at the lowest CPU priority, so that triage never waits for it.

    It runs only while there is outbound work, and recognises one chunk at a time.
    """

    def __init__(self, settings: Settings, tasks: Tasks) -> None:
        setup = (LOWEST_PRIORITY, {_NAME: recognizer_setup(settings)})
        self.supervisor = Supervisor("outbound_asr", ASR_WORKER, setup, self._on_text)
        self.running: asyncio.Task[None] = tasks.start(self.supervisor.run())
        self._in_flight: _SentChunk | None = None

    def _on_text(self, transcript: Transcript) -> None:
        if sent := self._in_flight:
            self._in_flight = None
            sent.call_progress.finish_recognition(sent.request, transcript.text)
            took_s = time.monotonic() - sent.sent_at
            line_metrics.STAGE_SECONDS.labels("outbound_asr").observe(took_s)

    def serve(self, calls: list[OutboundCall], now: float) -> None:
        """If the worker is free, send it the most urgent chunk of those calls."""
        worker = self.supervisor.child if self.supervisor.ready else None
        if sent := self._in_flight:
            if sent.worker is not worker:
                sent.call_progress.retry_recognition(sent.request)
                self._in_flight = None
            elif now - sent.sent_at > _TIMEOUT_S:
                self.supervisor.replace()
        if self._in_flight or not worker:
            return
        due = [(call, chunk) for call in calls if (chunk := call.call_progress.next_chunk(now))]
        if not due:
            return

        def people_first_then_oldest(pair: tuple[OutboundCall, SpeechChunk]) -> tuple[bool, float]:
            call, chunk = pair
            return not call.call_progress.may_await_a_reply(now), chunk.ended

        call, chunk = min(due, key=people_first_then_oldest)
        if request := call.call_progress.start_recognition(chunk):
            self._in_flight = _SentChunk(call.call_progress, request, worker, now)
            worker.send((_NAME, request.pcm, call.steer))
