"""How opening hours are asked about, and how a page states them."""

import re

ASKS_NOW = re.compile(
    r"\b(?:now|currently|at the moment|still open|today|tonight)\b", re.IGNORECASE
)
ASKS_LUNCH = re.compile(r"\blunch", re.IGNORECASE)
ASKS_HOLIDAYS = re.compile(r"\b(?:holidays?|closures|days of the year)\b", re.IGNORECASE)

_PLACE = r"(?:office|clinic|practice|cent(?:er|re)|doors)"
# These keep hours of their own, which the settings do not hold.
_SERVICE = (
    r"(?:lab|laboratory|pharmacy|billing|business office|imaging|x-?ray|radiology|records"
    r"|urgent care|flu|vaccine|travel|anticoagulation|therapy|optical|after[- ]hours)"
)
_OWN_HOURS = r"(?:(?:regular|normal|usual|general|opening|office|clinic|business|practice) )*hours"
_HEADING = re.compile(
    rf"(?:what are )?(?:(?:your|our|the|the {_PLACE}'s) )?"
    rf"(?:{_OWN_HOURS}|opening times)(?: of operation)?"
    rf"|(?:when|what (?:time|days|hours)|how (?:late|early)) (?:are|do|is|does) "
    rf"(?:you|(?:the|your) {_PLACE}) (?:open|close|closed|stay open)\b(?!.*holiday).*"
    rf"|(?:are you|is (?:the|your) {_PLACE}|do you) (?:open|closed?) (?:on |in |for |at |during )?"
    r"(?:the )?(?:weekend|saturday|sunday|evening|late|lunch).*"
    r"|(?:do you (?:have|offer) )?(?:(?:weekend|saturday|evening|extended|or|and) )+hours"
)
_SHARED_HEADING = re.compile(rf"\b{_OWN_HOURS}(?: and| &|,) |(?: and| &|,) (?:your )?{_OWN_HOURS}")
_WHEN = re.compile(
    r"\d ?[ap]\.?m\b|\d:\d\d|\b\d\d? ?(?:[-\u2013]|to|until) ?\d\d?\b|\b(?:noon|lunch|o'clock)"
    r"|\b(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun|week)(?:days?|ends?)?\b(?<!week)"
    r"|\bdays a week\b"
)
_TIMETABLE_ROW = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun|week)[a-z]*\b(?:\W|to|through|and)*)+"
    r"(?:closed|(?:from )?\d[\d\W]*(?:(?:[ap]\.?m|noon|to|and)[\d\W]*)*)\W*"
)


def _is_about_a_service(title: str) -> bool:
    return bool(re.search(rf"\b{_SERVICE}\b", title.lower()))


def is_hours_heading(heading: str, topic: str) -> bool:
    """Under "Laboratory", "What are your hours?" is about the laboratory."""
    words = heading.lower().rstrip("?:. ")
    if _is_about_a_service(words) or (_is_about_a_service(topic) and not re.search(_PLACE, words)):
        return False
    return bool(_HEADING.fullmatch(words))


def states_hours(sentence: str, heading: str, topic: str, clinic_name: str) -> bool:
    """Whether it says when the clinic as a whole is open."""
    titles = f"{topic} {heading}"
    words = sentence.lower()
    subject = rf"(?:(?:the|our) (?:main )?{_PLACE}s?|{re.escape(clinic_name.lower())})"
    if not _is_about_a_service(titles):
        if _SHARED_HEADING.search(heading.lower()) and _WHEN.search(words):
            return not _is_about_a_service(words)
        if _TIMETABLE_ROW.fullmatch(words) and not re.search(r"(?i)\bdr\b|walk-in", titles):
            return True
        subject = rf"(?:{subject}|we)"
    claim = re.search(
        rf"(?<!if )(?<!when )(?<!until )(?<!while )\b{subject}(?:'re|'s| is| are| stays?)? "
        rf"(?:\w+ly |also |now )?(?:opens?|close[sd]?)\b|(?:^|\bour |\bthe ){_OWN_HOURS}(?::| are)",
        words,
    )
    if not claim or (claim[0].startswith("hours") and _is_about_a_service(titles)):
        return False
    # As in "On Fridays we close early".
    start = 0 if words.startswith(("on ", "from ")) else claim.end()
    return bool(_WHEN.search(words, start))
