"""When the line process asks the office process for a call to place."""

from concurrent.futures import Future

import pytest

from clinicline.daemon.dialogue.jobs import JobFailed
from clinicline.daemon.outbound.jobs import NextDial
from clinicline.daemon.outbound.poller import OrderPoller


def polled_at_zero(**options):
    request = Future()
    poller = OrderPoller(lambda job: request, NextDial(), every_s=3, **options)
    assert poller.is_due(0)
    poller.poll(0)
    return poller, request


def test_only_one_request_is_in_flight():
    poller, _ = polled_at_zero()
    assert poller.take() is None
    assert not poller.is_due(60)


@pytest.mark.parametrize("back_to_back", [False, True])
def test_an_order_is_taken_once(back_to_back):
    poller, request = polled_at_zero(back_to_back=back_to_back)
    request.set_result("an order")
    assert poller.take() == "an order"
    assert poller.take() is None
    assert poller.is_due(1) == back_to_back


@pytest.mark.parametrize(
    "end",
    [
        lambda request: request.set_result(None),
        lambda request: request.set_exception(JobFailed("no answer")),
        lambda request: request.cancel(),
    ],
    ids=["nothing is due", "failed", "cancelled"],
)
def test_a_poll_that_brings_nothing_is_repeated_after_the_interval(end):
    poller, request = polled_at_zero(back_to_back=True)
    end(request)
    assert poller.take() is None
    assert not poller.is_due(2.9)
    assert poller.is_due(3)
