"""One call's alerts, and the caller's words that they carry."""

import dataclasses
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from clinicline.daemon.records import AlertRecord, Record, TranscriptLine
from clinicline.daemon.speech.stream import Audience, SpeechStream, Turn
from clinicline.daemon.transfer.context import CallLog
from clinicline.daemon.triage.numbers import VALUES
from clinicline.daemon.triage.rulebook import Finding
from clinicline.dsp.stress import Stress

AlertKind = Literal["emergency", "urgent", "call_back"]
_NOT_CONFIRMED = "not confirmed, ring back"
_LATEST_TURNS = 5
_MOST_WORDS = 300
_LEAD_IN_S = 10
# Someone who is frightened gives the address in bursts.
_GOES_ON_AFTER_S = 3
_FOLLOWS_S = 30
_REVISES_EVERY_S = 5
_NUMBER = rf"(?:\d+|{'|'.join(VALUES)}|oh)\b"
_NUMBERS = re.compile(rf"\b{_NUMBER}(?:[\s,.-]+{_NUMBER})*", re.IGNORECASE)
_IDENTIFIER_DIGITS = 7


def _without_identifiers(text: str) -> str:
    """A card or policy number may share a breath with what an alert is about."""

    def hidden(run: re.Match[str]) -> str:
        digits = len(re.findall(r"\d|[a-z]+", run[0], re.IGNORECASE))
        return "[number]" if digits >= _IDENTIFIER_DIGITS else run[0]

    return _NUMBERS.sub(hidden, text)


def _words_of(turn: Turn) -> str:
    return turn.text if turn.audience is Audience.ASSISTANT else _without_identifiers(turn.text)


