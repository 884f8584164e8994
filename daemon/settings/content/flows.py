"""flows.toml and the files beside it: all that the front desk is told, checked as a whole."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from clinicline.config import SHIPPED, ConfigError, Section, load_section, read_toml
from clinicline.daemon.lang.templates import check_words, placeholders, sentences
from clinicline.daemon.settings.content.care import CARE_FILE, CareScript, load_care_script
from clinicline.daemon.settings.content.pages import Passage, load_pages
from clinicline.daemon.settings.content.schedule import Schedule
from clinicline.daemon.triage.patterns import Matcher, Vocabulary
from clinicline.daemon.triage.schema import Name, Text, Texts

FILES = (
    "flows.toml",
    "intents.toml",
    "drugs.toml",
    "schedule.toml",
    "symptoms.toml",
    CARE_FILE,
)
Kind = Literal[
    "text", "yes_no", "digits", "phone", "name", "birth_date", "medication", "date", "appointment"
]
FlowName = Literal[
    "book", "reschedule", "cancel", "next_visit", "refill", "message", "new_patient", "intake"
]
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
_NEEDS = {"offer": {"date"}, "cancel": {"appointment"}}


class Asked(Section):
    """Anything that the agent asks for, on a call in either direction."""

    kind: str
    ask: Text
    again: str = ""
    read_back: str = ""


class FieldSpec(Asked):
    kind: Kind
    asking: str = ""


class Flow(Section):
    about: Text
    verify: bool = False
    fields: tuple[Name, ...] = ()
    tries: int = Field(default=3, ge=1, le=10)
    then: Literal["offer", "cancel", "tell", "request"]
    to: Literal["staff", "nurse"] = "staff"
    filed: str = ""


class FlowFile(Section):
    flow: dict[FlowName, Flow]
    field: dict[Name, FieldSpec]
    say: dict[Name, Text]

    @field_validator("flow", mode="before")
    @classmethod
    def _as_shipped_unless_set(cls, flows: object) -> object:
        """Removing a line must not end a flow's identity check, or keep a refill from the nurse."""
        if not isinstance(flows, dict):
            return flows
        shipped = read_toml(SHIPPED / FILES[0])["flow"]
        return {
            name: shipped.get(name, {}) | own if isinstance(own, dict) else own
            for name, own in flows.items()
        }

    @model_validator(mode="after")
    def _holds_together(self) -> Self:
        shipped = read_toml(SHIPPED / FILES[0])
        for name in shipped["flow"].keys() - self.flow.keys():
            raise ValueError(f"flow.{name}: missing. Switch a flow off in clinicline.toml instead")
        # A phrase that a later version adds has its shipped words.
        self.say.update(shipped["say"] | self.say)
        for name, text in self.say.items():
            if name not in shipped["say"]:
                raise ValueError(f"say.{name}: unknown phrase. Remove it")
            check_words(f"say.{name}", text, placeholders(shipped["say"][name]))
        for name, spec in self.field.items():
            check_words(f"field.{name}", f"{spec.ask} {spec.again}", set())
            check_words(f"field.{name}.read_back", spec.read_back, {"{value}"})
            if spec.kind in ("date", "appointment") and name != spec.kind:
                raise ValueError(f"field.{name}: only field.{spec.kind} has that kind. Use text")
        for name, flow in self.flow.items():
            self._check_flow(name, flow)
        return self

    def _check_flow(self, name: str, flow: Flow) -> None:
        check_words(f"flow.{name}.filed", flow.filed, {"{when}"} if flow.then == "offer" else set())
        for missing in set(flow.fields) - self.field.keys():
            raise ValueError(f"flow.{name}: there is no [field.{missing}]. Add it")
        needs = _NEEDS.get(flow.then, set()) | ({"appointment"} if name == "reschedule" else set())
        for missing in needs - set(flow.fields):
            raise ValueError(f'flow.{name}: it needs the field "{missing}". Add it')
        if not flow.verify and (flow.then != "request" or "appointment" in flow.fields):
            raise ValueError(f"flow.{name}: it reads a patient's record. Set verify = true")
        if flow.then != "tell" and not flow.filed:
            raise ValueError(f"flow.{name}.filed: missing. Write what the caller is told")


