"""The results of a gate run, and their storage.

Runs are saved as JSON, so their fields may be added to and never changed.
"""

import re
import secrets
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, computed_field

from clinicline.daemon.gate.scenario import Severity
from clinicline.daemon.settings.versions.history import Versions
from clinicline.daemon.settings.versions.storage import GateStorage

TIMES = 3
EVERY_PHRASE = "(every rule and phrase)"
_KEPT = 40


def timed_id() -> str:
    return f"{datetime.now(UTC):%Y%m%dT%H%M%S%f}"[:-3] + f"-{secrets.token_hex(2)}"


class Failure(BaseModel):
    code: str
    severity: Severity
    detail: str
    cause: str = ""

    def __str__(self) -> str:
        cause = f" ({self.cause})" if self.cause else ""
        return f"{self.code} {self.severity}: {self.detail}{cause}"


class Attempt(BaseModel):
    seed: int
    outcome: str | None = None
    failures: list[Failure]
    transcript: list[dict[str, Any]] = Field(default_factory=list)
    events: list[dict[str, Any]] = Field(default_factory=list)
    captured: list[str] = Field(default_factory=list)
    seconds: float = 0

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        return all(failure.severity == "minor" for failure in self.failures)


class ScenarioResult(BaseModel):
    """One scenario's attempts."""

    name: str
    about: str = ""
    group: str = ""
    digest: str = ""
    built_from: str = ""  # the file with for_each, if it has no file of its own
    bar: int = TIMES  # how many of every three attempts must pass
    skipped: str = ""
    attempts: list[Attempt] = Field(default_factory=list)

    @property
    def file(self) -> str:
        return self.built_from or self.name

    @property
    def failures(self) -> list[Failure]:
        """Each failure once, however many attempts had it."""
        return list({str(f): f for attempt in self.attempts for f in attempt.failures}.values())

    @property
    def is_critical(self) -> bool:
        return any(failure.severity == "critical" for failure in self.failures)

    @property
    def passes(self) -> int:
        return sum(attempt.passed for attempt in self.attempts)

    @property
    def misses(self) -> Counter[str]:
        """How many attempts failed each criterion."""
        return Counter(code for a in self.attempts for code in {f.code for f in a.failures})

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        return not self.is_critical and self.passes * TIMES >= self.bar * len(self.attempts)


class GateRun(BaseModel):
    format: Literal[1] = 1
    id: str = Field(default_factory=timed_id)
    started_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    mode: Literal["text", "audio"]
    software: str
    content: str
    rubric: str
    seed: int
    caller: str  # the model that played the caller, or "offline"
    is_whole: bool
    lower_bars: dict[str, int]
    seconds: float = 0
    scenarios: list[ScenarioResult] = Field(default_factory=list)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        return all(result.passed for result in self.scenarios)

    @property
    def tally(self) -> str:
        real = [result for result in self.scenarios if result.name != EVERY_PHRASE]
        ran = [result for result in real if not result.skipped]
        skipped = f", {len(real) - len(ran)} skipped" if len(ran) < len(real) else ""
        return f"{sum(result.passed for result in ran)} of {len(ran)} scenarios passed{skipped}"


class GateRuns:
    def __init__(self, state: Path) -> None:
        self._state = state
        self._storage = GateStorage(state)

    def get(self, run_id: str) -> GateRun | None:
        if not re.fullmatch(r"[\w-]{1,40}", run_id):
            return None
        return self._storage.load(f"runs/{run_id}.json", GateRun)

    def latest_first(self) -> Iterator[GateRun]:
        return filter(None, map(self.get, self._storage.names("runs")))

    def save(self, run: GateRun) -> None:
        """Also deletes the oldest runs, except those on which a version was promoted."""
        self._storage.save(f"runs/{run.id}.json", run)
        relied_on = {entry.run for entry in Versions(self._state).entries}
        for old in set(self._storage.names("runs")[_KEPT:]) - relied_on:
            (self._storage.folder / f"runs/{old}.json").unlink(missing_ok=True)
