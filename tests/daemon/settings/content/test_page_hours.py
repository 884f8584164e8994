import pytest

from clinicline.daemon.settings.content.page_hours import text_to_read
from clinicline.daemon.settings.content.pages import Passage
from clinicline.daemon.settings.hours import ClinicSettings

CLINIC = ClinicSettings(name="Cedar Medicine", hours={"weekdays": "9-17"})


@pytest.mark.parametrize(
    ("heading", "text", "left"),
    [
        ("Opening hours", "Eight to five.", ""),
        ("Hours & Location", "Monday: 8 AM - 6 PM.", ""),
        (
            "Hours & Location",
            "We are at 12 Elm Street. We open at 8 AM.",
            "We are at 12 Elm Street.",
        ),
        ("What are your office hours?", "Weekdays from 7:30 a.m. to 5:30 p.m.", ""),
        ("When are you open?", "Every weekday.", ""),
        ("Are you open on Saturdays?", "Yes, in the morning.", ""),
        ("About us", "Cedar Medicine is open from 8 AM. We love it.", "We love it."),
        ("Walk-ins", "Come in. We're open 8-5.", "Come in."),
        ("Contact", "Call us. Our office hours are 8 a.m. to 5 p.m.", "Call us."),
        ("Contact", "Call us. Mon-Fri: 8:00 AM - 5:00 PM. Saturday: Closed.", "Call us."),
        ("Contact", "Call us. On Fridays we close early.", "Call us."),
    ],
)
def test_a_pages_own_opening_hours_are_not_read(heading, text, left):
    passage = Passage("faq.txt", heading, text)
    assert text_to_read(passage, CLINIC) == left
    assert text_to_read(passage, ClinicSettings()) == text


@pytest.mark.parametrize(
    ("topic", "heading", "text"),
    [
        ("", "Lab hours", "We are open Monday to Friday, from 8 AM to 3 PM."),
        ("Laboratory", "What are your hours?", "Weekdays, 7 AM to noon."),
        ("", "Bills", "Our billing office is open from 9 AM to 4 PM."),
        ("", "After hours", "When the clinic is closed on weekends, call 555-0142."),
        ("", "Holiday hours", "We are closed on Thanksgiving."),
        ("", "Shots", "The flu clinic is open on Saturdays."),
    ],
)
def test_other_times_are_read(topic, heading, text):
    assert text_to_read(Passage("faq.txt", heading, text, topic=topic), CLINIC) == text
