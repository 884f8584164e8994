import pytest

from clinicline.dsp.audio import tone
from clinicline.dsp.energy import EnergyGate, level_dbm0
from tests.support.audio import frames, noise


def test_a_tones_level_is_measured_in_dbm0():
    assert level_dbm0(tone(0.02, {1000: -20})) == pytest.approx(-20, abs=0.1)


def test_the_gate_learns_a_lines_hiss_and_opens_for_a_faint_sound_above_it():
    gate = EnergyGate()
    opened = [gate.passes(frame) for frame in frames(noise(8, rms=40))]
    assert not any(opened[-50:])
    assert gate.passes(tone(0.02, {300: -42}))
