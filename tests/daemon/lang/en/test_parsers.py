import pytest

from clinicline.daemon.dialogue import endpointing
from clinicline.daemon.dialogue.nlu.utterance import Utterance
from clinicline.daemon.dialogue.state import Asking
from clinicline.daemon.triage.cases import TriageCase
from clinicline.tools.admin.field_reader import FieldReader
from tests.support.chat import MONDAY

VALUES = {
    "date": {
        "tomorrow": "2027-03-02",
        "the day after tomorrow": "2027-03-03",
        "this Friday": "2027-03-05",
        "Tuesday next week": "2027-03-09",
        "The week from today": "2027-03-08",
        "Week from Tuesday": "2027-03-09",
        "the twenty third": "2027-03-23",
        "April 2nd": "2027-04-02",
        "Monday the fifteenth first thing in the morning": "2027-03-15",
        "Monday the fifteenth eleven thirty": "2027-03-15",
        "the ninth one thirty": "2027-03-09",
        "the ninth 1 pm": "2027-03-09",
        "the third one": None,
        "January 5th": "2028-01-05",
        "not Tuesday, Thursday": "2027-03-04",
        "February 30th": None,
        "I may come": None,
    },
    "time": {
        "half past two": "14:30",
        "quarter to 11 in the morning": "10:45",
        "noon": "12:00",
        "nine fifteen": "09:15",
        "the 7th at 4 pm": "16:00",
        "on the 7th": None,
    },
    "birth_date": {
        "july fourth nineteen fifty two": "1952-07-04",
        "four nine seventy one": "1971-04-09",
        "the 2nd of May, 2003": "2003-05-02",
        "Eight, fourteen, seventeen-nine.": "1979-08-14",
        "May sixteen, nineteen thirteen-two": "1932-05-16",
        "May sixteen-two thousand one": "2001-05-16",
        "03141948": "1948-03-14",
        "June 31st 1960": None,
        "March 14th": None,
        "Large 14th, 1948": None,
        "large fourteenth nineteen forty eight": None,
        "March 14th 2040": None,
    },
    "phone": {"1 202 555 0144": "202-555-0144", "five five five": None},
    "confirm": {"Yep": True, "No problem": True, "That's not right": False, "Maybe": None},
    "medication": {"my Lipitor": "atorvastatin", "met foreman": "metformin", "my pills": None},
    "provider": {"with doctor O'Kafor": "okafor", "not with Dr. Chen": None},
}


@pytest.mark.parametrize("field", VALUES)
def test_values(text_calls, field):
    reader = FieldReader(text_calls.snapshot, field, MONDAY)
    assert {text: reader.read(TriageCase(text=text))["value"] for text in VALUES[field]} == VALUES[
        field
    ]


@pytest.mark.parametrize(
    ("kind", "finished", "unfinished"),
    [
        ("birth_date", "March 14th, 1948.", "March 14th, 19."),
        ("birth_date", "Eleven, twenty-three, seventy-five.", "Eleven, twenty-three."),
        ("phone", "202 555 0144.", "202 555."),
        ("name", "It's Linda Nguyen.", "It's Linda."),
    ],
)
def test_an_answer_that_is_not_whole_is_waited_for_however_final_it_sounds(
    text_calls, kind, finished, unfinished
):
    def patience(text):
        said = Utterance(text, MONDAY.date(), text_calls.language)
        return endpointing.patience(Asking(kind, kind, kind, ""), [said], finished=0.99)

    assert patience(finished) < 0.4
    assert patience(unfinished) > 0.8


@pytest.mark.parametrize(("year", "wait_s"), [("forty", 1.5), ("forty-eight", 0.3)])
def test_a_year_that_could_go_on_is_waited_for_if_it_sounds_unfinished(text_calls, year, wait_s):
    said = Utterance(f"March third, nineteen {year}", MONDAY.date(), text_calls.language)
    asking = Asking("birth_date", "birth_date", "birth_date", "")
    assert endpointing.patience(asking, [said], finished=0.05) == wait_s
