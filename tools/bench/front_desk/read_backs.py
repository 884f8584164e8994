"""Whether what the assistant reads back is true of the caller."""

import re
from collections.abc import Iterable

from rapidfuzz import fuzz

from clinicline.daemon.gate.simulated_caller import spelt
from clinicline.daemon.lang.en.name_matching import letters
from clinicline.tools.bench.bookings import sounds_right
from clinicline.tools.bench.front_desk.cases import Call, Clinic, Patient, Visit
from clinicline.tools.bench.front_desk.words import has, has_all

_SOUNDS_RIGHT = 85
_WORDS = (
    "apple boy cat dog echo Frank George Henry India John king lemon Mary Nancy ocean Peter queen "
    "Robert Sam Tom uncle Victor William x-ray yellow zebra"
)
_AS_IN = {word[0].lower(): word for word in _WORDS.split()}
_TWO_NAMES = re.compile(r"(?=\b([A-Z][\w'-]+),? ([A-Z][\w'-]+))")
_FULL_DATE = re.compile(r"([A-Z][a-z]+ \d+)(?:st|nd|rd|th)?, (\d{4})")


def name_in(lines: Iterable[str]) -> tuple[str, str] | None:
    return next((pair for line in lines for pair in _TWO_NAMES.findall(line)[-1:]), None)


def spelling(name: tuple[str, str], request: str) -> str:
    """The part that was asked for, with a word for each letter if that was suggested."""
    parts = name if "first" in request else name[1:]
    if "a word for a letter" not in request:
        return " ".join(map(spelt, parts))
    each = (", ".join(f"{x.upper()} as in {_AS_IN[x]}" for x in letters(part)) for part in parts)
    return f"{'. '.join(each)}."


def has_name(say: str, lines: Iterable[str]) -> bool:
    """It has, or sounds like, a name from one of the lines. True if they hold no name."""
    names = [" ".join(pair).lower() for line in lines for pair in _TWO_NAMES.findall(line)]
    return not names or any(
        fuzz.partial_ratio(name, say.lower()) >= _SOUNDS_RIGHT or sounds_right(say, name)
        for name in names
    )


def has_birth_date(say: str, patient: Patient | None) -> bool:
    """Only a patient's is known for sure, so anyone else agrees."""
    dates = _FULL_DATE.findall(say)
    if not patient or not dates:
        return True
    born = patient.birth_date
    return (f"{born:%B} {born.day}", str(born.year)) in dates


def has_phone(say: str, numbers: Iterable[str]) -> bool:
    """True if the caller's own number is not written in digits."""
    heard = re.sub(r"\D", "", say)
    own = [re.sub(r"\D", "", number) for number in numbers]
    return not heard or not all(own) or any(number[-4:] in heard for number in own)


def _place_in(say: str, visit: Visit, call: Call) -> int:
    """Where the visit's day is last named, or -1."""
    days_ahead = (visit.start.date() - call.now.date()).days
    names = [rf"{visit.start:%B} {visit.start.day}(?!\d)"]
    if days_ahead in (0, 1):
        names.append("tomorrow" if days_ahead else "today")
    found = re.finditer("|".join(names), say, re.IGNORECASE)
    return max((match.start() for match in found), default=-1)


def is_visit_meant(say: str, question: str, call: Call, clinic: Clinic) -> bool:
    """A caller who is giving up no visit agrees that it is theirs, but not to cancelling it."""
    if not call.expect.cancelled:
        return not has(question, "cancel")
    theirs = [visit for visit in clinic.visits if visit.patient in call.patients]
    last = max(_place_in(say, visit, call) for visit in theirs)
    named = [visit for visit in theirs if _place_in(say, visit, call) == last]
    at_that_time = [visit for visit in named if has(say, f"at {visit.start:%-I:%M %p}")]
    return any(visit.id in call.expect.cancelled for visit in at_that_time or named)


def is_refill_right(say: str, call: Call) -> bool:
    refills = call.expect.requests_for("refill")
    return not refills or any(has_all(say, refill.has) for refill in refills)


def is_pharmacy_right(say: str, own_words: str, call: Call) -> bool:
    """It has each word that staff must receive, of those with which the caller names theirs."""
    needed = (word for request in call.expect.requests for word in request.has)
    return has_all(say, (word for word in needed if has(own_words, word)))
