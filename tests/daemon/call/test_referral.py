"""What may be believed after a REFER."""

import pytest

from clinicline.daemon.telephony.leg import LegSignal

NURSE = "sip:nurse@pbx"
EMERGENCY = "he is not breathing"
NOT_CONFIRMED = ("call_back", "transfer_unknown")


@pytest.fixture
def clinic(as_shipped):
    return as_shipped("refer")


def referred(clinic):
    clinic.hear(leg := clinic.ring(), EMERGENCY)
    assert leg.referred_to == [NURSE]
    return leg


def taken_by_the_nurse(clinic):
    clinic.dialled[0].signal(LegSignal.ANSWERED)
    clinic.press(clinic.dialled[0], "1")
    return clinic.dialled[0]


def test_a_report_of_success_confirms_nothing_and_no_words_are_claimed(clinic):
    referred(clinic).signal(LegSignal.REFER_SUCCEEDED, LegSignal.CLOSED)
    clinic.wait(3)
    assert clinic.call.transfer == "referred"
    assert clinic.alerts == [("emergency", "heard"), NOT_CONFIRMED]
    advice = {alert.details["advice"] for alert in clinic.latest_alerts}
    assert advice == {"not confirmed, ring back"}
    assert clinic.said() == [clinic.snapshot.phrases.greeting]


@pytest.mark.parametrize("signals", [[LegSignal.REFER_FAILED], []], ids=["busy", "silent"])
def test_nobody_is_joined_to_a_leg_that_the_caller_has_left(clinic, signals):
    leg = referred(clinic)
    leg.sends_audio = False
    leg.signal(*signals)
    clinic.wait(2.5 if signals else 17.5)
    assert clinic.alerts == [("emergency", "heard"), NOT_CONFIRMED]
    clinic.wait(22)
    assert (clinic.targets, clinic.call.transfer, leg.hung_up) == ([], "unknown", True)
    assert clinic.alerts == [("emergency", "heard"), NOT_CONFIRMED]
    assert clinic.said() == [clinic.snapshot.phrases.greeting]


def test_a_routine_caller_whom_the_pbx_lost_is_rung_back_too(clinic):
    clinic.press(leg := clinic.ring(), "0")
    clinic.wait(1.3)
    leg.sends_audio = False
    leg.signal(LegSignal.REFER_FAILED)
    clinic.wait(23)
    assert (clinic.targets, clinic.alerts) == ([], [NOT_CONFIRMED])


def test_packets_with_no_voice_get_a_nurse_and_a_call_back(clinic):
    referred(clinic).signal(LegSignal.REFER_FAILED)
    clinic.wait(1)
    taken_by_the_nurse(clinic).signal(LegSignal.CLOSED)
    clinic.wait(3)
    assert (clinic.call.transfer, clinic.alerts[1:]) == ("unknown", [NOT_CONFIRMED])


@pytest.mark.parametrize("speaks_first", [True, False])
def test_a_voice_shows_that_the_caller_is_back(clinic, speaks_first):
    (leg := referred(clinic)).signal(LegSignal.REFER_FAILED)
    clinic.wait(1)
    if speaks_first:
        clinic.hear(leg, "hello hello2 hello3")
        assert "Hang up and call 911" in clinic.said()[-1]
    nurse = taken_by_the_nurse(clinic)
    clinic.hear(leg, "hello")
    nurse.signal(LegSignal.CLOSED)
    clinic.wait(3)
    assert (clinic.call.transfer, clinic.alerts[1:]) == ("bridged", [])


def test_a_refused_refer_never_took_the_caller(clinic):
    leg = referred(clinic)
    leg.sends_audio = False
    leg.signal(LegSignal.REFER_REFUSED)
    clinic.wait(0.02)
    assert clinic.targets == [NURSE]
    assert "Hang up and call 911" in clinic.said()[-1]
    taken_by_the_nurse(clinic).signal(LegSignal.CLOSED)
    clinic.wait(3)
    assert (clinic.call.transfer, clinic.alerts[1:]) == ("bridged", [])


@pytest.mark.parametrize("ticks", [0, 1, 200])
def test_an_emergency_that_comes_back_is_known_however_soon_and_however_full(as_shipped, ticks):
    clinic = as_shipped("refer", calls={"capacity": 1})
    leg = clinic.ring()
    leg.say(EMERGENCY)
    while not leg.referred_to:
        clinic.wait(0.02)
    leg.signal(LegSignal.REFER_SUCCEEDED, LegSignal.CLOSED)
    clinic.wait(0.02 * ticks)
    if ticks:
        assert not clinic.ring(number="2025550199").refused
    again = clinic.ring(headers={"Referred-By": "<sip:clinicline@pbx>"})
    assert (again.refused, clinic.targets) == (False, [NURSE])
    assert ("emergency", "returned") in clinic.alerts


def test_the_transcript_holds_only_as_much_of_a_phrase_as_was_played(clinic):
    leg = clinic.ring()
    clinic.wait(0.3)
    leg.signal(LegSignal.CLOSED)
    (line,) = clinic.said()
    assert line.endswith("…")
    assert clinic.snapshot.phrases.greeting.startswith(line[:-1])
    assert 5 < len(line.split()) < 20


@pytest.mark.parametrize(("words", "target"), [("hello", "sip:desk@pbx"), (EMERGENCY, NURSE)])
def test_a_leg_that_goes_deaf_is_referred_even_in_bridge_mode(as_shipped, words, target):
    clinic = as_shipped()
    clinic.hear(leg := clinic.ring(), words)
    leg.signal(LegSignal.DEAF)
    clinic.wait(0.02)
    assert leg.referred_to == [target]
    leg.signal(LegSignal.REFER_SUCCEEDED, LegSignal.CLOSED)
    clinic.wait(3)
    assert clinic.alerts[-1][0] == "call_back"


def test_each_referral_that_is_not_confirmed_says_so(clinic):
    clinic.press(leg := clinic.ring(), "0")
    clinic.wait(1.3)
    leg.sends_audio = False
    leg.signal(LegSignal.REFER_FAILED)
    clinic.wait(2.5)
    clinic.hear(leg, EMERGENCY)
    leg.signal(LegSignal.REFER_SUCCEEDED, LegSignal.CLOSED)
    clinic.wait(3)
    assert clinic.alerts == [NOT_CONFIRMED, ("emergency", "heard"), NOT_CONFIRMED]


def test_a_lost_caller_can_ring_again_and_their_empty_leg_is_not_rung_for_for_ever(as_shipped):
    clinic = as_shipped("refer", calls={"hold_s": 40})
    (leg := referred(clinic)).signal(LegSignal.REFER_FAILED)
    clinic.wait(31)
    assert clinic.alerts[1:] == [NOT_CONFIRMED]
    assert not clinic.ring().refused
    clinic.wait(10)
    assert leg.hung_up


def test_the_alert_for_an_emergency_that_came_back_gains_what_is_said_next(clinic):
    referred(clinic).signal(LegSignal.REFER_SUCCEEDED, LegSignal.CLOSED)
    clinic.wait(3)
    clinic.hear(clinic.ring(headers={"Referred-By": "<sip:clinicline@pbx>"}), "14 Alder Lane")
    clinic.wait(2)
    assert (clinic.alerts[-1][1], clinic.latest_alerts[-1].words) == ("returned", "14 Alder Lane")
