"""Lays a patient's timeline out as rows of marks on a time axis, for plots.html to draw.

Positions are percentages of the axis's width.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta

from dateutil.rrule import MONTHLY, WEEKLY, rrule

from clinicline.daemon.listeners.check_in import DENIED, MOOD, MOODS
from clinicline.daemon.memory.trends import missed_on
from clinicline.daemon.settings.hours import ClinicSettings
from clinicline.daemon.store.queries import Row

_LONGEST = timedelta(365)
_SHORTEST = timedelta(28)
_MARGIN = timedelta(3)
_MOST_WEEKS = 9
_MOST_SYMPTOMS = 8


def plots(entries: Sequence[Row], clinic: ClinicSettings) -> Row | None:
    """Covers at most the year up to the newest entry. None if there are no entries."""
    if not entries:
        return None
    when = {e["id"]: clinic.local_time(datetime.fromisoformat(e["time"])) for e in entries}
    end = max(when.values()) + _MARGIN
    start = min(max(min(when.values()) - 2 * _MARGIN, end - _LONGEST), end - _SHORTEST)

    def place(moment: datetime) -> float:
        return round(100 * (moment - start) / (end - start), 2)

    def mark(entry: Row, **more: object) -> Row:
        moment = when[entry["id"]]
        return {"x": place(moment), "day": f"{moment:%b} {moment.day}", "id": entry["id"], **more}

    calls: dict[str, list[Row]] = defaultdict(list)
    symptoms: dict[str, list[Row]] = defaultdict(list)
    for entry in (entry for entry in entries if when[entry["id"]] >= start):
        calls[entry["call_id"]].append(entry)
        if entry["signal"] in ("symptom", "pain"):
            name = entry["value"].replace("_", " ")
            if entry["signal"] == "pain":
                name += " pain"
            symptoms[name].append(mark(entry))
    doses = []
    falls = []
    moods = []
    for told in calls.values():
        by_signal = {e["signal"] if e["signal"] != DENIED else f"no {e['value']}": e for e in told}
        if (days := missed_on(told)) is not None:
            doses.append(mark(by_signal.get("missed_doses") or by_signal["adherence"], days=days))
        if fall := by_signal.get("fall") or by_signal.get("no fall"):
            falls.append(mark(fall, fell=fall["signal"] == "fall"))
        if mood := by_signal.get(MOOD) or by_signal.get("low_mood"):
            moods.append(
                mark(mood, level=MOODS.index(mood["value"]) if mood["value"] in MOODS else 2)
            )
    is_short = end - start <= timedelta(weeks=_MOST_WEEKS)
    ticks = (
        rrule(WEEKLY, start, until=end, byweekday=0)
        if is_short
        else rrule(MONTHLY, start, until=end, bymonthday=1)
    )
    return {
        "ticks": [
            {"x": place(at), "label": f"{at:%b} {at.day}"} for at in ticks if 3 < place(at) < 97
        ],
        "doses": doses,
        "symptoms": sorted(symptoms.items(), key=lambda each: -each[1][-1]["x"])[:_MOST_SYMPTOMS],
        "falls": falls,
        "moods": moods,
    }
