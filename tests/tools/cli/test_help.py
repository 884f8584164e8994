"""The manual's command reference is made from the help texts, so none may be missing."""

import re

import click
import pytest

from clinicline.tools.cli import main


def visible_commands(command=main, path="clinicline"):
    yield pytest.param(command, id=path)
    if isinstance(command, click.Group):
        for name, child in command.commands.items():
            if not child.hidden:
                yield from visible_commands(child, f"{path} {name}")


@pytest.mark.parametrize("command", list(visible_commands()))
def test_help_has_a_summary_and_explains_each_parameter(command):
    assert command.help.splitlines()[0].endswith(".")
    for parameter in command.params:
        if isinstance(parameter, click.Option):
            assert (parameter.help or "").endswith("."), parameter.name
        elif not isinstance(parameter.type, click.Choice):
            for word in re.findall("[A-Z]+", parameter.metavar or parameter.name.upper()):
                assert word in command.help
