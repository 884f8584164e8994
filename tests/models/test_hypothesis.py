import pytest

from clinicline.models.hypothesis import Prompt, without_repeats
from clinicline.models.tts import spell_dialled_numbers

PROMPT = Prompt(["chest pain", "refill", "stroke", "seizure"])


@pytest.mark.parametrize(
    ("text", "doubtful", "suspect"),
    [
        ("Well, chest pain, refill, stroke.", False, True),
        ("Chest pain.", False, True),
        ("I have chest pain", True, True),
        ("I have chest pain", False, False),
        ("Good morning", True, False),
    ],
)
def test_what_may_be_the_prompt_recited_is_suspect(text, doubtful, suspect):
    assert PROMPT.may_be_echoed_in(text, doubtful=doubtful) == suspect


def test_a_looping_phrase_is_kept_once_and_repeated_digits_are_kept_all():
    assert without_repeats("I need help. I need help. I need help.") == "I need help"
    assert without_repeats("five five five 0 1 0 0") == "five five five 0 1 0 0"


def test_numbers_to_dial_are_spoken_digit_by_digit():
    assert spell_dialled_numbers("Dial 911 in 2019") == "Dial 9 1 1 in 2019"
