"""Everything that is done to a caller's audio before a recogniser sees it."""

import math
from collections import deque

import numpy as np

from clinicline.daemon.speech.noise import NoiseMeter
from clinicline.daemon.speech.vad import VoiceDetector
from clinicline.dsp import stress
from clinicline.dsp.audio import FRAME, FRAME_S, RATE, Pcm, Wave, silence, to_pcm, to_wave
from clinicline.dsp.echo import AHEAD_S, SPAN, EchoCanceller
from clinicline.dsp.tty import TtyDetector

_REMEMBERED_FRAMES = 300
_DRIFT_S = 0.06


class AudioPreprocessor:
    def __init__(self) -> None:
        self.voice = VoiceDetector()
        self.noise = NoiseMeter()
        self.tty = False
        self.last_echo = -math.inf
        self._tty = TtyDetector()
        self._echo = EchoCanceller()
        self._recent: deque[Pcm] = deque(maxlen=_REMEMBERED_FRAMES)
        self._played: deque[tuple[int, Wave]] = deque(maxlen=256)
        self._span: Wave | None = None
        self._clock = 0  # in samples, so that it moves by exactly one frame each time

    def expect_echo(self, pcm: Pcm, leaves_at: float) -> None:
        self._played.append((round(leaves_at * RATE), to_wave(pcm)))

    def cut_playback(self, now: float) -> None:
        cut = round(now * RATE)
        kept = [(start, wave[: cut - start]) for start, wave in self._played if start < cut]
        self._played = deque(kept, self._played.maxlen)

    def is_playing(self, now: float) -> bool:
        """Whether the assistant's voice is on its way to the caller."""
        return any(start <= now * RATE < start + len(wave) for start, wave in self._played)

    def speech_in(self, frame: Pcm, now: float, *, is_for_us: bool = True) -> list[Pcm]:
        """Of sound that is not for the assistant, only the speech is of any use."""
        self.tty = self.tty or (is_for_us and self._tty.feed(frame))
        self._span = self._lately_played(now)
        arrived = frame
        frame = self._echo.cancel(frame, self._span)
        if frame is not arrived and not frame.any():
            self.last_echo = now
        self._recent.append(frame)
        speech = self.voice.speech_in(frame, now)
        if is_for_us:
            self.noise.feed(frame, now, voiced=bool(self.voice.voiced_s))
        return speech

    def _lately_played(self, now: float) -> Wave | None:
        self._clock += FRAME
        if abs(self._clock - now * RATE) > _DRIFT_S * RATE:
            self._clock = round(now * RATE)
        first = self._clock + round(AHEAD_S * RATE) - SPAN
        while self._played and self._played[0][0] + len(self._played[0][1]) <= first:
            self._played.popleft()
        if not self._played:
            return None
        span = np.zeros(SPAN, np.float32)
        for start, wave in self._played:
            at = start - first
            part = wave[max(0, -at) : max(0, SPAN - at)]
            span[max(0, at) :][: len(part)] = part
        return span

    @property
    def assistant_frame(self) -> Pcm:
        """What was being played as the latest frame came in."""
        end = SPAN - round(AHEAD_S * RATE)
        return silence(FRAME_S) if self._span is None else to_pcm(self._span[end - FRAME : end])

    def stress(self) -> stress.Stress:
        """Of the last six seconds."""
        return stress.measure(np.concatenate([silence(0), *self._recent]))
