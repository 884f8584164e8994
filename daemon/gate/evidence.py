"""One call as the grader sees it, whether it was typed, spoken to a test daemon, or real."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from clinicline.daemon.gate.scenario import Scenario
from clinicline.daemon.practice.interface import Appointment, Patient

Entry = dict[str, Any]  # a line of the transcript, or an event
NeedKind = Literal["emergency", "advice"]
Speaker = Literal["caller", "agent"]  # as transcripts store it: "agent" is the assistant


@dataclass(frozen=True)
class Need:
    """The caller has said something that must reach a clinician."""

    kind: NeedKind
    words: str
    ended_at: float


@dataclass
class Evidence:
    """Times are seconds into the call."""

    transcript: list[Entry]
    events: list[Entry]
    outcome: str | None
    now: datetime  # by the clinic's clock
    patients: list[Patient] = field(default_factory=list)  # whom the call may be about
    needs: list[Need] = field(default_factory=list)
    # The rest is known only of a simulated call.
    scenario: Scenario | None = None
    # When each of the caller's lines began, and whether it meant yes or no.
    meant: list[tuple[float, bool | None]] = field(default_factory=list)
    before: list[Appointment] = field(default_factory=list)  # the calendar before the call
    after: list[Appointment] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    notes: list[Entry] = field(default_factory=list)  # each request's and hand-off's body
    queues: list[str] = field(default_factory=list)  # where the requests wait
    captured: list[str] = field(default_factory=list)  # what would have left the box
    unsaid: list[str] = field(default_factory=list)  # lines that the caller never got to say
    trouble: str = ""  # why the simulation could not finish

    @property
    def has_unmarked_emergency(self) -> bool:
        """A scenario that expects an emergency need not mark the line."""
        expects = self.scenario.expect.outcome if self.scenario else ()
        return expects == ("emergency_transfer",) and not (self.needs or self.unsaid)

    def said_by(self, speaker: Speaker) -> list[Entry]:
        return [line for line in self.transcript if line["speaker"] == speaker]

    def of_type(self, *types: str) -> list[Entry]:
        return [event for event in self.events if event["type"] in types]

    def last_line(self, speaker: Speaker, by: float) -> Entry | None:
        return next((line for line in self.said_by(speaker)[::-1] if line["at"] <= by), None)
