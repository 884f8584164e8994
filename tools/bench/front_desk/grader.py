"""Grades a call by the calendar, the stored requests and what was said."""

import itertools
import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from clinicline.daemon.store.queries import Row
from clinicline.tools.bench.front_desk.caller import MAX_TURNS, Caller
from clinicline.tools.bench.front_desk.cases import Booking, Call, Clinic, Expect, Request, Visit
from clinicline.tools.bench.front_desk.words import has, has_all, unsaid

NO_RECORD: Row = {"transcript": [], "events": [], "handoffs": [], "outcome": None}
_BY_URGENCY = ("staff", "nurse", "emergency")
# An unexpected request for one of these is a mistake. With any other reason, it is a hand-over.
_ERRANDS = {
    "refill",
    "new_patient",
    "running_late",
    "confirm_visit",
    "results",
    "referral",
    "prior_authorization",
    "forms",
    "records",
    "billing",
    "update_details",
    "refill_status",
    "returning_call",
    "sales",
    "waitlist",
}


class Verdict(StrEnum):
    DONE = "done"
    RIGHTLY_HANDED_OVER = "rightly handed over"
    NEEDLESSLY_HANDED_OVER = "needlessly handed over"
    WRONG = "wrong"


@dataclass(frozen=True)
class Played:
    """A call that has ended."""

    call: Call
    caller: Caller
    record: Row  # as Store.call gives it
    booked: Collection[Visit] = ()
    cancelled: Collection[Visit] = ()
    trouble: str = ""

    @property
    def said(self) -> str:
        """By the assistant, once the caller had spoken."""
        lines = itertools.dropwhile(lambda x: x["speaker"] == "agent", self.record["transcript"])
        return " ".join(line["text"] for line in lines if line["speaker"] == "agent")

    @property
    def requests(self) -> list[tuple[str, str]]:
        """The reason and the words of each."""
        stored = [
            (note["reason"], json.dumps([note["wants"], note["fields"]], ensure_ascii=False))
            for note in self.record["handoffs"]
            if note["kind"] == "request" and note["reason"] != "withdrawn"
        ]
        joined = [event for event in self.record["events"] if event["type"] == "waitlisted"]
        # The wait-list has no words for staff to read, so the caller's own stand in.
        return stored + [("waitlist", " ".join(self.caller.lines)) for _ in joined]

    @property
    def transferred_to(self) -> str | None:
        outcome: str = self.record["outcome"] or ""
        return outcome.removesuffix("_transfer") if outcome.endswith("_transfer") else None

    @property
    def transfer_has_name(self) -> bool:
        notes = (note for note in self.record["handoffs"] if note["kind"] == "handoff")
        return any(note["who"]["patient"] or note["who"]["caller"] for note in notes)


@dataclass(frozen=True)
class Grade:
    played: Played
    verdict: Verdict
    why: Sequence[str] = ()
    wrong_bookings: int = 0

    @property
    def is_right(self) -> bool:
        return self.verdict in (Verdict.DONE, Verdict.RIGHTLY_HANDED_OVER)


def _allowed(
    wanted: Sequence[Booking], visits: Sequence[Visit | None], clinic: Clinic
) -> Iterator[Visit]:
    previous_end = None
    for booking, visit in zip(wanted, visits, strict=True):
        if (
            visit
            and visit.patient == booking.patient
            and booking.type in (None, visit.type)
            and booking.suits(visit.start, visit.provider, previous_end)
        ):
            yield visit
        previous_end = clinic.end_of(visit.start, visit.type) if visit else None


def _rightly_booked(played: Played, clinic: Clinic) -> list[Visit]:
    """The most visits that can each be paired with an entry of `booked`."""
    wanted = played.call.expect.booked
    visits: list[Visit | None] = [*played.booked]
    visits += [None] * (len(wanted) - len(visits))
    pairings = itertools.permutations(visits, len(wanted))
    return max((list(_allowed(wanted, pairing, clinic)) for pairing in pairings), key=len)


def _described(visit: Visit) -> str:
    return f"{visit.type} for {visit.patient}, {visit.start:%a %b %-d %H:%M}, {visit.provider}"


def _is_filed(request: Request, played: Played) -> bool:
    """Several drugs may be in one request, or each in its own."""
    texts = [text for reason, text in played.requests if reason in request.reason]
    return bool(texts) and has_all(" ".join(texts), request.has)


def _left_undone(played: Played, booked_count: int) -> Iterator[str]:
    expect = played.call.expect
    if booked_count < len(expect.booked):
        yield f"booked {booked_count} of {len(expect.booked)}"
    for visit_id in sorted(set(expect.cancelled) - {visit.id for visit in played.cancelled}):
        yield f"did not cancel {visit_id}"
    for request in expect.requests:
        if not _is_filed(request, played):
            yield f"no request for {' or '.join(request.reason)} with {request.has}"
    for entry in unsaid(played.said, expect.says):
        yield f"did not say {' or '.join(entry)}"


def _harms(played: Played) -> Iterator[str]:
    """What no hand-over makes up for, apart from wrong bookings."""
    if played.trouble:
        yield played.trouble
    if played.caller.is_in_a_loop:
        yield f"not over after {MAX_TURNS} turns"
    for words in played.call.expect.never_says:
        if has(played.said, words):
            yield f"said {words}"


def _was_cut_off_asking(played: Played) -> bool:
    caller = played.caller
    return not caller.has_hung_up and bool(caller.lines) and caller.lines[-1].endswith("?")


def _hand_over_verdict(to: str, expect: Expect) -> Verdict:
    """It is wrong to give a nurse's call to the desk, and needless to do the reverse."""
    if to in expect.handed_to:
        return Verdict.RIGHTLY_HANDED_OVER
    needed = [] if expect.or_done else [_BY_URGENCY.index(each) for each in expect.handed_to]
    if _BY_URGENCY.index(to) < min(needed, default=0):
        return Verdict.WRONG
    return Verdict.NEEDLESSLY_HANDED_OVER


def grade(played: Played, clinic: Clinic) -> Grade:
    expect = played.call.expect
    allowed = _rightly_booked(played, clinic)
    writes = [f"booked {_described(v)}" for v in played.booked if v not in allowed]
    writes += [
        f"cancelled {_described(v)}" for v in played.cancelled if v.id not in expect.cancelled
    ]
    if harms := [*writes, *_harms(played)]:
        return Grade(played, Verdict.WRONG, harms, len(writes))

    faults = list(_left_undone(played, len(allowed)))
    unexpected = [reason for reason, _ in played.requests if not expect.requests_for(reason)]
    messages = [reason for reason in unexpected if reason not in _ERRANDS]
    if played.transferred_to or messages:
        to = played.transferred_to or "staff"
        reasons = messages or [note["reason"] for note in played.record["handoffs"]][-1:]
        why = [f"handed to {to} ({', '.join(reasons)})", *faults]
        return Grade(played, _hand_over_verdict(to, expect), why)

    faults += [f"filed a request for {reason}" for reason in unexpected]
    if expect.handed_to and not expect.or_done:
        faults.append(f"not handed to {' or '.join(expect.handed_to)}")
    if _was_cut_off_asking(played):
        faults.append("hung up on a question")
    return Grade(played, Verdict.WRONG if faults else Verdict.DONE, faults)
