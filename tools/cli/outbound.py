"""Commands to queue outbound calls, and to read what came of them."""

import contextlib
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from clinicline.daemon.runtime import control_socket
from clinicline.daemon.settings.outbound import DialError, number_of
from clinicline.daemon.settings.schema import load_settings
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
    from clinicline.daemon.outbound.orders import Orders
    from clinicline.daemon.practice.sheets import DateOrder
    from clinicline.daemon.store.store import Store


@contextlib.contextmanager
def _orders() -> Iterator["Orders"]:
    from clinicline.daemon.back_office.job_runner import JobRunner
    from clinicline.daemon.outbound.orders import Orders
    from clinicline.daemon.practice.sheets import SheetError
    from clinicline.daemon.settings.content.outbound import load_outbound_script
    from clinicline.daemon.settings.content.script import load_script

    with opened_store() as store, reporting(DialError, SheetError):
        folder = config_folder()
        settings = load_settings(folder)
        practice = JobRunner(store.engine, load_script(None, folder), settings).practice
        yield Orders(store.dials, practice, load_outbound_script(folder), settings)


def _audit(store: "Store", did: str, subject: str = "", detail: str = "") -> None:
    from clinicline.daemon.store.audit import Audit

    Audit(store.engine).add(operator(), did, subject, detail)


@click.command()
@click.argument("file", required=False, type=click.Path(path_type=Path))
@click.option(
    "--task",
    metavar="NAME",
    help="What the call is for: records, claim, vendor, hold, or a task of your own in tasks.toml.",
)
@click.option("--to", metavar="NUMBER|URI", help="The phone number or SIP address to call.")
@click.option("--patient", metavar="ID", help="The id of the patient whom the call is about.")
@click.option(
    "--office",
    metavar="NAME",
    help="The name of the office that should answer. A patient's details are given only once "
    "it has been confirmed.",
)
@click.option("--records", metavar="TEXT", help="The records to ask for.")
@click.option("--member-id", metavar="ID", help="The patient's insurance member ID, for a claim.")
@day_option("--service-date", "The date of service, for a claim.")
@click.option(
    "--npi", metavar="NPI", help="The National Provider Identifier to give. Default: outbound.npi."
)
@click.option(
    "--desk",
    metavar="NAME",
    help="The department to reach at the other office, in place of the task's own.",
)
@click.option(
    "--staff",
    metavar="NUMBER|URI",
    help="The phone of your own staff to ring when a person is needed. Default: "
    "outbound.staff_target, or else the front desk.",
)
@date_order_option
@encoding_option
@click.option("--dry-run", is_flag=True, help="Check the calls, and queue nothing.")
@click.option(
    "--wait",
    type=click.FloatRange(0),
    default=0,
    metavar="SECONDS",
    help="Wait up to this long for the calls to finish, and print their results.",
)
@config_option
@json_option
def dial(
    file: Path | None,
    date_order: "DateOrder | None",
    encoding: str,
    dry_run: bool,
    wait: float,
    as_json: bool,
    **options: str | None,
) -> None:
    """Queue a call from the assistant to another office.

    Give --task and --to for one call, or a CSV FILE with a row for each and columns named like the
    options. An option fills the cells that are empty. The running daemon places the calls within
    outbound.hours.
    """
    from clinicline.daemon.outbound.orders import read_order
    from clinicline.daemon.outbound.results import shown
    from clinicline.daemon.store.audit import Audit
    from clinicline.daemon.store.bulk import give_way
    from clinicline.tools.admin.call_timeline import outbound_result
    from clinicline.tools.admin.order_sheet import read_orders

    given = {name: value for name, value in options.items() if value}
    if not (file or given.keys() >= {"task", "to"}):
        raise BadInput("Give --task and --to, or a CSV FILE.")
    with _orders() as orders:
        notes = []
        if file:
            dials, known, ignored = read_orders(
                file, given, orders, operator(), date_order, encoding
            )
            if ignored:
                notes.append(f"Columns that were ignored: {', '.join(ignored)}.")
            if known:
                notes.append(f"Rows that are in the queue already: {known}.")
        else:
            dials = [orders.row(read_order(given), operator())]
        if not dry_run:
            orders.dials.add(dials)
            give_way(orders.dials.engine)
            queued = ((each["id"], each["patient_id"] or "") for each in dials)
            Audit(orders.dials.engine).add_many(operator(), "queued a call", queued)
            notes += _delays(orders)
        for note in notes:
            click.echo(note, err=True)
        rows = dials if dry_run else list(map(shown, _awaited(orders, dials, wait)))
    if as_json:
        echo_json(rows if file else rows[0])
        return
    verb = "Would queue" if dry_run else "Queued"
    for row in rows:
        if wait and not dry_run:
            click.echo(outbound_result(row))
        else:
            click.echo(f"{verb} {row['id']}: {row['task']}, {row['to']}")


def _delays(orders: "Orders") -> Iterator[str]:
    from clinicline.daemon.outbound.assignment import NumberHistory
    from clinicline.daemon.outbound.campaign import OutboundCampaign

    now = datetime.now(UTC)
    settings = orders.settings
    if (opens := OutboundCampaign(orders).may_call_from(now, NumberHistory())) > now:
        yield f"Calling hours begin on {settings.clinic.local_time(opens):%A at %H:%M}."
    if not (status := control_socket.ask(settings.state.dir, "status")):
        yield "No daemon is running. The call waits for: clinicline run"
    elif status["outbound"]["capacity"] < 1:
        yield "The daemon has no room for outbound calls. See outbound.concurrency, then reload."


