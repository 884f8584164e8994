"""When a patient may next be rung. No I/O."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from clinicline.daemon.care.pickup_stats import Tally, part_of_day
from clinicline.daemon.settings.hours import ClinicSettings
from clinicline.daemon.settings.schema import Settings
from clinicline.daemon.store.queries import Row

WEEK = timedelta(7)
_STEP_MINUTES = 15
_LOOKS_AHEAD = timedelta(22)
_BETWEEN_CALLS = timedelta(minutes=1)


def places(settings: Settings, timezone: str) -> tuple[ClinicSettings, ClinicSettings]:
    """The calling hours hold by the clinic's clock, so that a nurse is there, and by theirs."""
    ours = settings.clinic.model_copy(update={"hours": settings.care.hours})
    return ours, ours.model_copy(update={"timezone": timezone or ours.timezone})


def is_under_the_caps(
    moment: datetime, placed: Sequence[datetime], theirs: ClinicSettings, settings: Settings
) -> bool:
    day = theirs.local_time(moment).date()
    today = sum(theirs.local_time(at).date() == day for at in placed)
    this_week = sum(at > moment - WEEK for at in placed)
    is_rested = all(moment - at >= _BETWEEN_CALLS for at in placed)
    return (
        is_rested and today < settings.care.calls_a_day and this_week < settings.care.calls_a_week
    )


def _moments(start: datetime, until: datetime) -> Iterator[datetime]:
    moment = start
    while moment < until:
        yield moment
        on_the_step = moment.replace(second=0, microsecond=0)
        moment = on_the_step + timedelta(minutes=_STEP_MINUTES - moment.minute % _STEP_MINUTES)


def next_moment(
    start: datetime,
    until: datetime | None,
    recent: Sequence[Row],
    timezone: str,
    habits: Sequence[Tally],
    settings: Settings,
) -> datetime | None:
    """The first that is allowed, or within a day of it the first in their best part of the day."""
    ours, theirs = places(settings, timezone)
    placed = [datetime.fromisoformat(call["placed_at"]) for call in recent]
    chances = {tally.name: tally.chance for tally in habits}
    best = None
    soonest: datetime | None = None
    for moment in _moments(start, until or start + _LOOKS_AHEAD):
        if soonest and moment - soonest >= timedelta(1):
            break
        if (
            ours.is_open(moment)
            and theirs.is_open(moment)
            and is_under_the_caps(moment, placed, theirs, settings)
        ):
            chance = chances.get(part_of_day(theirs.local_time(moment)), 0)
            soonest = soonest or moment
            best = (chance, moment) if not best or chance > best[0] else best
            if chance == max(chances.values(), default=0):
                break
    return best[1] if best else None
