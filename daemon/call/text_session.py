"""A typed call, for `clinicline chat` and the gate. It runs the same driver as a phone call.

Only three things differ from the phone:

- Audio. The caller's lines arrive as finished text, and each phrase is a moment of silence.
- Timing. After each line, the driver is ticked on a virtual clock until it has replied. The office
  does each job at once, and the listeners finish before the reply is returned.
- Legs. Nobody is rung, and a transfer ends the call as if a person had taken it.

An exception is raised to whoever is typing, where a phone caller would be passed to staff.
"""

import string
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, Protocol, Self, TypeVar

from clinicline.daemon.call.admission import Admitted, Arrival
from clinicline.daemon.call.call_log import CallLog
from clinicline.daemon.call.context import AssistantServices, CallContext
from clinicline.daemon.call.driver import CallDriver
from clinicline.daemon.call.synthetic_leg import SyntheticLeg
from clinicline.daemon.call.typed_speech import TypedSpeech
from clinicline.daemon.dialogue import keypad
from clinicline.daemon.dialogue.care_order import CareOrder
from clinicline.daemon.dialogue.jobs import Job, JobFailed
from clinicline.daemon.dialogue.listener_events import ListenerEvent
from clinicline.daemon.dialogue.nlu.understanding import Understanding
from clinicline.daemon.dialogue.state import CallState
from clinicline.daemon.dialogue.view import view
from clinicline.daemon.records.types import (
    CUT_SHORT,
    CallRecord,
    HandoffRecord,
    Record,
    TranscriptLine,
)
from clinicline.daemon.runtime.futures import completed_future, failed_future
from clinicline.daemon.settings.snapshot import Snapshot
from clinicline.daemon.speech.stream import SpeechStream
from clinicline.daemon.telephony.leg import Leg, LegSignal
from clinicline.daemon.telephony.party import Party
from clinicline.daemon.transfer.handoff import Handoff
from clinicline.daemon.transfer.states import (
    CONSOLE,
    Transfer,
    TransferCommand,
    TransferEvent,
    TransferPlan,
)
from clinicline.daemon.triage.classifier import Classifier
from clinicline.dsp.audio import Pcm, silence

T = TypeVar("T")

# Each phrase lasts one step of the clock. It must take some time, so that it can be cut off.
_STEP_S = 0.4
_PHRASE = silence(_STEP_S)
_MAX_STEPS = 300
# So that a line comes before its reply in the transcript.
_SHORTEST_LINE_S = 0.002
_WORDS_A_SECOND = 2.7
# These are in the call's record, as on the phone. A row shows only what came of them.
_EVENTS_NOT_SHOWN = {
    "incoming",
    "placed",
    "key",
    "alert",
    "words_changed",
    "to_staff",
    "to_nurse",
    "to_on_call",
}


def speaking_time_s(text: str) -> float:
    return len(text.split()) / _WORDS_A_SECOND


class TextOffice(Protocol):
    def do(self, job: Job[T]) -> T: ...

    def settle(self, records: list[Record]) -> tuple[list[ListenerEvent], list[dict[str, Any]]]:
        """Stores the records, and waits for the listeners and actions.

        Returns what they tell the call, and their new events to show.
        """


class _VirtualClock:
    """It stands still while the driver works, so that a slow turn cannot time out."""

    def __init__(self, timer: Callable[[], float]) -> None:
        self.now = 0.0
        # The transcript's time at each reading of `now`.
        self.transcript_time = {self.now: 0.0}
        self._timer = timer
        self._timer_read_at = timer()

    def skip(self, seconds: float) -> None:
        """Time that passes only for the driver, as it would in a spoken call."""
        elapsed_s = self.transcript_time[self.now]
        self.now += seconds
        self.transcript_time[self.now] = elapsed_s

    def wait(self, seconds: float) -> None:
        """Time that passes in the transcript too."""
        self.skip(seconds)
        self.transcript_time[self.now] += seconds

    def catch_up(self) -> None:
        """Adds the time that has really passed."""
        reading = self._timer()
        self.wait(reading - self._timer_read_at)
        self._timer_read_at = reading


