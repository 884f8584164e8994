"""The cloud model's tools, one for each command, and the frame that its calls amount to."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from clinicline.daemon.dialogue.commands import Topic, Wanted
from clinicline.daemon.dialogue.nlu.frame import Frame, Span
from clinicline.models.turn_labels import DETAILS

Tool = tuple[str, str, dict[str, dict[str, object]]]
Call = tuple[str, Mapping[str, Any]]

# Above the chance at which a yes counts, and below that at which it changes the schedule.
_NEVER_PLAIN = 0.6
_LONGEST_VALUE = 200
# The model may reword these, because they are parsed and then read back.
_PARSED = {
    "date": "want",
    "time": "want",
    "cannot_come": "not",
    "existing_visit": "visit",
    "provider": "provider",
    "medication": "drug",
}
# These are stored as they are, so they must be the caller's own words.
_QUOTED = ("reason", "pharmacy", "supply", "item", "late", "insurer", "relation")
_TOPICS = {topic.removeprefix("ask_"): topic for topic in Topic}
_ACTS = ("repeat", "wait", "goodbye", "more")


def _one_of(names: Iterable[str]) -> dict[str, object]:
    return {"type": "string", "enum": list(names)}


def tools(flows: Iterable[str]) -> list[Tool]:
    """Each one's name, meaning and parameters."""
    words: dict[str, object] = {"type": "string"}
    field = {"field": _one_of((*_PARSED, *_QUOTED)), "value": words}
    return [
        ("start_request", "What the caller wants done.", {"intent": _one_of(flows)}),
        ("fill_field", "A value that the caller gave, in plain words.", field),
        ("correct_field", "A value that replaces one that they gave before.", field),
        ("note_detail", "Something that holds of their request.", {"detail": _one_of(DETAILS)}),
        ("answer", "Their answer to the question.", {"answer": _one_of(("yes", "no", "unsure"))}),
        ("ask_question", "They ask for information.", {"topic": _one_of(_TOPICS)}),
        ("cancel_request", "They drop the request in hand.", {}),
        ("transfer_to_staff", "They need a person.", {"why": _one_of(map(str, Wanted))}),
        ("conversation", "They only steer the conversation.", {"act": _one_of(_ACTS)}),
    ]


def _labels(tool: str, given: Mapping[str, str], flows: Iterable[str]) -> Iterator[str]:
    allowed: dict[str, tuple[str, Iterable[str]]] = {
        "start_request": ("intent", flows),
        "note_detail": ("detail", DETAILS),
        "conversation": ("act", _ACTS),
    }
    if tool in allowed and given.get(allowed[tool][0], "") in allowed[tool][1]:
        yield given[allowed[tool][0]]
    elif tool == "transfer_to_staff":
        yield given["why"] if given.get("why") in tuple(Wanted) else Wanted.PERSON
    elif tool == "ask_question":
        yield _TOPICS.get(given.get("topic", ""), Topic.OTHER)
    elif tool in ("cancel_request", "correct_field"):
        yield "never_mind" if tool == "cancel_request" else "correction"


def frame_of(
    calls: Iterable[Call], local: Frame, text: str, flows: Iterable[str], asked: str
) -> Frame | None:
    """None if no call can be used. `asked` is the field of a value that names none."""
    labels: dict[str, float] = {}
    answers = {}
    spans = []
    for tool, arguments in calls:
        given = {key: v[:_LONGEST_VALUE] for key, v in arguments.items() if isinstance(v, str)}
        labels |= dict.fromkeys(map(str, _labels(tool, given, flows)), 1)
        name = given.get("field", asked)
        value = given.get("value", "")
        if tool == "answer" and given.get("answer") in ("yes", "no", "unsure"):
            answers = {given["answer"]: _NEVER_PLAIN}
        elif tool in ("fill_field", "correct_field") and name in _PARSED:
            spans.append(Span(_PARSED[name], value))
        elif name in _QUOTED and value and value.lower() in text.lower():
            spans.append(Span(name, value))
    if not (labels or answers or spans):
        return None
    kept = (span for span in local.spans if span.tag not in {each.tag for each in spans})
    details = {name: local.labels[name] for name in DETAILS if name in local.labels}
    return Frame(details | labels, answers, (*kept, *spans), local.question)
