"""The console and the browser phone in Chromium, on a real daemon."""

import contextlib
import os
import re
import shutil
import wave
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from clinicline.daemon.records.types import AlertRecord
from clinicline.daemon.settings.schema import load_settings
from clinicline.daemon.store.tables import CREDENTIALS
from clinicline.dsp.audio import RATE, silence
from clinicline.models.tts import Voice
from clinicline.tools.admin.config_folder import write_config_folder
from clinicline.tools.demo.console import add_sample_calls
from tests.support import sipp
from tests.support.audio import needs, speech
from tests.support.clinic import CHEST_PAIN, Clinic, happenings
from tests.support.sipp import until
from tests.support.webhook import receiving

PASSWORD = "correct horse battery"
_FLAGS = (
    "--autoplay-policy=document-user-activation-required",
    "--use-fake-ui-for-media-stream",
    "--use-fake-device-for-media-stream",
    "--allow-loopback-in-peer-connection",
    "--disable-features=WebRtcHideLocalIpsWithMdns",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1",
)
# Keeps what the page cannot show: its chimes, its audio elements and its connection.
_SPY = """
window.spy = { chimes: 0, players: [] };
const start = OscillatorNode.prototype.start, play = HTMLMediaElement.prototype.play;
OscillatorNode.prototype.start = function (at) { spy.chimes++; start.call(this, at); };
HTMLMediaElement.prototype.play = function () { spy.players.push(this); return play.call(this); };
window.RTCPeerConnection = class extends RTCPeerConnection {
  constructor() { super(); spy.peer = this; }
};
"""
_HEARD = """async () => [...(await spy.peer.getStats()).values()]
    .find((each) => each.type === "inbound-rtp")?.totalAudioEnergy > 0.001"""
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def outside():
    with receiving(200) as server:
        yield server


@pytest.fixture(scope="module")
def clinic(library, tmp_path_factory, outside):
    needs("chromium")
    write_config_folder(folder := tmp_path_factory.mktemp("browser"), demo=True)
    add_sample_calls(folder, Voice(library.voice(load_settings(None).tts.voice)))
    settings = {"calls.record": True, "triage.mode": "bridge"}
    settings |= {"notices.webhook_url": outside.url, "pharmacy.webhook_url": outside.url}
    with Clinic(folder, settings, flows=True) as daemon:
        yield daemon


@pytest.fixture
def browse(clinic, tmp_path):
    errors = []
    with sync_playwright() as playwright, contextlib.ExitStack() as stack:

        def open_page(name="joy", says="Hello.", **options):
            with wave.open(str(microphone := tmp_path / f"{name}.wav"), "wb") as file:
                file.setparams((1, 2, RATE, 0, "NONE", ""))
                file.writeframes(np.concatenate([silence(3), speech(says), silence(2)]).tobytes())
            flags = [*_FLAGS, f"--use-file-for-fake-audio-capture={microphone}"]
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=flags
            )
            stack.callback(browser.close)
            page = browser.new_page(base_url=f"http://{clinic.http}", **options)
            page.add_init_script(_SPY)
            page.on("pageerror", lambda error: errors.append(error))
            page.on("console", lambda line: "Policy" in line.text and errors.append(line.text))
            page.goto(f"/login/{clinic.credential('link', name)}")
            return page

        yield open_page
    clinic.put_phones_away()
    assert errors == []


def holds(page, script):
    until(lambda: page.evaluate(script), script)


def picture(page, name):
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder) / f"{name}.png", full_page=name != "queue")


