"""Validates a request for an outbound call, whether from the CLI, the console or a listener."""

import difflib
from dataclasses import dataclass
from datetime import date
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, ValidationError

from clinicline.config import Section
from clinicline.daemon.practice.interface import Patient, Practice, PracticeError, find_patient
from clinicline.daemon.records.types import new_id
from clinicline.daemon.settings.content.outbound import OutboundScript, TaskSpec
from clinicline.daemon.settings.outbound import DialError, checked_npi, number_of
from clinicline.daemon.settings.schema import Settings
from clinicline.daemon.settings.types import shaped
from clinicline.daemon.store.dials import Dials
from clinicline.daemon.store.queries import Row

_Words = Annotated[str, Field(max_length=200, pattern=r"^[^\x00-\x1f]*$")]
_HOW_TO_GIVE = {
    "patient_name": "a patient",
    "birth_date": "a patient",
    "member_id": "a member ID",
    "service_date": "a date of service",
    "npi": "an NPI, given with it or as outbound.npi",
}


class Order(Section):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    task: _Words
    to: _Words
    patient: _Words = ""
    office: _Words = ""
    desk: _Words = ""
    staff: _Words = ""
    records: _Words = ""
    member_id: Annotated[str, shaped(r"[A-Za-z\d][A-Za-z\d -]{2,29}", '"AB123456"')] = ""
    service_date: Annotated[date | None, BeforeValidator(lambda day: day or None)] = None
    npi: Annotated[str, AfterValidator(checked_npi)] = ""


def read_order(values: Row) -> Order:
    try:
        return Order(**values)
    except ValidationError as error:
        problems = ((p["loc"][0], p["msg"].removeprefix("Value error, ")) for p in error.errors())
        raise DialError(" ".join(f"{key}: {why}." for key, why in problems)) from None


@dataclass(frozen=True)
class ClearedOrder:
    """An order that may be dialled now, with the facts that its call may give out."""

    task: str
    target: str
    staff: str
    patient: Patient | None
    facts: dict[str, str]


@dataclass(frozen=True)
class Orders:
    dials: Dials
    practice: Practice
    script: OutboundScript
    settings: Settings

    def _task(self, name: str) -> tuple[str, TaskSpec]:
        tasks = self.script.tasks.task
        titles = {task.about.lower(): key for key, task in tasks.items()}
        key = titles.get(name.lower(), name.lower().replace(" ", "_").replace("-", "_"))
        if key not in tasks:
            close = difflib.get_close_matches(key, tasks, n=1)
            hint = f"Did you mean {close[0]}?" if close else f"Use one of: {', '.join(tasks)}."
            raise DialError(f"There is no task {name!r}. {hint}")
        return key, tasks[key]

    def _staff(self, named: str) -> str:
        settings = self.settings
        if named and named not in settings.targets:
            return settings.outbound.target_for(named)
        return named or settings.outbound.staff_target or settings.desk.staff_target

    def _facts(self, order: Order, patient: Patient | None) -> dict[str, str]:
        own = self.settings.outbound.model_dump(include={"npi", "tax_id", "call_back", "fax"})
        asked = order.model_dump(
            mode="json", include={"records", "member_id", "service_date", "npi"}
        )
        theirs = (
            {"patient_name": patient.name, "birth_date": str(patient.birth_date)} if patient else {}
        )
        defaults = {str(name): fact.default for name, fact in self.script.tasks.fact.items()}
        layers = (defaults, own, asked, theirs)
        return {name: value for layer in layers for name, value in layer.items() if value}

    def clear(self, order: Order) -> ClearedOrder:
        """Check an order against the dial plan and the do-not-call list. Raises DialError.

        It runs when a task is queued and again before each attempt, because the lists may change.
        """
        name, task = self._task(order.task)
        target = self.settings.outbound.target_for(order.to)
        staff = self._staff(order.staff)
        sip = self.settings.sip
        if obstacle := sip.obstacle_to(target) or sip.obstacle_to(staff):
            raise DialError(f"{obstacle}.")
        if by := self.dials.number(number_of(order.to))["blocked_by"]:
            raise DialError(f"{order.to} is on the do-not-call list, put there by {by}.")
        try:
            patient = find_patient(self.practice, order.patient) if order.patient else None
        except PracticeError as error:
            raise DialError(str(error)) from None
        if order.patient and not patient:
            raise DialError(f"No patient has the id {order.patient!r}.")
        facts = self._facts(order, patient)
        if lacks := [_HOW_TO_GIVE.get(n, f"outbound.{n}") for n in task.needs if n not in facts]:
            raise DialError(f"The {name} task needs {' and '.join(dict.fromkeys(lacks))}.")
        allowed: dict[str, str] = {
            fact: value for fact, value in facts.items() if fact in task.may_give
        }
        return ClearedOrder(name, target, staff, patient, allowed)

    def row(self, order: Order, by: str) -> Row:
        """The order as a row for `Dials.add`. Raises DialError."""
        cleared = self.clear(order)
        return {
            "id": new_id(),
            "task": cleared.task,
            "to": order.to,
            "number": number_of(order.to),
            "patient_id": cleared.patient.id if cleared.patient else None,
            "inputs": order.model_dump(
                mode="json", exclude={"task", "to", "patient"}, exclude_defaults=True
            ),
            "requested_by": by,
        }


def order_of(dial: Row) -> Order:
    inputs = {key: value for key, value in dial["inputs"].items() if key in Order.model_fields}
    return Order(task=dial["task"], to=dial["to"], patient=dial["patient_id"] or "", **inputs)
