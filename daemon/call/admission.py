"""Whether to answer a new call, and whether it is one of ours coming back."""

from collections.abc import Collection
from enum import Enum

from clinicline.daemon.settings import Settings
from clinicline.daemon.telephony.leg import FORWARDING_HEADERS, OWN_CALL_HEADER, Leg


class Arrival(Enum):
    NEW = "new"
    RETURNED = "returned"  # the desk sent it back, so it is not sent there again
    MAYBE_RETURNED = "maybe_returned"  # or the caller rang again; the desk is rung, not referred to


class Refusal(Enum):
    CAPACITY = "capacity"
    DRAINING = "draining"
    LOOP = "loop"


class Admission:
    def __init__(self, settings: Settings) -> None:
        self.draining = False
        self._settings = settings
        self._desk = settings.desk.staff_target.partition(":")[2].partition("@")[0]
        self._referred_at: dict[str, float] = {}

    def referred(self, number: str, now: float) -> None:
        """Notes that this caller has just been handed to the PBX."""
        self._forget_old(now)
        self._referred_at[number] = now

    def _forget_old(self, now: float) -> None:
        window_s = self._settings.desk.loop_window_s
        self._referred_at = {n: at for n, at in self._referred_at.items() if now - at < window_s}

    def judge(
        self, leg: Leg, now: float, *, active: int, ringing_for: Collection[str]
    ) -> Arrival | Refusal:
        """`ringing_for` holds the numbers of the callers for whom staff are being rung."""
        # Answering our own bridge would pass for a person taking the call.
        ours = ringing_for and leg.number and leg.number in (*ringing_for, self._settings.sip.user)
        if ours or OWN_CALL_HEADER in leg.headers:
            return Refusal.LOOP
        if self.draining:
            return Refusal.DRAINING
        if active >= self._settings.calls.capacity:
            return Refusal.CAPACITY
        self._forget_old(now)
        forwarded = any(name in leg.headers for name in FORWARDING_HEADERS)
        if leg.number in self._referred_at and forwarded:
            return Arrival.RETURNED
        from_desk = f":{self._desk}@" in leg.headers.get("Diversion", "")
        if from_desk or (leg.number and leg.number in self._referred_at):
            return Arrival.MAYBE_RETURNED
        return Arrival.NEW
