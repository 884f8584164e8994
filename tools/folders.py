"""Writes a new config folder."""

import shutil
from pathlib import Path

from clinicline.config import SHIPPED, ConfigError
from clinicline.daemon.settings import FILE_NAME
from clinicline.daemon.snapshot import CONTENT_FILES


def write_config_folder(folder: Path, *, demo: bool) -> None:
    sources = {FILE_NAME: "demo.toml" if demo else FILE_NAME} | {n: n for n in CONTENT_FILES}
    try:
        if present := [name for name in sources if (folder / name).exists()]:
            raise ConfigError(f"{folder / present[0]} exists. Name another folder, or remove it.")
        folder.mkdir(parents=True, exist_ok=True)
        for name, source in sources.items():
            shutil.copyfile(SHIPPED / source, folder / name)
    except OSError as error:
        raise ConfigError(f"{folder}: {error.strerror}.") from None
