import pytest

from clinicline.daemon.dialogue.reception import Reception
from clinicline.daemon.speech.backlog import Backlog
from clinicline.daemon.speech.stream import SpeechStream
from clinicline.daemon.telephony.leg import LegSignal
from clinicline.daemon.telephony.party import Party
from clinicline.daemon.telephony.playback import Playback
from clinicline.daemon.triage.rulebook import Rulebook

DESK = "sip:desk@pbx"
NURSE = "sip:nurse@pbx"
ONCALL = "sip:oncall@pbx"
EMERGENCY = "he is not breathing"


def test_an_emergency_cuts_the_greeting_and_ends_the_dialogue_for_good(clinic):
    leg = clinic.ring()
    flushes = leg.flushes
    clinic.hear(leg, EMERGENCY)
    assert leg.referred_to == [NURSE]
    assert leg.flushes > flushes
    clinic.hear(leg, "never mind I want an appointment")
    leg.key("0")
    clinic.wait(10)
    assert leg.referred_to == [NURSE]
    assert clinic.alerts == [("emergency", "heard")]


def test_a_phrase_split_by_a_long_pause_still_fires(clinic):
    leg = clinic.ring()
    clinic.hear(leg, "he is having a heart")
    clinic.wait(1.4)
    clinic.hear(leg, "attack")
    assert leg.referred_to == [NURSE]


@pytest.mark.parametrize("words_before", range(10, 20))
def test_a_phrase_fires_and_a_denial_holds_wherever_the_seam_falls(clinic, words_before):
    leg = clinic.ring()
    filler = [f"word{n}" for n in range(words_before + 60)]
    spoken = [
        *filler[:words_before],
        "no chest pain",
        *filler[words_before:],
        "having a heart attack",
    ]
    clinic.hear(leg, " ".join(spoken[:-1]))
    assert leg.referred_to == []
    clinic.hear(leg, spoken[-1])
    assert leg.referred_to == [NURSE]
    assert clinic.said("caller") == [" ".join(spoken)]


def test_a_rules_own_route_is_rung_before_the_emergency_targets(clinic_with):
    clinic = clinic_with(triage={"mode": "bridge", "routes": {"suicide": ["sip:crisis@pbx"]}})
    clinic.hear(clinic.ring(), "I want to kill myself")
    clinic.wait(45)
    assert clinic.targets == ["sip:crisis@pbx", NURSE, ONCALL]


def test_suicidal_words_after_another_emergency_replace_the_advice_to_hang_up(bridging):
    leg = bridging.ring()
    bridging.hear(leg, "it won't stop bleeding")
    bridging.hear(leg, "I want to kill myself")
    bridging.hear(leg, "and he is not breathing")
    assert "988" in bridging.said()[-1]
    assert bridging.targets == [NURSE]


def test_last_words_before_a_hang_up_are_heard_and_leave_a_call_back(clinic):
    leg = clinic.ring()
    clinic.workers_answer = False
    leg.say(EMERGENCY)
    clinic.wait(1.2)
    leg.signal(LegSignal.CLOSED)
    clinic.wait(0.2)
    clinic.workers_answer = True
    clinic.wait(1)
    assert clinic.alerts == [("emergency", "heard"), ("call_back", "caller_hung_up")]
    assert leg.referred_to == []


def test_a_hang_up_on_speech_that_was_never_heard_leaves_a_call_back(clinic):
    leg = clinic.ring()
    clinic.workers_answer = False
    clinic.hear(leg, "help")
    leg.signal(LegSignal.CLOSED)
    clinic.wait(3)
    assert clinic.alerts == [("call_back", "unheard")]


def test_speech_unheard_for_two_seconds_goes_to_the_desk(clinic):
    leg = clinic.ring()
    clinic.workers_answer = False
    leg.say("one two three four five six seven eight nine")
    clinic.wait(1.9)
    assert leg.referred_to == []
    clinic.wait(0.2)
    assert leg.referred_to == [DESK]


def test_with_no_workers_everyone_is_rung_for_as_long_as_the_caller_stays(bridging):
    bridging.workers_alive = False
    bridging.ring()
    bridging.wait(70)
    assert bridging.targets == [DESK, "sip:triage@pbx", NURSE, ONCALL]