class IntentSpec(Section):
    keywords: Texts = ()
    examples: Annotated[Texts, Field(min_length=1, max_length=300)]


class IntentFile(Section):
    not_names: Texts
    homophones: Texts = Field(
        default_factory=lambda: tuple(read_toml(SHIPPED / FILES[1])["homophones"])
    )
    words: dict[str, Texts] = Field(default_factory=dict)
    cues: dict[Name, Texts]
    intent: Annotated[dict[Intent, IntentSpec], Field(min_length=2)]


class DrugClass(Section):
    name: Text
    called: Texts = ()
    any_excess_is_urgent: bool = False


class Drug(Section):
    brands: Texts = ()
    classes: tuple[Name, ...] = ()


class DrugFile(Section):
    classes: dict[Name, DrugClass] = Field(alias="class")
    drug: dict[Text, Drug]


class Symptom(Section):
    said: Annotated[Texts, Field(min_length=1)]
    unless: Texts = ()
    classes: tuple[Name, ...] = ()
    code: str = ""
    source: str = ""


class SymptomFile(Section):
    symptom: dict[Name, Symptom]


@dataclass(frozen=True)
class Script:
    flows: FlowFile
    intents: IntentFile
    drugs: DrugFile
    symptoms: SymptomFile
    schedule: Schedule
    pages: tuple[Passage, ...]
    cues: Matcher[str]  # each cue, intent keyword and visit type's word
    care: CareScript
    recording_notice: str

    @property
    def digest(self) -> bytes:
        parts = (
            self.flows,
            self.intents,
            self.drugs,
            self.symptoms,
            self.schedule,
            self.care.source,
        )
        text = "".join(part.model_dump_json() for part in parts) + repr(self.pages)
        return hashlib.sha256(text.encode()).digest()

    @property
    def fixed_sentences(self) -> list[str]:
        """Those that can be rendered ahead of time."""
        texts = [*self.flows.say.values(), *(flow.filed for flow in self.flows.flow.values())]
        texts += [text for f in self.flows.field.values() for text in (f.ask, f.again, f.read_back)]
        return [s for text in texts if text for s in sentences(text) if "{" not in s]


def load_script(
    folder: Path | None, with_schedule: Path | None, recording_notice: str = ""
) -> Script:
    """A file that the folder lacks is the shipped one. With no folder, it is the demo clinic's."""
    home = folder or SHIPPED / "demo"
    own = [((name == "schedule.toml" and with_schedule) or home) / name for name in FILES]
    paths = [path if path.exists() else SHIPPED / path.name for path in own]
    intents = load_section(IntentFile, paths[1])
    schedule = load_section(Schedule, paths[3])
    groups = [(paths[1], name, texts) for name, texts in intents.cues.items()]
    groups += [(paths[1], name, spec.keywords) for name, spec in intents.intent.items()]
    groups += [(paths[3], f"visit.{name}", visit.words) for name, visit in schedule.visit.items()]
    parse = Vocabulary(intents.words).parse
    patterns = []
    for path, name, texts in groups:
        try:
            patterns += [(name, pattern) for text in texts for pattern in parse(text)]
        except ValueError as error:
            raise ConfigError(f"{path}: {name}: {error}.") from None
    flows = load_section(FlowFile, paths[0])
    drugs = load_section(DrugFile, paths[2])
    symptoms = load_section(SymptomFile, paths[4])
    uses = [(paths[2], name, drug.classes) for name, drug in drugs.drug.items()]
    uses += [(paths[4], name, each.classes) for name, each in symptoms.symptom.items()]
    for path, name, classes in uses:
        for unknown in set(classes) - drugs.classes.keys():
            raise ConfigError(f"{path}: {name}: {unknown} is not under [class] in drugs.toml.")
    for name, each in symptoms.symptom.items():
        try:
            list(map(Vocabulary({}).parse, (*each.said, *each.unless)))
        except ValueError as error:
            raise ConfigError(f"{paths[4]}: {name}: {error}.") from None
    parts = flows, intents, drugs, symptoms, schedule, load_pages(home), Matcher(patterns)
    return Script(*parts, load_care_script(paths[5]), recording_notice)
