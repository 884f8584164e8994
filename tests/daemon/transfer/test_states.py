from hypothesis import given
from hypothesis import strategies as st

from clinicline.daemon.transfer.states import Do, Event, Plan, Purpose, Result, State, Transfer


def emergency(**options):
    return Transfer(Plan(Purpose.EMERGENCY, ("a", "b"), **{"refer": False, "ring_s": 20} | options))


def test_after_15_seconds_a_silent_refer_gives_way_to_the_bridge_if_the_caller_is_there():
    transfer = emergency(refer=True)
    assert transfer.start(0) == [Do.REFER]
    assert transfer.tick(14.9) == []
    assert transfer.tick(15) == [Do.CHECK]
    assert (transfer.handle(Event.CALLER_SENT_AUDIO, 16), transfer.target) == ([Do.DIAL], "a")


def test_targets_that_refuse_at_once_are_not_hammered():
    transfer = emergency()
    transfer.start(0)
    transfer.handle(Event.STAFF_LEFT, 0)
    assert (transfer.tick(0), transfer.target) == ([Do.DIAL], "b")
    transfer.handle(Event.STAFF_LEFT, 0)
    assert transfer.tick(1.9) == []
    assert (transfer.tick(2), transfer.target) == ([Do.DIAL], "a")


@given(st.booleans(), st.lists(st.sampled_from(Event), max_size=40))
def test_an_emergency_never_stalls_and_is_joined_only_by_a_press(refer, events):
    transfer = emergency(refer=refer, press_to_accept=True)
    transfer.start(0)
    for event in events:
        assert Do.JOIN not in transfer.handle(event, 0) or event is Event.STAFF_PRESSED_1
    assert transfer.result is not Result.NO_ANSWER
    if transfer.state not in (State.JOINED, State.DONE):
        commands = transfer.tick(19) + transfer.handle(Event.CALLER_SENT_AUDIO, 19)
        assert Do.DIAL in commands + transfer.tick(20) + transfer.tick(22)
