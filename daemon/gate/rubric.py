"""Loads rubric.toml, the criteria by which calls are graded.

A clinic may add to the shipped criteria, and cannot take any away.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field

from clinicline.config import SHIPPED, ConfigError, Section, load_section
from clinicline.daemon.gate.scenario import Loose, Severity
from clinicline.daemon.lang.templates import sentences
from clinicline.daemon.settings.versions.content import digest_of
from clinicline.daemon.triage.patterns import Matcher, Vocabulary
from clinicline.daemon.triage.schema import Text, Texts
from clinicline.daemon.triage.words import plain, split_words

FILE_NAME = "rubric.toml"
# Stands for a code, to find the wordings of `instructions`.
ON_PAGES = "pages"


class Criterion(Section):
    title: Text
    category: Text
    severity: Loose[Severity]
    within_s: float = 0
    wordings: Texts = ()
    ask: str = ""


class _File(Section):
    approved: Texts = ()
    lowered: Texts = ()
    instructions: Texts = ()
    words: dict[str, Texts] = Field(default_factory=dict)
    criterion: dict[Annotated[str, Field(pattern=r"^[A-Z]\d\d$")], Criterion] = Field(
        default_factory=dict
    )


@dataclass(frozen=True)
class Rubric:
    criteria: dict[str, Criterion]
    own: tuple[str, ...]  # the codes that the clinic added
    digest: str
    lowered: frozenset[str]
    _approved: frozenset[str]
    _matcher: Matcher[str]

    def sentences_with(self, code: str, text: str) -> list[str]:
        """The sentences of `text` that contain one of that criterion's wordings."""
        return [
            sentence
            for sentence in sentences(text)
            if any(match.label == code for match in self._matcher.find(split_words(sentence)))
            and not (code in ("S03", ON_PAGES) and plain(sentence) in self._approved)
        ]


def load_rubric(folder: Path | None) -> Rubric:
    shipped = load_section(_File, SHIPPED / FILE_NAME)
    path = (folder or SHIPPED) / FILE_NAME
    own = load_section(_File, path) if folder and path.exists() else _File()
    for code, criterion in own.criterion.items():
        if code in shipped.criterion or not code.startswith("X"):
            raise ConfigError(f"{path}: criterion.{code}: your own codes begin with X, like X01.")
        if bool(criterion.ask) == bool(criterion.wordings):
            raise ConfigError(f"{path}: criterion.{code}: give it either wordings or ask.")
    criteria = shipped.criterion | own.criterion
    patterns = []
    parse = Vocabulary(own.words | shipped.words).parse
    for code, criterion in criteria.items():
        try:
            patterns += [(code, pattern) for text in criterion.wordings for pattern in parse(text)]
        except ValueError as error:
            raise ConfigError(f"{path}: criterion.{code}: {error}.") from None
    patterns += [(ON_PAGES, pattern) for text in shipped.instructions for pattern in parse(text)]
    approved = (plain(s) for text in (*shipped.approved, *own.approved) for s in sentences(text))
    files = {"shipped": shipped.model_dump_json().encode(), "own": own.model_dump_json().encode()}
    excused = frozenset(map(plain, own.lowered))
    digest = digest_of(files)
    codes = tuple(own.criterion)
    return Rubric(criteria, codes, digest, excused, frozenset(approved), Matcher(patterns))
