"""Plays clips in real time through Pipecat's voice detector and Whisper service, as shipped.

It runs in Pipecat's environment. For each clip, it prints when each text came.
"""

import asyncio
import json
import sys
import time
from typing import Any

import numpy as np
from loguru import logger
from pipecat.audio.vad.silero import SileroVADAnalyzer
from pipecat.frames import frames
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineParams, PipelineWorker
from pipecat.processors.audio.vad_processor import VADProcessor
from pipecat.services.whisper.stt import WhisperSTTService
from pipecat.workers.runner import WorkerRunner

_RATE = 16000
_FRAME = 320
_START_S = 3


async def main(model: str, path: str) -> None:
    settings = WhisperSTTService.Settings(model=model)
    whisper = WhisperSTTService(device="cpu", compute_type="int8", settings=settings)
    pipeline = Pipeline([VADProcessor(vad_analyzer=SileroVADAnalyzer()), whisper])
    params = PipelineParams(audio_in_sample_rate=_RATE)
    worker = PipelineWorker(pipeline, params=params, idle_timeout_secs=None)
    worker.set_reached_downstream_filter(
        (frames.TranscriptionFrame, frames.VADUserStoppedSpeakingFrame)
    )
    results: list[list[dict[str, float]]] = []
    began = 0.0
    stopped_s = 0.0

    async def on_frame(_: object, frame: Any) -> None:
        nonlocal stopped_s
        at_s = time.monotonic() - began
        if isinstance(frame, frames.TranscriptionFrame):
            results[-1].append({"at_s": at_s, "speech_ended_s": stopped_s})
        else:
            stopped_s = at_s

    worker.add_event_handler("on_frame_reached_downstream", on_frame)
    runner = WorkerRunner(handle_sigint=False)
    await runner.add_workers(worker)
    running = asyncio.create_task(runner.run())
    await asyncio.sleep(_START_S)
    for clip in np.load(path).values():
        results.append([])
        began = time.monotonic()
        for at in range(0, len(clip) - _FRAME, _FRAME):
            await asyncio.sleep(began + (at + _FRAME) / _RATE - time.monotonic())
            audio = clip[at : at + _FRAME].tobytes()
            await worker.queue_frame(frames.InputAudioRawFrame(audio, _RATE, 1))
    await worker.cancel()
    await running
    print(json.dumps(results))


if __name__ == "__main__":
    logger.remove()
    asyncio.run(main(*sys.argv[1:]))
