"""Stored values, as they are spoken."""

from calendar import day_name
from datetime import date, time

from clinicline.daemon.lang.en.dates import Days
from clinicline.daemon.lang.en.times import Hours
from clinicline.daemon.practice.interface import Slot
from clinicline.daemon.settings.content.schedule import Schedule

_SUFFIXES = {1: "st", 2: "nd", 3: "rd", 21: "st", 22: "nd", 23: "rd", 31: "st"}
_NOON = time(12)
_WEEKS_AHEAD_DAYS = 31


def month_and_day(day: date) -> str:
    return f"{day:%B} {day.day}{_SUFFIXES.get(day.day, 'th')}"


def clock(moment: time) -> str:
    minutes = f":{moment:%M}" if moment.minute else ""
    return f"{moment.hour % 12 or 12}{minutes} {'AM' if moment < _NOON else 'PM'}"


def visit(slot: Slot, schedule: Schedule) -> str:
    day = f"{slot.start:%A}, {month_and_day(slot.start)}"
    return f"{day}, at {clock(slot.start.time())} with {schedule.name_of(slot.provider)}"


def when(days: Days, hours: Hours | None) -> str:
    if days.first == days.last:
        words = f"on {days.first:%A}, {month_and_day(days.first)}"
    elif (days.last - days.first).days > _WEEKS_AHEAD_DAYS:
        words = f"as soon as possible from {month_and_day(days.first)}"
    else:
        words = f"between {month_and_day(days.first)} and {month_and_day(days.last)}"
    if days.but_not:
        words += f", but not {' or '.join(day_name[day] for day in sorted(days.but_not))}"
    if not hours:
        return words
    if hours.at:
        return f"{words}, at {clock(hours.at)}"
    limits = []
    if hours.start > time.min:
        limits.append(f"after {clock(hours.start)}")
    if hours.end < time.max:
        limits.append(f"before {clock(hours.end)}")
    return ", ".join([words, *limits])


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
