"""Loads carried files in a scratch folder, and takes back each merge that does not load."""

import tempfile
from pathlib import Path

from clinicline.config import ConfigError, load_section
from clinicline.daemon.gate.scenario import Scenario
from clinicline.daemon.settings.schema import Settings
from clinicline.daemon.settings.snapshot import load_snapshot
from clinicline.daemon.settings.upgrade.editions import Files
from clinicline.daemon.settings.upgrade.files import SCENARIOS, Carried
from clinicline.daemon.settings.versions.content import GatedContent


def _fault(files: Files, settings: Settings, changed: list[str]) -> tuple[str, str] | None:
    """The first file that does not load, and why."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        GatedContent({n: f for n, f in files.items() if n.endswith(".toml")}).write_to(folder)
        try:
            load_snapshot(folder, settings=settings)
            for name in changed:
                if name.startswith(SCENARIOS) and name in files:
                    load_section(Scenario, folder / name)
        except ConfigError as error:
            message = str(error).replace(f"{folder}/", "")
            name = message.partition(":")[0]
            lines = [line.removeprefix(f"{name}: ") for line in message.splitlines()]
            return name, " ".join(lines).rstrip(".")
    return None


def keep_what_loads(carried: Carried, shipped: Files, settings: Settings) -> None:
    # A file that is wrong as the clinic has it is set aside, so that the others can be tried.
    wrong: dict[str, str] = {}
    while changed := carried.changed:
        files = {name: file for name, file in carried.files.items() if name not in wrong}
        files |= {name: shipped[name] for name in wrong if name in shipped}
        if not (fault := _fault(files, settings, changed)):
            break
        name, why = fault
        if name in changed:
            carried.leave(name, f"with this version's changes, it would not load: {why}")
        elif name in files and name not in wrong:
            wrong[name] = why
            if not any(note.file == name for note in carried.notes):
                carried.leave(name, f"it does not load: {why}")
        elif wrong:
            # The shipped stand-in does not fit the clinic's other files, so none can be tried.
            _leave_all(carried, min(wrong))
        else:
            raise ConfigError(f"{name}: {why}.")
    # What works today must go on working.
    if wrong and carried.changed and not _fault(carried.own, settings, []):
        _leave_all(carried, min(wrong))


def _leave_all(carried: Carried, culprit: str) -> None:
    for name in carried.changed:
        carried.leave(name, f"it waits for {culprit} to be corrected")
