"""Plays whole calls to a fictional clinic, and counts how many the assistant gets right."""

import asyncio
import contextlib
import tempfile
from pathlib import Path

import click

from clinicline.tools.bench.front_desk.cases import NAMES, Cases
from clinicline.tools.bench.front_desk.grader import Grade, Played, grade
from clinicline.tools.bench.front_desk.questions import ask_all
from clinicline.tools.bench.front_desk.report import report, show_call
from clinicline.tools.bench.front_desk.scratch import write_folder
from clinicline.tools.bench.front_desk.spoken import play_spoken
from clinicline.tools.bench.front_desk.typed import TypedDesk


@click.command()
@click.option("--cases", "name", type=click.Choice(NAMES), default="scoring")
@click.option("--spoken", is_flag=True, help="Speak the calls to a real daemon. Needs flite.")
@click.option("--at-once", type=click.IntRange(1, 16), default=3, help="Spoken calls at a time.")
@click.option("--questions", is_flag=True, help="Ask the single questions instead.")
@click.option("--only", is_flag=True, help="Play only the calls whose IDS follow.")
@click.option("--limit", type=click.IntRange(1), help="Take only the first so many.")
@click.option("--show", is_flag=True, help="Print each call that failed, and why.")
@click.argument("ids", nargs=-1)
def main(
    *,
    name: str,
    spoken: bool,
    at_once: int,
    questions: bool,
    only: bool,
    limit: int | None,
    show: bool,
    ids: tuple[str, ...],
) -> None:
    """Plays whole calls to a fictional clinic's front desk, and grades them."""
    if only != bool(ids):
        raise click.UsageError("Name calls like this: --only d1 d2")
    if questions and (spoken or only):
        raise click.UsageError("--questions cannot be used with --spoken or --only.")
    cases = Cases.named(name)
    try:
        calls = (cases.calls_among(ids) or cases.calls)[:limit]
    except KeyError as error:
        raise click.UsageError(f"The {name} cases have no call {error}.") from None
    grades: list[Grade] = []

    def done(played: Played) -> None:
        grades.append(grade(played, cases.clinic))
        if show and not grades[-1].is_right:
            show_call(grades[-1])

    with tempfile.TemporaryDirectory(prefix="clinicline-bench-") as scratch:
        folder = Path(scratch)
        write_folder(folder, cases)
        if spoken:
            asyncio.run(play_spoken(folder, cases, calls, at_once, done))
        else:
            with contextlib.closing(TypedDesk(folder, cases.clinic)) as desk:
                if questions:
                    now = min(call.now for call in cases.calls).replace(hour=10, minute=0)
                    ask_all(desk, cases.questions[:limit], now, show=show)
                    return
                for call in calls:
                    done(desk.play(call))
    report(grades)


if __name__ == "__main__":
    main()
