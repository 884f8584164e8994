"""What the listeners flag in labelled calls, and whether a double dose is caught."""

from collections import Counter
from datetime import UTC, datetime
from typing import Any

import click

from clinicline.daemon.back_office.job_runner import JobRunner
from clinicline.daemon.back_office.text_calls import InProcessOffice, TextCalls
from clinicline.daemon.records.types import CallRecord, TranscriptLine, new_id
from clinicline.daemon.settings.snapshot import load_snapshot
from clinicline.daemon.store.database import scratch_copy
from clinicline.tools.bench.corpus import rows

_MEDICATION = ("dose_mismatch", "missed_doses", "stopped_medication", "medication_confusion")
SAFETY = frozenset((*_MEDICATION, "cannot_afford", "fall", "memory", "abuse"))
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


def _doses(text_calls: TextCalls, name: str, *, show: bool) -> None:
    snapshot = text_calls.snapshot
    tally = Counter[tuple[bool, bool]]()
    job_runner = JobRunner(scratch_copy(None), snapshot.script, snapshot.settings)
    for case in rows(f"doses_{name}"):
        call = text_calls.call(job_runner, None)
        for text in _TO_THE_QUESTION:
            call.hear(text)
        line = call.hear(case["text"])
        caught = any(event.get("signal") == "dose_mismatch" for event in line["events"])
        is_right = caught == case["double"] == (line["outcome"] == "nurse_transfer")
        tally[case["double"], is_right and line["asking"] != "dose"] += 1
        if show and (not is_right or line["asking"] == "dose"):
            click.echo(
                f"  {case['double']} {line['state']['doses']} {line['outcome']} {case['text']}"
            )
    for double, what in ((True, "flagged and sent to the nurse"), (False, "passed")):
        count = tally[double, True] + tally[double, False]
        click.echo(
            f"{'Double' if double else 'Listed'} doses {what}: {tally[double, True]} of {count}"
        )


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(["flags", "doses"]))
@click.option("--cases", "name", type=click.Choice(["scoring", "development"]), default="scoring")
@click.option("--show", is_flag=True, help="Print each case that went wrong.")
def main(parts: tuple[str, ...], name: str, show: bool) -> None:
    text_calls = TextCalls(load_snapshot(None, demo=True))
    if not parts or "flags" in parts:
        _flags(text_calls, name, show=show)
    if not parts or "doses" in parts:
        _doses(text_calls, name, show=show)


if __name__ == "__main__":
    main()
