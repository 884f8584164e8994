"""Counts at what times of day a patient picks up, and after which opening they finish a call."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from clinicline.daemon.settings.hours import ClinicSettings
from clinicline.daemon.store.care_calls import CareResult
from clinicline.daemon.store.queries import Row

# The hour at which each part of the day starts, by the patient's clock.
PARTS_OF_DAY = {"morning": 0, "late morning": 11, "early afternoon": 13, "late afternoon": 15}
# The rest are groups of results.
FINISHED = (
    CareResult.FINISHED,
    CareResult.CONFIRMED,
    CareResult.BOOKED,
    CareResult.DECLINED,
    CareResult.MOVED,
    CareResult.CANCELLED,
    CareResult.ASKED_STAFF,
)
REACHED = (*FINISHED, CareResult.UNFINISHED, CareResult.TRANSFERRED, CareResult.OPTED_OUT)
# The patient was there to hear the opening.
_PICKED_UP = (*REACHED, CareResult.HUNG_UP, CareResult.NOT_VERIFIED)
_UNINFORMATIVE = ("", CareResult.INTERRUPTED, CareResult.NOT_PLACED)


@dataclass(frozen=True)
class Tally:
    name: str
    worked: int
    tries: int

    @property
    def chance(self) -> float:
        """Laplace smoothing: an untried choice scores 0.5, so it is tried after one failure."""
        return (self.worked + 1) / (self.tries + 2)


def part_of_day(local: datetime) -> str:
    return [name for name, hour in PARTS_OF_DAY.items() if hour <= local.hour][-1]


def _tallies(
    names: Iterable[str], calls: Sequence[Row], name_of: Callable[[Row], str], good: Sequence[str]
) -> list[Tally]:
    """A tally for each name, best first. Ties keep the order of `names`."""
    tallies = []
    for name in names:
        results = [call["result"] for call in calls if name_of(call) == name]
        tallies.append(Tally(name, sum(result in good for result in results), len(results)))
    return sorted(tallies, key=lambda tally: -tally.chance)


def best_times(calls: Sequence[Row], theirs: ClinicSettings) -> list[Tally]:
    def part(call: Row) -> str:
        return part_of_day(theirs.local_time(datetime.fromisoformat(call["placed_at"])))

    placed = [call for call in calls if call["result"] not in _UNINFORMATIVE]
    return _tallies(PARTS_OF_DAY, placed, part, _PICKED_UP)


def best_openings(calls: Sequence[Row], openings: Iterable[str]) -> list[Tally]:
    heard = [
        call
        for call in calls
        if call["result"] in _PICKED_UP and call["result"] != CareResult.TRANSFERRED
    ]
    return _tallies(openings, heard, lambda call: call["opening"], FINISHED)
