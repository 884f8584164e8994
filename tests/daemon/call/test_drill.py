from datetime import UTC, datetime

import pytest

from clinicline.daemon.app.drills import Drills
from clinicline.daemon.telephony.leg import LegSignal
from clinicline.daemon.transfer.routes import Routes
from clinicline.dsp.audio import FRAME_S
from tests.support.virtual import FakeLeg

NIGHT = {"after_hours_emergency_targets": ["sip:night@pbx"]}


class Rehearsal:
    """Its synthetic caller speaks in the virtual clinic's script."""

    def __init__(self, clinic, state):
        self.clinic = clinic
        self.drills = Drills(clinic.board, state, self)

    def start(self, work):
        work.close()

    def begin(self, route, words="I am having chest pain"):
        obstacle = self.drills.start(route, self.clinic.now)
        if not obstacle:
            script = FakeLeg()
            leg = self.clinic.board.sessions[-1].caller.leg
            script.say(words)
            leg.read = script.read
            leg.transcribe = script.transcribe
            self.wait(3)
        return obstacle

    def wait(self, seconds):
        for _ in range(round(seconds / FRAME_S)):
            self.drills.tick(self.clinic.now)
            self.clinic.wait(FRAME_S)

    @property
    def latest(self):
        return self.drills.status()["latest"]


@pytest.fixture
def rehearsal(clinic_with, tmp_path):
    return lambda **triage: Rehearsal(clinic_with(triage=triage), tmp_path)


@pytest.mark.parametrize(("route", "first"), [("day", "sip:nurse@pbx"), ("night", "sip:night@pbx")])
def test_a_person_accepts_each_route_and_nothing_is_recorded(rehearsal, route, first):
    (drill := rehearsal(**NIGHT)).begin(route)
    (nurse,) = drill.clinic.dialled
    nurse.signal(LegSignal.ANSWERED)
    drill.wait(1)
    nurse.key("1")
    drill.wait(5)
    assert (drill.latest["accepted_by"], nurse.hung_up, drill.clinic.records) == (first, True, [])


def test_voicemail_does_not_pass_a_drill_and_each_target_is_rung_once(rehearsal):
    (drill := rehearsal()).begin("day")
    drill.clinic.dialled[0].signal(LegSignal.ANSWERED)
    drill.wait(90)
    assert drill.clinic.targets == ["sip:nurse@pbx", "sip:oncall@pbx"]
    assert (drill.latest["failure"], drill.drills.failed) == ("nobody pressed 1", ["day"])


def test_by_day_the_day_nurse_cannot_pass_the_night_drill(rehearsal):
    (drill := rehearsal(**NIGHT)).begin("night")
    drill.wait(60)
    assert (drill.clinic.targets, drill.drills.failed) == (["sip:night@pbx"], ["night"])


@pytest.mark.parametrize("number", ["911", "9911", "+1911", "988", "112", "9%311"])
def test_a_public_emergency_number_is_never_rung(rehearsal, number):
    for targets in ([f"sip:{number}@pbx"], [f"sip:{number}@pbx", "sip:nurse@pbx"]):
        (drill := rehearsal(emergency_targets=targets)).begin("day")
        drill.wait(60)
        assert (drill.clinic.targets, drill.latest["skipped"]) == (targets[1:], targets[:1])


def test_a_drill_that_triage_does_not_hear_fails_and_rings_nobody(rehearsal):
    (drill := rehearsal()).begin("day", "good morning")
    drill.wait(20)
    assert (drill.latest["failure"], drill.clinic.dialled) == ("the emergency was not heard", [])


def test_a_real_emergency_calls_a_drill_off_and_that_is_no_failure(rehearsal):
    (drill := rehearsal(mode="bridge")).begin("day")
    drill.clinic.ring().say("I have chest pain")
    drill.wait(4)
    test_call, real_call = drill.clinic.dialled
    assert (test_call.hung_up, real_call.hung_up) == (True, False)
    assert (drill.latest["called_off"], drill.drills.failed) == (True, [])
    assert drill.begin("day") == "a patient needs the nurse"


@pytest.mark.parametrize(("hour", "first"), [(9, "sip:nurse@pbx"), (20, "sip:night@pbx")])
def test_a_real_call_takes_the_route_of_its_hour(clinic_with, hour, first):
    hours = {"hours": {"mon": "8-17"}, "timezone": "UTC"}
    settings = clinic_with(triage=NIGHT, clinic=hours).snapshot.settings
    routes = Routes(settings, datetime(2027, 3, 1, hour, tzinfo=UTC), may_refer=True)
    assert routes.emergency("", refer=True).targets[0] == first
