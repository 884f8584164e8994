"""Compares the grades of real calls between the live version and the one before it.

It also counts how often people agree with the automatic verdicts.
"""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Self

from clinicline.daemon.settings.versions.history import Versions
from clinicline.daemon.store.grades import Grades
from clinicline.daemon.store.queries import Row

MIN_GRADED_CALLS = 20
_LATEST = 200
_DROP = 0.1
# Strict, because the comparison is made again after every call.
_SIGNIFICANCE = 0.02
_CORRECTED_CALLS = 5000


@dataclass(frozen=True)
class VersionGrades:
    version: int | None
    reviews: int
    passed: int
    failures: dict[str, int]
    rubrics: list[str]

    @classmethod
    def of(cls, version: int | None, grades: list[Row]) -> Self:
        failures = Counter(code for grade in grades for code in grade["failed"])
        passed = sum(g["passed"] for g in grades)
        rubrics = sorted({g["rubric"] for g in grades})
        return cls(version, len(grades), passed, dict(failures.most_common()), rubrics)

    def __str__(self) -> str:
        name = f"Version {self.version}" if self.version else "Before any version"
        return f"{name}: {self.passed} of {self.reviews} calls passed"


def _p_value(now: VersionGrades, before: VersionGrades) -> float:
    """Fisher's exact test, one-sided."""
    calls = now.reviews + before.reviews
    passed = now.passed + before.passed
    ways = (
        math.comb(passed, count) * math.comb(calls - passed, now.reviews - count)
        for count in range(now.passed + 1)
    )
    return sum(ways) / math.comb(calls, now.reviews)


@dataclass(frozen=True)
class Quality:
    live: VersionGrades
    previous: VersionGrades | None
    compared: bool
    rubric_changed: bool
    dropped: bool
    failed_calls: list[Row]

    @property
    def verdict(self) -> str:
        if not self.compared:
            return f"Versions are compared once each has {MIN_GRADED_CALLS} graded calls."
        verdict = "Calls have got worse." if self.dropped else "No drop."
        if self.rubric_changed:
            verdict += " The rubric has changed, which may explain a difference."
        return verdict


def quality(grades: Grades, versions: Versions) -> Quality:
    latest = grades.of_version(versions.live, _LATEST)
    now = VersionGrades.of(versions.live, latest)
    before = None
    if versions.live:
        number = versions.before(versions.live)
        before = VersionGrades.of(number, grades.of_version(number, _LATEST))
    failed = [
        {key: g[key] for key in ("call_id", "graded_at", "failed")}
        for g in latest
        if not g["passed"]
    ]
    if not before or min(now.reviews, before.reviews) < MIN_GRADED_CALLS:
        return Quality(
            now, before, compared=False, rubric_changed=False, dropped=False, failed_calls=failed
        )
    fell_by = round(before.passed / before.reviews - now.passed / now.reviews, 6)
    dropped = fell_by >= _DROP and _p_value(now, before) < _SIGNIFICANCE
    changed = len({*now.rubrics, *before.rubrics}) > 1
    return Quality(
        now, before, compared=True, rubric_changed=changed, dropped=dropped, failed_calls=failed
    )


def agreement(grades: Grades) -> list[Row]:
    """For each criterion, how many verdicts a person has checked, and agreed with."""
    counts: dict[str, Row] = {}
    for grade in grades.corrected(_CORRECTED_CALLS):
        for code in {correction["code"] for correction in grade["corrections"]}:
            if (verdict := grade["verdicts"][code])["passed"] is not None:
                empty = {"code": code, "by": verdict["by"], "checked": 0, "agreed": 0}
                counts.setdefault(code, empty)["checked"] += 1
                counts[code]["agreed"] += verdict["stands"] == verdict["passed"]
    return [counts[code] for code in sorted(counts)]
