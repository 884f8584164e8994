"""Speaks the simulated caller's lines over the test phone, and times the assistant's replies.

It takes turns by the sound on the line. It learns what was asked from the call's stored record.
"""

import asyncio
import itertools
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

from clinicline.daemon.gate.simulated_caller import AssistantPrompt, CallerLine, SimulatedCaller
from clinicline.daemon.store.queries import Row
from clinicline.dsp.audio import RATE
from clinicline.tools.sim.phone import UNSENT_S, CallError, PhoneCall
from clinicline.tools.sim.utterances import SpokenSentence

_MAX_TURNS = 16
_FIRST_SOUND_S = 5
_LONGEST_REPLY_S = 60
_INTO_GREETING_S = 1.2
_INTERRUPTS_AFTER_S = 1
_BARGE_IN_S = 0.6  # for the assistant to fall silent once the caller speaks
_OVERLAP_S = 0.2
_POLL_S = 0.1


class NoReplyError(CallError):
    """The assistant stayed on the line and said nothing."""


@dataclass(frozen=True)
class TurnTaking:
    """The defaults are those of a brisk caller."""

    pause_s: float = 0.45  # so much silence means that the assistant has finished
    talks_over_greeting: bool = True
    # If not, a caller who gets no reply answers the same question again.
    waits_for_reply: bool = False


@dataclass(frozen=True)
class Exchange:
    """One of the caller's lines, and how the assistant met it."""

    line: CallerLine
    starts_at: float  # in seconds from the start of the call
    ends_at: float
    barge_in_ms: float  # how long the assistant went on after the line began
    cut_off: bool  # the assistant replied before the line had ended
    reply_ms: float | None  # from the caller's last sample to the reply's first


def prompt_in(record: Row, after: float, now: float) -> AssistantPrompt | None:
    """None unless the last line is the assistant's, and began later than `after`."""
    newest_first = [line for line in reversed(record["transcript"]) if line["at"] > after]
    replies = list(itertools.takewhile(lambda line: line["speaker"] == "agent", newest_first))
    if not replies:
        return None
    events = [event["type"] for event in record["events"]]
    asking = record["state"]["asking"]
    subject = record["state"]["asking_about"]
    # The safety question is triage's, so the dialogue's state does not show it.
    if [event for event in events if event in ("clarify", "answer")][-1:] == ["clarify"]:
        asking = "triage"
        subject = "triage"
    say = " ".join(line["text"] for line in reversed(replies))
    return AssistantPrompt(say, asking, subject, now, record["transcript"], events)


class SpokenCaller:
    """Make it as soon as the call is answered. `find` reads the call's record."""

    def __init__(
        self,
        caller: SimulatedCaller,
        call: PhoneCall,
        find: Callable[[], Row | None],
        speak: Callable[[CallerLine], SpokenSentence],
        turn_taking: TurnTaking = TurnTaking(),
    ) -> None:
        self.exchanges: list[Exchange] = []
        self._caller = caller
        self._call = call
        self._find = find
        self._speak = speak
        self._turn_taking = turn_taking
        self._answered_at = time.monotonic()
        self._started = datetime.now(UTC)  # until the record says exactly
        self._replies_count_after = -1.0

    def _elapsed_s(self) -> float:
        return (datetime.now(UTC) - self._started).total_seconds()

    async def _reply_begun(self) -> AssistantPrompt | None:
        deadline = time.monotonic() + _LONGEST_REPLY_S
        while self._call.is_with_assistant:
            if time.monotonic() > deadline:
                raise NoReplyError(f"The assistant did not reply in {_LONGEST_REPLY_S} s.")
            if record := await asyncio.to_thread(self._find):
                self._started = datetime.fromisoformat(record["started_at"])
                if prompt := prompt_in(record, self._replies_count_after, self._elapsed_s()):
                    return prompt
            await self._call.listen(_POLL_S)
        return None

    async def _wait_for_quiet(self) -> None:
        began = time.monotonic()
        while self._call.is_with_assistant and time.monotonic() < began + _LONGEST_REPLY_S:
            await self._call.listen(_POLL_S)
            if time.monotonic() - max(began, self._call.last_sound_at) > self._turn_taking.pause_s:
                return

    async def wait_for_turn(self) -> AssistantPrompt | None:
        """What there is to answer, or None once the call has ended or been transferred."""
        if not (prompt := await self._reply_begun()):
            return None
        if self._turn_taking.talks_over_greeting and not self.exchanges:
            await self._call.listen(self._answered_at + _INTO_GREETING_S - time.monotonic())
            return prompt
        if self._caller.will_interrupt(prompt):
            await self._call.listen(_INTERRUPTS_AFTER_S)
            return prompt
        await self._wait_for_quiet()
        return await self._reply_begun()

    async def say(self, line: CallerLine) -> Exchange:
        """Returns once the reply has begun, or plainly will not."""
        call = self._call
        words = await asyncio.to_thread(self._speak, line)
        starts_at = self._elapsed_s() + words.starts_at / RATE
        ends_at = starts_at + (words.decided_at - words.starts_at) / RATE
        if self._turn_taking.waits_for_reply:
            self._replies_count_after = ends_at - _OVERLAP_S

        began = time.monotonic()
        speaking = asyncio.create_task(call.say(words.pcm, len(words.pcm)))
        await asyncio.wait([speaking], timeout=_BARGE_IN_S)
        barge_in_ms = max(0, call.last_sound_at - began) * 1000
        call.first_sound_at = None
        ended = await speaking + UNSENT_S
        cut_off = call.first_sound_at is not None and call.first_sound_at < ended

        replied_at = await self._next_sound(ended + _FIRST_SOUND_S)
        reply_ms = (replied_at - ended) * 1000 if replied_at and not cut_off else None
        exchange = Exchange(line, starts_at, ends_at, barge_in_ms, cut_off, reply_ms)
        self.exchanges.append(exchange)
        await call.listen(ended + line.then_waits_s - time.monotonic())
        return exchange

    async def _next_sound(self, deadline: float) -> float | None:
        call = self._call
        call.first_sound_at = None
        while not call.first_sound_at and call.is_with_assistant and time.monotonic() < deadline:
            await call.listen(_POLL_S / 10)
        return call.first_sound_at

    async def converse(self) -> list[Exchange]:
        """Talks until either side has finished, and hangs up."""
        try:
            while (prompt := await self.wait_for_turn()) and len(self.exchanges) < _MAX_TURNS:
                if not (line := self._caller.reply(prompt)):
                    break
                await self.say(line)
        except NoReplyError:
            pass  # the record shows how far the call got
        finally:
            await self._call.hang_up()
        return self.exchanges
