"""The way from a caller's audio to triage: frames go in, and so do the recognisers' words."""

from collections import deque
from collections.abc import Collection
from dataclasses import replace
from typing import Protocol

from clinicline.daemon.speech.preprocessing import AudioPreprocessor
from clinicline.daemon.speech.stream import Audience, Lane, Partial, Request, SpeechStream
from clinicline.daemon.triage.classifier import Classifier
from clinicline.daemon.triage.echo import without_echo
from clinicline.daemon.triage.monitor import PartialTranscript, SpeechProgress, TriageMonitor
from clinicline.daemon.triage.rulebook import Rulebook
from clinicline.dsp.audio import Pcm
from clinicline.dsp.echo import LONGEST_DELAY_S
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

    @property
    def is_tty(self) -> bool:
        return self.hearing.tty

    @property
    def voiced_s(self) -> float:
        return self.hearing.voice.voiced_s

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
        self.stream.add(speech, now, voiced=bool(self.hearing.voice.voiced_s))

    def assistant_says(self, text: str, now: float, until: float) -> None:
        self._played = deque(((t, at, min(end, now)) for t, at, end in self._played), maxlen=3)
        self._played.append((text, now, until))

    def on_words(self, request: Request, transcript: Transcript, now: float) -> None:
        text = transcript.text
        for said, began, ended in self._played:
            if began < request.newest_audio and request.oldest_audio < ended + LONGEST_DELAY_S:
                text = without_echo(text, said)
        partial = self.stream.accept(request, replace(transcript, text=text))
        monitor = self.hold_monitor if request.audience is Audience.HOLD else self.monitor
        if request.lane is not Lane.STEERED:
            monitor.newest_audio = max(monitor.newest_audio, request.newest_audio)
        if text:
            monitor.hear(_words(request, partial), now)

    def progress(self, now: float) -> SpeechProgress:
        return SpeechProgress(
            last_voice=self.hearing.voice.last_voice,
            heard_once=not self.stream.unheard_s(now, list(Audience)),
            heard_fully=not self.stream.is_pending,
        )


def _words(request: Request, partial: Partial) -> PartialTranscript:
    extent = request.frames
    if request.lane is Lane.STEERED:
        # Triage reads it too, but it outdates nothing that triage's own passes heard.
        extent = min(extent, request.piece.lanes[Lane.FAST].heard)
    return PartialTranscript(
        partial.text,
        partial.before,
        stretch=request.piece,
        recognizer=request.lane,
        extent=extent,
        began=request.oldest_audio,
        spoken_at=request.newest_audio,
    )
