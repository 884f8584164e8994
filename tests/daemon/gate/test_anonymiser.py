import re
from datetime import date

import pytest

from clinicline.daemon.gate.anonymiser import PATIENT, Anonymiser


@pytest.mark.parametrize(
    ("said", "gone", "kept"),
    [
        ("My husband's birthday is 7/2/61 and mine is 3/14/48", "7 61 14 48", "mine is"),
        ("It is a stroke. Robert Kowalski, born May 2 1939", "robert kowalski 1939", "stroke"),
        ("Gladys Pemberton will drive. Kowalczyk is her maiden name.", "gladys kowalczyk", "drive"),
        ("hi this is ruth alvarez, I need to talk to a person", "ruth alvarez", "talk to a person"),
        ("Ask MARTHA JONES in apartment 3B about the MRI", "martha jones 3b", "MRI"),
        ("I was born on the fourteenth of March", "fourteenth 14th march", "born"),
        ("Mail the form to fourteen Alder Lane", "fourteen 14 alder", "the form"),
        ("Mail the form to apartment twenty-six", "twenty six 26", "the form"),
        ("Send it to P.O. Box 77", "77", "Send it"),
        ("Lisinopril makes me dizzy. Friday at 10?", "ellery", "dizzy. Friday at 10"),
    ],
)
def test_what_could_identify_someone_goes_and_the_request_stays(text_calls, said, gone, kept):
    line = Anonymiser({"state": {}}, None, text_calls.language, date(2027, 3, 1)).line(said)
    assert set(re.findall(r"\w+", line.lower())) & set(gone.split()) == set()
    assert kept in line


def test_a_whole_name_that_was_spelt_becomes_the_whole_stand_in(practice):
    patient = practice.job_runner.practice.patient("demo-ruth")
    language = practice.text_calls.language
    anonymiser = Anonymiser({"state": {}}, patient, language, date(2027, 3, 1))
    assert anonymiser.line("R-U-T-H A-L-V-A-R-E-Z") == " ".join(PATIENT)
