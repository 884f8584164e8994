"""The days that some words name."""

import calendar
import contextlib
import itertools
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import date, timedelta

from dateutil.relativedelta import MO, TH, relativedelta

from clinicline.daemon.lang.en.birth_dates import MONTH, MONTHS

_WEEKDAYS = [name.lower() for name in calendar.day_name]
_DAY = rf"(?P<weekday>{'|'.join(_WEEKDAYS)}|tues|weds|thurs?|fri)(?P<plural>'?s)?"
_NAMED = rf"(?:{_DAY} (?:morning |afternoon )?(?:, )?)?"
_DAY_OF = rf"{_DAY} (?:morning |afternoon )?(?:, |of |in )?(?:the )?"
_YEAR = r"(?: ,)?(?: (?P<year>20 ?[2-9]\d)\b(?! ?[ap]m))?"
_NOT_A_DATE = (
    # "The second one" is a choice, but "the second, one thirty" is a day and a time.
    r"(?! 1\b(?!:| (?:pm|oclock|\d\d)))"
    r"(?! (?:available|opening|appointment|thing|time|slot|week|name|visit|option|dose|thought))"
    r"(?! half(?! past))"
)
_COUNT = (
    r"(?:(?P<fewest>\d{1,2}) (?:to|or) )?(?P<count>\d{1,2}|(?:a )?couple(?: of)?|(?:a )?few|a) "
    r"(?P<unit>day|week|fortnight|month|year)s?"
)
_UNIT_DAYS = {"day": 1, "week": 7, "fortnight": 14, "month": 30, "year": 365}
_SOON_DAYS = 60
_AROUND = timedelta(14)
_FARTHEST = timedelta(10 * 365)
_PART_WORDS: dict[str, tuple[str, ...]] = {
    "early": ("early", "beginning", "start"),
    "mid": ("mid", "middle"),
    "late": ("late", "later", "end"),
    "front": ("1th half",),
    "back": ("2th half", "last half", "latter half"),
}
_PART_OF_WEEK = {"early": (0, 2), "mid": (1, 3), "late": (3, 6), "front": (0, 2), "back": (2, 6)}
_PART_OF_MONTH = {
    "early": (1, 10),
    "mid": (11, 20),
    "late": (21, 31),
    "front": (1, 15),
    "back": (16, 31),
}
_IN_MONTH = rf"(?:in|of) (?:(?P<month>{MONTH})|(?P<which>this|next|the) month)"
_PART = rf"(?P<part>{'|'.join(itertools.chain(*_PART_WORDS.values()))})(?: of| in)? "
_HOLIDAYS = {
    "new year'?s eve": relativedelta(month=12, day=31),
    "new year(?:'?s)?": relativedelta(month=1, day=1),
    "memorial day": relativedelta(month=5, day=31, weekday=MO(-1)),
    "labou?r day": relativedelta(month=9, day=1, weekday=MO),
    "thanksgiving": relativedelta(month=11, day=1, weekday=TH(4)),
    "christmas eve": relativedelta(month=12, day=24),
    "christmas": relativedelta(month=12, day=25),
}
_ALL_WEEK = frozenset(range(7))
_WEEKEND = frozenset({5, 6})


@dataclass(frozen=True)
class Days:
    first: date
    last: date
    but_not: frozenset[int] = frozenset()  # weekdays

    def __contains__(self, day: date) -> bool:
        return self.first <= day <= self.last and day.weekday() not in self.but_not

    def only_on(self, weekdays: Collection[int]) -> "Days | None":
        """It then begins and ends on one of them. None if it has none."""
        every = (self.first + timedelta(n) for n in range((self.last - self.first).days + 1))
        if not (kept := [day for day in every if day.weekday() in weekdays]):
            return None
        if len(kept) == 1:
            return Days(kept[0], kept[0])
        return Days(kept[0], kept[-1], _ALL_WEEK - {*weekdays})


@dataclass(frozen=True)
class DayMention:
    days: Days
    start: int
    end: int
    # If the words name only days of the week, as "Tuesday" and "weekends" do.
    weekdays: frozenset[int] = frozenset()


Parts = dict[str, str]


def _one(day: date) -> Days:
    return Days(day, day)


def _monday(day: date, weeks: int = 0) -> date:
    return day + timedelta(7 * weeks - day.weekday())


