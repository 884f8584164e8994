"""Every finding ends in an action or an alert, and an alert holds the right words."""

import pytest

from clinicline.daemon.call.turn_manager import TurnManager
from clinicline.daemon.telephony.leg import LegSignal
from clinicline.daemon.transfer.policy import CallPhase
from tests.support.virtual_assistant import VirtualAssistant

DESK = "sip:desk@pbx"
NURSE = "sip:nurse@pbx"
TRIAGE = "sip:triage@pbx"
EMERGENCY = "my husband took too many of his pills"
BURDEN = "I feel like a burden and I can't go on"
FUNNY = "my chest feels a bit funny"
FEVER = "a fever of 104"
LAB = "this is the lab with a critical result"
CARD = "my card number is 4111 2222 3333 4444"


def in_the_queue(clinic, **caller):
    leg = clinic.ring(**caller)
    leg.key("0")
    clinic.wait(1.3)
    desk = clinic.dialled[-1]
    desk.signal(LegSignal.ANSWERED)
    clinic.wait(0.2)
    return leg, desk


def everything(clinic):
    return " ".join(record.model_dump_json() for record in clinic.records)


def reach(clinic, state):
    """Brings a call to that state, with no finding of its own if one can be avoided."""
    if state in (CallPhase.WITH_DESK, CallPhase.IN_QUEUE):
        return in_the_queue(clinic)[0]
    leg = clinic.ring()
    if state is CallPhase.ON_HOLD:
        return leg
    if state in (CallPhase.RINGING_DESK, CallPhase.REFERRING_DESK):
        leg.key("0")
        clinic.wait(1.3)
    elif state is CallPhase.RINGING_ANYONE:
        clinic.board.sessions[0].responder.cannot_hear("no_audio", clinic.now)
    elif state in (CallPhase.RINGING_NURSE, CallPhase.REFERRING_NURSE):
        clinic.board.sessions[0].responder.ring_nurse("", "advice", clinic.now, is_urgent=False)
    return leg


@pytest.mark.parametrize("words", [EMERGENCY, BURDEN, FUNNY, FEVER, LAB])
@pytest.mark.parametrize(
    "state",
    [
        CallPhase.ASSISTANT,
        CallPhase.RINGING_DESK,
        CallPhase.RINGING_NURSE,
        CallPhase.RINGING_ANYONE,
        CallPhase.REFERRING_DESK,
        CallPhase.REFERRING_NURSE,
        CallPhase.WITH_DESK,
    ],
    ids=lambda state: state.name,
)
def test_a_caller_who_says_it_and_is_gone_at_once_leaves_an_alert_with_the_words(
    as_shipped, state, words
):
    clinic = as_shipped("refer" if state.name.startswith("REFER") else "bridge")
    leg = reach(clinic, state)
    assert clinic.board.sessions[0].responder.phase(clinic.now) is state
    leg.say(words)
    while leg.talking:
        clinic.wait(0.02)
    leg.signal(LegSignal.CLOSED)
    clinic.wait(3)
    serious = [alert for alert in clinic.latest_alerts if alert.kind != "call_back" or alert.rule]
    assert any(words in alert.words for alert in serious)


@pytest.mark.parametrize("words", [BURDEN, FUNNY])
def test_in_a_queue_doubt_is_an_alert_and_then_a_question_that_keeps_the_place(as_shipped, words):
    clinic = as_shipped()
    leg, desk = in_the_queue(clinic)
    clinic.hear(leg, words)
    clinic.wait(2)
    assert clinic.alerts == [("urgent", "with_staff")]
    assert (clinic.latest_alerts[0].words, clinic.said("caller")) == (words, [words])
    clinic.wait(7)
    assert "press 1" in clinic.said()[-1]
    clinic.press(leg, "2")
    clinic.wait(12)
    assert (clinic.targets, desk.hung_up, desk.pressed) == ([DESK], False, [])
    written = len(desk.written)
    clinic.hear(leg, "hello")
    assert any(pcm.any() for pcm in desk.written[written:])


def test_in_a_queue_a_question_that_gets_no_answer_is_an_emergency(as_shipped):
    clinic = as_shipped()
    leg, desk = in_the_queue(clinic)
    clinic.hear(leg, BURDEN)
    clinic.wait(18)
    assert (clinic.targets, desk.hung_up) == ([DESK, NURSE], True)
    assert clinic.alerts == [("urgent", "with_staff"), ("emergency", "answered_unclear")]
    assert BURDEN in clinic.latest_alerts[1].words


