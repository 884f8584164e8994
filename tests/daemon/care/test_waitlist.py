"""Who is offered a freed slot, how and when, and what ends an entry."""

import threading
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta

import pytest
from sqlalchemy import func, select, update

from clinicline.daemon.back_office.waitlist_watch import watch_waitlist
from clinicline.daemon.care import waitlist as keeper
from clinicline.daemon.dialogue.jobs import JobFailed, TextConfirmation
from clinicline.daemon.practice.interface import Block, PracticeError, Write
from clinicline.daemon.settings.assistant import FlowSettings
from clinicline.daemon.store import waitlist
from clinicline.daemon.store.erasure import Erasure
from clinicline.daemon.store.export import PatientExport
from clinicline.daemon.store.tables import ACTIONS, PATIENTS, WAITLIST_OFFERS
from tests.support.care import SETTINGS, enrol
from tests.support.chat import JAMES, MONDAY
from tests.support.outside import sms_settings
from tests.support.waitlist import THURSDAY, FullMorning, at
from tests.support.webhook import receiving

TO_JAMES = "+12025550111"
TO_RUTH = "+12025550110"
NEXT_WEEK = THURSDAY + timedelta(7)


@pytest.fixture
def sms():
    with receiving(201) as server:
        yield server


@pytest.fixture
def clinic_with(practice_with, sms):
    def make(*state, **sections):
        usual = SETTINGS | {"sms": sms_settings(sms), "flows": {"reminder": False}}
        return FullMorning(practice_with(*state, **usual | sections))

    return make


@pytest.fixture
def clinic(clinic_with):
    return clinic_with()


def texted(sms):
    return [body["To"] for body in sms.bodies]


def change_patient(clinic, who, **values):
    with clinic.store.engine.begin() as connection:
        connection.execute(update(PATIENTS).where(PATIENTS.c.id == f"demo-{who}").values(values))


def test_a_freed_slot_is_texted_once_with_nothing_clinical(
    clinic_with, sms, tmp_path, database_url
):
    clinic = clinic_with(tmp_path, store={"url": database_url})
    clinic.join("james")
    clinic.round()
    assert sms.bodies == []
    slot = clinic.free(2)
    for minutes in range(5, 300, 20):
        clinic.round(minutes)
    (text,) = sms.bodies
    assert text["To"] == TO_JAMES
    assert f"for James on Thursday, March 4th, at {slot.start:%-I}" in text["Body"]
    assert "call us" in text["Body"]
    assert "rash" not in text["Body"]
    assert "Miller" not in text["Body"]
    assert clinic.store.waitlist.remove(clinic.store.waitlist.live()[0]["id"], "joy")
    clinic.store.close()


def test_one_patient_at_a_time_has_it_oldest_first(clinic, sms):
    clinic.join("james")
    clinic.join("ruth")
    clinic.free(2)
    clinic.round()
    clinic.round(59)
    assert texted(sms) == [TO_JAMES]
    clinic.round(62)
    clinic.round(200)
    assert texted(sms) == [TO_JAMES, TO_RUTH]


def test_two_slots_go_to_two_patients_at_once(clinic, sms):
    clinic.join("james")
    clinic.join("ruth")
    clinic.free(1)
    clinic.free(2)
    clinic.round()
    first, second = (offer["slot"] for offer in clinic.store.waitlist.open_offers())
    assert first["end"] <= second["start"] or second["end"] <= first["start"]


def test_the_oldest_has_it_though_it_is_anothers_turn_to_be_looked_for(clinic, sms):
    clinic.join("james")
    clinic.round()
    clinic.join("ruth")
    clinic.free(2)
    clinic.round(1)
    assert texted(sms) == [TO_JAMES]


def test_a_round_asks_the_schedule_a_bounded_number_of_times(clinic, monkeypatch):
    monkeypatch.setattr(keeper, "LOOKS_PER_ROUND", 1)
    asked = []
    monkeypatch.setattr(clinic.schedule, "opening", lambda search: asked.append(search.patient_id))
    clinic.join("james")
    clinic.join("ruth")
    for minutes in (0, 0, 1, 5):
        clinic.round(minutes)
    assert asked == ["demo-james", "demo-ruth", "demo-james"]


def test_only_what_the_patient_asked_for_is_offered(clinic, sms):
    slot = clinic.taken[2].slot
    clinic.join("james", blocks=(Block(start=slot.start.time(), end=slot.end.time()),))
    clinic.join("ruth", but_not=frozenset({3}))
    clinic.free(2)
    clinic.round()
    assert sms.bodies == []


def test_an_entry_gets_a_bounded_number_of_offers(clinic, sms):
    clinic.join("james")
    for index in range(len(clinic.taken)):
        clinic.free(index)
    for hour in range(7):
        clinic.round(61 * hour)
    assert len({text["Body"] for text in sms.bodies}) == len(sms.bodies) == 3
    assert clinic.endings == ["offers_used"]


