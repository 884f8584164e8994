"""Typed calls to a practice whose records are on a FHIR server."""

import base64
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from clinicline.daemon.dialogue.jobs import PatientsBorn
from clinicline.daemon.practice.interface import Search, Write
from clinicline.daemon.speech import vad
from tests.ehr.records import EDITH, patient
from tests.support.chat import MONDAY
from tests.support.console import Console
from tests.support.virtual import LoudnessForVoice
from tests.support.virtual_assistant import VirtualAssistant

BOOK = ("I'd like to book a visit", *EDITH, "My knee", "Thursday at 10 am")
MOVE = ("I need to move my appointment", *EDITH, "Friday at 10 am")
CANCEL = ("I need to cancel my appointment", *EDITH)
THURSDAY = ("03-04T10:00", "booked")


def requests(practice):
    fields = (
        (item["reason"], item["details"]["fields"])
        for item in practice.queue
        if item["kind"] == "request"
    )
    return [(reason, each.get("not_done_because")) for reason, each in fields]


def test_a_visit_is_booked_told_moved_and_cancelled(practice, server):
    assert "You are booked" in practice.call(*BOOK, "Yes").reply
    assert (server.visits, server.busy) == ([THURSDAY], ["0304-1000"])
    told = practice.call("When is my next appointment?", *EDITH).reply
    assert "March 4th, at 10 AM" in told
    assert "Dr. Miller" in told
    assert practice.call(*MOVE, "Yes").event("rescheduled")
    assert server.visits == [("03-04T10:00", "cancelled"), ("03-05T10:00", "booked")]
    assert server.busy == ["0305-1000"]
    assert practice.call(*CANCEL, "Yes").event("cancelled")
    assert ({status for _, status in server.visits}, server.busy) == ({"cancelled"}, [])


def test_a_longer_visit_takes_the_slots_that_it_needs(practice, server):
    server.change("Slot", "0304-1015", status="busy")
    practice.call(*BOOK[:4], "My annual physical", "Thursday", "Yes")
    assert server.visits == [("03-04T10:30", "booked")]
    assert server.busy == ["0304-1015", "0304-1030", "0304-1045"]


def test_the_chart_gives_the_dose_question_and_who_may_call_for_her(practice):
    chat = practice.call("I have been a little dizzy", *EDITH)
    assert "lisinopril" in chat.reply
    assert chat.say("One in the morning and one at night.").transfer[1] == "excess_dose"
    chat = practice.call("I need a refill for my mother", *EDITH, "Nora Sparrow")
    assert chat.event("verified")["by"] == "caregiver"


@pytest.mark.parametrize("lost", ["POST /Appointment", "PUT /Slot"])
@pytest.mark.parametrize("how", ["lose", 429, 500])
def test_a_lost_or_refused_reply_books_once(practice, proxy, server, lost, how):
    proxy.fails(lost, how, 2)
    assert practice.call(*BOOK, "Yes").event("booked")
    assert (server.visits, server.busy) == ([THURSDAY], ["0304-1000"])


def test_a_lost_reply_moves_and_cancels_once(practice, proxy, server):
    practice.call(*BOOK, "Yes")
    proxy.fails("PUT /Appointment", "lose")
    assert practice.call(*MOVE, "Yes").event("rescheduled")
    proxy.fails("PUT /Appointment", "lose")
    assert practice.call(*CANCEL, "Yes").event("cancelled")
    assert (len(server.visits), server.busy) == (2, [])


def test_with_every_reply_lost_nothing_is_promised_and_a_later_try_finds_the_one_visit(
    practice, proxy, server
):
    chat = practice.call(*BOOK)
    proxy.fails("POST /Appointment", "lose", 4)
    assert "could not confirm" in chat.say("Yes").reply
    proxy.faults.clear()
    practice.back_office.settle(chat.call.state.call_id, sends=True)
    (write,) = (
        a for a in practice.store.outbox.of_call(chat.call.state.call_id) if a["kind"] == "book"
    )
    assert (write["state"], server.visits) == ("done", [THURSDAY])


@pytest.mark.parametrize("when", ["GET /Appointment", "PUT /Slot"])
def test_a_slot_taken_meanwhile_is_offered_afresh(practice, proxy, server, when):
    chat = practice.call(*BOOK)
    proxy.fails(when, lambda: server.change("Slot", "0304-1000", status="busy"))
    assert "just been taken" in chat.say("Yes").reply
    assert chat.say("Yes").event("booked")
    assert server.visits == [("03-04T10:15", "booked")]


