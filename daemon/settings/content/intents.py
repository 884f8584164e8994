"""intents.toml: a clinic's own examples of what its callers ask for."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from clinicline.config import Section, read_toml, validated
from clinicline.daemon.settings.upgrade.intents import carried_intents
from clinicline.daemon.triage.schema import Name, Texts
from clinicline.models.turn_labels import QUESTIONS, REQUESTS

INTENTS_FILE = "intents.toml"
# Each name that [intent] may have, beside a flow's, with its label. "other" asks for nothing.
LABELS_BY_INTENT = {name: name for name in (*REQUESTS, *QUESTIONS, "goodbye")} | {
    "question": "ask_other",
    "other": "thanks",
}
Examples = Annotated[Texts, Field(max_length=300)]


class IntentSpec(Section):
    keywords: Texts = ()
    examples: Examples = ()


class IntentFile(Section):
    not_names: Texts = ()
    homophones: Texts = ()
    words: dict[str, Texts] = Field(default_factory=dict)
    intent: dict[Name, IntentSpec] = Field(default_factory=dict)


def load_intents(path: Path) -> IntentFile:
    own = carried_intents(read_toml(path))
    return validated(IntentFile, lambda: IntentFile(**own), lambda _: path)
