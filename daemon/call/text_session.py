"""A whole call in text: the same triage and the same front desk as on the phone."""

import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, Literal, Protocol, Self, TypeVar

from clinicline.daemon.dialogue import keypad, manager
from clinicline.daemon.dialogue.care_order import CareOrder
from clinicline.daemon.dialogue.jobs import Job, JobFailed, Steps
from clinicline.daemon.dialogue.listener_events import EventInbox, ListenerEvent
from clinicline.daemon.dialogue.nlg.summary import summary
from clinicline.daemon.dialogue.nlu.understanding import Understanding
from clinicline.daemon.dialogue.state import CallState, view
from clinicline.daemon.dialogue.turn import Heard, Turn
from clinicline.daemon.records.types import (
    AlertRecord,
    CallRecord,
    HandoffRecord,
    Record,
    TranscriptLine,
    new_id,
)
from clinicline.daemon.settings.snapshot import Snapshot
from clinicline.daemon.triage.answers import SafetyAnswer
from clinicline.daemon.triage.classifier import Classifier
from clinicline.daemon.triage.rulebook import Finding
from clinicline.daemon.triage.schema import ON_CALL, Level
from clinicline.daemon.triage.triage import Triage

T = TypeVar("T")
_KEYS = {"1": SafetyAnswer.YES, "2": SafetyAnswer.NO}


def drive(steps: Steps[None], do: Callable[[Job[Any]], object]) -> None:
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


class TextOffice(Protocol):
    def do(self, job: Job[T]) -> T: ...

    def settle(self, records: list[Record]) -> tuple[list[ListenerEvent], list[dict[str, Any]]]:
        """Stores them, and waits for the listeners and actions. With the events that are new."""


