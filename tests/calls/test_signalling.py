"""The engines' contract for what phone systems send, with no daemon around them."""

import pytest

from tests.support import sipp
from tests.support.bare_engine import BareEngine
from tests.support.clinic import ENGINES
from tests.support.sipp import until


@pytest.fixture(scope="module", params=ENGINES)
def running(tmp_path_factory, request):
    with BareEngine(tmp_path_factory.mktemp("signalling"), request.param) as engine:
        yield engine


@pytest.fixture
def engine(running):
    yield running
    running.put_phones_away()


def answers_refer(status, *headers):
    return sipp.expect("REFER") + sipp.reply(status, *headers)


@pytest.mark.parametrize(
    ("pbx", "signal"),
    [
        (sipp.REFUSES_REFER, "REFER_REFUSED"),
        (answers_refer("501 Not Implemented"), "REFER_REFUSED"),
        (sipp.ACCEPTS_REFER + sipp.notifies("603 Decline"), "REFER_FAILED"),
    ],
    ids=["declined", "unknown", "accepted"],
)
def test_a_refused_refer_is_told_from_one_that_failed_later(engine, pbx, signal):
    caller = engine.caller(pbx, sipp.CUE, sipp.HANGS_UP)
    engine.ask("tell_leg", "refer", "sip:nurse@127.0.0.1", {})
    until(lambda: engine.signals()[1:], "the outcome", 5)
    caller.cue()
    caller.finish()
    until(lambda: "CLOSED" in engine.signals())
    assert engine.signals() == ["ANSWERED", signal, "CLOSED"]
