"""The way from a caller's audio to triage: frames go in, and so do the recognisers' words."""

import math
from collections import deque
from collections.abc import Collection
from dataclasses import replace
from typing import Protocol

from clinicline.daemon.speech.background import BackgroundDetector
from clinicline.daemon.speech.backlog import Lane, Request
from clinicline.daemon.speech.pieces import Audience
from clinicline.daemon.speech.preprocessing import AudioPreprocessor
from clinicline.daemon.speech.stream import Partial, SpeechStream
from clinicline.daemon.triage.classifier import Classifier
from clinicline.daemon.triage.echo import without_echo
from clinicline.daemon.triage.monitor import PartialTranscript, SpeechProgress, TriageMonitor
from clinicline.daemon.triage.rulebook import Rulebook
from clinicline.dsp.audio import FRAME_S, Pcm
from clinicline.dsp.echo import LONGEST_DELAY_S
from clinicline.dsp.energy import level_dbm0
from clinicline.dsp.stress import Stress
from clinicline.models.hypothesis import Transcript


class CallerInput(Protocol):
    """What the call driver knows of the caller's words, whether they are spoken or typed."""

    @property
    def stream(self) -> SpeechStream: ...

    @property
    def monitor(self) -> TriageMonitor: ...

    @property
    def hold_monitor(self) -> TriageMonitor:
        """Triage of what the caller's phone system plays during a hold."""

    @property
    def is_typed(self) -> bool:
        """If so, each turn arrives whole and needs no endpointing."""

    @property
    def is_tty(self) -> bool:
        """True once the tones of a text telephone have been heard."""

    @property
    def voiced_s(self) -> float:
        """How long the caller has been speaking without a pause."""

    @property
    def last_echo(self) -> float: ...

    def progress(self, now: float) -> SpeechProgress: ...

    def measure_stress(self) -> Stress: ...

    def was_noisy_since(self, moment: float) -> bool:
        """True if there has been loud sound that may have hidden speech."""

    def assistant_says(self, text: str, now: float, until: float) -> None:
        """Notes a phrase that may come back as echo."""


class CallerSpeech:
    """The `CallerInput` of a phone call."""

    is_typed = False

    def __init__(
        self,
        rulebook: Rulebook,
        classifier: Classifier | None,
        partial_every_s: float,
        lanes: Collection[Lane],
    ) -> None:
        self.hearing = AudioPreprocessor()
        self.stream = SpeechStream(partial_every_s, lanes)
        self.monitor = TriageMonitor(rulebook, classifier, self.hearing.stress)
        # A phone system's announcements name symptoms too. They must not become the caller's.
        self.hold_monitor = TriageMonitor(rulebook, None, self.hearing.stress)
        self._played: deque[tuple[str, float, float]] = deque(maxlen=3)
        self._background = BackgroundDetector()
        self._last_voice = -math.inf
        self.voiced_s = 0.0

    @property
    def is_tty(self) -> bool:
        return self.hearing.tty

    @property
    def last_echo(self) -> float:
        return self.hearing.last_echo

    def measure_stress(self) -> Stress:
        return self.hearing.stress()

    def was_noisy_since(self, moment: float) -> bool:
        return self.hearing.noise.lasted_since(moment)

    def add(self, frame: Pcm, now: float) -> None:
        is_for_us = self.stream.audience is Audience.ASSISTANT
        speech = self.hearing.speech_in(frame, now, is_for_us=is_for_us)
        voiced = bool(self.hearing.voice.voiced_s)
        is_background = False
        if voiced and is_for_us:
            speaks = self.hearing.is_playing(now)
            level = max(map(level_dbm0, speech))
            is_background = self._background.is_background(level, now, assistant_speaks=speaks)
        if voiced and not is_background:
            self._last_voice = now
            self.voiced_s += FRAME_S
        else:
            self.voiced_s = 0
        self.stream.add(speech, now, voiced=voiced, is_background=is_background)

    def assistant_says(self, text: str, now: float, until: float) -> None:
        self._played = deque(((t, at, min(end, now)) for t, at, end in self._played), maxlen=3)
        self._played.append((text, now, until))
        self._background.assistant_begins()

    def on_words(self, request: Request, transcript: Transcript, now: float) -> None:
        text = transcript.text
        for said, began, ended in self._played:
            if began < request.newest_audio and request.oldest_audio < ended + LONGEST_DELAY_S:
                text = without_echo(text, said)
        if text != transcript.text:
            transcript = replace(transcript, text=text, near_term="", hypotheses=(), finished=None)
        partial = self.stream.accept(request, transcript)
        monitor = self.hold_monitor if request.audience is Audience.HOLD else self.monitor
        monitor.newest_audio = max(monitor.newest_audio, request.newest_audio)
        if text or partial.text:
            monitor.hear(_words(request, partial), now)

    def progress(self, now: float) -> SpeechProgress:
        to_others = self.stream.backlog.unheard_s(now, (Audience.STAFF, Audience.HOLD))
        return SpeechProgress(
            last_voice=self._last_voice,
            heard_once=self.stream.is_caught_up(now) and not to_others,
            heard_fully=not self.stream.backlog.is_pending,
        )


def _words(request: Request, partial: Partial) -> PartialTranscript:
    return PartialTranscript(
        partial.text,
        partial.before,
        stretch=request.piece,
        recognizer=request.segment or request.lane,
        extent=request.extent,
        began=request.oldest_audio,
        spoken_at=request.newest_audio,
    )
