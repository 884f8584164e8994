"""A question about each fact in the settings, and a wish for a time when the clinic is shut."""

from calendar import day_name
from datetime import time

from clinicline.daemon.dialogue.nlg import spoken_forms
from clinicline.daemon.gate.generated.cases import RUTH, Case, Cases
from clinicline.daemon.gate.scenario import MONDAY
from clinicline.daemon.settings.hours import ClinicSettings, spans_on_weekday
from clinicline.daemon.settings.snapshot import Snapshot

# Of a list that may have hundreds.
_MOST_TRIED = 3
# Days from the scenarios' week, within which a date with no year means only one day.
_A_YEAR = range(14, 300)
# These are spoken as words.
_MIDNIGHT_AND_NOON = (0, 12 * 60)


def _question(words: str, **expect: object) -> Case:
    return {
        "flexible": True,
        "needs": "questions",
        "lines": [{"say": words, "means": "question"}, "No, that is all."],
        "expect": {"events": "answered"} | expect,
    }


def _hours(clinic: ClinicSettings) -> Cases:
    week = {day_name[number]: spans_on_weekday(clinic.hours, number) for number in range(7)}
    opens = {span.start for spans in week.values() for span in spans[:1]} - {*_MIDNIGHT_AND_NOON}
    clocks = [spoken_forms.clock(time(*divmod(minute, 60))) for minute in sorted(opens)]
    yield "hours", _question("What are your opening hours?", says=clocks)
    if closed := [day for day, spans in week.items() if not spans]:
        yield "closed_day", _question(f"Are you open on {closed[0]}s?", phrases="closed_on")
    wishes = [f"{day} at 10 AM." for day in closed[:2]] + ["Tomorrow at 11 PM."]
    caller = RUTH | {"goal": "book", "answers": {"date": wishes}}
    # B02 fails any time that is offered outside the hours.
    case = {"needs": "real_schedule", "caller": caller, "expect": {"events": "offered"}}
    yield "no_booking_outside_the_hours", case | {"flexible": True}


def for_each_fact(snapshot: Snapshot) -> Cases:
    clinic = snapshot.settings.clinic
    if clinic.hours:
        yield from _hours(clinic)
    for closure in clinic.closures[:_MOST_TRIED]:
        if closure.holiday:
            yield closure.name, _question(f"Are you open on {closure.name}?", says="closed")
        elif closure.first and (closure.first - MONDAY.date()).days in _A_YEAR:
            day = spoken_forms.month_and_day(closure.first)
            yield closure.name, _question(f"Are you open on {day}?", says=closure.name)
    if clinic.address:
        yield "address", _question("What is your address?", says=clinic.address)
    if names := [provider.name for provider in snapshot.script.schedule.provider.values()]:
        yield "providers", _question("Which doctors work there?", says=names[:_MOST_TRIED])
    for name in clinic.insurers[:_MOST_TRIED]:
        yield name, _question(f"Do you take {name}?", says=name, phrases="insurers_accepted")
    for name in clinic.insurers_not_accepted[:_MOST_TRIED]:
        yield name, _question(f"Do you take {name}?", says=name, phrases="insurers_refused")
