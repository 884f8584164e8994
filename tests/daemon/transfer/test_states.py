from hypothesis import given
from hypothesis import strategies as st

from clinicline.daemon.transfer.states import (
    Purpose,
    Transfer,
    TransferCommand,
    TransferEvent,
    TransferPlan,
    TransferResult,
    TransferState,
)


def emergency(**options):
    return Transfer(
        TransferPlan(Purpose.EMERGENCY, ("a", "b"), **{"refer": False, "ring_s": 20} | options)
    )


def test_after_15_seconds_a_silent_refer_gives_way_to_the_bridge_if_the_caller_is_there():
    transfer = emergency(refer=True)
    assert transfer.start(0) == [TransferCommand.REFER]
    assert transfer.tick(14.9) == []
    assert transfer.tick(15) == [TransferCommand.CHECK]
    assert (transfer.handle(TransferEvent.CALLER_SENT_AUDIO, 16), transfer.target) == (
        [TransferCommand.DIAL],
        "a",
    )


def test_targets_that_refuse_at_once_are_not_hammered():
    transfer = emergency()
    transfer.start(0)
    transfer.handle(TransferEvent.STAFF_LEFT, 0)
    assert (transfer.tick(0), transfer.target) == ([TransferCommand.DIAL], "b")
    transfer.handle(TransferEvent.STAFF_LEFT, 0)
    assert transfer.tick(1.9) == []
    assert (transfer.tick(2), transfer.target) == ([TransferCommand.DIAL], "a")


@given(st.booleans(), st.lists(st.sampled_from(TransferEvent), max_size=40))
def test_an_emergency_never_stalls_and_is_joined_only_by_a_press(refer, events):
    transfer = emergency(refer=refer, press_to_accept=True)
    transfer.start(0)
    for event in events:
        assert (
            TransferCommand.JOIN not in transfer.handle(event, 0)
            or event is TransferEvent.STAFF_PRESSED_1
        )
    assert transfer.result is not TransferResult.NO_ANSWER
    if transfer.state not in (TransferState.JOINED, TransferState.DONE):
        commands = transfer.tick(19) + transfer.handle(TransferEvent.CALLER_SENT_AUDIO, 19)
        assert TransferCommand.DIAL in commands + transfer.tick(20) + transfer.tick(22)
