"""`clinicline doctor`: whether this machine can answer the clinic's phone."""

from collections.abc import Iterator
from pathlib import Path

from clinicline.config import ConfigError
from clinicline.daemon.runtime import control_socket
from clinicline.daemon.settings.snapshot import load_runnable
from clinicline.tools.doctor import ehr, machine, phones, practice
from clinicline.tools.doctor.check import Check


def examine(folder: Path, *, measures: bool | None) -> Iterator[Check]:
    """By default it measures only if no daemon is running, whose callers the load would slow."""
    # First, because an upgrade may be what an old folder needs in order to load.
    yield from machine.upgrade(folder)
    try:
        snapshot = load_runnable(folder)
    except ConfigError as error:
        yield Check("config", "fail", str(error), "Correct that, and run this again.")
        return
    settings = snapshot.settings
    status = control_socket.ask(settings.state.dir, "status")
    yield from machine.config(snapshot)
    models = machine.models(settings)
    yield models
    yield machine.recognition(settings)
    yield machine.clock(settings)
    yield from machine.hours(settings)
    yield from practice.provider_hours(snapshot)
    yield from practice.page_hours(snapshot)
    yield machine.disk(settings)
    yield machine.database(settings)
    yield machine.daemon(status)
    yield from phones.engine(settings)
    yield from phones.certificates(settings)
    yield from phones.ports(settings, status)
    yield phones.registration(settings, status)
    yield from phones.targets(settings)
    yield from ehr.fhir(snapshot)
    yield from ehr.screen(snapshot)
    if status and measures is None:
        why = "not measured, because the load would slow the running daemon's callers"
        yield Check("capacity", "warn", why, "Stop the daemon first, or add --load after hours.")
    elif measures is not False and models.status == "ok":
        from clinicline.tools.doctor.capacity import capacity

        yield capacity(settings)