def _weekday(parts: Parts) -> int:
    return next(at for at, name in enumerate(_WEEKDAYS) if name[:3] == parts["weekday"][:3])


def _month_after(day: date, months: int) -> date:
    year, month = divmod(12 * day.year + day.month - 1 + months, 12)
    return date(year, month + 1, 1)


def _calendar_day(parts: Parts, today: date, near: date) -> Days:
    """The next such date. Raises ValueError if there is none, as with February 30th."""
    month = parts.get("month", "")
    day = int(parts["day"])
    number = MONTHS.get(month) or int(month or 0)
    if year := parts.get("year", "").replace(" ", ""):
        century = 2000 if len(year) == 2 else 0
        return _one(date(century + int(year), number, day))
    soonest = 1 if parts.get("which") == "next" else 0
    if not (number or parts.get("which")):
        # While April is under discussion, "the 14th" is in April.
        today = max(today, near - _AROUND)
    for ahead in range(soonest, 13):
        first = _month_after(today, ahead)
        with contextlib.suppress(ValueError):
            if number in (0, first.month) and first.replace(day=day) >= today:
                return _one(first.replace(day=day))
    raise ValueError


def _every(weekdays: Collection[int], today: date) -> Days:
    return soon(today).only_on(weekdays) or soon(today)


def _kind_of_day(parts: Parts, today: date, _: date) -> Days:
    """As in "weekdays", or "next weekend"."""
    weekdays = _WEEKEND if parts["kind"] == "end" else _ALL_WEEK - _WEEKEND
    if "which" not in parts:
        return _every(weekdays, today)
    monday = _monday(today, int(parts["which"] == "next"))
    return Days(max(today, monday + timedelta(min(weekdays))), monday + timedelta(max(weekdays)))


def _in_week(parts: Parts, today: date, near: date) -> Days:
    which = parts.get("which", "")
    weekday = _weekday(parts)
    if parts.get("plural") == "s" and not which:
        return _every({weekday}, today)
    if "next" in which or "following" in which:
        start = near if "following" in which else today
        weeks = 2 if "after" in which else 1
        return _one(_monday(start, weeks) + timedelta(weekday))
    if not which and near != today and (day := _monday(near) + timedelta(weekday)) > today:
        return _one(day)
    days_ahead = (weekday - today.weekday()) % 7
    if days_ahead == 0 and which != "this":
        days_ahead = 7
    return _one(today + timedelta(days_ahead))


def _length(parts: Parts) -> timedelta:
    words = parts.get("count", "a")
    if words.isdigit():
        count = int(words)
    elif "few" in words:
        count = 3
    else:
        count = 2 if "couple" in words else 1
    return timedelta(count * _UNIT_DAYS[parts["unit"]])


def _ahead(parts: Parts, today: date, _: date) -> Days:
    start = today + timedelta(1) if parts.get("start") == "tomorrow" else today
    if parts.get("weekday"):
        start += timedelta((_weekday(parts) - today.weekday()) % 7)
    day = start + _length(parts)
    if "fewest" in parts:
        return Days(min(day, start + _length(parts | {"count": parts["fewest"]})), day)
    exact = parts.get("weekday") or parts.get("start", "now") != "now" or parts["unit"] == "day"
    return _one(day) if exact else Days(day, day + timedelta(6))


def _part(parts: Parts) -> str:
    """A key of _PART_WORDS, or empty."""
    word = parts.get("part", "")
    return next((name for name, words in _PART_WORDS.items() if word in words), "")


def _week(parts: Parts, today: date, near: date) -> Days:
    which = parts["which"]
    start = near if which in ("following", "that", "after", "later") else today
    monday = _monday(start, {"this": 0, "the": 0, "that": 0, "after next": 2}.get(which, 1))
    first, last = _PART_OF_WEEK.get(_part(parts), (0, 6))
    return Days(max(today, monday + timedelta(first)), max(today, monday + timedelta(last)))


def _month(parts: Parts, today: date, _: date) -> Days:
    named = MONTHS.get(parts.get("month", ""))
    ahead = (named - today.month) % 12 if named else int(parts["which"] == "next")
    first = _month_after(today, ahead)
    following = _month_after(today, ahead + 1)
    start, stop = _PART_OF_MONTH.get(_part(parts), (1, 31))
    last = min(following - timedelta(1), first + timedelta(stop - 1))
    return Days(max(today, first.replace(day=start)), max(today, last))


