"""The time of day that some words name."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import time

_HALF = r"morning|afternoon|evening|night"
_HOUR = r"(?P<hour>[01]?\d|2[0-3])"
_OFFSETS = {"half": 30, "quarter": 15}
_CLOCK = re.compile(
    rf"(?<![\w:./-])(?:(?P<lead>{_HALF})s? (?:, )?)?"
    r"(?:(?P<cue>at|around|about|for|by|after|before|till|until|from|say|time|make it|do) )?"
    r"(?:(?:a )?(?P<offset>half|quarter|5|10|20|25) (?:minutes )?(?P<way>past|after|to|till|of) "
    r"|(?P<british>half) )?"
    # A recogniser may write "ten, forty-five".
    rf"{_HOUR}(?:(?:[:. ]?| , (?=15|[2-5]\d))(?P<minute>[0-5]\d|0 \d))?"
    r"(?: ?ish)?(?P<oclock> oclock)?"
    rf"(?: ?(?P<half>am|pm)| (?:in the |this |at |# )?(?P<tail>{_HALF}))?(?![\w:/-]|\.\d)"
    r"(?! (?:year|day|week|month|hour|minute|milligram|mg|time|of|people|kid|star)s?\b)"
)
_NOON = time(12)
_PARTS = {
    r"(?:late|later? in the|mid) mornings?": (time(10), _NOON),
    r"(?:late|later? in the) afternoons?|late in the day|after school": (time(15), time.max),
    r"after work|end of the day": (time(16), time.max),
    r"early afternoons?": (_NOON, time(14, 30)),
    r"1th thing|early(?: mornings?)?|before (?:work|school)|when you open": (time.min, time(10)),
    r"mornings?|forenoon|before lunch": (time.min, _NOON),
    r"afternoons?|after lunch": (_NOON, time.max),
    r"evenings?|tonight": (time(16), time.max),
    r"lunch(?: ?time)?|middle of the day": (time(11, 30), time(14)),
    r"any ?time": (time.min, time.max),
}
_AFTER = ("after", "past", "from", "later than", "no earlier than", "not before", "starting at")
_UP_TO = ("by", "no later than", "not after")
_BEFORE = (*_UP_TO, "before", "till", "until", "earlier than")
_BOUNDS = "|".join(sorted((*_AFTER, *_BEFORE), key=len, reverse=True))
# The nearest one, unless it belongs to a day, which is a "#" here.
_BOUND = re.compile(rf"\b({_BOUNDS}) (?:(?!\b(?:{_BOUNDS})\b)[^\d#])*$")
_ONWARDS = re.compile(
    r" (?:or|and|at the) (?P<way>later|after|earliest|earlier|before|latest|sooner)\b(?! \d)"
    # "Two on Thursday" is one time.
    r"| onwards?\b| on[ .]*$"
)
_FROM_THEN = (None, "later", "after", "earliest")
_MOMENT = r"\d\d?(?:[: ][0-5]\d)?(?: ?[ap]m| oclock)?"
# "Ten to five" alone is one moment.
_RANGE = re.compile(
    rf"between ({_MOMENT}) and ({_MOMENT})|from ({_MOMENT}) (?:to|till|until) ({_MOMENT})"
    rf"|(?<![\d:])(?!(?:5|10|20|25) )({_MOMENT})(?: to | till | until |-)({_MOMENT})"
)


@dataclass(frozen=True)
class Hours:
    start: time = time.min
    end: time = time.max
    at: time | None = None
    limit: time | None = None  # the clock time in "after three"

    def __contains__(self, moment: time) -> bool:
        return moment == self.at if self.at else self.start <= moment < self.end


def _clock_time(found: re.Match[str], text: str) -> time:
    hour = int(found["hour"])
    nearby = re.findall(_HALF, text)
    half = found["half"] or found["tail"] or found["lead"] or (nearby[-1] if nearby else "")
    offset = found["offset"] or found["british"]
    minutes = int((found["minute"] or "0").replace(" ", ""))
    if offset:
        minutes = _OFFSETS.get(offset) or int(offset)
        minutes *= -1 if found["way"] in ("to", "till", "of") else 1
    # Nobody books for three in the night.
    daytime = 1 <= hour <= 6 and not found["hour"].startswith("0")
    if hour < 12 and (half not in ("am", "morning") if half else daytime):
        hour += 12
    elif hour == 12 and half == "am" and not offset:
        hour = 0
    hour, minutes = divmod((60 * hour + minutes) % 1440, 60)
    return time(hour, minutes)


def clock_spans(text: str) -> list[tuple[int, int]]:
    return [found.span() for found in _CLOCK.finditer(text)]


def _at_the_clock(text: str) -> Iterator[Hours]:
    """Each time, with the bound that goes with it."""
    since = 0
    for found in _CLOCK.finditer(text):
        moment = _clock_time(found, text)
        lead_in = text[since : found.end("cue") + 1 if found["cue"] else found.start()]
        bound = _BOUND.search(lead_in)
        onwards = _ONWARDS.match(text, found.end())
        since = found.end()
        if bound[1] in _AFTER if bound else onwards and onwards["way"] in _FROM_THEN:
            yield Hours(start=moment, limit=moment)
        elif onwards or (bound and bound[1] in _UP_TO):
            yield Hours(end=moment.replace(second=1), limit=moment)
        elif bound:
            yield Hours(end=moment, limit=moment)
        else:
            yield Hours(at=moment)


def _merged(times: list[Hours]) -> Hours:
    moments = sorted({each.at for each in times if each.at})
    if len(moments) > 1:
        # "4:30 or 5" takes in both.
        return Hours(moments[0], moments[-1].replace(second=1))
    if moments:
        return Hours(at=moments[0])
    both = Hours(max(t.start for t in times), min(t.end for t in times), limit=times[0].limit)
    return both if both.start < both.end else times[0]


def hours_in(text: str) -> Hours | None:
    """In `with_digits` words that name a time, without their days."""
    text = re.sub(r"\bgood (?:morning|afternoon|evening)", "", text)
    text = re.sub(r"\b(?:12 )?(?:noon|midday)\b", "12 pm", text)
    text = re.sub(
        r"\b(that|this|which|another|any|later|earlier|1th|2th|other|new|last|next|same"
        r"|earliest|soonest|latest|early|late|available|the #"
        r"|the morning|the afternoon) 1\b(?!:| \d| ?pm| oclock)",
        r"\1",
        text,
    )
    if between := _RANGE.search(text):
        start, end = (hours_in(part) for part in between.groups() if part)
        if start and end and start.at and end.at and start.at < end.at:
            return Hours(start.at, end.at)
    times = list(_at_the_clock(text))
    if times and all(each.limit for each in times):
        # "Mornings, after 9" ends at noon.
        part = _part_of_day(_CLOCK.sub(_its_half, text))
        return _merged([*times, part] if part else times)
    return _merged(times) if times else _part_of_day(text)


def _its_half(clock: re.Match[str]) -> str:
    """ "After 9 in the morning" only says which 9, but "mornings after 9" limits the day."""
    return f"{clock['lead'] or ''} "


def _part_of_day(text: str) -> Hours | None:
    parts = []
    for pattern, span in _PARTS.items():
        text, count = re.subn(rf"\b(?:{pattern})\b", "", text)
        if count:
            parts.append(Hours(*span))
    if not parts:
        return None
    narrowest = _merged(parts)
    is_either = any(each.end <= narrowest.start or narrowest.end <= each.start for each in parts)
    return Hours(min(p.start for p in parts), max(p.end for p in parts)) if is_either else narrowest
