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
def builtin(text_calls, tmp_path, database_url):
    snapshot = text_calls.snapshot
    engine = open_database(tmp_path, database_url)
    yield JobRunner(engine, snapshot.script, snapshot.settings).practice
    engine.dispose()


def search(patient="ruth", visit="office", provider="miller", **more):
    return Search(f"demo-{patient}", (provider,), visit, MONDAY, THURSDAY, THURSDAY, **more)


def test_of_many_who_book_one_slot_at_once_one_gets_it(builtin):
    slot = builtin.opening(search())
    with ThreadPoolExecutor(len(PATIENTS)) as pool:
        results = pool.map(lambda name: builtin.book(name, search(name), slot, ""), PATIENTS)
    assert sorted(results) == [Write.DONE] + [Write.TAKEN] * (len(PATIENTS) - 1)


def test_a_repeated_write_changes_nothing(builtin):
    slot = builtin.opening(search())
    assert {builtin.book("key", search(), slot, "") for _ in range(2)} == {Write.DONE}
    assert len(builtin.appointments("demo-ruth", MONDAY)) == 1
    assert [builtin.cancel(key, Appointment("key", "", None)) for key in "aab"] == [
        Write.DONE,
        Write.DONE,
        Write.FAILED,
    ]


def test_a_visit_takes_its_whole_length_and_does_not_run_into_lunch(builtin):
    physical = search(visit="physical")
    builtin.book("key", physical, builtin.opening(physical), "")
    assert builtin.opening(search("james")).start.time() == time(8, 30)
    late = search(visit="physical", provider="chen", earliest=time(11, 45))
    assert builtin.opening(late).start.time() == time(13)


def test_a_patient_is_not_booked_in_two_places_at_once(builtin):
    builtin.book("key", search(), builtin.opening(search()), "")
    assert builtin.opening(search(provider="chen")).start.time() == time(8, 15)


def test_a_move_to_a_slot_that_has_gone_keeps_the_old_visit(builtin):
    builtin.book("old", search(), old := builtin.opening(search()), "")
    move = search(earliest=time(15), replaces="old")
    builtin.book("other", search("james"), slot := builtin.opening(move), "")
    assert builtin.book("new", move, slot, "") is Write.TAKEN
    assert [visit.slot for visit in builtin.appointments("demo-ruth", MONDAY)] == [old]
