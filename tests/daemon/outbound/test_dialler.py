"""How many calls the line places, and when it stops."""

import pytest

from clinicline.daemon.call.switchboard import Switchboard
from clinicline.daemon.outbound import dialler as module
from tests.support.virtual import FakeLeg


class ReadyRecognizer:
    ready = True

    def __init__(self, *_):
        self.supervisor = self

    def serve(self, *_):
        pass


@pytest.fixture
def line(outbound_with, monkeypatch):
    monkeypatch.setattr(module, "OutboundRecognizer", ReadyRecognizer)

    def build(most_legs=None, **sections):
        outbound = outbound_with(**sections).queue().queue().queue()
        board = Switchboard(outbound.context, most_legs)
        return (
            outbound,
            board,
            module.OutboundDialler(board, most_legs, outbound.context.services.ask, None),
        )

    return build


def run(caller, start=0):
    for tick in range(20):
        caller.tick(start + tick / 2)
    return len(caller.calls)


@pytest.mark.parametrize(("most_legs", "calls"), [(None, 2), (4, 1), (2, 0)])
def test_it_keeps_to_the_cap_and_leaves_each_caller_a_leg_for_the_nurse(line, most_legs, calls):
    assert run(line(most_legs, calls={"capacity": 1})[2]) == calls


def test_none_is_begun_while_the_inbound_lines_are_full(line):
    _, board, caller = line(calls={"capacity": 1})
    board.on_call(FakeLeg(), 0)
    assert run(caller) == 0


def test_a_drain_ends_those_that_have_no_person(line):
    outbound, board, caller = line()
    run(caller)
    board.drain(10)
    assert (run(caller, 11), [leg.hung_up for leg in outbound.legs]) == (0, [True, True])
    assert outbound.record.state["outbound"]["reason"] == "interrupted"


def test_a_recogniser_that_cannot_be_built_does_not_reach_the_line(line, monkeypatch):
    outbound, _, caller = line()
    monkeypatch.setattr(module, "OutboundRecognizer", lambda *_: 1 / 0)
    assert (run(caller), outbound.legs) == (0, [])