def test_a_nurse_works_the_queue_by_keyboard_while_another_watches(browse, outside):
    page = browse(viewport={"width": 1100, "height": 900})
    other = browse("kim")
    emergency = page.locator(".item").nth(0)
    dose = page.locator(".item").nth(1)
    expect(dose).to_contain_text("I take one in the morning and one at night.")
    page.keyboard.press("j")
    expect(emergency).to_be_focused()
    holds(page, "spy.chimes > 0")
    page.evaluate("document.activeElement.blur()")
    picture(page, "queue")
    dose.get_by_role("button", name="Play").last.click()
    holds(page, "spy.players.at(-1).currentTime > 20 && !spy.players.at(-1).paused")
    for item in (emergency, dose):
        item.get_by_role("button", name="Acknowledge").press("Enter")
        expect(item).to_contain_text("Taken by you")
    expect(dose).to_be_focused()
    expect(page.locator("#alarm")).to_be_hidden()
    expect(other.locator(".item").first).to_contain_text("Taken by joy")
    expect(other.locator(".item").first.get_by_role("button", name="Done")).to_have_count(0)
    emergency.get_by_role("button", name="Send to Anna").press("Enter")
    expect(emergency).to_contain_text("Notice to Anna Kowalski: sent")
    refill = page.locator(".item", has_text="Refill request")
    refill.get_by_role("button", name="Edit").press("Enter")
    page.get_by_label("Comment").fill("90 days")
    expect(page.get_by_role("dialog")).to_be_visible()
    page.get_by_role("button", name="Save").press("Enter")
    expect(refill).to_contain_text("90 days")
    refill.get_by_role("button", name="Approve and send").press("Enter")
    order = until(lambda: next((b for b in outside.bodies if b["kind"] == "refill"), None))
    assert (order["delivery"], order["comment"]) == ("deliver", "90 days")
    emergency.get_by_role("link", name="EMS sheet").click()
    page.emulate_media(media="print")
    expect(page.locator(".sheet")).to_contain_text("warfarin")
    expect(page.get_by_role("navigation", name="Console")).to_be_hidden()
    picture(page, "sheet")


def test_every_page_fits_a_tablet(browse, clinic):
    page = browse(viewport={"width": 768, "height": 1024}, has_touch=True, is_mobile=True)
    for name in ("Live", "Today", "Phone", "Queue", "Calls"):
        page.get_by_role("navigation", name="Console").get_by_role("link", name=name).tap()
        expect(page.locator("[aria-current=page]")).to_contain_text(name)
        assert page.evaluate("document.documentElement.scrollWidth") <= 768
        picture(page, f"tablet-{name}")
    page.get_by_role("searchbox").fill("dizzy")
    page.keyboard.press("Enter")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.locator("tbody a").tap()
    expect(page.locator(".timeline")).to_contain_text("How do you take your lisinopril")


def test_a_password_logs_in_and_the_page_empties_when_the_login_ends(browse, clinic):
    page = browse("ann")
    page.get_by_role("button", name="Log out").click()
    assert clinic.command("users", "password", "ann", input=PASSWORD).returncode == 0
    page.get_by_label("Name").fill("ann")
    page.get_by_label("Password").fill(PASSWORD)
    picture(page, "login")
    page.keyboard.press("Enter")
    expect(page.locator("main")).to_contain_text("Helen O'Brien")
    clinic.command("users", "remove", "ann")
    expect(page.locator("main")).to_contain_text("You were logged out.")
    assert "O'Brien" not in page.content()


