"""Generates an office from a seed: its phone tree, holds, staff and facts."""

import re
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal, get_args

from clinicline.tools.sim.office.facts import OfficeTask, draw_truth
from clinicline.tools.sim.office.staff import StaffGenerator, StaffMember
from clinicline.tools.sim.office.tree import IvrMenu, build_tree, with_right_key_moved
from clinicline.tools.sim.office.wordings import SeededChoices

# What keeps a call from going the usual way. With "in_band", keys are heard only as tones.
Complication = Literal[
    "",
    "busy",
    "out_of_service",
    "fax",
    "rings_out",
    "closed",
    "voicemail",
    "refuses",
    "wrong_office",
    "in_band",
]
# Music is lowered under an announcement, or stops for it, or there is none.
HoldStyle = Literal["ducked", "stopped", "silent"]

TASKS: tuple[OfficeTask, ...] = get_args(OfficeTask)
TREELESS: tuple[Complication, ...] = ("busy", "out_of_service", "fax", "rings_out", "closed")
_HOLD_STYLES: tuple[HoldStyle, ...] = ("ducked", "ducked", "stopped", "stopped", "silent")


@dataclass(frozen=True)
class CallFacts:
    """What the far end expects to be told."""

    patient_name: str
    birth_date: date
    member_id: str
    npi: str
    service_date: date

    def keyed(self) -> dict[str, str]:
        return {
            "birth_date": f"{self.birth_date:%m%d%Y}",
            "member_id": re.sub(r"\D", "", self.member_id),
            "npi": self.npi,
            "service_date": f"{self.service_date:%m%d%Y}",
        }


@dataclass(frozen=True)
class Hold:
    seconds: float
    style: HoldStyle
    track: int
    offset_s: float
    announcements: tuple[str, ...]
    first_s: float
    every_s: float
    pause_s: float


@dataclass(frozen=True)
class KeyedEntry:
    """A number to be keyed."""

    field: str
    prompt: str
    pound: bool
    read_back: bool


@dataclass(frozen=True)
class SimulatedOffice:
    seed: int
    task: OfficeTask
    complication: Complication
    name: str
    hours: str
    truth: dict[str, str]
    expected: str  # "complete", or else the complication
    voice: int  # of the recordings
    lines: dict[str, str]  # the recordings that are in no menu
    preamble: tuple[str, ...]
    tree: IvrMenu
    entries: tuple[KeyedEntry, ...]
    people: tuple[StaffMember, ...]  # on the right path, in the order met
    hold: Hold
    transfer_hold: Hold
    look_hold: Hold
    rings: int
    gap_s: float
    keys_interrupt: bool

    def script(self) -> list[tuple[int, str]]:
        """Every voice and line that a call can come to."""
        if self.complication in TREELESS:
            return [
                (self.voice, line) for name, line in self.lines.items() if name == self.complication
            ]
        lines = [*self.lines.values(), *self.preamble, *(entry.prompt for entry in self.entries)]
        lines += [*self.hold.announcements, *self.transfer_hold.announcements]
        if any(entry.read_back for entry in self.entries):
            lines += "0123456789"
        people = list(self.people)
        for menu in self.tree.walk():
            lines += [menu.question, *menu.prompts(), *(option.info for option in menu.options)]
            people += [option.person for option in menu.options if option.person]
        script = [(self.voice, line) for line in lines if line]
        return script + [(one.voice, line) for one in people for line in one.lines.values()]


def _hold(
    draw: SeededChoices, task: OfficeTask, name: str, shortest: float, longest: float
) -> Hold:
    kinds = draw.sample(["hold.recorded", "hold.plain", f"{task}.advert"], 3)
    return Hold(
        seconds=draw.uniform(shortest, longest),
        style=draw.choice(_HOLD_STYLES),
        track=draw.randrange(1000),
        offset_s=draw.uniform(0, 300),
        announcements=tuple(draw.line(kind, office=name) for kind in kinds),
        first_s=draw.uniform(2, 6),
        every_s=draw.uniform(20, 40),
        pause_s=draw.uniform(0.3, 1.2),
    )


