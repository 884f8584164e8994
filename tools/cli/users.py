"""Commands to manage the console's users, and to read the audit log."""

import contextlib
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from clinicline.daemon.settings.schema import load_settings
from clinicline.tools.cli.common import (
    config_folder,
    config_option,
    echo_json,
    echo_table,
    json_option,
    operator,
    reporting,
)
from clinicline.tools.cli.records import opened_store

if TYPE_CHECKING:
    from clinicline.daemon.store.accounts import Accounts, UserRole

_ROLE = click.Choice(["nurse", "desk", "admin"], case_sensitive=False)
_name = click.argument("name")


@contextlib.contextmanager
def _accounts(did: str, name: str) -> Iterator["Accounts"]:
    from clinicline.daemon.store.accounts import AccountError, Accounts
    from clinicline.daemon.store.audit import Audit

    with opened_store() as store, reporting(AccountError):
        yield Accounts(store.engine)
        Audit(store.engine).add(operator(), did, name.lower())


def _password() -> str:
    """A password is never taken from a flag, which other users of the machine could read."""
    if sys.stdin.isatty():
        return str(click.prompt("Password", hide_input=True, confirmation_prompt=True))
    return sys.stdin.buffer.readline(1000).decode(errors="replace").rstrip("\r\n")


@click.group()
@config_option
def users() -> None:
    """Manage who may use the console and its API."""


@users.command()
@_name
@click.option(
    "--role",
    type=_ROLE,
    required=True,
    help="What the user may do. A nurse sees the whole queue, desk sees what is not clinical, "
    "and admin sees what desk does and the audit log.",
)
@click.option(
    "--no-password",
    is_flag=True,
    help="Give the user no password. This is for a program, which uses an API token.",
)
@config_option
def add(name: str, role: "UserRole", no_password: bool) -> None:
    """Add a user of the console.

    NAME is the name that the user logs in with. The password is asked for, or read from standard
    input.
    """
    with _accounts(f"added the {role}", name) as accounts:
        accounts.add(name, role, None if no_password else _password())
    click.echo(f"Added {name.lower()}, as {role}.")


@users.command("list")
@config_option
@json_option
def list_users(as_json: bool) -> None:
    """List the users, their roles and their numbers of API tokens."""
    from clinicline.daemon.store.accounts import Accounts

    with opened_store() as store:
        rows = Accounts(store.engine).users()
    columns = ("name", "role", "tokens")
    if as_json:
        echo_json(rows)
    else:
        echo_table(columns, ([row[c] for c in columns] for row in rows))


@users.command()
@_name
@config_option
def password(name: str) -> None:
    """Set a user's password, and log them out everywhere.

    NAME is the name that the user logs in with. The password is asked for, or read from standard
    input.
    """
    with _accounts("set the password of", name) as accounts:
        accounts.change(name, password=_password())
    click.echo("The password is set.")


@users.command()
@_name
@click.argument("role", type=_ROLE)
@config_option
def role(name: str, role: "UserRole") -> None:
    """Change a user's role.

    NAME is the name that the user logs in with. It is followed by the new role.
    """
    with _accounts(f"gave the {role} role to", name) as accounts:
        accounts.change(name, role=role)
    click.echo(f"{name.lower()} has the {role} role.")


@users.command()
@_name
@config_option
def remove(name: str) -> None:
    """Remove a user, with their logins and API tokens.

    NAME is the name that the user logs in with.
    """
    with _accounts("removed", name) as accounts:
        accounts.remove(name)
    click.echo(f"Removed {name.lower()}.")


@users.command()
@_name
@click.option("--revoke", is_flag=True, help="Revoke all of the user's tokens instead.")
@config_option
def token(name: str, revoke: bool) -> None:
    """Print a new API token for a user.

    NAME is the name that the user logs in with. The token has the user's role, and is not shown
    again.
    """
    with _accounts("revoked the tokens of" if revoke else "made a token for", name) as accounts:
        if revoke:
            accounts.revoke(name, "token")
        else:
            click.echo(accounts.issue(name, "token"))


@users.command()
@_name
@config_option
def link(name: str) -> None:
    """Print a link that logs a user in without a password.

    NAME is the name that the user logs in with. The link works once, within an hour.
    """
    with _accounts("made a login link for", name) as accounts:
        address = load_settings(config_folder()).http.url
        click.echo(f"{address}/login/{accounts.issue(name, 'link')}")


@click.command()
@click.argument("words", nargs=-1)
@click.option(
    "--limit",
    type=click.IntRange(1, 10**9),
    default=100,
    show_default=True,
    help="The most entries to show.",
)
@config_option
@json_option
def audit(words: tuple[str, ...], limit: int, as_json: bool) -> None:
    """Show who saw or changed what, newest first.

    With WORDS, it shows only the entries that contain all of them, such as a user's name, a call's
    id or "exported".
    """
    from clinicline.daemon.store.audit import Audit
    from clinicline.tools.admin.call_timeline import local_time

    with opened_store() as store:
        rows = Audit(store.engine).entries(" ".join(words), limit)
    rest = ("who", "did", "subject", "detail")
    table = ([local_time(row["at"]), *(row[key] for key in rest)] for row in rows)
    if as_json:
        echo_json(rows)
    else:
        echo_table(("at", *rest), table)
