"""The census's say in a spelling. Each test gives the recogniser's scores itself."""

import math
import re

import pytest

from clinicline.models.spelling import as_names


def spelt(names):
    return ", ".join(map("-".join, names.split())) + "."


def chances(heard, unheard=-30):
    """`unheard` is the audio's score for every spelling that was not heard."""
    scores = as_names({spelt(names): score for names, score in heard.items()}, lambda _: unheard)
    total = sum(map(math.exp, scores.values()))
    return {re.sub("[-,.]", "", text): math.exp(score) / total for text, score in scores.items()}


def best(heard, unheard=-30):
    return next(iter(chances(heard, unheard)))


@pytest.mark.parametrize(
    ("name", "misheard"), [("FOSTER", "SOFTER"), ("NGUYEN", "MGUYEN"), ("LEE", "LEP")]
)
def test_a_name_beats_its_mishearing_when_the_audio_barely_parts_them(name, misheard):
    assert best({misheard: -1, name: -2}) == name


@pytest.mark.parametrize(
    ("heard", "meant"),
    [
        ("DADID GOLDERG", "DAVID GOLDBERG"),
        ("UTH ALVAREZ", "RUTH ALVAREZ"),
        ("JOSGARCA", "JOSE GARCIA"),
        ("KOWALSKE", "KOWALSKI"),
    ],
)
def test_a_name_that_was_not_heard_is_tried_against_the_audio(heard, meant):
    scores = as_names({spelt(heard): -1}, lambda text: -2 if text == spelt(meant) else -20)
    assert next(iter(scores)) == spelt(meant)
    assert best({heard: -1}).replace(" ", "") == heard.replace(" ", "")


def test_a_rare_name_that_was_plainly_spelt_stays_a_reading():
    assert chances({"DAVIT PETROSYAN": -1}, unheard=-5)["DAVIT PETROSYAN"] > 0.1


def test_a_proposal_that_does_not_win_is_no_reading_at_all():
    assert list(chances({"JAYDEN SMITH": -1}, unheard=-4)) == ["JAYDEN SMITH"]


def test_a_spelling_is_not_cut_short_to_make_a_commoner_name():
    assert "MARY" not in chances({"MARYJO": -1}, unheard=-1)


@pytest.mark.parametrize(
    ("heard", "meant"),
    [
        ("GRA CETHOMPSON", "GRACE THOMPSON"),
        ("LINDAN GUYEN", "LINDA NGUYEN"),
        ("MARCUSJOHNSON", "MARCUS JOHNSON"),
        ("JENN IFER", "JENNIFER"),
        *((name, name) for name in ("LI WU", "CHIDI OKONKWO", "ANH TRAN", "AL LEE", "IVARSON")),
    ],
)
def test_the_gap_between_two_names_moves_only_when_it_is_plainly_wrong(heard, meant):
    assert best({heard: -1}) == meant


@pytest.mark.parametrize("text", ["I am a Smith, I think.", "B-A-R-B as in boy, double R-A.", ""])
def test_words_and_parts_of_spellings_are_left_as_they_were_heard(text):
    assert as_names({text: -1}, lambda _: 0) == {text: pytest.approx(-1)}


@pytest.mark.parametrize(
    ("heard", "meant"),
    [
        ("Oh, M-A-R, H-A-D-D-A-D.", "OMAR HADDAD"),
        ("Oh, B-E-R-T, K-O-W-A-L-S-K-I.", "ROBERT KOWALSKI"),
        ("J-U-N-E, B-R, okay, A-W.", "JUNE BROKAW"),
        ("E-D double U-A-R-D-S.", "EDWARDS"),
    ],
)
def test_letters_that_were_written_as_a_word_are_letters_again(heard, meant):
    scores = as_names({heard: -3}, lambda text: -4 if text == spelt(meant) else -30)
    assert next(iter(scores)) == spelt(meant)


def test_a_word_that_only_leads_in_does_not_join_the_name():
    scores = as_names({"Okay, S-M-I-T-H.": -1}, lambda _: -1)
    assert list(scores) == ["Okay, S-M-I-T-H."]


def test_the_census_decides_between_close_hearings_of_a_spoken_name():
    scores = as_names({"David Goldbach.": -2, "David Goldberg.": -2.3}, lambda _: 0)
    assert list(scores) == ["David Goldberg.", "David Goldbach."]


def test_the_census_takes_nothing_from_words_that_are_no_name():
    scores = as_names({"I can't breathe.": -1, "Ike Hanbury.": -2, "Ian Cambry.": -2}, lambda _: 0)
    assert next(iter(scores.items())) == ("I can't breathe.", pytest.approx(-1))


def test_words_after_a_spelling_stay_words():
    text = "S-M-I-T-H, okay, I was born in May."
    assert list(as_names({text: -1}, lambda _: -30)) == [text]
