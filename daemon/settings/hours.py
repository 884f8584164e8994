"""When the clinic is open."""

import datetime
import re
from collections.abc import Iterator
from typing import Annotated, Literal, get_args
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field

from clinicline.config import Section
from clinicline.daemon.settings.time_spans import read_spans

Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
_DAYS: tuple[str, ...] = get_args(Day)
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


def spans_on(week: Week, day: datetime.date) -> tuple[range, ...]:
    """In minutes from midnight."""
    return read_spans(week.get(get_args(Day)[day.weekday()], ""))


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
        """With no hours at all, it is always open, apart from holidays."""
        local = self.local_time(moment)
        if local.date() in self.holidays:
            return False
        today = spans_on(self.hours, local.date())
        return not self.hours or any(60 * local.hour + local.minute in span for span in today)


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
