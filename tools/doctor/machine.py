"""Checks of this machine: its config folder, models, clock, disk, database and daemon."""

import ctypes
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sqlalchemy import Engine

from clinicline.config import ConfigError
from clinicline.daemon.actions.escalation import recipients_of
from clinicline.daemon.settings.schema import Settings, load_settings
from clinicline.daemon.settings.snapshot import Snapshot
from clinicline.daemon.speech.plan import AsrPlan
from clinicline.daemon.store import database as store
from clinicline.daemon.store import engines
from clinicline.models.library import ModelError
from clinicline.tools.admin.upgrade.plan import plan_upgrade
from clinicline.tools.cli.service import require_models
from clinicline.tools.doctor.check import Check

_NOT_SYNCHRONISED = 5  # adjtimex's TIME_ERROR
_LEAST_GB = 0.5
_ROOMY_GB = 2


def upgrade(folder: Path) -> Iterator[Check]:
    try:
        settings = load_settings(folder)
    except ConfigError:
        return  # the check of the config reports it
    try:
        plan = plan_upgrade(folder, settings)
    except ConfigError as error:
        yield Check("upgrade", "warn", f"it cannot be told whether one is due: {error}")
        return
    if plan.is_due:
        due = "the config folder or a promoted version has an older Clinicline's files"
        yield Check("upgrade", "warn", due, "Run: clinicline upgrade")
    elif not plan.is_whole:
        left = "some files could not be upgraded"
        yield Check("upgrade", "warn", left, "See: clinicline upgrade --dry-run")


def config(snapshot: Snapshot) -> Iterator[Check]:
    yield Check("config", "ok", f"rules and phrases {snapshot.digest}")
    if not snapshot.version:
        untested = "nothing is promoted, so an edit reaches callers untested"
        yield Check("gate", "warn", untested, "Run: clinicline gate run, and then gate promote")
    elif snapshot.edits_wait:
        waiting = f"callers hear version {snapshot.version}, and the folder has been edited since"
        yield Check("gate", "warn", waiting, "See: clinicline gate diff")
    else:
        yield Check("gate", "ok", f"callers hear version {snapshot.version}")
    if warning := snapshot.review_warning:
        yield Check("review", "warn", warning, "See: clinicline triage review --help")
    if not (snapshot.settings.escalation.ring or recipients_of(snapshot.settings)):
        nobody = "an emergency that nobody acknowledges is told to nobody"
        yield Check("escalation", "warn", nobody, "Switch escalation.ring back on.")


def models(settings: Settings) -> Check:
    try:
        found = require_models(settings, settings.library, fetch=False)
    except ModelError as error:
        return Check("models", "fail", str(error), "See Speech models in docs/operations.md.")
    return Check("models", "ok", f"all {len(found)} are in {settings.models.dir}")


def recognition(settings: Settings) -> Check:
    return Check("speech", "ok", str(AsrPlan.of(settings)))


def clock(settings: Settings) -> Check:
    clinic = settings.clinic
    shown = f"the clinic's time is {clinic.local_time():%a %Y-%m-%d %H:%M}"
    if clinic.hours and not clinic.timezone and time.tzname[0] == "UTC":
        fix = "Set clinic.timezone, or the night routes will be used by day."
        return Check("clock", "warn", f"{shown}, which is UTC", fix)
    if ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(512)) == _NOT_SYNCHRONISED:
        fix = "Install systemd-timesyncd or chrony, and give it a time server."
        return Check("clock", "warn", f"{shown}, and nothing keeps it right", fix)
    return Check("clock", "ok", shown)


def hours(settings: Settings) -> Iterator[Check]:
    night_routes = {
        "triage.after_hours_emergency_targets": settings.triage.after_hours_emergency_targets,
        "triage.after_hours_target": settings.triage.after_hours_target,
        "desk.after_hours_target": settings.desk.after_hours_target,
    }
    unused = ", ".join(key for key, route in night_routes.items() if route)
    if unused and not settings.clinic.hours:
        detail = f"clinic.hours is not set, so night calls take the day routes, and not {unused}"
        fix = 'Set clinic.hours, like { mon = "8:00-17:00", tue = "8:00-17:00" }.'
        yield Check("hours", "warn", detail, fix)


def disk(settings: Settings) -> Check:
    state = settings.state.dir
    nearest = next(path for path in (state, *state.parents) if path.exists())
    if nearest == state and not state.is_dir():
        return Check("disk", "fail", f"{state} is not a folder", "Correct state.dir.")
    if nearest == state and state.stat().st_mode & 0o077:
        return Check("disk", "fail", f"other users can enter {state}", f"Run: chmod 700 {state}")
    free = shutil.disk_usage(nearest).free / 1e9
    detail = f"{free:.1f} GB free for {state}"
    if free >= _ROOMY_GB:
        return Check("disk", "ok", detail)
    fix = "Make room, or shorten [retention]. An hour of recordings takes 115 MB."
    return Check("disk", "fail" if free < _LEAST_GB else "warn", detail, fix)


def _health(engine: Engine, place: object) -> Check:
    store.known_revision(engine, place)
    with engines.reading(engine) as connection:
        if not engines.is_shared(engine):
            if connection.exec_driver_sql("PRAGMA quick_check(1)").scalar() != "ok":
                raise store.StoreError(f"{place} is damaged.")
            return Check("database", "ok", f"{place} is sound")
        theirs = connection.exec_driver_sql("SELECT extract(epoch FROM now())").scalar_one()
    if (apart := abs(float(theirs) - time.time())) > 2:
        fix = "Give every machine the same time server."
        return Check("database", "warn", f"its clock is {apart:.0f} s from this one's", fix)
    return Check("database", "ok", "PostgreSQL answers")


def database(settings: Settings) -> Check:
    """It changes nothing, so it does not migrate."""
    state = settings.state.dir
    url = settings.store.url.get_secret_value()
    place = "store.url" if url else state / store.FILE_NAME
    try:
        with store.explained(place):
            if not url and not (state / store.FILE_NAME).exists():
                return Check("database", "ok", "it will be made at the first start")
            engine = store.connect(state, url)
            try:
                return _health(engine, place)
            finally:
                engine.dispose()
    except store.StoreError as error:
        fix = "Check the server and store.url." if url else "See docs/backups.md."
        return Check("database", "fail", str(error), fix)


def daemon(status: Any) -> Check:
    if not status:
        return Check("daemon", "warn", "not running", "Run: systemctl start clinicline")
    if problems := [problem for problem in status["problems"] if "clinician" not in problem]:
        fix = "See: journalctl -u clinicline"
        return Check("daemon", "warn" if status["ready"] else "fail", "; ".join(problems), fix)
    return Check("daemon", "ok", f"version {status['version']} is ready")
