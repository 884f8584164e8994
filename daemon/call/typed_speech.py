"""Typed lines in place of a caller's audio. Each line is a whole turn, and is heard perfectly."""

import math
from dataclasses import dataclass

from clinicline.daemon.speech.stream import SpeechStream
from clinicline.daemon.speech.turns import SpeechTurn
from clinicline.daemon.triage.classifier import Classifier
from clinicline.daemon.triage.monitor import PartialTranscript, SpeechProgress, TriageMonitor
from clinicline.daemon.triage.rulebook import Finding, Rulebook
from clinicline.dsp.stress import Stress


@dataclass(eq=False)
class _TypedTurn(SpeechTurn):
    line: str = ""

    @property
    def text(self) -> str:
        return self.line

    @property
    def is_garbled(self) -> bool:
        return False


class _WholeTurnMonitor(TriageMonitor):
    """Triage reads each line once. No finding waits for a next word, because none will come."""

    def hear(self, partial: PartialTranscript, now: float) -> None:
        self.newest_audio = partial.spoken_at
        self.triage.hear_turn(partial.text, partial.before)
        self._reopen_classifier_findings(partial)
        self._refresh_findings(partial.spoken_at)

    def due(self, now: float, progress: SpeechProgress) -> Finding | None:
        return next(iter(self.open_findings), None)


class TypedSpeech:
    """The `CallerInput` of a typed call. It has no voice, echo, noise or hold music."""

    is_typed = True
    is_tty = False
    voiced_s = 0.0
    last_echo = -math.inf

    def __init__(self, rulebook: Rulebook, classifier: Classifier | None) -> None:
        self.stream = SpeechStream(partial_every_s=0, lanes=())
        self.monitor = _WholeTurnMonitor(rulebook, classifier, self.measure_stress)
        self.hold_monitor = TriageMonitor(rulebook, None, self.measure_stress)
        self._previous_line = ""

    def add(self, line: str, began: float, ended: float) -> None:
        turn = _TypedTurn(began, pieces=[], ended=ended, line=line)
        self.stream.turns.append(turn)
        self.stream.callers_turns.append(turn)
        self.stream.recent.append(turn)
        self.stream.last_voice = ended
        self.stream.last_words = ended
        partial = PartialTranscript(
            line,
            self._previous_line,
            stretch=turn,
            recognizer=None,
            extent=0,
            began=began,
            spoken_at=ended,
        )
        self.monitor.hear(partial, ended)
        # A phrase must not run on from one line into the next.
        self._previous_line = line if line.rstrip()[-1:] in ".!?" else f"{line}."

    def progress(self, now: float) -> SpeechProgress:
        return SpeechProgress(self.stream.last_voice, heard_once=True, heard_fully=True)

    def measure_stress(self) -> Stress:
        return Stress()

    def was_noisy_since(self, moment: float) -> bool:
        return False

    def assistant_says(self, text: str, now: float, until: float) -> None:
        """There is no echo to remove."""
