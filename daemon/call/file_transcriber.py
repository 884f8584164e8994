"""Hears a recording as a live call would, on a clock that waits for the recogniser."""

from collections.abc import Callable, Iterator

import numpy as np

from clinicline.daemon.call.caller_speech import CallerSpeech
from clinicline.daemon.settings.snapshot import Snapshot
from clinicline.daemon.speech.backlog import Lane
from clinicline.daemon.speech.plan import AsrPlan
from clinicline.daemon.speech.stream import SpeechStream
from clinicline.daemon.speech.turns import readings_of
from clinicline.daemon.triage.classifier import Classifier
from clinicline.daemon.triage.monitor import TriageMonitor
from clinicline.daemon.triage.rulebook import Finding
from clinicline.dsp.audio import FRAME, FRAME_S, RATE, Pcm, silence
from clinicline.dsp.energy import audible_frames
from clinicline.models.hypothesis import Hypothesis, Steer

# After so much silence, nothing that the speech before it began is still under way.
_SETTLES_FRAMES = 150
_PROGRESS_EVERY_FRAMES = 500


class FileTranscriber:
    def __init__(self, snapshot: Snapshot, classifier: Classifier | None) -> None:
        self._snapshot = snapshot
        self._classifier = classifier
        plan = AsrPlan.of(snapshot.settings)
        self._lanes = plan.lanes
        setups = plan.setups(snapshot.rulebook.source.hearing.vocabulary)
        self._recognizers = {lane: setup.load() for lane, setup in setups.items()}
        self._recognizers.setdefault(Lane.SECOND, self._recognizers[Lane.FAST])
        self._recognizers[Lane.RECHECK] = self._recognizers[Lane.SECOND]
        # It is told the seconds heard so far, and the recording's length.
        self.on_progress: Callable[[float, float], None] = lambda *_: None
        self.stream: SpeechStream
        self.monitor: TriageMonitor

    @property
    def words(self) -> str:
        """All that has been heard of the latest recording."""
        return " ".join(filter(None, (turn.text for turn in self.stream.turns)))

    def hypotheses(self, pcm: Pcm, steer: Steer) -> tuple[Hypothesis, ...]:
        """What the dialogue would be given, if all of it answered one question."""
        for _ in self.findings(pcm, steer):
            pass
        return readings_of(self.stream.callers_turns).hypotheses

    def transcript(self, pcm: Pcm) -> str:
        for _ in self.findings(pcm):
            pass
        return self.words

    def findings(self, pcm: Pcm, steer: Steer | None = None) -> Iterator[tuple[float, Finding]]:
        """Each time that a call would have acted on something graver, and on what."""
        gravest = -1
        for now, speech in self.ticks(pcm, steer):
            finding = speech.monitor.due(now, speech.progress(now))
            if finding and finding.level > gravest:
                gravest = finding.level
                yield now, finding

    def ticks(self, pcm: Pcm, steer: Steer | None) -> Iterator[tuple[float, CallerSpeech]]:
        """After each frame and the passes that it made due. Long silences are skipped."""
        every_s = self._snapshot.settings.asr.partial_every_ms / 1000
        speech = CallerSpeech(self._snapshot.rulebook, self._classifier, every_s, self._lanes)
        self.stream = speech.stream
        self.monitor = speech.monitor
        self.stream.backlog.steer = steer
        length_s = len(pcm) / RATE
        pcm = np.concatenate([pcm, silence(2)])
        frames = pcm[: len(pcm) // FRAME * FRAME].reshape(-1, FRAME)
        near_sound = np.convolve(audible_frames(frames), np.ones(2 * _SETTLES_FRAMES + 1))
        heard = np.flatnonzero(near_sound[_SETTLES_FRAMES:][: len(frames)])
        for count, place in enumerate(heard.tolist()):
            now = (place + 1) * FRAME_S
            speech.add(frames[place], now)
            for lane in Lane:
                while request := self.stream.backlog.request(lane, now):
                    transcript = self._recognizers[lane].transcribe(request.pcm, request.steer)
                    speech.on_words(request, transcript, now)
            yield now, speech
            if count % _PROGRESS_EVERY_FRAMES == 0:
                self.on_progress(min(now, length_s), length_s)
