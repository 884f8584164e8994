import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import delete, update
from sqlalchemy.exc import DBAPIError

from clinicline.daemon.alerts.ledger import Ledger, Taken
from clinicline.daemon.alerts.reconciler import Reconciler
from clinicline.daemon.console import api, care, event_stream, outbound, pages, patient
from clinicline.daemon.console.throttle import Throttle
from clinicline.daemon.records.types import AlertRecord
from clinicline.daemon.store.audit import Audit
from clinicline.daemon.store.tables import AUDIT, CREDENTIALS, ITEMS
from tests.support.chat import JAMES, RUTH

PASSWORD = "correct horse battery"
REFILL = ("I need a refill of metformin", *RUTH, "Yes")
EMERGENCY = ("When is my visit?", *RUTH, "I have crushing chest pain")
HTML = {"Accept": "text/html"}


def first(client):
    return client.get("/api/queue").json()[0]


def act(client, item, verb, **body):
    return client.post(f"/api/queue/{item['id']}/{verb}", json={"version": item["version"], **body})


def test_every_route_with_patient_data_needs_a_login(console):
    call_id = console.practice.call(*EMERGENCY).call.state.call_id
    stranger = console.client()
    routes = [
        route
        for part in (api, pages, event_stream, outbound, care, patient)
        for route in part.router.routes
    ]
    assert len(routes) > 20
    for route in routes:
        path = re.sub(r"{[\w:]+}", call_id, route.path.replace("{verb}", "claim"))
        for headers in ({}, {"Authorization": "Bearer x"}, {"Cookie": "clinicline_login=x"}):
            assert stranger.request(*route.methods, path, headers=headers).status_code == 401, path
    assert stranger.get("/calls", headers=HTML).headers["location"] == "/login?then=/calls"


def test_logging_in_and_out(console):
    console.accounts.add("Joy", "nurse", PASSWORD)
    client = console.client()
    assert client.post("/login", data={"name": "joy", "password": "wrong"}).status_code == 401
    reply = client.post(
        "/login", data={"name": "JOY", "password": PASSWORD, "then": "//elsewhere.example"}
    )
    assert reply.headers["location"] == "/"
    assert "HttpOnly" in reply.headers["set-cookie"]
    cookie = dict(client.cookies)
    client.post("/api/logout", headers={"X-CSRF-Token": client.get("/api/me").json()["csrf"]})
    client.cookies.update(cookie)
    assert client.get("/api/queue").status_code == 401


def test_wrong_passwords_are_limited_and_the_limit_lifts(console):
    console.accounts.add("joy", "nurse", PASSWORD)
    clock = [0]
    client = console.client()
    console.app.state.site.throttle = Throttle(lambda: clock[0])
    tries = [
        client.post("/login", data={"name": "joy", "password": p}) for p in (*"abcde", PASSWORD)
    ]
    assert [reply.status_code for reply in tries] == [401] * 5 + [429]
    clock[0] = 301
    assert client.post("/login", data={"name": "joy", "password": PASSWORD}).status_code == 303


def test_a_link_works_once_and_a_user_with_no_password_has_none(console):
    console.accounts.add("joy", "nurse", None)
    link = f"/login/{console.accounts.issue('joy', 'link')}"
    assert [console.client().get(link).status_code for _ in "ab"] == [303, 401]
    assert console.client().post("/login", data={"name": "joy", "password": ""}).status_code == 401


def test_an_idle_login_ends_and_a_page_refreshing_itself_does_not_keep_it(console, joy):
    def idle_for(minutes):
        console.execute(
            update(CREDENTIALS).values(used_at=datetime.now(UTC) - timedelta(minutes=minutes))
        )

    idle_for(29)
    assert joy.get("/", headers={"X-Refresh": "1"}).status_code == 200
    assert (
        console.accounts.holder(
            joy.cookies["clinicline_login"], "login", timedelta(minutes=28), uses=False
        )
        is None
    )
    kim = console.client("kim")
    idle_for(31)
    assert kim.get("/api/queue").status_code == 401


