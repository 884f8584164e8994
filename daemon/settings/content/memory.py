"""memory.toml and trends.toml: what is remembered of a patient, and which trends raise a flag."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from clinicline.config import SHIPPED, Section, load_section
from clinicline.daemon.lang.templates import check_words, matcher_of
from clinicline.daemon.settings.types import Lowercase
from clinicline.daemon.triage.patterns import Matcher
from clinicline.daemon.triage.schema import Name, Text, Texts

FILES = ("memory.toml", "trends.toml")
Table = dict[Annotated[str, Field(pattern=r"^[a-z][a-z_ -]*$", max_length=40)], Texts]


class MemoryFile(Section):
    changes: Texts
    the_past: Texts
    the_present: Texts
    intends: Texts
    is_over: Texts
    hurts: Texts
    not_names: Texts
    common: Texts
    spoken: dict[Name, Text]
    body: Table
    person: Table
    provider: Table
    pharmacy: Table
    topic: Table


class Trend(Section):
    title: Text
    kind: Annotated[Literal["count", "running", "rising"], Lowercase]
    signals: Annotated[Texts, Field(min_length=1)]
    times: int = Field(ge=2, le=50)
    days: int = Field(ge=1, le=1000)
    by: float = Field(default=1, gt=0)
    flag: Annotated[Literal["routine", "today", "urgent"], Lowercase] = "today"
    twice: Texts = ()
    not_new: Texts = ()
    new: Texts = ()

    @model_validator(mode="after")
    def _has_a_title(self) -> Self:
        check_words("title", self.title, {"{times}", "{what}"})
        return self


class TrendFile(Section):
    trend: dict[Name, Trend] = Field(default_factory=dict)


@dataclass(frozen=True)
class MemoryScript:
    source: MemoryFile
    matcher: Matcher[str]  # each cue, and each entity as "kind:name"
    trends: dict[str, Trend]
    trend_cues: Matcher[str]  # like "repeated_falls.twice"


def load_memory_script(content: Path | None, folder: Path | None) -> MemoryScript:
    """No caller hears a trend, so those are the folder's, whichever version is live."""
    own = [(home or SHIPPED) / name for home, name in zip((content, folder), FILES, strict=True)]
    memory, trends = (path if path.exists() else SHIPPED / path.name for path in own)
    source = load_section(MemoryFile, memory)
    rules = load_section(TrendFile, trends).trend
    entities = {
        "body": source.body,
        "person": source.person,
        "provider": source.provider,
        "pharmacy": source.pharmacy,
        "topic": source.topic,
    }
    groups = {
        f"{kind}:{name}": said for kind, table in entities.items() for name, said in table.items()
    }
    groups |= {
        "changes": source.changes,
        "the_past": source.the_past,
        "the_present": source.the_present,
        "intends": source.intends,
        "is_over": source.is_over,
        "hurts": source.hurts,
    }
    matcher = matcher_of(memory, groups)
    cues = {}
    for name, rule in rules.items():
        cues[f"{name}.twice"] = rule.twice
        cues[f"{name}.not_new"] = rule.not_new
        cues[f"{name}.new"] = rule.new
    return MemoryScript(source, matcher, rules, matcher_of(trends, cues))
