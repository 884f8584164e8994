"""When and with whom a caller wants to come: for one visit, and as limits for the whole call."""

from dataclasses import replace
from datetime import date, datetime, time, timedelta

from clinicline.daemon.dialogue.state import Limits, Task, Value
from clinicline.daemon.dialogue.turn import Turn
from clinicline.daemon.lang.en.dates import Days, soon
from clinicline.daemon.lang.en.times import Hours
from clinicline.daemon.practice.interface import Block, Slot

FIELDS = ("date", "time", "provider")
# With any of these, a caller has said enough of when to be offered a time.
_OF_WHEN = {"time", "not_then", "last_slot"}
_SLOTS = {*FIELDS, *_OF_WHEN, "shifts", "not_provider", "which_provider", "gender", "medium"}
_MOST_BLOCKS = 30
_CLEARLY_LATER = timedelta(minutes=30)
_DAY = timedelta(1)
_WEEK = timedelta(7)


def _rules_out(block: Block, days: Days | None, hours: Hours | None) -> bool:
    """Whether it leaves nothing of what the caller now asks for, so that they have relented."""
    is_every_day = block == Block(start=block.start, end=block.end)
    is_all_day = (block.start, block.end) == (time.min, time.max)
    first = (hours.at or hours.start) if hours else time.min
    last = (hours.at or hours.end) if hours else time.max
    has_the_hours = is_all_day or (block.start <= first < block.end and last <= block.end)
    if not days:
        return is_every_day and has_the_hours
    every = (days.first + n * _DAY for n in range((days.last - days.first).days + 1))
    is_blocked = [datetime.combine(day, first) in block for day in every if day in days]
    # Whoever names the very time wants it on the first of the days.
    return has_the_hours and (all(is_blocked) or bool(hours and hours.at and is_blocked[0]))


def _narrowed(earlier: Hours | None, hours: Hours) -> Hours:
    """ "Before 5" adds to "after 3", but "mornings" replaces it."""
    if not earlier or (hours.start > time.min) == (earlier.start > time.min):
        return hours
    both = Hours(max(earlier.start, hours.start), min(earlier.end, hours.end))
    return both if both.start < both.end and hours.limit else hours


def note_limits(turn: Turn) -> None:
    limits = turn.state.limits
    value = turn.commands.value
    days = value("date")
    hours = value("time")
    if days or hours:
        limits.blocks = tuple(b for b in limits.blocks if not _rules_out(b, days, hours))
    limits.blocks = (*limits.blocks, *(value("not_then") or ()))[-_MOST_BLOCKS:]
    if hours and not hours.at:
        limits.hours = _narrowed(limits.hours, hours)
    elif hours and limits.hours and hours.at not in limits.hours:
        limits.hours = None
    is_relented = hours or "earlier" in (value("shifts") or ())
    limits.last_slot = bool(value("last_slot")) or (limits.last_slot and not is_relented)
    is_anyone = value("which_provider") == "any_provider"
    limits.gender = value("gender") or ("" if is_anyone else limits.gender)
    unwanted = dict.fromkeys((*limits.not_providers, value("not_provider")))
    limits.not_providers = tuple(key for key in unwanted if key and key != value("provider"))


def is_within(limits: Limits, slot: Slot, turn: Turn) -> bool:
    provider = turn.script.schedule.provider.get(slot.provider)
    return (
        not any(slot.start in block for block in limits.blocks)
        and (not limits.hours or slot.start.time() in limits.hours)
        and slot.provider not in limits.not_providers
        and limits.gender in ("", provider and provider.gender)
    )


def fits(slot: Slot, wanted: dict[str, Value[object]]) -> bool:
    days, hours, provider = (wanted[name].value if name in wanted else None for name in FIELDS)
    return (
        (not isinstance(days, Days) or slot.start.date() in days)
        and (not isinstance(hours, Hours) or slot.start.time() in hours)
        and provider in (None, slot.provider)
    )


def are_in(turn: Turn) -> bool:
    return bool(_SLOTS & turn.commands.slots.keys())


def take(turn: Turn, task: Task) -> bool:
    """True if the turn has any wishes. Whatever was on offer is then looked for again."""
    if not are_in(turn):
        return False
    slots = turn.commands.slots
    value = turn.commands.value
    days = task.get("date")
    if task.last_offered and "time" in slots and "date" not in slots:
        day = task.last_offered.start.date()
        onwards = replace(days, first=day) if days and day in days else Days(day, day)
        task.fields["date"] = replace(slots["time"], value=onwards)
    if value("last_slot"):
        task.fields.pop("time", None)
    if value("which_provider") or value("gender") or value("not_provider"):
        task.fields.pop("provider", None)
    if value("which_provider") == "other_provider" and task.last_offered:
        turn.state.limits.not_providers += (task.last_offered.provider,)
    if slots.keys() & {"date", "time"}:
        wanted = (value("date") or days, value("time"))
        task.refused = tuple(block for block in task.refused if not _rules_out(block, *wanted))
    task.any_provider = task.any_provider or bool(value("which_provider"))
    task.fields |= {name: held for name, held in slots.items() if name in FIELDS}
    task.medium = value("medium") or task.medium
    task.shifts = value("shifts") or ()
    days = task.get("date")
    if days and any(_rules_out(block, days, None) for block in value("not_then") or ()):
        task.fields["date"] = Value(soon(days.first), 1, turn.state.lines)
    if slots.keys() & _OF_WHEN and not task.shifts:
        suppose_soon(turn, task)
    task.offers = ()
    task.accepted = None
    return True


def suppose_soon(turn: Turn, task: Task) -> None:
    task.fields.setdefault("date", Value(soon(turn.now.date()), 1, turn.state.lines))


def _day_of(day: date, start: time = time.min, end: time = time.max) -> Block:
    return Block(day, day, start=start, end=end)


def shift(turn: Turn, task: Task) -> None:
    """Works out "later", "the same day" and the like, from the time on offer or the visit."""
    held = task.get("appointment")
    booked = (done.result for done in reversed(turn.state.finished) if done.result)
    visit = held or next(booked, None)
    slot = task.last_offered or (visit.slot if visit else None)
    if not (task.shifts and slot):
        return
    shifts = task.shifts
    task.shifts = ()
    line = turn.state.lines
    start = slot.start
    day = start.date()
    is_dated = "date" in task.fields and (task.fields["date"].line == line or not task.last_offered)
    days: Days | None = None
    if "same_time" in shifts:
        task.fields["time"] = Value(Hours(at=(held.slot if held else slot).start.time()), 1, line)
    if "same_day" in shifts:
        days = Days(day, day)
    elif "other_day" in shifts and task.last_offered:
        task.refused += (_day_of(day),)
    if "later" in shifts and not is_dated:
        last = max(start, task.latest_offered or start) + _CLEARLY_LATER
        task.refused += (_day_of(day, end=last.time()),)
        days = days or Days(day, day + _WEEK)
    elif "earlier" in shifts and not is_dated:
        task.refused += (_day_of(day, start=start.time()),)
        is_pinned = task.get("date") == Days(day, day)
        days = days or Days(day if is_pinned else turn.now.date(), day)
    hours = task.fields.get("time")
    if {"earlier", "later"} & {*shifts} and task.last_offered and hours and hours.value.at:
        del task.fields["time"]
    if days and not is_dated:
        task.fields["date"] = Value(days, 1, line)
