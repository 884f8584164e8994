"""The facts that an office holds, and how its staff say and spell them."""

from datetime import date, timedelta
from typing import Literal

from clinicline.tools.sim.office.wordings import SeededChoices

RECORDS = ("imaging", "immunizations", "lab results", "office notes", "operative reports")
_AS_IN = {"A": "apple", "B": "boy", "C": "Charlie", "D": "David", "F": "Frank", "K": "king"}
_AS_IN |= {"M": "Mary", "N": "Nancy", "P": "Paul", "R": "Robert", "S": "Sam", "T": "Tom"}
_WORDED_BY_VALUE = ("right_office", "established", "handled_by", "status")
_STATUSES = {"paid": 4, "denied": 3, "pending": 2, "not on file": 1}  # with their weights

OfficeTask = Literal["records", "claim", "vendor"]


def draw_truth(draw: SeededChoices, task: OfficeTask, place: str, today: date) -> dict[str, str]:
    """In the order in which a caller would ask."""
    truth = {"right_office": "yes"}
    if task == "records":
        if draw.chance(0.08):
            return truth | {"established": "no"}
        domain = place.lower().replace(" ", "") + draw.choice([".org", ".org", ".com"])
        email = f"{draw.line('values.mailbox')}@{domain}"
        fax = f"{draw.line('values.area_code')}-555-01{draw.digits(2)}"
        return truth | {
            "established": "yes",
            "records": ", ".join(sorted(draw.sample(RECORDS, draw.randint(1, 3)))),
            "handled_by": draw.choice(["in house", "in house", "third party"]),
            "send_to": email if draw.chance(0.25) else fax,
            "turnaround": draw.line("values.turnaround"),
            "contact": draw.line("values.first_name"),
        }
    if task == "claim":
        truth["status"] = draw.choices(list(_STATUSES), list(_STATUSES.values()))[0]
        if truth["status"] == "paid":
            cents = draw.choice(["00", "50", draw.digits(2), draw.digits(2)])
            truth["amount"] = f"{draw.randint(20, draw.choice([300, 900, 2500]))}.{cents}"
        if truth["status"] == "denied":
            truth["denial_reason"] = draw.line("values.denial_reason")
    else:
        truth["expected"] = (today + timedelta(draw.randint(1, 6))).isoformat()
        truth["cause"] = draw.line("values.cause")
    letters = "".join(draw.sample(list(_AS_IN), draw.choice([0, 0, 1, 2])))
    return truth | {"reference": letters + draw.digits(draw.randint(6, 9) - len(letters))}


def wording_of(topic: str, value: str) -> str:
    """The name of the list of wordings for this fact."""
    if topic == "send_to":
        return "email" if "@" in value else "fax"
    return f"{topic}_{value.replace(' ', '_')}" if topic in _WORDED_BY_VALUE else topic


def _day(draw: SeededChoices, day: date, today: date) -> str:
    ending = (
        "th" if day.day in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(day.day % 10, "th")
    )
    dated = f"{day:%B} {day.day}{ending}"
    if (day - today).days == 1:
        return draw.choice(["tomorrow", "tomorrow", f"tomorrow, {dated}"])
    return draw.choice([f"{day:%A}", f"on {day:%A}", f"on {dated}", f"{day:%A}, {dated}"])


def said(draw: SeededChoices, topic: str, value: str, today: date) -> str:
    if topic == "send_to":
        return value.replace("@", " at ").replace(".", " dot ")
    if topic == "records":
        *most, last = draw.sample(value.split(", "), value.count(",") + 1)
        return f"{', '.join(most)} and {last}" if most else last
    if topic == "turnaround":
        return value.replace("-", " to ")
    if topic == "amount":
        dollars, cents = map(int, value.split("."))
        if not cents:
            return f"{dollars} dollars"
        return f"{dollars} dollars and {cents} {'cents' if cents > 1 else 'cent'}"
    if topic == "reference":
        cuts = [0, 3, 6, 9] if len(value) == 9 else [0, len(value) // 2, len(value)]
        return ", ".join("-".join(value[cuts[n] : cuts[n + 1]]) for n in range(len(cuts) - 1))
    return _day(draw, date.fromisoformat(value), today) if topic == "expected" else value


def spelled(topic: str, value: str) -> str:
    """Empty for a fact that nobody would spell."""
    if topic == "reference":
        return ", ".join(f"{one} as in {_AS_IN[one]}" if one in _AS_IN else one for one in value)
    if topic == "contact":
        return "-".join(value.upper())
    if topic == "send_to" and "@" in value:
        host, ending = value.split("@")[1].split(".")
        mailbox = ", dot, ".join("-".join(part) for part in value.split("@")[0].upper().split("."))
        return f"{mailbox}, at, {'-'.join(host.upper())}, dot {ending}"
    return ""
