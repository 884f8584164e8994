"""Works out a dose from the words that the encoder has tagged as one."""

import re
from collections.abc import Iterable
from dataclasses import replace

from clinicline.daemon.lang.en.dose_words import normalised
from clinicline.daemon.lang.en.doses import Amount, Dose, Verdict, in_numbers
from clinicline.daemon.triage.reading import Kind, Reading, Span, When, Who, read
from clinicline.daemon.triage.words import plain

_LIKELY = 0.5
_VERY_LIKELY = 0.9
_SURELY = 0.98
_FEWEST_SUPPLIED = 10
_STRAY_WORDS = ("a", "an", "the", "it", "i", "of", "to", "and", "my", "in", "on", "at", "so")
_MOST_UNTAGGED = 6
_BARE_WORDS = 2  # such as "Twice", which give the encoder nothing to go on
_STRENGTH = re.compile(r"(?i)(?<!my )(?<!his )(?<!her )\b(?:twen|thir|for|fif|six|eigh)ties\b")
_SUPPLY = re.compile(
    r"\b(?P<tablets>\d{2,4}) (?:\w+ )?(?:lasts?|does) (?:\w+ ){0,3}?"
    r"(?P<count>\d{1,3}|a) (?P<period>day|week|month)s?\b"
)
_ONE = re.compile(r"(?i)\b(?:one|1) (?!hundred)")
_DAYS_IN = {"day": 1, "week": 7, "month": 30}


def _counted(spans: Iterable[Span]) -> Dose | None:
    return in_numbers(normalised(", ".join(span.words for span in spans if span.kind is Kind.DOSE)))


def dose_in(spans: list[Span]) -> Dose | None:
    """None if they say nothing of how much is taken. An amount that cannot be read is UNSURE."""
    # A stray "a" or "the" admits nothing, but "few" does.
    real = (span for span in spans if span.is_real)
    taken = [s for s in real if s.kind is Kind.DOSE or s.words.lower() not in _STRAY_WORDS]
    kinds = {span.kind for span in taken}
    if Kind.MORE in kinds:
        return Dose(by_their_own_account=Verdict.MORE)
    dose = _counted(taken)
    if Kind.VAGUE in kinds and dose and dose.amounts:
        return replace(dose, is_at_least=True)
    if Kind.VAGUE in kinds or (Kind.DOSE in kinds and not dose):
        return Dose(by_their_own_account=Verdict.UNSURE)
    if Kind.LESS in kinds and not (dose and dose.amounts):
        return Dose(by_their_own_account=Verdict.LESS)
    told = _counted(span for span in spans if span.when is When.TOLD and not span.is_denied)
    if dose and told and not dose.amounts and dose.times == 1:
        return replace(dose, amounts=told.amounts)
    if Kind.SAME in kinds:
        return dose or told or Dose(by_their_own_account=Verdict.SAME)
    return dose


def _chance(reading: Reading, count: str) -> float:
    return max((window.scores["daily"][count] for window in reading.windows), default=0)


def suggests_several(reading: Reading) -> bool:
    return _chance(reading, "several") >= _VERY_LIKELY


def _tablets_a_day(dose: Dose | None) -> float:
    if not dose:
        return 0
    each = [1 if amount.may_be_mg else amount.count for amount in dose.amounts]
    return sum(each or [1]) * (dose.times or 1)


def _from_supply(text: str) -> Dose | None:
    """As in "sixty lasts me a month"."""
    if not (supply := _SUPPLY.search(plain(text))):
        return None
    days = int(supply["count"].replace("a", "1")) * _DAYS_IN[supply["period"]]
    return Dose((Amount(round(int(supply["tablets"]) / max(days, 1), 1)),), 1)


def _with_strength(dose: Dose, reading: Reading) -> Dose:
    """As in "one a day, and they are the forties"."""
    for named in _STRENGTH.finditer(reading.text):
        spans = reading.spans_in(*named.span())
        is_set_aside = any(span.is_denied or span.when is not When.NOW for span in spans)
        if not is_set_aside and (size := in_numbers(normalised(named[0]))):
            amounts = (replace(each, mg=each.mg or size.amounts[0].mg) for each in dose.amounts)
            return replace(dose, amounts=tuple(amounts))
    return dose


def _doubting_the_strength(dose: Dose, reading: Reading) -> Dose:
    """Old tablets, or somebody else's, may be the ones that are now being counted."""
    if dose.by_their_own_account or any(each.mg or each.may_be_mg for each in dose.amounts):
        return dose
    others = (span for span in reading.doses if span.when is When.PAST or span.who is Who.ELSE)
    sized = (
        normalised(reading.text[span.start : span.end + len(" milligrams")]) for span in others
    )
    return replace(dose, is_at_least=True) if any(" mg" in each for each in sized) else dose


def _with_missed_tablets(dose: Dose | None, reading: Reading) -> Dose | None:
    """ "One from each bottle" has no 2 in it, but the encoder can tell."""
    if _chance(reading, "several") < _LIKELY or not any(span.is_real for span in reading.doses):
        return dose
    dose = dose or Dose()
    amount, *others = dose.amounts or (Amount(1),)
    if amount.may_be_mg and _ONE.search(reading.text):
        amount = Amount(1, mg=amount.count)
    has_counted_them = others or amount.count > 1 or (dose.times or 1) > 1
    is_vague = any(span.kind is Kind.VAGUE for span in reading.doses)
    if has_counted_them or is_vague or dose.by_their_own_account is Verdict.MORE:
        return dose
    return Dose((replace(amount, count=2),), 1, is_at_least=True)


def completed(dose: Dose | None, reading: Reading) -> Dose | None:
    """When all of the words are about one drug, those outside its spans can add to its dose."""
    if not reading.spans and len(reading.text.split()) <= _BARE_WORDS:
        return in_numbers(normalised(reading.text))
    supplied = _from_supply(reading.text)
    is_stated = dose and (
        dose.by_their_own_account in (Verdict.MORE, Verdict.UNSURE)
        or any(amount.count < _FEWEST_SUPPLIED for amount in dose.amounts)
    )
    if supplied and not is_stated:
        return supplied
    dose = _with_missed_tablets(dose, reading)
    return dose and _doubting_the_strength(_with_strength(dose, reading), reading)


def cross_checked(dose: Dose | None, reading: Reading) -> Dose | None:
    """An answer is asked for again if a second way of reading it gives another count."""
    if dose and (dose.by_their_own_account or dose.is_at_least):
        return dose
    tablets = _tablets_a_day(dose)
    if tablets > 1:
        is_doubtful = _chance(reading, "single") >= _SURELY
        return Dose(by_their_own_account=Verdict.UNSURE) if is_doubtful else dose
    # The encoder may have left an amount untagged, so every word is read that it has not set aside.
    aside = [span for span in reading.spans if span.kind is Kind.COMPLAINT or not span.is_real]
    if 0 < tablets < 1:
        # "It says one a day, and then I have a half" adds to the label's dose.
        aside = [span for span in aside if span.when is not When.TOLD]
    in_all = _tablets_a_day(in_numbers(normalised(reading.without(aside))))
    if not tablets < in_all <= _MOST_UNTAGGED:
        return dose
    if dose:
        return replace(dose, is_at_least=True)
    return Dose((Amount(in_all),), 1, is_at_least=True) if in_all > 1 else None


def read_dose(said: str) -> Dose | None:
    reading = read(said)
    return completed(dose_in(reading.doses), reading)
