import pytest

from clinicline.models.name_letters import name_likeness, with_likeliest_gap


@pytest.mark.parametrize(
    ("name", "misheard"),
    [
        ("F-O-S-T-E-R.", "S-O-F-T-E-R."),
        ("It's N-G-U-Y-E-N", "It's M-G-U-Y-E-N"),
        ("L, E, E", "L, E, P"),
    ],
)
def test_a_name_is_likelier_than_its_mishearing(name, misheard):
    assert name_likeness(name) > name_likeness(misheard) + 2


def test_a_pause_may_part_two_names_or_only_two_letters():
    both = name_likeness("S-H-A-Y-N-E") + name_likeness("C-O-L-E")
    assert name_likeness("S-H-A-Y-N-E, C-O-L-E.") == pytest.approx(both)
    assert name_likeness("J-E-N-N, I-F-E-R.") == name_likeness("J-E-N-N-I-F-E-R.")


@pytest.mark.parametrize(
    ("heard", "meant"),
    [
        ("GRA CETHOMPSON", "GRACE THOMPSON"),
        ("LINDAN GUYEN", "LINDA NGUYEN"),
        *((name, name) for name in ("LI WU", "CHIDI OKONKWO", "ANH TRAN", "SHAYNE COLE")),
    ],
)
def test_the_gap_between_two_names_moves_only_when_it_is_plainly_wrong(heard, meant):
    heard, meant = (", ".join(map("-".join, names.split())) + "." for names in (heard, meant))
    assert with_likeliest_gap(heard) == meant


def test_words_that_are_not_spelt_count_for_nothing():
    assert name_likeness("I am a Smith, I think.") == 0
