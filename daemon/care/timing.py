"""When a patient may next be rung, given the calling hours and the caps on calls. No I/O."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from clinicline.daemon.care.pickup_stats import Tally, part_of_day
from clinicline.daemon.settings.hours import ClinicSettings
from clinicline.daemon.settings.schema import Settings
from clinicline.daemon.store.queries import Row

WEEK = timedelta(days=7)
TOO_LATE_TO_REMIND = timedelta(hours=2)  # before the visit
_STEP_MINUTES = 15
_LOOK_AHEAD = timedelta(days=22)
_BETWEEN_CALLS = timedelta(minutes=1)


def calling_hours(settings: Settings, timezone: str = "") -> ClinicSettings:
    """`care.hours` as a calendar, in that time zone or else in the clinic's."""
    timezone = timezone or settings.clinic.timezone
    return settings.clinic.model_copy(update={"hours": settings.care.hours, "timezone": timezone})


def _is_under_the_caps(
    moment: datetime, placed: Sequence[datetime], theirs: ClinicSettings, settings: Settings
) -> bool:
    if any(moment - at < _BETWEEN_CALLS for at in placed):
        return False
    day = theirs.local_time(moment).date()
    that_day = sum(theirs.local_time(at).date() == day for at in placed)
    that_week = sum(at > moment - WEEK for at in placed)
    return that_day < settings.care.calls_a_day and that_week < settings.care.calls_a_week


def _candidate_times(start: datetime, until: datetime) -> Iterator[datetime]:
    """`start`, and then each quarter of an hour."""
    moment = start
    while moment < until:
        yield moment
        on_the_minute = moment.replace(second=0, microsecond=0)
        moment = on_the_minute + timedelta(minutes=_STEP_MINUTES - moment.minute % _STEP_MINUTES)


def next_call_time(
    start: datetime,
    deadline: datetime | None,
    recent: Sequence[Row],
    timezone: str,
    best_times: Sequence[Tally],
    settings: Settings,
) -> datetime | None:
    """The first allowed time, or one within a day of it at which they are likelier to pick up.

    The calling hours apply by the patient's clock, and by the clinic's so that a nurse is there.
    """
    ours = calling_hours(settings)
    theirs = calling_hours(settings, timezone)
    placed = [datetime.fromisoformat(call["placed_at"]) for call in recent]
    chances = {tally.name: tally.chance for tally in best_times}
    soonest: datetime | None = None
    best: datetime | None = None
    best_chance = 0.0
    for moment in _candidate_times(start, deadline or start + _LOOK_AHEAD):
        if soonest and moment - soonest >= timedelta(days=1):
            break
        is_open = ours.is_open(moment) and theirs.is_open(moment)
        if not (is_open and _is_under_the_caps(moment, placed, theirs, settings)):
            continue
        soonest = soonest or moment
        chance = chances.get(part_of_day(theirs.local_time(moment)), 0)
        if not best or chance > best_chance:
            best = moment
            best_chance = chance
        if chance == max(chances.values(), default=0):
            break
    return best
