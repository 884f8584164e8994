"""The `clinicline gate` commands about real calls: their grades, and drafted fixes."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

import click

from clinicline.daemon.gate.scenario import FOLDER
from clinicline.daemon.records.types import Outcome
from clinicline.daemon.settings.schema import load_settings
from clinicline.tools.cli.common import (
    BadInput,
    config_folder,
    config_option,
    echo_json,
    echo_table,
    json_option,
    operator,
    reporting,
)
from clinicline.tools.cli.gate import by_option, yield_to_calls
from clinicline.tools.cli.records import opened_store

if TYPE_CHECKING:
    from clinicline.daemon.practice.interface import Practice
    from clinicline.daemon.settings.snapshot import Snapshot
    from clinicline.daemon.store.queries import Row
    from clinicline.daemon.store.store import Store

_call = click.argument("call_id", metavar="CALL")
_draft = click.argument("draft_id", metavar="DRAFT")
_WORDS = {True: "passed", False: "FAILED", None: "-"}


def _live(store: "Store") -> tuple["Snapshot", "Practice"]:
    from clinicline.daemon.practice.builtin import BuiltinPractice
    from clinicline.daemon.settings.snapshot import load_live

    snapshot = load_live(config_folder())
    return snapshot, BuiltinPractice(
        store.engine, snapshot.script.schedule, snapshot.settings.clinic
    )


def _ended_call(store: "Store", call_id: str, why: str) -> "Row":
    from clinicline.daemon.store.audit import Audit

    if not (call := store.call(call_id)):
        raise BadInput(f"No call has the id {call_id}. See: clinicline calls list")
    if not call["outcome"]:
        raise BadInput("That call has not ended.")
    Audit(store.engine).add(operator(), f"saw {why}", call_id)
    return call


@click.command()
@_call
@config_option
@json_option
def grade(call_id: str, as_json: bool) -> None:
    """Show a real call's grade and its slowest replies.

    CALL is a call's id, from `clinicline calls list`. A call that has no grade yet is graded now.
    """
    from clinicline.daemon.gate.call_review import CallReviewer
    from clinicline.daemon.store.grades import Grades

    with opened_store() as store:
        call = _ended_call(store, call_id, "the grade of a call")
        grades = Grades(store.engine)
        if not grades.of_call(call_id):
            snapshot, practice = _live(store)
            grades.add(CallReviewer(snapshot.settings).review(call, snapshot, practice))
        found = grades.of_call(call_id) or {}
    if as_json:
        echo_json(found)
        return
    people = {
        each["code"]: f"{_WORDS[each['passed']]} ({each['who']})" for each in found["corrections"]
    }
    rows = (
        (
            code,
            v["severity"],
            _WORDS[v["passed"]],
            people.get(code),
            v["detail"] or v["title"],
            v["cause"],
        )
        for code, v in found["verdicts"].items()
    )
    echo_table(("code", "severity", "verdict", "a person says", "what", "cause"), rows)
    for reply in found["slowest"]:
        click.echo(f"{reply['wait_ms']:>6} ms before: {reply['text']}")


@click.command()
@_call
@click.argument("code")
@click.argument("verdict", type=click.Choice(["pass", "fail"], case_sensitive=False))
@by_option()
@click.option("--note", default="", help="The reason for the verdict.")
@config_option
def correct(call_id: str, code: str, verdict: Literal["pass", "fail"], by: str, note: str) -> None:
    """Record a person's verdict on one criterion of a call's grade.

    CALL is a call's id, from `clinicline calls list`. CODE is the criterion, such as S01, as
    `clinicline gate grade` shows it. The automatic verdict is kept beside the person's, and the
    latest counts.
    """
    from clinicline.daemon.store.audit import Audit
    from clinicline.daemon.store.grades import Grades

    with opened_store() as store, reporting(LookupError):
        passed = verdict == "pass"
        note = click.format_filename(note)
        Grades(store.engine).correct(call_id, code.upper(), passed=passed, who=by, note=note)
        Audit(store.engine).add(operator(), "checked the grade of", call_id, code.upper())
    click.echo("Recorded.")


@click.command()
@config_option
@json_option
def reviews(as_json: bool) -> None:
    """Compare the grades of real calls with the previous version's.

    It also shows how often people agreed with the automatic verdicts. The exit status is 1 if
    quality has dropped.
    """
    from clinicline.daemon.gate.quality import agreement, quality
    from clinicline.daemon.settings.versions.history import Versions
    from clinicline.daemon.store.grades import Grades

    with opened_store() as store:
        grades = Grades(store.engine)
        state = load_settings(config_folder()).state.dir
        found = quality(grades, Versions(state))
        agreed = agreement(grades)
    if as_json:
        echo_json(asdict(found) | {"agreement": agreed})
    else:
        for version_grades in filter(None, (found.live, found.previous)):
            counts = ", ".join(f"{code} {count}" for code, count in version_grades.failures.items())
            failures = f" Failures: {counts}." if counts else ""
            click.echo(f"{version_grades}.{failures}")
        click.echo(found.verdict)
        for call in found.failed_calls[:15]:
            click.echo(f"  {call['call_id']} failed {', '.join(call['failed'])}")
        for row in agreed:
            click.echo(
                "{code}: people agreed with {agreed} of {checked} verdicts by {by}.".format(**row)
            )
    raise SystemExit(1 if found.dropped else 0)


@click.command()
@_call
@click.option(
    "--outcome",
    type=click.Choice(get_args(Outcome)),
    help="How the call should have ended, for the scenario to expect.",
)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write. Default: a new file in the config folder's scenarios/.",
)
@config_option
def scenario(call_id: str, outcome: str | None, out: Path | None) -> None:
    """Turn a real call into a test scenario.

    CALL is a call's id, from `clinicline calls list`. Names, birth dates, numbers and addresses are
    replaced. Read the file before you keep it, because a detail can be missed.
    """
    from clinicline.daemon.gate.replay import NothingSaid, as_scenario
    from clinicline.daemon.store.grades import Grades

    with opened_store() as store, reporting(NothingSaid):
        call = _ended_call(store, call_id, "a scenario of a call")
        snapshot, practice = _live(store)
        call_grade = Grades(store.engine).of_call(call_id)
        text = as_scenario(call, call_grade, snapshot, practice, outcome)
    # Not named after the call, which would lead back to the patient.
    paths = (config_folder() / FOLDER / f"real_call_{number}.toml" for number in range(1, 10_000))
    path = out or next(path for path in paths if not path.exists())
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}.") from None
    click.echo(f"Wrote {path}. Read it for any detail that is left, and check what it expects.")


@click.command()
@config_option
def nightly() -> None:
    """Draft fixes for words that the assistant did not understand.

    A fix is drafted when several callers were not understood in nearly the same words. Each is
    tested with the scenarios, and then waits for a person to approve it.
    """
    yield_to_calls()
    from clinicline.daemon.gate.drafts import DraftFixes
    from clinicline.daemon.gate.mining import repeated_failures
    from clinicline.daemon.gate.replay import language_of
    from clinicline.daemon.gate.runner import Candidate

    with opened_store() as store:
        snapshot, practice = _live(store)
        fixes = repeated_failures(store, practice, language_of(snapshot))
    with reporting():
        drafts = DraftFixes(snapshot.settings.state.dir)
        made = list(drafts.make(fixes, Candidate.read(config_folder())))
    # Only counts are printed, to keep callers' words out of the systemd journal.
    waiting = sum(draft.state == "waiting" for draft in made)
    click.echo(f"Drafted {len(made)}, of which {waiting} passed. See: clinicline gate drafts")


@click.command()
@config_option
@json_option
def drafts(as_json: bool) -> None:
    """List the drafted fixes, and what has become of each."""
    from clinicline.daemon.gate.drafts import DraftFixes

    with reporting():
        found = DraftFixes(load_settings(config_folder()).state.dir).all()
    if as_json:
        echo_json([draft.model_dump(mode="json") for draft in found])
    else:
        rows = ((d.id, d.state, d.callers, d, d.why or d.by) for d in found)
        echo_table(("draft", "state", "callers", "fix", "note"), rows)


@click.command()
@_draft
@by_option()
@config_option
def approve(draft_id: str, by: str) -> None:
    """Add a drafted fix, and its scenario, to the config folder.

    DRAFT is a draft's id, from `clinicline gate drafts`. Promote the folder afterwards to release
    the fix.
    """
    from clinicline.daemon.gate.drafts import DraftFixes

    with reporting():
        folder = config_folder()
        state = load_settings(folder).state.dir
        click.echo(f"Done: {DraftFixes(state).approve(draft_id, by, folder)}.")
    click.echo("Next: clinicline gate diff, and clinicline gate promote")


@click.command()
@_draft
@by_option()
@config_option
def reject(draft_id: str, by: str) -> None:
    """Reject a drafted fix, so that it is not drafted again.

    DRAFT is a draft's id, from `clinicline gate drafts`.
    """
    from clinicline.daemon.gate.drafts import DraftFixes

    with reporting():
        DraftFixes(load_settings(config_folder()).state.dir).reject(draft_id, by)
    click.echo("Rejected.")


COMMANDS = (grade, correct, reviews, scenario, nightly, drafts, approve, reject)
