"""Commands for care calls, and for what is known of a patient between visits."""

import contextlib
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from clinicline.tools.cli.common import (
    BadInput,
    config_folder,
    config_option,
    date_order_option,
    day_option,
    echo_json,
    echo_table,
    encoding_option,
    json_option,
    operator,
    reporting,
)
from clinicline.tools.cli.records import opened_store

if TYPE_CHECKING:
    from clinicline.daemon.back_office.services import BackOffice
    from clinicline.daemon.practice.sheets import DateOrder

_patient = click.argument("patient_id", metavar="ID")
_LONGEST_QUESTION = 1000


@contextlib.contextmanager
def _office() -> Iterator["BackOffice"]:
    """Opens the back office without its listeners, which no command needs."""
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


def _log_view(office: "BackOffice", what: str, subject: str = "") -> None:
    from clinicline.daemon.store.audit import Audit

    Audit(office.store.engine).add(operator(), f"saw {what}", subject)


def _local_time(office: "BackOffice", moment: str | None) -> str:
    clinic = office.snapshot.settings.clinic
    return f"{clinic.local_time(datetime.fromisoformat(moment)):%Y-%m-%d %H:%M}" if moment else ""


@click.command()
@_patient
@click.option(
    "--signal",
    "signals",
    multiple=True,
    metavar="NAME",
    help="Show only this kind of entry, such as fall. It can be repeated.",
)
@day_option("--since", "Show only entries from this day on, such as 2027-03-14.")
@click.option("--retracted", is_flag=True, help="Also show entries that have been retracted.")
@config_option
@json_option
def timeline(
    patient_id: str, signals: tuple[str, ...], since: str | None, retracted: bool, as_json: bool
) -> None:
    """List what a patient has reported on calls, oldest first.

    ID is the patient's id, as it was imported or as the EHR has it.
    """
    from clinicline.daemon.memory.entries import shown

    with _office() as office:
        patient = office.enroller.patient(patient_id)
        wanted = [signal.lower() for signal in signals]
        start = None
        if since:
            start = office.snapshot.settings.clinic.instant(datetime.fromisoformat(since))
        entries = office.store.timeline.of(patient.id, wanted, start, retracted_too=retracted)
        rows = [shown(entry) for entry in entries]
        _log_view(office, "the timeline of", patient.id)
    cells = (
        [
            _local_time(office, r["time"]),
            r["signal"],
            r["value"],
            r["status"],
            " … ".join(r["evidence"]),
        ]
        for r in rows
    )
    if as_json:
        echo_json(rows)
    else:
        echo_table(("time", "signal", "value", "status", "evidence"), cells)


@click.command()
@_patient
@click.argument("question", nargs=-1, required=True)
@click.option(
    "--limit", type=click.IntRange(1, 500), default=5, help="The most results to show. Default: 5."
)
@config_option
@json_option
def recall(patient_id: str, question: tuple[str, ...], limit: int, as_json: bool) -> None:
    """Search what a patient has said on calls, best match first.

    ID is the patient's id, as it was imported or as the EHR has it. QUESTION is what to look for,
    in ordinary words.
    """
    words = click.format_filename(" ".join(question)).strip()
    if not 0 < len(words) <= _LONGEST_QUESTION:
        raise BadInput(f"Ask a question of 1 to {_LONGEST_QUESTION:,} characters.")
    with _office() as office:
        patient = office.enroller.patient(patient_id)
        rows = office.memory.recall(patient, words, limit)
        _log_view(office, "the memory of", patient.id)
    cells = ([_local_time(office, row["time"]), row["call_id"], row["text"]] for row in rows)
    if as_json:
        echo_json(rows)
    else:
        echo_table(("time", "call", "fact"), cells)


@click.group()
@config_option
def care() -> None:
    """Manage check-in calls, consent and the monthly report."""