@pytest.mark.parametrize("by", ["text", "call"])
def test_nobody_is_disturbed_outside_the_calling_hours(clinic, by):
    clinic.join("james", by)
    clinic.free(2)
    clinic.round(12 * 60)
    assert clinic.store.waitlist.open_offers() == []
    clinic.round(days=1)
    assert len(clinic.store.waitlist.open_offers()) == 1


def test_a_text_that_an_outage_has_held_up_is_dropped(clinic, sms):
    clinic.join("james")
    clinic.free(2)
    clinic.round(sends=False)
    with clinic.store.engine.begin() as connection:
        connection.execute(update(ACTIONS).values(created_at=datetime.now(UTC) - timedelta(1)))
    clinic.send()
    assert (sms.bodies, clinic.store.outbox.ready()) == ([], [])


def test_joining_is_idempotent_and_a_later_entry_replaces_the_earlier(clinic):
    clinic.join("james", key="aaaa-waitlist-1")
    clinic.join("james", key="aaaa-waitlist-1")
    clinic.join("james", "call", key="bbbb-waitlist-1")
    clinic.join("james", key="aaaa-waitlist-1")
    assert clinic.endings == ["replaced", ""]
    assert [entry["by"] for entry in clinic.store.waitlist.live()] == ["call"]


def test_a_full_list_refuses_a_new_patient_and_takes_a_replacement(clinic, monkeypatch):
    monkeypatch.setattr(waitlist, "MAX_ENTRIES", 1)
    clinic.join("james")
    with pytest.raises(JobFailed, match="full"):
        clinic.join("ruth")
    clinic.join("james", "call")


@pytest.mark.parametrize(
    "sections", [{"flows": {"waitlist": False}}, {"practice": {"schedule_is_real": False}}]
)
def test_nobody_joins_a_list_that_is_not_kept(clinic_with, sections):
    with pytest.raises(JobFailed):
        clinic_with(**sections).join("james")


def test_with_the_ehr_down_joining_fails_and_an_entry_stays(clinic, monkeypatch):
    def down(*_):
        raise PracticeError("down")

    clinic.join("james")
    monkeypatch.setattr(clinic.schedule, "appointments", down)
    with pytest.raises(JobFailed) as failure:
        clinic.join("ruth")
    with pytest.raises(PracticeError):
        clinic.round()
    assert (failure.value.trouble, clinic.endings) == ("down", [""])


def test_an_entry_for_a_provider_who_has_left_holds_up_no_other(clinic, sms):
    clinic.join("james", providers=("gone",))
    clinic.join("ruth")
    clinic.free(2)
    clinic.round()
    assert texted(sms) == [TO_RUTH]


def test_an_entry_ends_when_its_days_pass_even_if_it_named_no_last_day(clinic):
    clinic.join("james")
    clinic.join("ruth", last_day=date.max, latest=time(1))
    clinic.round(days=3)
    assert clinic.endings == ["", ""]
    clinic.round(days=4)
    assert clinic.endings == ["days_passed", ""]
    clinic.round(days=184)
    assert clinic.endings == ["days_passed"] * 2


def test_an_entry_ends_when_the_patient_books_but_not_for_a_visit_they_had(clinic):
    clinic.book_on("james", NEXT_WEEK)
    clinic.join("james")
    clinic.round()
    assert clinic.endings == [""]
    clinic.book_on("james", THURSDAY + timedelta(1))
    clinic.round(5)
    assert clinic.endings == ["booked"]


def test_the_replaced_visit_is_never_offered_and_its_loss_ends_the_entry(clinic, sms):
    clinic.free(2)
    visit = clinic.book("james")
    clinic.free(4)
    clinic.join("james", replaces=visit.id)
    clinic.round()
    assert sms.bodies == []
    clinic.schedule.cancel("by-staff", visit)
    clinic.round(5)
    assert (sms.bodies, clinic.endings) == ([], ["visit_gone"])


def _blocked(clinic):
    clinic.store.dials.set_number("202-555-0111", blocked_by="joy")


def _withdrawn(clinic):
    enrol(clinic.practice, "ruth", care_consent=None, practitioner="")
    clinic.office.enroller.withdraw("demo-ruth", "", "joy")


def _confidential(clinic):
    change_patient(clinic, "james", confidential=True)


@pytest.mark.parametrize("forbid", [_blocked, _withdrawn, _confidential])
@pytest.mark.parametrize("by", ["text", "call"])
@pytest.mark.parametrize("is_offered", [False, True])
def test_whoever_must_not_be_contacted_is_not(clinic, sms, forbid, by, is_offered):
    clinic.join("james", by)
    clinic.free(2)
    if is_offered:
        clinic.round(sends=False)
    forbid(clinic)
    clinic.send()
    assert not clinic.claim()
    clinic.round(5)
    assert (sms.bodies, clinic.claim(5), clinic.tasks) == ([], None, [])
    assert clinic.endings == ["no_contact"]
    with pytest.raises(JobFailed):
        clinic.join("james", by)


