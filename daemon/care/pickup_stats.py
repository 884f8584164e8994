"""When a patient picks up, and after which opening they finish the call. No I/O."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from clinicline.daemon.settings.hours import ClinicSettings
from clinicline.daemon.store.queries import Row

# Each from its hour, by the patient's clock.
PARTS = {"morning": 0, "late morning": 11, "early afternoon": 13, "late afternoon": 15}
FINISHED = ("finished", "confirmed", "moved", "cancelled", "asked_staff")
REACHED = (*FINISHED, "unfinished", "transferred", "opted_out")
# The patient was there to hear the opening.
_PICKED_UP = (*REACHED, "hung_up", "not_verified")
_SAYS_NOTHING = ("", "interrupted", "not_placed")


@dataclass(frozen=True)
class Tally:
    name: str
    worked: int
    tries: int

    @property
    def chance(self) -> float:
        """Laplace's rule: what is untried counts as even, so one failure moves on to it."""
        return (self.worked + 1) / (self.tries + 2)


def part_of_day(local: datetime) -> str:
    return [name for name, hour in PARTS.items() if hour <= local.hour][-1]


def _tallies(
    names: Iterable[str], calls: Sequence[Row], name_of: Callable[[Row], str], good: Sequence[str]
) -> list[Tally]:
    """The best first. Among equals, the first named."""
    results = {name: [call["result"] for call in calls if name_of(call) == name] for name in names}
    found = (Tally(name, sum(r in good for r in each), len(each)) for name, each in results.items())
    return sorted(found, key=lambda tally: -tally.chance)


def best_times(calls: Sequence[Row], theirs: ClinicSettings) -> list[Tally]:
    def part(call: Row) -> str:
        return part_of_day(theirs.local_time(datetime.fromisoformat(call["placed_at"])))

    placed = [call for call in calls if call["result"] not in _SAYS_NOTHING]
    return _tallies(PARTS, placed, part, _PICKED_UP)


def best_openings(calls: Sequence[Row], openings: Iterable[str]) -> list[Tally]:
    heard = [
        call for call in calls if call["result"] in _PICKED_UP and call["result"] != "transferred"
    ]
    return _tallies(openings, heard, lambda call: call["opening"], FINISHED)