class TextSession:
    def __init__(
        self,
        snapshot: Snapshot,
        classifier: Classifier | None,
        language: Understanding,
        office: TextOffice,
        clock: Callable[[], datetime],
        timer: Callable[[], float] = time.monotonic,
    ) -> None:
        self.state = CallState(new_id(), "")
        self.records: list[Record] = []
        self._snapshot = snapshot
        self._language = language
        self._clock = clock
        self._office = office
        self._inbox = EventInbox()
        self._revision = 0
        self._saved = 0
        self._triage = Triage(snapshot.rulebook, classifier)
        self._doubt: tuple[Finding, str] | None = None
        self._before = ""
        self._timer = timer
        self._began = timer()
        self._started_at = datetime.now(UTC)
        self._as_of = snapshot.settings.clinic.instant(clock())
        self._transcript: list[TranscriptLine] = []
        self._all_events: list[dict[str, Any]] = []
        self._events: list[dict[str, Any]] = []
        self._rule: str | None = None

    def place(self, errand: CareOrder) -> Self:
        """Makes it a call to a patient."""
        self.state = CallState(errand.call_id or new_id(), errand.number.replace("-", ""))
        self.state.place(errand)
        return self

    def greet(self) -> dict[str, Any]:
        if self.state.placed:
            return self._take_turn(manager.carry_on)
        self.state.last_reply = (greeting := self._snapshot.phrases.greeting,)
        self.state.sentences_heard = 1
        return self._line(greeting)

    @property
    def elapsed_s(self) -> float:
        return round(self._timer() - self._began, 3)

    def wait(self, seconds: float) -> None:
        """Moves the transcript's clock on, as speech would."""
        self._began -= seconds

    def _line(self, say: str) -> dict[str, Any]:
        at = self.elapsed_s
        self._transcript.append(TranscriptLine(at=at, speaker="agent", text=say))
        events = self._events
        self._events = []
        self._all_events += [{"at": at, **event} for event in events]
        if self.state.lines or events:
            events += self._settle()
        state = self.state
        asking = None if state.outcome else "triage" if self._doubt else state.asking.name
        reply = {"say": say, "asking": asking, "events": events, "outcome": state.outcome}
        return reply | {"state": view(state)}

    @property
    def transcript(self) -> list[TranscriptLine]:
        return self._transcript

    def _settle(self) -> list[dict[str, Any]]:
        state = self.state
        self._revision = self._revision + 1
        call = CallRecord(
            id=state.call_id,
            revision=self._revision,
            caller=self.state.caller_id,
            started_at=self._started_at,
            ended_at=datetime.now(UTC) if state.outcome else None,
            outcome=state.outcome,
            rule=self._rule,
            config_digest=self._snapshot.digest,
            config_version=self._snapshot.version,
            events=self._all_events,
            transcript=self._transcript,
            state=view(state) | {"as_of": self._as_of.isoformat()},
            direction="care" if state.placed else "in",
        )
        news, events = self._office.settle([*self.records[self._saved :], call])
        self._saved = len(self.records)
        for each in news:
            self._inbox.put(each)
            state.flags += [each.signal] * (each.is_flag and each.signal not in state.flags)
        return events

    def hear(self, text: str, lasts_s: float = 0) -> dict[str, Any]:
        """Triage first, and nothing after it can overrule it."""
        at = self.elapsed_s
        self._transcript.append(
            TranscriptLine(at=at, until=at + lasts_s, speaker="caller", text=text)
        )
        self.wait(lasts_s)
        self._triage.hear_turn(text, self._before)
        self._before = text if text.rstrip()[-1:] in ".!?" else f"{text}."
        if self._doubt:
            (finding, earlier), self._doubt = self._doubt, None
            answer = _KEYS.get(text.strip()) or self._snapshot.rulebook.answers.read(text)
            self._events.append({"type": "answer", "answer": answer.value})
            if answer is not SafetyAnswer.NO:
                return self._emergency(finding, f"answered_{answer.value}", f"{earlier} {text}")
            self._triage.settle(finding.rule)
            text = manager.around_a_no(earlier, text)
        for finding in self._triage.findings()[:1]:
            return self._act_on(finding, text)
        if not (self._snapshot.settings.flows.any or self.state.placed):
            self.state.wants.append(text)
            return self._hand_over("staff_transfer", "heard_out", self._snapshot.phrases.to_staff)
        text = keypad.typed(text, self.state.asking.kind, we_rang=bool(self.state.placed))
        return self._take_turn(lambda turn: manager.hear(turn, Heard((text,), typed=True)))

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
            words = self._snapshot.rulebook.say(self._triage.speaking_rule(finding), Level.urgent)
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
        words = self._snapshot.rulebook.say(self._triage.speaking_rule(finding), Level.emergency)
        return self._hand_over("emergency_transfer", "emergency", words)

    def _alert(self, kind: Literal["emergency", "call_back"], reason: str, words: str) -> None:
        said = 2 if reason.startswith("answered") else 1
        self.records.append(
            AlertRecord(
                call_id=self.state.call_id,
                kind=kind,
                reason=reason,
                raised_at=datetime.now(UTC),
                caller=self.state.caller_id,
                rule=self._rule,
                words=words,
                evidence=[line for line in self._transcript if line.speaker == "caller"][-said:],
            )
        )

    def _hand_over(self, outcome: str, reason: str, words: str) -> dict[str, Any]:
        self.state.outcome = outcome
        note = summary(self.state, reason)
        self._events.append({"type": "handoff", **note})
        self.records.append(HandoffRecord.of(self.state.call_id, note))
        return self._line(words)

    def _take_turn(self, steps: Callable[[Turn], Steps[None]]) -> dict[str, Any]:
        news = self._inbox.news.values()
        turn = Turn(self.state, self._language, self._snapshot.settings, self._clock(), news)
        drive(steps(turn), self._office.do)
        self.state = turn.state
        reply = turn.reply
        self._events += reply.events
        for number, note in reply.requests.items():
            self.records.append(
                HandoffRecord.of(
                    self.state.call_id, note, number, self.state.lines, self._transcript
                )
            )
        words = " ".join(reply.sentences)
        if reply.transfer and reply.is_urgent:
            self._rule = reply.transfer[1]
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
            self._settle()
