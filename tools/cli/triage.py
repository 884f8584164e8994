"""Trying the triage rules on text and recordings."""

from typing import BinaryIO

import click

from clinicline.daemon.snapshot import load_snapshot
from clinicline.tools.cli.common import (
    BadInput,
    config_option,
    echo_json,
    json_option,
    optional_folder,
    reporting,
)


@click.group()
@config_option
def triage() -> None:
    """What counts as an emergency."""


@triage.command()
@click.argument("text", nargs=-1)
@click.option(
    "--jsonl",
    type=click.File("rb"),
    metavar="FILE|-",
    help='Rows of {"text"}, {"turns": [...]} or {"audio": path}. One row out for each.',
)
@config_option
@json_option
def check(text: tuple[str, ...], jsonl: BinaryIO | None, as_json: bool) -> None:
    """Say what triage makes of a caller's words."""
    if bool(text) == bool(jsonl):
        raise BadInput("Give either TEXT or --jsonl FILE.")

    from clinicline.tools.cases import Case, CaseError, Checker, read_cases

    with reporting(CaseError):
        checker = Checker(load_snapshot(optional_folder()))
        if jsonl:
            for case in read_cases(jsonl):
                echo_json(checker.check(case))
            return
        verdict = checker.check(Case(text=" ".join(text)))
    if as_json:
        echo_json(verdict)
    elif verdict["rule"]:
        click.echo(f'{verdict["level"]}: rule {verdict["rule"]}, on "{verdict["evidence"]}"')
    else:
        click.echo(verdict["level"])
