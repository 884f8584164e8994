"""The claim-and-retry rules that outbound tasks and care calls share, each tested against both."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, time, timedelta

import pytest
from dateutil.relativedelta import MO, relativedelta

from clinicline.daemon.care.campaign import CareCampaign
from clinicline.daemon.outbound.campaign import OutboundCampaign
from clinicline.daemon.outbound.orders import Order
from clinicline.daemon.outbound.scheduler import CLAIM_TIMEOUT, CallScheduler
from clinicline.daemon.records.types import CallRecord
from tests.support import care

NUMBER = "202-555-0111"
SECOND = timedelta(seconds=1)
DAY = timedelta(days=1)
# A new outbound task is due by the real clock, so this must be in the future.
MONDAY = datetime.combine(datetime.now(UTC) + relativedelta(days=1, weekday=MO), time(9), UTC)
SETTINGS = care.SETTINGS | {
    "outbound": care.SETTINGS["outbound"] | {"hours": care.SETTINGS["care"]["hours"]},
}


class OneCall:
    """A queue with one call to make. Each scheduler stands for a daemon that shares the store."""

    def __init__(self, practice):
        self.practice = practice
        self.store = practice.store
        self.add()
        self.scheduler = CallScheduler(self.campaign())

    def save_record(self, order, now, outcome="no_answer", **fields):
        record = CallRecord(
            id=order.call_id,
            revision=1,
            caller="",
            config_digest="",
            events=[],
            transcript=[],
            direction=self.direction,
            started_at=now,
            ended_at=now if outcome else None,
            outcome=outcome,
            **fields,
        )
        self.store.save(record)

    @property
    def staff_items(self):
        return [item for item in self.practice.queue if item["kind"] == "task"]


class OutboundTask(OneCall):
    direction = "out"

    def add(self):
        order = Order(task="records", to=NUMBER, patient="demo-james")
        self.store.dials.add([self.practice.back_office.orders.row(order, "joy")])

    def campaign(self):
        return OutboundCampaign(self.practice.back_office.orders)

    @property
    def results(self):
        (dial,) = self.store.dials.latest(None)
        return [call["reason"] or call["outcome"] for call in dial["calls"]]


class CheckIn(OneCall):
    direction = "care"

    def add(self):
        care.enrol(self.practice, number=NUMBER)

    def campaign(self):
        back = self.practice.back_office
        return CareCampaign(self.store, back.job_runner.practice, back.snapshot)

    @property
    def results(self):
        calls = reversed(self.store.care.of("demo-james"))
        return [call["result"] for call in calls if call["result"]]


@pytest.fixture(params=[OutboundTask, CheckIn])
def kind(request):
    return request.param


@pytest.fixture
def queued(kind, practice_with):
    return kind(practice_with(**SETTINGS))


@pytest.fixture
def shared(kind, practice_with, tmp_path, database_url):
    """The same, in an SQLite file and in PostgreSQL."""
    practice = practice_with(tmp_path, **SETTINGS, store={"url": database_url})
    yield kind(practice)
    practice.store.close()


def claim_within_a_week(scheduler, now):
    """The next order, and the time at which it was handed out."""
    for hours in range(7 * 24):
        later = now + timedelta(hours=hours)
        if order := scheduler.claim_next(later):
            return order, later
    raise AssertionError("No call was placed.")


def race(queued, action):
    """Two daemons each read the row and decide about it before either of them writes."""
    both_have_decided = threading.Barrier(2, timeout=30)

    def then_wait(decide):
        def decide_and_wait(*arguments):
            decision = decide(*arguments)
            both_have_decided.wait()
            return decision

        return decide_and_wait

    def daemon():
        campaign = queued.campaign()
        campaign.check = then_wait(campaign.check)
        campaign.settlement = then_wait(campaign.settlement)
        return action(CallScheduler(campaign))

    with ThreadPoolExecutor(2) as pool:
        daemons = [pool.submit(daemon), pool.submit(daemon)]
        return [each.result() for each in daemons]


def test_a_call_outside_the_calling_hours_waits_for_them(queued):
    assert queued.scheduler.claim_next(MONDAY + timedelta(hours=10)) is None
    queue = queued.campaign().queue
    assert queue.due(MONDAY + DAY - SECOND) == []
    assert queued.scheduler.claim_next(MONDAY + DAY)


def test_a_claimed_call_is_not_handed_out_again(queued):
    assert queued.scheduler.claim_next(MONDAY)
    assert queued.scheduler.claim_next(MONDAY + DAY) is None


def test_two_daemons_never_claim_the_same_row(shared):
    orders = race(shared, lambda scheduler: scheduler.claim_next(MONDAY))
    assert orders.count(None) == 1


def test_two_daemons_settle_a_call_once(shared):
    shared.save_record(shared.scheduler.claim_next(MONDAY), MONDAY)
    race(shared, lambda scheduler: scheduler.settle(MONDAY))
    assert shared.results == ["no_answer"]
    assert len(shared.campaign().queue.due(MONDAY + DAY)) == 1


def test_a_daemon_that_settles_late_leaves_the_next_attempt_alone(queued):
    queued.save_record(queued.scheduler.claim_next(MONDAY), MONDAY)
    queue = queued.campaign().queue
    ((stale_row, _),) = queue.ended(MONDAY)
    queued.scheduler.settle(MONDAY)
    claim_within_a_week(queued.scheduler, MONDAY)
    with queue.engine.begin() as connection:
        assert not queue.finish(connection, stale_row, {})


def test_a_claim_with_no_call_lapses_and_is_tried_again(shared):
    first = shared.scheduler.claim_next(MONDAY)
    shared.scheduler.settle(MONDAY + CLAIM_TIMEOUT)
    assert shared.results == []
    shared.scheduler.settle(MONDAY + CLAIM_TIMEOUT + SECOND)
    assert shared.results == ["interrupted"]
    second, _ = claim_within_a_week(shared.scheduler, MONDAY)
    assert second.call_id != first.call_id


def test_a_call_in_progress_keeps_its_claim_until_a_restart_closes_it(queued):
    queued.save_record(queued.scheduler.claim_next(MONDAY), MONDAY, outcome=None)
    queued.scheduler.settle(MONDAY + DAY)
    assert queued.results == []
    queued.store.close_interrupted(MONDAY + DAY)
    CallScheduler(queued.campaign()).settle(MONDAY + DAY)
    assert queued.results == ["interrupted"]


def test_staff_get_one_item_and_only_after_the_last_attempt(queued):
    now = MONDAY
    for _ in range(3):
        assert queued.staff_items == []
        order, now = claim_within_a_week(queued.scheduler, now)
        queued.save_record(order, now)
        queued.scheduler.settle(now)
    assert queued.results == ["no_answer"] * 3
    assert len(queued.staff_items) == 1
    assert queued.scheduler.claim_next(now + DAY) is None


def test_a_number_blocked_after_the_call_was_queued_is_left_to_staff(queued):
    queued.campaign().plan(MONDAY)
    queued.store.dials.set_number(NUMBER, blocked_by="kim")
    assert queued.scheduler.claim_next(MONDAY) is None
    assert queued.scheduler.claim_next(MONDAY + DAY) is None
    (item,) = queued.staff_items
    assert "do-not-call list, put there by kim" in item["details"]["fields"]["next_step"]


def test_an_unreadable_record_is_settled_as_an_interrupted_call(queued, monkeypatch):
    order = queued.scheduler.claim_next(MONDAY)
    queued.save_record(order, MONDAY)
    queue = queued.campaign().queue
    ((row, _),) = queue.ended(MONDAY)
    monkeypatch.setattr(queue, "ended", lambda claimed_before: [(row, {"id": order.call_id})])
    queued.scheduler.settle(MONDAY)
    assert queued.results == ["interrupted"]


def test_a_poll_returns_at_once_while_an_earlier_one_is_still_working(queued):
    campaign = queued.campaign()
    scheduler = CallScheduler(campaign)
    plan = campaign.plan
    overlapping = []

    def poll_again_while_planning(now):
        overlapping.append(scheduler.claim_next(now))
        plan(now)

    campaign.plan = poll_again_while_planning
    assert scheduler.claim_next(MONDAY)
    assert overlapping == [None]
