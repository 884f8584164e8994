"""Care calls, and what is known of a patient between visits."""

import contextlib
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from clinicline.tools.cli.common import (
    BadInput,
    config_folder,
    config_option,
    day_option,
    echo_json,
    echo_table,
    json_option,
    operator,
    reporting,
)
from clinicline.tools.cli.records import opened_store

if TYPE_CHECKING:
    from clinicline.daemon.back_office.services import BackOffice

_patient = click.argument("patient_id", metavar="ID")
_LONGEST_QUESTION = 1000


@contextlib.contextmanager
def _office() -> Iterator["BackOffice"]:
    """With no listeners."""
    from clinicline.daemon.back_office.job_runner import JobRunner
    from clinicline.daemon.back_office.services import BackOffice
    from clinicline.daemon.care.enrolment import CareError
    from clinicline.daemon.listeners.pool import ListenerPool
    from clinicline.daemon.practice.sheets import SheetError
    from clinicline.daemon.settings.snapshot import load_live

    with opened_store() as store, reporting(CareError, SheetError):
        snapshot = load_live(config_folder())
        job_runner = JobRunner(store.engine, snapshot.script, snapshot.settings)
        yield BackOffice(store, job_runner, snapshot, ListenerPool({}), lambda *_: None)


def _saw(office: "BackOffice", what: str, subject: str = "") -> None:
    from clinicline.daemon.store.audit import Audit

    Audit(office.store.engine).add(operator(), f"saw {what}", subject)


def _day(office: "BackOffice", moment: str | None) -> str:
    clinic = office.snapshot.settings.clinic
    return f"{clinic.local_time(datetime.fromisoformat(moment)):%Y-%m-%d %H:%M}" if moment else ""


@click.command()
@_patient
@click.option("--signal", "signals", multiple=True, help="Only this one, such as fall.")
@day_option("--since")
@click.option("--retracted", is_flag=True, help="Show retracted entries too.")
@config_option
@json_option
def timeline(
    patient_id: str, signals: tuple[str, ...], since: str | None, retracted: bool, as_json: bool
) -> None:
    """What a patient has reported, oldest first."""
    from clinicline.daemon.memory.entries import shown

    with _office() as office:
        patient = office.enroller.patient(patient_id)
        wanted = [signal.lower() for signal in signals]
        start = (
            office.snapshot.settings.clinic.instant(datetime.fromisoformat(since))
            if since
            else None
        )
        rows = list(
            map(shown, office.store.timeline.of(patient.id, wanted, start, retracted_too=retracted))
        )
        _saw(office, "the timeline of", patient.id)
    cells = (
        [_day(office, r["time"]), r["signal"], r["value"], r["status"], " … ".join(r["evidence"])]
        for r in rows
    )
    echo_json(rows) if as_json else echo_table(
        ("time", "signal", "value", "status", "evidence"), cells
    )


@click.command()
@_patient
@click.argument("question", nargs=-1, required=True)
@click.option("--limit", type=click.IntRange(1, 500), default=5)
@config_option
@json_option
def recall(patient_id: str, question: tuple[str, ...], limit: int, as_json: bool) -> None:
    """Search what a patient has said on every call, best first."""
    if not 0 < len(words := click.format_filename(" ".join(question)).strip()) <= _LONGEST_QUESTION:
        raise BadInput(f"Ask a question of 1 to {_LONGEST_QUESTION:,} characters.")
    with _office() as office:
        rows = office.memory.recall(patient := office.enroller.patient(patient_id), words, limit)
        _saw(office, "the memory of", patient.id)
    cells = ([_day(office, row["time"]), row["call_id"], row["text"]] for row in rows)
    echo_json(rows) if as_json else echo_table(("time", "call", "fact"), cells)


@click.group()
@config_option
def care() -> None:
    """Check-in calls, consent to them, and the monthly report."""


@care.command()
@click.argument("file", required=False, type=click.Path(path_type=Path))
@click.option("--patient", metavar="ID")
@click.option("--number", metavar="NUMBER|URI", help="Default: the one on their record.")
@day_option("--voice-consent", "When they agreed to automated calls at --number.")
@day_option("--care-consent", "When they agreed to care management.")
@day_option("--care-plan", "When their first care plan was made.")
@click.option("--cadence", help='Like "weekly", the default, or "every 10 days".')
@click.option("--template", help="One of those in care.toml.")
@click.option("--practitioner", metavar="NAME", help="Who supervises their care.")
@click.option("--conditions", help="Those expected to last 12 months, with ; between them.")
@click.option("--timezone", help="Theirs, if not the clinic's.")
@click.option("--date-order", type=click.Choice(["mdy", "dmy"], case_sensitive=False))
@click.option("--encoding", default="utf-8-sig", help="Of FILE. Default: UTF-8.")
@click.option("--dry-run", is_flag=True, help="Check it, and save nothing.")
@config_option
@json_option
def enrol(
    file: Path | None,
    date_order: Any,
    encoding: str,
    dry_run: bool,
    as_json: bool,
    **options: str | None,
) -> None:
    """Enrol a patient or change their terms, or do so for each row of a CSV FILE.

    With only a number and its voice consent, it allows reminders and enrols nobody.
    """
    from clinicline.daemon.care.enrolment import read_form
    from clinicline.tools.admin.enrolment_sheet import enrol_from

    given = {name: value for name, value in options.items() if value}
    if bool(file) == ("patient" in given):
        raise BadInput("Give either --patient or a CSV FILE.")
    with _office() as office:
        enroller = office.enroller
        if file:
            ids, notes = enrol_from(
                file, given, enroller, operator(), date_order, encoding, save=not dry_run
            )
        else:
            patient = enroller.patient(given["patient"])
            form = read_form(given)
            with office.store.engine.connect() as connection, connection.begin() as transaction:
                ids = [patient.id]
                notes = enroller.save(connection, patient, form, operator(), in_person=True)
                if dry_run:
                    transaction.rollback()
        obstacles = {key: why for key in ids if not dry_run and (why := enroller.obstacle(key))}
        notes += [f"{key} will get no check-ins: {why}." for key, why in obstacles.items()]
    if as_json:
        echo_json({"patients": ids, "notes": notes, "saved": not dry_run})
        return
    for note in notes:
        click.echo(note, err=True)
    whom = ids[0] if len(ids) == 1 else f"{len(ids):,} patients"
    click.echo(f"{'Checked' if dry_run else 'Saved'} {whom}.")