def test_a_page_sounds_with_no_login_and_no_patient_data_until_someone_acknowledges(browse, clinic):
    def chimes_again(page):
        holds(page, f"spy.chimes > {page.evaluate('spy.chimes')}")

    page = browse("lee")
    fetched = []
    page.goto("/calls?q=Helen")
    page.locator("h1").click()
    expect(page.locator("main")).to_contain_text("Helen O'Brien")
    page.evaluate("spy.isSamePage = true")
    with clinic.store() as store:
        with store.engine.begin() as connection:
            long_ago = datetime.now(UTC) - timedelta(hours=1)
            connection.execute(CREDENTIALS.update().values(used_at=long_ago))
        expect(page.get_by_label("Password")).to_be_visible()
        page.on("request", lambda request: fetched.append(request.url.rpartition("/")[2]))
        fresh = page.context.browser.new_page()
        fresh.add_init_script(_SPY)
        fresh.goto(f"http://{clinic.http}/login")
        fresh.get_by_label("Name").click()
        told = {"kind": "emergency", "reason": "heard", "words": "Helen has chest pain"}
        store.save(AlertRecord(call_id="a", caller="2025550142", raised_at=long_ago, **told))
        for each in (page, fresh):
            expect(each.locator("#alarm")).to_contain_text("needs a nurse")
            expect(each.locator("#alarm")).to_be_visible()
            chimes_again(each)
            chimes_again(each)
            assert not re.search("Helen|chest|0142|>lee", each.content() + each.url)
        assert page.evaluate("spy.isSamePage")
        assert set(fetched) - {"icon.svg"} == {"alarm"}
        picture(page, "logged-out")
        for item in store.queue.open(clinical=True, limit=50):
            with store.queue.holding(item["id"]) as held:
                held.change(claimed_by="joy")
    for each in (page, fresh):
        expect(each.locator("#alarm")).to_be_hidden()
    expect(fresh.locator("#offline")).to_be_hidden()
    fresh.route("**/alarm", lambda route: route.fulfill(status=503))
    expect(fresh.locator("#offline")).to_contain_text("The database does not answer.")
    chimes_again(fresh)


def test_a_page_that_is_cut_off_says_so_and_empties_when_its_login_would_have_ended(browse):
    page = browse("pat")
    page.clock.install()
    page.route("**/events", lambda route: route.abort())
    page.goto("/calls")
    page.clock.fast_forward("00:13")
    expect(page.locator("#offline")).to_contain_text("Not connected.")
    expect(page.locator("main")).to_contain_text("Helen O'Brien")
    page.clock.fast_forward("30:00")
    expect(page.get_by_label("Password")).to_be_visible()
    assert "Helen" not in page.content()


def test_a_refused_call_appears_on_an_open_queue_page(browse, clinic):
    page = browse()
    expect(page.locator(".refusals")).to_have_count(0)
    clinic.caller(sipp.is_refused("X-Clinicline-Call: 1")).finish()
    expect(page.locator(".refusals")).to_contain_text("1 call was refused", timeout=20_000)
    picture(page, "refused")


def test_the_browser_phone_rings_the_assistant_and_hears_its_answer(browse):
    page = browse(says="Where do I park my car?")
    page.goto("/phone")
    page.get_by_role("button", name="Call", exact=True).click()
    expect(page.locator("#call")).to_contain_text("Connected to the assistant")
    holds(page, _HEARD)

    def live():
        return page.request.get("/api/live").json()

    until(lambda: "Parking is free" in str(live()), "the answer")
    call_id = live()[0]["id"]
    page.get_by_role("button", name="Mute").click()
    page.get_by_role("button", name="0").click()
    until(lambda: live()[0]["handoff"], "the hand-off")
    page.get_by_role("button", name="Hang up").click()
    until(lambda: not live(), "the call to end")
    page.goto(f"/calls/{call_id}")
    expect(page.locator(".timeline meter").first).to_be_visible()
    picture(page, "call")


def test_a_nurse_takes_over_a_ringing_emergency_and_the_phones_ring_if_she_is_lost(browse, clinic):
    page = browse(says="This is the nurse, and I am here to help you.")
    caller = clinic.caller(sipp.dials(), sipp.IS_HUNG_UP_ON)
    caller.media.say(speech(CHEST_PAIN))
    ringing = page.locator(".card", has=page.get_by_role("button", name="Take over"))
    expect(ringing.locator(".handoff dt")).to_have_count(6)
    expect(ringing).to_contain_text("chest")
    picture(page, "ringing")
    ringing.get_by_role("button", name="Take over").press("Enter")
    clinic.after(caller, "joined")
    until(lambda: abs(caller.media.heard(0.6)).max() < 50, "the ringing to stop")
    until(lambda: abs(caller.media.heard(0.6)).max() > 1000, "the nurse's voice")
    caller.media.say(speech("Thank you, nurse. It began an hour ago."))
    holds(page, _HEARD)
    page.evaluate("spy.peer.close()")
    clinic.record(
        caller, lambda call: happenings(call)[-1] == "dial" and "joined" in happenings(call)
    )
