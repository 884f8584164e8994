import pytest

from clinicline.daemon.triage.words import plain


@pytest.mark.parametrize(
    ("spoken", "digits"),
    [
        ("a hundred and two point five", "102.5"),
        ("one oh four", "104"),
        ("two forty over one twenty", "240 over 120"),
        ("nineteen eighty-four", "1984"),
        ("a six-week-old", "a 6 week old"),
        ("four hundred and I am sick", "400 and i am sick"),
    ],
)
def test_numbers_are_read_as_digits(spoken, digits):
    assert plain(spoken) == digits
