"""Starts the real daemon, and has it ring a simulated office for a patient's records."""

import asyncio
import contextlib
import tempfile
from collections.abc import Callable
from pathlib import Path

from clinicline.daemon.settings.schema import Settings
from clinicline.daemon.store.queries import Row
from clinicline.daemon.store.store import Store
from clinicline.tools.admin.call_timeline import outbound_result, timeline
from clinicline.tools.sim.local_daemon import LocalDaemon
from clinicline.tools.sim.office.office import generate
from clinicline.tools.sim.office.sounds import OfficeSounds
from clinicline.tools.sim.office.switchboard import (
    once_called,
    queue_call,
    switchboard_at,
)
from clinicline.tools.sim.ports import free_port

_SEED = 0
_LONGEST_S = 420


async def _call(daemon: LocalDaemon, store: Store, voice: Path) -> Row:
    office = generate(_SEED, "records", Settings().clinic.local_time().date())
    sounds = OfficeSounds([voice])
    sounds.prepare(office)
    async with switchboard_at(f"127.0.0.1:{free_port()}", store, sounds) as switchboard:
        return await once_called(
            store, queue_call(switchboard, daemon, office, "records", 42), _LONGEST_S
        )


def run_outbound_demo(voice: Path, show: Callable[[str], None]) -> bool:
    """True if the task was completed."""
    show("Starting the daemon for a fictional clinic, on this machine only...")
    with (
        tempfile.TemporaryDirectory(prefix="clinicline-demo-") as folder,
        LocalDaemon(Path(folder), f"127.0.0.1:{free_port()}") as daemon,
        contextlib.closing(Store(daemon.state)) as store,
    ):
        show(
            "\nIt rings a simulated office for a patient's records, which takes three minutes...\n"
        )
        task = asyncio.run(_call(daemon, store, voice))
        for call in filter(None, (store.call(each["id"]) for each in task["calls"])):
            show(timeline(call))
        show(f"\n{outbound_result(task)}")
        if task["outcome"] != "complete":
            show(f"\nThe call went wrong. The daemon's log:\n{daemon.log.read_text()}")
    return bool(task["outcome"] == "complete")