def _in_month(parts: Parts, today: date, near: date) -> Days:
    """As in "the first Monday in April"."""
    last = _month(parts, today, near).last
    days = [last.replace(day=day) for day in range(1, last.day + 1)]
    days = [day for day in days if day.weekday() == _weekday(parts)]
    return _one(days[-1 if parts["nth"] == "last" else int(parts["nth"][0]) - 1])


def _week_of_month(parts: Parts, today: date, near: date) -> Days:
    """A week belongs to the month of its Wednesday. A full one has all five working days in it."""
    last = _month(parts, today, near).last
    outermost = "friday" if parts["nth"] == "last" else "monday"
    weekday = outermost if "full" in parts else "wednesday"
    monday = _monday(_in_month(parts | {"weekday": weekday}, today, near).first)
    start = last.replace(day=1) if parts["nth"] == "1th" and "full" not in parts else monday
    end = last if parts["nth"] == "last" and "full" not in parts else monday + timedelta(6)
    return Days(start, end)


def _end_of_month(parts: Parts, today: date, near: date) -> Days:
    """As in "the last three days of March", and "the first two weeks"."""
    last = _month(parts, today, near).last
    first = last.replace(day=1)
    rest = _length(parts) - timedelta(1)
    start, end = (last - rest, last) if parts["nth"] == "last" else (first, first + rest)
    return Days(start, end)


def _coming(read: Callable[[Parts, date, date], Days]) -> Callable[[Parts, date, date], Days]:
    """Once it has passed, "the first week of the month" is next month's."""

    def coming(parts: Parts, today: date, near: date) -> Days:
        days = read(parts, today, near)
        if days.last < today:
            days = read(parts, _month_after(today, 1), near)
        return Days(max(today, days.first), days.last)

    return coming


def _holiday(parts: Parts, today: date, _: date) -> Days:
    rule = next(rule for name, rule in _HOLIDAYS.items() if re.fullmatch(name, parts["holiday"]))
    days = (date(year, 1, 1) + rule for year in (today.year, today.year + 1))
    return _one(next(day for day in days if day >= today))


def _after(days: int) -> Callable[[Parts, date, date], Days]:
    return lambda _, today, __: _one(today + timedelta(days))


def soon(today: date) -> Days:
    return Days(today, today + timedelta(_SOON_DAYS))


