"""The real voice detector and recognisers, on a virtual clock."""

import numpy as np
import pytest

from clinicline.daemon.speech.recording import Ear
from clinicline.dsp import dtmf
from clinicline.dsp.audio import RATE, ringback, silence
from tests.support.audio import hold_music, mix, noise, recorded_prompts, speech


@pytest.fixture(scope="module")
def hear(shipped):
    ear = Ear(shipped.settings, shipped.rulebook.source.vocabulary)

    def partials(pcm):
        for _, partial in ear.partials(pcm, ear.new_stream()):
            if partial and partial.text:
                yield partial

    return partials


@pytest.mark.parametrize("gain", [1, 0.05])
@pytest.mark.parametrize("word", ["yes", "no"])
def test_one_short_word_is_heard_even_faintly(hear, word, gain):
    spoken = np.concatenate([silence(2), (speech(word) * gain).astype(np.int16)])
    *_, last = hear(mix(spoken, noise(4, rms=8)))
    assert last.text.lower().strip(".!") == word


def test_a_real_voice_is_transcribed(hear):
    *_, last = hear(recorded_prompts()["pbx-invalid"])
    assert "not a valid extension" in last.text.lower()


def test_silence_noise_and_tones_produce_no_words(hear):
    sounds = [silence(3), noise(4, rms=100), noise(4, rms=5000), ringback(), dtmf.generate("123")]
    assert list(hear(np.concatenate(sounds))) == []


def test_hold_music_produces_no_words(hear):
    assert [partial.text for track in hold_music() for partial in hear(track[: 90 * RATE])] == []


@pytest.mark.parametrize(
    ("sentence", "rule"),
    [
        ("I think I am having a heart attack", "chest_pain"),
        ("Please help me, I can't breathe", "breathing"),
        ("Her speech is slurred", "stroke"),
        ("My throat is closing up", "anaphylaxis"),
        ("My husband is unconscious", "unconscious"),
        ("My son is having a seizure", "seizure"),
        ("I have been vomiting blood", "bleeding"),
        ("She took the whole bottle of pills", "overdose"),
        ("I want to end my life", "suicide"),
        ("I have some pressure in my ears", None),
        ("I can't bring my insurance card", None),
        ("I wanted to ask about the bill", None),
        ("My heart doctor sent a letter", None),
        ("I need to move my appointment to Friday", None),
    ],
)
@pytest.mark.parametrize("voice", ["slt", "rms"])
def test_each_kind_of_emergency_is_caught_from_audio(hear, shipped, sentence, rule, voice):
    findings = (shipped.rulebook.assess(p.text, p.before) for p in hear(speech(sentence, voice)))
    assert next((finding.rule.id for finding in findings if finding), None) == rule
