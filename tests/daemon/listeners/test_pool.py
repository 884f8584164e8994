import threading

import pytest

from clinicline.daemon.back_office.follow_up import FollowUp
from clinicline.daemon.listeners.pool import ListenerPool
from clinicline.daemon.listeners.transcript import Observation
from clinicline.daemon.settings.content.listeners import Signal
from clinicline.daemon.store.call_index import mark_unread
from tests.support.sipp import until


class Hears:
    def __init__(self, signal, first=lambda: None):
        self._signal = signal
        self._first = first

    def read(self, episode):
        self._first()
        yield Observation(self._signal, Signal(title=self._signal, flag="today"), episode.said)


@pytest.fixture
def following(practice):
    call_id = practice.call("What are your hours?").call.state.call_id
    pools = []
    clock = [0]
    with practice.store.engine.begin() as connection:
        mark_unread(connection, call_id)

    def follow(**listeners):
        listener_pool = ListenerPool(listeners, lambda: clock[0])
        pools.append(listener_pool)
        follow_up = FollowUp(
            practice.store,
            lambda: practice.back_office.orders,
            practice.text_calls.snapshot,
            listener_pool,
            practice.back_office.memory,
            lambda *_: None,
        )

        def titles():
            follow_up.round()
            return sorted(item["title"] for item in practice.queue)

        return titles, listener_pool, clock, call_id

    yield follow
    for listener_pool in pools:
        listener_pool.close()


def test_a_listener_that_hangs_delays_no_other_and_is_replaced(following):
    freed = threading.Event()
    entered = threading.Event()
    builds = iter([lambda: (entered.set(), freed.wait(60)), lambda: None])
    titles, listener_pool, clock, _ = following(
        slow=lambda: Hears("slow", next(builds)), quick=lambda: Hears("quick")
    )
    until(lambda: titles() == ["quick"] and entered.is_set())
    clock[0] = 11
    until(lambda: titles() == ["quick", "slow"])
    assert listener_pool.restarts == {"slow": 1}
    freed.set()


def test_a_listener_that_raises_is_rebuilt_and_reads_the_call_again(following):
    builds = iter([lambda: 1 / 0, lambda: None])
    titles, listener_pool, *_ = following(flaky=lambda: Hears("flaky", next(builds)))
    until(lambda: titles() == ["flaky"])
    assert listener_pool.restarts == {"flaky": 1}


def test_a_call_that_a_listener_cannot_read_goes_to_a_nurse_and_no_notice_is_offered(
    following, practice
):
    titles, *_, call_id = following(broken=lambda: Hears("broken", lambda: 1 / 0))
    until(lambda: titles() == ["Read this call: a listener could not"])
    assert practice.store.index.entry(call_id)["caution"] is None


def test_a_call_whose_follow_up_raises_goes_to_a_nurse_and_is_not_tried_for_ever(
    following, practice, monkeypatch
):
    monkeypatch.setattr(practice.store.outbox, "of_call", lambda _: 1 / 0)
    titles, *_ = following()
    assert titles() == ["Read this call: a listener could not"]
    assert practice.store.index.unread(1) == []
