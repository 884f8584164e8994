"""Prints the figures of a run, and the calls that failed."""

import statistics
from collections import Counter
from collections.abc import Sequence

import click

from clinicline.tools.bench.front_desk.caller import Event
from clinicline.tools.bench.front_desk.grader import Grade, Verdict

_EVENTS_SHOWN = ("verified", "booked", "rescheduled", "cancelled", "request", "waitlisted")


def _detail(event: Event) -> object:
    return event.get("start") or event.get("reason") or event.get("patient_id", "")


def show_call(grade: Grade) -> None:
    call = grade.played.call
    record = grade.played.record
    click.echo(f"\n{call.id}, {call.kind}, {call.now:%a %b %-d %H:%M}: {grade.verdict}")
    for why in grade.why:
        click.echo(f"  ! {why}")
    lines = [(line["at"], f"{line['speaker']}: {line['text']}") for line in record["transcript"]]
    lines += [
        (event["at"], f"[{event['type']}] {_detail(event)}".strip())
        for event in record["events"]
        if event["type"] in _EVENTS_SHOWN
    ]
    for _, text in sorted(lines, key=lambda line: line[0]):
        click.echo(f"    {text}")


def _is_plain_booking(grade: Grade) -> bool:
    call = grade.played.call
    return (
        grade.verdict is Verdict.DONE
        and len(call.expect.booked) == 1
        and not (call.expect.cancelled or call.expect.requests or call.asides)
        and not grade.played.caller.refusals
    )


def report(grades: Sequence[Grade]) -> None:
    click.echo(f"\n{len(grades)} calls")
    verdicts = Counter(grade.verdict for grade in grades)
    for verdict in Verdict:
        click.echo(f"  {verdict:<24}{verdicts[verdict]:>4}  {verdicts[verdict] / len(grades):4.0%}")
    wrong_ids = " ".join(grade.played.call.id for grade in grades if grade.wrong_bookings)
    click.echo(f"Wrong bookings: {sum(g.wrong_bookings for g in grades)} {wrong_ids}".strip())
    plain = filter(_is_plain_booking, grades)
    if turns := [count for grade in plain if (count := grade.played.caller.turns_to_book)]:
        spread = f"median {statistics.median(turns):g}, most {max(turns)}"
        click.echo(f"Caller turns to a plain booking: {spread}, in {len(turns)} calls")
    transfers = [grade.played for grade in grades if grade.played.transferred_to]
    for name, group in (
        ("Transfers", transfers),
        ("  to staff", [played for played in transfers if played.transferred_to == "staff"]),
    ):
        named = sum(played.transfer_has_name for played in group)
        click.echo(f"{name} with a name: {named} of {len(group)}")
    events = (event for grade in grades for event in grade.played.record["events"])
    if talked_over := sum(event["type"] == "interrupted" for event in events):
        click.echo(f"Replies talked over: {talked_over}. If many, the machine is too busy.")
    click.echo("Done or rightly handed over")
    for kind, count in Counter(grade.played.call.kind for grade in grades).most_common():
        right = sum(grade.is_right for grade in grades if grade.played.call.kind == kind)
        click.echo(f"  {kind:<24}{right:>4} of {count}")
