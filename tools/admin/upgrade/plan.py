"""Works out everything that an upgrade would change. It writes nothing."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from clinicline.daemon.settings.content.same_day import SAME_DAY_FILE
from clinicline.daemon.settings.content.schedule import SCHEDULE_FILE
from clinicline.daemon.settings.schema import FILE_NAME, Settings
from clinicline.daemon.settings.upgrade.baseline import BASELINE_FILE, inferred, read_baseline
from clinicline.daemon.settings.upgrade.classifier import carry_classifier
from clinicline.daemon.settings.upgrade.editions import Files, editions
from clinicline.daemon.settings.upgrade.files import (
    SCENARIOS,
    Carried,
    Note,
    NoteKind,
    carry,
    text_of,
)
from clinicline.daemon.settings.versions.content import SETTINGS_FILE, GatedContent, read_files
from clinicline.daemon.settings.versions.history import Versions
from clinicline.daemon.settings.versions.storage import GateError
from clinicline.daemon.triage.own_examples import SOURCE_FILE, TRAINED_FILE
from clinicline.tools.admin.config_folder import shipped_files
from clinicline.tools.admin.upgrade.own_settings import carry_settings
from clinicline.tools.admin.upgrade.trial import keep_what_loads

_RULES = "rules.toml"
_OWN = (FILE_NAME, SCHEDULE_FILE, TRAINED_FILE, "listeners/**/[!.]*.toml")


@dataclass(frozen=True)
class Plan:
    folder: Path
    config: Carried
    has_baseline: bool
    versions: dict[int, Carried]
    live: int | None

    @property
    def writes_folder(self) -> bool:
        is_stale = self.has_baseline and self.config.baseline != self.config.base
        return bool(self.config.changed) or is_stale

    @property
    def is_due(self) -> bool:
        return self.writes_folder or any(each.changed for each in self.versions.values())

    @property
    def in_use(self) -> list[Carried]:
        """The folder and the live version."""
        return [self.config, *([self.versions[self.live]] if self.live else [])]

    @property
    def is_whole(self) -> bool:
        """An older version cannot be corrected, so its files do not count."""
        return all(note.kind != NoteKind.left for each in self.in_use for note in each.notes)

    @property
    def needs_review(self) -> bool:
        return any(map(_changes_triage, self.in_use))


def _changes_triage(carried: Carried) -> bool:
    for name in {_RULES, SAME_DAY_FILE}.intersection(carried.changed):
        before = tomllib.loads(text_of(carried.own.get(name, b"")))
        if before != tomllib.loads(text_of(carried.files[name])):
            return True
    return TRAINED_FILE in carried.changed


def _carried_folder(folder: Path, base: Files | None, shipped: Files) -> Carried:
    once_shipped = base or editions()[-1]
    own = read_files(folder, *_OWN, *shipped, *once_shipped)
    carried = carry(own, base or inferred(own, shipped), shipped)
    carry_classifier(carried, folder / SOURCE_FILE, may_be_newer=False)
    return carried


def _carried_version(
    versions: Versions, number: int, config: Carried, folder: Path, settings: Settings
) -> Carried:
    """From the version's own files, so that no edit that waits in the folder goes live."""
    try:
        content = versions.content(number)
    except GateError as error:
        return Carried({}, {}, {}, {}, [Note(NoteKind.left, "", "", str(error).rstrip("."))])
    gated = GatedContent.shipped_names()
    shipped = {name: file for name, file in shipped_files().items() if name in gated}
    own = content.files
    base = read_baseline(versions.baseline(number)) or inferred(own, shipped)
    # A version holds every file that was in force, so any that it lacks is new.
    carried = carry(own, {name: base[name] for name in base if name in own}, shipped)
    carried.files[SETTINGS_FILE] = content.whole_settings_file(settings)
    is_retrained = own.get(TRAINED_FILE) != config.own.get(TRAINED_FILE)
    carry_classifier(carried, folder / SOURCE_FILE, may_be_newer=is_retrained)
    keep_what_loads(carried, shipped, content.applied_to(settings))
    return carried


def _name_retired_scenarios(config: Carried) -> None:
    for name in config.changed:
        if name.startswith(SCENARIOS) and name not in config.files:
            why = f"it is no longer shipped. Add `--retire {Path(name).stem}` to the next promotion"
            config.notes.append(Note(NoteKind.check, name, "", why))


def plan_upgrade(folder: Path, settings: Settings) -> Plan:
    shipped = shipped_files()
    base = read_baseline(folder / BASELINE_FILE)
    config = _carried_folder(folder, base, shipped)
    keep_what_loads(config, shipped, settings)
    is_released = base is None and config.base.get(_RULES) == editions()[0][_RULES]
    if is_released and config.changed:
        carry_settings(config)
    versions = Versions(settings.state.dir)
    if versions.live:
        _name_retired_scenarios(config)
    numbers = [number for number in versions.promotions if number]
    carried = {n: _carried_version(versions, n, config, folder, settings) for n in numbers}
    return Plan(folder, config, base is not None, carried, versions.live)
