"""From dialling until a person answers."""

from datetime import timedelta

import numpy as np
import pytest

from clinicline.daemon.outbound.state_machine import OutboundStateMachine
from clinicline.daemon.telephony.leg import LegSignal
from clinicline.dsp.audio import silence, tone
from tests.support.model_server import ModelServer, tool
from tests.support.virtual_outbound import CLAIM

MAIN = "For billing, press 1. For appointments, press 2. For medical records, press 3."
GREETING = "Medical records, this is Dana."
NOT_THEIRS = ("Name please?", "No, she is not a patient here.")
BEEP = tone(0.4, {1000: -15})
ODD = "For zebras, press 1. For pianos, press 2."


def test_it_presses_for_its_desk_and_speaks_only_once_a_person_has(outbound):
    call = outbound.rings().says(MAIN).music()
    call.says("Your call is important to us.", then_s=2).music(10)
    assert (call.keys, call.said, call.recognitions) == ("3", [], 2)
    assert "automated assistant calling for Maple Street Clinic" in call.says(GREETING).reply


@pytest.mark.parametrize(
    ("heard", "keys"),
    [
        (["If you are a physician, press 4. For billing, press 1.", MAIN], "43"),
        (["For emergencies, press 1. For billing, press 2. For the operator, press 8."], "8"),
        (["For billing, press 1. For the pharmacy, press 2."], "0"),
        (["To get a copy of your file, press 6. For billing, press 1."], "6"),
        ([MAIN, f"That is not a valid option. {MAIN}", f"That is not valid. {MAIN}"], "330"),
        (
            [
                root := "For providers, press 1. For all other calls, press 2.",
                "For referrals, press 1. For the lab, press 2. To go back, press star.",
                root,
                MAIN,
            ],
            "1*23",
        ),
        (
            [root, f"Our building is on Main Street, beside the bank and behind the park. {root}"],
            "12",
        ),
    ],
    ids=["deeper", "operator", "zero", "by meaning", "invalid", "backs up", "dead end"],
)
def test_the_way_through_a_tree(outbound, heard, keys):
    assert outbound.rings().says(*heard).keys == keys


def test_a_spoken_menu_is_answered_in_words(outbound):
    call = outbound.rings().says("In a few words, tell me why you are calling.")
    assert (call.keys, call.said) == ("", ["Medical records."])


def test_ids_are_keyed_when_asked_for_and_a_wrong_echo_is_refused(outbound):
    call = outbound.rings(**CLAIM).says("Enter your NPI, followed by pound.", then_s=5)
    call.says("Please enter the date of service, with a two digit year.", then_s=4)
    call.says("You entered 9 9 8 8 7 7. If that is correct, press 1. To try again, press 2.")
    assert call.keys == "1234567893#" + "110226" + "2"


def test_an_id_that_the_task_may_not_give_is_not_keyed(outbound):
    call = outbound.rings(member_id="XK4471902").says(*["Enter the member ID."] * 2)
    assert call.keys == "0"


def test_a_key_that_is_ignored_is_sent_as_a_tone_and_that_is_remembered(outbound):
    call = outbound.rings().says(MAIN, MAIN, GREETING, *NOT_THEIRS)
    assert (call.keys, call.tones, call.ending()[0]) == ("3", "3", "wrong_office")
    again = outbound.rings().says(MAIN)
    assert (again.keys, again.tones) == ("", "3")


@pytest.fixture
def known(outbound):
    outbound.rings().says(MAIN, GREETING, *NOT_THEIRS).result()
    return outbound.rings()


def test_a_known_menu_is_not_heard_out(known):
    assert known.says("For billing, press 1.", then_s=0.5).keys == "3"


def test_a_known_menu_that_ignores_an_early_key_gets_it_again(known):
    known.says("For billing, press 1.", then_s=0.5).says(MAIN.partition(". ")[2])
    assert (known.keys, known.tones) == ("33", "")


def test_a_menu_that_begins_otherwise_is_heard_out(known):
    known.says("For billing, press 3.", then_s=0.5).says("For medical records, press 1.")
    assert known.keys == "1"


def test_an_option_that_has_moved_is_found_again_and_remembered(known):
    moved = "For billing, press 1. For medical records, press 2. For appointments, press 3."
    known.says("For billing, press 1.", then_s=0.5)
    known.says("For a new visit, press 1. To cancel, press 2. To go back, press 9.", moved)
    assert known.keys == "392"
    known.says(GREETING, *NOT_THEIRS).result()
    assert known.rings().says("For billing, press 1.", then_s=0.5).keys == "2"


def test_when_lost_it_rings_staff_and_a_higher_threshold_does_so_sooner(outbound_with):
    call = outbound_with(outbound={"confidence": 0.9}).rings().says(ODD)
    assert (call.keys, call.legs[1].target) == ("", "sip:desk@127.0.0.1:5070")
    call.legs[1].signal(LegSignal.CLOSED)
    assert call.ending() == ("phone_tree_only", "no_staff")


def test_a_tree_that_only_loops_is_given_up(outbound):
    call = outbound.rings().says(*[ODD] * 8)
    assert (call.keys, call.tones, call.said) == ("120", "12", ["Representative."])
    assert len(call.legs) == 2