def test_a_change_needs_the_csrf_token_and_this_site(console, joy):
    console.practice.call(*REFILL)
    url = f"/api/queue/{first(joy)['id']}/claim"
    assert joy.post(url, headers={"X-CSRF-Token": "x"}).status_code == 403
    assert joy.post(url, headers={"Origin": "https://elsewhere.example"}).status_code == 403
    assert joy.post(url, content=b" " * 60_000).status_code == 413
    token = {"Authorization": f"Bearer {console.accounts.issue('joy', 'token')}"}
    assert console.client().post(url, headers=token).json()["claimed_by"] == "joy"
    console.accounts.revoke("joy", "token")
    assert console.client().get("/api/queue", headers=token).status_code == 401


def test_the_desk_and_an_admin_can_neither_see_nor_decide_what_is_clinical(console, joy):
    console.practice.call(*REFILL)
    refill = first(joy)
    desk = console.client("sam", "desk")
    admin = console.client("root", "admin")
    for client in (desk, admin):
        assert client.get("/api/queue").json() == []
        assert act(client, refill, "approve").status_code == 404
        assert client.post("/api/phone", json={"sdp": "", "call_id": "a"}).status_code == 403
    assert [client.get("/audit").status_code for client in (joy, desk, admin)] == [403, 403, 200]


def test_two_nurses_cannot_both_take_an_item(console):
    console.practice.call(*REFILL)
    nurses = [console.client(f"nurse{number}") for number in range(6)]
    item = first(nurses[0])
    with ThreadPoolExecutor(6) as pool:
        statuses = list(pool.map(lambda nurse: act(nurse, item, "claim").status_code, nurses))
    assert sorted(statuses) == [200] + [409] * 5
    assert act(nurses[statuses.index(409)], item, "approve").status_code == 409


def test_a_refill_reaches_the_pharmacy_once_as_edited_and_only_after_approval(console, joy):
    chat = console.practice.call(*REFILL)
    seen = first(joy)
    chat.say("Could it be delivered?")
    assert (act(joy, seen, "approve").status_code, console.sent(seen)) == (409, [])
    act(joy, first(joy), "edit", fields={"comment": "90 days"})
    item = first(joy)
    assert [act(joy, item, "approve").status_code for _ in "ab"] == [200, 409]
    (order,) = console.sent(item)
    assert (
        order.items()
        >= {
            "medication": "metformin",
            "delivery": "deliver",
            "comment": "90 days",
            "pharmacy": "Fairbrook Pharmacy",
            "approved_by": "joy",
        }.items()
    )
    assert console.practice.store.requests() == []


def test_a_dismissed_refill_goes_nowhere(console, joy):
    console.practice.call(*REFILL)
    act(joy, item := first(joy), "dismiss")
    assert (console.sent(item), joy.get("/api/queue").json()) == ([], [])


def test_the_queue_is_by_urgency_and_then_by_patient(console, joy):
    for lines in (
        REFILL,
        ("I need a refill of amlodipine", *JAMES, "Yes"),
        REFILL,
        ("He is not breathing",),
    ):
        console.practice.call(*lines)
    order = [(item["urgency"], item["patient_id"]) for item in joy.get("/api/queue").json()]
    assert order == [
        ("emergency", None),
        *[("routine", f"demo-{n}") for n in ("ruth", "ruth", "james")],
    ]


def test_an_emergency_sounds_until_acknowledged_and_stays_until_done(console, joy):
    console.practice.call(*EMERGENCY)
    assert first(joy)["sounds"]
    act(joy, first(joy), "claim")
    assert first(joy)["sounds"] is False
    assert console.practice.store.alerts() == []
    act(joy, first(joy), "release")
    assert first(joy)["sounds"]
    act(joy, first(joy), "approve")
    assert joy.get("/api/queue").json() == []


def test_any_nurse_can_close_an_emergency_that_was_taken_by_phone(console, joy):
    console.practice.call(*EMERGENCY)
    reconciler = Reconciler(console.practice.store, posts=False)
    ledger = Ledger([], posts=False)
    ledger.apply(report := ledger.report(), reconciler.reconcile(report))
    ledger.note_taken(first(joy)["id"], Taken("sip:nurse@pbx", datetime.now(UTC)))
    reconciler.reconcile(ledger.report())
    assert first(joy)["claimed_by"] == "sip:nurse@pbx"
    assert first(joy)["sounds"] is False
    assert ">Done<" in joy.get("/", headers=HTML).text
    assert act(joy, first(joy), "approve").json()["resolution"] == "approved"


