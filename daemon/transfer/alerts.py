"""One call's alerts, and the caller's words that they carry."""

import dataclasses
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from clinicline.daemon.records.types import AlertRecord, Record, TranscriptLine
from clinicline.daemon.speech.pieces import Audience
from clinicline.daemon.speech.stream import SpeechStream
from clinicline.daemon.speech.turns import SpeechTurn
from clinicline.daemon.transfer.context import TransferLog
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
_TAKES_TURNS_S = 30
_FOLLOWS_S = 90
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


def _words_of(turn: SpeechTurn) -> str:
    return turn.text if turn.audience is Audience.ASSISTANT else _without_identifiers(turn.text)


def _plain(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


@dataclass
class _OpenAlert:
    """An alert about a finding. It is sent at once, and again when the caller has finished."""

    record: AlertRecord
    turns: list[SpeechTurn]
    sent_at: float
    alarmed_at: float


class Alerts:
    def __init__(
        self,
        log: TransferLog,
        stream: SpeechStream,
        spool: Callable[[Record], None],
        measure_voice: Callable[[], Stress],
        alarms_alone: Callable[[str], bool],
    ) -> None:
        self._alarms_alone = alarms_alone
        self._log = log
        self._stream = stream
        self._spool = spool
        self._measure_voice = measure_voice
        self._about_findings: list[_OpenAlert] = []
        self._unconfirmed = object()

    @property
    def _alarming_turns(self) -> list[SpeechTurn]:
        """The turns that alerts quote, apart from audio played during a hold."""
        turns = (turn for alert in self._about_findings for turn in alert.turns)
        return [turn for turn in turns if turn.audience is not Audience.HOLD]

    @property
    def has_a_finding(self) -> bool:
        return bool(self._alarming_turns)

    def latest_words(self) -> str:
        """The last few turns that the caller said to the assistant."""
        return " ".join(turn.text for turn in self._stream.turns[-_LATEST_TURNS:]).strip()

    def evidence(self, finding: Finding) -> str:
        if all(turn.audience is Audience.ASSISTANT for turn in self._stream.recent):
            return finding.evidence
        # The classifier quotes all that it read, which reaches back into earlier turns.
        if finding.rule.classifier:
            return " ".join(map(_words_of, self._turn_of(finding)))
        return _without_identifiers(finding.evidence)

    def send(self, kind: AlertKind, reason: str, now: float, **details: object) -> None:
        """Raises an alert about the call as a whole, and not about one finding."""
        turns = self._stream.turns[-_LATEST_TURNS:]
        record = self._raise(kind, reason, turns + self._alarming_turns, now, details)
        if kind == "emergency":
            self._about_findings.append(_OpenAlert(record, _in_order(turns), now, now))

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
            self._about_findings.append(_OpenAlert(record, _in_order(turns), now, now))

    def voice(self) -> dict[str, object]:
        return dataclasses.asdict(self._measure_voice())

    def covers(self, finding: Finding) -> bool:
        """True if an alert has the words of this finding, or the ones that it was guessed from."""
        held = self._alarming_turns
        turns = self._turn_of(finding)
        return any(turn in held for turn in turns) or (bool(held) and self._is_an_echo(finding))

    def _is_an_echo(self, finding: Finding) -> bool:
        """The classifier may be alarmed only by the turn before, and this one may be private."""
        turns = self._turn_of(finding)
        return bool(finding.rule.classifier) and not any(self._alarms_alone(t.text) for t in turns)

    def add(self, finding: Finding, now: float) -> None:
        """Adds the finding's turn to the emergency's alert."""
        turns = self._turn_of(finding)
        if any(turn.audience is Audience.STAFF for turn in turns) and self._is_an_echo(finding):
            return
        for alert in self._about_findings:
            if alert.record.kind == "emergency":
                alert.turns = _in_order(alert.turns + turns)
                alert.alarmed_at = now

    def not_confirmed(self, transfer: object, now: float) -> None:
        """Nothing shows that a person has the caller. It is said once for each transfer."""
        if transfer is self._unconfirmed:
            return
        self._unconfirmed = transfer
        self.send("call_back", "transfer_unknown", now, advice=_NOT_CONFIRMED)
        for alert in self._about_findings:
            self._revise(alert, now, advice=_NOT_CONFIRMED)

    def awaits_words(self, now: float) -> bool:
        """True while the caller is still in a turn that an alert holds."""
        if self._stream.is_between_turns(now):
            return False
        latest = self._stream.recent[-1]
        return any(
            now - a.alarmed_at < _FOLLOWS_S and latest in a.turns for a in self._about_findings
        )

    def tick(self, now: float, *, is_last: bool = False) -> None:
        for alert in self._about_findings:
            if now - alert.alarmed_at >= _FOLLOWS_S:
                continue
            self._follow(alert)
            finished = self._stream.is_between_turns(now) and not self._stream.backlog.is_pending
            waits_s = _REVISES_EVERY_S * (1 + alert.record.revision)
            is_due = is_last or finished or now - alert.sent_at >= waits_s
            if is_due and _plain(self._words(alert.turns)) != _plain(alert.record.words):
                self._revise(alert, now)

    def _follow(self, alert: _OpenAlert) -> None:
        for turn in self._stream.recent:
            last = alert.turns[-1] if alert.turns else None
            if last and turn.began <= last.began:
                continue
            if turn.began - alert.alarmed_at > _TAKES_TURNS_S or not _goes_on_from(last, turn):
                return
            alert.turns.append(turn)

    def _turn_of(self, finding: Finding) -> list[SpeechTurn]:
        """The turn in which it was said, or nothing if that is too long ago."""
        return [t for t in self._stream.recent if t.began <= finding.spoken_at <= t.ended][:1]

    def _raise(
        self,
        kind: AlertKind,
        reason: str,
        turns: list[SpeechTurn],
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

    def _revise(self, alert: _OpenAlert, now: float, **details: object) -> None:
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
    def _words(turns: list[SpeechTurn]) -> str:
        return " ".join(" ".join(map(_words_of, turns)).split()[-_MOST_WORDS:])

    def _lines(self, turns: list[SpeechTurn]) -> list[TranscriptLine]:
        """What was said to staff goes into the transcript as well."""
        lines = []
        for turn in turns:
            if text := self._words([turn]):
                at = self._log.at(turn.began)
                until = self._log.at(turn.ended)
                lines.append(TranscriptLine(at=at, until=until, speaker="caller", text=text))
                if turn.audience is Audience.STAFF:
                    self._log.quote(lines[-1])
        return lines


def _in_order(turns: list[SpeechTurn]) -> list[SpeechTurn]:
    return sorted(set(turns), key=lambda turn: turn.began)


def _goes_on_from(last: SpeechTurn | None, turn: SpeechTurn) -> bool:
    if not last:
        return turn.audience is Audience.ASSISTANT
    if Audience.HOLD in (last.audience, turn.audience):
        return False
    is_soon = turn.began - last.ended < _GOES_ON_AFTER_S
    return is_soon and (turn.goes_on or turn.audience is Audience.ASSISTANT)