@pytest.mark.parametrize(
    ("desk_does", "rung"),
    [
        (lambda desk: desk.key("1"), [DESK]),
        (lambda _: None, [DESK, TRIAGE]),
        (lambda desk: desk.signal(LegSignal.CLOSED), [DESK, TRIAGE]),
    ],
    ids=["a person", "a queue", "voicemail"],
)
def test_an_urgent_call_stays_at_the_desk_only_if_someone_presses_1(as_shipped, desk_does, rung):
    clinic = as_shipped()
    leg, desk = in_the_queue(clinic)
    clinic.hear(leg, FEVER)
    clinic.wait(1)
    desk_does(desk)
    clinic.wait(11)
    assert (clinic.targets, leg.hung_up) == (rung, False)
    assert clinic.alerts == [("urgent", "with_staff")]


def test_an_emergency_that_the_desk_kept_goes_to_the_nurse_if_its_phone_dies(bridging):
    leg, desk = in_the_queue(bridging)
    bridging.hear(leg, EMERGENCY)
    bridging.press(desk, "1")
    desk.signal(LegSignal.LOST, LegSignal.CLOSED)
    bridging.wait(1)
    assert (bridging.targets, leg.hung_up) == ([DESK, NURSE], False)


@pytest.mark.parametrize("words", [EMERGENCY, FUNNY])
@pytest.mark.parametrize("pause_s", [0, 1.5])
def test_a_card_number_said_to_staff_is_in_no_record(as_shipped, words, pause_s):
    clinic = as_shipped()
    leg, _ = in_the_queue(clinic)
    clinic.hear(leg, "my password is swordfish")
    clinic.wait(2)
    clinic.hear(leg, CARD)
    clinic.wait(pause_s)
    clinic.hear(leg, words)
    clinic.wait(2)
    clinic.hear(leg, "and the code is marmalade")
    clinic.wait(16)
    leg.signal(LegSignal.CLOSED)
    clinic.wait(3)
    assert any(words in alert.words for alert in clinic.latest_alerts)
    for secret in ("swordfish", "4111 ", " 4444", "marmalade"):
        assert secret not in everything(clinic)


@pytest.mark.parametrize("nurse_is_quick", [False, True])
def test_an_alert_goes_at_once_and_gains_the_rest_of_the_turn(as_shipped, nurse_is_quick):
    clinic = as_shipped()
    leg = clinic.ring()
    rest = "and he will not wake up we are at 14 Alder Lane"
    leg.say(f"{EMERGENCY} {rest}")
    while not clinic.dialled:
        clinic.wait(0.02)
    (first,) = clinic.latest_alerts
    assert "wake" not in first.words
    if nurse_is_quick:
        clinic.dialled[0].signal(LegSignal.ANSWERED)
        clinic.dialled[0].key("1")
    clinic.wait(7)
    (last,) = clinic.latest_alerts
    assert (last.id, last.words) == (first.id, f"{EMERGENCY} {rest}")
    assert 1 <= last.revision <= 2


def test_an_address_given_after_a_breath_joins_the_alert(as_shipped):
    clinic = as_shipped()
    clinic.hear(leg := clinic.ring(), EMERGENCY)
    clinic.wait(1.8)
    clinic.hear(leg, "14 Alder Lane")
    clinic.wait(2)
    assert clinic.latest_alerts[0].words == f"{EMERGENCY} 14 Alder Lane"


@pytest.mark.parametrize(
    "announcement",
    [
        "para español oprima dos",
        "if you are having chest pain hang up and dial 911",
        "to cancel your appointment press three",
    ],
)
def test_an_announcement_during_a_hold_is_not_the_callers(as_shipped, announcement):
    clinic = as_shipped()
    leg = clinic.ring()
    clinic.wait(1)
    leg.signal(LegSignal.HELD)
    clinic.hear(leg, announcement)
    clinic.wait(3)
    leg.signal(LegSignal.RESUMED)
    clinic.wait(3)
    assert (clinic.said(), clinic.said("caller")) == ([clinic.snapshot.phrases.greeting], [])
    leg.signal(LegSignal.CLOSED)
    clinic.wait(3)
    assert (clinic.targets, clinic.alerts) == ([], [])


