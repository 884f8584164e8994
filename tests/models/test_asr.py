"""The shipped adapters, in the real models."""

import numpy as np
import pytest

from clinicline.daemon.dialogue.nlu.asr_prompts import steer_for
from clinicline.daemon.dialogue.state import Asking
from clinicline.daemon.lang.en.normalise import digits_in
from clinicline.daemon.speech.plan import BASE, TINY
from clinicline.dsp.audio import FRAME, RATE, silence
from clinicline.models.asr import RecognizerSetup
from clinicline.models.asr_questions import Question
from clinicline.models.hypothesis import MID_SPEECH, Steer, bare_words
from clinicline.tools.sim.bad_line import over_a_bad_line
from tests.support.audio import hold_music, speech


@pytest.fixture(scope="module")
def base(library):
    return RecognizerSetup(library.whisper(BASE)).load()


@pytest.fixture(scope="module")
def tiny(library):
    return RecognizerSetup(library.whisper(TINY), vocabulary=("chest pain", "can't breathe")).load()


def answer(recognizer, question, words):
    return recognizer.transcribe(speech(words), Steer(question, beams=4))


def test_repeated_digits_are_written_once_each(base):
    heard = answer(base, Question.NUMBER, "two oh two, five five five, oh one one one")
    assert digits_in(heard.text) == "2025550111"


def test_whether_the_caller_has_finished_depends_on_the_words_and_the_question(base):
    assert answer(base, Question.OPEN, "I would like to book an appointment").finished > 0.6
    assert answer(base, Question.OPEN, "I would like to book an").finished < 0.3
    as_a_day = answer(base, Question.DAY, "March the third").finished
    assert answer(base, Question.BIRTH_DATE, "March the third").finished < as_a_day


def test_a_choice_is_scored_against_the_audio(base):
    choices = ("Metformin.", "Levothyroxine.")
    steer = Steer(Question.MEDICATION, beams=4, choices=choices)
    chances = {
        h.text: h.probability
        for h in base.transcribe(speech("levo thy rock seen"), steer).hypotheses
    }
    assert chances["Levothyroxine."] > 100 * chances.get("Metformin.", 0)


@pytest.mark.parametrize("name", ["Adebayo", "Mbeki", "Xiong"])
def test_a_name_that_is_rare_in_the_census_is_still_heard_as_spelt(base, name):
    steer = Steer(Question.NAME, beams=4, may_spell_a_name=True)
    heard = base.transcribe(speech(", ".join(name.upper()) + ".", "rms"), steer)
    assert "".join(bare_words(heard.text)) == name.lower()


def test_letters_that_a_telephone_blurs_are_settled_by_the_names_that_they_could_spell(base):
    steer = Steer(Question.NAME, beams=4, may_spell_a_name=True)
    spelt = speech("S, A, M, U, E, L. G, A, R, C, I, A.", "slt")
    assert base.transcribe(spelt, steer).text == "S-A-M-U-E-L, G-A-R-C-I-A."


def test_a_sentence_is_not_lost_because_its_first_word_is_unclear(library, shipped):
    vocabulary = tuple(shipped.rulebook.source.hearing.vocabulary)
    tiny = RecognizerSetup(library.whisper(TINY), vocabulary=vocabulary).load()
    words = speech("Something is wrong, I can't breathe and it has been getting worse", "slt")
    for cut in range(2300, 3000, 100):
        pcm = np.concatenate([silence(0.18), words[cut:]])[: 120 * FRAME]
        assert "can't breathe" in tiny.transcribe(pcm).text


def test_no_length_of_audio_loses_its_words(tiny):
    words = speech("chest pain")
    for frames in range(70, 90, 2):
        pcm = np.concatenate([words, silence(2)])[: frames * FRAME]
        assert "chest pain" in tiny.transcribe(pcm).text.lower()


def test_noise_gives_no_words_from_the_prompt(tiny):
    noise = np.random.default_rng(0).normal(0, 2000, 2 * RATE).astype(np.int16)
    assert tiny.transcribe(noise).text == ""


def test_nor_does_music_to_the_second_model(base, shipped):
    steer = steer_for(Asking("intent", "intent", "intent", ""), shipped, ())
    for track in hold_music():
        text = base.transcribe(track[20 * RATE : 23 * RATE], steer).text.lower()
        assert not [term for term in shipped.rulebook.source.hearing.vocabulary if term in text]


def test_a_prompted_word_is_not_guessed_from_its_first_sounds(tiny):
    words = speech("I can't bring my insurance card")
    for frames in range(25, 60):
        assert "breath" not in tiny.transcribe(words[: frames * FRAME]).text


def test_nor_by_the_second_model_in_the_middle_of_speech(library):
    setup = RecognizerSetup(library.whisper(BASE), vocabulary=("can't breathe",), beams=4)
    second = setup.load()
    words = speech("I can't bring my insurance card")
    for frames in range(25, 60, 2):
        assert "breath" not in second.transcribe(words[: frames * FRAME], MID_SPEECH).text
    assert "insurance card" in second.transcribe(words, MID_SPEECH).text


def test_nonsense_may_be_misheard_and_a_plain_sentence_is_not(tiny):
    assert tiny.transcribe(speech("My florp is zibbling in the quonset")).may_be_misheard
    assert not tiny.transcribe(speech("I would like to make an appointment.")).may_be_misheard


@pytest.mark.parametrize(
    ("words", "term"),
    [("Chest pain.", "chest pain"), ("Unconscious.", "unconscious"), ("Back pain.", "")],
)
def test_an_unclear_word_or_two_are_scored_against_triages_terms(library, shipped, words, term):
    vocabulary = tuple(shipped.rulebook.source.hearing.vocabulary)
    second = RecognizerSetup(library.whisper(BASE), vocabulary=vocabulary, beams=4).load()
    pcm = over_a_bad_line(speech(words, "slt"), 1, 0.2, noise_below_db=30, lost=0)
    assert second.transcribe(pcm).near_term == term
    assert not second.transcribe(pcm, Steer(Question.NAME, beams=4)).near_term
