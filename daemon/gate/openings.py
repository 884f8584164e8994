"""When the clinic's calendar has room, so that scenarios can be built round it."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta

from clinicline.daemon.gate.scenario import MONDAY
from clinicline.daemon.practice.interface import Patient, Search
from clinicline.daemon.practice.slots import free_slots, providers_for
from clinicline.daemon.settings.snapshot import Snapshot

_LOOKS_AHEAD_DAYS = 56
# A long call must not outlast the opening hours.
_CALL_MINUTES = 15


def days_from(first: date) -> Iterator[date]:
    return (first + timedelta(ahead) for ahead in range(_LOOKS_AHEAD_DAYS))


def times_to_ring(snapshot: Snapshot) -> Iterator[datetime]:
    """One for each day that the clinic is open: 9 o'clock, or else when it opens."""
    usual = 60 * MONDAY.hour
    for day in days_from(MONDAY.date()):
        if spans := snapshot.settings.clinic.open_spans(day):
            is_open = any(usual in span and usual + _CALL_MINUTES in span for span in spans)
            minute = usual if is_open else min(span.start for span in spans)
            yield datetime.combine(day, time(*divmod(minute, 60)))


def who_sees(snapshot: Snapshot, born: date, visit_type: str, *, is_new: bool = False) -> list[str]:
    patient = Patient("", "", "", born, is_new=is_new)
    return providers_for(snapshot.script.schedule, patient, visit_type, MONDAY.date())


def starts_on(
    snapshot: Snapshot, day: date, providers: Sequence[str], visit_type: str, now: datetime
) -> list[datetime]:
    """In an empty calendar."""
    schedule = snapshot.script.schedule
    if (day - now.date()).days > schedule.days_ahead:
        return []
    search = Search("", tuple(providers), visit_type, now, day, day)
    return [slot.start for slot in free_slots(schedule, search, day, (), snapshot.settings.clinic)]
