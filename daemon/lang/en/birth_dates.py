"""Dates of birth, which callers say as words, as run-together digits, or on the keypad."""

import calendar
import contextlib
import itertools
import re
from collections.abc import Iterator
from datetime import date

from clinicline.daemon.lang.en.normalise import with_digits

MONTHS = {name.lower(): number for number, name in enumerate(calendar.month_name) if name}
MONTHS |= {name[:3]: number for name, number in MONTHS.items()} | {"sept": 9}
MONTH = f"(?:{'|'.join(sorted(MONTHS, key=len, reverse=True))})"
_OLDEST_YEARS = 120
_GLUE = r"(?:[\s,./-]|\b(?:the|of|in|is|day|year|slash|dash)\b)"
_RUN = re.compile(rf"\b(?:{MONTH}\b|\d+(?:th)?)(?:{_GLUE}+(?:{MONTH}\b|'?\d+(?:th)?))*")
_CUE = re.compile(r"\b(?:born|birth|birthday|birthdate|dob)\b")


def _born(year: str, month: int, day: int, today: date) -> Iterator[date]:
    years = {2: (f"20{year}", f"19{year}"), 4: (year,)}.get(len(year), ())
    for full in map(int, years):
        with contextlib.suppress(ValueError):
            if full >= today.year - _OLDEST_YEARS and (found := date(full, month, day)) <= today:
                yield found
                return


def _from_digits(groups: list[str], today: date) -> set[date]:
    digits = "".join(groups)
    if len(groups) == 3 and len(groups[0]) == 4:
        return set(_born(groups[0], int(groups[1][:3]), int(groups[2][:3]), today))
    if len(groups) == 1 and re.fullmatch(r"(?:19|20)\d\d", digits):
        return set()
    if not 4 <= len(digits) <= 8:
        return set()
    edges = set(itertools.accumulate(map(len, groups)))
    # Best: split where the speaker did. Then anywhere. Day first only if nothing else fits.
    ranked: dict[tuple[bool, int], set[date]] = {}
    for first, second in ((1, 2), (1, 3), (2, 3), (2, 4)):
        a = int(digits[:first])
        b = int(digits[first:second])
        year = digits[second:]
        inside = (first not in edges) + (second not in edges)
        for found in _born(year, a, b, today):
            ranked.setdefault((inside > 0, inside), set()).add(found)
        if a > 12 and not inside:
            for found in _born(year, b, a, today):
                ranked.setdefault((False, 1), set()).add(found)
    return ranked[min(ranked)] if ranked else set()


def _from_run(run: str, today: date) -> date | None:
    parts = re.findall(rf"{MONTH}\b|\d+", run)
    months = [at for at, part in enumerate(parts) if part in MONTHS]
    if not months:
        # In "large 14th, 1948" the month was misheard, and the day is not January 4th.
        if re.fullmatch(r"\d\d?th\D+(?:(?:19|20) ?)?\d\d\D*", run):
            return None
        found = _from_digits(parts, today)
        return found.pop() if len(found) == 1 else None
    at = months[0]
    before = parts[:at]
    after = parts[at + 1 : months[1] if months[1:] else None]
    if before and len(before[-1]) <= 2:
        day = before[-1]
        year = "".join(after or before[:-1])
    elif len("".join(before)) == 4 and after:
        day = after[0]
        year = "".join(before)
    else:
        lead = 2 if after[:1] == ["0"] else 1
        day = "".join(after[:lead])
        year = "".join(after[lead:])
        if len(day) > 2 and not year:
            cut = 2 - len(day) % 2
            day, year = (day[:cut], day[cut:]) if day[:2] != "19" or len(day) > 4 else ("", "")
    return next(_born(year, MONTHS[parts[at]], int(day[:3] or 0), today), None)


def find_birth_date(text: str, today: date, *, expected: bool) -> tuple[date | None, str]:
    """The date, and `with_digits(text)` without it. Unless expected, it must look like one."""
    text = with_digits(text)
    runs = list(_RUN.finditer(text))
    # The last one, because people correct themselves.
    for run in reversed(runs):
        cued = _CUE.search(text[max(0, run.start() - 30) : run.start()])
        for words in (run[0], run[0].partition(" . ")[0]):
            found = _from_run(words, today)
            full_year = found and str(found.year) in re.sub(r"\D", "", words)
            if found and (expected or cued or (full_year and found.year < today.year)):
                return found, f"{text[: run.start()]},{text[run.start() + len(words) :]}"
    return None, text
