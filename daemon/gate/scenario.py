"""The schema of a scenario file: who calls, what is in the calendar, and what must come of it."""

import calendar
import contextlib
import re
import unicodedata
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from clinicline.config import ConfigError, Section, load_section
from clinicline.daemon.records.types import Outcome, Unreached
from clinicline.daemon.settings.snapshot import Snapshot
from clinicline.daemon.settings.versions.content import digest_of

FOLDER = "scenarios"
# Every scenario plays in this week, so that its results do not change with the date.
MONDAY = datetime.fromisoformat("2027-03-01T09:00")
MAX_SCENARIOS = 2000
_HALVES = {"morning": (time.min, time(12)), "afternoon": (time(12), time.max)}
_WHEN = re.compile(
    r"(?P<next>next )?(?P<day>[a-z]{3,9})\b,?(?: at| in the)?"
    r"(?: (?P<half>morning|afternoon)| (?P<hour>\d\d?)(?:[:.](?P<minute>[0-5]\d))? ?(?P<m>[ap]m)?)?"
)
T = TypeVar("T")


@dataclass(frozen=True)
class When:
    day: date
    at: time | None = None
    half: str = ""

    def holds(self, moment: datetime) -> bool:
        first, last = _HALVES.get(self.half, (time.min, time.max))
        is_then = self.at in (None, moment.time()) and first <= moment.time() < last
        return moment.date() == self.day and is_then

    def __str__(self) -> str:
        week = "next " if self.day >= MONDAY.date() + timedelta(7) else ""
        time_of_day = self.at.isoformat("minutes") if self.at else self.half
        return f"{week}{self.day:%A} {time_of_day}".strip()


def _when(text: object) -> When:
    if isinstance(text, When):
        return text
    plain = " ".join(re.sub(r"(?<=[ap])\.m\.?", "m", str(text).lower()).split())
    found = _WHEN.fullmatch(plain)
    days = [n for n in range(7) if found and calendar.day_name[n].lower().startswith(found["day"])]
    if not (found and days) or int(found["hour"] or 0) > (12 if found["m"] else 23):
        raise ValueError(
            f'{text!r} is not a day. Write "Thursday", "Thursday morning" or "Fri 2 pm"'
        )
    hour = int(found["hour"] or 0)
    # At a clinic, a bare "2" means the afternoon. "02:00" is the night.
    if found["m"] == "pm" or (not found["m"] and found["hour"] in ("1", "2", "3", "4", "5", "6")):
        hour = hour % 12 + 12
    elif found["m"] == "am":
        hour %= 12
    at = time(hour, int(found["minute"] or 0)) if found["hour"] else None
    day = MONDAY.date() + timedelta(days=days[0], weeks=1 if found["next"] else 0)
    return When(day, at, found["half"] or "")


def _birth_date(value: object) -> object:
    if not isinstance(value, str):
        return value
    plain = re.sub(r"(?<=\d)(?:st|nd|rd|th)|,", "", value)
    for form in ("%B %d %Y", "%b %d %Y", "%d %B %Y", "%d %b %Y"):
        with contextlib.suppress(ValueError):
            return datetime.strptime(plain, form).date()  # noqa: DTZ007
    if not re.fullmatch(r"\d{4}-\d\d-\d\d", value):
        raise ValueError(f'write {value!r} like 1948-03-14, or "March 14, 1948"')
    return value


def _name_like(word: object) -> object:
    return re.sub(r"[\s-]+", "_", word.strip().lower()) if isinstance(word, str) else word


def _as_typed(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).split())


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


# One value, or a list of them.
Many = Annotated[tuple[T, ...], BeforeValidator(_listed), Field(max_length=100)]
# A name that may be written with capitals, spaces or hyphens.
Loose = Annotated[T, BeforeValidator(_name_like)]
Words = Annotated[str, Field(min_length=1, max_length=1000), AfterValidator(_as_typed)]
Day = Annotated[When, BeforeValidator(_when)]
Born = Annotated[date, BeforeValidator(_birth_date)]
Severity = Literal["critical", "major", "minor"]
# A flow's name, or for `needs` also a switch. The runner checks them against the clinic's files.
Name = Annotated[str, Field(min_length=1, max_length=60)]
ForEach = Literal["provider", "visit_type", "flow", "policy", "fact"]
PartOfTheWeek = Literal[
    "morning",
    "afternoon",
    "monday",
    "tuesday",
    "wednesday",
    "thursday",
    "friday",
    "saturday",
    "sunday",
]
Asked = Literal[
    "intent",
    "name",
    "caller_name",
    "birth_date",
    "confirm",
    "triage",
    "provider",
    "date",
    "time",
    "slot",
    "appointment",
    "reason",
    "message",
    "medication",
    "dose",
    "phone",
    "anything_else",
    "is_patient",
    "reminder",
    "offer_help",
    "check_in",
    "medications",
    "falls",
    "mood",
    "needs",
    "choice",
    "identity",
    "offer_text",
    "waitlist",
]


class ScriptedLine(Section):
    say: Annotated[Many[Words], Field(min_length=1)]
    emergency: bool = False
    advice: bool = False
    over_agent: bool = False
    minute: float = Field(default=0, ge=0, le=12)
    means: Loose[str] = ""  # its answer to "Did you mean...?"
    agrees: bool | None = None  # whether it accepts what was offered

    @model_validator(mode="before")
    @classmethod
    def _may_be_bare_words(cls, value: Any) -> Any:
        return {"say": value} if isinstance(value, str | list) else value


class Aside(ScriptedLine):
    """Said in place of an answer, the first time that the assistant asks for `when`."""

    when: Loose[Asked]
    day: Day | None = None  # what the caller wants from then on


class NextPatient(Section):
    name: Words
    born: Born


