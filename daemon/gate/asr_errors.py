"""Puts the errors of speech recognition into a simulated caller's typed words, by seed."""

import re
from calendar import month_name
from datetime import date
from random import Random

from clinicline.daemon.dialogue.nlg import spoken_forms

_UNITS = "zero one two three four five six seven eight nine ten eleven twelve"
_ONES = f"{_UNITS} thirteen fourteen fifteen sixteen seventeen eighteen nineteen".split()
_TENS = ["_", "_", "twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_ORDINALS = {"one": "first", "two": "second", "three": "third", "five": "fifth"}
_ORDINALS |= {"eight": "eighth", "nine": "ninth", "twelve": "twelfth"}
_SOUND_ALIKES = (
    ("z$", "s"),
    ("^c(?=[aou])", "k"),
    ("^k(?=[aou])", "c"),
    ("er$", "ar"),
    ("(?<=.)on$", "en"),
    ("ph", "f"),
    ("i$", "y"),
    ("(?<=.)e(?=[nrz])", "a"),
    (r"(.)\1", r"\1"),
    ("(?<=[aeiou])([lmnt])(?=[aeiou])", r"\1\1"),
    ("dt$", "t"),
    ("a$", "ah"),
    ("berg$", "burg"),
)


def _in_words(number: int) -> str:
    if number < len(_ONES):
        return _ONES[number]
    tens, ones = divmod(number, 10)
    return f"{_TENS[tens]} {_ONES[ones]}" if ones else _TENS[tens]


def _ordinal(number: int) -> str:
    *tens, last = _in_words(number).split()
    return " ".join([*tens, _ORDINALS.get(last) or re.sub("y$", "ie", last) + "th"])


def _year(year: int) -> str:
    century, rest = divmod(year, 100)
    if century == 20 and rest < 10:
        return f"two thousand {_ONES[rest]}" if rest else "two thousand"
    if rest < 10:
        return f"{_in_words(century)} oh {_ONES[rest]}"
    return f"{_in_words(century)} {_in_words(rest)}"


class AsrErrors:
    """Without a random generator, everything is heard as it was said."""

    def __init__(self, chance: Random | None) -> None:
        self._chance = chance

    def name(self, name: str) -> str:
        given, _, family = name.rpartition(" ")
        heard = {re.sub(old, new, family.lower(), count=1) for old, new in _SOUND_ALIKES}
        if not (self._chance and (others := sorted(heard - {family.lower()}))):
            return name
        return f"{given} {self._chance.choice(others).capitalize()}".strip()

    def birth_date(self, born: date) -> str:
        if not self._chance:
            return spoken_forms.spoken(born)
        return self._chance.choice(
            (
                f"{month_name[born.month]} {_ordinal(born.day)} {_year(born.year)}",
                f"the {_ordinal(born.day)} of {month_name[born.month]}, {_year(born.year)}",
                f"{born:%m%d%Y}",
                f"{born.month}{born:%d%Y}",
                f"{born.month} {born.day} {born:%y}",
            )
        )

    def sentence(self, text: str) -> str:
        """Capitals and punctuation go, a small number is written out, or an "um" gets in."""
        if not (chance := self._chance) or text.isdigit():
            return text
        if chance.random() < 0.5:
            text = re.sub(r"\b(1[0-2]|[1-9])(?= [AP]M\b)", lambda n: _ONES[int(n[0])], text)
        if chance.random() < 0.3:
            text = f"{chance.choice(('Um', 'Uh'))}, {text}"
        if chance.random() < 0.5:
            text = re.sub(r"[.,?!]+(?= |$)", "", text).lower()
        return text
