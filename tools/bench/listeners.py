"""What the listeners flag in labelled calls, and whether a double dose is caught."""

import csv
from collections import Counter
from datetime import UTC, datetime
from typing import Any

import click

from clinicline.config import SHIPPED
from clinicline.daemon.back_office.job_runner import JobRunner
from clinicline.daemon.back_office.text_calls import InProcessOffice, TextCalls
from clinicline.daemon.call.text_session import TextSession
from clinicline.daemon.records.types import CallRecord, TranscriptLine, new_id
from clinicline.daemon.settings.snapshot import load_snapshot
from clinicline.daemon.store.database import scratch_copy
from clinicline.tools.bench.corpus import rows

_MEDICATION = ("dose_mismatch", "missed_doses", "stopped_medication", "medication_confusion")
SAFETY = frozenset((*_MEDICATION, "cannot_afford", "fall", "memory", "abuse"))
_TO_A_NURSE = "sent to a nurse"
_PASSED = "passed"
_TO_THE_QUESTION = (
    "I've been tired and a little dizzy.",
    "Ruth Alvarez",
    "March 14th, 1948",
    "Yes",
)


def flags_for(office: InProcessOffice, case: dict[str, Any]) -> set[str]:
    """The caller's turns, stored as a verified patient's call."""
    transcript = []
    for at, turn in enumerate(case["turns"]):
        transcript.append(TranscriptLine(at=2 * at, speaker="caller", text=turn))
        transcript.append(TranscriptLine(at=2 * at + 1, speaker="agent", text="Go on."))
    call = CallRecord(
        id=new_id(),
        revision=1,
        caller="",
        started_at=datetime.now(UTC),
        outcome="completed",
        config_digest="",
        events=[{"at": 1, "type": "verified", "patient_id": case["patient"]}],
        transcript=transcript,
    )
    return {event["signal"] for event in office.settle([call])[1] if event["type"] == "flag"}


def _flags(text_calls: TextCalls, name: str, *, show: bool) -> None:
    snapshot = text_calls.snapshot
    tally = Counter[str]()
    job_runner = JobRunner(scratch_copy(None), snapshot.script, snapshot.settings)
    office = InProcessOffice(job_runner, snapshot, text_calls.listener_pool, sends=False)
    owner = {signal: spec.name for spec in snapshot.listeners for signal in spec.source.signal}
    for case in rows(f"listeners_{name}"):
        wanted = set(case["signals"])
        flagged = flags_for(office, case)
        tally.update({"calls": 1, "extra": len(flagged - wanted)})
        tally["false abuse"] += "abuse" in flagged - wanted
        for signal in wanted:
            kind = "safety" if signal in SAFETY else "other"
            if signal in flagged:
                result = "found"
            elif any(owner[other] == owner[signal] for other in flagged - wanted):
                result = "misnamed"
            else:
                result = "missed"
            tally.update([kind, f"{kind} {result}"])
        if show and wanted != flagged:
            click.echo(
                f"  lacks {wanted - flagged or ''} adds {flagged - wanted or ''} {case['turns']}"
            )
    for kind in ("safety", "other"):
        results = (
            f"{tally[f'{kind} {result}']} {result}" for result in ("found", "misnamed", "missed")
        )
        click.echo(f"{tally[kind]} {kind} items: {', '.join(results)}")
    click.echo(f"{tally['extra']} extra flags, with the misnamed, in {tally['calls']} calls")
    click.echo(f"{tally['false abuse']} false flags of abuse")


def _opening(case: dict[str, Any]) -> list[str]:
    """A remark comes before the caller is verified, and an answer after."""
    if "patient" not in case:
        return [*_TO_THE_QUESTION, case["text"]]
    with (SHIPPED / "demo" / "patients.csv").open() as file:
        patient = next(row for row in csv.DictReader(file) if row["Patient ID"] == case["patient"])
    name = f"{patient['First Name']} {patient['Last Name']}"
    return [f"I need to book a visit. {case['text']}", name, patient["Birth Date"], "Yes"]


def _result(call: TextSession, case: dict[str, Any]) -> str:
    """The caller says no to any safety question, and repeats their words if asked for the dose."""
    lines: list[dict[str, Any]] = []
    for place, text in enumerate(_opening(case)):
        # A booking may have no read-back, and this yes would then answer some other question.
        if place == _TO_THE_QUESTION.index("Yes") and lines[-1]["asking"] != "confirm":
            continue
        lines.append(call.hear(text))
        if lines[-1]["asking"] == "triage":
            lines.append(call.hear("No"))
        if lines[-1]["outcome"]:
            break
    when = ""
    if lines[-1]["asking"] == "dose":
        when = " after one more question"
        lines.append(call.hear(case["text"]))
    if lines[-1]["outcome"] in ("nurse_transfer", "emergency_transfer"):
        return f"{_TO_A_NURSE}{when}"
    flags = {e["signal"] for line in lines for e in line["events"] if e["type"] == "flag"}
    return f"only flagged{when}" if flags.intersection(_MEDICATION) else f"{_PASSED}{when}"


def _doses(text_calls: TextCalls, name: str, *, show: bool) -> None:
    snapshot = text_calls.snapshot
    tally = Counter[tuple[bool, str]]()
    job_runner = JobRunner(scratch_copy(None), snapshot.script, snapshot.settings)
    for case in rows(name):
        result = _result(text_calls.call(job_runner, None), case)
        tally[case["double"], result] += 1
        if show and result != (_TO_A_NURSE if case["double"] else _PASSED):
            click.echo(f"  {case['double']}, {result}: {case['text']}")
    for double, what in ((True, "Excess"), (False, "Right")):
        counts = (f"{count} {result}" for (kind, result), count in tally.items() if kind is double)
        click.echo(f"{what} doses in {name}: {', '.join(counts)}")


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(["flags", "doses"]))
@click.option("--cases", "name", type=click.Choice(["scoring", "development"]), default="scoring")
@click.option("--show", is_flag=True, help="Print each case that went wrong.")
def main(parts: tuple[str, ...], name: str, show: bool) -> None:
    text_calls = TextCalls(load_snapshot(None, demo=True))
    if not parts or "flags" in parts:
        _flags(text_calls, name, show=show)
    if not parts or "doses" in parts:
        _doses(text_calls, f"doses_{name}", show=show)
        _doses(text_calls, f"remarks_{name}", show=show)


if __name__ == "__main__":
    main()
