import pytest

from clinicline.daemon.lang.en.name_matching import NameMatcher
from clinicline.daemon.lang.en.names import answered_name
from clinicline.daemon.settings.content.language import load_language

ENGLISH = load_language("en")


def is_same(said, on_file):
    given, family = on_file.split("|")
    heard = answered_name(said, ENGLISH.not_names)
    return NameMatcher(ENGLISH.homophones).is_same(heard, [given], family)


@pytest.mark.parametrize(
    ("said", "on_file"),
    [
        ("jose garcia", "José|García"),
        ("Søren Weiß", "Soren|Weiss"),
        ("Lukasz Nowak", "Łukasz|Nowak"),
        ("Helen O Brien", "Helen|O\u2019Brien"),
        ("Maryann Smith Jones", "Mary Ann|Smith-Jones"),
        ("Wang Mei", "Mei|Wang"),
        ("Paul King", "Paul R.|King, Jr."),
        ("Paul King Junior", "Paul|King"),
        ("Ali Ali", "Ali|Ali"),
        ("Jon Smyth", "John|Smith"),
        ("Sara Philips", "Sarah|Phillips"),
        ("Ann Schmitt", "Anne|Schmidt"),
        ("Sophia MacDonald", "Sofia|McDonald"),
        ("Shawn Reid", "Sean|Reed"),
        ("Kerry Barlo", "Carrie|Barlow"),
        ("Darel Haris", "Darrel|Harris"),
        ("Kim, P H A M", "Kim|Pham"),
        ("Helen O'B-R-I-E-N", "Helen|O'Brien"),
        ("Ingrid, V A N space D Y K E", "Ingrid|Van Dyke"),
        ("Jon, S M I T H", "John|Smith"),
    ],
)
def test_the_same_name_however_it_is_written(said, on_file):
    assert is_same(said, on_file)


@pytest.mark.parametrize(
    ("said", "on_file"),
    [
        ("Ruth Alvarado", "Ruth|Alvarez"),
        ("James Carver", "James|Carter"),
        ("Marcus Johnston", "Marcus|Johnson"),
        ("Mei Wong", "Mei|Wang"),
        ("Walter Smith", "Walter|Schmidt"),
        ("Mario Lopez", "Maria|Lopez"),
        ("Paula King", "Paul|King"),
        ("Joan Smith", "John|Smith"),
        ("Jane Smith", "Jan|Smith"),
        ("Danielle Day", "Daniel|Day"),
        ("Jo Goldsmith", "Jo|Smith"),
        ("Ruth", "Ruth|Ruth"),
        ("Ruth Alvarez", "Ruth|"),
        ("王 芳", "李|娜"),
        ("John, S M Y T H", "John|Smith"),
        ("J O N S M I T H", "John|Smith"),
    ],
)
def test_a_name_that_is_only_near(said, on_file):
    assert not is_same(said, on_file)


@pytest.mark.parametrize(
    ("said", "name"),
    [
        ("S H A Y N E, C O L E", "Shayne Cole"),
        ("S-H-A-Y-N-E C-O-L-E.", "Shayne Cole"),
        ("M-E-I, L-I.", "Mei Li"),
        ("Bill Allen, B-I double L-A, double L-E-N.", "Bill Allen"),
        ("Ann Eliot, A N N E, E L I O T", "Anne Eliot"),
        ("W, O, O, D", "Wood"),
        ("L I", "Li"),
        ("K E double L Y", "Kelly"),
        ("Anna, A two N's A, Reed", "Anna Reed"),
        ("B as in boy, A, K, E, R", "Baker"),
        ("D as in boy, R O double U N", "Brown"),
        ("Sierra Mike India Tango Hotel", "Smith"),
        ("first name J O N, last name D O E", "Jon Doe"),
        ("You've got Marcus Johnson here.", "Marcus Johnson"),
        ("Goldberg, first name David.", "David Goldberg"),
        ("Last name Alvarez, Ruth.", "Ruth Alvarez"),
        ("Helen, Helen O'Brien.", "Helen O'Brien"),
        ("Ingrid, Van Dyke.", "Ingrid Van Dyke"),
        ("Maria, De La Cruz", "Maria De La Cruz"),
        ("Linda N-G-U-Y-N, N-G-U-Y-E-N.", "Linda Nguyen"),
        ("Maria, G-A-R-C-I-A, L-O-P-E-Z.", "Maria Garcialopez"),
        ("Catherine, K-A-T-H-R-Y-N, S-M-Y-T-H.", "Kathryn Smyth"),
        ("Certainly, Della Smith.", "Della Smith"),
        ("They call me Victor Lima", "Victor Lima"),
    ],
)
def test_a_name_is_read_as_people_say_and_spell_it(said, name):
    assert " ".join(answered_name(said, ENGLISH.not_names)) == name