def test_of_four_callers_for_one_slot_one_gets_it(practice, server):
    ehr = practice.job_runner.practice
    day = MONDAY.date() + timedelta(3)
    searches = [Search(f"other{n}", ("miller",), "office", MONDAY, day, day) for n in range(4)]
    slot = ehr.opening(searches[0])
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(
            lambda each: ehr.book(f"c-book-{each.patient_id}", each, slot, ""), searches
        )
    assert (sorted(results), server.visits) == ([Write.DONE, *[Write.TAKEN] * 3], [THURSDAY])


def test_a_visit_that_staff_have_moved_meanwhile_is_not_cancelled(practice, proxy, server):
    practice.call(*BOOK, "Yes")
    chat = practice.call(*CANCEL)
    key = server.all("Appointment")[0]["id"]
    later = {"start": "2027-03-05T10:00:00Z", "end": "2027-03-05T10:15:00Z"}
    proxy.fails("PUT /Appointment", lambda: server.change("Appointment", key, **later))
    assert "could not confirm" in chat.say("Yes").reply
    assert server.visits == [("03-05T10:00", "booked")]


def test_a_read_only_server_leaves_a_task_and_says_so(practice, proxy, server):
    proxy.only_reads()
    chat = practice.call(*BOOK)
    assert "not able to change our schedule" in chat.reply
    assert "You do not have a time yet" in chat.say("Yes").reply
    assert (requests(practice), server.visits) == ([("book", "the EHR allows no such change")], [])


def test_a_server_that_claims_writes_and_refuses_them_is_read_only_too(practice, proxy, server):
    proxy.fails("POST /Appointment", 403)
    assert "not able to change our schedule" in practice.call(*BOOK, "Yes").reply
    assert (len(requests(practice)), server.visits, server.busy) == (1, [], [])


def test_a_server_with_no_scheduling_leaves_a_task_for_each_request(practice, proxy):
    for kind in ("Schedule", "Slot", "Appointment"):
        del proxy.allows[kind]
    assert "not able to see our schedule" in practice.call(*BOOK, "Yes").everything
    assert "Nothing has changed yet" in practice.call(*CANCEL).reply
    assert {reason for reason, _ in requests(practice)} == {"book", "cancel"}


def test_a_server_that_is_down_before_she_is_verified_leaves_a_message_with_her_number(
    practice, proxy
):
    proxy.goes_down()
    chat = practice.call(*BOOK[:3])
    assert "Our records system is not answering" in chat.reply
    chat.say("Yes", "202 555 0142", "Yes")
    (item,) = practice.queue
    assert (item["patient_id"], item["details"]["fields"]["phone"]) == (None, "202-555-0142")
    assert "book a visit" in item["details"]["fields"]["message"]


def test_a_server_that_goes_down_before_the_write_books_nothing_later(practice, proxy, server):
    chat = practice.call(*BOOK)
    proxy.goes_down()
    assert "not answering. I have asked our staff for a visit" in chat.say("Yes").reply
    proxy.faults.clear()
    practice.back_office.settle(chat.call.state.call_id, sends=True)
    assert (requests(practice), server.visits) == ([("book", "the EHR is not answering")], [])


def test_someone_unwell_is_put_through_when_it_is_down_and_an_emergency_needs_no_ehr(
    practice, proxy
):
    proxy.goes_down()
    assert practice.call("I have been a little dizzy", *EDITH[:2]).transfer == (
        "staff_transfer",
        "ehr_down",
    )
    assert practice.call("I have crushing chest pain").outcome == "emergency_transfer"


def test_a_medication_list_that_fails_is_not_taken_for_an_empty_one(practice, proxy):
    proxy.fails("GET /MedicationRequest", 500, 100)
    chat = practice.call("I have been a little dizzy", *EDITH)
    assert (chat.event("verified"), chat.outcome) == (None, "staff_transfer")


@pytest.mark.parametrize(
    "mark", [{"meta": {"security": [{"code": "R"}]}}, {"active": False}, {"deceasedBoolean": True}]
)
def test_a_restricted_or_closed_chart_goes_to_staff(practice, server, mark):
    server.put(patient("edith", "Edith", "Sparrow", "1944-06-09", "1042") | mark)
    assert practice.call(*BOOK[:4], *EDITH).transfer == ("staff_transfer", "confidential")


def test_the_caller_is_told_while_it_is_slow(practice, monkeypatch):
    monkeypatch.setattr(vad, "SileroStream", LoudnessForVoice)
    assistant = VirtualAssistant(practice)
    assistant.converse("I need a refill", EDITH[0]).unanswered.add(PatientsBorn)
    assistant.talk(EDITH[1])
    assistant.wait(12)
    said = [line.text for line in assistant.call.transcript]
    assert said[-2:] == [
        "One moment, please. Our records system is slow.",
        "I am still waiting for it.",
    ]