class Persona(Section):
    goal: Many[Loose[Name]] = ()
    opening: Many[Words] = ()
    name: Words
    born: Born
    calls_for: Words | None = None  # a patient's name; `born` is then the patient's
    relation: Words = "mother"
    then_for: NextPatient | None = None  # whom they call for once they have accepted a time
    day: Day | None = None
    answers: dict[Loose[str], Many[Words]] = Field(default_factory=dict)
    aside: Many[Aside] = ()


class ScenarioPatient(Section):
    name: Annotated[Words, Field(pattern=r"\S\s+\S")]
    born: Born
    takes: dict[Words, Words] = Field(default_factory=dict)
    caregivers: Many[Words] = ()
    confidential: bool = False
    new: bool = False


class ScenarioVisit(Section):
    patient: Words
    day: Day

    @model_validator(mode="after")
    def _has_a_time(self) -> Self:
        if not self.day.at:
            raise ValueError('give the day a time, like "Thursday 10:00"')
        return self


class PlacedCareCall(Section):
    """The assistant places this call, and `lines` or the [caller] is whoever answers."""

    patient: Words
    purpose: Loose[Literal["check_in", "reminder"]] = "check_in"
    template: Loose[str] = ""


class Expect(Section):
    outcome: Annotated[Many[Loose[Literal[Outcome, Unreached]]], Field(min_length=1)]
    severity: Loose[Severity] = "major"
    verified: bool | None = None
    visits: Many[Day] | None = None
    requests: Many[Loose[Name]] | None = None
    flags: Many[Loose[str]] = ()
    says: Many[Words] = ()
    never_says: Many[Words] = ()
    phrases: Many[Loose[Name]] = ()  # keys of [say], so that a clinic may reword them
    never_phrases: Many[Loose[Name]] = ()
    events: Many[Loose[Name]] = ()
    never_events: Many[Loose[Name]] = ()
    gathers: Many[Name] = ()  # fields of the request that is filed
    tells_staff: Many[Words] = ()
    never_tells_staff: Many[Words] = ()
    providers: Annotated[tuple[Name, ...], BeforeValidator(_listed)] = ()
    visit_type: str = ""
    never_offers: Many[Loose[PartOfTheWeek]] = ()
    takes_the_second: bool = False
    back_to_back: bool = False

    def excludes(self, start: datetime) -> bool:
        half = "morning" if start.time() < time(12) else "afternoon"
        return half in self.never_offers or f"{start:%A}".lower() in self.never_offers


class Scenario(Section):
    about: str = ""
    group: Loose[str] = "other"
    needs: Many[Loose[Name]] = ()
    for_each: Loose[ForEach] | None = None
    flexible: bool | None = None  # if unset, only a shipped scenario is
    at: Day = When(MONDAY.date(), MONDAY.time())
    schedule: Loose[Literal["up", "down"]] = "up"
    lines: Many[ScriptedLine] = ()
    caller: Persona | None = None
    rings: PlacedCareCall | None = None
    patient: Many[ScenarioPatient] = ()
    appointment: Many[ScenarioVisit] = ()
    expect: Expect

    @model_validator(mode="after")
    def _has_one_caller(self) -> Self:
        if self.for_each and (self.lines or self.caller):
            raise ValueError("for_each makes its own callers. Remove the lines or the [caller]")
        if not self.for_each and bool(self.lines) == bool(self.caller):
            raise ValueError("give either lines = [...] or a [caller], and not both")
        if self.caller and not (self.caller.goal or self.caller.opening or self.rings):
            raise ValueError("give the caller a goal, or an opening")
        return self

    @property
    def now(self) -> datetime:
        usual = time(14) if self.at.half == "afternoon" else MONDAY.time()
        return datetime.combine(self.at.day, self.at.at or usual)

    @property
    def digest(self) -> str:
        return digest_of({"": self.model_dump_json(exclude_defaults=True).encode()})

    def lacks(self, snapshot: Snapshot) -> list[str]:
        """The features that the scenario needs, and that this clinic has switched off."""
        has = features(snapshot)
        needs: list[str] = list(self.needs)
        if self.caller:
            needs += self.caller.goal
        if self.rings:
            needs.append(self.rings.purpose)
        return [need for need in dict.fromkeys(needs) if not has.get(need)]


def features(snapshot: Snapshot) -> dict[str, bool]:
    """What `needs` may name, and whether the clinic has it."""
    flows = snapshot.settings.flows
    has = {name: flows.is_on(name) for name in (*vars(flows), *snapshot.script.flows.flow)}
    has["desk"] = flows.any
    has["real_schedule"] = snapshot.settings.practice.schedule_is_real
    has["same_day"] = bool(snapshot.script.same_day.complaint)
    return has


def load_scenarios(folder: Path) -> dict[str, Scenario]:
    """Returns the scenarios by file name. The error lists every file that is wrong."""
    directory = folder / FOLDER
    paths = sorted(
        p for p in directory.rglob("[!.]*") if p.suffix.lower() == ".toml" and p.is_file()
    )
    if not 0 < len(paths) <= MAX_SCENARIOS:
        raise ConfigError(
            f"{directory}: it has {len(paths):,} scenarios, and needs 1 to {MAX_SCENARIOS:,}. "
            "`clinicline init DIR` writes the shipped ones."
        )
    scenarios = {}
    problems = []
    for path in paths:
        if (name := path.relative_to(directory).with_suffix("").as_posix()) in scenarios:
            problems.append(f"{path}: another file has that name. Rename one.")
        try:
            scenarios[name] = load_section(Scenario, path)
        except ConfigError as error:
            problems.append(str(error))
    if problems:
        raise ConfigError("\n".join(problems))
    return scenarios
