"""Stored values, as they are spoken."""

from calendar import day_name
from collections.abc import Iterable, Iterator
from datetime import date, time

from clinicline.daemon.lang.en.dates import Days
from clinicline.daemon.lang.en.times import Hours
from clinicline.daemon.practice.interface import Block, Slot
from clinicline.daemon.settings.content.schedule import Schedule

_SUFFIXES = {1: "st", 2: "nd", 3: "rd", 21: "st", 22: "nd", 23: "rd", 31: "st"}
_MOST_EXCEPTED = 3
_NOON = time(12)
_WEEKS_AHEAD_DAYS = 31


def month_and_day(day: date) -> str:
    return f"{day:%B} {day.day}{_SUFFIXES.get(day.day, 'th')}"


def clock(moment: time) -> str:
    minutes = f":{moment:%M}" if moment.minute else ""
    return f"{moment.hour % 12 or 12}{minutes} {'AM' if moment < _NOON else 'PM'}"


def visit(slot: Slot, schedule: Schedule) -> str:
    day = f"{slot.start:%A}, {month_and_day(slot.start)}"
    words = f"{day}, at {clock(slot.start.time())} with {schedule.name_of(slot.provider)}"
    kind = schedule.visit.get(slot.visit_type)
    if kind and kind.name:
        return f"{words}, for your {kind.name}"
    return f"{words}, by video" if kind and kind.video else words


def other_visit(slot: Slot, first: Slot, schedule: Schedule) -> str:
    """Beside the first, and without what the two share."""
    words = f"{clock(slot.start.time())} that day"
    if slot.start.date() != first.start.date():
        words = f"{slot.start:%A}, {month_and_day(slot.start)}, at {clock(slot.start.time())}"
    is_same = slot.provider == first.provider
    return words if is_same else f"{words} with {schedule.name_of(slot.provider)}"


def blocks(blocked: Iterable[Block]) -> str:
    """For staff to read."""

    def in_words(block: Block) -> str:
        parts = []
        if block.first_day > date.min:
            parts.append(
                " to ".join(dict.fromkeys(map(month_and_day, (block.first_day, block.last_day))))
            )
        if len(block.weekdays) < len(day_name):
            parts.append(" or ".join(day_name[day] for day in sorted(block.weekdays)))
        return " ".join([*parts, *_bounds(block.start, block.end)])

    return "; ".join(map(in_words, blocked))


def _bounds(start: time, end: time) -> Iterator[str]:
    if start > time.min:
        yield f"after {clock(start)}"
    if end < time.max:
        yield f"before {clock(end)}"


def when(days: Days, hours: Hours | None) -> str:
    if days.first == days.last:
        words = f"on {days.first:%A}, {month_and_day(days.first)}"
    elif (days.last - days.first).days > _WEEKS_AHEAD_DAYS:
        words = f"as soon as possible from {month_and_day(days.first)}"
    else:
        words = f"between {month_and_day(days.first)} and {month_and_day(days.last)}"
    if len(days.but_not) > _MOST_EXCEPTED:
        words += (
            f", on a {' or '.join(n for at, n in enumerate(day_name) if at not in days.but_not)}"
        )
    elif days.but_not:
        words += f", but not {' or '.join(day_name[day] for day in sorted(days.but_not))}"
    if not hours:
        return words
    if hours.at:
        return f"{words}, at {clock(hours.at)}"
    return ", ".join([words, *_bounds(hours.start, hours.end)])


def spoken(value: object) -> str:
    match value:
        case date():
            return f"{month_and_day(value)}, {value.year}"
        case tuple():
            return " ".join(value)
        case bool():
            return "yes" if value else "no"
        case str() if value.isdigit():
            return " ".join(value)
    return str(value)
