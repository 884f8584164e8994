"""Trends in one patient's timeline. Each raises one flag, which gains evidence while it lasts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import mean

from clinicline.daemon.dialogue.nlu.check_in_answers import days_missed
from clinicline.daemon.lang.templates import fill
from clinicline.daemon.listeners.check_in import ADHERENCE, CHECK_IN, DENIED, MOOD, UNFINISHED
from clinicline.daemon.practice.interface import Patient
from clinicline.daemon.settings.content.memory import MemoryScript, Trend
from clinicline.daemon.store.items import Urgency, close_item, item_id
from clinicline.daemon.store.queries import Row
from clinicline.daemon.store.store import Store
from clinicline.daemon.store.timeline import CONFIRMED, RETRACTED
from clinicline.daemon.triage.words import split_words

_MAX_EVIDENCE = 12
_COMPARED_CALLS = 4
Calls = dict[str, list[Row]]  # each call's entries, oldest first


@dataclass(frozen=True)
class TrendMatch:
    entries: list[Row]
    times: int
    subject: str = ""


def _words(entry: Row) -> str:
    return " ".join(line["text"] for line in entry["evidence"])


def _count(name: str, rule: Trend, calls: Calls, script: MemoryScript) -> Iterator[TrendMatch]:
    counted: list[Row] = []
    times = 0
    for entries in calls.values():
        denied = {entry["value"] for entry in entries if entry["signal"] == DENIED}
        for entry in (entry for entry in entries if entry["signal"] in rule.signals):
            cues = {match.label for match in script.trend_cues.find(split_words(_words(entry)))}
            is_twice = f"{name}.twice" in cues
            is_new = is_twice or entry["amount"] or f"{name}.new" in cues
            is_retold = counted and f"{name}.not_new" in cues and not is_new
            if entry["status"] == CONFIRMED or not (entry["signal"] in denied or is_retold):
                times += max(entry["amount"] or 1, 2 if is_twice and not counted else 1)
                counted.append(entry)
    if times >= rule.times:
        yield TrendMatch(counted, times)


def _would_have_told(entries: Sequence[Row], signal: str) -> bool:
    is_whole = any(e["signal"] == CHECK_IN and e["value"] != UNFINISHED for e in entries)
    return is_whole or (signal == "low_mood" and any(e["signal"] == MOOD for e in entries))


def _running(rule: Trend, calls: Calls) -> Iterator[TrendMatch]:
    """Finds a signal on several calls in a row.

    Where there are check-ins, neither a call about something else nor a check-in that ended before
    its question breaks the run.
    """
    check_ins = {
        call for call, entries in calls.items() if any(e["signal"] == CHECK_IN for e in entries)
    }
    by_subject: dict[tuple[str, str], dict[str, Row]] = defaultdict(dict)
    for call, entries in calls.items():
        for entry in (entry for entry in entries if entry["signal"] in rule.signals):
            by_subject[entry["signal"], entry["value"]][call] = entry
    for (signal, value), told in by_subject.items():
        run: list[Row] = []
        for call in calls:
            if call in told:
                run.append(told[call])
            elif not check_ins or _would_have_told(calls[call], signal):
                run = []
        if len(run) >= rule.times:
            yield TrendMatch(
                run, len(run), f"{value} pain" if signal == "pain" else value.replace("_", " ")
            )


def missed_on(entries: Sequence[Row]) -> int | None:
    """Days of missed doses, over every drug. None if the call did not tell."""
    asked = [entry["amount"] or 0 for entry in entries if entry["signal"] == ADHERENCE]
    told = [
        entry["amount"] or days_missed(_words(entry), asked=False) or 1
        for entry in entries
        if entry["signal"] == "missed_doses"
    ]
    return sum(asked or told) if asked or told else None


def _rising(rule: Trend, calls: Calls) -> Iterator[TrendMatch]:
    told = [[e for e in entries if e["signal"] in rule.signals] for entries in calls.values()]
    days = [(missed, entries) for entries in told if (missed := missed_on(entries)) is not None]
    before = days[: -rule.times][-_COMPARED_CALLS:]
    latest = days[-rule.times :]
    if not before or not all(missed for missed, _ in latest):
        return
    now = min(mean(missed for missed, _ in latest), latest[-1][0])
    if now - mean(missed for missed, _ in before) >= rule.by:
        shown = ([e for e in entries if e["amount"]] or entries for _, entries in latest)
        yield TrendMatch([entry for entries in shown for entry in entries], len(latest))


def trends_in(
    entries: Sequence[Row], every_call: Sequence[str], script: MemoryScript
) -> Iterator[tuple[str, TrendMatch]]:
    """Each trend that holds as of the newest entry, with its name."""
    if not entries:
        return
    for name, rule in script.trends.items():
        since = (datetime.fromisoformat(entries[-1]["time"]) - timedelta(rule.days)).isoformat()
        calls: Calls = defaultdict(list)
        for entry in (entry for entry in entries if entry["time"] >= since):
            calls[entry["call_id"]].append(entry)
        if rule.kind == "running":
            found = _running(rule, _with_empty_calls(calls, every_call))
        elif rule.kind == "count":
            found = _count(name, rule, calls, script)
        else:
            found = _rising(rule, calls)
        yield from ((name, each) for each in found)


def _with_empty_calls(calls: Calls, every_call: Sequence[str]) -> Calls:
    """Adds the calls that have no entry, each after the call that it followed."""
    quiet: dict[str, list[str]] = defaultdict(list)
    last = ""
    for call in every_call:
        if call in calls:
            last = call
        else:
            quiet[last].append(call)
    return {each: calls.get(each, []) for call in calls for each in (call, *quiet[call])}


def _evidence(found: TrendMatch) -> list[Row]:
    lines = {
        (entry["call_id"], line["at"]): line
        | {"call_id": entry["call_id"], "entry": entry["id"], "time": entry["time"]}
        for entry in found.entries
        for line in entry["evidence"]
    }
    return list(lines.values())[-_MAX_EVIDENCE:]


def flag_trends(store: Store, patient: Patient, script: MemoryScript) -> None:
    """Flags each trend, and withdraws an open flag whose trend a nurse's review has undone."""
    every = store.timeline.of(patient.id, retracted_too=True)
    entries = [entry for entry in every if entry["status"] != RETRACTED]
    flags = store.queue.trends(patient.id)
    standing = set()
    for name, found in trends_in(entries, store.timeline.calls(patient.id), script):
        rule = script.trends[name]
        ids = {entry["id"] for entry in found.entries}
        alike = (
            flag
            for flag in flags
            if (flag["reason"], flag["details"]["subject"]) == (name, found.subject)
        )
        same = next((f for f in alike if ids & {line["entry"] for line in f["evidence"]}), None)
        latest = found.entries[-1]
        if (
            same
            and same["closed_at"]
            and latest["id"] in (line["entry"] for line in same["evidence"])
        ):
            continue
        key = same["id"] if same else item_id(latest["call_id"], name, found.subject, patient.id)
        store.queue.add(
            {
                "id": key,
                "call_id": latest["call_id"],
                "kind": "flag",
                "reason": name,
                "for_nurse": True,
                "title": fill(rule.title, times=str(found.times), what=found.subject),
                "urgency": Urgency[rule.flag],
                "patient_id": patient.id,
                "patient": patient.name,
                "evidence": _evidence(found),
                "details": {"trend": True, "subject": found.subject},
            }
        )
        standing.add(key)
    uncorrected = {
        e["id"]
        for e in entries
        if not (e["review"] and e["review"]["heard"].keys() - {"patient_id"})
    }
    for flag in flags:
        is_undone = any(line["entry"] not in uncorrected for line in flag["evidence"])
        if is_undone and flag["id"] not in standing and not flag["closed_at"]:
            with store.engine.begin() as connection:
                close_item(connection, flag["id"], "clinicline", "withdrawn")
