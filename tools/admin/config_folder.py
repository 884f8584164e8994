"""Writes a new config folder."""

import shutil
from pathlib import Path

from clinicline.config import SHIPPED, ConfigError
from clinicline.daemon.gate import scenario
from clinicline.daemon.settings.content import listeners, memory, notices, outbound, pages, script
from clinicline.daemon.settings.content.schedule import SCHEDULE_FILE
from clinicline.daemon.settings.schema import FILE_NAME
from clinicline.daemon.settings.snapshot import CONTENT_FILES
from clinicline.daemon.settings.upgrade.baseline import BASELINE_FILE, packed


def _sources() -> dict[str, Path]:
    sources = {name: SHIPPED / name for name in (FILE_NAME, *CONTENT_FILES, *script.FILES)}
    shipped = [
        SHIPPED / name
        for name in (notices.FILE_NAME, "recipe.toml", *outbound.FILES, *memory.FILES)
    ]
    shipped += [
        p for name in (listeners.FOLDER, scenario.FOLDER) for p in (SHIPPED / name).rglob("*.toml")
    ]
    return sources | {str(path.relative_to(SHIPPED)): path for path in shipped}


def shipped_files() -> dict[str, bytes]:
    """The files that an upgrade merges. The settings and schedule are the clinic's own."""
    own = (FILE_NAME, SCHEDULE_FILE)
    return {name: path.read_bytes() for name, path in _sources().items() if name not in own}


def write_config_folder(folder: Path, *, demo: bool) -> None:
    sources = _sources()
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
        (folder / BASELINE_FILE).write_bytes(packed(shipped_files()))
    except OSError as error:
        raise ConfigError(f"{folder}: {error.strerror}.") from None
