"""flows.toml: the assistant's tasks, the fields that each one asks for, and its phrases."""

from typing import Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from clinicline.config import SHIPPED, Section, read_toml
from clinicline.daemon.lang.templates import check_words, placeholders
from clinicline.daemon.settings.content.intents import LABELS_BY_INTENT, Examples
from clinicline.daemon.triage.schema import Name, Text
from clinicline.models.turn_labels import LABELS

FLOWS_FILE = "flows.toml"
Kind = Literal[
    "text", "yes_no", "digits", "phone", "name", "birth_date", "medication", "date", "appointment"
]
# What the caller may have said before being asked, by its tag in config/lang/en/turns/README.md.
Heard = Literal["", "reason", "item", "late", "insurer", "pharmacy", "supply"]
_MOST_FLOWS = 100
# A stored version may still have these.
_RETIRED_PHRASES = ("closest_passage", "did_that_help", "delivery_noted")
_NEEDS = {"offer": {"date"}, "cancel": {"appointment"}}


class Asked(Section):
    """Anything that the assistant asks for, on a call in either direction."""

    kind: str
    ask: Text
    again: str = ""
    read_back: str = ""


class FieldSpec(Asked):
    kind: Kind
    asking: str = ""
    heard_as: Heard = ""
    optional: bool = False
    verbatim: bool = False


class Flow(Section):
    about: Text
    verify: bool = False
    fields: tuple[Name, ...] = ()
    tries: int = Field(default=3, ge=1, le=10)
    then: Literal["offer", "cancel", "tell", "request", "waitlist"] = "request"
    to: Literal["staff", "nurse"] = "staff"
    queue: Name | Literal[""] = ""
    route: Name | Literal[""] = ""
    filed: str = ""
    reads_out: str = ""
    thing: str = ""
    examples: Examples = ()


def _check_own_flow(name: str, flow: Flow) -> None:
    if name in (*LABELS, *LABELS_BY_INTENT, "dose_check"):
        raise ValueError(f"flow.{name}: that name has another meaning. Choose another")
    if flow.then != "request":
        raise ValueError(f'flow.{name}.then: a flow that you add files a request. Use "request"')
    if not flow.examples:
        raise ValueError(f"flow.{name}.examples: missing. Write a few ways that callers ask for it")


class FlowFile(Section):
    flow: dict[Name, Flow] = Field(max_length=_MOST_FLOWS)
    field: dict[Name, FieldSpec]
    say: dict[Name, Text]

    @field_validator("flow", "field", mode="before")
    @classmethod
    def _as_shipped_unless_set(cls, tables: object, info: ValidationInfo) -> object:
        """Removing a line must not end a flow's identity check, or keep a refill from the nurse."""
        if not isinstance(tables, dict):
            return tables
        shipped = read_toml(SHIPPED / FLOWS_FILE)[str(info.field_name)]
        kept = ("asking", "heard_as", "optional", "verbatim")
        merged = dict(shipped)
        for name, own in tables.items():
            usual = shipped.get(name, {})
            if info.field_name == "field":
                # A clinic may well want no read-back, or no second wording.
                usual = {key: usual[key] for key in kept if key in usual}
            merged[name] = usual | own if isinstance(own, dict) else own
        return merged

    @model_validator(mode="after")
    def _holds_together(self) -> Self:
        shipped = read_toml(SHIPPED / FLOWS_FILE)
        for name in _RETIRED_PHRASES:
            self.say.pop(name, None)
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
            if name not in shipped["flow"]:
                _check_own_flow(name, flow)
        return self

    def _check_flow(self, name: str, flow: Flow) -> None:
        check_words(f"flow.{name}.filed", flow.filed, {"{when}"} if flow.then == "offer" else set())
        if missing := set(flow.fields) - self.field.keys():
            raise ValueError(f"flow.{name}: there is no [field.{min(missing)}]. Add it")
        needs = _NEEDS.get(flow.then, set()) | ({"appointment"} if name == "reschedule" else set())
        if missing := needs - set(flow.fields):
            raise ValueError(f'flow.{name}: it needs the field "{min(missing)}". Add it')
        if not flow.verify and (flow.then != "request" or "appointment" in flow.fields):
            raise ValueError(f"flow.{name}: it reads a patient's record. Set verify = true")
        if flow.then != "tell" and not flow.filed:
            raise ValueError(f"flow.{name}.filed: missing. Write what the caller is told")
