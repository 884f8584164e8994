"""The recogniser that outbound calls share."""

import asyncio
import time
from pathlib import Path
from typing import Any

from clinicline.daemon.metrics import line_metrics
from clinicline.daemon.outbound.call_progress import WINDOW_S, CallProgress, Pass
from clinicline.daemon.outbound.session import OutboundCall
from clinicline.daemon.runtime.supervisor import Supervisor
from clinicline.daemon.runtime.tasks import Tasks
from clinicline.daemon.settings.schema import Settings
from clinicline.daemon.speech.asr_pool import ASR_WORKER, LOWEST_PRIORITY
from clinicline.models.hypothesis import Transcript

_FROZEN_S = 60


def recognizer_setup(settings: Settings) -> tuple[Path, dict[str, Any]]:
    asr = settings.asr
    options: dict[str, Any] = {
        "vocabulary": [],
        "device": asr.device,
        "threads": 1,
        "window_s": WINDOW_S,
    }
    return settings.library.whisper(
        settings.outbound.model or asr.second_model or asr.model
    ), options


class OutboundRecognizer:
    """A process of its own at the lowest priority, so that triage never waits for its pass.

    It runs only while there is outbound work.
    """

    def __init__(self, settings: Settings, tasks: Tasks) -> None:
        setup = (LOWEST_PRIORITY, *recognizer_setup(settings))
        self.supervisor = Supervisor("outbound_asr", ASR_WORKER, setup, self._on_text)
        self.running: asyncio.Task[None] = tasks.start(self.supervisor.run())
        self._busy: tuple[CallProgress, Pass, object, float] | None = None

    def _on_text(self, transcript: Transcript) -> None:
        if self._busy:
            (ear, done, _, asked_at), self._busy = self._busy, None
            ear.finish(done, transcript.text)
            line_metrics.STAGE_SECONDS.labels("outbound_asr").observe(time.monotonic() - asked_at)

    def serve(self, calls: list[OutboundCall], now: float) -> None:
        child = self.supervisor.child if self.supervisor.ready else None
        if self._busy and self._busy[2] is not child:
            self._busy[0].finish(self._busy[1], None)
            self._busy = None
        if self._busy and now - self._busy[3] > _FROZEN_S:
            self.supervisor.replace()
        if self._busy or not child:
            return
        due = [(call, piece) for call in calls if (piece := call.ear.due(now))]
        if due:
            call, piece = min(due, key=lambda d: (not d[0].ear.is_awaited(now), d[1].ended))
            if started := call.ear.start(piece):
                self._busy = call.ear, started, child, now
                child.send((started.pcm, call.steer))