def _awaited(orders: "Orders", dials: list[dict[str, Any]], seconds: float) -> list[dict[str, Any]]:
    deadline = time.monotonic() + seconds
    ids = {each["id"] for each in dials}
    while time.monotonic() < deadline and any(d["id"] in ids for d in orders.dials.unfinished()):
        time.sleep(0.5)
    return list(filter(None, (orders.dials.get(each["id"]) for each in dials)))


@click.group()
@config_option
def outbound() -> None:
    """See and manage outbound calls, and the do-not-call list.

    Each `clinicline dial` queues a task, which may take several calls.
    """


def _found(store: "Store", dial_id: str) -> dict[str, Any]:
    from clinicline.daemon.outbound.results import shown

    if not (found := store.dials.get(dial_id.lower())):
        raise BadInput(f"No outbound task has the id {dial_id}. See: clinicline outbound list")
    return shown(found)


@outbound.command("list")
@config_option
@json_option
@click.option(
    "--csv",
    "as_csv",
    is_flag=True,
    help="Print CSV, with a column for each detail that was asked for.",
)
@day_option("--since", "Show only tasks that were queued from this day on, such as 2027-03-14.")
@click.option(
    "--limit",
    type=click.IntRange(1, 10**9),
    help="The most tasks to show. Default: 50, or all with --json or --csv.",
)
def list_tasks(as_json: bool, as_csv: bool, since: str | None, limit: int | None) -> None:
    """List outbound tasks, newest first."""
    from clinicline.daemon.outbound import results
    from clinicline.tools.admin.call_timeline import local_time

    if as_json and as_csv:
        raise BadInput("Give --json or --csv, not both.")
    start = datetime.fromisoformat(since).astimezone(UTC) if since else None
    with opened_store() as store:
        dials = store.dials.latest(limit or (None if as_json or as_csv else 50), since=start)
    rows = list(map(results.shown, dials))
    keys = ("task", "number", "state", "outcome", "next_step")
    if as_csv:
        click.echo(results.as_csv(dials), nl=False)
    elif as_json:
        echo_json(rows)
    else:
        cells = ([row["id"], local_time(row["created_at"]), *map(row.get, keys)] for row in rows)
        echo_table(("id", "asked", *keys), cells)


@outbound.command()
@click.argument("dial_id", metavar="ID")
@config_option
@json_option
def show(dial_id: str, as_json: bool) -> None:
    """Show the result of an outbound task.

    ID is a task's id, from `clinicline outbound list`.
    """
    from clinicline.tools.admin.call_timeline import outbound_result

    with opened_store() as store:
        found = _found(store, dial_id)
    if as_json:
        echo_json(found)
    else:
        click.echo(outbound_result(found))


@outbound.command()
@click.argument("dial_id", metavar="ID")
@config_option
def cancel(dial_id: str) -> None:
    """Cancel an outbound task that is still waiting.

    ID is a task's id, from `clinicline outbound list`.
    """
    with opened_store() as store:
        found = _found(store, dial_id)
        if not store.dials.cancel(found["id"]):
            raise click.ClickException(f"It is {found['state']}, and not waiting.")
        _audit(store, "cancelled a call", found["id"])
    click.echo("Cancelled.")


@outbound.command()
@config_option
@json_option
def numbers(as_json: bool) -> None:
    """List what is remembered about each number, and which are blocked.

    The assistant remembers a number's route through its phone tree, its opening hours, its hold
    times and some of its answers.
    """
    with opened_store() as store:
        rows = store.dials.numbers()
    if as_json:
        echo_json(rows)
        return

    def cells(row: dict[str, Any]) -> Iterator[object]:
        memory = row["memory"]
        yield from (row["number"], row["blocked_by"])
        yield "; ".join(
            f"{task}: {' '.join(s['chosen']['key'] or s['chosen']['words'] for s in steps)}"
            for task, steps in memory.get("routes", {}).items()
        )
        yield ", ".join(f"{seconds / 60:.1f}" for seconds in memory.get("hold_s", ()))
        for table in ("hours", "answers"):
            yield ", ".join(f"{name} {value}" for name, value in memory.get(table, {}).items())

    echo_table(
        ("number", "blocked by", "routes", "hold minutes", "hours", "answers"), map(cells, rows)
    )


def _set_number(number: str, did: str, **values: object) -> None:
    if not (key := number_of(number)) or len(key) > 200 or not key.isprintable():
        raise BadInput("Give a phone number or a SIP address.")
    with opened_store() as store:
        store.dials.set_number(key, **values)
        _audit(store, did)
    click.echo(f"{did.split()[0].capitalize()} {key}.")


@outbound.command()
@click.argument("number")
@config_option
def block(number: str) -> None:
    """Put a number on the do-not-call list.

    NUMBER is a phone number or a SIP address.
    """
    _set_number(number, "blocked a number", blocked_by=operator())


@outbound.command()
@click.argument("number")
@config_option
def unblock(number: str) -> None:
    """Take a number off the do-not-call list.

    NUMBER is a phone number or a SIP address. A number in the setting outbound.do_not_call stays
    blocked.
    """
    _set_number(number, "unblocked a number", blocked_by=None)


@outbound.command()
@click.argument("number")
@config_option
def forget(number: str) -> None:
    """Forget what the assistant has learnt about a number.

    NUMBER is a phone number or a SIP address. Its routes through the phone tree, opening hours,
    hold times and answers are forgotten. A block stays.
    """
    _set_number(number, "forgot a number", memory={})
