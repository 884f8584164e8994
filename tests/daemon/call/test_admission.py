from clinicline.daemon.telephony.leg import LegSignal


def refer_to_desk(clinic, **caller):
    leg = clinic.ring(**caller)
    leg.key("0")
    clinic.wait(2)
    leg.signal(LegSignal.REFER_SUCCEEDED, LegSignal.CLOSED)
    clinic.wait(0.1)
    return leg.referred_to


def test_the_same_number_straight_back_is_rung_through_and_not_referred_again(clinic):
    assert refer_to_desk(clinic)
    assert not refer_to_desk(clinic)
    assert clinic.targets == ["sip:desk@pbx"]


def test_the_same_number_much_later_is_a_new_call(clinic):
    assert refer_to_desk(clinic)
    clinic.wait(61)
    assert refer_to_desk(clinic)


def test_withheld_numbers_are_not_taken_for_each_other(clinic):
    assert refer_to_desk(clinic, number="")
    assert refer_to_desk(clinic, number="")


def test_a_returned_call_is_still_triaged(clinic):
    refer_to_desk(clinic)
    leg = clinic.ring(headers={"Referred-By": "<sip:clinicline@pbx>"})
    clinic.hear(leg, "he is not breathing")
    assert leg.referred_to == ["sip:nurse@pbx"]


def test_a_bridge_forwarded_back_without_our_header_cannot_pass_for_a_nurse(bridging):
    bridging.hear(bridging.ring(), "he is not breathing")
    assert bridging.ring().refused
    assert bridging.ring(number="clinicline").refused
    assert not bridging.ring(number="2025550199").refused


def test_capacity_is_freed_by_a_hang_up(clinic_with):
    clinic = clinic_with(calls={"capacity": 1})
    first = clinic.ring()
    assert clinic.ring(number="2025550199").refused
    first.signal(LegSignal.CLOSED)
    clinic.wait(0.02)
    assert not clinic.ring(number="2025550199").refused


def test_a_referred_emergency_that_comes_back_is_bridged_at_once(clinic):
    leg = clinic.ring()
    clinic.hear(leg, "I want to kill myself")
    leg.signal(LegSignal.REFER_SUCCEEDED, LegSignal.CLOSED)
    clinic.wait(20)
    again = clinic.ring(headers={"Diversion": "<sip:nurse@pbx>"})
    assert (clinic.targets, again.referred_to) == (["sip:nurse@pbx"], [])
    assert "988" in clinic.said()[0]


def joined_to_the_desk(clinic, number):
    leg = clinic.ring(number=number)
    leg.key("0")
    clinic.wait(1.3)
    clinic.dialled[-1].signal(LegSignal.ANSWERED)
    clinic.wait(0.1)
    return leg


def test_calls_with_staff_have_a_bound_of_their_own(clinic_with):
    clinic = clinic_with(triage={"mode": "bridge"}, calls={"capacity": 1, "with_staff": 3})
    legs = [joined_to_the_desk(clinic, f"202555010{n}") for n in range(2)]
    clinic.hear(emergency := clinic.ring(), "he is not breathing")
    assert not any(leg.refused for leg in (*legs, emergency))
    assert (clinic.targets[-1], clinic.board.serving) == ("sip:nurse@pbx", 0)
    assert clinic.ring(number="2025550199").refused
    assert [refusal["reason"] for refusal in clinic.board.refusals] == ["with_staff"]


def test_a_call_with_staff_gets_a_fraction_of_the_passes(bridging, monkeypatch):
    def passes_over(leg):
        passes = []
        transcribe = leg.transcribe
        monkeypatch.setattr(leg, "transcribe", lambda pcm: passes.append(1) or transcribe(pcm))
        bridging.hear(leg, " ".join(f"word{n}" for n in range(40)))
        return len(passes)

    with_staff = passes_over(joined_to_the_desk(bridging, "2025550101"))
    assert 0 < with_staff < passes_over(bridging.ring()) / 4
