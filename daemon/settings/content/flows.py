"""flows.toml: the assistant's tasks, the fields that each one asks for, and its phrases."""

from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from clinicline.config import SHIPPED, Section, read_toml
from clinicline.daemon.lang.templates import check_words, placeholders
from clinicline.daemon.triage.schema import Name, Text

FLOWS_FILE = "flows.toml"
Kind = Literal[
    "text", "yes_no", "digits", "phone", "name", "birth_date", "medication", "date", "appointment"
]
FlowName = Literal[
    "book", "reschedule", "cancel", "next_visit", "refill", "message", "new_patient", "intake"
]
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
        shipped = read_toml(SHIPPED / FLOWS_FILE)["flow"]
        return {
            name: shipped.get(name, {}) | own if isinstance(own, dict) else own
            for name, own in flows.items()
        }

    @model_validator(mode="after")
    def _holds_together(self) -> Self:
        shipped = read_toml(SHIPPED / FLOWS_FILE)
        if missing := shipped["flow"].keys() - self.flow.keys():
            raise ValueError(
                f"flow.{min(missing)}: missing. Switch a flow off in clinicline.toml instead"
            )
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
        if missing := set(flow.fields) - self.field.keys():
            raise ValueError(f"flow.{name}: there is no [field.{min(missing)}]. Add it")
        needs = _NEEDS.get(flow.then, set()) | ({"appointment"} if name == "reschedule" else set())
        if missing := needs - set(flow.fields):
            raise ValueError(f'flow.{name}: it needs the field "{min(missing)}". Add it')
        if not flow.verify and (flow.then != "request" or "appointment" in flow.fields):
            raise ValueError(f"flow.{name}: it reads a patient's record. Set verify = true")
        if flow.then != "tell" and not flow.filed:
            raise ValueError(f"flow.{name}.filed: missing. Write what the caller is told")
