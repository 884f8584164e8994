"""A care call on the virtual clock, with its real timing."""

import pytest

from clinicline.daemon.call.care_session import CareSession
from clinicline.daemon.care.dialler import CareDialler
from clinicline.daemon.dialogue.care_order import CareOrder
from clinicline.daemon.runtime.futures import (
    completed_future,
)
from clinicline.daemon.speech import vad
from clinicline.daemon.telephony.leg import LegSignal
from clinicline.dsp.audio import FRAME, silence, tone
from tests.support.virtual import LoudnessForVoice
from tests.support.virtual_assistant import VirtualAssistant


@pytest.fixture(autouse=True)
def loudness_for_voice(monkeypatch):
    monkeypatch.setattr(vad, "SileroStream", LoudnessForVoice)


class Rung(VirtualAssistant):
    def ring(self):
        patient = self.practice.job_runner.practice.patient("demo-james")
        order = CareOrder("check_in", patient, number="202-555-0111", target="sip:james@pbx")
        self.board.sessions.append(CareSession(order, self.board.context, self.now))
        return self.dialled[0]

    def picks_up(self):
        self.leg.signal(LegSignal.ANSWERED)
        self.wait(0.1)
        return self

    def verified(self):
        self.talk("Hello?")
        self.converse("Yes")
        self.keys("07021961")
        return self


def test_a_phone_that_rings_out_is_hung_up_and_raises_no_alert(practice):
    clinic = Rung(practice)
    clinic.wait(50)
    assert (clinic.call.outcome, clinic.call.direction) == ("no_answer", "care")
    assert (clinic.leg.hung_up, clinic.alerts, clinic.leg.written) == (True, [], [])


def test_it_waits_for_hello_speaks_slowly_and_lets_a_slow_speaker_finish(practice):
    clinic = Rung(practice).picks_up()
    clinic.wait(2)
    assert not clinic.is_speaking
    clinic.verified().talk("Well I have been doing all right.")
    clinic.wait(1.1)
    assert not clinic.is_speaking
    clinic.converse()
    clinic.wait(8)
    assert "still there" not in " ".join(clinic.said())
    assert all(slow for _, slow in clinic.voiced)


def test_an_emergency_bridges_the_nurse_though_the_clinic_refers(practice):
    clinic = Rung(practice).picks_up().verified()
    clinic.talk("I have crushing chest pain right now")
    clinic.wait(0.5)
    assert (clinic.leg.referred_to, clinic.targets[1]) == ([], "sip:nurse@127.0.0.1:5070")
    assert (clinic.dialled[1].number, clinic.alerts) == ("2025550111", [("emergency", "heard")])


def test_a_patient_who_falls_silent_in_a_check_in_goes_to_a_person(practice):
    clinic = Rung(practice).picks_up().verified()
    clinic.until(lambda: len(clinic.dialled) > 1)
    assert clinic.targets[1].startswith("sip:desk@")


def test_a_beep_gets_the_message_whatever_the_greeting_said(practice):
    clinic = Rung(practice).picks_up()
    clinic.talk("Hi you know what to do")
    clinic.wait(1.5)
    clinic.leg._audio += [*tone(0.4, {1000: -12}).reshape(-1, FRAME), silence(0.02)]
    clinic.leg.words[0] = ""
    clinic.until(lambda: not clinic.board.sessions)
    assert (clinic.call.outcome, clinic.alerts, len(clinic.dialled)) == ("voicemail", [], 1)
    assert "with a message for Jim" in clinic.call.transcript[-1].text


def test_silence_gets_the_message_too_and_rings_nobody(practice):
    clinic = Rung(practice).picks_up()
    clinic.until(lambda: not clinic.board.sessions)
    assert (clinic.call.outcome, len(clinic.dialled)) == ("not_reached", 1)


def test_pressing_9_over_the_opening_stops_it(practice):
    clinic = Rung(practice).picks_up()
    clinic.wait(4)
    clinic.keys("9")
    assert clinic.call.outcome == "opted_out"


def test_the_line_asks_for_a_call_only_while_it_has_room_for_another_to_come_in(practice):
    clinic = VirtualAssistant(practice)
    asked = []
    care_dialler = CareDialler(
        clinic.board, lambda job: asked.append(job) or completed_future(None)
    )
    care_dialler.tick(0)
    while clinic.board.serving < clinic.board.capacity - 1:
        clinic.ring(number=f"202555011{clinic.board.serving}")
    care_dialler.tick(10)
    assert len(asked) == 1


def test_a_check_in_that_is_verified_and_answered_by_keypad_joins_their_timeline(practice):
    clinic = Rung(practice).picks_up()
    clinic.wait(3)
    for keys in ("1", "07021961"):
        clinic.keys(keys)
    clinic.converse("Pretty well.")
    for keys in ("2", "1"):
        clinic.keys(keys)
    clinic.wait(1.1)
    practice.store.save(clinic.call)
    practice.back_office.settle(clinic.call.id, sends=False)
    entries = practice.store.timeline.of("demo-james", ["adherence", "fall"])
    assert [(each["signal"], each["evidence"][0]["text"]) for each in entries] == [
        ("adherence", "No, by keypad."),
        ("fall", "Yes, by keypad."),
    ]


def at_goodbye(clinic, words):
    clinic.talk(words)
    clinic.until(lambda: clinic.is_speaking)
    assert clinic.said()[-1].endswith("Goodbye.")
    return clinic


def test_9_during_a_goodbye_still_stops_the_calls(practice):
    clinic = Rung(practice).picks_up()
    clinic.talk("Hello?")
    at_goodbye(clinic.converse(), "This is a bad time").keys("9")
    assert (clinic.call.outcome, clinic.leg.hung_up) == ("opted_out", True)


def test_an_emergency_that_outlasts_a_care_calls_goodbye_is_heard_out(practice):
    clinic = Rung(practice).picks_up().verified()
    words = "Oh and I should say that since I sat down here just now " * 2 + "I can't breathe"
    at_goodbye(clinic, "I have to go now").leg.say(words)
    clinic.wait(10)
    assert clinic.targets[1].startswith("sip:nurse@")


def test_0_during_the_goodbye_takes_a_verified_patient_to_a_person(practice):
    clinic = Rung(practice).picks_up().verified()
    at_goodbye(clinic, "I have to go now").keys("0")
    assert clinic.targets[1].startswith("sip:desk@")
