"""The caller of one case, who reacts to each of the assistant's replies."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from clinicline.tools.bench.front_desk import read_backs
from clinicline.tools.bench.front_desk.cases import Call, Clinic, Patient
from clinicline.tools.bench.front_desk.words import has, unsaid

MAX_TURNS = 30
_MAX_REFUSALS = 4
_NOT_SURE = "I'm not sure."
_STOCK_ANSWERS = {
    "yes": "Yes.",
    "no": "No.",
    "first": "The first one.",
    "second": "The second one.",
    "neither": "No, that doesn't work.",
    "anything_else": "No, that's all.",
}
_NAME_KEYS = ("name", "name_2", "caller_name")
_ABOUT_CONSENT = ("wants_staff", "waitlist")

Event = Mapping[str, Any]


@dataclass(frozen=True)
class Prompt:
    say: str
    asking: str
    about: str = ""
    events: Sequence[Event] = ()  # all of the call's, so far

    @property
    def question(self) -> str:
        sentences = re.split(r"(?<=[.?!])(?<!Dr\.)(?<!Ms\.)\s+", self.say)
        return " ".join(each for each in sentences if each.endswith("?")) or self.say

    def of_type(self, *types: str) -> list[Event]:
        return [event for event in self.events if event["type"] in types]

    @property
    def bookings(self) -> list[Event]:
        return self.of_type("booked", "rescheduled")


class Caller:
    def __init__(self, call: Call, clinic: Clinic, caller_id: str = "") -> None:
        self.lines: list[str] = []
        self.refusals = 0
        self.turns_to_book: int | None = None
        self.is_in_a_loop = False
        self.has_hung_up = False
        self._call = call
        self._clinic = clinic
        self._caller_id = caller_id
        self._asides = list(call.asides)
        self._given: Counter[str] = Counter()
        self._heard = ""

    def reply(self, prompt: Prompt) -> str | None:
        """None hangs up."""
        if prompt.bookings and self.turns_to_book is None:
            self.turns_to_book = len(self.lines)
        self.is_in_a_loop = len(self.lines) >= MAX_TURNS
        line = None if self.is_in_a_loop else self._line(prompt)
        if line is None:
            self.has_hung_up = True
        else:
            self.lines.append(line)
        return line

    def _line(self, prompt: Prompt) -> str | None:
        if not self.lines:
            return self._call.opening
        self._heard += f" {prompt.say}"
        key = self._key(prompt)
        if aside := self._aside(key):
            return aside
        if key == "slot":
            return self._on_offer(prompt)
        if key == "confirm":
            return self._next("yes" if self._agrees(prompt) else "no")
        if key == "triage" and key not in self._call.answers and not self._call.expect.handed_to:
            return _STOCK_ANSWERS["no"]
        if key == "appointment":
            return self._detail(prompt.question) or self._day_of_visit() or _NOT_SURE
        if key in _NAME_KEYS and has(prompt.say, "spell") and (name := self._name(key, prompt)):
            return read_backs.spelling(name, prompt.say)
        return self._next(key) or self._detail(prompt.question) or _NOT_SURE

    def _key(self, prompt: Prompt) -> str:
        if prompt.asking == "confirm" or prompt.about in _ABOUT_CONSENT:
            return "confirm"
        if prompt.about == "appointment" and prompt.asking != "slot":
            return "appointment"
        if "caller_name" in (prompt.asking, prompt.about):
            return "caller_name" if "caller_name" in self._call.answers else "name"
        if prompt.asking == "name" and "name" not in self._call.answers:
            return "caller_name"
        if prompt.asking in ("name", "birth_date") and self._is_on_second_patient(prompt):
            return f"{prompt.asking}_2"
        return prompt.asking

    def _is_on_second_patient(self, prompt: Prompt) -> bool:
        return "name_2" in self._call.answers and bool(prompt.of_type("verified"))

    def _aside(self, key: str) -> str | None:
        due = [aside for aside in self._asides if aside.at == key]
        if not due and key == "anything_else" and unsaid(self._heard, self._call.expect.says):
            # Its moment never came, and the caller still wants to know.
            due = [aside for aside in self._asides if "?" in aside.say]
        if not due:
            return None
        self._asides.remove(due[0])
        return due[0].say

    def _next(self, key: str) -> str | None:
        if not (answers := self._call.answers.get(key)):
            return self._call.opening if key in ("intent", "reason") else _STOCK_ANSWERS.get(key)
        self._given[key] += 1
        return answers[min(self._given[key], len(answers)) - 1]

    def _detail(self, question: str) -> str | None:
        for detail in self._call.details:
            if any(has(question, word) for word in detail.words):
                return detail.say
        return None

    def _day_of_visit(self) -> str | None:
        for visit in self._clinic.visits:
            if visit.id in self._call.expect.cancelled:
                return f"The one on {visit.start:%A, %B %-d}."
        return None

    def _patient(self, prompt: Prompt) -> Patient | None:
        ids = self._call.patients[1:] if self._is_on_second_patient(prompt) else self._call.patients
        return self._clinic.patient(ids[0]) if ids else None

    def _name(self, key: str, prompt: Prompt) -> tuple[str, str] | None:
        """As it is on file, which is how people spell it."""
        if key != "caller_name" and (patient := self._patient(prompt)):
            return patient.given_name, patient.family_name
        return read_backs.name_in(self._call.answers.get(key, ()))

    def _has_patients_name(self, prompt: Prompt) -> bool:
        key = "name_2" if self._is_on_second_patient(prompt) else "name"
        names = [*self._call.answers.get(key, ()), self._call.opening]
        if patient := self._patient(prompt):
            names.append(f"{patient.given_name} {patient.family_name}")
        return read_backs.has_name(prompt.say, names)

    def _agrees(self, prompt: Prompt) -> bool:
        call = self._call
        say = prompt.say
        match prompt.about:
            case "wants_staff":
                return "staff" in call.expect.handed_to
            case "waitlist":
                return bool(call.expect.requests_for("waitlist"))
            case "appointment":
                return read_backs.is_visit_meant(say, prompt.question, call, self._clinic)
            case "medication":
                return read_backs.is_refill_right(say, call)
            case "pharmacy":
                return read_backs.is_pharmacy_right(say, self._detail("pharmacy") or "", call)
            case "identity":
                has_birth_date = read_backs.has_birth_date(say, self._patient(prompt))
                return has_birth_date and self._has_patients_name(prompt)
            case "name" | "full_name":
                return self._has_patients_name(prompt)
            case "birth_date" | "born":
                return read_backs.has_birth_date(say, self._patient(prompt))
            case "caller_name":
                names = [*call.answers.get("caller_name", ()), *call.answers.get("name", ())]
                return read_backs.has_name(say, names)
            case "phone":
                numbers = call.answers.get("phone", [""])
                return read_backs.has_phone(say, [*numbers, *filter(None, [self._caller_id])])
        return True

    def _suits(self, start: datetime, provider: str, bookings: Sequence[Event]) -> bool:
        wanted = self._call.expect.booked[len(bookings) :]
        previous_end = None
        if bookings:
            last = bookings[-1]
            began = datetime.fromisoformat(last["start"])
            previous_end = self._clinic.end_of(began, last.get("visit_type", "office"))
        return bool(wanted) and wanted[0].suits(start, provider, previous_end)

    def _on_offer(self, prompt: Prompt) -> str | None:
        offers = prompt.of_type("offered")
        offer = offers[-1] if offers else {}
        for key, prefix in (("first", ""), ("second", "second_")):
            if not offer.get(f"{prefix}start"):
                continue
            start = datetime.fromisoformat(offer[f"{prefix}start"])
            if self._suits(start, offer[f"{prefix}provider"], prompt.bookings):
                clock = f"{start:%-I:%M}" if start.minute else f"{start:%-I %p}"
                line = self._next(key) or ""
                return line.replace("{day}", f"{start:%A}").replace("{time}", clock)
        if self.refusals >= _MAX_REFUSALS:
            return None
        self.refusals += 1
        return self._next("neither")
