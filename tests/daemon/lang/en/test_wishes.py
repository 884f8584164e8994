from datetime import date, timedelta

import pytest

from clinicline.daemon.lang.en.dates import day_mentions
from clinicline.daemon.lang.en.normalise import with_digits
from clinicline.daemon.lang.en.wishes import supply_in, when_in, whole_phrase

MONDAY = date(2027, 3, 1)


def when(words):
    return when_in([with_digits(each) for each in words.split(" + ")], MONDAY)


@pytest.mark.parametrize(
    ("words", "first_days"),
    [
        ("Tuesday or Thursday", [2, 4]),
        ("Tuesday or Wednesday next week", [9, 10]),
        ("next week + Friday", [12]),
        ("Tuesday through Thursday", [2, 3, 4]),
        ("between the 8th and the 10th", [8, 9, 10]),
        ("after the 15th", [16, 17, 18, 19, 20]),
        ("before Thursday", [1, 2, 3]),
        ("by Thursday", [1, 2, 3, 4]),
        ("the week of March 17th", [15, 16, 17, 18, 19]),
        ("Wednesdays", [3, 10, 17, 24, 31]),
        ("any time + Friday", [5]),
        ("early next week", [8, 9, 10]),
        ("the end of the month", [21, 22, 23, 24, 25]),
        ("in the next three days", [1, 2, 3, 4]),
        ("this weekend", [6, 7]),
        ("the last three days of March", [29, 30, 31]),
        ("the second half of next week", [10, 11, 12, 13, 14]),
        ("the next couple of days", [1, 2, 3]),
    ],
)
def test_days(words, first_days):
    days = when(words).days
    every = (MONDAY + timedelta(ahead) for ahead in range(31))
    assert [day.day for day in every if day in days][:5] == first_days


@pytest.mark.parametrize(
    ("words", "start", "end"),
    [
        ("after 3", "15:00", "23:59"),
        ("after 1 + before 4", "13:00", "16:00"),
        ("no earlier than 10", "10:00", "23:59"),
        ("3 or later", "15:00", "23:59"),
        ("until 4", "00:00", "16:00"),
        ("from 9 to 5", "09:00", "17:00"),
        ("between 2 and 4", "14:00", "16:00"),
        ("4:30 or 5", "16:30", "17:00"),
        ("late morning", "10:00", "12:00"),
        ("Friday afternoon", "12:00", "23:59"),
        ("that week after 3", "15:00", "23:59"),
        ("the following week after 2", "14:00", "23:59"),
        ("after the 15th before 10", "00:00", "10:00"),
        ("after lunch but before 4", "12:00", "16:00"),
        ("late afternoons", "15:00", "23:59"),
        ("mornings, after 9", "09:00", "12:00"),
        ("after 9 in the morning", "09:00", "23:59"),
        ("afternoons no later than 4", "12:00", "16:00"),
    ],
)
def test_hours(words, start, end):
    hours = when(words).hours
    assert (f"{hours.start:%H:%M}", f"{hours.end:%H:%M}") == (start, end)


@pytest.mark.parametrize("words", ["April 13th or 14th", "the 13th or 14th of April"])
def test_two_days_share_their_month(words):
    days = when(words).days
    assert (days.first, days.last) == (date(2027, 4, 13), date(2027, 4, 14))


def test_a_span_that_cuts_a_date_is_taken_whole():
    text = "Could I come on March twenty third, please"
    start = text.index("twenty")
    assert whole_phrase(text, start, start + len("twenty"), MONDAY) == "march 23th"


@pytest.mark.parametrize(
    ("words", "supply"),
    [("a ninety-day supply", "90 days"), ("one month", "1 month"), ("the usual", "the usual")],
)
def test_supply(words, supply):
    assert supply_in(words) == supply


@pytest.mark.parametrize("words", ["the first week of the month", "the first Monday of the month"])
def test_a_part_of_the_month_that_has_passed_is_next_months(words):
    [mention] = day_mentions(with_digits(words), date(2027, 3, 20))
    assert mention.days.first.month == mention.days.last.month == 4


def test_a_day_may_be_followed_by_half_past():
    assert when("the 12th half past two").days.first.day == 12


def test_two_days_are_not_a_year():
    assert with_digits("March nineteen and twenty") == "march 19 and 20"
    assert with_digits("nineteen and forty-two") == "1942"


@pytest.mark.parametrize(("week", "first_day"), [("this", 1), ("next", 8)])
@pytest.mark.parametrize(
    ("words", "hour"), [("after four", 16), ("after lunch", 12), ("later in the morning", 10)]
)
def test_a_bound_on_the_hour_may_follow_a_week(week, first_day, words, hour):
    found = when(f"{week} week {words}")
    assert (found.days.first.day, found.hours.start.hour, found.hours.at) == (first_day, hour, None)


@pytest.mark.parametrize(
    ("words", "first", "last"),
    [
        ("the first week of April", "04-01", "04-11"),
        ("the first full week in June", "06-07", "06-13"),
        ("the last full week of June", "06-21", "06-27"),
        ("the second week of June", "06-07", "06-13"),
        ("the last week of June", "06-28", "06-30"),
        ("the last week of next month", "04-26", "04-30"),
        ("the first two weeks of May", "05-01", "05-14"),
        ("the first half of April", "04-01", "04-15"),
        ("that week of the seventeenth", "03-15", "03-21"),
        ("in six to eight weeks", "04-12", "04-26"),
        ("the Friday one", "03-05", "03-05"),
        ("one week later", "03-08", "03-14"),
        ("the rest of the week", "03-01", "03-07"),
        ("one day next week", "03-08", "03-14"),
        ("this week or next", "03-01", "03-14"),
        ("April 1st or later", "04-01", "05-31"),
        ("Thursday at the latest", "03-01", "03-04"),
        ("between now and Friday", "03-01", "03-05"),
        ("inside of a week", "03-01", "03-08"),
        ("the week commencing the 8th", "03-08", "03-14"),
        ("before the end of the month", "03-01", "03-31"),
        ("the week of Thanksgiving", "11-22", "11-28"),
        ("after Memorial Day", "06-01", "07-31"),
        ("before Labor Day", "03-01", "09-05"),
    ],
)
def test_a_stretch_of_days_names_no_hour(words, first, last):
    found = when(words)
    assert (f"{found.days.first:%m-%d}", f"{found.days.last:%m-%d}") == (first, last)
    assert found.hours is None


@pytest.mark.parametrize("words", ["10 AM on Thursday", "ten on the 4th", "at ten on March 4th"])
def test_a_time_on_a_day_is_that_time_alone(words):
    found = when(words)
    assert (found.days.first.day, found.hours.at.hour) == (4, 10)


def test_the_next_one_is_no_time_of_day():
    assert when("the very next one").hours is None


def test_a_comma_may_part_the_hour_from_its_minutes():
    assert f"{when('ten, forty-five on Friday').hours.at:%H:%M}" == "10:45"
    assert f"{when('nine, ten or eleven').hours.start:%H:%M}" == "09:00"
