from concurrent.futures import ThreadPoolExecutor
from datetime import time, timedelta

import pytest

from clinicline.daemon.back_office.job_runner import JobRunner
from clinicline.daemon.practice.interface import Appointment, Search, Write
from clinicline.daemon.store.database import open_database
from tests.support.chat import MONDAY

THURSDAY = MONDAY.date() + timedelta(3)
PATIENTS = ("ruth", "james", "linda", "robert", "priya", "marcus")


@pytest.fixture
def diary(text_calls, tmp_path, database_url):
    snapshot = text_calls.snapshot
    engine = open_database(tmp_path, database_url)
    yield JobRunner(engine, snapshot.script, snapshot.settings).practice
    engine.dispose()


def search(patient="ruth", visit="office", provider="miller", **more):
    return Search(f"demo-{patient}", (provider,), visit, MONDAY, THURSDAY, THURSDAY, **more)


def test_of_many_who_book_one_slot_at_once_one_gets_it(diary):
    slot = diary.opening(search())
    with ThreadPoolExecutor(len(PATIENTS)) as pool:
        results = pool.map(lambda name: diary.book(name, search(name), slot, ""), PATIENTS)
    assert sorted(results) == [Write.DONE] + [Write.TAKEN] * (len(PATIENTS) - 1)


def test_a_repeated_write_changes_nothing(diary):
    slot = diary.opening(search())
    assert {diary.book("key", search(), slot, "") for _ in range(2)} == {Write.DONE}
    assert len(diary.appointments("demo-ruth", MONDAY)) == 1
    assert [diary.cancel(key, Appointment("key", "", None)) for key in "aab"] == [
        Write.DONE,
        Write.DONE,
        Write.FAILED,
    ]


def test_a_visit_takes_its_whole_length_and_does_not_run_into_lunch(diary):
    physical = search(visit="physical")
    diary.book("key", physical, diary.opening(physical), "")
    assert diary.opening(search("james")).start.time() == time(8, 30)
    late = search(visit="physical", provider="chen", earliest=time(11, 45))
    assert diary.opening(late).start.time() == time(13)


def test_a_patient_is_not_booked_in_two_places_at_once(diary):
    diary.book("key", search(), diary.opening(search()), "")
    assert diary.opening(search(provider="chen")).start.time() == time(8, 15)


def test_a_move_to_a_slot_that_has_gone_keeps_the_old_visit(diary):
    diary.book("old", search(), old := diary.opening(search()), "")
    move = search(earliest=time(15), replaces="old")
    diary.book("other", search("james"), slot := diary.opening(move), "")
    assert diary.book("new", move, slot, "") is Write.TAKEN
    assert [visit.slot for visit in diary.appointments("demo-ruth", MONDAY)] == [old]