@pytest.mark.usefixtures("clinic_with")
def test_the_assistant_answers_nothing_that_was_played_during_a_hold(practice):
    clinic = VirtualAssistant(practice).converse("I would like to book an appointment")
    before = clinic.said(), clinic.said("caller")
    clinic.leg.signal(LegSignal.HELD)
    clinic.talk("I want to talk to a person")
    clinic.leg.signal(LegSignal.RESUMED)
    clinic.wait(1)
    assert (clinic.said(), clinic.said("caller")) == before


def test_an_emergency_heard_during_a_hold_is_shown_to_a_nurse(as_shipped):
    clinic = as_shipped()
    leg = clinic.ring()
    leg.signal(LegSignal.HELD)
    clinic.hear(leg, EMERGENCY)
    clinic.wait(2)
    assert (clinic.alerts, clinic.targets) == ([("urgent", "on_hold")], [])
    assert clinic.latest_alerts[0].words == EMERGENCY


def test_doubt_just_before_a_hold_is_an_alert_and_is_asked_about_afterwards(as_shipped):
    clinic = as_shipped()
    leg = clinic.ring()
    leg.say(FUNNY)
    while leg.talking:
        clinic.wait(0.02)
    leg.signal(LegSignal.HELD)
    clinic.wait(3)
    assert clinic.alerts == [("urgent", "on_hold")]
    leg.signal(LegSignal.RESUMED)
    assert "press 1" in clinic.said()[-1]


@pytest.mark.parametrize(
    "sound",
    [lambda leg: leg.make_noise(3), lambda leg: leg.say("mumble mumble2 mumble3 mumble4")],
    ids=["noise", "garbled"],
)
def test_hanging_up_after_sound_that_was_not_understood_leaves_a_call_back(bridging, sound):
    sound(leg := bridging.ring())
    bridging.wait(3)
    leg.signal(LegSignal.CLOSED)
    bridging.wait(3)
    assert bridging.alerts == [("call_back", "not_understood")]


def test_noise_that_goes_on_is_taken_to_a_person_and_no_queue_will_do(bridging):
    leg = bridging.ring()
    leg.make_noise(16)
    bridging.wait(16)
    bridging.dialled[0].signal(LegSignal.ANSWERED)
    bridging.wait(16)
    assert bridging.targets == [DESK, TRIAGE]
    leg.signal(LegSignal.CLOSED)
    bridging.wait(3)
    assert bridging.alerts == [("call_back", "not_understood")]


def test_a_click_or_silence_leaves_nothing(bridging):
    leg = bridging.ring()
    for _ in range(12):
        leg.make_noise(0.1)
        bridging.wait(0.3)
    leg.signal(LegSignal.CLOSED)
    bridging.wait(3)
    assert bridging.alerts == []


@pytest.mark.usefixtures("clinic_with")
@pytest.mark.parametrize("method", ["suspend", "unanswered_words"])
def test_a_fault_in_the_dialogue_cannot_divert_an_emergency(practice, monkeypatch, method):
    clinic = VirtualAssistant(practice).converse("I would like to book an appointment")
    clinic.leg.say("he is not breathing")
    clinic.wait(0.9)
    monkeypatch.setattr(TurnManager, method, lambda *_: 1 / 0)
    clinic.wait(3)
    assert clinic.leg.referred_to == [clinic.snapshot.settings.triage.emergency_targets[0]]
    assert clinic.alerts == [("emergency", "heard")]


def test_a_fault_does_not_send_the_desk_a_finding_that_was_waiting_for_its_next_word(clinic):
    leg = clinic.ring()
    (session,) = clinic.board.sessions
    leg.say("what if I get chest pain")
    while not session._speech.monitor.is_deciding:
        clinic.wait(0.02)
    with session.guarded(clinic.now):
        raise ValueError
    assert leg.referred_to == [NURSE]


def test_an_emergency_in_the_queue_is_heard_however_late_its_pass_comes(bridging):
    leg, _ = in_the_queue(bridging)
    bridging.workers_answer = False
    for words in (EMERGENCY, *["hello"] * 8):
        bridging.hear(leg, words)
        bridging.wait(1.3)
    bridging.workers_answer = True
    bridging.wait(1)
    assert bridging.alerts == [("emergency", "heard")]
    assert bridging.latest_alerts[0].words == EMERGENCY


