"""The command reference, from the same click definitions that print `--help`."""

import inspect
from collections.abc import Iterator

import click

from clinicline.tools.cli import main
from clinicline.tools.reference.markdown import page_of, prose, table

_INTRODUCTION = """\
# Commands

This page lists every `clinicline` command. Add `--help` to any of them to see the same text.

A command that shows `--config` reads a config folder. Give the option before or after the \
command. Without it, the folder in `CLINICLINE_CONFIG` is used, and then the current folder.

The exit status is 0 for success, 1 for a failed check, and 2 for bad usage or bad input. With \
`--json` or `--jsonl`, standard output holds nothing but JSON."""


def _walk(context: click.Context) -> Iterator[click.Context]:
    """Every command below this one, with each group before its members."""
    if isinstance(context.command, click.Group):
        for name, command in sorted(context.command.commands.items()):
            if not command.hidden:
                child = click.Context(command, context, name)
                yield child
                yield from _walk(child)


def _paragraphs(command: click.Command) -> Iterator[str]:
    for paragraph in inspect.cleandoc(command.help or "").split("\n\n"):
        # click leaves a paragraph that begins with \b unwrapped.
        if paragraph.startswith("\b"):
            yield f"```{paragraph[1:]}\n```"
        else:
            yield prose(paragraph)


def _section(context: click.Context) -> Iterator[str]:
    command = context.command
    yield f"{'#' * len(context.command_path.split())} {context.command_path}"
    if not isinstance(command, click.Group):
        usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
        yield f"```\n{usage}\n```"
    yield from _paragraphs(command)
    options = (param for param in command.params if isinstance(param, click.Option))
    records = (option.get_help_record(context) for option in options)
    rows = [[f"`{flags}`", prose(meaning)] for flags, meaning in filter(None, records)]
    if rows:
        yield table(["Option", "Meaning"], rows)


def page() -> str:
    root = click.Context(main, info_name="clinicline")
    index = [
        [f"[{name}](#clinicline-{name})", prose(command.get_short_help_str(limit=200))]
        for name, command in sorted(main.commands.items())
        if not command.hidden
    ]
    blocks = [_INTRODUCTION, table(["Command", "What it does"], index)]
    for context in _walk(root):
        blocks += _section(context)
    return page_of(blocks)
