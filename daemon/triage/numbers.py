"""Turns spoken numbers, such as ages, temperatures and years, into digits."""

from collections.abc import Sequence

_SMALL = {
    word: value
    for value, word in enumerate(
        "zero one two three four five six seven eight nine ten eleven twelve thirteen "  # noqa: SIM905
        "fourteen fifteen sixteen seventeen eighteen nineteen".split()
    )
}
_TENS = {
    word: 10 * value
    for value, word in enumerate(
        ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"), 2
    )
}
VALUES = _SMALL | _TENS
_FIRST_WORDS = {*_SMALL, *_TENS, "a", "hundred"}


def _word_at(words: Sequence[str], index: int) -> str:
    return words[index] if index < len(words) else ""


def _below_100(words: Sequence[str]) -> tuple[int, int]:
    """Returns the number that `words` begin with, and how many words it took, which may be 0."""
    first = _word_at(words, 0)
    second = _word_at(words, 1)
    if first in _TENS:
        units = _SMALL.get(second, 0)
        return (_TENS[first] + units, 2) if 0 < units < 10 else (_TENS[first], 1)
    return (_SMALL[first], 1) if first in _SMALL else (0, 0)


def read_number(words: Sequence[str]) -> tuple[str, int] | None:
    """The number that `words` begin with, and how many words it took."""
    if words[0] not in _FIRST_WORDS:
        return None
    value, used = _below_100(words)
    if list(words[:2]) == ["a", "hundred"]:
        value = 1
        used = 1
    following = _word_at(words, used)
    if following in ("hundred", "thousand"):
        used += 1
        joiner = 1 if _word_at(words, used) == "and" else 0
        rest, length = _below_100(words[used + joiner :])
        value = (value or 1) * (100 if following == "hundred" else 1000) + rest
        if length:
            used += joiner + length
    elif used:
        # "One oh three", "two forty" and "twenty nineteen".
        oh = 1 if following in ("oh", "o") else 0
        rest, length = _below_100(words[used + oh :])
        if length and (oh or rest >= 10) and (value < 10 or value in (19, 20)):
            value = 100 * value + rest
            used = used + oh + length
    if not used:
        return None
    tenths = _word_at(words, used + 1)
    if _word_at(words, used) == "point" and _SMALL.get(tenths, 10) < 10:
        return f"{value}.{_SMALL[tenths]}", used + 2
    return str(value), used
