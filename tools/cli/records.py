"""Commands to read calls, and to read and close alerts and requests."""

import contextlib
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from clinicline.daemon.runtime import control_socket
from clinicline.daemon.settings.schema import Settings, load_settings
from clinicline.tools.cli.common import (
    BadInput,
    config_folder,
    config_option,
    echo_json,
    echo_table,
    json_option,
    reporting,
)

if TYPE_CHECKING:
    from clinicline.daemon.store.store import Store


def _take_in_reserves(store: "Store", settings: Settings) -> None:
    """Stores what is waiting in the reserve files. It does nothing while a daemon holds them."""
    from clinicline.daemon.alerts.reconciler import reconcile_reserve
    from clinicline.daemon.records.spool import take_reserved

    take_reserved(settings.state.dir, store.save)
    reconcile_reserve(store, settings.state.dir, posts=bool(settings.alerts.webhook_url))


@contextlib.contextmanager
def opened_store() -> Iterator["Store"]:
    from sqlalchemy.exc import DBAPIError

    from clinicline.daemon.store.database import StoreError
    from clinicline.daemon.store.store import Store

    os.umask(0o077)
    with reporting(StoreError, DBAPIError, PermissionError, NotADirectoryError, FileExistsError):
        settings = load_settings(config_folder())
        state = settings.state.dir
        state.mkdir(0o700, parents=True, exist_ok=True)
        with contextlib.closing(Store(state, settings)) as store:
            # With the office process down, records would otherwise wait unseen in the spool.
            status = control_socket.ask(state, "status")
            if not status or not status["workers"][-1]["ready"]:
                store.take_in_spool()
            _take_in_reserves(store, settings)
            yield store
            # So that what was acknowledged or erased is not posted at the next start.
            _take_in_reserves(store, settings)


@click.group()
@config_option
def calls() -> None:
    """Read past and current calls."""


@calls.command("list")
@config_option
@json_option
@click.option(
    "--limit",
    type=click.IntRange(1, 10**9),
    help="The most calls to show. Default: 50, or all with --json.",
)
def list_calls(as_json: bool, limit: int | None) -> None:
    """List calls, newest first."""
    from clinicline.tools.admin.call_timeline import local_time

    with opened_store() as store:
        rows = store.calls(limit or (None if as_json else 50))
    if as_json:
        echo_json(rows)
        return
    rest = ("direction", "caller", "outcome", "transfer", "rule")
    echo_table(
        ("id", "started", *rest),
        ([row["id"], local_time(row["started_at"]), *(row[key] for key in rest)] for row in rows),
    )


@calls.command()
@click.argument("call_id", metavar="ID")
@config_option
@json_option
def show(call_id: str, as_json: bool) -> None:
    """Show a call's transcript, timeline and outcome.

    ID is a call's id, from `clinicline calls list`.
    """
    from clinicline.tools.admin.call_timeline import timeline

    with opened_store() as store:
        if call := store.call(call_id.lower()):
            call["observations"] = store.index.observations(call["id"])
            call["actions"] = store.outbox.of_call(call["id"])
    if call is None:
        raise BadInput(f"No call has the id {call_id}. See: clinicline calls list")
    if as_json:
        echo_json(call)
    else:
        click.echo(timeline(call))


@click.group()
@config_option
def alerts() -> None:
    """List and close alerts about emergencies and call-backs."""


@alerts.command("list")
@config_option
@json_option
@click.option(
    "--all", "closed_too", is_flag=True, help="Also list alerts that have been acknowledged."
)
def list_alerts(as_json: bool, closed_too: bool) -> None:
    """List open alerts, newest first."""
    from clinicline.daemon.store.items import advice_for
    from clinicline.tools.admin.call_timeline import local_time

    with opened_store() as store:
        rows = store.alerts(closed_too=closed_too)
    for row in rows:
        row["advice"] = advice_for(row["reason"], row["details"]) or None
    if as_json:
        echo_json(rows)
        return
    rest = ["kind", "reason", "caller", "rule", "advice", "caution", "words"]
    if closed_too:
        rest.append("acknowledged_by")
    echo_table(
        ("id", "raised", *rest),
        ([row["id"], local_time(row["raised_at"]), *(row[key] for key in rest)] for row in rows),
    )


@alerts.command()
@click.argument("alert_id", metavar="ID")
@click.option(
    "--by", required=True, metavar="NAME", help="The name of the person who has dealt with it."
)
@config_option
def ack(alert_id: str, by: str) -> None:
    """Acknowledge an alert, which closes its item in the queue.

    ID is an alert's id, from `clinicline alerts list`.
    """
    if not by.strip():
        raise BadInput("--by needs the name of the person who has dealt with it.")
    with opened_store() as store:
        store.acknowledge(alert_id.lower(), by.strip())
        alert = store.alert(alert_id.lower())
    if alert is None:
        raise BadInput(f"No alert has the id {alert_id}. See: clinicline alerts list")
    click.echo(f"Alert {alert['id']} was acknowledged by {alert['acknowledged_by']}.")


@click.group()
@config_option
def requests() -> None:
    """List and close the requests that the assistant left for staff.

    These are refills, messages and bookings that need a person.
    """


@requests.command("list")
@config_option
@json_option
@click.option("--all", "closed_too", is_flag=True, help="Also list requests that are done.")
@click.option("--queue", metavar="NAME", help="List only the requests in this queue.")
def list_requests(as_json: bool, closed_too: bool, queue: str | None) -> None:
    """List requests: the open urgent ones first, and otherwise the newest first."""
    from clinicline.tools.admin.call_timeline import local_time

    with opened_store() as store:
        rows = store.requests(closed_too=closed_too)
    if queue:
        rows = [row for row in rows if row["queue"].lower() == queue.lower()]
    rows.sort(key=lambda row: not row["urgent"] or bool(row["acknowledged_at"]))
    if as_json:
        echo_json(rows)
        return
    echo_table(
        ("id", "raised", "for", "queue", "urgent", "reason", "who", "verified", "fields"),
        (
            [
                row["id"],
                local_time(row["raised_at"]),
                row["to"],
                row["queue"],
                "yes" if row["urgent"] else "no",
                row["reason"],
                row["who"]["patient"] or row["who"]["caller"] or row["who"]["number"],
                "yes" if row["who"]["verified"] else "no",
                "; ".join(f"{name}: {value}" for name, value in row["fields"].items()),
            ]
            for row in rows
        ),
    )


@requests.command()
@click.argument("request_id", metavar="ID")
@click.option(
    "--by", required=True, metavar="NAME", help="The name of the person who has dealt with it."
)
@config_option
def done(request_id: str, by: str) -> None:
    """Mark a request as done.

    ID is a request's id, from `clinicline requests list`.
    """
    if not by.strip():
        raise BadInput("--by needs the name of the person who has dealt with it.")
    with opened_store() as store:
        store.close_request(request_id.lower(), by.strip())
        request = store.handoff(request_id.lower())
    if request is None:
        raise BadInput(f"No request has the id {request_id}. See: clinicline requests list")
    click.echo(f"Request {request['id']} was closed by {request['acknowledged_by']}.")
