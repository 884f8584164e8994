"""What a simulated caller makes of the assistant's words: an offer, a choice, a known phrase."""

import functools
import re
from datetime import datetime, time

from clinicline.config import SHIPPED, load_section
from clinicline.daemon.dialogue.nlg import spoken_forms
from clinicline.daemon.gate.scenario import When
from clinicline.daemon.lang.templates import sentences
from clinicline.daemon.settings.content.flows import FLOWS_FILE, FlowFile
from clinicline.daemon.triage.words import plain

_CLOCK = re.compile(r"(\d{1,2})(?::(\d\d))? ([AP])M")
_DAY = re.compile(r"[A-Z][a-z]+ \d\d?(?:st|nd|rd|th)")
_OF_TWO = re.compile(r"(?i)\b(?:first|second|also|either|or(?! no| press))\b")
_PLACEHOLDER = re.compile(r"\{\w+\}")


@functools.cache
def shipped_flows() -> FlowFile:
    return load_section(FlowFile, SHIPPED / FLOWS_FILE)


def has_phrase(text: str, phrase: str) -> bool:
    """Whatever filled the phrase's {names}."""
    parts = filter(None, map(plain, _PLACEHOLDER.split(phrase)))
    return bool(re.search(".*".join(map(re.escape, parts)), plain(text)))


def offers_to_take_details(text: str, flows: FlowFile) -> bool:
    """By its first sentence, since a caller may talk over the rest."""
    return has_phrase(text, sentences(flows.say["details_first"])[0])


def _suits(wanted: When, offer: str, clock: re.Match[str]) -> bool:
    if _DAY.findall(offer[: clock.start()])[-1:] != [spoken_forms.month_and_day(wanted.day)]:
        return False
    hour = int(clock[1]) % 12
    if clock[3] == "P":
        hour += 12
    return wanted.holds(datetime.combine(wanted.day, time(hour, int(clock[2] or 0))))


def times_that_suit(wanted: When, offer: str) -> list[bool]:
    """For each of the one or two times on offer. Any before them is a visit already booked."""
    clocks = list(_CLOCK.finditer(offer))[-2:]
    if len(clocks) == 2 and not _OF_TWO.search(offer, clocks[0].end()):
        del clocks[0]
    return [_suits(wanted, offer, clock) for clock in clocks]


def choices_in(question: str, flows: FlowFile) -> list[str]:
    """What "Did you mean...?" names, in its order: flows, or `person` and the like."""
    abouts = {name: flow.about for name, flow in flows.flow.items()}
    for key, words in flows.say.items():
        if key.startswith("about_"):
            abouts[key.removeprefix("about_")] = words
    places = {
        name: found.start()
        for name, about in abouts.items()
        if (found := re.search(rf"{re.escape(about)}(?=[,.?]| or |$)", question))
    }
    return sorted(places, key=places.__getitem__)
