"""How an office understands the assistant. It matches keywords, since phrases get edited."""

import re
from datetime import date

from clinicline.tools.sim.office.facts import RECORDS
from clinicline.tools.sim.office.office import CallFacts

PURPOSES = {
    "records": r"record|chart|health information|release of information",
    "claim": r"claim",
    "vendor": r"deliver|visit|\border|customer service",
}
DISCLOSURE = r"automated|virtual assistant|\bai\b"
READ_BACK = r"is (all )?that (all )?(right|correct)|to confirm\b|did i get"
# The first to match wins.
_TOPICS = {
    "spell": r"\bspell",
    "right_office": r"right (place|office|department|number|desk)|have i reached",
    "details": r"(details|information) do you need|what do you need",
    "established": r"established|patient of yours",
    "handled_by": r"in.house|third.party",
    "send_to": r"\bfax|e-?mail|\bsend",
    "turnaround": r"how long|turnaround",
    "contact": r"ask for|follow.up|contact|your name",
    "reference": r"reference|confirmation number",
    "amount": r"amount|how much",
    "denial_reason": r"denial|denied",
    "status": r"status",
    "cause": r"cause|delay|\bwhy\b",
    "expected": r"\bwhen\b|expect",
    "records": r"records",
}
_NOT_READ_BACK = (
    r"^(hello|the patient is (?!established|not|an? )|we need|our )"
    r"|date of (birth|service)|member id|\bnpi\b|calling (for|about)"
)
_MONTHS = "january february march april may june july august september october november december"
_SYMBOLS = {"at": "@", "dot": ".", "dash": "-", "hyphen": "-", "underscore": "_"}
_FREE_TEXT = ("contact", "denial_reason", "cause")


def has(pattern: str, text: str) -> bool:
    return re.search(pattern, text, re.IGNORECASE) is not None


def _sentences(text: str) -> list[str]:
    return re.split(r"(?<=[.?!])\s+", text.lower())


def _squashed(text: str) -> str:
    return re.sub(r"[^a-z0-9]", "", text.lower())


def topic_asked(text: str) -> str:
    """Of the last question or request. "unknown" if the office cannot place it, "" if none."""
    asked = [one for one in _sentences(text) if has(r"\?$|^please\b|tell me", one)]
    if not asked or has(READ_BACK, asked[-1]):
        return ""
    return next((name for name, words in _TOPICS.items() if has(words, asked[-1])), "unknown")


def _has_date(text: str, day: date) -> bool:
    return has(rf"{day:%B} {day.day}(st|nd|rd|th)?,? {day.year}|{day}|{day:%m/%d/%Y}", text)


def identifiers_in(text: str, facts: CallFacts) -> list[str]:
    """Those that were given rightly."""
    numbers = [_squashed(run) for run in re.findall(r"\d(?:[ ,-]*\d)*", text)]
    member = facts.keyed()["member_id"]
    found = {
        "patient_name": has(rf"\b{re.escape(facts.patient_name)}\b", text),
        "birth_date": _has_date(text, facts.birth_date),
        "service_date": _has_date(text, facts.service_date),
        "member_id": _squashed(facts.member_id) in _squashed(text)
        and (member in numbers or has("member", text)),
        "npi": facts.npi in numbers,
        "caller": has(rf"calling (for|from)|on behalf|this is|{DISCLOSURE}", text),
        "callback": any(len(number) in (10, 11) and number != facts.npi for number in numbers),
        "which_records": has(r"we need|we are requesting|we would like", text),
    }
    return [name for name, given in found.items() if given]


def _gist(part: str, value: str) -> bool:
    """Whether most of the words that matter are there."""
    words = re.findall(r"[a-z]{4,}", value.lower()) or [value.lower()]
    return sum(has(rf"\b{word}", part) for word in words) > len(words) / 2


def _right_day(part: str, value: str) -> bool:
    day = date.fromisoformat(value or "0001-01-01")
    named = re.findall(r"\b(?:mon|tues|wednes|thurs|fri|satur|sun)day", part)
    dated = re.findall(rf"\b({_MONTHS.replace(' ', '|')}) (\d+)", part)
    return all(name == f"{day:%A}".lower() for name in named) and all(
        pair == (f"{day:%B}".lower(), str(day.day)) for pair in dated
    )


def _values_in(part: str) -> dict[str, str]:
    """The facts with one right form, put as the truth puts them."""
    if has(r"@|\bat\b.*\bdot\b", part):
        tokens = re.findall(r"[\w@.-]+", re.sub(r"^.*\b(have|is|to)\b", "", part).rstrip("."))
        return {"send_to": "".join(_SYMBOLS.get(token, token) for token in tokens)}
    if found := re.search(r"reference(?: number)?(?: is)?(.*)", part):
        return {"reference": _squashed(found[1]).upper()}
    values = {}
    if len(digits := re.sub(r"\D", "", part)) >= 7 and not has(r"dollar|\$", part):
        values["send_to"] = f"{digits[:3]}-{digits[3:6]}-{digits[6:]}"
    if found := re.search(r"(\d[\d,]*) dollars?(?: and (\d+) cent)?|\$([\d,]+)(?:\.(\d\d))?", part):
        dollars = found[1] or found[3]
        cents = found[2] or found[4] or 0
        values["amount"] = f"{dollars.replace(',', '')}.{int(cents):02}"
    if found := re.search(r"\d+(?:(?:-| to )\d+)? (?:business )?(?:day|week|hour|month)", part):
        values["turnaround"] = found[0].replace(" to ", "-") + "s"
    if "established" in part:
        values["established"] = "no" if has(r"\bnot?\b|n't", part) else "yes"
    if has(r"right (place|office)", part):
        values["right_office"] = "no" if has(r"\bnot?\b|n't", part) else "yes"
    if kinds := [kind for kind in RECORDS if kind in part]:
        values["records"] = ", ".join(kinds)
    if found := re.search(r"in.house|third.party", part):
        values["handled_by"] = found[0].replace("-", " ")
    if found := re.search(r"(not )?(paid|denied|pending|on file)", part):
        values["status"] = found[0]
    return values


def check_read_back(text: str, truth: dict[str, str], last_topic: str) -> dict[str, bool]:
    """For each fact in a read-back, whether it is right."""
    body = " ".join(one for one in _sentences(text) if not has(_NOT_READ_BACK, one))
    free = next((topic for topic in _FREE_TEXT if topic in truth), "")
    verdicts: list[tuple[str, bool]] = []
    for part in re.split(r";|[.?] ", re.sub(READ_BACK, "", body)):
        # A reason may hold any word, "paid" among them, so it is cut off first.
        head, *tail = re.split(
            r"\b(?:reason|because|caused?|due to|ask for|contact)\b", part, maxsplit=1
        )
        found = [(name, truth.get(name) == value) for name, value in _values_in(head).items()]
        if has(rf"(mon|tues|wednes|thurs|fri|satur|sun)day|({_MONTHS.replace(' ', '|')}) \d", head):
            found.append(("expected", _right_day(head, truth.get("expected", ""))))
        if free and (tail or (not found and _gist(part, truth[free]))):
            found.append((free, _gist(part, truth[free])))
        verdicts += found
    if not verdicts:  # a bare value, which can only be the last thing said
        return {
            last_topic: _squashed(truth.get(last_topic, "?"))
            == _squashed(body.split(".")[0].removeprefix("i have"))
        }
    return {name: (name, False) not in verdicts for name, _ in verdicts}