def test_a_number_in_the_settings_do_not_call_list_cannot_join(clinic_with):
    clinic = clinic_with(outbound={"do_not_call": ["(202) 555-0111"]})
    with pytest.raises(JobFailed, match="do-not-call"):
        clinic.join("james", number="+12025550111")


def test_stop_calling_me_ends_an_entry_with_no_consent_on_file(clinic):
    clinic.join("james")
    chat = clinic.practice.call("When is my next visit?", *JAMES, "Stop calling me.")
    assert clinic.endings == ["no_contact"]
    clinic.join("james")
    clinic.office.settle(chat.call.state.call_id, sends=True)
    assert clinic.endings == ["no_contact", ""]


def test_a_call_carries_a_slot_that_can_be_booked_and_is_not_billed(clinic):
    visit = clinic.book_on("james", NEXT_WEEK)
    clinic.join("james", "call", replaces=visit.id)
    slot = clinic.free(2)
    clinic.round()
    order = clinic.claim(1)
    freed = order.freed
    assert (order.purpose, order.target) == ("opening", "sip:12025550111@127.0.0.1")
    assert (freed.slot, freed.reason, freed.search.replaces) == (slot, "my rash", visit.id)
    assert freed.search.now == MONDAY + timedelta(minutes=1)
    assert clinic.schedule.book("key", freed.search, freed.slot, freed.reason) is Write.DONE
    clinic.ends_call(order, "verified", "rescheduled", result="finished")
    assert clinic.endings == ["booked"]
    assert clinic.store.care.get(order.call_id)["seconds"] == 60
    assert clinic.store.time.assistant_seconds(at(days=-1), at(days=1)) == {}


@pytest.mark.parametrize(
    ("events", "ending", "result"),
    [
        (("verified", "opening_declined"), {"result": "finished"}, "declined"),
        ((), {"result": "voicemail"}, "voicemail"),
        ((), {"outcome": "no_answer"}, "no_answer"),
    ],
)
def test_after_one_call_with_no_booking_the_next_patient_has_it(
    clinic_with, events, ending, result
):
    clinic = clinic_with(care=SETTINGS["care"] | {"calls_a_day": 5})
    clinic.join("james", "call")
    clinic.join("ruth", "call")
    clinic.free(2)
    rung = []
    for minutes in range(0, 400, 5):
        clinic.round(minutes)
        if order := clinic.claim(minutes):
            rung.append((order.patient.id, minutes))
            clinic.ends_call(order, *events, minutes=minutes, **ending)
    assert rung == [("demo-james", 0), ("demo-ruth", 5)]
    assert clinic.store.waitlist.live()[0]["offers"][0]["result"] == result
    assert clinic.tasks == []


def test_a_patient_at_their_cap_of_calls_is_passed_over(clinic):
    clinic.join("james", "call")
    clinic.free(1)
    clinic.round()
    clinic.ends_call(clinic.claim(), outcome="no_answer")
    clinic.join("ruth", "call", earliest=clinic.free(3).start.time())
    clinic.round(10)
    assert clinic.claim(10).patient.id == "demo-ruth"


def test_the_slot_stays_with_a_call_that_is_up(clinic, sms):
    clinic.join("james", "call")
    clinic.join("ruth")
    clinic.free(2)
    clinic.round()
    assert clinic.claim(59)
    clinic.round(61)
    assert sms.bodies == []


def test_a_call_for_a_slot_that_has_gone_is_not_placed_or_counted(clinic):
    clinic.join("james", "call")
    clinic.free(2)
    clinic.round()
    clinic.book("thomas")
    assert not clinic.claim(1)
    assert clinic.store.waitlist.live()[0]["offers"] == clinic.store.care.of("demo-james") == []


@pytest.mark.parametrize("result", ["wrong_number", "died", "away"])
def test_a_call_that_stops_calls_ends_the_entry(clinic, result):
    clinic.join("james", "call")
    clinic.free(2)
    clinic.round()
    clinic.ends_call(clinic.claim(), result=result)
    assert (clinic.endings, clinic.store.waitlist.open_offers()) == (["no_contact"], [])
    assert len(clinic.tasks) == 1


