import pytest

from clinicline.daemon.speech import vad
from tests.support.virtual_outbound import Outbound, WordsForVoice


@pytest.fixture
def outbound_with(practice_with, monkeypatch):
    monkeypatch.setattr(vad, "SileroStream", WordsForVoice)
    return lambda *state, **sections: Outbound(practice_with(*state, **sections))


@pytest.fixture
def outbound(outbound_with):
    return outbound_with()
