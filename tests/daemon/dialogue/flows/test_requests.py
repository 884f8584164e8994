"""What people ring about, beside visits and refills."""

import pytest

from clinicline.config import ConfigError
from tests.support.chat import RUTH
from tests.support.own_clinic import own_clinic

OWN = {
    "flows.toml": """
[flow.ride]
about = "arrange a ride"
examples = ["I need the van to pick me up", "Can you send a ride", "I have no way to get there"]
verify = true
queue = "transport"
route = "drivers"
filed = "I have asked our staff to arrange your ride."
""",
    "intents.toml": """
[intent.forms]
examples = ["I'm ringing about the blue sheet"]
""",
    "clinicline.toml": """
[routes.drivers]
targets = ["sip:drivers@127.0.0.1:5070"]
""",
}


def not_sure_until_filed(chat):
    while not chat.notes:
        chat.say("I'm not sure")
    return chat.notes[-1].summary


@pytest.mark.parametrize(
    ("opening", "reason", "to", "detail"),
    [
        ("Has my thyroid blood test come back?", "results", "nurse", "thyroid"),
        ("The dermatologist never got my referral", "referral", "staff", "dermatologist"),
        (
            "My insurer wants a prior auth for Jardiance",
            "prior_authorization",
            "staff",
            "Jardiance",
        ),
        ("Is my FMLA paperwork ready?", "forms", "staff", "FMLA"),
        ("I need a copy of my immunization record", "records", "staff", "immunization"),
        ("I got a bill that looks wrong", "billing", "staff", ""),
        ("I've moved, and need to give you my new address", "update_details", "staff", ""),
        (
            "I asked for my metformin last week. Was it ever sent?",
            "refill_status",
            "nurse",
            "metformin",
        ),
        ("I just missed a call from you", "returning_call", "staff", ""),
    ],
)
def test_each_verifies_gathers_and_files(practice, opening, reason, to, detail):
    chat = practice.call(opening, *RUTH[:2])
    assert chat.notes == []
    note = not_sure_until_filed(chat.say("Yes"))
    assert (note["reason"], note["to"], note["queue"]) == (reason, to, to)
    assert note["who"]["patient_id"] == "demo-ruth"
    assert detail in str(note["fields"])
    assert chat.event("request")["reason"] == reason
    assert (chat.asking, practice.visits()) == ("anything_else", [])


def test_running_late_tells_staff_and_books_nothing(practice):
    practice.booked("Today at 11 am")
    chat = practice.call("I'm running about ten minutes late for my eleven o'clock", *RUTH)
    fields = chat.notes[0].summary["fields"]
    assert (fields["appointment"], "ten minutes" in fields["how_late"]) == (
        "2027-03-01T11:00:00",
        True,
    )
    assert chat.event("request")["reason"] == "running_late"
    assert practice.visits() == ["Mon 01 11:00"]


def test_a_visit_is_confirmed_only_if_there_is_one(practice):
    opening = "I'm just calling to confirm my appointment"
    assert "You are confirmed" not in practice.call(opening, *RUTH).reply
    practice.booked()
    chat = practice.call(opening, *RUTH)
    assert chat.event("request")["reason"] == "confirm_visit"
    assert "You are confirmed" in chat.say("So I'm confirmed?").reply
    assert chat.outcome is None


def test_a_sales_call_is_a_message_and_is_not_verified(practice):
    chat = practice.call("Is the person who handles your card processing available?")
    chat.say("Chad, of Summit Payments, 202 555 0188")
    assert (chat.event("request")["reason"], chat.event("verified")) == ("sales", None)


@pytest.mark.parametrize(
    "opening",
    [
        "I'm at Walgreens and they say I have no refills left on my lisinopril",
        "The hospital told me to follow up with my doctor this week",
        "Aetna says you need to send them a prior authorization for my MRI",
    ],
)
def test_a_patient_who_mentions_another_office_is_not_a_professional(practice, opening):
    assert practice.call(opening, *RUTH).event("verified")


def test_they_follow_the_message_switch_unless_set(practice_with):
    opening = "I got a bill that looks wrong"
    for flows in ({"message": False}, {"billing": False}):
        assert practice_with(flows=flows).call(opening, "No").transfer == (
            "staff_transfer",
            "billing",
        )
    assert practice_with(flows={"message": False, "billing": True}).call(opening).state["open"]


def test_a_new_patient_is_told_that_their_insurer_is_not_accepted(practice_with):
    practice = practice_with(clinic={"insurers": ["Aetna"], "insurers_not_accepted": ["Medicaid"]})
    chat = practice.call("I'd like to become a new patient", "Ann Lee", "Yes", "May 1 1950", "Yes")
    assert "We do not accept Medicaid" in chat.say("202 555 0144", "Yes", "Medicaid").reply


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    return own_clinic(tmp_path_factory.mktemp("clinic"), OWN)


def test_a_clinics_own_flow_is_known_from_three_examples(clinic):
    note = clinic().call("Could the van come and get me on Thursday?", *RUTH).notes[0].summary
    assert (note["reason"], note["queue"], note["route"]) == ("ride", "transport", "drivers")


@pytest.mark.parametrize(
    ("opening", "flow"),
    [
        ("Any news on my blue sheet?", "forms"),
        ("I need to come in for a visit", "book"),
        ("I need to cancel, I have no ride", "cancel"),
        ("I need my metformin refilled", "refill"),
    ],
)
def test_a_clinics_examples_count_and_leave_the_rest_alone(clinic, opening, flow):
    assert [task["flow"] for task in clinic().call(opening).state["open"]] == [flow]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (
            "flows.toml",
            '[flow.ride]\nabout = "ride"\nfiled = "Done."',
            "flow.ride.examples: missing",
        ),
        (
            "intents.toml",
            '[intent.ride]\nexamples = ["A ride"]',
            "intent.ride: there is no such flow",
        ),
    ],
)
def test_a_mistake_is_named(tmp_path, name, text, message):
    with pytest.raises(ConfigError, match=message):
        own_clinic(tmp_path, {name: text})
