import base64
import hashlib
import hmac
from datetime import UTC, datetime, timedelta

import pytest

from clinicline.daemon.actions.escalation import escalate_overdue
from clinicline.daemon.practice.interface import Write
from clinicline.daemon.store.outbox import OutboxAction
from clinicline.tools.sim.ports import free_port
from tests.support.chat import JAMES, RUTH
from tests.support.outside import mail_server, sms_settings
from tests.support.webhook import receiving


@pytest.fixture
def sms():
    with receiving(201) as server:
        yield server


@pytest.fixture
def mail():
    with mail_server() as mailbox:
        yield mailbox


@pytest.fixture
def connected(practice_with, sms, mail):
    staff = {"phones": ["202-555-0170"], "emails": ["charge@example.com"]}
    return practice_with(sms=sms_settings(sms), email=mail.settings, escalation=staff)


def actions(practice, chat, kind):
    return [a for a in practice.store.outbox.of_call(chat.call.state.call_id) if a["kind"] == kind]


def channels(action):
    return [(sent["channel"], sent["state"]) for sent in action["deliveries"]]


def test_the_caregiver_is_texted_once_the_slot_is_confirmed_and_the_caller_is_told(
    connected, sms, mail
):
    chat = connected.call("I'd like to book a visit", *RUTH, "My knee", "Thursday at 10")
    assert sms.bodies == []
    chat.say("Yes", "No")
    text = "Maple Street Clinic: Ruth has a visit on Thursday, March 4th, at 10 AM."
    text += " Please call us with any questions."
    assert sms.bodies == [{"To": "+12025550160", "From": "+12025550100", "Body": text}]
    assert sms.paths == ["/2010-04-01/Accounts/AC1/Messages.json"]
    (book,) = actions(connected, chat, "book")
    (notice,) = actions(connected, chat, "notify")
    headers = sms.posts[0][1]
    assert headers["Idempotency-Key"] == notice["key"]
    assert headers["Authorization"] == f"Basic {base64.b64encode(b'AC1:secret').decode()}"
    assert (notice["after"], channels(notice), mail.messages) == (
        book["key"],
        [("sms", "accepted")],
        [],
    )
    assert "I have sent Maria a notice" in chat.reply


def test_a_text_that_is_refused_goes_by_email(connected, sms, mail):
    sms.status = 400
    (notice,) = actions(connected, connected.booked(), "notify")
    assert channels(notice) == [("sms", "refused"), ("email", "accepted")]
    (message,) = mail.messages
    assert (message["To"], message["Message-ID"]) == (
        "maria.alvarez@example.com",
        f"<{notice['key']}@example.com>",
    )


def test_a_text_in_doubt_is_never_repeated_and_becomes_a_task(connected, sms, mail):
    sms.status = 500
    chat = connected.booked().say("No")
    assert (len(sms.posts), mail.messages) == (1, [])
    assert connected.queue[0]["title"] == "A notice to Maria Alvarez may not have been sent"
    assert "I could not send Maria a notice" in chat.reply


def test_a_service_that_is_down_is_tried_again_and_then_becomes_a_task(practice_with):
    practice = practice_with(notices={"webhook_url": f"http://127.0.0.1:{free_port()}"})
    (notice,) = actions(practice, practice.booked(), "notify")
    for number in (2, 3, 4):
        practice.back_office.follow_up.settle(notice["call_id"])
        assert practice.back_office.executor.attempt(notice["key"], number) == (number == 4)
    assert practice.queue[0]["title"] == "A notice to Maria Alvarez could not be sent"


def test_the_webhook_is_signed(practice_with):
    with receiving(200) as server:
        practice_with(notices={"webhook_url": server.url, "webhook_secret": "s"}).booked()
    ((_, headers, body),) = server.posts
    assert (
        headers["X-Clinicline-Signature"]
        == f"sha256={hmac.new(b's', body, hashlib.sha256).hexdigest()}"
    )
    assert b"knee" not in body


def test_a_text_waits_for_a_write_that_is_pending_and_is_dropped_if_it_fails(
    connected, sms, monkeypatch
):
    monkeypatch.setattr(connected.job_runner.practice, "book", lambda *_: Write.PENDING)
    chat = connected.call("I'd like to book a visit", *RUTH, "My knee", "Thursday at 10", "Yes")
    assert [notice["state"] for notice in actions(connected, chat, "notify")] == ["pending"]
    monkeypatch.setattr(connected.job_runner.practice, "book", lambda *_: Write.FAILED)
    chat.say("No")
    assert [notice["state"] for notice in actions(connected, chat, "notify")] == ["dropped"]
    assert sms.posts == []


@pytest.mark.parametrize(
    ("who", "reason"),
    [
        (JAMES, "My knee"),
        (RUTH, "A check-up. The man upstairs has been stealing my pension"),
        (RUTH, "A pregnancy test"),
    ],
)
def test_no_notice_without_consent_or_when_it_may_be_unsafe(connected, sms, mail, who, reason):
    assert connected.call("I'd like to book a visit", *who, reason, "Thursday at 10", "Yes").event(
        "booked"
    )
    assert (sms.posts, mail.messages) == ([], [])


def test_an_emergency_that_nobody_acknowledges_escalates_three_times_with_no_patient_data(
    connected, sms, mail
):
    chat = connected.call("When is my visit?", *RUTH, "I have crushing chest pain")
    sent = []
    for minutes in (1, 2.1, 3, 4.2, 6.3, 60):
        later = datetime.now(UTC) + timedelta(minutes=minutes)
        escalate_overdue(connected.store.queue, connected.text_calls.snapshot, later)
        connected.back_office.settle(chat.call.state.call_id, sends=True)
        sent.append(len(sms.posts))
    assert (sent, len(mail.messages)) == ([0, 1, 1, 2, 3, 3], 3)
    text = "Maple Street Clinic: an emergency item is waiting in the console. http://127.0.0.1:8080"
    assert sms.bodies[0]["Body"] == text


def test_an_acknowledged_emergency_does_not_escalate(connected):
    chat = connected.call("I have crushing chest pain")
    connected.store.acknowledge(connected.queue[0]["id"], "joy")
    escalate_overdue(
        connected.store.queue, connected.text_calls.snapshot, datetime.now(UTC) + timedelta(1)
    )
    assert (connected.queue, actions(connected, chat, "escalate")) == ([], [])


def test_an_order_that_the_pharmacy_may_have_taken_is_reported_as_in_doubt(practice_with):
    with receiving(500) as server:
        practice = practice_with(pharmacy={"webhook_url": server.url})
        practice.store.outbox.add(OutboxAction("key", "call", "pharmacy", {}))
        assert not practice.back_office.executor.attempt("key")
    assert practice.back_office.executor.attempt("key", 8)
    assert practice.queue[0]["title"] == "An approved refill may not have been sent"
