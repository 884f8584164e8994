"""Triage on live speech: when a finding is sure enough to act on. No I/O."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace

from clinicline.daemon.speech.stream import Lane, Partial, Request, SpeechStream
from clinicline.daemon.triage.classifier import Classifier
from clinicline.daemon.triage.echo import without_echo
from clinicline.daemon.triage.rulebook import Finding, Rulebook
from clinicline.daemon.triage.schema import Level
from clinicline.daemon.triage.scope import Status
from clinicline.daemon.triage.triage import Triage
from clinicline.dsp.echo import LONGEST_DELAY_S
from clinicline.dsp.stress import Stress
from clinicline.models.hypothesis import Transcript

# Counted from the audio and not from its transcript, so a slow pass does not lengthen it.
_ONE_MORE_WORD_S = 0.42
_NEWER_AUDIO_S = 0.24
_PAUSE_S = 0.5
_WAITS_FOR_PAUSE_S = 2.5
_VOICE_EVERY_S = 1.0


class Watch:
    def __init__(
        self,
        rulebook: Rulebook,
        classifier: Classifier | None,
        stream: SpeechStream,
        measure_voice: Callable[[], Stress],
    ) -> None:
        self.triage = Triage(rulebook, classifier)
        self.latest = Partial("", "")
        self._rulebook = rulebook
        self._stream = stream
        self._measure_voice = measure_voice
        self._spoken: deque[tuple[str, float, float]] = deque(maxlen=3)
        self._findings: list[Finding] = []
        self._seen_in_audio: dict[tuple[Level, str], float] = {}
        self._newest_audio = self._voice_measured_at = -math.inf

    def agent_says(self, text: str, now: float, until: float) -> None:
        self._spoken = deque(((t, at, min(end, now)) for t, at, end in self._spoken), maxlen=3)
        self._spoken.append((text, now, until))

    def on_words(self, request: Request, transcript: Transcript, now: float) -> None:
        if request.lane is Lane.NAMED:
            # Triage has judged this speech already, and may have asked about it.
            self._stream.accept(request, transcript)
            return
        text = transcript.text
        for said, began, ended in self._spoken:
            if began < request.newest_audio and request.oldest_audio < ended + LONGEST_DELAY_S:
                text = without_echo(text, said)
        self.latest = partial = self._stream.accept(request, replace(transcript, text=text))
        if request.lane is not Lane.STEERED:
            self._newest_audio = max(self._newest_audio, request.newest_audio)
        if not text:
            return
        extent = request.frames
        if request.lane is Lane.STEERED:
            # Triage reads it too, but it outdates nothing that triage's own passes heard.
            extent = min(extent, request.piece.lanes[Lane.FAST].heard)
        mentions = self.triage.hear(
            partial.text,
            partial.before,
            stretch=request.piece,
            ear=request.lane,
            extent=extent,
        )
        self.review()
        signs = self._rulebook.source.sign
        unwell = any(m.status >= Status.UNSURE and m.sign in signs for m in mentions)
        graver = self._findings and self._findings[0].level >= Level.clarify
        if unwell and not graver and now - self._voice_measured_at >= _VOICE_EVERY_S:
            self._voice_measured_at = now
            if strain := self._measure_voice().strain:
                self.triage.hear_voice(f"a strained voice ({', '.join(strain)})")
                self.review()

    def review(self) -> None:
        """Looks again at all that triage holds."""
        self._findings = self.triage.findings()
        keys = ((finding.level, finding.rule.id) for finding in self._findings)
        self._seen_in_audio = {
            key: self._seen_in_audio.get(key, self._newest_audio) for key in keys
        }

    @property
    def heard_a_symptom(self) -> bool:
        return bool(self.triage.symptom or (self._findings and self._findings[0].level))

    @property
    def is_deciding(self) -> bool:
        """True while a finding waits to be acted on. The dialogue holds its reply."""
        return bool(self._findings)

    def is_waiting(self, now: float) -> bool:
        return any(now - seen < _ONE_MORE_WORD_S for seen in self._seen_in_audio.values())

    def due(self, now: float, last_voice: float) -> Finding | None:
        """The most serious finding, once it has waited as long as it needs to."""
        gravest = (found for found in self._findings if found.level is self._findings[0].level)
        return next((found for found in gravest if self._is_ripe(found, now, last_voice)), None)

    def _is_ripe(self, finding: Finding, now: float, last_voice: float) -> bool:
        seen = self._seen_in_audio[finding.level, finding.rule.id]
        guessed = finding.rule.classifier and finding.level is Level.clarify
        if guessed or finding.level <= Level.urgent:
            # The rest of the sentence may explain it away, or turn it into an emergency.
            # A level that is in no hurry also waits for the better recogniser.
            behind = self._stream.unheard_s(now) if guessed else self._stream.is_pending
            paused = now - last_voice >= _PAUSE_S and not behind
            return paused or now - seen >= _WAITS_FOR_PAUSE_S
        waits = finding.rule.waits and any(mention.may_go_on for mention in finding.mentions)
        if waits or any(mention.tentative for mention in finding.mentions):
            return self._newest_audio - seen >= _NEWER_AUDIO_S or now - seen >= _ONE_MORE_WORD_S
        return True
