"""From a spoken SIP call to a FHIR appointment, a nurse's approval, and the EHR's screen."""

import shutil
from datetime import UTC, datetime, timedelta

from playwright.sync_api import sync_playwright

from tests.ehr.records import slots
from tests.support.clinic import BOTH_MODELS, RUNS_BOTH_MODELS, Clinic
from tests.support.sipp import until


@RUNS_BOTH_MODELS
def test_a_call_becomes_a_visit_and_an_approved_note_is_on_the_screen(
    library, tmp_path, proxy, server, screen, signing_in
):
    today = datetime.now(UTC).date()
    server.put(*slots(today + timedelta(ahead) for ahead in range(1, 15)))
    del proxy.allows["DocumentReference"]
    proxy.fails("POST /Appointment", "lose")
    settings = {f"screen.{key}": str(value) for key, value in signing_in.items()}
    settings |= {"ehr.base_url": proxy.url, "clinic.timezone": "UTC", "flows.dose_check": False}
    (folder := tmp_path / "clinic").mkdir()
    with Clinic(folder, settings | BOTH_MODELS, flows=True) as clinic:
        caller = clinic.verified(
            "My name is Edith Sparrow. I want to book a check up next Tuesday.", "06091944"
        )
        clinic.hears(caller, "shall i book the first one")
        caller.media.press("1")
        clinic.hears(caller, "you are booked")
        assert [(start[-5:], status) for start, status in server.visits] == [("10:00", "booked")]
        caller.media.press("2")
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(f"http://{clinic.http}/login/{clinic.credential('link')}")
            approve = page.get_by_role("button", name="Approve and file")
            approve.wait_for()
            assert screen.saved == []
            approve.click()
            (note,) = until(
                lambda: [each for each in screen.saved if each["kind"] == "notes"], "the note"
            )
    assert (note["patient"], "approved by joy" in note["fields"]["Title"]) == ("1042", True)
    assert "Booked" in note["fields"]["Note"]
