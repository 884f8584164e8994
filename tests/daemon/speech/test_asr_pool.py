"""Who gets a worker, with stand-ins for the child processes."""

import contextlib
from types import SimpleNamespace

import pytest

from clinicline.daemon.speech.asr_pool import AsrPool, AsrPriority
from clinicline.daemon.speech.backlog import Lane
from clinicline.daemon.speech.pieces import Audience
from clinicline.daemon.speech.stream import SpeechStream
from clinicline.dsp.audio import FRAME_S, silence
from clinicline.models.hypothesis import Transcript


class Talker:
    def __init__(self, priority, stopped_at):
        self.priority = priority
        self.stream = SpeechStream(0.25)
        if priority is AsrPriority.WITH_STAFF:
            self.stream.audience = Audience.STAFF
        if stopped_at:
            self.stream.add([silence(FRAME_S)] * 50, stopped_at)

    def guarded(self, now):
        return contextlib.nullcontext()


@pytest.fixture
def pool_of(shipped, monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0, 1})
    child = SimpleNamespace(send=lambda _: None)
    monkeypatch.setattr(
        "clinicline.daemon.speech.asr_pool.Supervisor",
        lambda *_: SimpleNamespace(ready=True, child=child),
    )
    return lambda talkers: AsrPool(shipped.settings, [], lambda: talkers)


@pytest.fixture
def served_first(pool_of):
    def dispatch(*talkers, last_listened_in=9.5):
        pool = pool_of(talkers)
        pool._listened_in_at = last_listened_in
        pool.dispatch(10)
        busy = (worker for worker in pool.workers if worker.lane is Lane.FAST and worker._job)
        return [talkers.index(worker._job[0]) for worker in busy]

    return dispatch


def with_staff():
    return Talker(AsrPriority.WITH_STAFF, 9)


def test_calls_with_staff_may_use_every_worker_when_there_is_nobody_else(served_first):
    assert served_first(with_staff(), with_staff()) == [0, 1]


def test_they_leave_a_worker_for_a_caller_who_has_yet_to_speak(served_first):
    assert served_first(with_staff(), with_staff(), Talker(AsrPriority.ALONE, None)) == [0]


def test_they_get_none_while_the_others_need_them_all(served_first):
    talking = [Talker(AsrPriority.ALONE, 10) for _ in range(2)]
    assert served_first(with_staff(), *talking) == [1, 2]


@pytest.mark.parametrize(("last_listened_in", "served"), [(9.5, [1]), (7, [1, 0])])
def test_while_a_caller_is_talking_they_get_only_a_pass_now_and_then(
    served_first, last_listened_in, served
):
    talking = Talker(AsrPriority.ALONE, 10)
    assert served_first(with_staff(), talking, last_listened_in=last_listened_in) == served


@pytest.mark.parametrize(("talkers", "lanes"), [(1, [Lane.RECHECK]), (2, [])])
def test_the_second_model_rechecks_only_while_it_has_time_to_spare(pool_of, talkers, lanes):
    callers = [Talker(AsrPriority.ALONE, 10) for _ in range(talkers)]
    for stream in (caller.stream for caller in callers):
        stream.add([silence(FRAME_S)] * 50, 10)
        doubtful = Transcript("followed beach", may_be_misheard=True)
        stream.accept(stream.backlog.request(Lane.FAST, 10), doubtful)
    pool = pool_of(callers)
    pool.dispatch(10)
    assert [worker._job[1].lane for worker in pool.workers if worker._job] == lanes
