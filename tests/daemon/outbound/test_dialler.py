"""How many outbound calls the line process places, and when it stops."""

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
        switchboard = Switchboard(outbound.context, most_legs)
        return (
            outbound,
            switchboard,
            module.OutboundDialler(switchboard, most_legs, outbound.context.services.ask, None),
        )

    return build


def run(dialler, start=0):
    for tick in range(20):
        dialler.tick(start + tick / 2)
    return len(dialler.calls)


@pytest.mark.parametrize(("most_legs", "calls"), [(None, 2), (4, 1), (2, 0)])
def test_it_keeps_to_the_cap_and_leaves_each_caller_a_leg_for_the_nurse(line, most_legs, calls):
    assert run(line(most_legs, calls={"capacity": 1})[2]) == calls


def test_none_is_begun_while_the_inbound_lines_are_full(line):
    _, switchboard, dialler = line(calls={"capacity": 1})
    switchboard.on_call(FakeLeg(), 0)
    assert run(dialler) == 0


def test_a_drain_ends_those_that_have_no_person(line):
    outbound, switchboard, dialler = line()
    run(dialler)
    switchboard.drain(10)
    assert (run(dialler, 11), [leg.hung_up for leg in outbound.legs]) == (0, [True, True])
    assert outbound.record.state["outbound"]["reason"] == "interrupted"


def test_a_recogniser_that_cannot_be_built_does_not_reach_the_line(line, monkeypatch):
    outbound, _, dialler = line()
    monkeypatch.setattr(module, "OutboundRecognizer", lambda *_: 1 / 0)
    assert (run(dialler), outbound.legs) == (0, [])
