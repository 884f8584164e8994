"""Carries out an upgrade's plan. If it is cut short, running it again finishes the work."""

import contextlib
import os
import stat
from datetime import UTC, datetime
from pathlib import Path

from clinicline.config import ConfigError
from clinicline.daemon.settings.schema import FILE_NAME, load_settings
from clinicline.daemon.settings.upgrade.baseline import BASELINE_FILE, packed
from clinicline.daemon.settings.versions.content import GatedContent
from clinicline.daemon.settings.versions.history import Versions
from clinicline.daemon.settings.versions.storage import GateStorage
from clinicline.tools.admin.upgrade.plan import Plan, plan_upgrade

BACKUPS = "before-upgrade"


def _copy_access(model: Path, path: Path) -> None:
    wanted = model.stat()
    os.chown(path, wanted.st_uid, wanted.st_gid)
    path.chmod(stat.S_IMODE(wanted.st_mode))


def _make_folder(path: Path) -> None:
    if not path.is_dir():
        _make_folder(path.parent)
        path.mkdir()
        _copy_access(path.parent, path)


def _write(path: Path, data: bytes, *, like: Path) -> None:
    _make_folder(path.parent)
    with path.open("wb") as file:
        _copy_access(like, path)
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def _back_up(folder: Path, names: list[str], *, like: Path) -> Path:
    backup = folder / BACKUPS / f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}"[:-3]
    _make_folder(backup)
    added = ""
    for name in names:
        if (folder / name).exists():
            _write(backup / name, (folder / name).read_bytes(), like=folder / name)
        else:
            added += f"{name}\n"
    _write(backup.with_name(f"{backup.name}.added"), added.encode(), like=like)
    return backup


def _write_folder(plan: Plan) -> Path:
    folder = plan.folder
    config = plan.config
    # New files get this one's owner and mode. The settings may be more private than the rest.
    model = folder / "phrases.toml"
    if not model.exists():
        model = folder / FILE_NAME
    backup = _back_up(folder, [*config.changed, BASELINE_FILE], like=model)
    # The old baseline goes first, since it could not be inferred from a half-upgraded folder.
    writes = [(BASELINE_FILE, packed(config.base))]
    writes += [(name, config.files[name]) for name in config.changed if name in config.files]
    writes.append((BASELINE_FILE, packed(config.baseline)))
    staged = []
    try:
        # All are written before any is in place, so that a full disk changes nothing.
        for step, (name, data) in enumerate(writes):
            path = (folder / name).resolve()  # a symbolic link stays one
            draft = path.with_name(f".upgrade-{step}")
            staged.append((draft, path))
            _write(draft, data, like=path if path.exists() else model)
        for draft, path in staged[:-1]:
            draft.replace(path)
        for name in config.own.keys() - config.files.keys():
            (folder / name).unlink()
        draft, path = staged[-1]
        draft.replace(path)
    finally:
        for draft, _ in staged:
            draft.unlink(missing_ok=True)
    return backup


def upgrade(folder: Path, *, dry_run: bool = False) -> tuple[Plan, Path | None]:
    """Returns what was to be done, and the folder that holds the files that were replaced."""
    settings = load_settings(folder)
    storage = GateStorage(settings.state.dir)
    try:
        # The lock keeps promotions and rollbacks out. Taking it would create the gate's folder.
        needs_lock = storage.folder.exists() and not dry_run
        with storage.locked() if needs_lock else contextlib.nullcontext():
            plan = plan_upgrade(folder, settings)
            if dry_run:
                return plan, None
            backup = _write_folder(plan) if plan.writes_folder else None
            versions = Versions(settings.state.dir)
            for number, carried in plan.versions.items():
                if carried.changed:
                    versions.carry(number, GatedContent(carried.files), packed(carried.baseline))
            return plan, backup
    except OSError as error:
        path = error.filename or folder
        raise ConfigError(f"{path}: {error.strerror}. Correct that, and run this again.") from None