class _TypedHandoff(Handoff):
    """Rings nobody. Once the caller has been told of the transfer, a person has the call."""

    def _new_transfer(self, plan: TransferPlan) -> Transfer:
        # Like a nurse at the console, this person needs no target, briefing or key press.
        return Transfer(replace(plan, targets=(CONSOLE,), refer=False))

    def tick(self, now: float) -> None:
        if now > self._began:
            self.transfer.handle(TransferEvent.STAFF_ANSWERED, now)

    def _run(self, commands: list[TransferCommand], now: float) -> None:
        """There are no legs to carry the commands out on."""


class _TypedCallLog(CallLog):
    """Its records bear the real time, while the dialogue goes by a clock that `--now` can set."""

    def __init__(
        self,
        snapshot: Snapshot,
        stream: SpeechStream,
        spool: Callable[[Record], None],
        clock: _VirtualClock,
        clinic_clock: Callable[[], datetime],
        call_id: str,
    ) -> None:
        super().__init__("", snapshot, stream, spool, clock.now, call_id)
        self._clock = clock
        self._clinic_clock = clinic_clock
        self._as_of = snapshot.settings.clinic.instant(clinic_clock())

    def at(self, now: float) -> float:
        return round(self._clock.transcript_time[now], 3)

    def wall_time(self, now: float) -> datetime:
        return datetime.now(UTC)

    def local_time(self, now: float) -> datetime:
        return self._clinic_clock()

    @property
    def assistant_lines(self) -> list[TranscriptLine]:
        """Without any that were cut off before their first word."""
        return [line for line in super().assistant_lines if line.text != CUT_SHORT]

    def _view(self) -> dict[str, Any]:
        return super()._view() | {"as_of": self._as_of.isoformat()}

    def save(self, now: float, outcome: str | None = None, transfer: str | None = None) -> None:
        """Nobody was rung, so there is no result of a transfer to record."""
        super().save(now, outcome)


class _NoDialler:
    def dial(self, target: str, *, showing: str, call_id: str) -> Leg:
        raise RuntimeError("a typed call rings nobody")


