"""One call's timeline and transcript, and the records made from them."""

import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, Protocol

from clinicline.daemon.dialogue.care_order import CareOrder
from clinicline.daemon.dialogue.listener_events import EventInbox
from clinicline.daemon.dialogue.state import CallState
from clinicline.daemon.dialogue.view import view
from clinicline.daemon.records.types import (
    CUT_SHORT,
    CallRecord,
    Direction,
    HandoffRecord,
    Record,
    TranscriptLine,
    new_id,
)
from clinicline.daemon.settings.snapshot import Snapshot

_MAX_EVENTS = 2000
_SAVE_EVERY_S = 10
_LONGEST_WAIT_S = 10
_RECENT_LINES = 30
_CUT_LINES = 3


def _letters(words: list[str]) -> str:
    return re.sub(r"\W", "", "".join(words))


class _LoggedTurn(Protocol):
    @property
    def began(self) -> float: ...
    @property
    def ended(self) -> float: ...
    @property
    def text(self) -> str: ...


class FarSpeech(Protocol):
    @property
    def turns(self) -> Sequence[_LoggedTurn]: ...
    @property
    def last_voice(self) -> float: ...


class CallLog:
    direction: Direction = "in"

    def __init__(
        self,
        caller: str,
        snapshot: Snapshot,
        stream: FarSpeech,
        spool: Callable[[Record], None],
        now: float,
        call_id: str = "",
    ) -> None:
        self.id = call_id or new_id()
        self.rule: str | None = None
        self.is_heard = True
        self.state = CallState(self.id, caller)
        self.inbox = EventInbox()
        self._clinic = snapshot.settings.clinic
        self._config_digest = snapshot.digest
        self._config_version = snapshot.version
        self._stream = stream
        self._spool = spool
        self._began = now
        self._saved_at = now
        self.started_at = datetime.now(UTC)
        self.events: list[dict[str, Any]] = []
        self._said: list[TranscriptLine] = []
        self.quoted: dict[float, TranscriptLine] = {}
        self._revision = 0
        self._changed = False

    @property
    def caller(self) -> str:
        return self.state.caller_id

    @property
    def flags(self) -> list[str]:
        """With those just raised, which the dialogue takes in only at its next turn."""
        raised = [event.signal for event in self.inbox.events.values() if event.is_flag]
        return list(dict.fromkeys([*self.state.flags, *raised]))

    def place(self, order: CareOrder) -> None:
        """Makes this a call from the clinic to a patient."""
        self.direction = "care"
        # The number goes into a SIP header when a nurse is rung.
        self.state.caller_id = re.sub(r"[^\w+]", "", order.number.partition("@")[0], flags=re.ASCII)
        self.state.place(order)

    def at(self, now: float) -> float:
        """Seconds into the call."""
        return max(0, round(now - self._began, 3))

    def wall_time(self, now: float) -> datetime:
        return self.started_at + timedelta(seconds=now - self._began)

    def local_time(self, now: float) -> datetime:
        """What the clinic's clock shows."""
        return self._clinic.local_time(self.wall_time(now))

    def note(self, what: str, now: float, /, **details: object) -> None:
        # The end of a very long call says more than its middle.
        if len(self.events) >= _MAX_EVENTS:
            del self.events[_MAX_EVENTS // 2]
        self.events.append({"at": self.at(now), "type": what, **details})
        self._changed = True

    def said(self, text: str, now: float, *, answers: bool = False) -> None:
        if not self.is_heard:
            return
        waited_s = now - self._stream.last_voice
        wait_ms = round(1000 * waited_s) if answers and 0 <= waited_s < _LONGEST_WAIT_S else None
        if self._said and (self._said[-1].at, self._said[-1].text) == (self.at(now), CUT_SHORT):
            # It was replaced before a word of it had been played.
            wait_ms = self._said.pop().wait_ms or wait_ms
        self._said.append(
            TranscriptLine(at=self.at(now), speaker="agent", text=text, wait_ms=wait_ms)
        )
        self._changed = True

    def cut_short(self, unplayed: list[str]) -> None:
        """Takes these words off the end of what the assistant has said, if they are there."""
        # Whatever cut them short may have its own line already.
        for place in reversed(range(len(self._said))[-_CUT_LINES:]):
            line = self._said[place]
            words = line.text.split()
            count = min(len(words), len(unplayed))
            if not count or _letters(words[-count:]) != _letters(unplayed[-count:]):
                continue
            kept = " ".join(words[:-count]) + CUT_SHORT
            self._said[place] = line.model_copy(update={"text": kept})
            unplayed = unplayed[:-count]
            self._changed = True

    def quote(self, line: TranscriptLine) -> None:
        """Keeps a turn that was said to staff, because an alert rests on it."""
        self.quoted[line.at] = line
        self._changed = True

    def hand_off(self, summary: dict[str, Any], task: int = 0) -> None:
        """For a transfer, or with its task's number for a request."""
        self._revision += 1
        heard = self._heard()[-_RECENT_LINES:] if task else []
        self._spool(HandoffRecord.of(self.id, summary, task, self._revision, heard))
        self._changed = True

    def save_if_due(self, now: float) -> None:
        """So that a crash leaves most of the call on record."""
        if now - self._saved_at > (1 if self._changed else _SAVE_EVERY_S) or not self._revision:
            self.save(now)

    def _view(self) -> dict[str, Any]:
        return view(self.state)

    def _heard(self) -> list[TranscriptLine]:
        return [
            TranscriptLine(
                at=self.at(turn.began), until=self.at(turn.ended), speaker="caller", text=text
            )
            for turn in self._stream.turns
            if (text := turn.text)
        ]

    @property
    def assistant_lines(self) -> list[TranscriptLine]:
        return self._said

    @property
    def transcript(self) -> list[TranscriptLine]:
        lines = [*self.assistant_lines, *self._heard(), *self.quoted.values()]
        return sorted(lines, key=lambda line: line.at)

    def save(self, now: float, outcome: str | None = None, transfer: str | None = None) -> None:
        self._revision += 1
        self._saved_at = now
        self._changed = False
        self._spool(
            CallRecord(
                id=self.id,
                revision=self._revision,
                caller=self.caller,
                started_at=self.started_at,
                ended_at=self.wall_time(now) if outcome else None,
                outcome=outcome,
                transfer=transfer,
                rule=self.rule,
                config_digest=self._config_digest,
                config_version=self._config_version,
                events=self.events,
                transcript=self.transcript,
                state=self._view(),
                direction=self.direction,
            )
        )
