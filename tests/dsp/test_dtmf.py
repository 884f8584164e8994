import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clinicline.dsp import dtmf
from clinicline.dsp.audio import silence, tone
from tests.support import rtp
from tests.support.audio import hold_music, mix, noise, recorded_prompts, speech


def keypad(seconds=0.04, low=-10, high=-10, low_by=1, high_by=1, lead=0):
    """All 16 keys, through G.711, with the shortest pause allowed."""
    parts = [np.zeros(lead, np.int16)]
    for row, column in itertools.product(dtmf.ROWS, dtmf.COLUMNS):
        parts += [tone(seconds, {row * low_by: low, column * high_by: high}), silence(0.041)]
    return rtp.decode(rtp.encode(np.concatenate(parts), rtp.PCMU), rtp.PCMU)


@pytest.mark.parametrize(
    ("low", "high"), [(-10, -10), (-25, -25), (-25, -21), (-17, -25), (-4, -4)]
)
@pytest.mark.parametrize("low_by", [0.985, 1, 1.015])
@pytest.mark.parametrize("high_by", [0.985, 1, 1.015])
def test_40_ms_is_accepted_at_every_corner_of_level_twist_and_offset(low, high, low_by, high_by):
    for lead in (0, 13, 27):
        assert dtmf.detect(keypad(0.04, low, high, low_by, high_by, lead)) == dtmf.KEYS


@pytest.mark.parametrize(
    "fault",
    [
        {"seconds": 0.023},
        {"seconds": 0.023, "low": -4, "high": -4},
        {"seconds": 0.1, "low": -55, "high": -55},
        *({"seconds": 0.1, by: off} for by in ("low_by", "high_by") for off in (0.965, 1.035)),
    ],
    ids=str,
)
def test_what_q24_rejects_is_rejected(fault):
    for lead in range(0, 40, 5):
        assert dtmf.detect(keypad(lead=lead, **fault)) == ""


def test_keys_are_read_through_noise_15_db_down():
    keys = keypad(0.05)
    assert dtmf.detect(mix(keys, noise(len(keys) / 8000, 7200 / 10 ** (15 / 20)))) == dtmf.KEYS


@pytest.mark.parametrize("lead", range(0, 40, 5))
def test_a_10_ms_break_is_one_press_and_a_40_ms_pause_is_two(lead):
    press = dtmf.generate("5", press_s=0.06, pause_s=0)
    for gap_s, expected in ((0.01, "5"), (0.04, "55")):
        pcm = np.concatenate([np.zeros(lead, np.int16), press, silence(gap_s), press])
        assert dtmf.detect(pcm) == expected


@given(st.text(dtmf.KEYS, max_size=6), st.integers(7, 900))
def test_generated_keys_come_back_however_the_audio_is_cut(keys, size):
    pcm = dtmf.generate(keys)
    detector = dtmf.DtmfDetector()
    assert "".join(detector.feed(pcm[at : at + size]) for at in range(0, len(pcm), size)) == keys


def test_speech_and_music_hold_no_digits():
    sentence = "Oh, all right, I owe you a million or more, my dear Annie Lee."
    spoken = [speech(sentence, voice) for voice in ("slt", "rms", "awb")]
    heard = [*spoken, *recorded_prompts().values(), *hold_music()]
    assert "".join(map(dtmf.detect, heard)) == ""


def test_an_unknown_key_is_an_error():
    with pytest.raises(ValueError, match="'X' is not on a telephone keypad"):
        dtmf.generate("1x")
