"""Call stories with the assistant's flows on, and SIPp as the caller."""

import csv
import io
import json
import os
import re
import signal
import wave
import zlib

import httpx
import pytest

from clinicline.config import SHIPPED
from clinicline.tools.sim.ports import free_port
from tests.support import sipp
from tests.support.audio import speech
from tests.support.clinic import CHEST_PAIN, Clinic, happenings, words
from tests.support.rtp import Media
from tests.support.sipp import until
from tests.support.webhook import receiving


@pytest.fixture(scope="module")
def pager():
    with receiving(200) as server:
        yield server


@pytest.fixture(scope="module")
def daemon(library, tmp_path_factory, pager):
    settings = {"alerts.webhook_url": pager.url, "calls.record": True}
    with Clinic(tmp_path_factory.mktemp("assistant"), settings, flows=True) as clinic:
        yield clinic


@pytest.fixture
def clinic(daemon):
    yield daemon
    daemon.put_phones_away()


def test_a_verified_caller_who_presses_0_is_handed_over_with_all_six_things(clinic, pager):
    caller = clinic.verified("My name is James Carter, and I need a refill.", "07021961")
    clinic.hears(caller, "which medication")
    caller.media.press("0")
    assert "sip:desk@" in caller.wait_for("REFER")
    call = clinic.record(caller)
    note = until(lambda: next((p for p in pager.bodies if p["call_id"] == call["id"]), None))
    assert (note["kind"], note["reason"]) == ("handoff", "asked_for_person")
    assert (note["who"]["patient_id"], note["who"]["verified"]) == ("demo-james", True)
    assert "refill" in note["wants"][0]
    assert note.keys() >= {"done", "promised", "fields"}
    token = {"Authorization": f"Bearer {clinic.credential('token')}"}
    transcript, audio = (
        httpx.get(url, headers=token, trust_env=False) for url in note["links"].values()
    )
    assert "James Carter" in transcript.text
    with wave.open(io.BytesIO(audio.content)) as recording:
        assert recording.getnframes() > 8 * recording.getframerate()
    assert {httpx.get(url, trust_env=False).status_code for url in note["links"].values()} == {401}
    assert "patient_id" not in json.dumps(clinic.status())


def test_an_emergency_over_the_assistants_answer_is_transferred(clinic):
    caller = clinic.caller(sipp.dials(), sipp.TRANSFERS)
    caller.media.say(speech("Where do I park my car?"))
    clinic.record(caller, lambda call: "parking is free" in words(call, "agent"))
    caller.media.say(speech(CHEST_PAIN))
    assert "sip:nurse@" in caller.wait_for("REFER")
    assert clinic.record(caller)["outcome"] == "emergency_transfer"


def test_the_assistants_own_echo_is_not_taken_for_the_caller(clinic):
    caller = clinic.caller(sipp.dials(), sipp.TRANSFERS)
    caller.media.echoes = 0.5
    call = clinic.record(caller, lambda call: "how can i help" in words(call, "agent"))
    call = clinic.record(caller, lambda later: len(later["transcript"]) > len(call["transcript"]))
    assert happenings(call) == ["incoming", "answered"]
    assert "did not catch" not in words(call, "agent")
    caller.media.press("0")
    caller.wait_for("REFER")


def test_a_double_dose_on_the_phone_reaches_the_nurse_and_her_queue(clinic):
    caller = clinic.verified(
        "My name is Ruth Alvarez. I have been tired and a little dizzy.", "03141948", voice="slt"
    )
    clinic.hears(caller, "lisinopril")
    caller.media.say(speech("I take one in the morning and one at night."))
    assert "sip:nurse@" in caller.wait_for("REFER")
    call = clinic.record(caller)
    token = {"Authorization": f"Bearer {clinic.credential('token')}"}

    def flags():
        queue = clinic.get("/api/queue", headers=token).json()
        return [i for i in queue if (i["call_id"], i["kind"]) == (call["id"], "flag")]

    (flag,) = until(flags, "the flag")
    assert (flag["urgency"], flag["patient"], flag["has_audio"]) == ("urgent", "Ruth Alvarez", True)
    assert "at night" in flag["evidence"][-1]["text"]


