"""A nurse's browser joins a call, on a virtual clock."""

import pytest

from clinicline.daemon.telephony.leg import LegSignal
from tests.support.virtual import FakeLeg


def taken_over(clinic):
    (session,) = clinic.board.sessions
    nurse = FakeLeg("")
    nurse.answer()
    session.take_over(nurse, "joy", clinic.now)
    clinic.wait(0.2)
    return session, nurse


def test_she_is_joined_at_once_and_nobody_else_can_be(clinic):
    leg = clinic.ring()
    session, nurse = taken_over(clinic)
    assert (session.transfers.is_with_a_person, clinic.dialled, leg.referred_to) == (True, [], [])
    assert session.cannot_be_taken_over == "Someone has this call already."
    nurse.signal(LegSignal.CLOSED)
    clinic.wait(3)
    assert (leg.hung_up, clinic.call.outcome, clinic.alerts) == (True, "nurse_transfer", [])


@pytest.mark.parametrize(
    ("said", "rung"), [("Hello", "triage"), ("I have crushing chest pain", "nurse")]
)
def test_if_her_browser_is_lost_the_phones_ring(bridging, said, rung):
    bridging.hear(leg := bridging.ring(), said)
    _, nurse = taken_over(bridging)
    assert all(phone.hung_up for phone in bridging.dialled)
    nurse.signal(LegSignal.LOST, LegSignal.CLOSED)
    bridging.wait(1)
    assert (leg.hung_up, bridging.targets[-1], bridging.dialled[-1].hung_up) == (
        False,
        f"sip:{rung}@pbx",
        False,
    )


def test_a_call_that_the_pbx_is_transferring_cannot_be_taken(clinic):
    clinic.hear(clinic.ring(), "I have crushing chest pain")
    assert "transferring" in clinic.board.sessions[0].cannot_be_taken_over


def test_she_takes_an_open_safety_question_with_the_call(bridging):
    bridging.hear(leg := bridging.ring(), "what if I get chest pain?")
    bridging.wait(1)
    (session,) = bridging.board.sessions
    assert session.responder.question
    session.take_over(nurse := FakeLeg(""), "joy", bridging.now)
    bridging.hear(leg, "yes")
    bridging.press(leg, "2")
    assert (nurse.hung_up, session.caller.playback.is_playing(bridging.now)) == (False, True)
