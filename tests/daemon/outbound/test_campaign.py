"""What may be dialled and when, and the tasks that a patient's call starts."""

from datetime import UTC, datetime, timedelta

import pytest

from clinicline.daemon.outbound.assignment import NumberHistory
from clinicline.daemon.outbound.campaign import OutboundCampaign
from clinicline.daemon.settings.outbound import DialError, OutboundSettings
from clinicline.daemon.store.erasure import Erasure, delete_patient
from clinicline.daemon.telephony.leg import LegSignal
from tests.support.chat import RUTH
from tests.support.virtual_outbound import NUMBER

LIMITS = OutboundSettings(
    dial_as="sip:9{number}@pbx", prefixes=("+1 202", "7", "9"), do_not_call=("(202) 555-0166",)
)
VENDORS = [
    {"name": "Lakeside Oxygen", "to": NUMBER, "words": ["oxygen"]},
    {"name": "Elm Nursing", "to": "sip:2025550143@127.0.0.1:9", "words": ["aide"]},
]
LATE = "My oxygen never arrived"


@pytest.mark.parametrize(
    ("to", "target"),
    [
        ("(202) 555-0142", "sip:912025550142@pbx"),
        ("701", "sip:9701@pbx"),
        ("SIP:701@pbx", "sip:701@pbx"),
    ],
)
def test_an_allowed_number(to, target):
    assert LIMITS.target_for(to) == target


@pytest.mark.parametrize(
    ("to", "why"),
    [
        ("911", "emergency"),
        ("9-988", "emergency"),
        ("11", "emergency"),
        ("sip:701@pbx;maddr=192.0.2.1", "parameter"),
        ("sip:%39%31%31@pbx", "emergency"),
        ("415-555-0142", "prefixes"),
        ("sip:nurse@pbx", "prefixes"),
        ("sip:701@elsewhere", "hosts"),
        ("+12025550166", "do_not_call"),
        ("sip:912025550166@pbx", "do_not_call"),
        ("sip:701@pbx\r\nTo: x", "neither"),
    ],
)
def test_a_number_that_is_refused(to, why):
    with pytest.raises(DialError, match=why):
        LIMITS.target_for(to)


def test_nothing_is_allowed_until_it_is_named():
    with pytest.raises(DialError, match="prefixes"):
        OutboundSettings(dial_as="sip:{number}@pbx").target_for("202-555-0142")


def test_a_call_waits_for_our_hours_and_theirs(outbound_with):
    hours = {"mon": "9-17", "tue": "9-17"}
    clinic = {"timezone": "America/Chicago", "holidays": ["2031-03-03"]}
    outbound = outbound_with(outbound={"hours": hours}, clinic=clinic).queue()
    saturday = datetime(2031, 3, 1, tzinfo=UTC)
    tuesday = datetime(2031, 3, 4, 15, tzinfo=UTC)
    assert outbound.scheduler.claim_next(saturday) is None
    assert outbound.store.dials.get(outbound.id)["due_at"].startswith("2031-03-04T15:00")
    opens = OutboundCampaign(outbound.practice.back_office.orders).may_call_from
    assert opens(saturday, NumberHistory(hours={"tue": "10:30-12"})) == tuesday + timedelta(
        hours=1.5
    )
    assert opens(saturday, NumberHistory(hours={"sun": "10-12"})) == tuesday
    assert outbound.scheduler.claim_next(tuesday).dial_id == outbound.id


def test_a_busy_number_is_tried_later_and_later_and_then_left_to_staff(
    outbound_with, tmp_path, database_url
):
    outbound = outbound_with(tmp_path, store={"url": database_url}).queue()
    for minutes, state in ((30, "waiting"), (60, "waiting"), (0, "done")):
        outbound.next_call(answers=False).far.signal(LegSignal.BUSY, LegSignal.CLOSED)
        assert outbound.result()["state"] == state
        assert (
            outbound.scheduler.claim_next(outbound.clock + timedelta(minutes=minutes - 1)) is None
        )
        outbound.later += timedelta(minutes=minutes)
    assert [item["title"] for item in outbound.practice.queue] == [
        "Records request, 202-555-0142: no answer"
    ]
    outbound.store.close()


def test_a_task_outlives_a_crash_and_a_lost_claim_but_not_for_ever(outbound):
    store = outbound.store
    scheduler = outbound.scheduler
    store.save(outbound.rings().wait(2).record)
    assert scheduler.claim_next(outbound.clock) is None
    store.close_interrupted(outbound.clock)
    assert store.alerts() == []
    claims = 1
    for _ in range(9):
        scheduler.settle(outbound.clock)
        outbound.later += timedelta(minutes=1)
        claims += bool(scheduler.claim_next(outbound.clock))
        outbound.later += timedelta(minutes=3)
    assert (claims, store.dials.get(outbound.id)["state"]) == (6, "done")


def test_tasks_are_erased_with_their_patient_and_expire_once_over(outbound):
    dials = outbound.store.dials
    outbound.rings().says("Hello?", "No robots, please.").result()
    outbound.queue()
    list(Erasure(dials.engine).expire(outbound.clock + timedelta(1)))
    assert [dial["state"] for dial in dials.latest(None)] == ["waiting"]
    with dials.engine.begin() as connection:
        delete_patient(connection, "demo-ruth")
    assert dials.latest(None) == []


def test_a_late_delivery_rings_the_vendor_once_and_the_patient_hears_the_result(outbound_with):
    outbound = outbound_with(outbound={"vendors": VENDORS})
    chat = outbound.practice.call(f"{LATE}, and I'd like to book a visit")
    assert outbound.store.dials.latest(None) == []
    chat.say(*RUTH, "My knee")
    outbound.next_call().says("Lakeside Oxygen, dispatch, this is Al.", "Which patient?")
    outbound.says("It will be there tomorrow.", "Yes.", "A flat tire.", "It is 44120.", "Yes.")
    assert outbound.result()["outcome"] == "complete"
    chat.say("Thursday at 10 am", "Yes")
    assert "I have called Lakeside Oxygen for you. They say to expect it on" in chat.everything
    chat.say("No, that is all")
    assert len(outbound.store.dials.latest(None)) == 1
    assert "Vendor follow-up, Lakeside Oxygen: complete" in [
        i["title"] for i in outbound.practice.queue
    ]


@pytest.mark.parametrize(
    ("lines", "why"),
    [
        ([LATE], "not verified"),
        (["When is my visit?", *RUTH, f"{LATE} and the aide never came"], "could be"),
    ],
)
def test_when_it_cannot_ring_the_vendor_staff_are_asked_to(outbound_with, lines, why):
    outbound = outbound_with(outbound={"vendors": VENDORS})
    outbound.practice.call(*lines).call.hang_up()
    assert outbound.store.dials.latest(None) == []
    assert why in str([item["details"] for item in outbound.practice.queue])
