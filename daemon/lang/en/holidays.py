"""The holidays of the United States: what people call them, and when they fall."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta

from dateutil.easter import easter
from dateutil.relativedelta import MO, TH, relativedelta, weekday


@dataclass(frozen=True)
class Holiday:
    name: str
    said: str  # a pattern over lower-case words with no apostrophes
    in_year: Callable[[int], date]

    def next_from(self, today: date) -> date:
        day = self.in_year(today.year)
        return day if day >= today else self.in_year(today.year + 1)


def _on(month: int, day: int) -> Callable[[int], date]:
    return lambda year: date(year, month, day)


def _nth(nth: weekday, month: int, day: int = 1) -> Callable[[int], date]:
    return lambda year: date(year, month, day) + relativedelta(weekday=nth)


_thanksgiving = _nth(TH(4), 11)

# A name comes before any shorter one that it contains.
HOLIDAYS = (
    Holiday("New Year's Eve", r"new years? eve", _on(12, 31)),
    Holiday("New Year's Day", r"new years?(?: day)?", _on(1, 1)),
    Holiday(
        "Martin Luther King Day",
        r"(?:martin luther king|m ?l ?k)(?: jr| junior)?(?: day)?",
        _nth(MO(3), 1),
    ),
    Holiday("Presidents' Day", r"presidents? day", _nth(MO(3), 2)),
    Holiday("Good Friday", r"good friday", lambda year: easter(year) - timedelta(2)),
    Holiday("Easter Monday", r"easter monday", lambda year: easter(year) + timedelta(1)),
    Holiday("Easter", r"easter(?: sunday)?", easter),
    Holiday("Memorial Day", r"memorial day", _nth(MO(-1), 5, 31)),
    Holiday("Juneteenth", r"june ?teenth", _on(6, 19)),
    Holiday(
        "the Fourth of July",
        r"(?:fourth|4th) of july|july (?:the )?(?:fourth|4th|4)|independence day",
        _on(7, 4),
    ),
    Holiday("Labor Day", r"labou?r day", _nth(MO(1), 9)),
    Holiday("Columbus Day", r"(?:columbus|indigenous peoples?) day", _nth(MO(2), 10)),
    Holiday("Halloween", r"halloween", _on(10, 31)),
    Holiday("Veterans Day", r"veterans? day", _on(11, 11)),
    Holiday(
        "the day after Thanksgiving",
        r"(?:day|friday) after thanksgiving|black friday",
        lambda year: _thanksgiving(year) + timedelta(1),
    ),
    Holiday(
        "the day before Thanksgiving",
        r"(?:day|wednesday) before thanksgiving",
        lambda year: _thanksgiving(year) - timedelta(1),
    ),
    Holiday("Thanksgiving", r"thanks ?giving(?: day)?", _thanksgiving),
    Holiday("Christmas Eve", r"(?:christmas|xmas) eve|day before christmas", _on(12, 24)),
    Holiday("the day after Christmas", r"day after christmas|boxing day", _on(12, 26)),
    Holiday("Christmas Day", r"(?:christmas|xmas)(?: day)?", _on(12, 25)),
)


def _plain(text: str) -> str:
    return " ".join(re.findall(r"\w+", re.sub("['\u2019]", "", text.lower())))


def holiday_called(name: str) -> Holiday | None:
    plain = _plain(name).removeprefix("the ")
    return next((each for each in HOLIDAYS if re.fullmatch(each.said, plain)), None)


def holidays_in(text: str) -> list[Holiday]:
    found = []
    rest = _plain(text)
    for holiday in HOLIDAYS:
        rest, count = re.subn(rf"\b(?:{holiday.said})\b", ",", rest)
        if count:
            found.append(holiday)
    return found


def mentions(text: str, name: str) -> bool:
    """Whether the text has a closure's own name in it, such as "Yom Kippur"."""
    return f" {_plain(name).removeprefix('the ')} " in f" {_plain(text)} "
