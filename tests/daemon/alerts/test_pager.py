from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from clinicline.daemon.alerts.ledger import Ledger, is_accepted
from clinicline.daemon.alerts.page import digit_groups
from clinicline.daemon.alerts.pager import REST_S, Pager
from clinicline.daemon.records.types import AlertRecord, CallRecord
from clinicline.daemon.speech import vad
from clinicline.daemon.telephony.leg import LegSignal
from clinicline.dsp.audio import FRAME_S, RATE
from tests.support.virtual import FakeLeg, LoudnessForVoice, VirtualClinic

NURSE = "sip:nurse@pbx"
ON_CALL = "sip:oncall@pbx"


class Ward:
    """Each phrase's samples are its number, so that what a leg was played can be read back."""

    def __init__(self, clinic):
        self.clinic = clinic
        self.ledger = Ledger([], posts=False)
        self.pages = []
        self.pager = Pager(self.ledger, clinic.board, self)
        self.phrases = clinic.snapshot.phrases
        self._texts = dict(enumerate(clinic.context.audio, 1))
        audio = {text: np.full(RATE // 2, n, np.int16) for n, text in self._texts.items()}
        clinic.board.context = replace(
            clinic.context, audio=audio, engine=self.pager, spool=self.ledger.put
        )
        self.page_was_up = []

    def dial(self, target, *, showing, call_id):
        if call_id.startswith("page-"):
            self.pages.append(FakeLeg(showing, target=target))
            return self.pages[-1]
        self.page_was_up.append(any(not page.hung_up for page in self.pages))
        return self.clinic.dial(target, showing=showing, call_id=call_id)

    def wait(self, seconds):
        for _ in range(round(seconds / FRAME_S)):
            self.clinic.wait(FRAME_S)
            self.pager.tick(self.clinic.now)

    def raises(self, ago_s=120, **fields):
        usual = {"call_id": "a", "kind": "emergency", "reason": "heard", "caller": "2025550142"}
        raised_at = datetime.now(UTC) - timedelta(seconds=ago_s)
        self.ledger.put(AlertRecord(raised_at=raised_at, **usual | fields))

    def takes(self, page):
        page.signal(LegSignal.ANSWERED)
        self.wait(2)
        page.key("1")
        self.wait(0.1)

    def heard(self, page):
        samples = np.concatenate(page.written)
        starts = samples[np.flatnonzero(np.diff(samples, prepend=0))]
        return [self._texts[number] for number in starts if number]

    @property
    def rung(self):
        return [page.target for page in self.pages]


@pytest.fixture
def ward_with(shipped, monkeypatch):
    monkeypatch.setattr(vad, "SileroStream", LoudnessForVoice)
    return lambda **sections: Ward(VirtualClinic(shipped, **sections))


@pytest.fixture
def ward(ward_with):
    return ward_with(triage={"mode": "bridge"})


@pytest.mark.parametrize("mode", ["bridge", "refer"])
def test_after_two_minutes_the_targets_ring_round_and_round(ward_with, mode):
    ward = ward_with(triage={"mode": mode}, escalation={"phones": ["+12025550100"]})
    ward.raises(ago_s=0)
    ward.wait(119)
    assert ward.rung == []
    ward.wait(2 + 40 + REST_S - 2)
    assert (ward.rung, ward.pages[1].hung_up) == ([NURSE, ON_CALL], True)
    ward.wait(25)
    assert ward.rung == [NURSE, ON_CALL] * 2


def test_voicemail_hears_only_the_notice_and_stops_nothing(ward):
    ward.raises()
    ward.wait(1)
    (voicemail,) = ward.pages
    voicemail.signal(LegSignal.ANSWERED)
    voicemail.key("2")
    ward.wait(20)
    assert (set(ward.heard(voicemail)), voicemail.number) == ({ward.phrases.page_notice}, "")
    assert (voicemail.hung_up, ward.rung) == (True, [NURSE, ON_CALL])


def test_one_press_takes_every_waiting_alert_and_each_number_is_read_out(ward):
    ward.raises(ago_s=200)
    ward.raises(ago_s=150)
    ward.raises(caller="")
    ward.wait(1)
    ward.takes(page := ward.pages[0])
    ward.wait(120)
    say = ward.phrases
    reading = [say.page_ring_back, *map(say.digit, "2025550142"), say.page_another]
    reading += [say.page_no_number, say.page_see_console]
    assert [text for text in ward.heard(page) if text != say.page_notice] == reading * 3
    assert [entry.taken.by for entry in ward.ledger.entries] == [NURSE] * 3
    assert (ward.rung, page.hung_up) == ([NURSE], True)


def test_an_acknowledgement_elsewhere_ends_the_ringing(ward):
    ward.raises()
    ward.wait(1)
    ward.ledger.forget(["a"])
    ward.wait(1)
    assert ward.pages[0].hung_up
    ward.wait(90)
    assert ward.rung == [NURSE]


def test_the_route_and_the_hour_choose_the_targets_and_never_a_public_number(ward_with):
    triage = {"routes": {"suicide": ["sip:988@pbx", "sip:counsellor@pbx"]}}
    triage |= {"after_hours_emergency_targets": ["sip:night@pbx", "sip:911@pbx"]}
    today = datetime.now(UTC).date()
    closed = {"hours": {"mon": "8-17"}, "holidays": [today + timedelta(n) for n in (-1, 0, 1)]}
    ward = ward_with(triage=triage, clinic=closed)
    rule = next(rule for rule in ward.clinic.snapshot.rulebook.rules if rule.route == "suicide")
    ward.raises(ago_s=200, rule=rule.id)
    ward.raises(rule="chest_pain")
    ward.wait(1)
    ward.takes(ward.pages[0])
    assert [alert.rule for alert in ward.ledger.unanswered] == ["chest_pain"]
    ward.pages[0].signal(LegSignal.CLOSED)
    ward.wait(55)
    assert ward.rung == ["sip:counsellor@pbx", "sip:night@pbx", NURSE, ON_CALL]


@pytest.mark.parametrize(
    "sections",
    [{"escalation": {"ring": False}}, {"triage": {"emergency_targets": ["sip:911@pbx"]}}],
)
def test_nobody_is_rung_when_it_is_off_or_only_a_public_number_could_be(ward_with, sections):
    (ward := ward_with(**sections)).raises()
    ward.wait(5)
    assert ward.rung == []


def test_only_an_emergency_that_no_person_accepted_is_rung_about(ward):
    ward.raises()
    ward.raises(call_id="b", kind="urgent")
    events = [{"type": "dial"}, {"type": "accepted"}]
    blank = {"caller": "", "config_digest": "", "transcript": [], "started_at": datetime.now(UTC)}
    ward.ledger.put(CallRecord(id="a", revision=1, events=events, **blank))
    ward.wait(5)
    assert ward.rung == []
    assert not is_accepted([*events, {"type": "dial"}])


def test_a_live_emergency_gets_the_phone_first_and_the_page_resumes_after_it(ward):
    ward.raises()
    ward.wait(1)
    (caller := ward.clinic.ring()).say("I have chest pain")
    ward.wait(150)
    assert (ward.rung, ward.page_was_up[0]) == ([NURSE], False)
    caller.signal(LegSignal.CLOSED)
    ward.wait(5)
    assert ward.rung == [NURSE, NURSE]


def test_the_pbx_is_given_time_to_ring_the_nurses_for_a_referred_emergency(ward_with):
    (ward := ward_with(triage={"mode": "refer"})).raises()
    (caller := ward.clinic.ring()).say("I have chest pain")
    ward.wait(3)
    caller.signal(LegSignal.REFER_SUCCEEDED, LegSignal.CLOSED)
    ward.wait(55)
    assert [page.hung_up for page in ward.pages] == [True]
    ward.wait(10)
    assert len(ward.pages) == 2


def test_a_nurse_who_is_talking_to_a_caller_is_passed_over(ward):
    ward.clinic.ring().say("I have chest pain")
    ward.wait(3)
    ward.takes(ward.clinic.dialled[0])
    ward.raises()
    ward.wait(50)
    assert ward.rung == [ON_CALL, ON_CALL]


def test_a_nurse_who_is_cut_off_before_she_has_the_number_is_rung_again(ward):
    ward.raises()
    ward.wait(1)
    ward.takes(ward.pages[0])
    (caller := ward.clinic.ring()).say("I have chest pain")
    ward.wait(3)
    assert ward.pages[0].hung_up
    caller.signal(LegSignal.CLOSED)
    ward.wait(5)
    ward.takes(ward.pages[1])
    ward.wait(60)
    assert (ward.phrases.page_ring_back in ward.heard(ward.pages[1]), len(ward.pages)) == (True, 2)


def test_a_stop_ends_the_page_and_the_next_start_rings_at_once(ward, ward_with):
    ward.raises()
    ward.wait(1)
    ward.clinic.board.drain(ward.clinic.now)
    ward.wait(30)
    assert [page.hung_up for page in ward.pages] == [True]
    after = ward_with()
    reloaded = Ledger([entry.line for entry in ward.ledger.entries], posts=False)
    after.pager = Pager(reloaded, after.clinic.board, after)
    after.wait(1)
    assert after.rung == [NURSE]


def test_our_own_number_is_a_loop_only_while_a_page_is_out(ward):
    ours = FakeLeg(ward.clinic.snapshot.settings.sip.user)
    assert not ward.pager.is_own_call(ours)
    ward.raises()
    ward.wait(1)
    assert (ward.pager.is_own_call(ours), ward.pager.is_own_call(FakeLeg())) == (True, False)


@pytest.mark.parametrize(
    ("number", "groups"),
    [("+12025550142", ["1", "202", "555", "0142"]), ("214", ["214"]), ("room12", []), ("", [])],
)
def test_a_number_is_read_in_its_usual_groups(number, groups):
    assert digit_groups(number) == groups
