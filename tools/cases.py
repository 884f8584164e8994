"""Files of triage cases, and running a case as a call would."""

import functools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Self

from pydantic import BaseModel, ValidationError, model_validator

from clinicline.daemon.snapshot import Snapshot
from clinicline.daemon.triage.rulebook import Finding

if TYPE_CHECKING:
    from clinicline.daemon.speech.recording import Ear

MAX_ROW_BYTES = 1_000_000


class CaseError(Exception):
    """The message names the file, the line and the cause."""


class Case(BaseModel):
    text: str | None = None
    turns: list[str] | None = None
    audio: Path | None = None
    place: str = ""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if [self.text, self.turns, self.audio].count(None) != 2:
            raise ValueError('a row has exactly one of "text", "turns" and "audio"')
        return self


def read_cases(file: BinaryIO) -> Iterator[Case]:
    lines = iter(functools.partial(file.readline, MAX_ROW_BYTES + 1), b"")
    for number, line in enumerate(lines, 1):
        place = f"{getattr(file, 'name', '<stdin>')}, line {number}"
        if len(line) > MAX_ROW_BYTES:
            raise CaseError(f"{place}: longer than {MAX_ROW_BYTES:,} bytes.")
        try:
            if not (text := line.decode("utf-8-sig").strip()):
                continue
            row = {key.strip().lower(): value for key, value in json.loads(text).items()}
            yield Case.model_validate(row | {"place": place})
        except UnicodeDecodeError:
            raise CaseError(f"{place}: not UTF-8 text. Save it as UTF-8.") from None
        except ValidationError as error:
            problem = error.errors()[0]
            key = "".join(f"{part}: " for part in problem["loc"][:1])
            message = problem["msg"].removeprefix("Value error, ")
            raise CaseError(f"{place}: {key}{message}.") from None
        except (ValueError, AttributeError, RecursionError):
            raise CaseError(
                f'{place}: not a JSON object. Write one a line: {{"text": "..."}}'
            ) from None


class Checker:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    @functools.cached_property
    def _ear(self) -> "Ear":
        from clinicline.daemon.speech.recording import Ear

        return Ear(self._snapshot.settings, self._snapshot.rulebook.source.vocabulary)

    def check(self, case: Case) -> dict[str, object]:
        found = next(filter(None, self._findings(case)), None)
        if not found:
            return {"level": "routine", "rule": None, "evidence": None}
        return {"level": found.rule.level, "rule": found.rule.id, "evidence": found.evidence}

    def _findings(self, case: Case) -> Iterator[Finding | None]:
        assess = self._snapshot.rulebook.assess
        if not case.audio:
            turns = case.turns or [case.text or ""]
            yield from map(assess, turns, ["", *turns])
            return

        from clinicline.tools.recordings import RecordingError, read_recording

        try:
            pcm = read_recording(case.audio)
        except RecordingError as error:
            raise CaseError(f"{case.place}: {error}") from None
        for _, partial in self._ear.partials(pcm, self._ear.new_stream()):
            if partial:
                yield assess(partial.text, partial.before)
