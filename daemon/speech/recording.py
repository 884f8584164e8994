"""Hears a recording as a live call would, on a clock that waits for the recogniser."""

from collections.abc import Iterable, Iterator

import numpy as np

from clinicline.daemon.settings import Settings
from clinicline.daemon.speech.pool import recognizer_setups
from clinicline.daemon.speech.stream import Lane, Partial, SpeechStream
from clinicline.daemon.speech.voice import VoiceDetector
from clinicline.dsp.audio import FRAME, FRAME_S, Pcm, silence
from clinicline.models.asr import Recognizer

_SECOND_LANE_EVERY_FRAMES = 100


class Ear:
    def __init__(self, settings: Settings, vocabulary: Iterable[str]) -> None:
        self._partial_every_s = settings.asr.partial_every_ms / 1000
        self._recognizers = {
            lane: Recognizer(folder, **options)
            for lane, (folder, options) in recognizer_setups(settings, vocabulary).items()
        }

    def new_stream(self) -> SpeechStream:
        return SpeechStream(self._partial_every_s, self._recognizers)

    def partials(self, pcm: Pcm, stream: SpeechStream) -> Iterator[tuple[float, Partial | None]]:
        """The time at every frame, with each partial that is ready by then."""
        pcm = np.concatenate([pcm, silence(2)])
        frames = pcm[: len(pcm) // FRAME * FRAME].reshape(-1, FRAME)
        voice = VoiceDetector()
        for count, frame in enumerate(frames, 1):
            now = count * FRAME_S
            stream.add(voice.speech_in(frame, now), now)
            for lane, recognizer in self._recognizers.items():
                # As on a busy machine, the second lane gets its turn at pauses and seldom else.
                paused = now - voice.last_voice > 0.5
                if lane is Lane.SECOND and not paused and count % _SECOND_LANE_EVERY_FRAMES:
                    continue
                while request := stream.request(lane, now):
                    yield now, stream.accept(request, recognizer.transcribe(request.pcm))
            yield now, None
