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


class PagerHarness:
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
def paging_with(shipped, monkeypatch):
    monkeypatch.setattr(vad, "SileroStream", LoudnessForVoice)
    return lambda **sections: PagerHarness(VirtualClinic(shipped, **sections))


@pytest.fixture
def paging(paging_with):
    return paging_with(triage={"mode": "bridge"})


@pytest.mark.parametrize("mode", ["bridge", "refer"])
def test_after_two_minutes_the_targets_ring_round_and_round(paging_with, mode):
    paging = paging_with(triage={"mode": mode}, escalation={"phones": ["+12025550100"]})
    paging.raises(ago_s=0)
    paging.wait(119)
    assert paging.rung == []
    paging.wait(2 + 40 + REST_S - 2)
    assert (paging.rung, paging.pages[1].hung_up) == ([NURSE, ON_CALL], True)
    paging.wait(25)
    assert paging.rung == [NURSE, ON_CALL] * 2


def test_voicemail_hears_only_the_notice_and_stops_nothing(paging):
    paging.raises()
    paging.wait(1)
    (voicemail,) = paging.pages
    voicemail.signal(LegSignal.ANSWERED)
    voicemail.key("2")
    paging.wait(20)
    assert (set(paging.heard(voicemail)), voicemail.number) == ({paging.phrases.page_notice}, "")
    assert (voicemail.hung_up, paging.rung) == (True, [NURSE, ON_CALL])


def test_one_press_takes_every_waiting_alert_and_each_number_is_read_out(paging):
    paging.raises(ago_s=200)
    paging.raises(ago_s=150)
    paging.raises(caller="")
    paging.wait(1)
    page = paging.pages[0]
    paging.takes(page)
    paging.wait(120)
    say = paging.phrases
    reading = [say.page_ring_back, *map(say.digit, "2025550142"), say.page_another]
    reading += [say.page_no_number, say.page_see_console]
    assert [text for text in paging.heard(page) if text != say.page_notice] == reading * 3
    assert [entry.taken.by for entry in paging.ledger.entries] == [NURSE] * 3
    assert (paging.rung, page.hung_up) == ([NURSE], True)


def test_an_acknowledgement_elsewhere_ends_the_ringing(paging):
    paging.raises()
    paging.wait(1)
    paging.ledger.forget(["a"])
    paging.wait(1)
    assert paging.pages[0].hung_up
    paging.wait(90)
    assert paging.rung == [NURSE]


def test_the_route_and_the_hour_choose_the_targets_and_never_a_public_number(paging_with):
    triage = {"routes": {"suicide": ["sip:988@pbx", "sip:counsellor@pbx"]}}
    triage |= {"after_hours_emergency_targets": ["sip:night@pbx", "sip:911@pbx"]}
    today = datetime.now(UTC).date()
    closed = {"hours": {"mon": "8-17"}, "holidays": [today + timedelta(n) for n in (-1, 0, 1)]}
    paging = paging_with(triage=triage, clinic=closed)
    rule = next(rule for rule in paging.clinic.snapshot.rulebook.rules if rule.route == "suicide")
    paging.raises(ago_s=200, rule=rule.id)
    paging.raises(rule="chest_pain")
    paging.wait(1)
    paging.takes(paging.pages[0])
    assert [alert.rule for alert in paging.ledger.unanswered] == ["chest_pain"]
    paging.pages[0].signal(LegSignal.CLOSED)
    paging.wait(55)
    assert paging.rung == ["sip:counsellor@pbx", "sip:night@pbx", NURSE, ON_CALL]


@pytest.mark.parametrize(
    "sections",
    [{"escalation": {"ring": False}}, {"triage": {"emergency_targets": ["sip:911@pbx"]}}],
)
def test_nobody_is_rung_when_it_is_off_or_only_a_public_number_could_be(paging_with, sections):
    paging = paging_with(**sections)
    paging.raises()
    paging.wait(5)
    assert paging.rung == []


def test_only_an_emergency_that_no_person_accepted_is_rung_about(paging):
    paging.raises()
    paging.raises(call_id="b", kind="urgent")
    events = [{"type": "dial"}, {"type": "accepted"}]
    blank = {"caller": "", "config_digest": "", "transcript": [], "started_at": datetime.now(UTC)}
    paging.ledger.put(CallRecord(id="a", revision=1, events=events, **blank))
    paging.wait(5)
    assert paging.rung == []
    assert not is_accepted([*events, {"type": "dial"}])


def test_a_live_emergency_gets_the_phone_first_and_the_page_resumes_after_it(paging):
    paging.raises()
    paging.wait(1)
    caller = paging.clinic.ring()
    caller.say("I have chest pain")
    paging.wait(150)
    assert (paging.rung, paging.page_was_up[0]) == ([NURSE], False)
    caller.signal(LegSignal.CLOSED)
    paging.wait(5)
    assert paging.rung == [NURSE, NURSE]


def test_the_pbx_is_given_time_to_ring_the_nurses_for_a_referred_emergency(paging_with):
    paging = paging_with(triage={"mode": "refer"})
    paging.raises()
    caller = paging.clinic.ring()
    caller.say("I have chest pain")
    paging.wait(3)
    caller.signal(LegSignal.REFER_SUCCEEDED, LegSignal.CLOSED)
    paging.wait(55)
    assert [page.hung_up for page in paging.pages] == [True]
    paging.wait(10)
    assert len(paging.pages) == 2


def test_a_nurse_who_is_talking_to_a_caller_is_passed_over(paging):
    paging.clinic.ring().say("I have chest pain")
    paging.wait(3)
    paging.takes(paging.clinic.dialled[0])
    paging.raises()
    paging.wait(50)
    assert paging.rung == [ON_CALL, ON_CALL]


def test_a_nurse_who_is_cut_off_before_she_has_the_number_is_rung_again(paging):
    paging.raises()
    paging.wait(1)
    paging.takes(paging.pages[0])
    caller = paging.clinic.ring()
    caller.say("I have chest pain")
    paging.wait(3)
    assert paging.pages[0].hung_up
    caller.signal(LegSignal.CLOSED)
    paging.wait(5)
    paging.takes(paging.pages[1])
    paging.wait(60)
    assert (paging.phrases.page_ring_back in paging.heard(paging.pages[1]), len(paging.pages)) == (
        True,
        2,
    )


def test_a_stop_ends_the_page_and_the_next_start_rings_at_once(paging, paging_with):
    paging.raises()
    paging.wait(1)
    paging.clinic.board.drain(paging.clinic.now)
    paging.wait(30)
    assert [page.hung_up for page in paging.pages] == [True]
    after = paging_with()
    reloaded = Ledger([entry.line for entry in paging.ledger.entries], posts=False)
    after.pager = Pager(reloaded, after.clinic.board, after)
    after.wait(1)
    assert after.rung == [NURSE]


def test_our_own_number_is_a_loop_only_while_a_page_is_out(paging):
    ours = FakeLeg(paging.clinic.snapshot.settings.sip.user)
    assert not paging.pager.is_own_call(ours)
    paging.raises()
    paging.wait(1)
    assert (paging.pager.is_own_call(ours), paging.pager.is_own_call(FakeLeg())) == (True, False)


@pytest.mark.parametrize(
    ("number", "groups"),
    [("+12025550142", ["1", "202", "555", "0142"]), ("214", ["214"]), ("room12", []), ("", [])],
)
def test_a_number_is_read_in_its_usual_groups(number, groups):
    assert digit_groups(number) == groups