@care.command()
@click.argument("file", required=False, type=click.Path(path_type=Path))
@click.option("--patient", metavar="ID", help="The patient's id.")
@click.option(
    "--number",
    metavar="NUMBER|URI",
    help="The phone number or SIP address to call. Default: the last one that they consented "
    "to, or else the one on their record.",
)
@day_option("--voice-consent", "The day on which they agreed to automated calls at --number.")
@day_option("--care-consent", "The day on which they agreed to care management.")
@day_option("--care-plan", "The day on which their first care plan was made.")
@click.option("--cadence", help='How often to call, such as "every 10 days". Default: weekly.')
@click.option(
    "--template",
    metavar="NAME",
    help="The check-in template in care.toml to use. Default: the first one.",
)
@click.option(
    "--practitioner",
    metavar="NAME",
    help="The practitioner who supervises their care. A new enrolment needs one.",
)
@click.option(
    "--conditions",
    help="Their conditions that are expected to last 12 months, with ; between them.",
)
@click.option(
    "--timezone", help="Their time zone, such as America/Chicago, if it is not the clinic's."
)
@date_order_option
@encoding_option
@click.option("--dry-run", is_flag=True, help="Check the enrolment, and save nothing.")
@config_option
@json_option
def enrol(
    file: Path | None,
    date_order: "DateOrder | None",
    encoding: str,
    dry_run: bool,
    as_json: bool,
    **options: str | None,
) -> None:
    """Enrol a patient for check-in calls, or change an enrolment.

    Give --patient for one patient, or a CSV FILE with a row for each and columns named like the
    options. With only a number and its voice consent, it allows visit reminders and enrols nobody.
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


# The American spelling works too.
care.add_command(click.Command("enroll", callback=enrol.callback, params=enrol.params, hidden=True))


@care.command("list")
@config_option
@json_option
def list_enrolled(as_json: bool) -> None:
    """List the enrolled patients, and when each is next called."""
    from clinicline.daemon.care.overview import summary

    with _office() as office:
        rows = [summary(office.enroller, each) for each in office.store.care.enrolments()]
        _log_view(office, "the enrolments")
    keys = ("patient_id", "patient", "every_days", "practitioner", "last_result")
    cells = (
        [*map(row.get, keys), row["obstacle"] or _local_time(office, row["next_at"])]
        for row in rows
    )
    if as_json:
        echo_json(rows)
    else:
        echo_table((*keys, "next"), cells)


@care.command()
@_patient
@config_option
@json_option
def show(patient_id: str, as_json: bool) -> None:
    """Show a patient's consents and care calls.

    ID is the patient's id, as it was imported or as the EHR has it. It also shows at which times of
    day they pick up.
    """
    from clinicline.daemon.care.overview import detail

    with _office() as office:
        key = office.enroller.patient(patient_id).id
        found = detail(office.enroller, key)
        obstacle = office.enroller.obstacle(key)
        _log_view(office, "the care calls of", key)
    if as_json:
        echo_json(found)
        return
    click.echo(f"No check-ins: {obstacle}." if obstacle else "Check-ins are on.")
    for each in found["consents"]:
        if each["withdrawn_on"]:
            click.echo(f"{each['number']}: withdrawn {each['withdrawn_on']}")
        else:
            click.echo(f"{each['number']}: consent given {each['given_on']}")
    for key, label in (("picks_up", "Picks up"), ("finishes", "Finishes")):
        click.echo(
            f"{label}: "
            + "; ".join(f"{t['name']} {t['worked']} of {t['tries']}" for t in found[key])
        )
    keys = ("id", "purpose", "state", "result")
    echo_table(
        ("time", *keys),
        ([_local_time(office, c["due_at"]), *map(c.get, keys)] for c in found["calls"]),
    )


@care.command()
@_patient
@config_option
def call(patient_id: str) -> None:
    """Queue a check-in call to a patient.

    ID is the patient's id, as it was imported or as the EHR has it. The daemon calls as soon as the
    calling hours, and the limits on how often a patient is called, allow.
    """
    with _office() as office:
        key = office.enroller.patient(patient_id).id
        office.enroller.call_soon(key, operator())
        soonest = office.care_campaign.soonest(key, datetime.now(UTC))
    click.echo(
        f"The daemon will call from {_local_time(office, soonest.isoformat())}."
        if soonest
        else "No hour is allowed. See care.hours."
    )


@care.command()
@_patient
@click.option(
    "--number",
    default="",
    metavar="NUMBER",
    help="Withdraw consent for this number only. Default: all of their numbers.",
)
@config_option
def withdraw(patient_id: str, number: str) -> None:
    """Record that a patient wants no more automated calls.

    ID is the patient's id, as it was imported or as the EHR has it.
    """
    with _office() as office:
        count = office.enroller.withdraw(office.enroller.patient(patient_id).id, number, operator())
    click.echo(f"Consents withdrawn: {count}.")


def _status_command(verb: Literal["pause", "resume", "end"], summary: str) -> None:
    @care.command(
        verb, help=f"{summary}\n\nID is the patient's id. Visit reminders are not affected."
    )
    @_patient
    @config_option
    def command(patient_id: str) -> None:
        with _office() as office:
            key = office.enroller.patient(patient_id).id
            office.enroller.set_status(key, verb, operator())
            click.echo(f"{key}: {office.enroller.obstacle(key) or 'active'}.")


_status_command("pause", "Pause a patient's check-in calls.")
_status_command("resume", "Resume a patient's check-in calls.")
_status_command("end", "End a patient's enrolment for check-in calls.")


@care.command()
@click.option("--month", metavar="YYYY-MM", help="The month to report on. Default: this month.")
@config_option
@json_option
def report(month: str | None, as_json: bool) -> None:
    """Print the monthly chronic care management report as CSV.

    It has a row for each enrolled patient. It is for a biller to review, and is not a claim.
    """
    from clinicline.daemon.care import billing
    from clinicline.daemon.runtime import spreadsheet

    with _office() as office:
        first = billing.month_of(month) if month else office.enroller.today.replace(day=1)
        rows = billing.report(
            office.store, office.job_runner.practice, office.snapshot.settings.clinic, first
        )
        _log_view(office, "the care management report", f"{first:%Y-%m}")
    text = spreadsheet.as_csv(billing.COLUMNS, (row.values() for row in rows))
    if as_json:
        echo_json(rows)
    else:
        click.echo(text, nl=False)
