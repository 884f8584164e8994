"""Digits, amounts and spellings as words, which every synthesiser then reads alike."""

import re

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_LETTERS = (
    "eigh bee see dee ee eff gee aitch eye jay kay el em en oh pee cue are ess tee you vee "
    "double-you ex why zee"
)
_ORDINALS = {"one": "first", "two": "second", "three": "third", "five": "fifth"}
_ORDINALS |= {"eight": "eighth", "nine": "ninth", "twelve": "twelfth"}
_RESPELLED = {"NPI": "N-P-I", "ID": "I-D", "AM": "A-M", "PM": "P-M", "911": "9-1-1"}
_RESPELLED |= {"español": "espanyole", "oprima": "opreema", "nueve": "nwevay"}


def _number(value: int) -> str:
    if value < 20:
        return _SMALL.split()[value]
    if value < 100:
        head = _TENS.split()[value // 10 - 2]
        rest = value % 10
    else:
        size, name = (100, "hundred") if value < 1000 else (1000, "thousand")
        head = f"{_number(value // size)} {name}"
        rest = value % size
    return f"{head} {_number(rest)}" if rest else head


def _ordinal(value: int) -> str:
    *head, last = _number(value).split()
    return " ".join([*head, _ORDINALS.get(last, re.sub("y$", "ie", last) + "th")])


def _named(characters: str) -> list[str]:
    return [
        _number(int(one)) if one.isdigit() else _LETTERS.split()[ord(one) - ord("A")]
        for one in characters.replace("-", "")
    ]


def _spelled(run: str) -> str:
    # Without pauses, the letters of a long word run together.
    return (", " if len(run) > 5 and run[0].isalpha() else " ").join(_named(run))


def pronounced(text: str) -> str:
    """A-B-1 is read a character at a time, as is a phone number."""
    text = re.sub(r"\w+", lambda word: _RESPELLED.get(word[0], word[0]), text)
    text = re.sub(
        r"\b(\d{3})-(\d{3})-(\d{4})\b",
        lambda phone: ", ".join("-".join(group) for group in phone.groups()),
        text,
    )
    text = re.sub(r"\b[A-Z\d](?:-[A-Z\d])+\b|\b[A-Z](?= as in)", lambda run: _spelled(run[0]), text)
    text = re.sub(r"\b(\d+)(?:st|nd|rd|th)\b", lambda day: _ordinal(int(day[1])), text)
    return re.sub(r"\d+", lambda number: _number(int(number[0])), text.replace(":30", " 30"))
