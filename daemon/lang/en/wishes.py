"""When a caller can and cannot come, from the phrases that the turn encoder has tagged."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta

from clinicline.daemon.lang.en.birth_dates import MONTH
from clinicline.daemon.lang.en.dates import DayMention, Days, day_mentions, soon, without
from clinicline.daemon.lang.en.normalise import with_digits
from clinicline.daemon.lang.en.times import Hours, clock_spans, hours_in

_DAY = timedelta(1)
_WEEK = timedelta(7)
_THROUGH = re.compile(r" (?:through|thru|to|until|till) (?:the )?")
_LEAD_IN = re.compile(
    r"\b(?:(?P<from>on or after|from|starting(?: on)?)|(?P<after>after|past)|(?P<before>before)"
    r"|(?P<by>by|until|till|through|no later than|between now and)"
    r"|(?P<week>week (?:of|commencing|beginning|starting))"
    r"|(?P<within>within|inside(?: of)?|for)) (?:the )?$"
)
_FOLLOWING = re.compile(
    r" (?:(?P<from>or later|or after|onwards?|at the earliest)"
    r"|(?P<by>or earlier|or before|or sooner|at the latest))(?= ,|$| \.)"
)
# "April 13th or 14th", and "the 13th or 14th of April".
_OR = r"(?:,|or|and|to|through)"
_SHARED_MONTH = re.compile(
    rf"\b(?P<month>{MONTH}) (?:the )?\d\d?(?:th)? {_OR} (?=(?:the )?\d\d?th(?! (?:of )?{MONTH}))"
)
_MONTH_AFTER = re.compile(rf"\b\d\d?th(?= {_OR} (?:the )?\d\d?th of (?P<month>{MONTH}))")
_A_LENGTH = re.compile(r"(?:\d+|a|(?:a )?(?:couple(?: of)?|few)) (?:day|week|fortnight|month)s?")


@dataclass(frozen=True)
class When:
    days: Days | None = None
    hours: Hours | None = None
    # If it names only days of the week, which may be those of any week.
    weekdays: frozenset[int] = frozenset()


def whole_phrase(text: str, start: int, end: int, today: date) -> str:
    """Those characters, as `with_digits` words. A date or time that they cut is taken whole."""
    words = with_digits(text)
    first = len(with_digits(text[:start]))
    last = len(with_digits(text[:end]))
    wholes = [(mention.start, mention.end) for mention in day_mentions(words, today)]
    wholes += [*clock_spans(words), *(word.span() for word in re.finditer(r"\S+", words))]
    cut = [(a, b) for a, b in wholes if a < last and first < b]
    return words[min(a for a, _ in cut) : max(b for _, b in cut)] if cut else ""


def _bounded(mention: DayMention, text: str, today: date) -> DayMention:
    """As in "after the 15th", "by Friday" and "the week of April 5th"."""
    days = mention.days
    found = _LEAD_IN.search(text[: mention.start]) or _FOLLOWING.match(text, mention.end)
    match found and found.lastgroup:
        case "from":
            days = soon(days.first)
        case "after":
            days = soon(days.last + _DAY)
        case "before" if text.startswith("end ", mention.start):
            days = Days(today, days.last)
        case "before":
            days = Days(today, max(today, days.first - _DAY))
        case "by":
            days = Days(today, days.last)
        case "week":
            monday = days.first - days.first.weekday() * _DAY
            days = Days(max(today, monday), monday + _WEEK - _DAY)
        case "within" if _A_LENGTH.fullmatch(text, mention.start, mention.end):
            days = Days(today, days.first)
        case _:
            return mention
    return DayMention(days, mention.start, mention.end)


def _with_ranges(mentions: list[DayMention], text: str) -> list[DayMention]:
    """As in "Monday through Wednesday", and "between the 8th and the 12th"."""
    joined: list[DayMention] = []
    for mention in mentions:
        gap = text[joined[-1].end : mention.start] if joined else ""
        is_between = gap.startswith(" and ") and "between" in text[: joined[-1].start]
        if not (_THROUGH.fullmatch(gap) or is_between):
            joined.append(mention)
            continue
        first = joined.pop()
        last = mention.days.last
        days = Days(first.days.first, last if last >= first.days.first else last + _WEEK)
        weekdays: frozenset[int] = frozenset()
        if first.weekdays and mention.weekdays:
            weekdays = frozenset(range(min(first.weekdays), max(mention.weekdays) + 1))
            days = days if days.last - days.first < _WEEK else replace(days, last=last)
        joined.append(DayMention(days, first.start, mention.end, weekdays))
    return joined


def _combined(mentions: list[DayMention], today: date) -> Days | None:
    """Single days are alternatives, and a longer stretch is what they are to be found in."""
    if any(each.days != soon(today) for each in mentions):
        mentions = [each for each in mentions if each.days != soon(today)]
    if len(mentions) < 2:
        return mentions[0].days if mentions else None
    weekdays = {day for each in mentions for day in each.weekdays}
    dated = [each.days for each in mentions if not each.weekdays]
    if stretches := [days for days in dated if days.first != days.last]:
        within = Days(max(d.first for d in stretches), min(d.last for d in stretches))
        if within.first > within.last:
            within = Days(min(d.first for d in stretches), max(d.last for d in stretches))
        singles = [days for days in dated if days.first == days.last]
        if not singles:
            return within.only_on(weekdays) or within if weekdays else within
        dated = singles
    if not dated:
        every = Days(min(m.days.first for m in mentions), max(m.days.last for m in mentions))
        return every.only_on(weekdays)
    # In "Tuesday or Wednesday next week", Tuesday is in that week too.
    monday = dated[-1].first - dated[-1].first.weekday() * _DAY
    beside = (monday + weekday * _DAY for weekday in weekdays)
    choices = [*(days.first for days in dated), *(d if d >= today else d + _WEEK for d in beside)]
    return Days(min(choices), max(choices)).only_on({day.weekday() for day in choices})


def when_in(phrases: Sequence[str], today: date, near: date | None = None) -> When:
    """All of the `with_digits` phrases together. `near` is the day under discussion."""
    text = _SHARED_MONTH.sub(r"\g<0>\g<month> ", " , ".join(phrases))
    text = _MONTH_AFTER.sub(r"\g<0> of \g<month>", text)
    named = day_mentions(text, today, near)
    mentions = [_bounded(each, text, today) for each in _with_ranges(named, text)]
    only_weekdays = all(each.weekdays for each in mentions)
    weekdays = frozenset(day for each in mentions if only_weekdays for day in each.weekdays)
    return When(_combined(mentions, today), hours_in(without(text, named)), weekdays)


def plain_times_in(text: str, today: date) -> list[str]:
    """The days and clock times that can be nothing else, as "the second one" can."""
    words = with_digits(text)
    days = day_mentions(words, today)
    found = [words[each.start : each.end] for each in days if each.days.first == each.days.last]
    words = without(words, days)
    found += [words[start:end] for start, end in clock_spans(words)]
    return [each for each in found if each not in ("1", "2", "the 1th", "the 2th")]


def supply_in(words: str) -> str:
    """ "A ninety-day supply" is "90 days". Words that give no length of time stay as they are."""
    found = re.search(r"\b(\d+)[ -](day|week|month)", with_digits(words))
    return f"{found[1]} {found[2]}{'' if found[1] == '1' else 's'}" if found else words