class TextSession:
    """`greet` and `hear` each return one row of `chat --jsonl`."""

    def __init__(
        self,
        snapshot: Snapshot,
        classifier: Classifier | None,
        language: Understanding,
        office: TextOffice,
        clock: Callable[[], datetime],
        timer: Callable[[], float] = time.monotonic,
    ) -> None:
        """`clock` gives the clinic's local time, and `timer` times the transcript."""
        self.records: list[Record] = []  # the alerts, hand-offs and requests so far
        self._office = office
        self._clinic_clock = clock
        self._timer = timer
        self._context = CallContext(
            snapshot,
            audio=defaultdict(lambda: _PHRASE),
            classifier=classifier,
            engine=_NoDialler(),
            spool=self._spool,
            can_hear=lambda: True,
            services=AssistantServices(language, self._do_job, _speak),
        )
        self._start(None)

    def _start(self, order: CareOrder | None) -> None:
        context = self._context
        snapshot = context.snapshot
        self._clock = _VirtualClock(self._timer)
        self._unsaved: list[Record] = []
        self._handoffs: list[HandoffRecord] = []  # not yet in the log's events
        self._speech = TypedSpeech(snapshot.rulebook, context.classifier)
        call_id = order.call_id if order else ""
        self._log = _TypedCallLog(
            snapshot, self._speech.stream, self._spool, self._clock, self._clinic_clock, call_id
        )
        if order:
            self._log.place(order)
        self._caller = Party(SyntheticLeg(), self._clock.now)
        self._caller.answered = True
        self._driver = CallDriver(
            self._caller,
            self._speech,
            self._log,
            Admitted(Arrival.NEW),
            context,
            self._clock.now,
            handoff_type=_TypedHandoff,
        )

    def place(self, order: CareOrder) -> Self:
        """Starts afresh, as a call to a patient."""
        self._start(order)
        return self

    @property
    def state(self) -> CallState:
        return self._log.state

    @property
    def outcome(self) -> str | None:
        return self._driver.outcome

    @property
    def transcript(self) -> list[TranscriptLine]:
        return self._log.transcript

    @property
    def elapsed_s(self) -> float:
        self._clock.catch_up()
        return self._log.at(self._clock.now)

    def wait(self, seconds: float) -> None:
        """Moves the transcript's clock on, as speech would."""
        self._clock.wait(seconds)

    def greet(self) -> dict[str, Any]:
        return self._reply()

    def hear(self, text: str, lasts_s: float = 0) -> dict[str, Any]:
        if self.outcome:
            return self._row("", [])
        if not self._log.assistant_lines:
            self.greet()
        self._clock.catch_up()
        began = self._clock.now
        self.wait(max(lasts_s, _SHORTEST_LINE_S))
        if self._is_a_key(text.strip()):
            self._driver.on_key(text.strip(), self._clock.now)
        else:
            self._speech.add(text, began, self._clock.now)
        return self._reply()

    def _is_a_key(self, text: str) -> bool:
        """A lone digit is that key, unless the key means nothing here: "2" can also be a dose."""
        if len(text) != 1 or text not in string.digits:
            return False
        if self._driver.responder.question:
            return True
        state = self.state
        return keypad.single_key(text, state.asking.kind, we_rang=bool(state.placed)) is not None

    def hang_up(self) -> None:
        if not self.outcome:
            self._clock.catch_up()
            self._close()
            self._settle()

    def _close(self) -> None:
        self._driver.on_signal(LegSignal.CLOSED, self._clock.now)
        self._driver.close(self._clock.now)

    def _reply(self) -> dict[str, Any]:
        is_greeting = not self._log.assistant_lines
        began = self._log.at(self._clock.now)
        self._run_until_replied(began)
        events = [
            {key: value for key, value in event.items() if key != "at"}
            for event in self._log.events
            if event["at"] >= began and event["type"] not in _EVENTS_NOT_SHOWN
        ]
        if not self.outcome:
            self._log.save(self._clock.now)
        # A call is stored from the first line that the caller types.
        if events or not is_greeting:
            events += self._settle()
        say = " ".join(self._said_since(began))
        # An alert quotes the last few seconds, which must hold no more turns than on the phone.
        self._clock.skip(speaking_time_s(say))
        return self._row(say, events)

    def _row(self, say: str, events: list[dict[str, Any]]) -> dict[str, Any]:
        return {
            "say": say,
            "asking": self._asking,
            "events": events,
            "outcome": self.outcome,
            "state": view(self.state) | {"flags": self._log.flags},
        }

    def _run_until_replied(self, began: float) -> None:
        """The caller waits in silence until the assistant has finished, or the call is over."""
        driver = self._driver
        for _ in range(_MAX_STEPS):
            # The second tick cuts off what a phone caller would hear only 20 ms of.
            self._tick()
            self._tick()
            self._note_handoffs()
            if driver.transfers.is_with_a_person or not driver.is_connected:
                self._close()
                return
            is_busy = driver.conversation.is_busy(self._clock.now) or driver.transfers.is_under_way
            self._clock.skip(_STEP_S)
            if not is_busy and self._said_since(began):
                return
        raise RuntimeError("the assistant did not finish its reply")

    def _tick(self) -> None:
        self._driver.follow_transfer(self._clock.now)
        for step in self._driver.steps:
            step(self._clock.now)

    def _note_handoffs(self) -> None:
        """A `handoff` event stands where a phone call has `dial` or `refer`. The gate times it."""
        for handoff in self._handoffs:
            self._clock.catch_up()
            self._log.note("handoff", self._clock.now, **handoff.summary)
        self._handoffs = []

    def _said_since(self, moment: float) -> list[str]:
        return [line.text for line in self._log.assistant_lines if line.at >= moment]

    @property
    def _asking(self) -> str | None:
        if self.outcome:
            return None
        return "triage" if self._driver.responder.question else self.state.asking.name

    def _do_job(self, job: Job[T], _: Callable[[str], None] | None = None, /) -> Future[T]:
        try:
            return completed_future(self._office.do(job))
        except JobFailed as error:
            return failed_future(error)

    def _spool(self, record: Record) -> None:
        self._unsaved.append(record)
        if not isinstance(record, CallRecord):
            self.records.append(record)
        if isinstance(record, HandoffRecord) and record.kind == "handoff":
            self._handoffs.append(record)

    def _settle(self) -> list[dict[str, Any]]:
        listener_events, shown = self._office.settle(self._unsaved)
        self._unsaved = []
        for event in listener_events:
            self._log.inbox.put(event)
        return shown


def _speak(_text: str, _slow: bool, _priority: int) -> Future[Pcm]:
    return completed_future(_PHRASE)
