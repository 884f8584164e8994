"""A booking with each provider, and of each type of visit."""

from collections.abc import Collection
from datetime import date, timedelta

from clinicline.daemon.gate import openings
from clinicline.daemon.gate.generated.cases import Case, Cases
from clinicline.daemon.gate.scenario import MONDAY, When
from clinicline.daemon.settings.content.schedule import Schedule
from clinicline.daemon.settings.snapshot import Snapshot

# A teenager's visits are private, so no parent could ring about one.
_AGES = (40, 70, 25, 19, 90, 5, 10, 1, 0)
_ADULT = 18
_CALLER = "Nora Whitlock"
_CHILD = "Henry Whitlock"
_USUAL_REASON = "Just to talk some things over."


def _reason_for(schedule: Schedule, name: str) -> str:
    """Empty if no words lead to that type of visit."""
    if name in (schedule.usual_visit, schedule.new_patient_visit):
        return _USUAL_REASON
    others = {word for key, visit in schedule.visit.items() if key != name for word in visit.words}
    if own := [word for word in schedule.visit[name].words if word not in others]:
        return f"The {own[0]} visit."
    videos = [key for key, visit in schedule.visit.items() if visit.video]
    return "Just to talk, by video." if videos[:1] == [name] else ""


def _booking(snapshot: Snapshot, visit_type: str, among: Collection[str], asks: list[str]) -> Case:
    """For a patient whom one of them sees, on the first day that one of them is in."""
    schedule = snapshot.script.schedule
    if not (reason := _reason_for(schedule, visit_type)):
        return f"words for visit.{visit_type}"
    now = next(openings.times_to_ring(snapshot), MONDAY)
    is_new = visit_type == schedule.new_patient_visit != schedule.usual_visit
    for age in _AGES:
        born = date(MONDAY.year - age, 1, 12)
        able = [
            p for p in openings.who_sees(snapshot, born, visit_type, is_new=is_new) if p in among
        ]
        days = openings.days_from(now.date() + timedelta(1))
        free = (day for day in days if openings.starts_on(snapshot, day, able, visit_type, now))
        if day := next(free, None):
            break
    else:
        return "a provider with an opening"
    patient = {"name": _CALLER, "born": born, "new": is_new}
    caller = {"goal": "book", "name": _CALLER, "born": born, "opening": asks}
    if age < _ADULT:
        patient |= {"name": _CHILD, "caregivers": _CALLER}
        caller |= {"calls_for": _CHILD, "relation": "son"}
        caller["opening"] = [f"I'm calling for my son. {words}" for words in asks]
    return {
        "needs": "real_schedule",
        "at": When(now.date(), now.time()),
        "patient": patient,
        "caller": caller | {"day": When(day), "answers": {"reason": reason}},
        "expect": {"events": "booked", "providers": able, "visit_type": visit_type},
    }


def _first_possible(snapshot: Snapshot, among: Collection[str], asks: list[str]) -> Case:
    schedule = snapshot.script.schedule
    kinds = dict.fromkeys((schedule.usual_visit, *schedule.visit))
    cases = (_booking(snapshot, kind, among, asks) for kind in kinds)
    return next((case for case in cases if isinstance(case, dict)), "a provider with an opening")


def for_each_provider(snapshot: Snapshot) -> Cases:
    everyone = snapshot.script.schedule.provider
    for key, provider in everyone.items():
        others = {name for k, each in everyone.items() if k != key for name in each.also_called}
        names = [provider.name, *(name for name in provider.also_called if name not in others)]
        spoken = (f"the {name}" if name.islower() else name for name in names)
        asks = [f"I'd like to book an appointment with {name}." for name in spoken]
        yield key, _first_possible(snapshot, [key], asks)
    if everyone:
        asks = ["I'd like to book an appointment. Any provider is fine."]
        yield "(anyone)", _first_possible(snapshot, everyone, asks)
    if women := [key for key, provider in everyone.items() if provider.gender == "woman"]:
        asks = ["I'd like to book an appointment with a woman.", "Can I see a female doctor?"]
        yield "(a woman)", _first_possible(snapshot, women, asks)


def for_each_visit_type(snapshot: Snapshot) -> Cases:
    schedule = snapshot.script.schedule
    for name, visit in schedule.visit.items():
        case = _booking(snapshot, name, schedule.provider, ["I'd like to book an appointment."])
        if isinstance(case, dict) and (visit.name or visit.video):
            case["expect"]["says"] = visit.name or "video"
        yield name, case
