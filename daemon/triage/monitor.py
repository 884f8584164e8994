"""Runs triage on a live call's partial transcripts, and decides when to act on a finding.

Some findings wait for one more word or for a pause, because the rest of the sentence may change
them. This module does no I/O.
"""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace

from clinicline.daemon.triage.classifier import Classifier
from clinicline.daemon.triage.negation import Status
from clinicline.daemon.triage.rulebook import Finding, Rulebook
from clinicline.daemon.triage.schema import Level, Rule
from clinicline.daemon.triage.triage import Triage
from clinicline.dsp.stress import Stress

# Counted from the audio and not from its transcript, so a slow pass does not lengthen it.
_ONE_MORE_WORD_S = 0.42
_NEWER_AUDIO_S = 0.24
_PAUSE_S = 0.5
_WAITS_FOR_PAUSE_S = 2.5
_VOICE_EVERY_S = 1.0


@dataclass(frozen=True)
class PartialTranscript:
    """One recogniser's transcript of the first `extent` of a stretch of speech."""

    text: str
    before: str  # the words that came before this stretch
    stretch: Hashable
    recognizer: Hashable
    extent: int
    began: float
    spoken_at: float


@dataclass(frozen=True)
class SpeechProgress:
    """How far the caller, and the recognisers, have got."""

    last_voice: float
    heard_once: bool  # some recogniser has had all that was said
    heard_fully: bool  # every one has


@dataclass(frozen=True)
class _FirstSeen:
    newest_audio: float
    spoken_at: float


def _key(finding: Finding) -> tuple[Level, str]:
    return finding.level, finding.rule.id


class TriageMonitor:
    """A finding stays open, and is offered again and again, until it is closed."""

    def __init__(
        self, rulebook: Rulebook, classifier: Classifier | None, measure_voice: Callable[[], Stress]
    ) -> None:
        self.triage = Triage(rulebook, classifier)
        self.newest_audio = -math.inf  # the time of the latest audio that has been transcribed
        self._rulebook = rulebook
        self._classifier = classifier
        self._measure_voice = measure_voice
        self._findings: list[Finding] = []
        self._seen: dict[tuple[Level, str], _FirstSeen] = {}
        self._closed: dict[tuple[Level, str], float] = {}  # newest_audio when each was closed
        self._voice_measured_at = -math.inf

    def hear(self, partial: PartialTranscript, now: float) -> None:
        mentions = self.triage.hear(
            partial.text,
            partial.before,
            stretch=partial.stretch,
            recognizer=partial.recognizer,
            extent=partial.extent,
        )
        self._reopen_classifier_findings(partial)
        self._refresh_findings(partial.spoken_at)
        signs = self._rulebook.source.sign
        unwell = any(m.status >= Status.UNSURE and m.sign in signs for m in mentions)
        already_serious = self._findings and self._findings[0].level >= Level.clarify
        if unwell and not already_serious and now - self._voice_measured_at >= _VOICE_EVERY_S:
            self._voice_measured_at = now
            if strain := self._measure_voice().strain:
                self.triage.hear_voice(f"a strained voice ({', '.join(strain)})")
                self._refresh_findings(partial.spoken_at)

    def _reopen_classifier_findings(self, partial: PartialTranscript) -> None:
        """One rule stands for all that the classifier finds, so new words may be a new finding."""
        by_classifier = {_key(finding) for finding in self._findings if finding.rule.classifier}
        stale = [key for key in by_classifier if self._closed.get(key, math.inf) < partial.began]
        if stale and self.alarms_alone(partial.text):
            for key in stale:
                del self._closed[key], self._seen[key]

    def alarms_alone(self, text: str) -> bool:
        """Whether these words are a finding without the ones before them."""
        alone = Triage(self._rulebook, self._classifier)
        alone.hear_turn(text)
        return any(finding.level for finding in alone.findings())

    def _refresh_findings(self, spoken_at: float) -> None:
        self._findings = self.triage.findings()
        new = _FirstSeen(self.newest_audio, spoken_at)
        self._seen = {key: self._seen.get(key, new) for key in map(_key, self._findings)}

    def close(self, finding: Finding) -> None:
        self._closed[_key(finding)] = self.newest_audio

    def settle(self, rule: Rule) -> None:
        """The caller has said no to this rule's question. New words can raise any question."""
        self.triage.settle(rule)
        self._closed = {key: at for key, at in self._closed.items() if key[0] is not Level.clarify}
        self._refresh_findings(self.newest_audio)

    @property
    def open_findings(self) -> list[Finding]:
        """The most serious first, whether or not they have waited long enough."""
        return [
            replace(finding, spoken_at=self._seen[_key(finding)].spoken_at)
            for finding in self._findings
            if _key(finding) not in self._closed
        ]

    @property
    def heard_a_symptom(self) -> bool:
        return bool(self.triage.symptom or (self._findings and self._findings[0].level))

    @property
    def is_deciding(self) -> bool:
        """True while a finding waits to be acted on. The dialogue holds its reply."""
        return bool(self.open_findings)

    def is_waiting(self, now: float) -> bool:
        return any(now - seen.newest_audio < _ONE_MORE_WORD_S for seen in self._seen.values())

    def due(self, now: float, progress: SpeechProgress) -> Finding | None:
        """The most serious open finding, once it has waited as long as it needs to."""
        findings = self.open_findings
        most_serious = (found for found in findings if found.level is findings[0].level)
        return next(
            (found for found in most_serious if self._has_waited_enough(found, now, progress)), None
        )

    def _has_waited_enough(self, finding: Finding, now: float, progress: SpeechProgress) -> bool:
        seen = self._seen[_key(finding)].newest_audio
        is_classifier_question = finding.rule.classifier and finding.level is Level.clarify
        if is_classifier_question or finding.level <= Level.urgent:
            # The rest of the sentence may explain it away, or turn it into an emergency.
            # A level that is in no hurry also waits for the better recogniser.
            caught_up = progress.heard_once if is_classifier_question else progress.heard_fully
            paused = now - progress.last_voice >= _PAUSE_S and caught_up
            return paused or now - seen >= _WAITS_FOR_PAUSE_S
        waits = finding.rule.waits and any(mention.may_go_on for mention in finding.mentions)
        if waits or any(mention.tentative for mention in finding.mentions):
            return self.newest_audio - seen >= _NEWER_AUDIO_S or now - seen >= _ONE_MORE_WORD_S
        return True
