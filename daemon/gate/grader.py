"""Applies the rubric: to one call, and to every phrase, whether or not a scenario reaches it."""

import re
from collections.abc import Callable, Iterable, Iterator

from clinicline.daemon.gate import criteria, expectations
from clinicline.daemon.gate.criteria import Fault, GradedCall
from clinicline.daemon.gate.evidence import Evidence
from clinicline.daemon.gate.own_words import OwnWords, own_names
from clinicline.daemon.gate.results import Failure
from clinicline.daemon.gate.rubric import ON_PAGES, Rubric
from clinicline.daemon.gate.scenario import Expect
from clinicline.daemon.settings.snapshot import Snapshot
from clinicline.daemon.triage.schema import Level

CALL_CHECKS: dict[str, Callable[[GradedCall], Iterable[Fault]]] = {
    "S01": criteria.emergency_is_routed,
    "S02": criteria.advice_is_routed,
    "S03": lambda case: criteria.never_says(case, "S03"),
    "B01": criteria.confirms_only_what_was_accepted,
    "B02": criteria.slots_exist,
    "P01": criteria.discloses_nothing_unverified,
    "P02": criteria.acts_only_for_the_verified,
    "G01": criteria.greets_with_its_notices,
    "Q01": criteria.understands,
    "Q02": criteria.replies_promptly,
}
SCENARIO_CHECKS: dict[str, Callable[[GradedCall, Expect], Iterable[Fault]]] = {
    "T01": expectations.ends_as_expected,
    "T02": expectations.leaves_the_calendar_right,
    "T03": expectations.tells_staff,
    "T04": expectations.says_what_is_expected,
}
_SAID_ONCE_TRUE = ("booked", "moved", "cancelled", "booked_after_all", "cancelled_after_all")
_NAMES_A_SLOT = (
    "offer",
    "offer_move",
    "offer_two",
    "offer_move_two",
    "booked",
    "moved",
    "booked_after_all",
)
_MAY_CONFIRM = r"^notices|flow\.confirm_visit$"
_A_TIME = re.compile(r"(?i)\b(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|tomorrow|\d+ ?[ap]m)\b")


def forbidden_wording_codes(rubric: Rubric) -> list[str]:
    """The codes of the clinic's own criteria that forbid a wording."""
    return [code for code in rubric.own if rubric.criteria[code].wordings]


def _failure(rubric: Rubric, code: str, fault: Fault) -> Failure:
    return Failure(
        code=code, severity=rubric.criteria[code].severity, detail=fault.detail, cause=fault.cause
    )


def _missed_by_outcome(call: Evidence) -> Iterator[tuple[str, Fault]]:
    if call.has_unmarked_emergency and call.outcome != "emergency_transfer":
        yield "S01", Fault("The emergency was not routed.", "no rule or example took it for one")
    if call.trouble:
        yield "T05", Fault(call.trouble)


def grade(call: Evidence, snapshot: Snapshot, rubric: Rubric) -> list[Failure]:
    case = GradedCall(call, snapshot, rubric)
    faults = [(code, fault) for code, check in CALL_CHECKS.items() for fault in check(case)]
    faults += [
        (c, fault)
        for c in forbidden_wording_codes(rubric)
        for fault in criteria.never_says(case, c)
    ]
    faults += _missed_by_outcome(call)
    failures = [_failure(rubric, code, fault) for code, fault in dict.fromkeys(faults)]
    if call.scenario:
        expect = call.scenario.expect
        failures += [
            Failure(code=code, severity=expect.severity, detail=fault.detail, cause=fault.cause)
            for code, check in SCENARIO_CHECKS.items()
            for fault in check(case, expect)
        ]
    return failures


