"""Commands to read the wait-list, and to take a patient off it."""

from typing import TYPE_CHECKING

import click

from clinicline.tools.cli.common import BadInput, config_option, echo_json, echo_table, json_option
from clinicline.tools.cli.records import opened_store

if TYPE_CHECKING:
    from clinicline.daemon.store.queries import Row

_OWN = ("id", "patient_id", "visit_type", "reason", "by", "number", "joined_in", "joined_at")


@click.group()
@config_option
def waitlist() -> None:
    """List and remove the patients who are waiting for a time to come free."""


def _shown(entry: "Row", patient: "Row | None") -> "Row":
    search = entry["search"]
    offers = [
        {key: offer["slot"][key] for key in ("start", "provider")}
        | {key: offer[key] for key in ("way", "offered_at", "result")}
        for offer in entry["offers"]
    ]
    return (
        {key: entry[key] for key in _OWN}
        | {key: search[key] for key in ("providers", "first_day", "last_day", "earliest", "latest")}
        | {
            "patient": f"{patient['given_name']} {patient['family_name']}" if patient else None,
            "replaces": search["replaces"] or None,
            "offers": offers,
            "ended_at": entry["ended_at"],
            "ended_because": entry["ended_because"] or None,
        }
    )


def _state(row: "Row") -> str:
    if row["ended_because"]:
        return str(row["ended_because"]).replace("_", " ")
    for offer in row["offers"]:
        if not offer["result"]:
            return f"offered {offer['start'][:16]} by {offer['way']}"
    return "waiting"


@waitlist.command("list")
@config_option
@json_option
@click.option("--all", "ended_too", is_flag=True, help="Also list entries that have ended.")
def list_entries(as_json: bool, ended_too: bool) -> None:
    """List the wait-list, oldest first."""
    from clinicline.daemon.store.export import PatientExport

    with opened_store() as store:
        entries = store.waitlist.every() if ended_too else store.waitlist.live()
        patients = PatientExport(store.engine)
        rows = [_shown(entry, patients.patient(entry["patient_id"])) for entry in entries]
    if as_json:
        echo_json(rows)
        return
    echo_table(
        ("id", "patient", "visit", "from", "to", "by", "number", "offers", "state"),
        (
            [
                row["id"],
                row["patient"] or row["patient_id"],
                *(row[key] for key in ("visit_type", "first_day", "last_day", "by", "number")),
                len(row["offers"]),
                _state(row),
            ]
            for row in rows
        ),
    )


@waitlist.command()
@click.argument("entry_id", metavar="ID")
@click.option("--by", required=True, metavar="NAME", help="The name of the person who removes it.")
@config_option
def remove(entry_id: str, by: str) -> None:
    """Take an entry off the wait-list. An offer that has not gone out yet is withdrawn.

    ID is an entry's id, from `clinicline waitlist list`.
    """
    if not by.strip():
        raise BadInput("--by needs the name of the person who removes it.")
    with opened_store() as store:
        was_listed = store.waitlist.remove(entry_id.lower(), by.strip())
    if not was_listed:
        raise BadInput(f"{entry_id} is not on the wait-list. See: clinicline waitlist list")
    click.echo(f"Entry {entry_id.lower()} was removed by {by.strip()}.")
