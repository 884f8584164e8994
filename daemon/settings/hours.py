"""The clinic: where it is, when it is open, and whose insurance it takes."""

import datetime
import re
from collections.abc import Iterator, Sequence
from typing import Annotated, Literal, Self, get_args
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from clinicline.config import Section
from clinicline.daemon.settings.closures import Closure
from clinicline.daemon.settings.spoken import SpokenAddress, SpokenName
from clinicline.daemon.settings.time_spans import read_spans

Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
_DAYS: tuple[str, ...] = get_args(Day)
WHOLE_DAY = range(24 * 60)
_DAY_GROUPS = {
    r"week ?days?": "mon-fri",
    r"week ?ends?": "sat-sun",
    r"daily|every ?day": "mon-sun",
}


def _day_number(name: str, key: str) -> int:
    found = re.fullmatch(rf"({'|'.join(_DAYS)})[a-z]*\.?", name)
    if not found:
        raise ValueError(f'{key!r} is not a day. Write it like mon, mon-fri or "mon, wed"')
    return _DAYS.index(found[1])


def _days_named(key: str) -> Iterator[str]:
    text = key.lower()
    for group, days in _DAY_GROUPS.items():
        text = re.sub(group, days, text)
    text = re.sub(r"[ _]*(?:[-\u2010-\u2015]|to|through|thru)[ _]*", "-", text).strip()
    for part in re.split(r"(?:[ _,;/&+]|and)+", text):
        start, _, end = part.partition("-")
        first = _day_number(start, key)
        last = _day_number(end or start, key)
        for ahead in range((last - first) % 7 + 1):
            yield _DAYS[(first + ahead) % 7]


def _by_day(week: object) -> object:
    """A key may name several days, and a day's spans may be a list."""
    if not isinstance(week, dict):
        raise ValueError('give the hours by day, like { mon-fri = "8am-5pm" }')
    days: dict[str, object] = {}
    for key, hours in week.items():
        for day in _days_named(str(key)):
            if day in days:
                raise ValueError(f"{day} is given twice. Put all of its hours in one place")
            days[day] = ", ".join(map(str, hours)) if isinstance(hours, list) else hours
    return days


def _checked_hours(text: str) -> str:
    read_spans(text)
    return text


def _checked_name(name: str) -> str:
    if not re.search(r"\w", name):
        raise ValueError('empty, and the greeting says it. Write it like "Maple Street Clinic"')
    return name


def _checked_zone(name: str) -> str:
    try:
        if name:
            ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f'{name!r} is not a time zone. Write it like "America/Chicago"') from None
    return name


Zone = Annotated[str, AfterValidator(_checked_zone)]
Week = Annotated[
    dict[Day, Annotated[str, AfterValidator(_checked_hours)]], BeforeValidator(_by_day)
]


def spans_on_weekday(week: Week, weekday: int) -> tuple[range, ...]:
    """In minutes from midnight. Monday is 0."""
    return read_spans(week.get(get_args(Day)[weekday], ""))


def spans_on(week: Week, day: datetime.date) -> tuple[range, ...]:
    return spans_on_weekday(week, day.weekday())


def overlap(spans: Sequence[range], others: Sequence[range]) -> tuple[range, ...]:
    shared = (range(max(a.start, b.start), min(a.stop, b.stop)) for a in spans for b in others)
    return tuple(filter(None, shared))


class ClinicSettings(Section):
    name: Annotated[str, Field(max_length=100), AfterValidator(_checked_name)] = "the clinic"
    """The name that the assistant says in its greeting."""
    timezone: Zone = ""
    """The clinic's time zone, like `"America/Chicago"`. If empty, the machine's own is used."""
    hours: Week = Field(default_factory=dict)
    """The opening hours, like `{ mon-thu = "8am-5pm", fri = "8:00-12:00, 13:00-17:00" }`. If empty,
    the clinic is always open."""
    holidays: tuple[datetime.date, ...] = ()
    """The days on which the clinic is closed, like `[2027-01-01, 2027-07-05]`."""
    closures: tuple[Closure, ...] = Field(default=(), max_length=100)
    """More closed days, whose name callers are told. A US holiday needs no date, and comes every
    year: `["Thanksgiving", { name = "staff training", first = 2027-08-02, last = 2027-08-03 }]`."""
    address: SpokenAddress = ""
    """The address as callers should hear it, like `"240 Maple Street in Fairbrook"`."""
    insurers: tuple[SpokenName, ...] = Field(default=(), max_length=200)
    """The insurers and plans that the clinic accepts, like `["Medicare", "Aetna"]`."""
    insurers_not_accepted: tuple[SpokenName, ...] = Field(default=(), max_length=200)
    """Those that it does not accept, like `["Medicare Advantage"]`. A caller who names one that is
    on neither list is told that staff can check."""

    @model_validator(mode="after")
    def _insurers_are_on_one_list(self) -> Self:
        refused = {name.casefold() for name in self.insurers_not_accepted}
        for name in self.insurers:
            if name.casefold() in refused:
                raise ValueError(f"{name} is in insurers and insurers_not_accepted. Remove one")
        return self

    def closure_on(self, day: datetime.date) -> Closure | None:
        return next((closure for closure in self.closures if closure.covers(day)), None)

    def is_closed_on(self, day: datetime.date) -> bool:
        """For a holiday or a closure, whatever its usual hours on that weekday."""
        return day in self.holidays or self.closure_on(day) is not None

    def open_spans(self, day: datetime.date) -> tuple[range, ...]:
        """With no hours at all, it is always open, apart from holidays and closures."""
        if self.is_closed_on(day):
            return ()
        return spans_on(self.hours, day) if self.hours else (WHOLE_DAY,)

    def local_time(self, moment: datetime.datetime | None = None) -> datetime.datetime:
        """What the clinic's clock shows. A moment with no zone is taken as that already."""
        moment = moment or datetime.datetime.now(datetime.UTC)
        zone = ZoneInfo(self.timezone) if self.timezone else None
        return moment.astimezone(zone).replace(tzinfo=None) if moment.tzinfo else moment

    def instant(self, local: datetime.datetime) -> datetime.datetime:
        """In UTC, when the clinic's clock shows that."""
        zone = ZoneInfo(self.timezone) if self.timezone else None
        return local.replace(tzinfo=zone).astimezone(datetime.UTC)

    def is_open(self, moment: datetime.datetime) -> bool:
        local = self.local_time(moment)
        return any(60 * local.hour + local.minute in s for s in self.open_spans(local.date()))


def next_open(moment: datetime.datetime, *places: ClinicSettings) -> datetime.datetime | None:
    """The first moment from this one, within two weeks, at which all of them are open."""
    zone = ZoneInfo(places[0].timezone) if places[0].timezone else None
    today = places[0].local_time(moment).date()
    openings = (
        datetime.datetime.combine(day, datetime.time(*divmod(minute, 60)), zone)
        for day in (today + datetime.timedelta(days) for days in range(15))
        for minute in sorted({0, *(s.start for p in places for s in spans_on(p.hours, day))})
    )
    later = (at for opening in openings if (at := opening.astimezone(datetime.UTC)) > moment)
    return next((at for at in (moment, *later) if all(p.is_open(at) for p in places)), None)
