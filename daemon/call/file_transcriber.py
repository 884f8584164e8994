"""Hears a recording as a live call would, on a clock that waits for the recogniser."""

from collections.abc import Iterator

import numpy as np

from clinicline.daemon.call.caller_speech import CallerSpeech
from clinicline.daemon.settings.snapshot import Snapshot
from clinicline.daemon.speech.asr_pool import recognizer_setups
from clinicline.daemon.speech.stream import Lane, SpeechStream
from clinicline.daemon.triage.classifier import Classifier
from clinicline.daemon.triage.monitor import TriageMonitor
from clinicline.daemon.triage.rulebook import Finding
from clinicline.dsp.audio import FRAME, FRAME_S, Pcm, silence
from clinicline.models.asr import Recognizer
from clinicline.models.hypothesis import Steer

_SECOND_LANE_EVERY_FRAMES = 100


class FileTranscriber:
    def __init__(self, snapshot: Snapshot, classifier: Classifier | None) -> None:
        self._snapshot = snapshot
        self._classifier = classifier
        setups = recognizer_setups(snapshot.settings, snapshot.rulebook.source.hearing.vocabulary)
        self._recognizers = {
            lane: Recognizer(folder, **options) for lane, (folder, options) in setups.items()
        }
        self.stream: SpeechStream
        self.monitor: TriageMonitor

    @property
    def words(self) -> str:
        """All that has been heard of the latest recording."""
        return " ".join(turn.text for turn in self.stream.turns).strip()

    def readings(self, pcm: Pcm, steer: Steer) -> tuple[str, ...]:
        """Each recogniser's words, as the dialogue would get them."""
        for _ in self.findings(pcm, steer):
            pass
        return tuple(filter(None, self.stream.readings(self.stream.turns).values()))

    def transcript(self, pcm: Pcm) -> str:
        for _ in self.findings(pcm):
            pass
        return self.words

    def findings(self, pcm: Pcm, steer: Steer | None = None) -> Iterator[tuple[float, Finding]]:
        """Each time that a call would have acted on something graver, and on what."""
        pcm = np.concatenate([pcm, silence(2)])
        every_s = self._snapshot.settings.asr.partial_every_ms / 1000
        speech = CallerSpeech(self._snapshot.rulebook, self._classifier, every_s, self._recognizers)
        stream = speech.stream
        self.stream = stream
        self.monitor = speech.monitor
        gravest = -1
        stream.steer = steer
        lanes = self._recognizers | {Lane.STEERED: self._recognizers[Lane.FAST]}
        for count, frame in enumerate(pcm[: len(pcm) // FRAME * FRAME].reshape(-1, FRAME), 1):
            now = count * FRAME_S
            speech.add(frame, now)
            # As on a busy machine, the second lane gets its turn at pauses and seldom else.
            spare = now - stream.last_voice > 0.4 or count % _SECOND_LANE_EVERY_FRAMES == 0
            for lane, recognizer in lanes.items():
                while (lane is not Lane.SECOND or spare) and (request := stream.request(lane, now)):
                    speech.on_words(request, recognizer.transcribe(request.pcm, request.steer), now)
            finding = self.monitor.due(now, speech.progress(now))
            if finding and finding.level > gravest:
                gravest = finding.level
                yield now, finding
