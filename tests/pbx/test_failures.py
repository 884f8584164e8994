"""The box is full, bypassed, down, or killed in mid-call."""

import asyncio

import pytest

from clinicline.tools.bench.pbx.asterisk import MANAGER
from tests.pbx.clinic import ONCE, SET_UPS, can_talk, picks_up, rings, until
from tests.support.clinic import alerts

pytestmark = pytest.mark.anyio


async def test_a_call_past_capacity_goes_to_the_desk(clinic):
    clinic.configure({"calls.capacity": 1})
    first = await clinic.call()
    second = await clinic.call()
    await can_talk(second, await picks_up(clinic.desk, second))
    await clinic.after(first, "answered")
    assert clinic.box.latest_call(second.number) is None


async def test_a_call_with_the_desk_leaves_room_for_an_emergency(clinic):
    clinic.configure({"calls.capacity": 1})
    await clinic.with_the_desk()
    caller = await clinic.emergency()
    await rings(clinic.nurse, caller)


@pytest.mark.set_ups(ONCE)
async def test_the_managers_bypass_sends_calls_to_the_desk_until_it_is_ended(clinic):
    async def manager_dials(code):
        manager = await clinic.extensions.dial(code, by=MANAGER)
        await until(lambda: not manager.is_up, "the read-back")

    await manager_dials("*281")
    try:
        bypassed = await clinic.call()
        await rings(clinic.desk, bypassed)
    finally:
        await manager_dials("*280")
    await clinic.after(await clinic.call(), "answered")
    assert clinic.box.latest_call(bypassed.number) is None


@pytest.mark.set_ups(SET_UPS[:3])
async def test_a_restarted_box_ends_the_call_that_it_left_and_the_desk_gets_it(clinic):
    """With no RTP timeout, only the restarted daemon can tell Asterisk."""
    with clinic.endpoint_with("rtp_timeout=5", "rtp_timeout=0"):
        caller = await clinic.call()
        await clinic.after(caller, "answered")
        clinic.kill_box()
        await clinic.start_box()
        await can_talk(caller, await picks_up(clinic.desk, caller))
    assert "call_back" in dict(alerts(await clinic.record(caller)))
    await clinic.after(await clinic.call(), "answered")


async def test_callers_reach_the_desk_when_the_box_is_killed_in_mid_call_and_while_it_is_down(
    clinic,
):
    caller = await clinic.emergency()
    await rings(clinic.nurse, caller)
    clinic.kill_box()
    later = asyncio.create_task(clinic.call())
    desk = await picks_up(clinic.desk, caller)
    await can_talk(caller, desk)
    await desk.hang_up()
    await rings(clinic.desk, await later)
