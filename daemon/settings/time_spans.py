"""One day's hours, read as people write them. What could mean two things is refused."""

import functools
import re
import unicodedata
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise

_HOUR = 60
_NOON = 12 * _HOUR
_MIDNIGHT = 24 * _HOUR
# A day that opens at a bare time from here on opens in the morning.
_SURELY_MORNING = 8 * _HOUR
# Nothing opens before this without an "am".
_DAWN = 5 * _HOUR
# "10-8" ends in the evening, but "11-10" is as likely to be backwards.
_LATEST_BARE_END = 20 * _HOUR

_CLOSED = ("", "closed", "off", "none", "-")
_ALL_DAY = re.compile(r"(?:open )?(?:all day|24 ?(?:hours|hrs|h))")
_TIME = re.compile(
    r"(?:12(?::00)? ?)?(?P<word>noon|midday|midnight)"
    r"|(?P<hour>\d\d?)(?:[:.h]?(?P<minute>[0-5]\d)(?::00)?)?(?!\d)"
    r"(?: ?(?:o'?clock|hrs|h))?(?: ?(?P<half>[ap])\.?(?: ?m\.?)?)?"
)
_DASH = re.compile(r" ?(?:-+|~|to|until|'?till?|through|thru) ?")
_BETWEEN_SPANS = re.compile(r"(?: ?(?:[,;/&+|]|and|then|from))* ?|\.")


class _Clock(Enum):
    BARE = auto()  # 1 to 12, with nothing to say which half of the day
    AM_PM = auto()
    TWENTY_FOUR = auto()


@dataclass(frozen=True)
class _Time:
    written: str
    minutes: int  # a bare time's are those of the morning, or of noon for 12
    clock: _Clock

    @property
    def in_the_afternoon(self) -> int:
        return self.minutes % _NOON + _NOON


class _Unclear(Exception):
    """With what is wrong, and the fix."""


def _time(found: re.Match[str]) -> _Time:
    written = found[0]
    if found["word"]:
        if found["word"] == "midnight":
            return _Time(written, 0, _Clock.TWENTY_FOUR)
        return _Time(written, _NOON, _Clock.AM_PM)
    hour = int(found["hour"])
    minutes = hour * _HOUR + int(found["minute"] or 0)
    if minutes > _MIDNIGHT or (found["half"] == "a" and hour > 12):
        raise _Unclear(f"has {written}, which is no time of day. Correct it")
    if hour > 12 or (hour == 0 and not found["half"]):
        return _Time(written, minutes, _Clock.TWENTY_FOUR)
    if found["half"]:
        offset = _NOON if found["half"] == "p" else 0
        return _Time(written, minutes % _NOON + offset, _Clock.AM_PM)
    # Spreadsheets pad a 12-hour time too, so a zero does not vouch for the small hours.
    if found["hour"].startswith("0") and minutes >= _DAWN + _HOUR:
        return _Time(written, minutes, _Clock.TWENTY_FOUR)
    return _Time(written, minutes, _Clock.BARE)


def _times(text: str) -> list[_Time]:
    """Each span's start, and then its end."""
    found = list(_TIME.finditer(text))
    edges = [0, *(edge for each in found for edge in each.span()), len(text)]
    gaps = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    has_dashes = all(map(_DASH.fullmatch, gaps[1::2]))
    has_only_spans = all(map(_BETWEEN_SPANS.fullmatch, gaps[::2])) and all(gaps[1:-1])
    if len(found) % 2 or not (found and has_dashes and has_only_spans):
        raise _Unclear('is not hours. Write them like "8am-12pm, 1pm-5pm", or "closed"')
    return list(map(_time, found))


def _on_a_12_hour_clock(minutes: int) -> str:
    hour, minute = divmod(minutes, _HOUR)
    return f"{hour % 12 or 12}:{minute:02}"


def _either_half(start: _Time, end: _Time) -> _Unclear:
    opens = _on_a_12_hour_clock(start.minutes)
    closes = _on_a_12_hour_clock(end.minutes)
    is_within_a_half = start.minutes % _NOON < end.minutes % _NOON
    example = f"{opens}{'pm' if is_within_a_half else 'am'}-{closes}pm"
    return _Unclear(
        f"does not say whether {start.written}-{end.written} is by day or by night. "
        f'Give each time its am or pm, like "{example}"'
    )


