import functools

import pytest

from clinicline.daemon.speech import vad
from tests.support.virtual import LoudnessForVoice, VirtualClinic
from tests.support.virtual_assistant import VirtualAssistant


@pytest.fixture
def clinic_with(shipped, monkeypatch):
    monkeypatch.setattr(vad, "SileroStream", LoudnessForVoice)
    return functools.partial(VirtualClinic, shipped)


@pytest.fixture
def clinic(clinic_with):
    return clinic_with()


@pytest.fixture
def bridging(clinic_with):
    return clinic_with(triage={"mode": "bridge"})


@pytest.fixture
def as_shipped(clinic_with, checker):
    """With the classifier, both recognisers' lanes, and the default mode unless one is given."""

    def build(mode="bridge", **sections):
        return clinic_with(checker.classifier, triage={"mode": mode}, **sections)

    return build


@pytest.fixture
def phone_with(clinic_with, practice_with):
    return lambda **sections: VirtualAssistant(practice_with(**sections))


@pytest.fixture
def phone(phone_with):
    return phone_with()