def test_speech_in_the_queue_that_triage_never_heard_leaves_a_call_back(bridging):
    leg, _ = in_the_queue(bridging)
    bridging.workers_alive = False
    bridging.hear(leg, EMERGENCY)
    leg.signal(LegSignal.CLOSED)
    bridging.wait(3)
    assert bridging.alerts == [("call_back", "unheard")]


@pytest.mark.parametrize("first", [FEVER, FUNNY])
def test_a_second_worry_in_the_queue_is_not_taken_for_the_first(as_shipped, first):
    clinic = as_shipped()
    second = "something is very wrong with my dad"
    leg, _ = in_the_queue(clinic)
    for words in (first, second):
        clinic.hear(leg, words)
        clinic.wait(2)
    assert [alert.words for alert in clinic.latest_alerts] == [first, second]


def test_digits_read_to_the_desk_across_a_safety_question_are_not_kept(as_shipped):
    clinic = as_shipped()
    leg, _ = in_the_queue(clinic)
    clinic.hear(leg, BURDEN)
    clinic.wait(9)
    clinic.hear(leg, CARD)
    clinic.wait(12)
    assert clinic.targets == [DESK, NURSE]
    assert " 4444" not in everything(clinic)


def test_nobody_is_hung_up_on_while_they_talk_over_the_goodbye(bridging):
    bridging.press(leg := bridging.ring(), "0")
    while not bridging.alerts:
        bridging.wait(0.02)
    bridging.hear(leg, f"wait wait2 {EMERGENCY}")
    assert (bridging.targets, leg.hung_up) == ([DESK, NURSE], False)


def test_doubt_heard_while_the_nurse_rings_is_asked_about_if_she_does_not_pick_up(as_shipped):
    clinic = as_shipped()
    clinic.hear(leg := clinic.ring(), FEVER)
    clinic.wait(12)
    clinic.hear(leg, FUNNY)
    clinic.wait(7)
    assert "press 1" in clinic.said()[-1]
    clinic.press(leg, "2")
    clinic.wait(3)
    assert (clinic.alerts, leg.hung_up) == ([("urgent", "no_answer")], True)


@pytest.mark.usefixtures("clinic_with")
def test_an_urgent_finding_outlives_an_earlier_promise_to_ring_back(practice):
    clinic = VirtualAssistant(practice)
    clinic.press(clinic.leg, "0")
    clinic.until(lambda: clinic.leg.referred_to)
    clinic.leg.signal(LegSignal.REFER_REFUSED)
    clinic.until(lambda: clinic.alerts)
    clinic.talk(FEVER)
    clinic.until(lambda: len(clinic.leg.referred_to) == 2)
    clinic.leg.signal(LegSignal.REFER_REFUSED)
    clinic.wait(1)
    clinic.leg.signal(LegSignal.CLOSED)
    clinic.wait(3)
    assert clinic.alerts == [("call_back", "no_answer"), ("call_back", "caller_hung_up")]
    assert FEVER in clinic.latest_alerts[1].words


@pytest.mark.usefixtures("clinic_with")
def test_a_greeting_that_an_emergency_cut_short_is_not_stored_whole(practice):
    clinic = VirtualAssistant(practice)
    clinic.talk("he is not breathing")
    clinic.leg.signal(LegSignal.REFER_REFUSED)
    greeting, advice = clinic.said()
    assert (greeting[-1], "911" in greeting, "911" in advice) == ("…", False, True)


def test_a_long_turn_keeps_its_end(bridging):
    story = " ".join(f"word{n}" for n in range(120))
    bridging.hear(bridging.ring(), f"{EMERGENCY} {story} 14 Alder Lane")
    bridging.wait(2)
    assert bridging.latest_alerts[0].words == f"{EMERGENCY} {story} 14 Alder Lane"


def test_hold_audio_is_not_quoted_in_a_later_call_back(bridging):
    leg = bridging.ring()
    leg.signal(LegSignal.HELD)
    bridging.hear(leg, EMERGENCY)
    leg.signal(LegSignal.RESUMED)
    bridging.hear(leg, "I need a refill")
    bridging.wait(30)
    assert bridging.latest_alerts[-1].words == "I need a refill"
