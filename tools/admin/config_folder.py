"""Writes a new config folder."""

import shutil
from pathlib import Path

from clinicline.config import SHIPPED, ConfigError
from clinicline.daemon.gate import scenario
from clinicline.daemon.settings.content import listeners, memory, notices, outbound, pages, script
from clinicline.daemon.settings.schema import FILE_NAME
from clinicline.daemon.settings.snapshot import CONTENT_FILES


def write_config_folder(folder: Path, *, demo: bool) -> None:
    sources = {name: SHIPPED / name for name in (FILE_NAME, *CONTENT_FILES, *script.FILES)}
    shipped = [
        SHIPPED / name
        for name in (notices.FILE_NAME, "recipe.toml", *outbound.FILES, *memory.FILES)
    ]
    shipped += [
        p for name in (listeners.FOLDER, scenario.FOLDER) for p in (SHIPPED / name).rglob("*.toml")
    ]
    sources |= {str(path.relative_to(SHIPPED)): path for path in shipped}
    if demo:
        own = (path for path in (SHIPPED / "demo").rglob("*") if path.suffix in (".toml", ".md"))
        sources |= {str(path.relative_to(SHIPPED / "demo")): path for path in own}
    try:
        if present := [name for name in sources if (folder / name).exists()]:
            raise ConfigError(f"{folder / present[0]} exists. Name another folder, or remove it.")
        (folder / pages.FOLDER).mkdir(parents=True, exist_ok=True)
        for name, source in sources.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, folder / name)
    except OSError as error:
        raise ConfigError(f"{folder}: {error.strerror}.") from None