@pytest.mark.parametrize(
    ("answer", "keys"),
    [(tool("navigate", option="2"), "2"), (tool("navigate", option="7"), "1"), (500, "1")],
)
def test_a_model_may_choose_only_an_option_that_was_offered(outbound_with, answer, keys):
    with ModelServer() as server:
        server.answer = answer
        cloud = {"base_url": server.url, "model": "m", "timeout_s": 30}
        assert outbound_with(cloud=cloud).rings().says(ODD).keys == keys
    assert "Ruth" not in server.requests[0]


@pytest.mark.parametrize(
    ("sound", "reason", "state"),
    [
        (np.tile(np.r_[tone(0.5, {480: -24, 620: -24}), silence(0.5)], 2), "busy", "waiting"),
        (
            np.concatenate([tone(0.3, {hz: -24}) for hz in (914, 1371, 1777)]),
            "out_of_service",
            "done",
        ),
        (tone(2, {2100: -20}), "fax", "done"),
    ],
)
def test_a_tone_in_early_media_ends_the_call(outbound, sound, reason, state):
    result = outbound.queue().next_call(answers=False).plays(sound).result()
    assert (result["outcome"], result["reason"], result["state"]) == ("no_answer", reason, state)
    assert "early_media" in [event["type"] for event in outbound.record.events]


def test_every_wait_has_a_deadline(outbound_with):
    outbound = outbound_with(outbound={"ring_s": 5, "hold_minutes": 0.2})
    assert outbound.queue().next_call(answers=False).wait(6).ending()[1] == "ringing_too_long"
    assert outbound.rings().wait(16).ending() == ("no_answer", "silence")
    assert outbound.rings().music(15).ending() == ("phone_tree_only", "hold_too_long")
    outbound.recognises = False
    assert len(outbound.rings().says(MAIN).wait(20).legs) == 2


def test_a_hold_of_half_an_hour_is_waited_out(outbound):
    call = outbound.rings().says(MAIN).music()
    call.far.signal(LegSignal.HELD)
    for _ in range(3):
        call.wait(600, step_s=1).says("Please hold.")
    call.far.signal(LegSignal.RESUMED)
    assert call.says(GREETING, *NOT_THEIRS).result()["minutes"]["hold"] > 30


def test_voicemail_gets_no_identifier_though_it_asks_and_only_one_message(outbound):
    asks = "Leave the patient's name and date of birth after the tone."
    call = outbound.rings().says("Hi, this is Dana.", then_s=1).says(asks, then_s=0.4).plays(BEEP)
    assert call.reply.endswith("Please call our office. Our number is 202-555-0100.")
    assert "Ruth" not in str(call.said)
    assert call.ending() == ("voicemail", "")
    outbound.later += timedelta(hours=1)
    assert outbound.next_call().says(asks, then_s=0.4).plays(BEEP).said == []


def test_a_closed_offices_hours_are_remembered(outbound):
    call = outbound.rings().says("We are closed. Our hours are 8 AM to 5 PM, Monday to Friday.")
    assert call.hangs_up().ending() == ("phone_tree_only", "closed")
    assert outbound.store.dials.number("202-555-0142")["memory"]["hours"]["wed"] == "8:00-17:00"


def test_a_fault_ends_the_call_and_keeps_the_task(outbound, monkeypatch):
    call = outbound.rings()
    monkeypatch.setattr(OutboundStateMachine, "step", lambda *_, **__: 1 / 0)
    result = call.result()
    assert (result["reason"], result["state"], call.far.hung_up) == ("fault", "waiting", True)


@pytest.mark.parametrize(
    ("heard", "keys"),
    [
        ("Press 1 for appointments, 2 for billing, 3 for medical records.", "3"),
        ("Press or say 1 for benefits. Press or say 2 for records.", "2"),
        ("If you are not calling about records, press 1. Otherwise press 2.", "2"),
        ("For billing, dial extension 213. For records, dial extension 214.", "214"),
        ("Our fax is no longer in service. For records, press 2.", "2"),
        ("For our mailbox, press 1. For records, press 2.", "2"),
        ("Patients, enter your date of birth. If you are a doctor's office, press 2.", "2"),
    ],
)
def test_a_menu_as_real_trees_word_it(outbound, heard, keys):
    assert outbound.rings().says(heard).keys == keys


def test_a_menu_that_pauses_long_or_never_is_still_read_whole(outbound):
    call = outbound.rings().says("For billing, press 1.", "For records, press 2.", then_s=2)
    assert call.keys == "2"
    assert outbound.rings().says(*[MAIN] * 3, then_s=0.4).keys[0] == "3"


def test_a_virtual_assistant_is_not_a_person(outbound):
    call = outbound.rings("hold").says("Hi, I'm Ava, your virtual assistant. How can I help you?")
    assert (call.said, len(call.legs)) == (["A representative."], 1)


def test_a_status_that_the_tree_reads_out_is_handed_over_and_names_nobody_in_memory(outbound):
    call = outbound.rings(**CLAIM).says("For claims, press 1.", "What is the member ID?")
    call.says("For the claim for Ruth Alvarez, press 1. For benefits, press 2.")
    call.says("If your claim was denied, appeal. It was paid $120.50. Your reference is 884213.")
    assert "Ruth" not in str(call.call._machine.navigator.route).title()
    result = call.hangs_up().result()
    assert (result["state"], result["reason"]) == ("done", "told_by_the_tree")
    assert result["unconfirmed"] == {"status": "paid", "amount": "120.50", "reference": "884213"}
