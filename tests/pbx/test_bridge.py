"""Emergencies in bridge mode."""

import pytest

from clinicline.tools.bench.pbx.extensions import Behaviour
from tests.pbx.clinic import ONCE, PAST_RTP_TIMEOUT_S, SET_UPS, can_talk, picks_up, rings, until
from tests.support.audio import speech
from tests.support.clinic import alerts, happenings, words

pytestmark = pytest.mark.anyio


@pytest.mark.set_ups(SET_UPS)
async def test_a_nurse_answers_presses_1_and_talks_with_the_caller(clinic):
    caller = await clinic.emergency()
    await rings(clinic.nurses[1], caller)
    nurse = await clinic.accepts(clinic.nurse, caller)
    await can_talk(caller, nurse)
    await nurse.hang_up()
    await until(lambda: not caller.is_up, "the call to end")
    call = await clinic.record(caller)
    assert (call["transfer"], alerts(call)) == ("bridged", [("emergency", "heard")])
    assert "911" in words(call, "agent")
    assert not clinic.desk.calls


async def test_busy_nurses_are_rung_until_one_is_free(clinic):
    clinic.nurses_are(Behaviour.IS_BUSY)
    caller = await clinic.emergency()
    await rings(clinic.nurse, caller, times=3)
    assert "asked_to_accept" not in happenings(await clinic.after(caller, "dial"))
    clinic.nurses_are(Behaviour.RINGS_OUT)
    await rings(clinic.nurse, caller, times=4)
    await can_talk(caller, await clinic.accepts(clinic.nurse, caller))


async def test_nurses_who_ring_out_are_rung_again_and_a_hang_up_leaves_a_call_back(clinic):
    clinic.configure({"triage.ring_s": PAST_RTP_TIMEOUT_S})
    caller = await clinic.emergency()
    first = await rings(clinic.nurse, caller)
    second = await rings(clinic.nurse, caller, times=2)
    assert (first.is_up, caller.is_up, clinic.desk.calls) == (False, True, [])
    await caller.hang_up()
    await until(lambda: not second.is_up, "the ringing to stop")
    call = await clinic.record(caller)
    assert "asked_to_accept" not in happenings(call)
    assert alerts(call) == [("emergency", "heard"), ("call_back", "caller_hung_up")]


async def test_a_nurses_voicemail_cannot_take_an_emergency(clinic):
    caller = await clinic.emergency()
    voicemail = await picks_up(clinic.nurse, caller)
    await voicemail.say(speech("Please leave a message after the tone."))
    await rings(clinic.nurses[1], caller, times=2)
    assert not voicemail.is_up
    assert "joined" not in happenings(await clinic.after(caller, "asked_to_accept"))
    await can_talk(caller, await clinic.accepts(clinic.nurses[1], caller))


@pytest.mark.set_ups(ONCE)
async def test_at_night_the_on_call_clinician_is_rung_first(clinic):
    clinic.configure({}, night=True)
    caller = await clinic.emergency()
    await can_talk(caller, await clinic.accepts(clinic.on_call, caller))
    assert not clinic.nurse.calls