@pytest.mark.parametrize(
    ("by", "sections", "why"),
    [
        ("text", {"sms": {}}, "No text"),
        ("call", {"outbound": {}}, "outbound.dial_as"),
        ("call", {"outbound": SETTINGS["outbound"] | {"call_back": ""}}, "outbound.call_back"),
        ("call", {"care": {"concurrency": 0}}, "care.concurrency"),
        ("call", {}, "under 18"),
    ],
)
def test_staff_ring_when_the_chosen_way_cannot_be_used(clinic_with, by, sections, why):
    clinic = clinic_with(**sections)
    if why == "under 18":
        change_patient(clinic, "james", birth_date=date(2020, 1, 1))
    clinic.join("james", by)
    clinic.free(2)
    clinic.round()
    clinic.round(90)
    (task,) = clinic.tasks
    fields = task["details"]["fields"]
    assert (task["queue"], task["patient"], fields["phone"]) == (
        "staff",
        "James Carter",
        "202-555-0111",
    )
    assert why in fields["why"]
    assert not clinic.claim(90)


def test_closing_the_staff_item_moves_on_and_leaving_the_list_closes_it(clinic_with):
    clinic = clinic_with(sms={})
    clinic.join("james")
    clinic.join("ruth")
    clinic.free(2)
    clinic.round()
    with clinic.store.queue.holding(clinic.tasks[0]["id"]) as held:
        held.close("joy", "dismissed")
    clinic.round(5)
    assert [task["patient_id"] for task in clinic.tasks] == ["demo-ruth"]
    clinic.book("ruth")
    clinic.round(10)
    assert clinic.tasks == []


def test_a_text_that_is_refused_becomes_a_task_for_the_desk(clinic, sms):
    sms.status = 400
    clinic.join("james")
    clinic.free(2)
    clinic.round()
    (task,) = clinic.tasks
    assert (task["title"], task["for_nurse"]) == ("A text to 202-555-0111 could not be sent", False)


def test_entries_are_exported_erased_and_expired(clinic):
    call_id = clinic.practice.call("Goodbye").call.state.call_id
    clinic.join("james", key=f"{call_id}-waitlist-1")
    clinic.join("ruth", "call")
    clinic.free(1)
    clinic.free(3)
    clinic.round()
    store = clinic.store
    whole = PatientExport(store.engine).whole("demo-ruth", [])
    assert len(whole["waitlist"]) == len(whole["waitlist_offers"]) == 1
    erasure = Erasure(store.engine)
    list(erasure.erase("demo-ruth", [], "joy"))
    far_ahead = datetime.now(UTC) + timedelta(9000)
    list(erasure.expire(far_ahead))
    (entry,) = store.waitlist.every()
    assert store.call(call_id)
    store.waitlist.remove(entry["id"], "joy")
    list(erasure.expire(far_ahead))
    with store.engine.connect() as connection:
        assert not connection.scalar(select(func.count()).select_from(WAITLIST_OFFERS))
    assert store.waitlist.every() == []


def test_the_watch_outlives_a_round_that_fails(clinic, monkeypatch):
    stop = threading.Event()
    failures = [PracticeError("down"), ValueError()]

    def round_(_):
        if failures:
            raise failures.pop()
        stop.set()

    monkeypatch.setattr(clinic.office.waitlist, "round", round_)
    watch_waitlist(lambda: clinic.office, stop, every_s=0)


def test_the_wait_list_alone_has_the_line_poll_and_takes_no_inbound_calls():
    flows = FlowSettings(waitlist=True, text_confirmation=True)
    assert flows.may_ring_patients
    assert flows.converses
    assert not flows.any


def test_a_booking_is_confirmed_by_one_text(clinic, sms):
    job = TextConfirmation("aaaa-confirm-1", clinic.book_on("james", NEXT_WEEK), "2025550111")
    clinic.office.do(job)
    clinic.office.settle("aaaa", sends=False)
    assert sms.bodies == []
    for _ in range(2):
        clinic.office.settle("aaaa", sends=True)
        clinic.office.do(job)
    (text,) = sms.bodies
    assert text["To"] == TO_JAMES
    assert "James's visit is booked for Thursday, March 11th, at" in text["Body"]


@pytest.mark.parametrize("forbid", [_blocked, _withdrawn, _confidential])
def test_no_confirmation_goes_where_it_must_not(clinic, sms, forbid):
    job = TextConfirmation("aaaa-confirm-1", clinic.book_on("james", NEXT_WEEK), "2025550111")
    clinic.office.do(job)
    forbid(clinic)
    clinic.send()
    assert sms.bodies == []
    with pytest.raises(JobFailed):
        clinic.office.do(replace(job, key="aaaa-confirm-2"))


@pytest.mark.parametrize(("sections", "number"), [({"sms": {}}, "2025550111"), ({}, "204")])
def test_a_confirmation_that_cannot_be_sent_is_not_promised(clinic_with, sections, number):
    clinic = clinic_with(**sections)
    with pytest.raises(JobFailed):
        clinic.office.do(TextConfirmation("aaaa-1", clinic.book_on("james", NEXT_WEEK), number))
