"""What the daemon sends to Asterisk with no patient on the line."""

import asyncio
import json
import sys

import pytest

from clinicline.tools.bench.pbx.extensions import Behaviour
from tests.pbx.clinic import ONCE, SET_UPS, presses_1_when_asked, rings, until

pytestmark = pytest.mark.anyio


@pytest.mark.set_ups([set_up for set_up in SET_UPS if set_up.engine == "baresip"])
async def test_doctor_finds_no_fault_with_the_guides_routes(clinic):
    command = ["-m", "clinicline.tools.cli", "doctor", "--quick", "--json"]
    doctor = await asyncio.create_subprocess_exec(
        sys.executable, *command, "--config", clinic.box.folder, stdout=asyncio.subprocess.PIPE
    )
    printed, _ = await asyncio.wait_for(doctor.communicate(), 60)
    checks = {check["name"]: check["status"] for check in json.loads(printed)["checks"]}
    assert [name for name, status in checks.items() if status == "fail"] == []
    assert (checks["registration"], "hours" in checks) == ("ok", False)


@pytest.mark.set_ups(ONCE)
async def test_the_nurses_are_rung_about_an_emergency_that_nobody_acknowledges(clinic):
    clinic.configure({"escalation.emergency_minutes": 0.05})
    caller = await clinic.emergency()
    await rings(clinic.nurse, caller)
    await caller.hang_up()
    clinic.nurse.behaviour = Behaviour.ANSWERS
    (page,) = await until(lambda: clinic.nurse.calls[1:], "the nurse to be rung again")
    await presses_1_when_asked(page)
    await clinic.record(caller, lambda call: call["alerts"][0]["acknowledged_by"])
