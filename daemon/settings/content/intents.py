"""intents.toml: examples of each request, and the words that signal it."""

from typing import Annotated, Literal

from pydantic import Field

from clinicline.config import SHIPPED, Section, read_toml
from clinicline.daemon.settings.content.flows import FlowName
from clinicline.daemon.triage.schema import Name, Texts

INTENTS_FILE = "intents.toml"
Intent = Literal[
    FlowName,
    "question",
    "clinical",
    "person",
    "professional",
    "critical_result",
    "billing",
    "goodbye",
    "other",
]


class IntentSpec(Section):
    keywords: Texts = ()
    examples: Annotated[Texts, Field(min_length=1, max_length=300)]


class IntentFile(Section):
    not_names: Texts
    homophones: Texts = Field(
        default_factory=lambda: tuple(read_toml(SHIPPED / INTENTS_FILE)["homophones"])
    )
    words: dict[str, Texts] = Field(default_factory=dict)
    cues: dict[Name, Texts]
    intent: Annotated[dict[Intent, IntentSpec], Field(min_length=2)]
