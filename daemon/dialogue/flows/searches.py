"""Looks for the one or two times to offer: what was asked for, and then ever looser."""

from dataclasses import replace
from datetime import datetime, time, timedelta

from clinicline.daemon.dialogue.flows import wishes
from clinicline.daemon.dialogue.jobs import FindOpening, Steps, ask
from clinicline.daemon.dialogue.nlg import practice_facts
from clinicline.daemon.dialogue.state import Offer, Task
from clinicline.daemon.dialogue.turn import Turn
from clinicline.daemon.lang.en.dates import soon
from clinicline.daemon.lang.en.normalise import plain
from clinicline.daemon.lang.en.times import Hours
from clinicline.daemon.practice.interface import Appointment, Block, Search, Slot
from clinicline.daemon.practice.slots import BACK_TO_BACK, providers_for

# Two times that are nearer than this are no real choice.
_APART = timedelta(minutes=90)
_NEXT = timedelta(minutes=1)


def _say_once(turn: Turn, task: Task, key: str) -> None:
    if key not in task.cautions:
        task.cautions += (key,)
        turn.say(key)


def _what_they_do(turn: Turn, task: Task) -> str | None:
    """A nurse does few kinds of visit, so a word of the reason is enough to tell which."""
    schedule = turn.script.schedule
    provider = schedule.provider.get(task.get("provider"))
    if not provider or provider.does(schedule.usual_visit):
        return None
    said = set(plain(task.get("reason") or "").split()) - turn.language.generic_words
    shared = {
        name: len(said.intersection(plain(" ".join(kind.words)).split()))
        for name, kind in schedule.visit.items()
        if provider.does(name)
    }
    best = [name for name, count in shared.items() if count and count == max(shared.values())]
    return best[0] if len(best) == 1 else None


def _visit_type(turn: Turn, task: Task) -> str:
    schedule = turn.script.schedule
    kinds = schedule.visit
    old: Appointment | None = task.get("appointment")
    name = task.visit_type or _what_they_do(turn, task) or schedule.usual_visit
    if old and old.slot.visit_type in kinds:
        name = old.slot.visit_type
    elif turn.state.identity.patient.is_new:
        name = schedule.new_patient_visit
    if task.medium == "in_person" and kinds[name].video:
        return schedule.usual_visit
    if task.medium == "video" and not kinds[name].video:
        if video := next((each for each in kinds if kinds[each].video), None):
            return video
        _say_once(turn, task, "no_video")
    return name


def _providers(turn: Turn, task: Task, visit_type: str) -> tuple[str, ...]:
    """All who may do it and whom the caller would see, the likeliest first."""
    schedule = turn.script.schedule
    limits = turn.state.limits
    patient = turn.state.identity.patient
    old = task.get("appointment")
    if usual := task.after or (old and old.slot):
        patient = replace(patient, provider=usual.provider)
    able = providers_for(schedule, patient, visit_type, turn.now.date())
    asked_for = task.get("provider")
    if asked_for and asked_for not in able:
        turn.say("not_that_provider", provider=schedule.name_of(task.fields.pop("provider").value))
    wanted = [
        key
        for key in able
        if key == asked_for
        or (
            key not in limits.not_providers and limits.gender in ("", schedule.provider[key].gender)
        )
    ]
    if able and not wanted:
        _say_once(turn, task, "nobody_like_that")
        limits.gender = ""
        limits.not_providers = ()
    return tuple(wanted or able)


def searches(turn: Turn, task: Task) -> list[Search]:
    """The call's limits hold in each of them."""
    limits = turn.state.limits
    old: Appointment | None = task.get("appointment")
    visit_type = _visit_type(turn, task)
    anyone = _providers(turn, task, visit_type)
    days = task.get("date")
    bounds = limits.hours or Hours()
    near = task.get("time").at if task.get("time") else None
    if old and not (near or limits.hours or task.refused):
        near = old.slot.start.time()
    keeps = old and old.slot.provider in anyone and not task.any_provider
    usual = task.get("provider") or (old.slot.provider if old and keeps else None)
    exact = Search(
        turn.state.identity.patient.id,
        (usual,) if usual else anyone,
        visit_type,
        turn.now,
        days.first,
        days.last,
        bounds.start,
        bounds.end,
        near,
        (old.slot.start,) if old else (),
        old.id if old else "",
        days.but_not,
        old.slot.start if old else None,
        (*limits.blocks, *task.refused),
        last_first=limits.last_slot,
        in_a_row=1 + task.more_patients,
    )
    with_anyone = replace(exact, providers=anyone)
    if turn.must_be_today(task):
        ladder = [exact, with_anyone, replace(with_anyone, earliest=time.min, latest=time.max)]
    else:
        onwards = replace(exact, last_day=max(days.last, soon(days.first).last))
        ladder = [exact, exact if task.get("provider") else with_anyone, onwards]
        ladder += [
            replace(onwards, providers=anyone, in_a_row=count) for count in (exact.in_a_row, 1)
        ]
    return list(dict.fromkeys(ladder))


def around(start: datetime, margin: timedelta) -> Block:
    """Within the same day."""
    day = start.date()
    first = max(start - margin, datetime.combine(day, time.min))
    last = min(start + margin, datetime.combine(day, time.max))
    return Block(day, day, start=first.time(), end=last.time())


def _is_just_what_was_asked(task: Task, slot: Slot) -> bool:
    hours = task.get("time")
    before = task.after
    if before and timedelta(0) <= slot.start - before.end < BACK_TO_BACK:
        return True
    return bool(hours and hours.at) and wishes.fits(slot, task.fields)


def _second(task: Task, search: Search, first: Slot) -> Steps[Slot | None]:
    """It is later, so that "the earlier one" is the first. Well apart, unless a time was named."""
    day = first.start.date()
    for margin in (_NEXT,) if task.get("time") and search.near else (_APART, _NEXT):
        until = Block(day, day, end=around(first.start, margin).end)
        if slot := (yield from ask(FindOpening(replace(search, blocks=(*search.blocks, until))))):
            return slot
    return None


def _say_why_not(turn: Turn, task: Task) -> None:
    """A caller who is told only that a holiday is full would ask for its afternoon."""
    clinic = turn.settings.clinic
    schedule = turn.script.schedule
    days = task.get("date")
    provider = task.get("provider")
    why = None
    if days.first == days.last and clinic.hours:
        if not clinic.open_spans(days.first):
            why = practice_facts.hours(turn.phrase, clinic, turn.now, days, "")
        elif provider and not schedule.bookable_spans(provider, days.first, clinic):
            today = turn.now.date()
            why = practice_facts.providers(turn.phrase, schedule, clinic, provider, days, today)
    turn.speak(why or turn.phrase("nothing_then"))


def find_offers(turn: Turn, task: Task) -> Steps[tuple[Offer, ...]]:
    for search in searches(turn, task):
        if not (first := (yield from ask(FindOpening(search)))):
            continue
        if _is_just_what_was_asked(task, first) and search.in_a_row > task.more_patients:
            return (Offer(search, first),)
        if not wishes.fits(first, task.fields) or search.in_a_row <= task.more_patients:
            _say_why_not(turn, task)
            if turn.settings.flows.waitlist and first.start.date() not in task.get("date"):
                _say_once(turn, task, "waitlist_hint")
        if search.last_first:
            return (Offer(search, first),)
        second = yield from _second(task, search, first)
        return tuple(Offer(search, slot) for slot in (first, second) if slot)
    return ()
