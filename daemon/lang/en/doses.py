"""A dose in numbers, and how it compares with a label's directions."""

import math
import re
from dataclasses import dataclass, replace
from enum import StrEnum, auto

from clinicline.daemon.lang.en.dose_words import NUMBER, TIMES_OF_DAY, normalised

_MG_IN = {"mg": 1, "mcg": 0.001, "g": 1000}
_FEWEST_BARE_MG = 10
_AMOUNT = re.compile(
    rf"(?:(?P<count>{NUMBER}) (?:(?:of|x|the|my|those|these|little|pill) |, )*)?"
    rf"(?P<size>{NUMBER}) (?P<unit>mg|mcg|g)\b(?: pill)?"
    rf"|(?P<bare>{NUMBER})(?: of \w+)?(?P<counted> pill)?"
    r"|(?P<again>\b(?:another|again|the same|a second|the second|the other|likewise)\b(?: 1)?)"
)
_IN_ALL = re.compile(r"(?: of \w+)?(?: pill)? (?:daily|in all)")
_AND = re.compile(
    r"(?! daily| in all)(?: [a-z,]+){0,12} and (?:, )?(?:then )?(?:i (?:take|have) )?"
)
_AN_OCCASION = re.compile(r" (?:before|after|with|when|at|around|from)\b")
_VARIES_BY_DAY = re.compile(r"\b(?:other|rest of the|remaining) (?:\w+ )?(?:days|week)\b")
_MOST_TIMES_AS_NEEDED = 6


class Verdict(StrEnum):
    SAME = auto()
    MORE = auto()
    LESS = auto()
    UNSURE = auto()  # it turns on how often, or on words that were not understood
    UNKNOWN = auto()  # the list gives no dose to compare with


@dataclass(frozen=True)
class Amount:
    count: float  # tablets, puffs or units
    mg: float | None = None  # in each
    may_be_mg: bool = False  # "I take twenty"


@dataclass(frozen=True)
class Dose:
    amounts: tuple[Amount, ...] = ()
    times: float | None = None  # that all of the amounts are taken in a day
    by_their_own_account: Verdict | None = None
    hints_at_more: bool = False  # in words that the numbers do not account for


def frequency(text: str) -> tuple[float | None, str]:
    """Times a day, and the text without them."""
    for pattern, times in (
        (rf"({NUMBER}) times (?:weekly|a week)", lambda n: n / 7),
        (rf"({NUMBER}) days weekly", lambda n: n / 7),
        (rf"(?:every|q) ({NUMBER}) hours|({NUMBER}) hours apart", lambda n: 24 / max(n, 1)),
        (rf"every ({NUMBER}) days", lambda n: 1 / max(n, 1)),
        (rf"({NUMBER}) (?:times|doses)(?: daily)?", lambda n: n),
    ):
        if found := re.findall(pattern, text):
            return max(times(float("".join(each))) for each in found), re.sub(pattern, " ", text)
    return (1 / 7 if "weekly" in text and not re.search(r"\b1 weekly.*daily", text) else None), text


def _amounts(text: str) -> list[tuple[Amount, re.Match[str]]]:
    amounts: list[tuple[Amount, re.Match[str]]] = []
    for found in _AMOUNT.finditer(text):
        if found["size"]:
            amount = Amount(
                float(found["count"] or 1), float(found["size"]) * _MG_IN[found["unit"]]
            )
        elif found["bare"]:
            count = float(found["bare"])
            amount = Amount(count, may_be_mg=count >= _FEWEST_BARE_MG and not found["counted"])
        else:
            amount = amounts[-1][0] if amounts else Amount(1)
        amounts.append((amount, found))
    return amounts