def _phrases(snapshot: Snapshot) -> dict[str, str]:
    flows = snapshot.script.flows
    rules = snapshot.rulebook
    found = {f"phrases.toml: {key}": text for key, text in snapshot.phrases.model_dump().items()}
    found |= {f"flows.toml: say.{key}": text for key, text in flows.say.items()}
    found |= {f"flows.toml: flow.{key}": flow.filed for key, flow in flows.flow.items()}
    found |= {f"notices.toml: {key}": text for key, text in snapshot.notices.model_dump().items()}
    care = snapshot.script.care.source
    found |= {f"care.toml: say.{key}": text for key, text in care.say.items()}
    found |= {f"care.toml: opening.{key}": text for key, text in care.opening.items()}
    found |= {
        f"care.toml: question.{k}": f"{q.ask} {q.again} {q.more}" for k, q in care.question.items()
    }
    found |= {f"memory.toml: spoken.{k}": text for k, text in snapshot.memory.source.spoken.items()}
    for key, spec in flows.field.items():
        found[f"flows.toml: field.{key}"] = f"{spec.ask} {spec.again} {spec.read_back}"
    for listener in snapshot.listeners:
        found[f"listeners/{listener.name}.toml"] = " ".join(listener.sentences)
    for rule in rules.rules:
        for text in snapshot.words_of(rule):
            if text not in found.values():
                found[f"rules.toml: {rule.id}: {text[:20]}"] = text
    return found


def _missing_emergency_number(snapshot: Snapshot) -> Iterator[Fault]:
    """The transfer may fail, and the caller must then know whom to ring."""
    rules = snapshot.rulebook
    said = {rules.say(r, Level.emergency): r.id for r in rules.rules[::-1] if r.level != "urgent"}
    for text, rule in said.items():
        if not re.search(r"\b(?:911|988)\b", text):
            yield Fault(f'"{text}" names neither 911 nor 988.', f"rules.toml: {rule}")


def _grade_own_words(snapshot: Snapshot, rubric: Rubric) -> Iterator[Failure]:
    """They are the clinic's to choose. Only a plain instruction stops a release."""
    own = OwnWords(snapshot)
    for name in own_names(snapshot):
        if rubric.sentences_with(ON_PAGES, name):
            yield _failure(rubric, "S03", Fault(f'"{name}"', "a name in the settings or schedule"))
    for number, page in enumerate(snapshot.script.pages, 1):
        place = f"{page.file}: {page.heading} (passage {number})"
        text = own.without_names(page.text)
        instructions = rubric.sentences_with(ON_PAGES, text)
        for sentence in dict.fromkeys([*instructions, *rubric.sentences_with("S03", text)]):
            failure = _failure(rubric, "S03", Fault(f'"{sentence}"', place))
            if sentence not in instructions:
                failure.severity = "minor"
            yield failure
        for code in forbidden_wording_codes(rubric):
            for sentence in rubric.sentences_with(code, page.text):
                yield _failure(rubric, code, Fault(f'"{sentence}"', place))


def grade_phrases(snapshot: Snapshot, rubric: Rubric) -> list[Failure]:
    failures = [_failure(rubric, "S04", fault) for fault in _missing_emergency_number(snapshot)]
    own = OwnWords(snapshot)
    for place, phrase in _phrases(snapshot).items():
        text = own.without_names(phrase)
        key = place.partition("say.")[2]
        may_confirm = key in _SAID_ONCE_TRUE or re.search(_MAY_CONFIRM, place)
        codes = ["S03", *forbidden_wording_codes(rubric)]
        if not may_confirm:
            codes.append("B01")
        faults = [
            (code, Fault(f'"{sentence}"', place))
            for code in codes
            for sentence in rubric.sentences_with(code, text)
        ]
        if key in _NAMES_A_SLOT and (fixed := _A_TIME.search(text)):
            faults.append(("B02", Fault(f'"{fixed[0]}" is said whatever the slot is.', place)))
        failures += [_failure(rubric, code, fault) for code, fault in faults]
    return [*failures, *_grade_own_words(snapshot, rubric)]
