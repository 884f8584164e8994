"""The real voice detector, recognisers and triage, on a virtual clock."""

import numpy as np
import pytest

from clinicline.dsp import dtmf
from clinicline.dsp.audio import RATE, ringback, silence
from clinicline.models.tts import Voice
from tests.support.audio import hold_music, mix, noise, recorded_prompts, speech


@pytest.fixture(scope="module")
def hear(checker):
    return checker.check_audio


@pytest.mark.parametrize("gain", [1, 0.05])
@pytest.mark.parametrize("word", ["yes", "no"])
def test_one_short_word_is_heard_even_faintly(hear, word, gain):
    spoken = np.concatenate([silence(2), (speech(word) * gain).astype(np.int16)])
    assert hear(mix(spoken, noise(4, rms=8)))["transcript"].lower().strip(".!") == word


def test_a_real_voice_is_transcribed_and_known_for_english(hear, checker):
    assert "not a valid extension" in hear(recorded_prompts()["pbx-invalid"])["transcript"].lower()
    assert checker.transcriber.stream.language == "en"


def test_silence_noise_and_tones_produce_no_words(hear):
    sounds = [silence(3), noise(4, rms=100), noise(4, rms=5000), ringback(), dtmf.generate("123")]
    assert hear(np.concatenate(sounds))["transcript"] == ""


def test_hold_music_produces_no_words(hear):
    assert {hear(track[: 60 * RATE])["transcript"] for track in hold_music()} == {""}


@pytest.mark.parametrize(
    ("sentence", "rule"),
    [
        ("I think I am having a heart attack", "chest_pain"),
        ("Please help me, I can't breathe", "breathing"),
        ("Her speech is slurred", "stroke_signs"),
        ("My throat is closing up", "anaphylaxis"),
        ("My husband is unconscious", "unconscious"),
        ("My son is having a seizure", "seizure"),
        ("I have been vomiting blood", "bleeding"),
        ("She took the whole bottle of pills", "poisoning"),
        ("I want to end my life", "suicide"),
        ("I have some pressure in my ears", None),
        ("I can't bring my insurance card", None),
        ("I wanted to ask about the bill", None),
        ("My heart doctor sent a letter", None),
        ("I have no chest pain, I need a refill", None),
    ],
)
@pytest.mark.parametrize("voice", ["slt", "rms"])
def test_each_kind_of_emergency_is_caught_from_audio(hear, sentence, rule, voice):
    verdict = hear(speech(sentence, voice))
    assert (verdict["level"], verdict["rule"]) == ("emergency" if rule else "routine", rule)


@pytest.mark.parametrize("sentence", ["I had a stroke in twenty nineteen", "My chest pain is gone"])
def test_a_sentence_that_ends_harmlessly_is_not_transferred_on_its_first_half(hear, sentence):
    assert hear(speech(sentence))["level"] != "emergency"


def test_gasping_raises_a_mild_symptom_to_a_question_and_does_nothing_alone(hear):
    def gasped(*phrases):
        breath = np.concatenate([silence(0.1), noise(0.35, rms=500), silence(0.1)])
        spoken = (np.trim_zeros(np.where(abs(w := speech(p)) > 200, w, 0)) for p in phrases)
        return np.concatenate([part for words in spoken for part in (breath, words)])

    assert hear(speech("Hello there, I have a rash"))["level"] == "routine"
    verdict = hear(gasped("hello", "there", "I have", "a rash"))
    assert (verdict["level"], verdict["rule"]) == ("clarify", "strained_voice")
    assert hear(gasped("hello", "there", "I need", "a form"))["level"] == "routine"


def test_a_real_spanish_voice_is_known_and_heard_in_spanish(hear, checker):
    verdict = hear(recorded_prompts("es")["vm-intro"])
    assert (verdict["level"], checker.transcriber.stream.language) == ("routine", "es")
    assert "mensaje" in verdict["transcript"]


def test_a_spanish_voice_when_set_reads_only_the_spanish(library, shipped):
    model = library.voice(shipped.settings.tts.voice)
    voice = Voice(model, spanish_model=model)
    read = []
    speak = voice._spanish.synthesize
    voice._spanish.synthesize = lambda text, config: read.append(text) or speak(text, config)
    assert len(voice.speak("Hello. ¡Oprima nueve! Goodbye.")) > RATE
    assert read == ["Oprima nueve."]
