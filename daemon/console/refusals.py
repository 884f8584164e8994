"""Explains to staff the calls that the line process has refused, and what to do about them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime

_WHERE_THEY_WENT = (
    "The assistant heard nothing that they said, and no call-back is queued. "
    "The phone system should have passed them to staff: check its queue, voicemail and missed "
    "calls, and ring back anyone who was not answered."
)
# By reason: why, and what to do.
_WORDS = {
    "capacity": (
        "the assistant was busy with as many calls as it can take",
        f"{_WHERE_THEY_WENT} If this is frequent, ask your administrator about calls.capacity.",
    ),
    "with_staff": (
        "too many calls were already with staff or waiting for them",
        f"{_WHERE_THEY_WENT} Answer the calls that are waiting, and end any left on hold.",
    ),
    "draining": ("Clinicline was stopping or restarting", _WHERE_THEY_WENT),
    "loop": (
        "it looked like the assistant's own call to staff coming back",
        (
            "Either a staff phone forwards to the assistant, and so did not ring, or a caller rang "
            "again while staff were being rung for them. Check the call-backs in the queue and the "
            "phone system's missed calls, and tell your administrator."
        ),
    ),
}
_OTHER = ("the line could not take another", _WHERE_THEY_WENT)


@dataclass(frozen=True)
class Refusals:
    reason: str
    count: int
    latest_at: str
    happened: str
    advice: str


def since(refused: Iterable[Mapping[str, str]], start: datetime) -> list[Refusals]:
    """Groups the refusals since `start` by reason, with the latest first."""
    times: dict[str, list[str]] = {}
    for each in refused:
        if datetime.fromisoformat(each["at"]) >= start:
            times.setdefault(each["reason"], []).append(each["at"])
    found = []
    for reason, moments in times.items():
        why, advice = _WORDS.get(reason, _OTHER)
        calls = "1 call was" if len(moments) == 1 else f"{len(moments)} calls were"
        happened = f"{calls} refused, because {why}."
        found.append(Refusals(reason, len(moments), max(moments), happened, advice))
    return sorted(found, key=lambda each: each.latest_at, reverse=True)