def _entries(draw: SeededChoices) -> tuple[KeyedEntry, ...]:
    entries = []
    pound = draw.chance(0.8)
    for field in ["npi", "member_id", *draw.choice([[], [], [], ["service_date"], ["birth_date"]])]:
        prompt = draw.line(f"entry.{field}") + (draw.line("entry.pound") if pound else ".")
        entries.append(KeyedEntry(field, prompt, pound, field == "member_id" and draw.chance(0.3)))
    return tuple(entries)


def _people(
    staff: StaffGenerator, complication: Complication, voice: int
) -> tuple[StaffMember, ...]:
    if complication == "refuses" or complication == "wrong_office":
        return (staff.bystander(complication, voice + 2),)
    route = staff.draw.choices(["direct", "reception", "hand_over"], [4, 1, 1])[0]
    desk_worker = staff.desk_worker(voice + 2, looks=route == "direct" and staff.draw.chance(0.3))
    if route == "reception":
        return staff.bystander("reception", voice + 1), desk_worker
    if route == "hand_over":
        topic = staff.draw.choice(list(staff.truth)[1:3])
        return staff.desk_worker(voice + 1, transfers_at=topic), desk_worker
    return (desk_worker,)


def generate(
    seed: int,
    task: OfficeTask,
    today: date,
    *,
    complication: Complication = "",
    hold_s: float | None = None,
) -> SimulatedOffice:
    draw = SeededChoices(seed)
    draw.seed(f"{task} {seed}")  # or one seed's three offices would be alike
    place = draw.line("values.place")
    hours = draw.line("values.hours")
    voice = draw.randrange(1000)
    name = draw.line(f"{task}.name", place=place)
    staff = StaffGenerator(draw, task, name, draw_truth(draw, task, place, today), today)
    shares = {"welcome": 1, "emergency": {"records": 0.7, "vendor": 0.3}.get(task, 0)}
    shares |= {"hours": 0.12, "recorded": 0.2, "changed": 0.3, "spanish": 0.25}
    parts = [part for part, share in shares.items() if draw.chance(share)]
    preamble = tuple(draw.line(f"preamble.{part}", office=name, hours=hours) for part in parts)
    operator = staff.bystander("reception", voice + 1) if draw.chance(0.4) else None
    tree = build_tree(staff, voice + 1, operator, "spanish" in parts)
    entries = _entries(draw) if task == "claim" else ()
    names = ["invalid", "goodbye", "connecting"]
    if tree.question:
        names.append("misheard")
    if entries:
        names += ["entered", "confirm", "mismatch"]
    if complication in ("closed", "voicemail", "out_of_service"):
        names.append(complication)
    hold = _hold(draw, task, name, 10, 25)
    expected = "complete" if complication in ("", "in_band") else complication
    truth = {"complete": staff.truth, "wrong_office": {"right_office": "no"}}.get(expected, {})
    return SimulatedOffice(
        seed=seed,
        task=task,
        complication=complication,
        name=name,
        hours=hours,
        truth=truth,
        expected=expected,
        voice=voice,
        preamble=preamble,
        tree=tree,
        entries=entries,
        hold=hold if hold_s is None else replace(hold, seconds=hold_s),
        transfer_hold=_hold(draw, task, name, 6, 12),
        look_hold=replace(_hold(draw, task, name, 6, 12), announcements=()),
        rings=draw.choice([1, 1, 2]),
        gap_s=draw.uniform(0.3, 0.7),
        keys_interrupt=draw.chance(0.8),
        people=_people(staff, complication, voice),
        lines={one: draw.line(f"system.{one}", office=name, hours=hours) for one in names},
    )


def with_option_moved(office: SimulatedOffice) -> SimulatedOffice:
    """The same office, after one option on the right path has moved to another key."""
    level = office.seed % len(office.tree.walk())
    return replace(office, tree=with_right_key_moved(office.tree, level))
