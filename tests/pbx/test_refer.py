"""Calls that are handed to Asterisk, which takes the caller at once and never gives them back."""

import asyncio

import pytest

from clinicline.tools.bench.pbx.asterisk import NOTICE_HZ, SERVICE
from clinicline.tools.bench.pbx.extensions import Behaviour
from tests.pbx.clinic import (
    ONCE,
    PAST_RTP_TIMEOUT_S,
    REFER,
    SET_UPS,
    can_talk,
    hears,
    picks_up,
    presses_1_when_asked,
    rings,
)
from tests.support.clinic import alerts, happenings, words

pytestmark = pytest.mark.anyio


def assert_not_confirmed(call, transfer):
    assert call["transfer"] == transfer
    assert alerts(call) == [("emergency", "heard"), ("call_back", "transfer_unknown")]
    assert call["alerts"][1]["details"]["advice"] == "not confirmed, ring back"
    assert "dial" not in happenings(call)
    assert "hang up and call 911" not in words(call, "agent")


@pytest.mark.set_ups(SET_UPS)
async def test_a_referred_caller_hears_the_911_notice_and_then_talks_with_a_nurse(clinic):
    clinic.configure(REFER)
    caller = await clinic.emergency()
    await rings(clinic.nurses[1], caller)
    await hears(caller, NOTICE_HZ)
    await clinic.finish_speaking()
    await can_talk(caller, await picks_up(clinic.nurse, caller))
    assert_not_confirmed(await clinic.record(caller), "referred")


async def test_a_referred_caller_waits_until_a_busy_nurse_is_free(clinic):
    clinic.configure(REFER)
    clinic.nurses_are(Behaviour.IS_BUSY)
    caller = await clinic.emergency()
    await hears(caller, NOTICE_HZ)
    await rings(clinic.nurse, caller, times=2)
    clinic.nurses_are(Behaviour.RINGS_OUT)
    await can_talk(caller, await picks_up(clinic.nurse, caller))
    assert_not_confirmed(await clinic.record(caller), "referred")


@pytest.mark.set_ups(ONCE)
async def test_a_referred_caller_is_kept_when_the_nurses_ring_out(clinic):
    clinic.configure(REFER)
    caller = await clinic.emergency()
    await rings(clinic.nurse, caller, times=2)
    await hears(caller, NOTICE_HZ)
    await can_talk(caller, await picks_up(clinic.nurse, caller))
    assert_not_confirmed(await clinic.record(caller), "referred")


@pytest.mark.set_ups(ONCE)
async def test_a_referred_caller_is_kept_though_the_notice_was_never_recorded(clinic):
    clinic.configure(REFER)
    clinic.nurses_are(Behaviour.IS_BUSY)
    notices = clinic.asterisk.folder / "sounds" / "clinicline"
    mislaid = notices.rename(notices.with_name("mislaid"))
    try:
        caller = await clinic.emergency()
        await rings(clinic.nurse, caller, times=3)
        clinic.nurses_are(Behaviour.RINGS_OUT)
        await can_talk(caller, await picks_up(clinic.nurse, caller))
    finally:
        mislaid.rename(notices)


@pytest.mark.set_ups(ONCE)
async def test_at_night_voicemail_cannot_take_a_referred_emergency(clinic):
    clinic.configure(REFER, night=True)
    clinic.on_call.behaviour = Behaviour.IS_BUSY
    clinic.nurses_are(Behaviour.IS_BUSY)
    caller = await clinic.emergency()
    await rings(clinic.nurse, caller)
    assert "VoiceMail(" in clinic.asterisk.log.read_text(errors="replace")
    clinic.on_call.behaviour = Behaviour.RINGS_OUT
    await hears(caller, NOTICE_HZ)
    clinician = await picks_up(clinic.on_call, caller)
    await presses_1_when_asked(clinician)
    await can_talk(caller, clinician)
    assert_not_confirmed(await clinic.record(caller), "referred")


async def test_a_caller_whom_asterisk_takes_and_drops_leaves_a_call_back(clinic):
    """602 gives a busy signal, as a clinic's own emergency group might."""
    targets = ["sip:602@192.0.2.5", "sip:600@192.0.2.5"]
    clinic.configure(REFER | {"triage.emergency_targets": targets})
    clinic.asterisk.ask(f"database put DND {SERVICE} on")
    try:
        call = await clinic.record(await clinic.emergency())
    finally:
        clinic.asterisk.ask(f"database del DND {SERVICE}")
    assert "refer_failed" in happenings(call)
    assert_not_confirmed(call, "unknown")
    assert not clinic.nurse.calls


async def test_a_call_referred_to_the_desk_outlives_the_boxs_leg(clinic):
    clinic.configure(REFER)
    caller = await clinic.call()
    await caller.press("0")
    desk = await picks_up(clinic.desk, caller)
    call = await clinic.record(caller)
    await asyncio.sleep(PAST_RTP_TIMEOUT_S)
    await can_talk(caller, desk)
    assert (call["transfer"], alerts(call), len(clinic.desk.calls)) == ("referred", [], 1)