@pytest.mark.parametrize(
    ("owner", "method"),
    [
        (Reception, "step"),
        (Rulebook, "findings"),
        (SpeechStream, "add"),
        (Party, "frames_and_keys"),
        (Backlog, "unheard_s"),
        (Playback, "tick"),
        (Playback, "stop"),
    ],
)
def test_an_exception_anywhere_sends_the_call_to_the_desk_once(
    clinic, monkeypatch, caplog, owner, method
):
    def fail(*_, **__):
        raise ValueError("Ruth " + "Alvarez")

    leg = clinic.ring()
    monkeypatch.setattr(owner, method, fail)
    leg.say("hello there")
    clinic.wait(8)
    assert leg.referred_to == [DESK]
    assert "ValueError" in caplog.text
    assert "Ruth Alvarez" not in caplog.text
    leg.signal(LegSignal.CLOSED)
    clinic.wait(3)
    assert not clinic.board.sessions
    assert clinic.alerts == [("call_back", "unheard")]


def test_an_emergency_overtakes_a_transfer_to_the_desk(bridging):
    leg = bridging.ring()
    leg.key("0")
    bridging.wait(3)
    bridging.hear(leg, EMERGENCY)
    assert bridging.targets == [DESK, NURSE]
    assert bridging.dialled[0].hung_up
    assert not leg.hung_up


def with_the_desk(clinic):
    leg = clinic.ring()
    leg.key("0")
    clinic.wait(3)
    clinic.dialled[0].signal(LegSignal.ANSWERED)
    clinic.wait(1)
    return leg, clinic.dialled[0]


@pytest.mark.parametrize(
    ("desk_does", "rung"),
    [
        (lambda desk: desk.key("1"), [DESK]),
        (lambda desk: desk.say("your call is important to us"), [DESK, NURSE]),
        (lambda desk: desk.signal(LegSignal.CLOSED), [DESK, NURSE]),
    ],
    ids=["a person", "a queue", "voicemail"],
)
def test_an_emergency_stays_at_the_desk_only_if_someone_presses_1(bridging, desk_does, rung):
    leg, desk = with_the_desk(bridging)
    bridging.hear(leg, EMERGENCY)
    assert not desk.hung_up
    desk_does(desk)
    bridging.wait(12)
    assert (bridging.targets, leg.hung_up) == (rung, False)
    assert bridging.alerts == [("emergency", "heard")]


def test_what_a_caller_tells_the_desk_is_not_kept(bridging):
    leg, desk = with_the_desk(bridging)
    bridging.hear(leg, "my card number is")
    bridging.workers_alive = False
    bridging.wait(3)
    desk.signal(LegSignal.CLOSED)
    assert bridging.said("caller") == []
    assert (bridging.targets, bridging.call.outcome) == ([DESK], "staff_transfer")


def test_a_bridge_carries_audio_even_when_the_analysis_keeps_failing(bridging, monkeypatch):
    leg = bridging.ring()
    monkeypatch.setattr(Party, "frames_and_keys", lambda *_: 1 / 0)
    bridging.wait(1)
    desk = bridging.dialled[0]
    desk.signal(LegSignal.ANSWERED)
    desk.key("1")
    bridging.hear(leg, "hello")
    assert any(pcm.any() for pcm in desk.written)


def test_if_the_nurses_phone_dies_the_next_target_is_rung(bridging):
    leg = bridging.ring()
    bridging.hear(leg, EMERGENCY)
    bridging.dialled[0].signal(LegSignal.ANSWERED)
    bridging.dialled[0].key("1")
    bridging.dialled[0].sends_audio = False
    bridging.wait(62)
    assert (bridging.targets, leg.hung_up) == ([NURSE, ONCALL], False)


def test_success_reported_after_two_refers_may_be_the_desks_and_so_is_unknown(clinic):
    leg = clinic.ring()
    leg.key("0")
    clinic.wait(2)
    clinic.hear(leg, EMERGENCY)
    leg.signal(LegSignal.REFER_SUCCEEDED, LegSignal.CLOSED)
    clinic.wait(3)
    assert leg.referred_to == [DESK, NURSE]
    assert ("call_back", "transfer_unknown") in clinic.alerts