def test_escalating_makes_an_item_urgent_and_tells_staff(console, joy):
    console.practice.call(*REFILL)
    act(joy, item := first(joy), "escalate")
    assert first(joy)["urgency"] == "urgent"
    assert first(joy)["sounds"] is True
    assert [message["kind"] for message in console.sent(item)] == ["escalation"]


def test_an_emergency_has_a_sheet_and_a_notice_that_waits_for_one_click(console, joy):
    console.practice.call(*EMERGENCY)
    item = first(joy)
    sheet = joy.get(f"/queue/{item['id']}/sheet").text
    assert all(
        words in sheet for words in ("lisinopril", "Penicillin", "Hypertension", "chest pain")
    )
    assert ([notice["state"] for notice in item["notices"]], console.sent(item)) == (["ready"], [])
    for _ in "ab":
        act(joy, item, "notify", to="Maria Alvarez")
    assert [n["text"] for n in console.sent(item)] == [
        "Maple Street Clinic: please call us right away about Ruth."
    ]
    key = first(joy)["notices"][0]["key"]
    (delivery,) = joy.post(f"/api/notices/{key}/answered", json={"channel": "webhook"}).json()[
        "deliveries"
    ]
    assert delivery["answered_at"]


def test_a_nurse_says_who_an_unverified_caller_is(console, joy):
    console.practice.call("I have crushing chest pain")
    item = first(joy)
    assert "lisinopril" not in joy.get(f"/queue/{item['id']}/sheet").text
    assert "It is Ruth Alvarez" in joy.get(f"/queue/{item['id']}/sheet?q=alvarez+ruth").text
    act(joy, item, "identify", patient_id="demo-ruth")
    assert "lisinopril" in joy.get(f"/queue/{item['id']}/sheet").text


@pytest.mark.parametrize(
    "said",
    [
        "I want to kill myself",
        "I took a whole bottle of pills",
        "My husband is threatening to kill me",
        "I am pregnant and I am bleeding heavily",
        "My 8 year old grandson is not breathing",
    ],
)
def test_no_notice_is_offered_where_it_may_be_unsafe(console, joy, said):
    console.practice.call("When is my visit?", *RUTH, said)
    item = first(joy)
    assert (item["notices"], item["warning"]) == ([], "may be unsafe: no voicemail")
    assert act(joy, item, "notify", to="Maria Alvarez").status_code == 409
    assert "may be unsafe: no voicemail" in joy.get("/").text


def test_a_callers_words_stay_text_on_every_page(console, joy):
    words = "<script>alert(1)</script>"
    chat = console.practice.call(
        "I want to leave a message", "Ann Lee", "Yes", words, "2025550123", "Yes"
    )
    for page in ("/", "/live", "/today", f"/calls/{chat.call.state.call_id}", f"/calls?q={words}"):
        text = joy.get(page).text
        assert "&lt;script&gt;alert" in text, page
        assert words not in text, page


def test_pages_say_assistant_where_the_record_says_agent(console, joy):
    call_id = console.practice.call(*REFILL).call.state.call_id
    assert joy.get(f"/api/calls/{call_id}").json()["transcript"][0]["speaker"] == "agent"
    for page in ("/live", f"/calls/{call_id}"):
        text = joy.get(page).text
        assert "<b>Assistant</b>" in text
        assert "<b>Agent</b>" not in text


@pytest.mark.parametrize(
    ("role", "own_tabs"),
    [
        ("desk", set()),
        ("nurse", {"/care", "/gate"}),
        ("admin", {"/care/report", "/gate", "/audit"}),
    ],
)
def test_each_role_has_the_tabs_that_it_may_use(console, role, own_tabs):
    page = console.client("sam", role).get("/").text
    nav = page.partition('<nav aria-label="Console">')[2].partition("</nav>")[0]
    common = {"/", "/live", "/today", "/calls", "/outbound", "/phone"}
    assert set(re.findall(r'href="([^"]+)"', nav)) == common | own_tabs


def test_history_is_searched_by_words_and_name(console, joy):
    refill = console.practice.call(*REFILL).call.state.call_id
    console.practice.call("What are your hours?")
    found = {
        q: [c["id"] for c in joy.get("/api/calls", params={"q": q}).json()]
        for q in ("METFORMIN alvarez", "%")
    }
    assert found == {"METFORMIN alvarez": [refill], "%": []}


