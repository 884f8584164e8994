"""Turns a wait-list entry into the search for its next offer. No I/O."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, time, timedelta

from pydantic import TypeAdapter

from clinicline.daemon.practice.interface import Appointment, Block, Search, Slot
from clinicline.daemon.store.queries import Row
from clinicline.daemon.store.waitlist import Ending

SEARCH = TypeAdapter(Search)
SLOT = TypeAdapter(Slot)
_TIME_TO_ANSWER = timedelta(hours=1)
_MINUTE = timedelta(minutes=1)


def slot_of(offer: Row) -> Slot:
    return SLOT.validate_python(offer["slot"])


def overlap(one: Slot, other: Slot) -> bool:
    return one.provider == other.provider and one.start < other.end and other.start < one.end


def why_ended(entry: Row, visits: list[Appointment]) -> Ending | None:
    """`visits` are the patient's coming ones."""
    new = (visit for visit in visits if visit.id not in entry["known_visits"])
    if any(visit.slot.visit_type == entry["visit_type"] for visit in new):
        return Ending.BOOKED
    replaces = entry["search"]["replaces"]
    if replaces and all(visit.id != replaces for visit in visits):
        return Ending.VISIT_GONE
    return None


def wanted(entry: Row, now: datetime, visits: Iterable[Appointment] = ()) -> Search:
    """What the patient asked for, as of `now` by the clinic's clock."""
    search = replace(SEARCH.validate_python(entry["search"]), now=now)
    for visit in visits:
        if visit.id == search.replaces:
            # That visit's own time counts as free, and a later one is no gain.
            start = visit.slot.start
            search = replace(
                search,
                last_day=min(search.last_day, start.date()),
                blocks=(*search.blocks, Block(start.date(), start.date(), start=start.time())),
                replaced_start=start,
            )
    return search


def _around(slot: Slot, length: timedelta) -> Block:
    """The starts at which a visit of that length would overlap the slot."""
    day = slot.start.date()
    first = max(slot.start - length + _MINUTE, datetime.combine(day, time.min))
    last = min(slot.end, datetime.combine(day, time.max))
    return Block(day, day, start=first.time(), end=last.time())


def not_yet_offered(search: Search, offers: Iterable[Row], length: timedelta) -> Search:
    """Leaves out the times of those offers, and any that is too soon for the patient to answer."""
    soonest = search.now + _TIME_TO_ANSWER
    blocks = [Block(soonest.date(), soonest.date(), end=soonest.time())]
    slots = map(slot_of, offers)
    blocks += [_around(slot, length) for slot in slots if slot.provider in search.providers]
    return replace(
        search, first_day=max(search.first_day, soonest.date()), blocks=(*search.blocks, *blocks)
    )


def only(search: Search, slot: Slot) -> Search:
    """Finds that slot if it is still free, and no other."""
    return replace(
        search,
        providers=(slot.provider,),
        first_day=slot.start.date(),
        last_day=slot.start.date(),
        earliest=slot.start.time(),
        latest=(slot.start + timedelta(seconds=1)).time(),
    )


def may_suit(entry: Row, slot: Slot) -> bool:
    """By its day, time and provider alone. Only the schedule can tell for sure."""
    search = SEARCH.validate_python(entry["search"])
    was_offered = any(overlap(slot_of(offer), slot) for offer in entry["offers"])
    return slot.provider in search.providers and search.allows(slot.start) and not was_offered