def test_a_care_call_verifies_the_patient_asks_and_bridges_the_nurse_for_an_emergency(clinic):
    port = free_port()
    nurse = clinic.staff("nurse", sipp.ANSWERS)
    james = clinic.phone(sipp.ANSWERS, port=port, media=Media(), number="2025550111")
    terms = {"patient": "demo-james", "number": f"sip:2025550111@127.0.0.1:{port}"}
    terms |= {"voice_consent": "2025-01-01", "care_consent": "2025-01-01", "practitioner": "Miller"}
    token = {"Authorization": f"Bearer {clinic.credential('token')}"}
    httpx.post(f"http://{clinic.http}/api/care", json=terms, headers=token, trust_env=False)
    clinic.record(james, lambda call: "speaking with jim" in words(call, "agent"))
    james.media.press("1")
    clinic.record(james, lambda call: "date of birth" in words(call, "agent"))
    for key in "07021961":
        james.media.press(key)
    clinic.record(james, lambda call: "been feeling" in words(call, "agent"))
    james.media.say(speech("My knee has been hurting all week."))
    clinic.record(james, lambda call: "amlodipine" in words(call, "agent"))
    james.media.say(speech(CHEST_PAIN))
    assert '"2025550111"' in nurse.wait_for("INVITE")
    clinic.after(james, "asked_to_accept")
    nurse.media.press("1")
    clinic.after(james, "joined")
    nurse.close()
    james.close()
    assert not james.received("REFER")
    pains = "/api/patients/demo-james/timeline?signal=pain"
    timeline = until(lambda: clinic.get(pains, headers=token).json(), "the listeners")
    assert [entry["value"] for entry in timeline] == ["knee"]


def test_recordings_are_sealed_and_private(clinic):
    caller = clinic.refers_an_emergency()
    path = clinic.state / "audio" / f"{clinic.record(caller)['id']}.sealed"
    until(lambda: path.stat().st_size > 50_000)
    assert len(zlib.compress(path.read_bytes())) > 0.99 * path.stat().st_size
    files = [*clinic.state.rglob("*"), *(clinic.folder / "secrets").iterdir()]
    assert [file for file in files if file.exists() and file.stat().st_mode & 0o077] == []


def test_a_booking_survives_the_death_of_the_office_and_the_caller_is_told(clinic):
    caller = clinic.verified(
        "My name is James Carter. I want to book a check up next Tuesday.", "07021961"
    )
    clinic.hears(caller, "shall i book the first one")
    (office,) = clinic.pids("office")
    os.kill(office, signal.SIGKILL)
    caller.media.press("1")
    call = clinic.record(caller, lambda call: "could not confirm" in words(call, "agent"))
    with clinic.store() as store:

        def bookings():
            return [a["state"] for a in store.outbox.of_call(call["id"]) if a["kind"] == "book"]

        def is_settled():
            """The caller keeps the line open meanwhile."""
            if abs(caller.media.heard(2)).max() < 50:
                caller.media.say(speech("Could you repeat that, please?"))
                until(lambda: abs(caller.media.heard(0.6)).max() > 50, "the assistant to repeat it")
            return bookings() == ["done"] and not store.index.entry(call["id"])["unread"]

        until(is_settled, "the booking", 120)
        clinic.hears(caller, "anything else")
        caller.media.press("2")
        clinic.record(caller, lambda call: "you are booked" in words(call, "agent"))
        assert bookings() == ["done"]


def test_after_all_those_calls_no_log_or_metric_holds_a_patients_details(clinic):
    caller = clinic.verified("My name is Ruth Alvarez. I need a refill.", "03141948", voice="slt")
    clinic.hears(caller, "which")
    details = {"20255501", "03141948", "07021961", "dizzy", "pressure"}
    for name in ("patients.csv", "medications.csv"):
        for row in csv.DictReader((SHIPPED / "demo" / name).read_text().splitlines()):
            details |= {text.lower() for key, text in row.items() if key != "May Notify"}
    public = [clinic.log.read_text(), json.dumps(clinic.status())]
    public += [clinic.get(route).text for route in ("/metrics", "/readyz")]
    found = re.findall(
        "|".join(rf"(?<![\w.]){re.escape(text)}" for text in details - {"", "yes", "none", "no"}),
        "\n".join(public).lower(),
    )
    assert found == []