def test_only_what_a_nurse_approves_is_filed_and_only_once(with_fhir, proxy, server, tmp_path):
    practice = with_fhir(tmp_path)
    chat = practice.call(
        "I need a refill of my lisinopril. I cannot afford it any more.", *EDITH, "Yes"
    )
    chat.call.hang_up()
    joy = Console(practice, None).client("joy")
    call_id = chat.call.state.call_id
    assert server.all("Task") == server.all("DocumentReference") == []
    assert joy.get("/").text.count("Approve and file") == 2
    proxy.fails("POST /", "lose", 2)
    for item in practice.queue:
        joy.post(
            f"/api/queue/{item['id']}/approve", json={"version": item["version"]}
        ).raise_for_status()
    practice.back_office.settle(call_id, sends=True)
    (task,) = server.all("Task")
    (note,) = server.all("DocumentReference")
    assert (task["for"], note["subject"]) == ({"reference": "Patient/edith"},) * 2
    assert "lisinopril" in task["description"]
    assert b"cannot afford" in base64.b64decode(note["content"][0]["attachment"]["data"])
    writes = joy.get(f"/api/calls/{call_id}").json()["chart_writes"]
    assert {write["record_id"] for write in writes} == {
        f"Task/{task['id']}",
        f"DocumentReference/{note['id']}",
    }
    by_hand = [item["title"] for item in practice.queue]
    assert all(title.endswith("could not be put in the chart") for title in by_hand)


def test_of_two_practitioners_with_one_name_neither_is_booked(practice, server):
    nurse = {
        "resourceType": "Practitioner",
        "id": "p2",
        "name": [{"given": ["Sam"], "family": "Miller"}],
    }
    server.put(
        nurse, {"resourceType": "Schedule", "id": "s2", "actor": [{"reference": "Practitioner/p2"}]}
    )
    assert practice.call(*BOOK).transfer == ("staff_transfer", "no_opening")


def test_only_the_clinics_service_types_are_offered(with_fhir, server):
    server.change("Slot", "0304-1030", serviceType=[{"coding": [{"display": "General Practice"}]}])
    with_fhir(ehr={"service_types": ["general practice"]}).call(*BOOK, "Yes")
    assert server.busy == ["0304-1030"]


def test_a_booking_that_the_server_keeps_as_a_request_is_not_called_booked(practice, proxy, server):
    def demote():
        server.change("Appointment", server.all("Appointment")[0]["id"], status="proposed")

    chat = practice.call(*BOOK)
    proxy.fails("POST /Appointment", lambda: proxy.fails("GET /Appointment", demote))
    assert "could not confirm" in chat.say("Yes").reply
    assert requests(practice) == [("write_pending", None)]


def test_a_server_that_takes_only_a_free_slot_is_booked_without_a_claim(practice, proxy, server):
    proxy.fails("POST /Appointment", 409)
    assert practice.call(*BOOK, "Yes").event("booked")
    assert (server.visits, server.busy) == ([THURSDAY], [])


def test_a_visit_that_staff_have_moved_meanwhile_is_not_moved_again(practice, server):
    practice.call(*BOOK, "Yes")
    chat = practice.call(*MOVE)
    later = {"start": "2027-03-09T10:00:00Z", "end": "2027-03-09T10:15:00Z"}
    server.change("Appointment", server.all("Appointment")[0]["id"], **later)
    assert "could not confirm" in chat.say("Yes").reply
    assert server.visits == [("03-09T10:00", "booked")]


def test_a_move_whose_old_visit_stays_says_so(practice, proxy):
    practice.call(*BOOK, "Yes")
    proxy.fails("PUT /Appointment", 403)
    assert "I could not cancel the old one" in practice.call(*MOVE, "Yes").reply
    assert "Cancel the old visit: the new one is booked" in [
        item["title"] for item in practice.queue
    ]


def test_a_refill_that_is_changed_after_approval_is_filed_once_as_changed(
    with_fhir, server, tmp_path
):
    chat = (practice := with_fhir(tmp_path)).call("I need a refill of my lisinopril", *EDITH, "Yes")
    joy = Console(practice, None).client("joy")
    for words in ("Please have it delivered.", "No thanks"):
        (item,) = practice.queue
        joy.post(f"/api/queue/{item['id']}/approve", json={"version": item["version"]})
        chat.say(words)
    (task,) = server.all("Task")
    assert "deliver" in task["description"]
