import pytest

from clinicline.models.hypothesis import (
    AsrPrompt,
    RecognisedWord,
    finished,
    text_of,
    without_repeats,
)
from clinicline.models.tts import spell_dialled_numbers

PROMPT = AsrPrompt(["chest pain", "refill", "stroke", "seizure"])


def words(text, support=-1):
    return [RecognisedWord(f" {word}", 0.3 * at, support) for at, word in enumerate(text.split())]


@pytest.mark.parametrize(
    ("text", "support", "doubtful", "suspect"),
    [
        ("Well, chest pain, refill, stroke.", -1, False, True),
        ("I have chest pain", -5, False, True),
        ("I have chest pain", -1, True, True),
        ("I have chest pain", -1, False, False),
        ("Good morning", -9, True, False),
    ],
)
def test_what_may_be_the_prompt_recited_is_suspect(text, support, doubtful, suspect):
    assert PROMPT.may_be_echoed_in(words(text, support), doubtful=doubtful) == suspect


def test_a_word_that_has_barely_begun_is_not_believed():
    assert text_of(finished(words("I can't breathe"), 0.65)) == "I can't"
    assert text_of(finished(words("I can't breathe"), 0.8)) == "I can't breathe"


def test_a_looping_phrase_is_kept_once_and_repeated_digits_are_kept_all():
    assert without_repeats("I need help. I need help. I need help.") == "I need help"
    assert without_repeats("the pain, pain, pain, pain") == "the pain"
    assert without_repeats("five five five 0 1 0 0") == "five five five 0 1 0 0"


def test_numbers_to_dial_are_spoken_digit_by_digit():
    assert spell_dialled_numbers("Dial 911 in 2019") == "Dial 9 1 1 in 2019"
