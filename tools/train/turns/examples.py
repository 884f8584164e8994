"""Checks files of example turns, and counts their labels."""

from collections import Counter
from pathlib import Path

import click

from clinicline.config import ConfigError
from clinicline.daemon.lang.example_turns import read_examples


@click.command()
@click.argument("files", nargs=-1, type=click.Path(exists=True, path_type=Path))
def main(files: tuple[Path, ...]) -> None:
    try:
        examples = [example for path in files for example in read_examples(path)]
    except ConfigError as error:
        raise click.ClickException(str(error)) from None
    click.echo(f"{len(examples)} turns")
    click.echo(dict(Counter(label for each in examples for label in each.labels)))
    click.echo(dict(Counter(piece.tag for each in examples for piece in each.pieces)))


if __name__ == "__main__":
    main()
