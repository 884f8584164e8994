"""The calls that a run plays: each file's, fitted to the clinic, and those built from it."""

import difflib
import functools
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import get_args

from clinicline.config import SHIPPED, ConfigError
from clinicline.daemon.gate.fitting import Unfit, fitted
from clinicline.daemon.gate.generated import bookings, facts, requests
from clinicline.daemon.gate.generated.cases import Cases
from clinicline.daemon.gate.scenario import FOLDER, Asked, ForEach, Scenario, features
from clinicline.daemon.gate.simulated_caller import wordings
from clinicline.daemon.settings.snapshot import Snapshot

_BUILDERS: dict[ForEach, Callable[[Snapshot], Cases]] = {
    "provider": bookings.for_each_provider,
    "visit_type": bookings.for_each_visit_type,
    "flow": requests.for_each_flow,
    "policy": requests.for_each_policy,
    "fact": facts.for_each_fact,
}


@dataclass(frozen=True)
class PlannedCall:
    name: str
    file: str  # the same, unless the call is one of several that the file stands for
    scenario: Scenario
    lacks: str = ""  # why it cannot be played at this clinic


@functools.cache
def _shipped_names() -> frozenset[str]:
    folders = (SHIPPED / FOLDER, SHIPPED / "demo" / FOLDER)
    return frozenset(path.stem for folder in folders for path in folder.glob("*.toml"))


def _check_known(place: str, names: Iterable[str], known: Collection[str], problem: str) -> None:
    if unknown := {*names} - {*known}:
        name = min(unknown)
        nearest = difflib.get_close_matches(name, known, 1, 0)[0]
        raise ConfigError(f"{place}.{name}: {problem}. Did you mean {nearest}?")


def _check_names(scenario: Scenario, snapshot: Snapshot) -> None:
    """Those that depend on the clinic's other files."""
    flows = snapshot.script.flows
    expect = scenario.expect
    _check_known("needs", scenario.needs, features(snapshot), "there is no such flow or switch")
    _check_known("expect.requests", expect.requests or (), flows.flow, "there is no such flow")
    _check_known("expect.phrases", expect.phrases, flows.say, "there is no such phrase")
    _check_known("expect.never_phrases", expect.never_phrases, flows.say, "there is no such phrase")
    if who := scenario.caller:
        _check_known("caller.goal", who.goal, flows.flow, "there is no such flow")
        questions = {*wordings(), *get_args(Asked), *flows.field, "wants_staff"}
        care = snapshot.script.care.source.question
        questions |= {name + more for name in care for more in ("", "_more")}
        _check_known("caller.answers", who.answers, questions, "nothing asks for that")


def _planned(name: str, file: str, scenario: Scenario, snapshot: Snapshot) -> PlannedCall:
    if lacks := scenario.lacks(snapshot):
        return PlannedCall(name, file, scenario, ", ".join(lacks))
    is_flexible = name in _shipped_names() if scenario.flexible is None else scenario.flexible
    try:
        return PlannedCall(name, file, fitted(scenario, snapshot) if is_flexible else scenario)
    except Unfit as need:
        return PlannedCall(name, file, scenario, str(need))


def _built(
    file: str, template: Scenario, cases: Cases, snapshot: Snapshot
) -> Iterator[PlannedCall]:
    """The file's [expect] holds for each of them, wherever it has no expectation of its own."""
    names = set()
    for key, case in cases:
        name = file + ":" + "_".join(re.findall(r"\w+", key.lower()))
        while name in names:
            name += "_"
        names.add(name)
        if isinstance(case, str):
            yield PlannedCall(name, file, template, case)
            continue
        expect = dict(template.expect) | case["expect"]
        scenario = Scenario.model_validate(case | {"group": template.group, "expect": expect})
        yield _planned(name, file, scenario, snapshot)


def calls_of(file: str, scenario: Scenario, snapshot: Snapshot) -> list[PlannedCall]:
    """At least one, even if it cannot be played."""
    _check_names(scenario, snapshot)
    if not scenario.for_each or scenario.lacks(snapshot):
        return [_planned(file, file, scenario, snapshot)]
    built = list(_built(file, scenario, _BUILDERS[scenario.for_each](snapshot), snapshot))
    return built or [PlannedCall(file, file, scenario, f"a {scenario.for_each.replace('_', ' ')}")]
