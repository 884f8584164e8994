"""A typed call and a phone call run one driver, so they agree, and a change shows in both."""

import pytest

from clinicline.daemon.call.care_session import CareSession
from clinicline.daemon.call.ending import EndedCall
from clinicline.daemon.call.text_session import TextSession
from clinicline.daemon.dialogue.care_order import CareOrder
from clinicline.daemon.records.types import CUT_SHORT
from clinicline.daemon.settings.assistant import FlowSettings
from clinicline.daemon.telephony.leg import LegSignal
from clinicline.daemon.transfer.policy import TABLE, CallPhase, FindingKind, TransferAction
from tests.support.chat import JAMES, MONDAY, RUTH, Chat
from tests.support.virtual_assistant import VirtualAssistant

pytestmark = pytest.mark.usefixtures("clinic_with")

NIGHT = MONDAY.replace(hour=22)
BOOK = ("I'd like to book a visit", *RUTH)
REACTION = "I'm having an allergic reaction"
FLOWS_OFF = {"flows": dict(FlowSettings())}
BRIDGE = {"triage": {"mode": "bridge"}}

# Each call's lines, and the outcome and alerts that it must have both ways.
BY_DAY = {
    "nothing said": ((), "caller_hung_up", []),
    "a booking": ((*BOOK, "My knee", "Thursday at 10 am", "Yes", "No thank you"), "completed", []),
    "a booking by keypad": ((*BOOK, "My knee", "Thursday at 10 am", "1", "2"), "completed", []),
    "a refill, with no goodbye": (("Refill my metformin", *RUTH, "Yes"), "completed", []),
    "the opening hours": (("What are your hours?", "No thank you"), "completed", []),
    "the greeting again": (("Please repeat that",), "caller_hung_up", []),
    "a person": (("I want to talk to a person", "No"), "staff_transfer", []),
    "a person, with details": (
        ("I want to talk to a person", *RUTH[:2], "It is about a letter"),
        "staff_transfer",
        [],
    ),
    "the 0 key": ((*BOOK, "0"), "staff_transfer", []),
    "the 9 key": (("9",), "staff_transfer", []),
    "a language rule": (("Do you speak Spanish?",), "staff_transfer", []),
    "not understood": (("Blah flurb", "Zork"), "staff_transfer", []),
    "advice": (("Should I take ibuprofen with warfarin?", "No"), "nurse_transfer", []),
    "a double dose": (("I've been dizzy", *RUTH, "Two of them"), "nurse_transfer", []),
    "an urgent symptom": (("I have a fever of 104",), "nurse_transfer", []),
    "a critical result": (("This is the lab with a critical result",), "nurse_transfer", []),
    "an emergency": (("He is not breathing",), "emergency_transfer", ["heard"]),
    "an emergency in a booking": ((*BOOK, "I have chest pain"), "emergency_transfer", ["heard"]),
    "a suicidal caller": (("I want to kill myself",), "emergency_transfer", ["heard"]),
    "yes to the question": ((REACTION, "Yes"), "emergency_transfer", ["answered_yes"]),
    "1 to the question": ((REACTION, "1"), "emergency_transfer", ["answered_yes"]),
    "7 to the question": ((REACTION, "7"), "emergency_transfer", ["answered_unclear"]),
    "two unclear answers": (
        (REACTION, "Maybe", "Pardon?"),
        "emergency_transfer",
        ["answered_unclear"],
    ),
    "an emergency for an answer": (
        (REACTION, "I have chest pain"),
        "emergency_transfer",
        ["heard"],
    ),
    "no to the question": ((*BOOK, REACTION, "No", "0"), "staff_transfer", []),
    "a hang-up on the question": ((REACTION,), "caller_hung_up", ["hung_up_on_question"]),
    "a hang-up after a symptom": (("I have a cough",), "caller_hung_up", ["hung_up_after_symptom"]),
}
AT_NIGHT = {
    "a message": (("Operator", "Ruth Alvarez"), "caller_hung_up", []),
    "an emergency": (("He is not breathing",), "emergency_transfer", ["heard"]),
    "an urgent symptom": (("I have a fever of 104",), "nurse_transfer", []),
}
WITH_FLOWS_OFF = {
    "heard out": (("I'd like to book a visit",), "staff_transfer", []),
    "the 0 key": (("0",), "staff_transfer", []),
    "the 9 key": (("9",), "staff_transfer", []),
    "an emergency": (("He is not breathing",), "emergency_transfer", ["heard"]),
    "no to the question": ((REACTION, "No", "I need a form signed"), "staff_transfer", []),
    "2 to the question": ((REACTION, "2", "I need a form signed"), "staff_transfer", []),
}
CHECK_INS = {
    "an opt-out by keypad": (("Yes", JAMES[1], "9"), "opted_out", []),
    "someone else": (("No, he is not home",), "not_reached", []),
    "an emergency": (("Yes", JAMES[1], "I have chest pain"), "emergency_transfer", ["heard"]),
}


