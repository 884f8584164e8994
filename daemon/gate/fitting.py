"""Moves a flexible scenario to days on which this clinic is open, and has room for its patient."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import date, datetime, timedelta
from typing import TypeVar

from pydantic import BaseModel

from clinicline.daemon.dialogue.nlg import spoken_forms
from clinicline.daemon.gate import openings
from clinicline.daemon.gate.scenario import Scenario, When
from clinicline.daemon.gate.simulated_caller import spoken_day, wordings
from clinicline.daemon.settings.snapshot import Snapshot
from clinicline.daemon.triage.words import plain

T = TypeVar("T")
_BEFORE_THE_OFFER = ("name", "birth_date", "reason", "date")


class Unfit(Exception):
    """This clinic cannot have such a call. The message says what it needs."""


def _wanted(scenario: Scenario) -> list[When]:
    """The times at which it must be possible to book."""
    who = scenario.caller
    asked = [who.day, *(aside.day for aside in who.aside)] if who else []
    seeded = [visit.day for visit in scenario.appointment]
    return [w for w in (*asked, *(scenario.expect.visits or ())) if w and w not in seeded]


def _reaches_an_offer(scenario: Scenario) -> bool:
    who = scenario.caller
    if not who or not {"book", "reschedule"} & {*who.goal, *scenario.needs}:
        return bool(_wanted(scenario))
    is_cut_short = who.aside and all(aside.when in _BEFORE_THE_OFFER for aside in who.aside)
    return "completed" in scenario.expect.outcome or not is_cut_short


class _Room:
    """The openings for a scenario's patient, whichever of its reasons the caller gives."""

    def __init__(self, scenario: Scenario, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._scenario = scenario
        self._providers: dict[str, list[str]] = {}
        who = scenario.caller
        if not (
            who and snapshot.settings.practice.schedule_is_real and _reaches_an_offer(scenario)
        ):
            return
        schedule = snapshot.script.schedule
        reasons = who.answers.get("reason", wordings()["reason"])
        said = f" {plain(' '.join([*who.opening, *reasons]))} "
        for name, visit in schedule.visit.items():
            if name == schedule.usual_visit or any(f" {plain(w)} " in said for w in visit.words):
                self._providers[name] = openings.who_sees(snapshot, who.born, name)
        if schedule.provider and not all(self._providers.values()):
            raise Unfit(f"a provider who sees {who.calls_for or who.name}")

    def has(self, when: When, now: datetime) -> bool:
        return all(
            any(
                when.holds(start) and not self._scenario.expect.excludes(start)
                for start in openings.starts_on(self._snapshot, when.day, providers, name, now)
            )
            for name, providers in self._providers.items()
        )


def _moves(scenario: Scenario, room: _Room, now: datetime, *, halves: bool) -> dict[date, date]:
    """Each day that the scenario names, and its own day too. Empty if one finds no place."""
    wanted = [when if halves else When(when.day) for when in _wanted(scenario)]
    named = {when.day for when in wanted} | {visit.day.day for visit in scenario.appointment}
    moves = {scenario.at.day: now.date()}
    for day in sorted(named):
        later = openings.days_from(max(day, max(moves.values()) + timedelta(1)))
        for other in [moves[day]] if day in moves else later:
            if all(room.has(replace(w, day=other), now) for w in wanted if w.day == day):
                moves[day] = other
                break
        else:
            return {}
    return moves


def _plans(
    scenario: Scenario, snapshot: Snapshot, room: _Room
) -> Iterator[tuple[datetime, dict[date, date], bool]]:
    """When to ring, where the days go, and whether mornings and afternoons are kept."""
    is_at_a_set_time = "at" in scenario.model_fields_set
    times = [scenario.now] if is_at_a_set_time else list(openings.times_to_ring(snapshot))
    is_for_today = any(when.day == scenario.at.day for when in _wanted(scenario))
    for halves in (True, False):
        for now in times if is_for_today else times[:1]:
            if moves := _moves(scenario, room, now, halves=halves):
                yield now, moves, halves


def _changed(value: T, move: Callable[[When], When], reword: Callable[[str], str]) -> T:
    """With every day in it moved, and all of its words reworded."""
    result: object = value
    match value:
        case When():
            result = move(value)
        case str():
            result = reword(value)
        case tuple():
            result = tuple(_changed(each, move, reword) for each in value)
        case dict():
            result = {key: _changed(each, move, reword) for key, each in value.items()}
        case BaseModel():
            result = value.model_copy(update=_changed(dict(value), move, reword))
    return result  # type: ignore[return-value]


def _moved(scenario: Scenario, now: datetime, moves: dict[date, date], *, halves: bool) -> Scenario:
    by_name = {f"{old:%A}": new for old, new in moves.items() if old != new}
    dates = {spoken_forms.month_and_day(a): spoken_forms.month_and_day(b) for a, b in moves.items()}

    def move(when: When) -> When:
        return When(moves.get(when.day, when.day), when.at, when.half if halves else "")

    def as_the_caller_says(found: re.Match[str]) -> str:
        half = (found[2] or "") if halves else ""
        day = spoken_day(When(by_name[found[1]])) if found[1] in by_name else found[1]
        return f"{day}{half}"

    def as_expected(words: str) -> str:
        return f"{by_name[words]:%A}" if words in by_name else dates.get(words, words)

    named_day = re.compile(r"\b([A-Z][a-z]+day)\b( morning| afternoon)?")
    fitted = _changed(scenario, move, lambda words: named_day.sub(as_the_caller_says, words))
    expect = _changed(scenario.expect, move, as_expected)
    return fitted.model_copy(update={"at": When(now.date(), now.time()), "expect": expect})


def fitted(scenario: Scenario, snapshot: Snapshot) -> Scenario:
    """Unchanged if the clinic has no room at all, so that it fails."""
    room = _Room(scenario, snapshot)
    for now, moves, halves in _plans(scenario, snapshot, room):
        week = (now.date() + timedelta(ahead) for ahead in range(1, 15))
        if scenario.expect.never_offers and not any(room.has(When(day), now) for day in week):
            raise Unfit("an opening at a time that the caller has not ruled out")
        return _moved(scenario, now, moves, halves=halves)
    return scenario
