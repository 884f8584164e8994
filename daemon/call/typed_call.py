"""A whole call in text: the same triage and the same front desk as on the phone."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, Literal

from clinicline.daemon.dialogue import desk, keypad
from clinicline.daemon.dialogue.state import CallState, view
from clinicline.daemon.dialogue.summary import summary
from clinicline.daemon.dialogue.turn import Heard, Job, JobFailed, Steps, Turn
from clinicline.daemon.dialogue.understanding import Understanding
from clinicline.daemon.records import (
    AlertRecord,
    CallRecord,
    HandoffRecord,
    Record,
    TranscriptLine,
    new_id,
)
from clinicline.daemon.snapshot import Snapshot
from clinicline.daemon.triage.answers import Answer
from clinicline.daemon.triage.classifier import Classifier
from clinicline.daemon.triage.rulebook import Finding
from clinicline.daemon.triage.schema import ON_CALL, Level
from clinicline.daemon.triage.triage import Triage

_KEYS = {"1": Answer.YES, "2": Answer.NO}


def drive(steps: Steps[None], do: Callable[[Job], object]) -> None:
    try:
        job = next(steps)
        while True:
            try:
                result = do(job)
            except JobFailed as error:
                job = steps.throw(error)
            else:
                job = steps.send(result)
    except StopIteration:
        return


class TypedCall:
    def __init__(
        self,
        snapshot: Snapshot,
        classifier: Classifier | None,
        language: Understanding,
        do: Callable[[Job], object],
        clock: Callable[[], datetime],
    ) -> None:
        self.state = CallState(new_id(), "")
        self.records: list[Record] = []
        self._snapshot, self._language, self._do, self._clock = snapshot, language, do, clock
        self._triage = Triage(snapshot.rulebook, classifier)
        self._doubt: tuple[Finding, str] | None = None
        self._before = ""
        self._started_at = datetime.now(UTC)
        self._transcript: list[TranscriptLine] = []
        self._all_events: list[dict[str, Any]] = []
        self._events: list[dict[str, Any]] = []
        self._rule: str | None = None

    def greet(self) -> dict[str, Any]:
        self.state.last_reply = (greeting := self._snapshot.phrases.greeting,)
        self.state.sentences_heard = 1
        return self._line(greeting)

    def _at(self) -> float:
        return round((datetime.now(UTC) - self._started_at).total_seconds(), 3)

    def _line(self, say: str) -> dict[str, Any]:
        self._transcript.append(TranscriptLine(at=self._at(), speaker="agent", text=say))
        events, self._events = self._events, []
        self._all_events += [{"at": self._at(), **event} for event in events]
        state = self.state
        asking = None if state.outcome else "triage" if self._doubt else state.asking.name
        reply = {"say": say, "asking": asking, "events": events, "outcome": state.outcome}
        return reply | {"state": view(state)}

    def hear(self, text: str) -> dict[str, Any]:
        """Triage first, and nothing after it can overrule it."""
        self._transcript.append(TranscriptLine(at=self._at(), speaker="caller", text=text))
        self._triage.hear_turn(text, self._before)
        self._before = text if text.rstrip()[-1:] in ".!?" else f"{text}."
        if self._doubt:
            (finding, earlier), self._doubt = self._doubt, None
            answer = _KEYS.get(text.strip()) or self._snapshot.rulebook.answers.read(text)
            self._events.append({"type": "answer", "answer": answer.value})
            if answer is not Answer.NO:
                return self._emergency(finding, f"answered_{answer.value}", f"{earlier} {text}")
            self._triage.settle(finding.rule)
            text = desk.around_a_no(earlier, text)
        for finding in self._triage.findings()[:1]:
            return self._act_on(finding, text)
        if not self._snapshot.settings.flows.any:
            self.state.wants.append(text)
            return self._hand_over("staff_transfer", "heard_out", self._snapshot.phrases.to_staff)
        return self._converse(keypad.typed(text, self.state.asking.kind))

    def _note(self, level: Level, finding: Finding) -> None:
        self._rule = finding.rule.id
        self._events.append({"type": level.name, "rule": self._rule, "evidence": finding.evidence})

    def _act_on(self, finding: Finding, text: str) -> dict[str, Any]:
        if finding.level is Level.emergency:
            return self._emergency(finding, "heard", text)
        if finding.level is Level.clarify:
            self._note(Level.clarify, finding)
            self._doubt = finding, text
            return self._line(self._snapshot.question(finding.rule))
        self.state.wants.append(text)
        phrases = self._snapshot.phrases
        if finding.level is Level.urgent:
            self._note(Level.urgent, finding)
            words = self._snapshot.rulebook.say(self._triage.speaker(finding), Level.urgent)
            return self._hand_over("nurse_transfer", "urgent", words)
        if finding.rule.route == ON_CALL:
            words = self._snapshot.script.flows.say["to_on_call"]
            return self._hand_over("nurse_transfer", finding.rule.id, words)
        words = phrases.to_staff_spanish if finding.rule.route == "spanish" else phrases.to_staff
        return self._hand_over("staff_transfer", finding.rule.id, words)

    def _emergency(self, finding: Finding, reason: str, text: str) -> dict[str, Any]:
        self._note(Level.emergency, finding)
        self._alert("emergency", reason, text)
        self.state.wants.append(text)
        words = self._snapshot.rulebook.say(self._triage.speaker(finding), Level.emergency)
        return self._hand_over("emergency_transfer", "emergency", words)

    def _alert(self, kind: Literal["emergency", "call_back"], reason: str, words: str) -> None:
        self.records.append(
            AlertRecord(
                call_id=self.state.call_id,
                kind=kind,
                reason=reason,
                raised_at=datetime.now(UTC),
                caller="",
                rule=self._rule,
                words=words,
            )
        )

    def _hand_over(self, outcome: str, reason: str, words: str) -> dict[str, Any]:
        self.state.outcome = outcome
        note = summary(self.state, reason)
        self._events.append({"type": "handoff", **note})
        self.records.append(HandoffRecord.of(self.state.call_id, note))
        return self._line(words)

    def _converse(self, text: str) -> dict[str, Any]:
        turn = Turn(self.state, self._language, self._snapshot.settings, self._clock())
        drive(desk.hear(turn, Heard((text,), typed=True)), self._do)
        self.state, reply = turn.state, turn.reply
        self._events += reply.events
        for number, note in reply.requests.items():
            self.records.append(
                HandoffRecord.of(self.state.call_id, note, number, self.state.lines)
            )
        words = " ".join(reply.sentences)
        if reply.transfer and self.state.outcome:
            return self._hand_over(self.state.outcome, reply.transfer[1], words)
        return self._line(words)

    def hang_up(self) -> None:
        state = self.state
        if not state.outcome:
            served = state.is_served and not self._doubt
            state.outcome = state.outcome_so_far if served else "caller_hung_up"
            if self._doubt or (self._triage.symptom and not served):
                reason = "hung_up_on_question" if self._doubt else "hung_up_after_symptom"
                self._alert("call_back", reason, self._before)
        self.records.append(
            CallRecord(
                id=state.call_id,
                revision=1,
                caller="",
                started_at=self._started_at,
                ended_at=datetime.now(UTC),
                outcome=state.outcome,
                rule=self._rule,
                config_digest=self._snapshot.digest,
                events=self._all_events,
                transcript=self._transcript,
                state=view(state),
            )
        )
