"""What the extra recognition pass is told to expect. Triage's own pass is never steered."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from clinicline.models.hypothesis import Steer

if TYPE_CHECKING:
    from clinicline.daemon.settings.snapshot import Snapshot

_MAX_TERMS = 20
_COMMON_DRUGS = ("lisinopril", "metformin", "atorvastatin", "levothyroxine", "amlodipine")
# Left to itself, Whisper runs "five sixteen sixty nine" together as 51669.
_FIXED = {
    "birth_date": Steer(
        "Date of birth: April ninth, nineteen fifty two. Eight twenty five seventy one.",
        numbers_as_words=True,
    ),
    "phone": Steer("The number is four one five, eight six seven.", numbers_as_words=True),
    "digits": Steer("The number is four one five, eight six seven.", numbers_as_words=True),
    "dose": Steer("How do you take it? Half a tablet with lunch, three milligrams."),
    "name": Steer("What is your name? It's Joanna Baxter, B-A-X-T-E-R.", numbers_as_words=True),
}


def steer_for(kind: str, snapshot: "Snapshot", own_drugs: Iterable[str]) -> Steer:
    if steer := _FIXED.get("name" if kind == "last_name" else kind):
        return steer
    drugs = list(own_drugs) or _COMMON_DRUGS
    providers = [provider.name for provider in snapshot.script.schedule.provider.values()]
    own = snapshot.settings.asr.vocabulary
    if kind == "medication":
        return Steer(f"I need a refill of {', '.join([*drugs][:_MAX_TERMS])}.")
    if kind in ("date", "time", "yes_no", "confirm"):
        return Steer(f"Which day, and with whom? {', '.join(providers[:_MAX_TERMS])}. Yes or no?")
    terms = [*own, *providers[:8], *drugs][: _MAX_TERMS + len(own)]
    return Steer(f"A call to book an appointment, or for a refill. {', '.join(terms)}.")