def _plain(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


@dataclass
class _Open:
    """An alert about a finding. It is sent at once, and again when the caller has finished."""

    record: AlertRecord
    turns: list[Turn]
    sent_at: float
    follows_until: float


class Alerts:
    def __init__(
        self,
        log: CallLog,
        stream: SpeechStream,
        spool: Callable[[Record], None],
        measure_voice: Callable[[], Stress],
    ) -> None:
        self._log = log
        self._stream = stream
        self._spool = spool
        self._measure_voice = measure_voice
        self._about_findings: list[_Open] = []
        self._is_unconfirmed = False

    @property
    def has_a_finding(self) -> bool:
        """Of the caller's own."""
        turns = (turn for alert in self._about_findings for turn in alert.turns)
        return any(turn.audience is not Audience.HOLD for turn in turns)

    def latest_words(self) -> str:
        """To the assistant."""
        return " ".join(turn.text for turn in self._stream.turns[-_LATEST_TURNS:]).strip()

    def evidence(self, finding: Finding) -> str:
        if all(turn.audience is Audience.ASSISTANT for turn in self._stream.recent):
            return finding.evidence
        # The classifier quotes all that it read, which reaches back into earlier turns.
        if finding.rule.classifier:
            return " ".join(map(_words_of, self._turn_of(finding)))
        return _without_identifiers(finding.evidence)

    def send(self, kind: AlertKind, reason: str, now: float, **details: object) -> None:
        """About the call as a whole."""
        turns = self._stream.turns[-_LATEST_TURNS:]
        turns += [turn for alert in self._about_findings for turn in alert.turns]
        self._raise(kind, reason, turns, now, details)

    def send_finding(
        self, kind: AlertKind, reason: str, finding: Finding, now: float, **details: object
    ) -> None:
        turns = self._turn_of(finding)
        if not any(turn.audience is Audience.HOLD for turn in turns):
            since = min((turn.began for turn in turns), default=now) - _LEAD_IN_S
            turns += [turn for turn in self._stream.turns[-_LATEST_TURNS:] if turn.ended > since]
        try:
            details |= {"evidence": self.evidence(finding), "voice": self.voice()}
        finally:
            record = self._raise(kind, reason, turns, now, details)
            self._about_findings.append(_Open(record, _in_order(turns), now, now + _FOLLOWS_S))

    def voice(self) -> dict[str, object]:
        return dataclasses.asdict(self._measure_voice())

    def covers(self, finding: Finding) -> bool:
        """True if an alert has the words of this finding, or the ones that it was guessed from."""
        turns = self._turn_of(finding)
        return any(
            any(turn in alert.turns for turn in turns)
            or (finding.rule.classifier and finding.spoken_at < alert.sent_at + _LEAD_IN_S)
            for alert in self._about_findings
        )

    def add(self, finding: Finding, now: float) -> None:
        """Its turn joins the emergency's alert."""
        turns = self._turn_of(finding)
        # The classifier may be alarmed only by the turn before, and this one may be private.
        if finding.rule.classifier and any(turn.audience is Audience.STAFF for turn in turns):
            return
        for alert in self._about_findings:
            if alert.record.kind == "emergency":
                alert.turns = _in_order(alert.turns + turns)
                alert.follows_until = now + _FOLLOWS_S

    def not_confirmed(self, now: float) -> None:
        """Nothing shows that a person has the caller."""
        if self._is_unconfirmed:
            return
        self._is_unconfirmed = True
        self.send("call_back", "transfer_unknown", now, advice=_NOT_CONFIRMED)
        for alert in self._about_findings:
            self._revise(alert, now, advice=_NOT_CONFIRMED)

    def awaits_words(self, now: float) -> bool:
        """True while the caller is still in a turn that an alert holds."""
        if self._stream.is_between_turns(now):
            return False
        latest = self._stream.recent[-1]
        return any(now < a.follows_until and latest in a.turns for a in self._about_findings)

    def tick(self, now: float, *, is_last: bool = False) -> None:
        for alert in self._about_findings:
            if now >= alert.follows_until:
                continue
            self._follow(alert)
            finished = self._stream.is_between_turns(now) and not self._stream.is_pending
            is_due = is_last or finished or now - alert.sent_at >= _REVISES_EVERY_S
            if is_due and _plain(self._words(alert.turns)) != _plain(alert.record.words):
                self._revise(alert, now)

    def _follow(self, alert: _Open) -> None:
        for turn in self._stream.recent:
            if not alert.turns or turn.began <= (last := alert.turns[-1]).began:
                continue
            if turn.audience is Audience.ASSISTANT:
                belongs = turn.began - last.ended < _GOES_ON_AFTER_S
            else:
                belongs = turn.goes_on and turn.began - last.ended < _GOES_ON_AFTER_S
            if not belongs or Audience.HOLD in (turn.audience, last.audience):
                return
            alert.turns.append(turn)

    def _turn_of(self, finding: Finding) -> list[Turn]:
        """One, or none if it is too long ago."""
        return [t for t in self._stream.recent if t.began <= finding.spoken_at <= t.ended][:1]

    def _raise(
        self,
        kind: AlertKind,
        reason: str,
        turns: list[Turn],
        now: float,
        details: dict[str, object],
    ) -> AlertRecord:
        turns = _in_order(turns)
        record = AlertRecord(
            call_id=self._log.id,
            kind=kind,
            reason=reason,
            raised_at=self._log.wall_time(now),
            caller=self._log.caller,
            rule=self._log.rule,
            words=self._words(turns),
            evidence=self._lines(turns),
            details=details,
        )
        self._spool(record)
        self._log.note("alert", now, id=record.id, kind=kind, reason=reason)
        return record

    def _revise(self, alert: _Open, now: float, **details: object) -> None:
        changes = {
            "revision": alert.record.revision + 1,
            "words": self._words(alert.turns),
            "evidence": self._lines(alert.turns),
            "details": alert.record.details | details,
        }
        alert.record = alert.record.model_copy(update=changes)
        alert.sent_at = now
        self._spool(alert.record)

    @staticmethod
    def _words(turns: list[Turn]) -> str:
        return " ".join(" ".join(map(_words_of, turns)).split()[-_MOST_WORDS:])

    def _lines(self, turns: list[Turn]) -> list[TranscriptLine]:
        """What was said to staff goes into the transcript as well."""
        lines = []
        for turn in turns:
            if text := self._words([turn]):
                at, until = self._log.at(turn.began), self._log.at(turn.ended)
                lines.append(TranscriptLine(at=at, until=until, speaker="caller", text=text))
                if turn.audience is Audience.STAFF:
                    self._log.quote(lines[-1])
        return lines


def _in_order(turns: list[Turn]) -> list[Turn]:
    return sorted(set(turns), key=lambda turn: turn.began)
