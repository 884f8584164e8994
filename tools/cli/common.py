"""What the commands share: finding the config folder, reporting bad input, and printing."""

import contextlib
import getpass
import json
import os
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

import click
from rich.console import Console
from rich.table import Table
from rich.text import Text

from clinicline.config import ConfigError
from clinicline.daemon.practice.interface import PracticeError
from clinicline.daemon.settings.schema import FILE_NAME
from clinicline.models.library import ModelError

_FOLDER = "clinicline.config"
F = TypeVar("F", bound=Callable[..., object])


class BadInput(click.ClickException):
    exit_code = 2


@contextlib.contextmanager
def reporting(*errors: type[Exception]) -> Iterator[None]:
    """Turns errors whose messages are written for users into exit status 2."""
    expected: tuple[type[Exception], ...] = (ConfigError, ModelError, PracticeError, *errors)
    try:
        yield
    except expected as error:
        raise BadInput(str(error)) from None


def _remember(context: click.Context, _: click.Parameter, folder: Path | None) -> None:
    if folder:
        context.meta[_FOLDER] = folder


config_option = click.option(
    "--config",
    type=click.Path(path_type=Path),
    metavar="DIR",
    expose_value=False,
    callback=_remember,
    help="The config folder. Default: $CLINICLINE_CONFIG, or else the current folder if it has "
    "a clinicline.toml.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
date_order_option = click.option(
    "--date-order",
    type=click.Choice(["mdy", "dmy"], case_sensitive=False),
    help="Whether the month or the day comes first. It is needed only for a file in which every "
    "date could be read either way.",
)
encoding_option = click.option(
    "--encoding", default="utf-8-sig", help="The file's text encoding. Default: UTF-8."
)


def _parse_day(_: click.Context, __: click.Parameter, text: str | None) -> str | None:
    from dateutil import parser

    if not text:
        return None
    if text.lower() == "today":
        return datetime.now(UTC).astimezone().date().isoformat()
    try:
        # Two defaults give two days if the text leaves a part out, and the unpacking then fails.
        defaults = (datetime(1904, 1, 1, tzinfo=UTC), datetime(1908, 3, 3, tzinfo=UTC))
        (day,) = {parser.parse(text, default=each).date() for each in defaults}
    except (ValueError, OverflowError):
        raise click.BadParameter(f"{text!r} is not a date. Write it like 2027-03-14.") from None
    return day.isoformat()


def day_option(name: str, help_text: str) -> Callable[[F], F]:
    return click.option(name, metavar="DATE", callback=_parse_day, help=help_text)


def optional_folder() -> Path | None:
    named = click.get_current_context().meta.get(_FOLDER) or os.environ.get("CLINICLINE_CONFIG")
    if not named:
        return Path() if Path(FILE_NAME).is_file() else None
    return Path(named).parent if Path(named).name == FILE_NAME else Path(named)


def config_folder() -> Path:
    if folder := optional_folder():
        return folder
    raise BadInput("Name the config folder with --config DIR. `clinicline init DIR` writes one.")


def operator() -> str:
    """The name under which the audit log records whoever runs this command."""
    return f"shell:{os.environ.get('SUDO_USER') or getpass.getuser()}"


def echo_json(value: object) -> None:
    click.echo(json.dumps(value))


def echo_table(headings: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*(Text("-" if cell in (None, "") else str(cell)) for cell in row))
    console = Console()
    if not console.is_terminal:
        console = Console(width=1000)
    console.print(table)
