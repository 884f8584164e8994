import numpy as np
import parselmouth
import pytest
from parselmouth.praat import call

from clinicline.dsp import stress
from clinicline.dsp.audio import RATE, silence, to_pcm, to_wave
from tests.support.audio import noise, recorded_prompts, speech


def vowel(hertz=120, jitter=0, shimmer=0, tremor=0, tremor_hz=6, seconds=2):
    """Glottal pulses ringing two formants. Jitter and shimmer are the mean change, in percent."""
    chance = np.random.default_rng(0)
    time = np.arange(seconds * RATE) / RATE
    wave = np.zeros(len(time))
    at = 0.0
    spread = np.sqrt(np.pi) / 200
    while at < seconds:
        since = np.maximum(time - at, 0)
        ring = np.sin(2 * np.pi * 600 * since) + 0.4 * np.sin(2 * np.pi * 1200 * since)
        wave += (1 + chance.normal(0, shimmer * spread)) * ring * np.exp(-700 * since)
        swing = 1 + tremor / 100 * np.sin(2 * np.pi * tremor_hz * at)
        at += (1 + chance.normal(0, jitter * spread)) / (hertz * swing)
    return to_pcm(0.3 * wave)


def praat(pcm):
    sound = parselmouth.Sound(to_wave(pcm).astype(float), RATE)
    pulses = call(sound, "To PointProcess (periodic, cc)", 60, 500)
    hertz = sound.to_pitch(pitch_floor=60, pitch_ceiling=500).selected_array["frequency"]
    jitter = call(pulses, "Get jitter (local)", 0, 0, 0.0001, 0.02, 1.3)
    shimmer = call([sound, pulses], "Get shimmer (local)", 0, 0, 0.0001, 0.02, 1.3, 1.6)
    return np.median(hertz[hertz > 0]), 100 * jitter, 100 * shimmer


@pytest.mark.parametrize("hertz", [70, 123, 210, 333, 440])
def test_a_steady_vowel_has_its_pitch_and_nothing_else(hertz):
    found = stress.measure(vowel(hertz))
    assert found.pitch_hz == pytest.approx(hertz, rel=0.005)
    assert found.jitter_percent < 0.25
    assert found.shimmer_percent < 1.5
    assert found.strain == ()


@pytest.mark.parametrize(("jitter", "shimmer"), [(0.5, 3), (1, 6), (2, 12)])
def test_jitter_and_shimmer_match_the_known_values_and_praat(jitter, shimmer):
    pcm = vowel(jitter=jitter, shimmer=shimmer)
    found = stress.measure(pcm)
    measured = (found.pitch_hz, found.jitter_percent, found.shimmer_percent)
    assert measured == pytest.approx((120, jitter, shimmer), rel=0.15)
    assert measured == pytest.approx(praat(pcm), rel=0.15)


def test_on_a_real_voice_it_agrees_with_praat():
    pcm = recorded_prompts()["demo-congrats"]
    found = stress.measure(pcm)
    hertz, jitter, shimmer = praat(pcm)
    assert found.pitch_hz == pytest.approx(hertz, rel=0.03)
    assert (found.jitter_percent, found.shimmer_percent) == pytest.approx(
        (jitter, shimmer), rel=0.3
    )


@pytest.mark.parametrize(("rate", "depth"), [(4.5, 6), (6, 2), (9, 5)])
def test_tremor_has_its_rate_and_depth(rate, depth):
    found = stress.measure(vowel(160, tremor=depth, tremor_hz=rate))
    assert (found.tremor_hz, found.tremor_percent) == pytest.approx((rate, depth), rel=0.2)
    assert ("tremor" in found.strain) == (depth > 4)


@pytest.mark.parametrize(
    ("between", "strain", "breaths"), [(300, "gasping", 6), (0, "broken speech", 0)]
)
def test_short_phrases_with_breaths_between_are_gasping(between, strain, breaths):
    cycle = [vowel()[:2800], silence(0.1), noise(0.4, rms=between), silence(0.1)]
    found = stress.measure(np.concatenate(cycle * 6))
    assert (found.strain[0], found.breaths) == (strain, breaths)


def test_calm_speech_silence_and_noise_show_no_strain():
    sentence = "I have had a sore knee since Saturday, and I should like someone to look at it."
    calm = [speech(sentence, voice) for voice in ("slt", "rms", "awb")]
    for pcm in (*calm, silence(0), silence(2), noise(2, rms=3000)):
        assert stress.measure(pcm).strain == ()
