"""Lists and runs of days, as they are spoken."""

from calendar import day_name
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from itertools import islice
from typing import Protocol

from clinicline.daemon.dialogue.nlg.spoken_forms import month_and_day
from clinicline.daemon.lang.en.dates import Days

_SHORTEST_RANGE = 3


class Say(Protocol):
    """Fills a phrase from the [say] table."""

    def __call__(self, key: str, /, **values: str) -> str: ...


def listed(say: Say, items: Sequence[str]) -> str:
    if len(items) == 1:
        return items[0]
    return say("list_of", most=", ".join(items[:-1]), last=items[-1])


def days_of(days: Days, today: date, most: int) -> list[date]:
    """Those that have not passed."""
    first = max(days.first, today)
    every = (first + timedelta(ahead) for ahead in range((days.last - first).days + 1))
    return list(islice((day for day in every if day in days), most))


def day_and_date(day: date) -> str:
    return f"{day:%A}, {month_and_day(day)}"


def _runs(say: Say, names: dict[int, str]) -> Iterator[str]:
    for first in names:
        if first - 1 in names:
            continue
        last = first
        while last + 1 in names:
            last += 1
        if last - first + 1 >= _SHORTEST_RANGE:
            yield say("range_of", first=names[first], last=names[last])
        else:
            yield from (names[number] for number in range(first, last + 1))


def weekdays(say: Say, numbers: Sequence[int]) -> str:
    """Like "Monday to Wednesday and Friday"."""
    return listed(say, list(_runs(say, {number: day_name[number] for number in numbers})))


def dated(say: Say, days: Sequence[date]) -> str:
    return listed(say, list(_runs(say, {day.toordinal(): day_and_date(day) for day in days})))
