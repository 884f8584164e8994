"""The time of day at which a caller wants to come."""

import re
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
    rf"{_HOUR}(?:(?P<joint>[:. ]?)(?P<minute>[0-5]\d|0 \d))?(?: ?ish)?(?P<oclock> oclock)?"
    rf"(?: ?(?P<half>am|pm)| (?:in the |this |at |# )?(?P<tail>{_HALF}))?(?![\w:/-]|\.\d)"
    r"(?! (?:year|day|week|month|hour|minute|milligram|mg|time|of|people|kid|star)s?\b)"
)
_NOON = time(12)
_PARTS = {
    r"(?:late|later in the|mid) morning": (time(10), _NOON),
    r"(?:late|later in the) afternoon|after (?:work|school)|end of the day": (time(15), time.max),
    r"1th thing|early morning": (time.min, time(10)),
    r"mornings?|before lunch": (time.min, _NOON),
    r"afternoons?|after lunch": (_NOON, time.max),
    r"evenings?|tonight": (time(16), time.max),
    r"lunch ?time|over lunch": (time(11, 30), time(14)),
    r"any ?time": (time.min, time.max),
}
_REFUSED = re.compile(
    r"\b(?:not|can't|cannot|instead of|rather than|no)(?: (?:do|make|in|the|at))* $"
)
_REFUSED_AFTER = re.compile(r" (?:(?:is |are )?(?:not|too|no good)|isn't|doesn't|don't|won't)\b")


@dataclass(frozen=True)
class Hours:
    start: time = time.min
    end: time = time.max
    at: time | None = None
    limit: time | None = None  # the clock time in "after three"

    def __contains__(self, moment: time) -> bool:
        return moment == self.at if self.at else self.start <= moment < self.end


def _is_refused(text: str, found: re.Match[str]) -> bool:
    lead_in = text[max(0, found.start() - 40) : found.start()]
    return bool(_REFUSED.search(lead_in) or _REFUSED_AFTER.match(text, found.end()))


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


def wanted_hours(text: str, *, expected: bool) -> Hours | None:
    """In `with_digits` text without its days. A bare number counts only if a time is expected."""
    text = re.sub(r"\bgood (?:morning|afternoon|evening)", "", text)
    text = re.sub(r"\b(?:12 )?(?:noon|midday)\b", "12 pm", text)
    text = re.sub(
        r"\b(the|that|this|which|another|any|later|earlier|1th|2th|other|new) 1\b(?!:)", r"\1", text
    )
    if between := re.search(r"between (\S+(?: [ap]m)?) and (\S+(?: [ap]m)?)", text):
        start, end = (wanted_hours(part, expected=True) for part in between.groups())
        if start and end and start.at and end.at and start.at < end.at:
            return Hours(start.at, end.at)
    best: tuple[int, Hours] | None = None
    for found in _CLOCK.finditer(text):
        marks = ("offset", "british", "oclock", "half", "tail", "lead")
        sure = any(map(found.group, marks)) or found["joint"] in (":", ".")
        cued = found["cue"] not in (None, "for", "do", "from") or found["joint"] == " "
        rank = 0
        if sure:
            rank = 2
        elif cued:
            rank = 1
        pronoun = found[0].endswith("1") and not rank and len(text.split()) > 2
        if (
            pronoun
            or _is_refused(text, found)
            or not (rank or expected)
            or (best and rank < best[0])
        ):
            continue
        moment = _clock_time(found, text)
        if found["cue"] == "after":
            best = rank, Hours(start=moment, limit=moment)
        elif found["cue"] in ("before", "by"):
            best = rank, Hours(end=moment, limit=moment)
        else:
            best = rank, Hours(at=moment)
    if best:
        return best[1]
    for pattern, span in _PARTS.items():
        for found in re.finditer(rf"\b(?:{pattern})\b", text):
            if not _is_refused(text, found):
                return Hours(*span)
    return None
