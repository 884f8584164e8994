"""The way from a caller's audio to triage: frames go in, and so do the recognisers' words."""

from collections import deque
from collections.abc import Collection
from dataclasses import replace

from clinicline.daemon.speech.preprocessing import AudioPreprocessor
from clinicline.daemon.speech.stream import Audience, Lane, Partial, Request, SpeechStream
from clinicline.daemon.triage.classifier import Classifier
from clinicline.daemon.triage.echo import without_echo
from clinicline.daemon.triage.monitor import PartialTranscript, SpeechProgress, TriageMonitor
from clinicline.daemon.triage.rulebook import Rulebook
from clinicline.dsp.audio import Pcm
from clinicline.dsp.echo import LONGEST_DELAY_S
from clinicline.models.hypothesis import Transcript


class CallerSpeech:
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
