"""Parses the opening hours that an office's recording announces."""

import re
from typing import get_args

from clinicline.daemon.lang.en.normalise import with_digits
from clinicline.daemon.settings.hours import Day

_DAYS: tuple[str, ...] = get_args(Day)
_DAY = rf"({'|'.join(_DAYS)})\w*days?"
_THROUGH = r"(?:to|through|thru|till|until)"
_SPAN_OF_DAYS = re.compile(rf"{_DAY} {_THROUGH} {_DAY}|weekdays")
_TIME = (
    r"(\d{1,2})(?:[:. ]?([03]0|15|45))?(?: ([ap])m| oclock| in the (morning|afternoon|evening))?"
)
_SPAN_OF_HOURS = re.compile(rf"\b{_TIME} (?:(?:{_THROUGH}|and) |(?<=am )){_TIME}\b")
_SPAN_WITHIN_LETTERS = 40


def hours_in(text: str) -> dict[str, str]:
    """One span of days with one span of hours, or nothing: a guess would delay calls."""
    text = (
        with_digits(text)
        .replace(" , ", " ")
        .replace("noon", "12 pm")
        .replace("after12 pm", "afternoon")
    )
    days = list(_SPAN_OF_DAYS.finditer(text))
    spans = list(_SPAN_OF_HOURS.finditer(text))
    if len(days) != 1 or len(spans) != 1:
        return {}
    day = days[0]
    span = spans[0]
    opens = int(span[1])
    closes = int(span[5]) % 12 + 12
    is_near = max(day.start() - span.end(), span.start() - day.end()) <= _SPAN_WITHIN_LETTERS
    if not (is_near and 5 <= opens <= 12 and int(span[5]) <= 12 and opens < closes):
        return {}
    first = _DAYS.index(day[1] or "mon")
    last = _DAYS.index(day[2] or "fri")
    hours = f"{opens}:{span[2] or '00'}-{closes}:{span[6] or '00'}"
    return dict.fromkeys(_DAYS[first : last + 1], hours)