care.add_command(click.Command("enroll", callback=enrol.callback, params=enrol.params, hidden=True))


@care.command("list")
@config_option
@json_option
def list_enrolled(as_json: bool) -> None:
    """Who is enrolled, and when each is next called."""
    from clinicline.daemon.care.overview import summary

    with _office() as office:
        rows = [summary(office.enroller, each) for each in office.store.care.enrolments()]
        _saw(office, "the enrolments")
    keys = ("patient_id", "patient", "every_days", "practitioner", "last_result")
    cells = ([*map(row.get, keys), row["obstacle"] or _day(office, row["next_at"])] for row in rows)
    echo_json(rows) if as_json else echo_table((*keys, "next"), cells)


@care.command()
@_patient
@config_option
@json_option
def show(patient_id: str, as_json: bool) -> None:
    """One patient's consents and calls, and what has been learnt from them."""
    from clinicline.daemon.care.overview import whole

    with _office() as office:
        found = whole(office.enroller, key := office.enroller.patient(patient_id).id)
        obstacle = office.enroller.obstacle(key)
        _saw(office, "the care calls of", key)
    if as_json:
        echo_json(found)
        return
    click.echo(f"No check-ins: {obstacle}." if obstacle else "Check-ins are on.")
    for each in found["consents"]:
        click.echo(
            f"{each['number']}: "
            + (
                f"withdrawn {each['withdrawn_on']}"
                if each["withdrawn_on"]
                else f"consent given {each['given_on']}"
            )
        )
    for key, label in (("picks_up", "Picks up"), ("finishes", "Finishes")):
        click.echo(
            f"{label}: "
            + "; ".join(f"{t['name']} {t['worked']} of {t['tries']}" for t in found[key])
        )
    keys = ("id", "purpose", "state", "result")
    echo_table(
        ("time", *keys), ([_day(office, c["due_at"]), *map(c.get, keys)] for c in found["calls"])
    )


@care.command()
@_patient
@config_option
def call(patient_id: str) -> None:
    """Place a check-in as soon as the hours and the caps allow."""
    with _office() as office:
        key = office.enroller.patient(patient_id).id
        office.enroller.call_soon(key, operator())
        soonest = office.scheduler.soonest(key, datetime.now(UTC))
    click.echo(
        f"The daemon will call from {_day(office, soonest.isoformat())}."
        if soonest
        else "No hour is allowed. See care.hours."
    )


@care.command()
@_patient
@click.option("--number", default="", help="Default: every one.")
@config_option
def withdraw(patient_id: str, number: str) -> None:
    """Record that a patient wants no more automated calls."""
    with _office() as office:
        count = office.enroller.withdraw(office.enroller.patient(patient_id).id, number, operator())
    click.echo(f"Consents withdrawn: {count}.")


def _status_command(verb: Any, summary: str) -> None:
    @care.command(verb, help=summary)
    @_patient
    @config_option
    def command(patient_id: str) -> None:
        with _office() as office:
            office.enroller.set_status(
                key := office.enroller.patient(patient_id).id, verb, operator()
            )
            click.echo(f"{key}: {office.enroller.obstacle(key) or 'active'}.")


_status_command("pause", "Stop a patient's check-ins for now.")
_status_command("resume", "Start them again.")
_status_command("end", "End a patient's enrolment.")


@care.command()
@click.option("--month", metavar="YYYY-MM", help="Default: this one.")
@config_option
@json_option
def report(month: str | None, as_json: bool) -> None:
    """Print the chronic care management report as CSV, for a biller to review."""
    from clinicline.daemon.care import billing
    from clinicline.daemon.runtime import spreadsheet

    with _office() as office:
        first = billing.month_of(month) if month else office.enroller.today.replace(day=1)
        rows = billing.report(
            office.store, office.job_runner.practice, office.snapshot.settings.clinic, first
        )
        _saw(office, "the care management report", f"{first:%Y-%m}")
    text = spreadsheet.as_csv(billing.COLUMNS, (row.values() for row in rows))
    echo_json(rows) if as_json else click.echo(text, nl=False)
