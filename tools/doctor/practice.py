"""Checks that the schedule and the pages agree with the clinic's opening hours."""

from collections.abc import Iterator
from typing import get_args

from clinicline.daemon.settings.content.page_hours import text_to_read
from clinicline.daemon.settings.hours import Day, Week, overlap
from clinicline.daemon.settings.snapshot import Snapshot
from clinicline.daemon.settings.time_spans import read_spans
from clinicline.tools.doctor.check import Check

_PAGES_NAMED = 5


def _days_outside(own: Week, clinic: Week) -> Iterator[str]:
    for day in get_args(Day):
        spans = read_spans(own.get(day, ""))
        inside = overlap(spans, read_spans(clinic.get(day, "")))
        if sum(map(len, inside)) < sum(map(len, spans)):
            yield day


def provider_hours(snapshot: Snapshot) -> Iterator[Check]:
    opening = snapshot.settings.clinic.hours
    for key, provider in snapshot.script.schedule.provider.items():
        if provider.hours is None and not opening and not snapshot.settings.ehr.base_url:
            detail = f"neither {provider.name} nor the clinic has hours, so nothing can be booked"
            yield Check("schedule", "warn", detail, f"Set clinic.hours, or provider.{key}.hours.")
        elif opening and (days := ", ".join(_days_outside(provider.hours or {}, opening))):
            detail = (
                f"{provider.name} has hours outside the clinic's on {days}, which are not booked"
            )
            fix = f"Correct clinic.hours, or provider.{key}.hours in schedule.toml."
            yield Check("schedule", "warn", detail, fix)


def page_hours(snapshot: Snapshot) -> Iterator[Check]:
    clinic = snapshot.settings.clinic
    stating = (page for page in snapshot.script.pages if text_to_read(page, clinic) != page.text)
    places = list(dict.fromkeys(f"{page.file}: {page.heading}" for page in stating))
    for place in places[:_PAGES_NAMED]:
        detail = f"a page states opening hours of its own, which are not read out ({place})"
        yield Check("pages", "warn", detail, "Remove them. Callers are told clinic.hours.")