def check_in(practice):
    patient = practice.job_runner.practice.patient("demo-james")
    return CareOrder("check_in", patient, number="202-555-0111", target="sip:james@pbx")


class Phone(VirtualAssistant):
    """The caller hears each reply out, and staff take any transfer."""

    def __init__(self, practice, now, order):
        self.order = order
        super().__init__(practice, practice.text_calls.classifier)
        (self.session,) = self.board.sessions
        self.session.log.started_at = self.snapshot.settings.clinic.instant(now)

    def ring(self):
        if not self.order:
            return super().ring(number="")
        self.board.sessions.append(CareSession(self.order, self.board.context, self.now))
        leg = self.dialled.pop()
        leg.signal(LegSignal.ANSWERED)
        return leg

    def hear_reply(self):
        self.wait(3)
        self.until(lambda: self.dialled or not self.is_speaking)
        self.wait(1)

    def play(self, lines):
        self.hear_reply()
        for line in lines:
            if line.isdigit():
                self.press(self.leg, line)
            else:
                self.talk(line)
            self.hear_reply()
        if self.dialled:
            self.dialled[-1].signal(LegSignal.ANSWERED)
            self.wait(0.1)
            self.press(self.dialled[-1], "1")
            self.until(lambda: self.session.transfers.handoff.joined)
        self.leg.signal(LegSignal.CLOSED)
        self.until(lambda: self.session.outcome)


def account(call, records):
    """What a call came to, without its times."""
    alerts = {record.id: record for record in records if record.record == "alert"}
    handoffs = [record for record in records if record.record == "handoff"]
    said = [line.text for line in call["transcript"] if line.speaker == "agent"]
    return {
        "said": [text for text in said if not text.endswith(CUT_SHORT)],
        "outcome": call["outcome"],
        "rule": call["rule"],
        "alerts": [(alert.kind, alert.reason, alert.rule) for alert in alerts.values()],
        # The listeners raise the flags, and the virtual phone has none.
        "handoffs": [(note.kind, note.summary | {"flags": None}) for note in handoffs],
    }


@pytest.fixture
def both_ways(practice_with):
    def play(lines, outcome, alerts, *, now=MONDAY, is_check_in=False, **sections):
        practice = practice_with(**BRIDGE, **sections)
        order = check_in(practice) if is_check_in else None
        call = practice.text_calls.call(practice.job_runner, now)
        if order:
            call.place(order)
        chat = Chat(call).say(*lines)
        call.hang_up()
        stored = practice.store.call(call.state.call_id)
        typed = account(stored | {"transcript": call.transcript}, call.records)

        phone = Phone(practice_with(**BRIDGE, **sections), now, order)
        phone.play(lines)

        assert typed == account(dict(phone.call), phone.records)
        assert chat.everything == " ".join(typed["said"])
        assert typed["outcome"] == outcome
        assert [reason for _, reason, _ in typed["alerts"]] == alerts

    return play


@pytest.mark.parametrize("call", BY_DAY.values(), ids=BY_DAY)
def test_a_call_is_the_same_typed_as_on_the_phone(both_ways, call):
    both_ways(*call)


@pytest.mark.parametrize("call", AT_NIGHT.values(), ids=AT_NIGHT)
def test_it_is_the_same_at_night(both_ways, call):
    both_ways(*call, now=NIGHT, desk={"answers_after_hours": False})


@pytest.mark.parametrize("call", WITH_FLOWS_OFF.values(), ids=WITH_FLOWS_OFF)
def test_it_is_the_same_with_every_flow_off(both_ways, call):
    both_ways(*call, **FLOWS_OFF)


@pytest.mark.parametrize("call", CHECK_INS.values(), ids=CHECK_INS)
def test_it_is_the_same_on_a_check_in(both_ways, call):
    both_ways(*call, is_check_in=True)


def test_a_stranger_who_asks_for_staff_at_night_has_not_reached_the_patient(both_ways):
    desk = {"answers_after_hours": False}
    both_ways(["Operator"], "not_reached", [], now=NIGHT, is_check_in=True, desk=desk)


