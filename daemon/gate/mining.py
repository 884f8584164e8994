"""Finds words that several real callers used and the assistant did not understand.

When a caller's next try shows what they meant, that suggests a fix, which drafts.py then tests.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import Literal

from rapidfuzz import fuzz
from sqlalchemy import select

from clinicline.daemon.dialogue.nlu.understanding import Understanding
from clinicline.daemon.gate.anonymiser import Anonymiser
from clinicline.daemon.gate.evidence import Evidence
from clinicline.daemon.gate.replay import patient_in
from clinicline.daemon.lang.en.normalise import plain
from clinicline.daemon.practice.interface import Practice
from clinicline.daemon.store.engines import reading
from clinicline.daemon.store.queries import Row
from clinicline.daemon.store.store import Store
from clinicline.daemon.store.tables import CALL_INDEX

LOOKS_BACK = timedelta(14)
_MAX_CALLS = 5000
_MIN_CALLERS = 2
_ALIKE = 80
_LONGEST_NAME_WORDS = 4
_LONGEST_EXAMPLE_WORDS = 25

FixKind = Literal["example", "synonym"]


@dataclass(frozen=True)
class Fix:
    """A draft's id is a digest of this class's repr, so its name and its fields must stay."""

    kind: FixKind
    words: str
    meant: str  # an intent, or a drug's generic name


def _rephrased(call: Evidence) -> Iterator[Fix]:
    turns = call.of_type("not_understood", "intent")
    for miss, then in pairwise(turns):
        is_pair = miss.get("asking") == "intent" and then["type"] == "intent"
        line = call.last_line("caller", miss["at"]) if is_pair else None
        if line and 1 < len(line["text"].split()) <= _LONGEST_EXAMPLE_WORDS:
            yield Fix("example", line["text"], then["intent"])


def _chosen(call: Evidence, language: Understanding) -> Iterator[Fix]:
    """A request was put as a choice, and the caller's next line took one of its readings."""
    say = language.script.flows.say
    for doubt, then in pairwise(call.of_type("unsure", "not_understood", "intent")):
        if doubt["type"] != "unsure" or then.get("intent") not in doubt["between"]:
            continue
        lines = [line for line in call.said_by("caller") if line["at"] <= then["at"]]
        if len(lines) < 2 or (line := lines[-2]) is not call.last_line("caller", doubt["at"]):
            continue
        # Words from the middle of a request may mean something else on their own.
        asked = call.transcript[call.transcript.index(line) - 1]["text"]
        is_open = line is lines[0] or asked.endswith((say["what_else"], say["anything_else"]))
        if is_open and 1 < len(line["text"].split()) <= _LONGEST_EXAMPLE_WORDS:
            yield Fix("example", line["text"], then["intent"])


def _renamed(call: Evidence, requests: list[Row], language: Understanding) -> Iterator[Fix]:
    """The first answer named no drug that is known, and the refill was for one that is."""
    question = language.script.flows.field["medication"].ask
    answers = [
        after["text"]
        for line, after in pairwise(call.transcript)
        if line["text"].endswith(question) and after["speaker"] == "caller"
    ]
    filed = [str(r["fields"].get("medication")) for r in requests if r["reason"] == "refill"]
    drugs = [name for text in filed for name, _ in language.drugs.find(text)]
    if answers and len(drugs) == 1 and not language.formulary.named(answers[0]):
        words = re.sub(r"^(?:(?:it's|the|my) )+| ,? ?please$", "", plain(answers[0]).strip(" .,?"))
        is_a_name = not {*words.split()} & (language.not_names - {"in", "a"})
        if is_a_name and 0 < len(words.split()) <= _LONGEST_NAME_WORDS:
            yield Fix("synonym", words, drugs[0])


def _fixes(record: Row, practice: Practice, language: Understanding) -> Iterator[Fix]:
    began = datetime.fromisoformat(record["started_at"])
    call = Evidence(record["transcript"], record["events"], record["outcome"], began)
    examples = (*_rephrased(call), *_chosen(call, language))
    for fix in (*examples, *_renamed(call, record["handoffs"], language)):
        anonymiser = Anonymiser(record, patient_in(record, practice), language, began.date())
        # Words with a personal detail in them do not belong in a config file, even changed.
        if plain(anonymiser.line(fix.words)) == plain(fix.words):
            yield fix


def repeated_failures(store: Store, practice: Practice, language: Understanding) -> dict[Fix, int]:
    """Returns each fix with how many callers needed it, the commonest first."""
    recent = select(CALL_INDEX.c.call_id).order_by(CALL_INDEX.c.started_at.desc()).limit(_MAX_CALLS)
    with reading(store.engine) as connection:
        since = datetime.now(UTC) - LOOKS_BACK
        ids = connection.scalars(recent.where(CALL_INDEX.c.started_at >= since)).all()
    callers: dict[Fix, set[str]] = {}
    for record in (call for call in map(store.call, ids) if call and call["direction"] == "in"):
        for fix in _fixes(record, practice, language):
            alike = (
                other
                for other in callers
                if (other.kind, other.meant) == (fix.kind, fix.meant)
                and fuzz.ratio(plain(other.words), plain(fix.words)) >= _ALIKE
            )
            callers.setdefault(next(alike, fix), set()).add(record["caller"] or record["id"])
    commonest = sorted(callers, key=lambda fix: -len(callers[fix]))
    return {fix: len(callers[fix]) for fix in commonest if len(callers[fix]) >= _MIN_CALLERS}
