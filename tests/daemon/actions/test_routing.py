"""A request reaches the route that its flow names, once."""

import hmac
from datetime import UTC, datetime

import pytest

from clinicline.config import ConfigError
from clinicline.daemon.alerts.webhook import body_of
from clinicline.daemon.settings.schema import load_settings
from clinicline.daemon.settings.snapshot import load_runnable
from clinicline.daemon.transfer.routes import Routes
from clinicline.tools.admin.config_folder import write_config_folder
from tests.support.outside import mail_server, sms_settings
from tests.support.requests import file_request
from tests.support.webhook import receiving

BILLING = {"queue": "billing", "route": "accounts", "urgent": False}
FIELDS = {"question": "a bill for my colonoscopy"}


@pytest.fixture
def sms():
    with receiving(201) as server:
        yield server


@pytest.fixture
def hook():
    with receiving(200) as server:
        yield server


@pytest.fixture
def mail():
    with mail_server() as mailbox:
        yield mailbox


@pytest.fixture
def practice(practice_with, sms, mail, hook):
    route = {"phones": ["202-555-0170"], "emails": ["billing@example.com"]}
    route |= {"webhook_url": hook.url, "webhook_secret": "key"}
    return practice_with(sms=sms_settings(sms), email=mail.settings, routes={"accounts": route})


def filed(practice, reason="billing", fields=FIELDS, *, sends=True, **routing):
    request = file_request(practice.store, reason, fields, **BILLING | routing)
    for _ in range(2):
        practice.back_office.settle(request.call_id, sends=sends)
    return request


def test_people_get_only_a_link_and_the_webhook_gets_the_request(practice, sms, mail, hook):
    request = filed(practice)
    text = "Maple Street Clinic: a request is waiting in the billing queue."
    text += " http://127.0.0.1:8080/queue?queue=billing"
    assert [(body["To"], body["Body"]) for body in sms.bodies] == [("+12025550170", text)]
    assert [(m["To"], m.get_content().strip()) for m in mail.messages] == [
        ("billing@example.com", text)
    ]
    assert hook.bodies == [body_of(request, practice.back_office.snapshot.settings)]
    assert hook.bodies[0].items() >= BILLING.items()
    _, headers, body = hook.posts[0]
    digest = hmac.new(b"key", body, "sha256").hexdigest()
    assert headers["X-Clinicline-Signature"] == f"sha256={digest}"


def test_a_correction_is_posted_and_people_hear_again_only_if_it_is_urgent(practice, sms, hook):
    request = filed(practice, revises=filed(practice))
    assert len(sms.bodies) == 1
    request = filed(practice, revises=request, urgent=True)
    filed(practice, "withdrawn", revises=request)
    assert ["urgent" in body["Body"] for body in sms.bodies] == [False, True]
    assert [body["revision"] for body in hook.bodies] == [1, 2, 3, 4]


def test_a_request_that_is_stored_after_its_call_was_read_is_followed_up(practice):
    request = filed(practice)
    assert practice.store.index.unread(10) == []
    file_request(practice.store, "billing", revises=request, **BILLING)
    assert practice.store.index.unread(10) == [request.call_id]


@pytest.mark.parametrize("how", [{"route": ""}, {"route": "unknown"}, {"sends": False}])
def test_nothing_is_sent_with_no_route_or_from_an_unsaved_call(practice, sms, mail, hook, how):
    filed(practice, **how)
    assert sms.bodies == mail.messages == hook.bodies == []
    assert [item["queue"] for item in practice.queue] == ["billing"]


def test_a_webhook_is_retried_under_one_key_and_a_dead_one_leaves_a_task(practice, sms, hook):
    hook.status = 503
    filed(practice)
    (key,) = practice.store.outbox.ready()
    assert practice.back_office.executor.attempt(key, 8)
    assert {headers["Idempotency-Key"] for _, headers, _ in hook.posts} == {key}
    assert len(sms.bodies) == 1
    assert practice.queue[0]["title"] == "Word of a request to the webhook could not be sent"


def test_a_request_from_an_earlier_release_is_in_the_queue_of_its_role(practice):
    request = file_request(practice.store, "refill", to="nurse")
    usual = {"queue": "nurse", "route": "", "urgent": False}.items()
    assert practice.store.requests()[0].items() >= usual
    assert body_of(request, practice.back_office.snapshot.settings).items() >= usual


def folder_with(tmp_path, text):
    write_config_folder(tmp_path, demo=True)
    with (tmp_path / "clinicline.toml").open("a") as file:
        file.write(f"\n{text}\n")
    return tmp_path


def test_a_routes_targets_ring_once_before_the_desk(tmp_path):
    text = '[routes.accounts]\ntargets = ["sip:billing@127.0.0.1:5070"]'
    settings = load_settings(folder_with(tmp_path, text))
    now = datetime.now(UTC)
    routes = Routes(settings, now, may_refer=False)
    desk = settings.desk.staff_target
    plan = routes.routine(now, "accounts")
    assert (plan.targets, plan.endless) == (("sip:billing@127.0.0.1:5070", desk), False)
    assert routes.routine(now, "unknown") == routes.routine(now)
    assert routes.routine(now, "spanish").endless
    assert settings.targets["sip:billing@127.0.0.1:5070"] == "routes.accounts.targets"


def test_a_routes_secret_may_be_a_file_and_a_reload_applies_it(tmp_path):
    before = load_settings(folder_with(tmp_path, ""))
    (tmp_path / "secrets").mkdir(exist_ok=True)
    (tmp_path / "secrets" / "routes.accounts.webhook_secret").write_text("key\n")
    settings, need_a_restart = before.reloaded(load_settings(tmp_path))
    assert settings.routes["accounts"].webhook_secret.get_secret_value() == "key"
    assert need_a_restart == []


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("[routes.spanish]", r"\[triage.routes\]"),
        ('[routes."Front Desk"]', "small letters"),
        ('[routes.accounts]\nemail = "a@example.com"', "routes.accounts.email"),
        ('[routes.accounts]\nphones = ["202-555-0170"]', "sms.base_url"),
        ('[routes.accounts]\nemails = ["a@example.com"]', "email.server"),
    ],
)
def test_a_route_that_could_not_work_is_refused(tmp_path, text, problem):
    with pytest.raises(ConfigError, match=problem):
        load_runnable(folder_with(tmp_path, text))
