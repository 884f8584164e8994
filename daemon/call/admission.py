"""Whether to answer a new call, and whether it is one of ours coming back."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from enum import Enum

from clinicline.daemon.settings.schema import Settings
from clinicline.daemon.telephony.leg import FORWARDING_HEADERS, OWN_CALL_HEADER, Leg


class Arrival(Enum):
    NEW = "new"
    RETURNED = "returned"  # the desk sent it back, so it is not sent there again
    MAYBE_RETURNED = "maybe_returned"  # or the caller rang again; the desk is rung, not referred to


@dataclass(frozen=True)
class Admitted:
    arrival: Arrival
    emergency: str = ""  # the rule of a referred emergency that the PBX has sent back


class Refusal(Enum):
    CAPACITY = "capacity"
    WITH_STAFF = "with_staff"
    DRAINING = "draining"
    LOOP = "loop"


@dataclass(frozen=True)
class Load:
    serving: int  # calls that the assistant has
    with_staff: int
    ringing_for: Collection[str]  # the numbers of the callers for whom staff are being rung


class Admission:
    def __init__(self, settings: Callable[[], Settings], most_legs: int | None = None) -> None:
        self.draining = False
        self._current = settings
        self._most_legs = most_legs
        self._referred: dict[str, tuple[float, str]] = {}

    @property
    def _settings(self) -> Settings:
        return self._current()

    @property
    def capacity(self) -> int:
        """Each caller must leave the engine room to ring a nurse."""
        wanted = self._settings.calls.capacity
        return min(wanted, self._most_legs // 2) if self._most_legs else wanted

    def referred(self, number: str, emergency: str, now: float) -> None:
        """Notes that this caller has just been handed to the PBX, and under which rule if any."""
        self._referred[number] = now, emergency
        self._forget_old(now)

    def _forget_old(self, now: float) -> None:
        since = now - self._settings.desk.loop_window_s
        self._referred = {
            number: last for number, last in self._referred.items() if last[0] > since
        }

    def judge(self, leg: Leg, load: Load, now: float) -> Admitted | Refusal:
        # Answering our own bridge would pass for a person taking the call.
        own_numbers = (*load.ringing_for, self._settings.sip.user) if load.ringing_for else ()
        if (leg.number and leg.number in own_numbers) or OWN_CALL_HEADER in leg.headers:
            return Refusal.LOOP
        if self.draining:
            return Refusal.DRAINING
        admitted = self._recognise(leg, now)
        # An emergency that has come back goes straight to staff, and needs no assistant.
        if load.serving >= self.capacity and not admitted.emergency:
            return Refusal.CAPACITY
        engine_is_full = self._most_legs and load.serving + load.with_staff >= self._most_legs // 2
        if engine_is_full or load.with_staff >= self._settings.calls.with_staff:
            return Refusal.WITH_STAFF
        return admitted

    def _recognise(self, leg: Leg, now: float) -> Admitted:
        self._forget_old(now)
        forwarded = any(name in leg.headers for name in FORWARDING_HEADERS)
        last = self._referred.get(leg.number)
        if last and forwarded:
            # Two withheld numbers may be two people.
            if not leg.number:
                return Admitted(Arrival.MAYBE_RETURNED)
            return Admitted(Arrival.RETURNED, emergency=last[1])
        desk = self._settings.desk.staff_target.partition(":")[2].partition("@")[0]
        from_desk = f":{desk}@" in leg.headers.get("Diversion", "")
        rang_again = leg.number and last and not last[1]
        return Admitted(Arrival.MAYBE_RETURNED if from_desk or rang_again else Arrival.NEW)
