"""Calls that are bridged to the desk, which is a queue that answers with music."""

import asyncio

import pytest

from clinicline.tools.bench.pbx.asterisk import MUSIC_HZ, NURSES
from tests.pbx.clinic import ONCE, PAST_RTP_TIMEOUT_S, can_talk, hears, picks_up, rings, until
from tests.support.audio import speech
from tests.support.clinic import CHEST_PAIN, alerts, happenings

pytestmark = pytest.mark.anyio


async def test_keys_by_rfc_4733_ask_for_the_desk_and_are_carried_to_it(clinic):
    caller, desk = await clinic.with_the_desk()
    await can_talk(caller, desk)
    await caller.press("5")
    assert await until(lambda: desk.keys, "the key") == "5"


async def test_keys_by_info_ask_for_the_desk_and_accept_an_emergency(clinic):
    with clinic.endpoint_with("dtmf_mode=rfc4733", "dtmf_mode=info"):
        caller = await clinic.call()
        await caller.press("0")
        await until(lambda: clinic.desk.calls, "the desk to ring, sooner than for silence", 5)
        await caller.hang_up()
        caller = await clinic.emergency()
        await can_talk(caller, await clinic.accepts(clinic.nurse, caller))


async def holds_and_comes_back(holder, held):
    await can_talk(holder, held)
    await holder.hold()
    await hears(held, MUSIC_HZ)
    await asyncio.sleep(PAST_RTP_TIMEOUT_S)
    await holder.resume()
    await can_talk(holder, held)


async def test_the_desk_puts_a_caller_on_hold_and_comes_back(clinic):
    caller, desk = await clinic.with_the_desk()
    await holds_and_comes_back(desk, caller)
    assert len(clinic.desk.calls) == 1


async def test_a_caller_who_holds_is_not_taken_for_a_dead_box(clinic):
    caller, desk = await clinic.with_the_desk()
    await holds_and_comes_back(caller, desk)
    assert len(clinic.desk.calls) == 1


async def test_the_desk_blind_transfers_a_caller_to_a_nurse(clinic):
    caller, desk = await clinic.with_the_desk()
    await can_talk(caller, desk)
    transfer = asyncio.create_task(desk.blind_transfer(NURSES[0]))
    nurse = await picks_up(clinic.nurse, caller)
    await transfer
    await can_talk(caller, nurse)
    await nurse.hang_up()
    await until(lambda: not caller.is_up, "the call to end")
    call = await clinic.record(caller)
    assert (call["outcome"], alerts(call), len(clinic.desk.calls)) == ("staff_transfer", [], 1)


async def in_the_queue(clinic):
    caller = await clinic.call()
    await caller.press("0")
    await hears(caller, MUSIC_HZ)
    return caller


async def test_an_emergency_in_the_desks_queue_moves_to_the_nurses(clinic):
    caller = await in_the_queue(clinic)
    await caller.say(speech(CHEST_PAIN))
    await can_talk(caller, await clinic.accepts(clinic.nurse, caller))
    assert alerts(await clinic.after(caller, "asked_to_keep")) == [("emergency", "heard")]
    assert not any(call.is_up for call in clinic.desk.calls)


@pytest.mark.set_ups(ONCE)
async def test_an_urgent_symptom_in_the_desks_queue_raises_an_alert_and_rings_a_nurse(clinic):
    caller = await in_the_queue(clinic)
    await caller.say(speech("I have had a fever of one hundred and four since last night."))
    await rings(clinic.nurse, caller)
    call = await clinic.record(caller, alerts)
    assert "urgent" in dict(alerts(call))
    assert "asked_to_keep" in happenings(call)


@pytest.mark.set_ups(ONCE)
async def test_at_night_0_rings_the_answering_service(clinic):
    clinic.configure({}, night=True)
    caller = await clinic.call()
    await caller.press("0")
    await rings(clinic.service, caller)
    assert not clinic.desk.calls