def test_the_day_has_bookings_requests_abandoned_calls_and_overdue_call_backs(console, joy):
    console.practice.booked(who=JAMES)
    console.practice.call(*REFILL)
    console.practice.call("I have a bad cough").call.hang_up()
    console.execute(update(ITEMS).values(waiting_since=datetime.now(UTC) - timedelta(hours=3)))
    day = joy.get("/api/day").json()
    counts = {name: len(rows) for name, rows in day.items() if name != "day"}
    assert counts == {"overdue": 1, "bookings": 1, "requests": 1, "messages": 0, "abandoned": 1}
    assert "James Carter" in joy.get("/today").text


def test_the_audit_log_has_who_saw_and_changed_what_and_cannot_be_changed(console, joy):
    call_id = console.practice.call(*REFILL).call.state.call_id
    act(joy, first(joy), "approve")
    joy.get(f"/calls/{call_id}")
    entries = Audit(console.practice.store.engine).entries(call_id, 10)
    assert [(e["who"], e["did"]) for e in entries] == [
        ("joy", d) for d in ("saw a call", "approved", "saw the queue")
    ]
    for statement in (delete(AUDIT), update(AUDIT).values(who="")):
        with pytest.raises(DBAPIError, match="append-only"):
            console.execute(statement)


def test_a_correction_keeps_a_nurses_edits_and_a_second_order_names_the_first(console, joy):
    chat = console.practice.call(*REFILL)
    act(joy, first(joy), "edit", fields={"comment": "Check her labs"})
    act(joy, first(joy), "escalate")
    act(joy, item := first(joy), "approve")
    console.sent(item)
    chat.say("Could it be delivered?")
    again = first(joy)
    assert (again["urgency"], again["details"]["fields"]["comment"]) == ("urgent", "Check her labs")
    assert act(joy, again, "edit", fields={"delivery": "by owl"}).status_code == 422
    act(joy, again, "approve")
    one, two = (body for body in console.sent(item) if body["kind"] == "refill")
    assert one["replaces"] is None
    assert two["replaces"] == one["id"]


def test_a_sheet_has_nothing_of_the_verified_patient_once_someone_else_is_named(console, joy):
    console.practice.call("I've been dizzy", *RUTH, "Half a tablet", "My husband is not breathing")
    item = first(joy)
    for patient_id in ("demo-james", ""):
        act(joy, item, "identify", patient_id=patient_id)
        sheet = joy.get(f"/queue/{item['id']}/sheet").text
        assert "not breathing" in sheet
        assert "lisinopril" not in sheet
        assert "1948" not in sheet


def test_an_emergency_notice_that_failed_can_be_sent_again(console, joy):
    console.practice.call(*EMERGENCY)
    item = first(joy)
    for status in (400, 200):
        console.outside.status = status
        assert act(joy, item, "notify", to="Maria Alvarez").status_code == 200
        console.sent(item)
    assert [notice["state"] for notice in first(joy)["notices"]] == ["done"]


def test_no_notice_is_offered_between_an_alert_and_the_record_of_its_words(console, joy):
    call_id = console.practice.call("When is my visit?", *RUTH).call.state.call_id
    alert = {"kind": "emergency", "reason": "heard", "caller": "", "rule": "bleeding"}
    console.practice.store.save(AlertRecord(call_id=call_id, raised_at=datetime.now(UTC), **alert))
    assert first(joy)["notices"] == []
    console.practice.back_office.settle(call_id, sends=False)
    assert (first(joy)["notices"], first(joy)["caution"]) == ([], "not checked")


def test_the_desk_queues_lists_exports_and_cancels_an_outbound_call(console):
    desk = console.client("pat", "desk")
    order = {"task": "records", "to": "sip:2025550142@127.0.0.1:9", "office": "<b>Elm</b>"}
    assert "needs a patient" in desk.post("/api/outbound", json=order).json()["error"]
    task = desk.post("/api/outbound", json=order | {"patient": "demo-ruth"}).json()
    assert task["state"] == "waiting"
    assert task["patient"] == "Ruth Alvarez"
    assert task["requested_by"] == "pat"
    assert "&lt;b&gt;Elm" in desk.get("/outbound", headers=HTML).text
    assert task["id"] in desk.get("/api/outbound.csv").text
    cancel = f"/api/outbound/{task['id']}/cancel"
    assert [desk.post(cancel).status_code for _ in range(2)] == [200, 409]