def test_a_change_to_the_policy_table_shows_both_ways(both_ways, monkeypatch):
    monkeypatch.setitem(TABLE[CallPhase.ASSISTANT], FindingKind.CLARIFY, TransferAction.TRANSFER)
    both_ways([REACTION], "emergency_transfer", ["not_asked"])


def test_a_change_to_how_a_call_ends_shows_both_ways(both_ways, monkeypatch):
    monkeypatch.setattr(EndedCall, "call_back_reason", lambda *_: "unheard")
    both_ways(["What are your hours?", "No thank you"], "completed", ["unheard"])


def test_a_typed_transfer_rings_nobody_and_needs_no_targets(practice_with):
    practice = practice_with(triage={"emergency_targets": (), "nurse_target": ""})
    chat = practice.call("He is not breathing")
    stored = practice.store.call(chat.call.state.call_id)
    assert (stored["outcome"], stored["transfer"]) == ("emergency_transfer", None)
    steps = [event["type"] for event in stored["events"]]
    assert steps == ["incoming", "emergency", "alert", "handoff"]
    shown = [event["type"] for event in chat.events if event["type"] != "observation"]
    assert shown == ["emergency", "handoff"]


def test_a_digit_that_is_no_key_at_this_question_is_read_as_words(practice):
    chat = practice.call("I've been dizzy", *RUTH, "2")
    assert chat.transfer == ("nurse_transfer", "excess_dose")


def test_a_slow_typist_and_a_slow_office_are_not_taken_for_a_dead_line(practice, monkeypatch):
    chat = practice.call(REACTION)
    chat.call.wait(600)
    assert chat.say("No").event("answer")["answer"] == "no"

    clock = [0.0]
    office = practice.office
    do = office.do

    def slowly(job):
        clock[0] += 30
        return do(job)

    monkeypatch.setattr(office, "do", slowly)
    calls = practice.text_calls
    call = TextSession(
        calls.snapshot, None, calls.language, office, lambda: MONDAY, lambda: clock[0]
    )
    chat = Chat(call).say(*BOOK, "My knee", "Thursday at 10 am", "Yes")
    assert chat.reply.startswith("You are booked")
    assert call.elapsed_s > 60


def test_the_transcript_counts_only_the_time_that_has_passed(practice):
    calls = practice.text_calls
    call = TextSession(
        calls.snapshot, None, calls.language, practice.office, lambda: MONDAY, timer=lambda: 0
    )
    chat = Chat(call).say(*BOOK)
    call.wait(5)
    chat.say("He is not breathing")
    assert [line.speaker for line in call.transcript] == ["agent", *["caller", "agent"] * 5]
    assert call.transcript[-1].at == pytest.approx(5, abs=0.1)


def test_an_alert_quotes_no_more_turns_than_a_spoken_call_would_have_had_time_for(practice):
    chat = practice.call(*BOOK, "My knee", "Thursday at 10 am", "He is not breathing")
    (alert,) = (record for record in chat.call.records if record.record == "alert")
    assert alert.words.endswith("He is not breathing")
    assert "1948" not in alert.words


def test_nothing_more_happens_once_the_call_has_ended(practice):
    call = practice.call("I have a cough").call
    call.hang_up()
    row = call.hear("He is not breathing")
    call.hang_up()
    assert (row["say"], row["events"], row["outcome"]) == ("", [], "caller_hung_up")
    assert [record.reason for record in call.records] == ["hung_up_after_symptom"]


def test_a_caller_who_missed_the_greeting_hears_it_again(practice_with):
    chat = practice_with().call("Please repeat that")
    assert chat.reply == chat.lines[0]["say"]


def test_a_hand_off_has_a_flag_that_was_raised_after_the_last_turn(practice_with):
    chat = practice_with().call("I fell yesterday, and my chest feels a bit funny")
    assert (chat.asking, chat.flags) == ("triage", ["fall"])
    assert chat.say("Yes").event("handoff")["flags"] == ["fall"]


def test_an_urgent_call_keeps_the_rule_that_rang_the_nurse(practice_with):
    practice = practice_with()
    chat = practice.call("I have a fever of 104")
    rules = [event["rule"] for event in chat.events if event["type"] == "urgent"]
    assert rules[1:] == ["classifier"]
    assert practice.store.call(chat.call.state.call_id)["rule"] == rules[0]
