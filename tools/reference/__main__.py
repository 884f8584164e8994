"""Writes the reference pages into the folder that is named on the command line."""

from pathlib import Path

import click

from clinicline.tools.reference import commands, settings


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    """Write settings.md and commands.md in FOLDER."""
    (folder / "settings.md").write_text(settings.page(), encoding="utf-8")
    (folder / "commands.md").write_text(commands.page(), encoding="utf-8")


if __name__ == "__main__":
    main()
