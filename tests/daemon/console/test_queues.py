"""Requests in the queues that the clinic names."""

import html
import re
from datetime import UTC, date, datetime

from clinicline.daemon.console.refills import drugs_in
from clinicline.daemon.practice.interface import Medication, Patient
from clinicline.daemon.records.types import AlertRecord
from tests.support.requests import file_request

REFILL = {
    "medication": "lisinopril and metformin and tramadol",
    "pharmacy": "Corner Drugs on Elm",
    "supply": "90 days",
    "out": True,
    "controlled": True,
}


def words(page):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", page.text)).split())


def reasons(client, query=""):
    return [item["reason"] for item in client.get(f"/api/queue{query}").json()]


def test_a_queue_is_a_filter_and_to_stays_the_access_rule(console, joy):
    store = console.practice.store
    file_request(store, "billing", queue="billing", route="accounts")
    file_request(store, "running_late", queue="staff")
    file_request(store, "results", to="nurse", queue="billing")
    file_request(store, "sports_physical", queue="front_desk", urgent=True)
    desk = console.client("sam", "desk")
    assert reasons(joy) == ["sports_physical", "billing", "running_late", "results"]
    assert reasons(joy, "?queue=billing") == ["billing", "results"]
    assert reasons(desk, "?queue=billing") == ["billing"]
    assert reasons(desk, "?queue=staff") == ["running_late"]
    assert desk.get("/api/queue?queue=%00").status_code == 422
    assert desk.get("/api/queues").json() == [
        {"name": name, "open": 1} for name in ("billing", "front_desk", "staff")
    ]
    first, second, *_ = joy.get("/api/queue").json()
    assert (first["urgent"], first["urgency"], first["sounds"]) == (True, "today", False)
    assert (second["queue"], second["route"], second["urgent"]) == ("billing", "accounts", False)
    page = words(desk.get("/queue"))
    assert "All Billing 1 Front desk 1 Staff 1" in page
    assert "Sports physical Urgent Front desk queue" in page
    assert "Running late for a visit" in page


def test_the_pages_filter_hides_no_emergency(console, joy):
    store = console.practice.store
    file_request(store, "billing", queue="billing")
    file_request(store, "sales")
    alert = {"kind": "emergency", "reason": "heard", "rule": "chest_pain", "caller": ""}
    store.save(AlertRecord(call_id="abc", raised_at=datetime.now(UTC), **alert))
    page = words(joy.get("/queue?queue=billing"))
    assert "Chest pain" in page
    assert "Billing question" in page
    assert "Sales call" not in page


def test_a_correction_can_make_a_request_urgent(console, joy):
    store = console.practice.store
    request = file_request(store, "refill", {"medication": "lisinopril"}, to="nurse")
    file_request(store, "refill", REFILL, revises=request, to="nurse", queue="refills", urgent=True)
    (item,) = joy.get("/api/queue").json()
    assert (item["queue"], item["urgent"], item["urgency"]) == ("refills", True, "today")


def test_a_refill_of_several_drugs_is_shown_whole_and_goes_to_the_pharmacy_named(console, joy):
    request = file_request(console.practice.store, "refill", REFILL | {"other": None}, to="nurse")
    page = words(joy.get("/queue"))
    assert "Refill request Controlled drug Nurse queue" in page
    assert "Pharmacy Corner Drugs on Elm Supply 90 days Has run out yes Controlled yes" in page
    assert "Pharmacy on file Fairbrook Pharmacy (not used)" in page
    assert "None" not in page
    url = f"/api/queue/{request.id}"
    joy.post(f"{url}/edit", json={"fields": {"out": "No", "controlled": "yes"}})
    item = joy.get(url).json()
    assert item["details"]["edits"] == {"out": "No"}
    assert joy.post(f"{url}/approve", json={"version": item["version"]}).status_code == 200
    (order,) = console.sent(item)
    assert order.items() >= (REFILL | {"out": False}).items()
    assert order["medications"] == ["lisinopril", "metformin", "tramadol"]


def test_a_product_whose_name_has_an_and_is_one_drug():
    product = Medication("amoxicillin and clavulanate")
    patient = Patient("id", "A", "B", date(1950, 1, 1), medications=(product,))
    drugs = drugs_in("zinc and Amoxicillin and clavulanate; iron", patient)
    assert drugs == ["zinc", "Amoxicillin and clavulanate", "iron"]
