import csv
from datetime import date

from tests.support.care import check_in, enrol

FELL = {"falls": "Yes.", "falls_more": "I <b>tripped</b> on the rug."}
HTML = {"Accept": "text/html"}


def falls(client, **more):
    return client.get("/api/patients/demo-james/timeline", params={"signal": "fall", **more}).json()


def test_a_retraction_takes_an_entry_out_of_the_timeline_its_trend_and_recall(console, joy):
    check_in(console.practice, **FELL)
    chat = check_in(console.practice, 2, falls="Yes.", falls_more="I slid off the bed.")
    page = joy.get("/patients/demo-james", params={"q": "rug"}, headers=HTML).text
    assert "Trend: 2 falls" in page
    assert "<b>tripped" not in page
    assert "&lt;b&gt;tripped" in page
    first, second = falls(joy)
    assert (first["status"], first["evidence"]) == ("reported", list(FELL.values()))
    joy.post(f"/api/timeline/{second['id']}/retract").raise_for_status()
    console.practice.back_office.follow_up.settle(chat.call.state.call_id)
    assert (len(falls(joy)), len(falls(joy, retracted=True))) == (1, 2)
    (trend,) = console.practice.store.queue.trends("demo-james")
    assert trend["resolution"] == "withdrawn"
    assert "bed" not in joy.get("/api/patients/demo-james/recall", params={"q": "bed"}).text


def test_a_correction_keeps_what_was_heard_and_an_approval_confirms(console, joy):
    check_in(console.practice, medications="Yes, two days.", **FELL)
    (dose,) = joy.get("/api/patients/demo-james/timeline?signal=adherence").json()
    fixed = joy.post(f"/api/timeline/{dose['id']}/correct", json={"amount": "4", "day": ""}).json()
    assert (fixed["value"], fixed["status"]) == ("amlodipine: missed on 4 of 7 days", "confirmed")
    assert (fixed["review"]["by"], fixed["review"]["heard"]["amount"]) == ("joy", 2)
    assert joy.post(f"/api/timeline/{dose['id']}/correct", json={"signal": "x"}).status_code == 422
    flag = joy.get(f"/api/queue/{falls(joy)[0]['id']}").json()
    joy.post(f"/api/queue/{flag['id']}/approve", json={"version": flag["version"]})
    assert falls(joy)[0]["status"] == "confirmed"


def test_an_unverified_report_joins_a_timeline_only_when_a_nurse_names_the_patient(console, joy):
    console.practice.call("This is James Carter. I fell in the garden.").call.hang_up()
    (flag,) = (item for item in console.practice.queue if item["reason"] == "fall")
    assert "I fell in the garden" in joy.get("/care", headers=HTML).text
    joy.post(f"/api/queue/{flag['id']}/approve", json={"version": flag["version"]})
    assert (joy.post(f"/api/timeline/{flag['id']}/confirm").status_code, falls(joy)) == (422, [])
    joy.post(f"/api/timeline/{flag['id']}/confirm", json={"patient": "demo-james"})
    assert [entry["status"] for entry in falls(joy)] == ["confirmed"]


def test_time_is_entered_and_reported_and_only_nurses_see_any_of_it(console, joy):
    enrol(console.practice, conditions="=Asthma; gout", care_plan=date(2025, 1, 1))
    today = console.practice.back_office.enroller.today
    desk = console.client("dan", "desk")
    entry = {"patient": "demo-james", "day": str(today), "minutes": "65", "activity": "Review"}
    assert joy.post("/api/care/time", json=entry | {"day": "2199-01-01"}).status_code == 422
    joy.post("/api/care/time", json=entry | {"attest": "on"}).raise_for_status()
    joy.post(
        "/api/care/complex", json={"patient": "demo-james", "month": str(today), "complex": True}
    )
    (row,) = csv.DictReader(joy.get("/api/care/report.csv").text.splitlines())
    assert (row["cpt_99487"], row["cpt_99490"], row["conditions"]) == ("1", "0", "'=Asthma; gout")
    assert joy.get("/api/care/report?month=March").status_code == 422
    for path in ("/care", "/care/report", "/patients/demo-james", "/api/patients/demo-james/care"):
        assert (joy.get(path).status_code, desk.get(path).status_code) == (200, 403)
    assert desk.post("/api/care/time", json=entry).status_code == 403