# The first that fits a stretch of words takes it.
_FORMS: list[tuple[str, Callable[[Parts, date, date], Days]]] = [
    (rf"(?:the )?(?P<nth>[1-4]th|last) {_DAY} {_IN_MONTH}", _coming(_in_month)),
    (rf"(?:the )?(?P<nth>[1-4]th|last) (?P<full>full )?week {_IN_MONTH}", _coming(_week_of_month)),
    (rf"(?:the )?(?P<nth>1th|last) {_COUNT} {_IN_MONTH}", _coming(_end_of_month)),
    (rf"(?:the )?next {_COUNT}", lambda parts, today, _: Days(today, today + _length(parts))),
    (r"(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)", _calendar_day),
    (r"(?P<month>\d\d?)/(?P<day>\d\d?)(?:/(?P<year>\d{4}|\d\d))?", _calendar_day),
    (
        rf"{_NAMED}(?:the )?(?P<day>\d\d?)(?:th (?:day )?(?:of )?| of )(?P<month>{MONTH}){_YEAR}",
        _calendar_day,
    ),
    (rf"{_NAMED}(?P<month>{MONTH}) (?:the )?(?P<day>\d\d?)(?:th)?(?!:){_YEAR}", _calendar_day),
    (rf"{_NAMED}(?P<day>\d\d?) (?!may)(?P<month>{MONTH}){_YEAR}", _calendar_day),
    (
        rf"{_NAMED}(?:the )?(?P<day>\d\d?)(?:th)? (?:of )?(?P<which>this|next|the) month",
        _calendar_day,
    ),
    (rf"{_NAMED}(?:the|on) (?P<day>\d\d?)th{_NOT_A_DATE}", _calendar_day),
    (rf"{_DAY} (?:, )?(?:the )?(?P<day>\d\d?)th{_NOT_A_DATE}", _calendar_day),
    (rf"{_DAY} (?:, )?the (?P<day>\d\d?)", _calendar_day),
    (rf"(?P<day>[3-9]|[123]\d)th{_NOT_A_DATE}", _calendar_day),
    (r"day after tomorrow", _after(2)),
    (rf"{_COUNT} (?:from |on )?(?:this )?(?:{_DAY}|(?P<start>today|tomorrow|now))", _ahead),
    (rf"(?P<unit>week|fortnight) from (?:this )?(?:{_DAY}|(?P<start>today|tomorrow|now))", _ahead),
    (rf"in (?:about )?{_COUNT}", _ahead),
    (
        rf"{_DAY_OF}(?:week )?(?P<which>after next)",
        _in_week,
    ),
    (
        rf"{_DAY_OF}(?P<which>this|next|following) week",
        _in_week,
    ),
    (rf"(?P<which>this|next|following) week(?:'s)? (?:, )?(?:on |maybe |say )?{_DAY}", _in_week),
    (rf"(?:(?P<which>this coming|this|next|coming|following) )?{_DAY}", _in_week),
    (r"tomorrow", _after(1)),
    (
        r"today|tonight|this(?= (?:morning|afternoon|evening))",
        _after(0),
    ),
    (r"week (?P<which>after next)", _week),
    (
        r"this week or (?:the )?next(?: week)?",
        lambda _, today, __: Days(today, _monday(today, 2) - timedelta(1)),
    ),
    (rf"(?P<holiday>{'|'.join(_HOLIDAYS)})(?: day)?", _holiday),
    (
        # In "next week after 3" and "a week after Monday", the word belongs to what follows.
        r"(?<!next )(?<!this )(?:[a1] )?week "
        r"(?P<which>after(?! (?:\d|noon|lunch|work|school))|later)"
        r"(?: that)?"
        r"(?! (?:the |this )?\w*(?:day|\dth))",
        _week,
    ),
    (r"(?:(?P<which>this|next) )?week(?P<kind>end|day)s?", _kind_of_day),
    (rf"(?:{_PART})?(?P<which>this|next|following|that(?! week of)) week", _week),
    (rf"{_PART}(?P<which>the) week", _week),
    (r"(?:rest of|within) (?P<which>the) week", _week),
    (r"mid ?week", lambda _, today, __: _every({1, 2, 3}, today)),
    (rf"(?:{_PART})?(?:(?P<which>this|next|the) month|(?P<month>(?!may\b){MONTH}))", _month),
    (rf"(?:{_PART}|in |^(?=may$))(?P<month>may)", _month),
    (rf"(?!(?:1|a) day(?! out| later)){_COUNT}(?!s? of)(?: out| later| time)?", _ahead),
    (
        r"as (?:soon|quick|quickly|fast) as|asap|soonest|earliest|whenever|any ?(?:day|time)"
        r"|right away|straight away"
        r"|(?:1th|next) (?:available|opening|free)|sooner|soon",
        lambda _, today, __: soon(today),
    ),
]
_COMPILED = [(re.compile(rf"(?<![\w:/])(?:{form})\b"), read) for form, read in _FORMS]


def _weekdays_named(parts: Parts, days: Days) -> frozenset[int]:
    if "kind" in parts:
        return _ALL_WEEK - days.but_not if "which" not in parts else frozenset()
    is_bare = parts.keys() <= {"weekday", "plural"} and "weekday" in parts
    return frozenset({_weekday(parts)}) if is_bare else frozenset()


def day_mentions(text: str, today: date, near: date | None = None) -> list[DayMention]:
    """In `with_digits` text. A bare weekday lies in the week of `near`, the day on offer."""
    mentions = []
    free = text
    for pattern, read in _COMPILED:
        for found in pattern.finditer(free):
            start, end = found.span()
            free = free[:start] + "#" * (end - start) + free[end:]
            parts = {name: value for name, value in found.groupdict().items() if value}
            with contextlib.suppress(ValueError, OverflowError):
                days = read(parts, today, near or today)
                if abs(days.last - today) < _FARTHEST:
                    mentions.append(DayMention(days, start, end, _weekdays_named(parts, days)))
    return sorted(mentions, key=lambda mention: mention.start)


def without(text: str, mentions: list[DayMention]) -> str:
    """A day's words may hold a time of day, which stays."""
    for mention in reversed(mentions):
        kept = re.findall(r"morning|afternoon|tonight", text[mention.start : mention.end])
        text = f"{text[: mention.start]}# {' '.join(kept)}{text[mention.end :]}"
    return " ".join(text.split())
