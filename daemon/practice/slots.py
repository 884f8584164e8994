"""Finds the free appointment slots in a schedule, and the best of them. No I/O."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta

from clinicline.daemon.practice.interface import Patient, Search, Slot
from clinicline.daemon.settings.content.schedule import Provider, Schedule
from clinicline.daemon.settings.hours import ClinicSettings, spans_on

BACK_TO_BACK = timedelta(minutes=15)


def _sees(provider: Provider, patient: Patient, today: date) -> bool:
    welcome = provider.takes_new_patients or not patient.is_new
    return welcome and provider.youngest <= patient.age(today) <= provider.oldest


def providers_for(schedule: Schedule, patient: Patient, visit_type: str, today: date) -> list[str]:
    """Those who may see the patient for this type of visit, the patient's own first."""
    allowed = schedule.visit[visit_type].providers or schedule.provider
    able = (name for name in allowed if schedule.provider[name].does(visit_type))
    willing = [name for name in able if _sees(schedule.provider[name], patient, today)]
    return sorted(willing, key=lambda name: name != patient.provider)


def search_days(schedule: Schedule, search: Search) -> Iterator[date]:
    today = search.now.date()
    first = max(search.first_day, today)
    last = min(search.last_day, today + timedelta(schedule.days_ahead))
    days = (first + timedelta(ahead) for ahead in range((last - first).days + 1))
    return (day for day in days if day.weekday() not in search.but_not)


def free_slots(
    schedule: Schedule,
    search: Search,
    day: date,
    busy: Sequence[tuple[str, Slot]],
    clinic: ClinicSettings,
) -> Iterator[Slot]:
    """`busy` is that day's appointments, each with its patient's id."""
    visit = schedule.visit[search.visit_type]
    midnight = datetime.combine(day, time.min)
    soonest = search.now + timedelta(minutes=schedule.notice_minutes)
    may_use_holds = visit.may_use_holds and day == search.now.date()
    for name in search.providers:
        provider = schedule.provider[name]
        taken = [s for owner, s in busy if s.provider == name or owner == search.patient_id]
        held = () if may_use_holds else spans_on(provider.same_day_holds, day)
        for shift in schedule.bookable_spans(name, day, clinic):
            for minute in range(
                shift.start, shift.stop - visit.minutes + 1, schedule.every_minutes
            ):
                if any(h.start < minute + visit.minutes and minute < h.stop for h in held):
                    continue
                start = midnight + timedelta(minutes=minute)
                end = start + timedelta(minutes=visit.minutes)
                if start >= soonest and not any(s.start < end and start < s.end for s in taken):
                    yield Slot(name, start, end, search.visit_type)


def _has_room_after(slot: Slot, free: Sequence[Slot], more: int) -> bool:
    if not more:
        return True
    following = (
        each
        for each in free
        if each.provider == slot.provider and slot.end <= each.start < slot.end + BACK_TO_BACK
    )
    return any(_has_room_after(each, free, more - 1) for each in following)


def best(slots: Iterable[Slot], search: Search) -> Slot | None:
    """Of one day's free slots."""

    def cost(slot: Slot) -> tuple[object, ...]:
        rank = search.providers.index(slot.provider)
        near = time.max if search.last_first else search.near
        if not near:
            return rank, slot.start
        away = abs(slot.start - datetime.combine(slot.start.date(), near))
        # The patient's own provider is worth half an hour's difference.
        if rank > 0:
            away += timedelta(minutes=31)
        return away, rank, slot.start

    free = list(slots)
    fitting = sorted((slot for slot in free if search.allows(slot.start)), key=cost)
    return next(
        (slot for slot in fitting if _has_room_after(slot, free, search.in_a_row - 1)), None
    )
