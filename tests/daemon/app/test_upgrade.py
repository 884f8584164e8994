"""Today's office process, started on a state folder that release 9ce7ba3 wrote.

`released_state/` holds that folder's spool, and SQL dumps of its two databases. That release
took five typed calls while the schedule, the SMS service and the webhooks were failing, and was
killed between retries. A sixth call, by phone, got no answer to its booking and is still in the
spool. The files stand for what clinics have on disk, so never regenerate them with newer code.
"""

import asyncio
import base64
import contextlib
import pickletools
import shutil
import sqlite3
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from clinicline.daemon.app.office_client import OfficeClient
from clinicline.daemon.dialogue.jobs import ListAppointments
from clinicline.tools.sim.ports import free_port
from tests.support.chat import with_settings
from tests.support.outside import sms_settings
from tests.support.webhook import receiving

RELEASED = Path(__file__).with_name("released_state")
BEFORE_EVERY_VISIT = datetime.fromisoformat("2026-01-01T00:00")
UNFINISHED = """
    SELECT key FROM actions WHERE state = 'pending'
    UNION SELECT call_id FROM call_index WHERE unread
"""


@pytest.fixture
def state(tmp_path):
    shutil.copytree(RELEASED / "spool", tmp_path / "spool")
    for name in ("clinicline", "actions"):
        with contextlib.closing(sqlite3.connect(tmp_path / f"{name}.db")) as database:
            database.executescript((RELEASED / f"{name}.sql").read_text())
    return tmp_path


def rows(path, query):
    with contextlib.closing(sqlite3.connect(path, timeout=30)) as database:
        return database.execute(query).fetchall()


def unfinished(state):
    """In the order in which work moves on, so that none slips between two look-ups."""
    spooled = list((state / "spool").iterdir())
    stored = rows(state / "clinicline.db", UNFINISHED)
    workflows = "SELECT workflow_uuid, status FROM workflow_status WHERE status != 'SUCCESS'"
    return spooled + stored + rows(state / "actions.db", workflows)


async def run_office(snapshot):
    """Until it has nothing left to do. Returns each patient's visits, as a call is told them."""
    client = OfficeClient(snapshot, datetime.now(UTC), lambda *_: None)
    running = asyncio.create_task(client.supervisor.run())
    try:
        await client.supervisor.started()
        deadline = time.monotonic() + 120
        while left := unfinished(snapshot.settings.state.dir):
            assert time.monotonic() < deadline, left
            await asyncio.sleep(0.1)
        visits = {}
        for name in ("ruth", "james"):
            future = client.ask(ListAppointments(f"demo-{name}", BEFORE_EVERY_VISIT))
            found = await asyncio.wait_for(asyncio.wrap_future(future), 60)
            visits[name] = [visit.slot.start.isoformat() for visit in found]
        return visits
    finally:
        running.cancel()
        await asyncio.wait([running])


def test_no_stored_workflow_names_a_python_class_or_module(state):
    """DBOS pickles inputs and outputs, and a pickle breaks when a class that it names moves."""
    query = """
        SELECT inputs FROM workflow_input
        UNION ALL SELECT output FROM workflow_output
        UNION ALL SELECT output FROM operation_outputs WHERE serialization = 'py_pickle'
    """
    pickles = [base64.b64decode(text) for (text,) in rows(state / "actions.db", query)]
    opcodes = {opcode.name for each in pickles for opcode, _, _ in pickletools.genops(each)}
    assert "SHORT_BINUNICODE" in opcodes
    assert opcodes.isdisjoint({"GLOBAL", "STACK_GLOBAL", "INST"})


def test_the_spool_is_taken_in_and_each_pending_action_is_done_once(state, text_calls):
    database = state / "clinicline.db"
    pending = rows(database, "SELECT kind FROM actions WHERE state = 'pending' ORDER BY kind")
    assert pending == [("book",), ("cancel",), ("escalate",), ("notify",), ("pharmacy",)]
    resumed = rows(
        state / "actions.db", "SELECT DISTINCT name FROM workflow_status WHERE status = 'PENDING'"
    )
    assert sorted(resumed) == [("deliver_alert",), ("deliver_handoff",), ("perform",)]
    # A spool file is named <kind>-<id>-<revision>.json.
    spooled = {path.stem.rpartition("-")[0] for path in (state / "spool").iterdir()}
    assert {name.partition("-")[0] for name in spooled} == {"call", "alert", "handoff"}

    with receiving(201) as sms, receiving(200) as pharmacy:
        sections = {
            "state": {"dir": state},
            "http": {"listen": f"127.0.0.1:{free_port()}"},
            "sms": sms_settings(sms),
            "pharmacy": {"webhook_url": pharmacy.url},
        }
        visits = asyncio.run(run_office(with_settings(text_calls.snapshot, sections)))

    stored = {
        f"{kind}-{record_id}"
        for kind in ("call", "alert", "handoff")
        for (record_id,) in rows(database, f"SELECT id FROM {kind}s")
    }
    assert spooled <= stored
    assert rows(database, "SELECT DISTINCT state FROM actions") == [("done",)]
    # James's visit in March is cancelled, and the booking in the spooled call is made.
    assert visits == {"ruth": ["2027-03-04T10:00:00"], "james": ["2027-01-01T11:00:00"]}
    caregiver = "+12025550160"
    staff = "+12025550170"
    assert sorted(body["To"] for body in sms.bodies) == [caregiver, staff]
    assert [order["medication"] for order in pharmacy.bodies] == ["metformin"]