def in_numbers(text: str) -> Dose | None:
    times, text = frequency(" ".join(text.split()))
    found = _amounts(text)
    if _VARIES_BY_DAY.search(text) and (
        given := [amount for amount, at in found if not at["again"]]
    ):
        return Dose((max(given, key=lambda amount: amount.count * (amount.mg or 1)),), 1)
    if all(at["again"] == "again" for _, at in found) and not TIMES_OF_DAY.search(text):
        found = []
    moments = list({m.lastgroup: m for m in reversed([*TIMES_OF_DAY.finditer(text)])}.values())
    times = max(times, len(moments)) if times and times >= 1 else times
    totals = [amount for amount, at in found if _IN_ALL.match(text, at.end()) and not at["again"]]
    added = [amount for amount, at in found if at["again"]]
    plain = [amount for amount, at in found if not at["again"]]
    counts, sizes = ([a for a in plain if bool(a.mg) is sized] for sized in (False, True))
    if len(moments) > 1 and found:
        # Each time of day has the amount that is nearest before it, or else after it.
        first_moment = min(moment.start() for moment in moments)
        leads = found[0][1].start() < first_moment
        each = []
        for moment in moments:
            before = [amount for amount, at in found if at.start() < moment.start()]
            after = [amount for amount, at in found if at.start() > moment.start()]
            each.append(before[-1] if before and (leads or not after) else after[0])
        shared = len(found) == 1 or (totals and set(each) == {totals[0]} and totals[0].count > 1)
        if shared and totals and (totals[0].count > 1 or totals[0].mg):
            return Dose((totals[0],), 1)
        if len(sizes) == 1 and sizes[0] not in each:
            each = [replace(amount, mg=sizes[0].mg) for amount in each]
        return Dose(tuple(each), 1)
    occasions = [amount for amount, at in found if _AN_OCCASION.match(text, at.end())]
    counted = [(a, at) for a, at in found if at["bare"] and not a.may_be_mg]
    if len(counted) == 2 and _AND.fullmatch(text, counted[0][1].end(), counted[1][1].start()):
        occasions = [amount for amount, _ in counted]
    if len(occasions) > 1 and (times or 1) == 1 and " and " in text:
        return Dose(tuple(occasions), 1)
    if added and times == 1 and moments:
        return Dose((added[0], added[0]), 1)
    if added and not times:
        return Dose((plain[0] if plain else Amount(1), *added[: len(found) - 1 or 2]), 1)
    times = times or len(moments) or (1 if totals or "daily" in text else None)
    if not plain:
        return Dose((), times) if times else None
    if totals and (times == 1 or totals[-1] is plain[-1]) and totals[-1].count > 1:
        return Dose((totals[-1],), 1)
    # A bare "ten" beside a count is the size of each.
    tablets = [amount for amount in counts if not amount.may_be_mg]
    if tablets and len(tablets) < len(counts) and max(a.count for a in tablets) > 1:
        counts = tablets
    amount = max(counts or sizes, key=lambda amount: amount.count * (amount.mg or 1))
    if times and times < 1:
        amount = replace(amount, may_be_mg=False)
    if counts and sizes and " each " in text and amount.count > 1:
        # "Ten milligrams each, and two of them."
        amount = replace(amount, mg=sizes[0].mg)
    if counts and sizes and amount.count == 1:
        # "One a day, the twenty milligram."
        amount = max(sizes, key=lambda amount: amount.count * (amount.mg or 1))
    return Dose((amount,), times)


def _daily(dose: Dose, strength_mg: float | None, listed: Dose) -> float | None:
    """In tablets, or in milligrams if the list has no strength. None if it cannot be told."""
    usual = listed.amounts[0] if listed.amounts else Amount(1)
    each_mg = strength_mg or usual.mg
    total = 0.0
    for amount in dose.amounts or (usual,):
        mg = amount.count if amount.may_be_mg and each_mg and usual.count < 10 else None
        if mg and each_mg and each_mg < 1:
            mg *= _MG_IN["mcg"]
        if (mg := mg or (amount.mg and amount.mg * amount.count)) and not each_mg:
            return None
        total += mg / each_mg if mg and each_mg else amount.count
    return total


def compare(taken: Dose, strength: str, directions: str) -> Verdict:
    if taken.by_their_own_account:
        return taken.by_their_own_account
    words = normalised(directions)
    listed = in_numbers(words.replace(" , ", " "))
    sizes = [amount.mg for amount, _ in _amounts(normalised(strength)) if amount.mg]
    size = sizes[0] if len(sizes) == 1 else None
    if listed and not listed.times and re.search(r"(?i)needed|\bprn\b", directions):
        listed = replace(listed, times=_MOST_TIMES_AS_NEEDED)
        if (_daily(taken, size, listed) or 0) > (_daily(listed, size, listed) or math.inf):
            return Verdict.MORE
    if not (listed and listed.times):
        return Verdict.UNKNOWN
    each = _daily(listed, size, listed)
    theirs = _daily(taken, size, listed)
    if not each or theirs is None:
        return Verdict.UNKNOWN
    usual = each * listed.times
    # With no word of how often, it may be each time or in all.
    readings = [theirs * times for times in ([taken.times] if taken.times else [1, listed.times])]
    optional = re.search(r"(?i)needed|\bprn\b|up to|\d ?(?:-|to|or) ?\d| or two", directions)
    verdicts = set()
    for daily in readings:
        if daily > 1.05 * usual:
            verdicts.add(Verdict.MORE)
        elif daily < 0.95 * usual and not optional:
            verdicts.add(Verdict.LESS)
        else:
            verdicts.add(Verdict.SAME)
    is_doubtful = verdicts == {Verdict.SAME} and taken.hints_at_more and usual <= 1
    return verdicts.pop() if len(verdicts) == 1 and not is_doubtful else Verdict.UNSURE