def test_a_withheld_number_is_asked_for_a_message_before_a_call_back_is_promised(bridging):
    leg = bridging.ring(number="")
    bridging.press(leg, "0")
    bridging.wait(24)
    bridging.hear(leg, "ring 555 0100")
    bridging.wait(5)
    assert "555 0100" in next(r.words for r in bridging.records if r.record == "alert")


def test_a_desk_that_does_not_answer_means_a_promised_call_back(bridging):
    leg = bridging.ring()
    bridging.hear(leg, "I need a refill")
    bridging.wait(30)
    assert (bridging.call.outcome, leg.hung_up) == ("message_taken", True)
    assert bridging.alerts == [("call_back", "no_answer")]


def test_a_silent_caller_is_prompted_once_and_passed_on(clinic):
    leg = clinic.ring()
    clinic.wait(16)
    phrases = clinic.snapshot.phrases
    assert clinic.said() == [phrases.greeting, phrases.no_speech, phrases.to_staff]
    assert leg.referred_to == [DESK]


def test_a_caller_who_never_pauses_is_still_passed_on(clinic_with):
    clinic = clinic_with(desk={"listen_s": 5})
    leg = clinic.ring()
    leg.say(" ".join(f"word{n}" for n in range(60)))
    clinic.wait(9)
    assert leg.referred_to == []
    clinic.wait(3)
    assert leg.referred_to == [DESK]


def test_hold_stops_the_clock_but_not_for_ever(clinic_with):
    clinic = clinic_with(calls={"hold_s": 100})
    leg = clinic.ring()
    leg.sends_audio = False
    leg.signal(LegSignal.HELD)
    clinic.wait(99)
    assert (leg.referred_to, leg.hung_up) == ([], False)
    clinic.wait(2)
    assert leg.hung_up


def test_an_emergency_caller_who_falls_silent_is_not_taken_for_a_dead_call(bridging):
    leg = bridging.ring()
    bridging.hear(leg, EMERGENCY)
    leg.sends_audio = False
    bridging.wait(100)
    bridging.dialled[-1].signal(LegSignal.ANSWERED)
    bridging.dialled[-1].key("1")
    bridging.wait(100)
    assert not leg.hung_up


def test_a_late_report_of_success_calls_off_the_bridge(clinic):
    leg = clinic.ring()
    clinic.hear(leg, EMERGENCY)
    clinic.wait(16)
    leg.signal(LegSignal.REFER_SUCCEEDED, LegSignal.CLOSED)
    clinic.wait(1)
    assert clinic.dialled[0].hung_up
    assert clinic.call.transfer == "referred"


def test_draining_passes_a_long_call_to_staff_and_never_drops_an_emergency(clinic_with):
    clinic = clinic_with(triage={"mode": "bridge"}, calls={"drain_s": 1, "hold_s": 5})
    emergency = clinic.ring(number="2025550101")
    routine = clinic.ring(number="2025550102")
    clinic.hear(emergency, EMERGENCY)
    clinic.board.drain(clinic.now)
    assert clinic.ring(number="2025550103").refused
    clinic.wait(10)
    assert clinic.targets == [NURSE, DESK]
    assert (emergency.hung_up, routine.hung_up) == (False, True)
    assert ("call_back", "interrupted") in clinic.alerts


def test_a_critical_result_rings_on_call_though_every_flow_is_off(clinic_with):
    clinic = clinic_with(triage={"on_call_targets": ["sip:doctor@pbx"]})
    leg = clinic.ring()
    clinic.hear(leg, "This is the lab with a critical result")
    clinic.wait(3)
    assert (clinic.targets, leg.referred_to) == (["sip:doctor@pbx"], [])


def test_a_critical_result_during_a_refer_raises_an_alert_and_rings_if_the_refer_fails(clinic_with):
    clinic = clinic_with(triage={"on_call_targets": ["sip:doctor@pbx"]})
    clinic.press(leg := clinic.ring(), "0")
    clinic.wait(2)
    clinic.hear(leg, "This is the lab with a critical result")
    clinic.wait(1)
    assert (leg.referred_to, clinic.alerts) == (["sip:desk@pbx"], [("urgent", "critical_result")])
    leg.signal(LegSignal.REFER_FAILED)
    clinic.wait(1)
    assert clinic.targets[-1] == "sip:doctor@pbx"
