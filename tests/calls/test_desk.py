"""Call stories with the front desk on, and SIPp as the caller."""

import io
import json
import wave

import httpx
import pytest

from tests.support import sipp
from tests.support.audio import speech
from tests.support.clinic import CHEST_PAIN, Clinic, happenings, words
from tests.support.sipp import until
from tests.support.webhook import receiving


@pytest.fixture(scope="module")
def pager():
    with receiving(200) as server:
        yield server


@pytest.fixture(scope="module")
def daemon(library, tmp_path_factory, pager):
    settings = {"alerts.webhook_url": pager.url, "calls.record": True}
    with Clinic(tmp_path_factory.mktemp("desk"), settings, flows=True) as clinic:
        yield clinic


@pytest.fixture
def clinic(daemon):
    yield daemon
    daemon.put_phones_away()


def hears(clinic, caller, text):
    """Until the agent has said it, and fallen silent."""
    clinic.record(caller, lambda call: text in words(call, "agent"))
    until(lambda: abs(caller.media.heard(0.6)).max() < 50, "the agent to finish")


def test_a_verified_caller_who_presses_0_is_handed_over_with_all_six_things(clinic, pager):
    caller = clinic.caller(sipp.dials(), sipp.TRANSFERS)
    caller.media.say(speech("My name is James Carter, and I need a refill."))
    hears(clinic, caller, "date of birth")
    for key in "07021961":
        caller.media.press(key)
    hears(clinic, caller, "is that right")
    caller.media.press("1")
    hears(clinic, caller, "which medication")
    caller.media.press("0")
    assert "sip:desk@" in caller.wait_for("REFER")
    call = clinic.record(caller)
    note = until(lambda: next((p for p in pager.bodies if p["call_id"] == call["id"]), None))
    assert (note["kind"], note["reason"]) == ("handoff", "asked_for_person")
    assert (note["who"]["patient_id"], note["who"]["verified"]) == ("demo-james", True)
    assert "refill" in note["wants"][0]
    assert note.keys() >= {"done", "promised", "fields"}
    transcript, audio = (httpx.get(note["links"][n], trust_env=False) for n in note["links"])
    assert "James Carter" in transcript.text
    with wave.open(io.BytesIO(audio.content)) as recording:
        assert recording.getnframes() > 8 * recording.getframerate()
    forged = note["links"]["transcript"][:-4] + "0000"
    assert httpx.get(forged, trust_env=False).status_code == 403
    assert "patient_id" not in json.dumps(clinic.status())


def test_an_emergency_over_the_agents_answer_is_transferred(clinic):
    caller = clinic.caller(sipp.dials(), sipp.TRANSFERS)
    caller.media.say(speech("Where do I park my car?"))
    clinic.record(caller, lambda call: "parking is free" in words(call, "agent"))
    caller.media.say(speech(CHEST_PAIN))
    assert "sip:nurse@" in caller.wait_for("REFER")
    assert clinic.record(caller)["outcome"] == "emergency_transfer"


def test_the_agents_own_echo_is_not_taken_for_the_caller(clinic):
    caller = clinic.caller(sipp.dials(), sipp.TRANSFERS)
    caller.media.echoes = 0.5
    call = clinic.record(caller, lambda call: "how can i help" in words(call, "agent"))
    call = clinic.record(caller, lambda later: len(later["transcript"]) > len(call["transcript"]))
    assert happenings(call) == ["incoming", "answered"]
    assert "did not catch" not in words(call, "agent")
    caller.media.press("0")
    caller.wait_for("REFER")
