"""Generates an office's staff. Their words are chosen ahead, so they can be synthesised ahead."""

from dataclasses import dataclass, field
from datetime import date
from typing import Literal

from clinicline.tools.sim.office.facts import OfficeTask, said, spelled, wording_of
from clinicline.tools.sim.office.wordings import SeededChoices

_EVERYONE = ("hello", "here", "gone", "bye", "pardon", "will_wait")
_AT_THE_DESK = ("go_ahead", "thanks", "yes", "unknown", "not_found", "no_matter", "already")
_ONLY_IF_ASKED = ("right_office", "established", "records", "status", "expected")
_EXTRA_ASKS = {
    "records": ("caller", "callback", "which_records"),
    "claim": ("caller", "callback", "npi"),
    "vendor": ("caller", "callback"),
}

# "desk" has the answers, and "other" works in another department.
StaffRole = Literal["desk", "reception", "other", "refuses", "wrong_office"]


@dataclass(frozen=True)
class StaffMember:
    role: StaffRole
    voice: int
    lines: dict[str, str]
    asks: tuple[str, ...] = ()  # "a+b" asks for two things at once
    volunteers: dict[str, str] = field(default_factory=dict)  # after this fact, that one
    transfers_at: str = ""  # the question that is somebody else's job


@dataclass(frozen=True)
class StaffGenerator:
    draw: SeededChoices
    task: OfficeTask
    office: str
    truth: dict[str, str]
    today: date

    def _lines(self, greeting: str, desk: str, *names: str) -> dict[str, str]:
        values = {"office": self.office, "desk": desk, "name": self.draw.line("values.first_name")}
        lines = {name: self.draw.line(f"person.{name}", **values) for name in (*_EVERYONE, *names)}
        return lines | {"greeting": self.draw.line(f"greeting.{greeting}", **values)}

    def bystander(self, role: StaffRole, voice: int, desk: str = "") -> StaffMember:
        """Somebody who has none of the answers."""
        greeting = "desk" if desk else "reception"
        names = [role, "transfer"] if role == "other" else [role]
        return StaffMember(role, voice, self._lines(greeting, desk, *names))

    def _asks(self) -> tuple[str, ...]:
        draw = self.draw
        asks = draw.choice([["patient_name", "birth_date"], ["patient_name+birth_date"]])
        if self.task == "claim":
            asks = ["member_id", *draw.choice([asks, ["birth_date"]]), "service_date"]
        if draw.chance(0.35):
            extra = draw.choice(_EXTRA_ASKS[self.task])
            asks.insert(0 if extra in ("caller", "npi") else len(asks), extra)
        return tuple(asks)

    def _fact_lines(self, topic: str, value: str) -> dict[str, str]:
        draw = self.draw
        wording = wording_of(topic, value)
        letters = spelled(topic, value)
        words = said(draw, topic, value, self.today)
        answer = draw.line(f"answer.{wording}", value=words)
        if topic != "right_office" and draw.chance(0.25):
            answer = f"{draw.line('person.filler')} {answer}"
        again = draw.line(f"again.{wording}", value=letters if wording == "email" else words)
        lines = {f"answer {topic}": answer, f"fix {topic}": f"{draw.line('person.no')} {again}"}
        if letters:
            lines[f"spell {topic}"] = draw.line("person.spell", value=letters)
        return lines

    def desk_worker(
        self, voice: int, *, looks: bool = False, transfers_at: str = ""
    ) -> StaffMember:
        """Somebody who has the answers. One who `looks` puts the call on hold to find them."""
        draw = self.draw
        asks = self._asks()
        topics = list(self.truth)
        extras = []
        if transfers_at:
            extras.append("hand_over")
        if looks:
            extras += ["look", "back"]
        lines = self._lines("desk", draw.line(f"{self.task}.desk_name"), *_AT_THE_DESK, *extras)
        for ask in dict.fromkeys([*asks, *"+".join(asks).split("+")]):
            lines[f"ask {ask}"] = draw.line(f"ask.{ask}")
        for topic, value in self.truth.items():
            lines |= self._fact_lines(topic, value)
        spare = [topic for topic in topics if topic not in _ONLY_IF_ASKED]
        count = 0 if transfers_at else min(len(spare), draw.choice([0, 0, 0, 1, 1, 2]))
        volunteers = {}
        for topic in draw.sample(spare, count):
            volunteers[draw.choice(topics[1 : topics.index(topic)])] = topic
        for topic in volunteers.values():
            words = said(draw, topic, self.truth[topic], self.today)
            wording = wording_of(topic, self.truth[topic])
            lines[f"aside {topic}"] = draw.line(f"aside.{wording}", value=words)
        return StaffMember("desk", voice, lines, asks, volunteers, transfers_at)
