"""The clinic's opening hours and closures, as they are spoken."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta

from clinicline.daemon.dialogue.nlg.spoken_forms import clock
from clinicline.daemon.dialogue.nlg.spoken_lists import Say, dated, day_and_date, listed, weekdays
from clinicline.daemon.lang.en.holidays import Holiday
from clinicline.daemon.settings.closures import Closure
from clinicline.daemon.settings.hours import WHOLE_DAY, ClinicSettings, spans_on_weekday

_NEAR_DAYS = 14
_YEAR_DAYS = 365
_MOST_CLOSURES = 12
_MOST_NEAR_CLOSURES = 3
_LUNCHTIME = range(11 * 60 + 30, 14 * 60)


def _clock(minute: int) -> str:
    return clock(time(minute // 60 % 24, minute % 60))


def _times(say: Say, spans: Sequence[range]) -> str:
    if tuple(spans) == (WHOLE_DAY,):
        return say("all_day")
    return listed(say, [say("range_of", first=_clock(s.start), last=_clock(s.stop)) for s in spans])


def _from(first: date, count: int) -> list[date]:
    return [first + timedelta(ahead) for ahead in range(count)]


def _closure_name(closure: Closure) -> str:
    return closure.holiday.name if closure.holiday else closure.name


def _closed_days(clinic: ClinicSettings, days: Sequence[date]) -> dict[Closure | None, list[date]]:
    """By their closure, which is None for a day in `holidays`."""
    found: dict[Closure | None, list[date]] = {}
    for day in filter(clinic.is_closed_on, days):
        found.setdefault(clinic.closure_on(day), []).append(day)
    return found


def _closed(say: Say, closure: Closure | None, days: Sequence[date]) -> str:
    if closure:
        return say("closed_for", days=dated(say, days), closure=_closure_name(closure))
    return say("closed_on", days=dated(say, days))


def closed_for(say: Say, closure: Closure, today: date) -> str | None:
    """None unless it has dates of its own, which have not passed."""
    if not closure.first or (closure.last or closure.first) < today:
        return None
    length = ((closure.last or closure.first) - closure.first).days + 1
    return _closed(say, closure, _from(closure.first, length))


def _reopening(say: Say, clinic: ClinicSettings, after: datetime) -> Iterator[str]:
    for day in _from(after.date(), _YEAR_DAYS + 2) if clinic.hours else ():
        for span in clinic.open_spans(day):
            if datetime.combine(day, time.min) + timedelta(minutes=span.start) > after:
                if day == after.date():
                    yield say("opens_today", time=_clock(span.start))
                else:
                    yield say("opens_on", day=day_and_date(day), time=_clock(span.start))
                return


def on_day(say: Say, clinic: ClinicSettings, day: date, now: datetime) -> str | None:
    spans = clinic.open_spans(day)
    if not spans:
        closed = _closed(say, clinic.closure_on(day), [day])
        return " ".join([closed, *_reopening(say, clinic, datetime.combine(day, time.max))])
    if not clinic.hours:
        return None
    if day != now.date():
        return say("open_on", days=day_and_date(day), times=_times(say, spans))
    today = say("open_today", times=_times(say, spans))
    if clinic.is_open(now):
        return today
    return " ".join([today, say("closed_now"), *_reopening(say, clinic, now)])


def _grouped(say: Say, spans_by_weekday: dict[int, tuple[range, ...]]) -> Iterator[str]:
    groups: dict[tuple[range, ...], list[int]] = {}
    for number, spans in sorted(spans_by_weekday.items()):
        groups.setdefault(spans, []).append(number)
    closed = groups.pop((), [])
    for spans, numbers in groups.items():
        yield say("open_on", days=weekdays(say, numbers), times=_times(say, spans))
    if closed:
        yield say("closed_on", days=weekdays(say, closed))


def _exceptions(say: Say, clinic: ClinicSettings, days: Sequence[date]) -> list[str]:
    usually_open = [day for day in days if spans_on_weekday(clinic.hours, day.weekday())]
    closures = _closed_days(clinic, usually_open)
    return [_closed(say, *closure) for closure in closures.items()][:_MOST_NEAR_CLOSURES]


def on_days(say: Say, clinic: ClinicSettings, days: Sequence[date]) -> str | None:
    """A week of days at the most, so that a weekday names one of them."""
    if not clinic.hours:
        is_closed = all(map(clinic.is_closed_on, days))
        return say("closed_on", days=dated(say, days)) if is_closed else None
    usual = {day: spans_on_weekday(clinic.hours, day.weekday()) for day in days}
    as_usual = {day.weekday(): usual[day] for day in days if clinic.open_spans(day) == usual[day]}
    return " ".join([*_grouped(say, as_usual), *_exceptions(say, clinic, days)])


def usual_week(say: Say, clinic: ClinicSettings, first: date) -> str | None:
    if not clinic.hours:
        return None
    week = {number: spans_on_weekday(clinic.hours, number) for number in range(7)}
    return " ".join([*_grouped(say, week), *_exceptions(say, clinic, _from(first, _NEAR_DAYS))])


def is_open_over_lunch(clinic: ClinicSettings) -> bool:
    week = list(filter(None, (spans_on_weekday(clinic.hours, number) for number in range(7))))
    has_break = any(len(spans) > 1 for spans in week)
    return not has_break and any(
        spans[0].start <= _LUNCHTIME.start and _LUNCHTIME.stop <= spans[0].stop for spans in week
    )


def _on_holiday(say: Say, clinic: ClinicSettings, holiday: Holiday, today: date) -> str | None:
    day = holiday.next_from(today)
    values = {"holiday": holiday.name, "day": day_and_date(day)}
    spans = clinic.open_spans(day)
    if not spans:
        # A holiday at the weekend is often taken on the Friday or the Monday.
        beside = [day - timedelta(1), day + timedelta(1)]
        also = _exceptions(say, clinic, [each for each in beside if each >= today])
        return " ".join([say("closed_on_holiday", **values), *also])
    # A clinic that lists no closures at all has not said that it works on holidays.
    if not clinic.hours or not (clinic.holidays or clinic.closures):
        return None
    return say("open_on_holiday", times=_times(say, spans), **values)


def on_holidays(
    say: Say, clinic: ClinicSettings, holidays: Sequence[Holiday], today: date
) -> str | None:
    answers = [_on_holiday(say, clinic, holiday, today) for holiday in holidays]
    return " ".join(filter(None, answers)) if all(answers) else None


def coming_closures(say: Say, clinic: ClinicSettings, today: date) -> str | None:
    names = []
    dated_ones = []
    for closure, days in _closed_days(clinic, _from(today, _YEAR_DAYS)).items():
        if closure and closure.holiday:
            names.append(closure.holiday.name)
        else:
            dated_ones.append(_closed(say, closure, days if closure else days[:_MOST_CLOSURES]))
    yearly = [say("closed_on_holidays", holidays=listed(say, names))] if names else []
    return " ".join([*yearly, *dated_ones[:_MOST_NEAR_CLOSURES]]) or None
