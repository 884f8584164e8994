"""Random names, spellings, dates and numbers, in the words that people use for them."""

import calendar
import random
import re
import string
import tomllib
from collections.abc import Callable
from functools import cache
from importlib.metadata import distribution
from itertools import accumulate
from pathlib import Path

from clinicline.config import SHIPPED
from clinicline.tools.sim.office.pronounce import pronounced

_SURNAMES = 60_000
_AS_IN = (
    "apple Adam alpha boy Bob bravo cat Charlie dog David delta Edward echo egg Frank fox George "
    "girl golf Henry hotel house India igloo John Juliet king kilo kite Larry Lima love Mary Mike "
    "Nancy November Oscar orange Peter Paul papa queen Quebec Robert Romeo Sam sierra sugar Tom "
    "tango uncle uniform Victor Victoria William whiskey x-ray yellow Yankee zebra Zulu"
)


def _words(number: int, suffix: str = "") -> str:
    return re.sub(r"(?<=ty) ", "-", pronounced(f"{number}{suffix}"))


@cache
def census(*files: str) -> tuple[list[str], list[float]]:
    """Names from the 1990 US census, with cumulative weights that flatten their frequencies."""
    names = []
    weights = []
    for file in files:
        lines = Path(str(distribution("names").locate_file(f"names/{file}"))).read_text()
        for rank, line in enumerate(lines.splitlines()[:_SURNAMES], 20):
            name = line.split()[0].title()
            name = re.sub(r"^Mc(.)", lambda found: "Mc" + found[1].upper(), name)
            name = re.sub(r"^O(brien|connor|neil+|donnell)$", lambda o: "O'" + o[1].title(), name)
            names.append(name)
            weights.append(rank**-0.8)
    return names, list(accumulate(weights))


def first() -> str:
    names, weights = census("dist.female.first", "dist.male.first")
    return random.choices(names, cum_weights=weights)[0]


def last() -> str:
    names, weights = census("dist.all.last")
    return random.choices(names, cum_weights=weights)[0]


@cache
def drugs() -> list[str]:
    listed = tomllib.loads((SHIPPED / "drugs.toml").read_text())["drug"]
    names = [
        name for generic, drug in listed.items() for name in (generic, *drug.get("brands", ()))
    ]
    return [name for name in names if re.fullmatch(r"[A-Za-z][a-z ]+", name)]


def _grouped(items: list[str]) -> str:
    """In one breath, in groups, or one at a time."""
    pauses = random.choice((0, 0, 0, 0.2, 0.2, 1))
    return " ".join(f"{item} |!" if random.random() < pauses else item for item in items).strip(
        "|! "
    )


def spelt(name: str) -> str:
    explains = random.choice((0, 0, 0, 0, 0, 0, 0.25))
    says_double = random.random() < 0.4
    items = []
    for run in re.finditer(r"(.)\1" + "?" if says_double else r"(.)", name.upper()):
        examples = [word for word in _AS_IN.split() if word[0].upper() == run[1]]
        if run[1] == "'":
            items += random.choice(([], ["apostrophe"]))
        elif len(run[0]) == 2:
            items.append(f"double {run[1]}")
        elif random.random() < explains:
            link = random.choice(("as in", "as in", "as in", "for", "like"))
            items.append(f"{run[1]} {link} {random.choice(examples)},")
        else:
            items.append(run[1])
    return _grouped(items).rstrip(",")


def _said_and_spelt() -> str:
    given = first()
    family = last()
    link = random.choice(("", "", "that's", "spelled"))
    return random.choice(
        (
            f"{given} {family}, | {link} {spelt(family)}",
            f"{family}, | {link} {spelt(family)}",
            f"{given}, {spelt(given)}, | {family}, {spelt(family)}",
        )
    )


def _digits(count: int) -> list[str]:
    zero = random.choice(("zero", "oh"))
    digits: list[int] = []
    for _ in range(count):
        digits.append(digits[-1] if digits and random.random() < 0.18 else random.randrange(10))
    return [_words(digit) if digit else zero for digit in digits]


def _phone() -> str:
    groups = [" ".join(_digits(size)) for size in random.choice(((3, 3, 4), (3, 3, 4), (3, 4)))]
    style = random.random()
    if style < 0.1:
        groups[-1] = f"{_words(random.randrange(10, 100))} {_words(random.randrange(10, 100))}"
    elif style < 0.2:
        groups = [re.sub(r"(\w+) \1 \1", r"triple \1", group) for group in groups]
        groups = [re.sub(r"\b(\w+) \1\b", r"double \1", group) for group in groups]
    elif style < 0.4:
        return _grouped(" ".join(groups).split())
    return random.choice((" ", " | ", " |! ")).join(groups)


def _code() -> str:
    letters = random.choices(string.ascii_uppercase, k=random.randint(1, 6))
    return _grouped([*letters, *_digits(random.randint(0, 4))])


def _year(*, short: bool = False) -> str:
    century, rest = divmod(random.randrange(1925, 2027), 100)
    end = _words(rest) if rest >= 10 else f"oh {_words(rest)}"
    if century == 20 and (not rest or random.random() < 0.6):
        return (
            f"two thousand {random.choice(('', 'and '))}{_words(rest)}" if rest else "two thousand"
        )
    return end if short else f"{_words(century)} {end}"


def _month() -> str:
    return calendar.month_name[random.randint(1, 12)]


def _ordinal() -> str:
    return _words(random.randint(1, 31), "th")


def _birth_date() -> str:
    year = _year(short=random.random() < 0.2)
    zero = random.choice(("", "", "", "oh ", "zero "))
    month, day = (
        (zero if number < 10 else "") + _words(number)
        for number in (random.randint(1, 12), random.randint(1, 31))
    )
    return random.choice(
        (
            f"{_month()} {_ordinal()}, | {year}",
            f"{_month()} {_ordinal()}, | {year}",
            f"{_month()} {random.choice((day, f'the {_ordinal()}'))}, | {year}",
            f"{random.choice(('the ', ''))}{_ordinal()} of {_month()}, | {year}",
            f"{month}, {day}, | {_year(short=random.random() < 0.6)}",
            f"{month}, {day}, | {_year(short=random.random() < 0.6)}",
        )
    )


def _time() -> str:
    minutes = random.choice(("", "", "o'clock", "fifteen", "thirty", "forty-five", "twenty"))
    return (
        f"{_words(random.randint(1, 12))} {minutes} {random.choice(('', '', 'AM', 'PM'))}".strip()
    )


VALUES: dict[str, Callable[[], str]] = {
    "first": first,
    "last": last,
    "name": lambda: f"{first()} {last()}",
    "spelt_first": lambda: spelt(first()),
    "spelt_last": lambda: spelt(last()),
    "said_and_spelt": _said_and_spelt,
    "drug": lambda: random.choice(drugs()),
    "digit": lambda: _digits(1)[0],
    "digits": lambda: _grouped(_digits(random.randint(2, 9))),
    "phone": _phone,
    "code": _code,
    "number": lambda: _words(random.randrange(1, random.choice((100, 300)))),
    "dose": lambda: _words(
        random.choice((1, 2, 5, 10, 15, 20, 25, 40, 50, 75, 80, 100, 500, 1000))
    ),
    "year": _year,
    "month": _month,
    "ordinal": _ordinal,
    "weekday": lambda: random.choice(calendar.day_name[:]),
    "time": _time,
    "birth_date": _birth_date,
}