def _opening(start: _Time, end: _Time, earlier: list[range], later: list[_Time]) -> int | None:
    """None if there is no telling."""
    morning = start.minutes
    afternoon = start.in_the_afternoon
    if start.clock is not _Clock.BARE or morning >= _NOON:
        return start.minutes
    if end.minutes == 0:
        return None
    if end.clock is _Clock.AM_PM and end.minutes < _NOON:
        return morning
    if end.clock is _Clock.AM_PM and afternoon < end.minutes:
        return afternoon
    if morning >= _SURELY_MORNING:
        return morning
    if end.clock is _Clock.BARE:
        may_be_afternoon = afternoon < end.in_the_afternoon
    else:
        may_be_afternoon = afternoon < end.minutes
    if may_be_afternoon and earlier and morning < earlier[-1].stop <= afternoon:
        return afternoon
    reaches_noon = any(not morning < each.minutes < _NOON for each in (end, *later))
    is_backwards = end.clock is _Clock.BARE and end.minutes < morning < _DAWN + _HOUR
    if morning >= _DAWN and reaches_noon and not is_backwards:
        return morning
    return None


def _closing(start: _Time, opens: int, end: _Time) -> int:
    if end.clock is not _Clock.BARE:
        return end.minutes or _MIDNIGHT
    if end.minutes > opens or (start.clock is _Clock.TWENTY_FOUR and opens > _NOON):
        return end.minutes
    is_same_time = end.minutes == opens
    crosses_noon = opens < _NOON + _HOUR
    if is_same_time or (crosses_noon and end.in_the_afternoon > _LATEST_BARE_END):
        return end.minutes
    return end.in_the_afternoon


def _check_noon(start: _Time, end: _Time, span: range) -> None:
    """People write 12am for noon, and that would fill a night with visits."""
    opens_at_12am = start.clock is _Clock.AM_PM and span.start < _HOUR
    closes_at_12am = end.clock is _Clock.AM_PM and span.stop == _MIDNIGHT
    if (opens_at_12am and _NOON < span.stop < _MIDNIGHT - _HOUR) or (
        closes_at_12am and 0 < span.start < _NOON
    ):
        raise _Unclear('has 12am, which is midnight. Write "noon" or "midnight"')


def _spans(times: list[_Time]) -> list[range]:
    spans: list[range] = []
    # Beside 13:00, a bare 6:00 is as likely to be the morning's as the evening's.
    has_24_hour_afternoon = any(
        time.clock is _Clock.TWENTY_FOUR and time.minutes > _NOON for time in times
    )
    for at in range(0, len(times), 2):
        start, end, *later = times[at:]
        opens = _opening(start, end, spans, later)
        is_bare = start.clock is _Clock.BARE and end.clock is _Clock.BARE
        is_mixed = is_bare and has_24_hour_afternoon and start.minutes >= _DAWN
        if opens is None or (is_mixed and opens != start.minutes):
            raise _either_half(start, end)
        span = range(opens, _closing(start, opens, end))
        if not span:
            raise _Unclear(
                f"has {start.written}-{end.written}, which does not end after it starts. "
                "Give each time its am or pm, and put hours after midnight under the next day"
            )
        _check_noon(start, end, span)
        spans.append(span)
    spans.sort(key=lambda span: span.start)
    if any(first.stop > second.start for first, second in pairwise(spans)):
        raise _Unclear("has spans that overlap. Join them, or give each time its am or pm")
    return spans


@functools.lru_cache(maxsize=1024)
def read_spans(text: str) -> tuple[range, ...]:
    """In minutes from midnight, the earliest first. Raises ValueError, with the fix."""
    plain = " ".join(unicodedata.normalize("NFKC", text).lower().split())
    plain = re.sub("[\u2010-\u2015\u2212]", "-", plain).replace("\u2019", "'")
    if plain in _CLOSED:
        return ()
    if _ALL_DAY.fullmatch(plain):
        return (range(_MIDNIGHT),)
    try:
        return tuple(_spans(_times(plain)))
    except _Unclear as unclear:
        raise ValueError(f"{text!r} {unclear}") from None
