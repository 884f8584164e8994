"""Formats the facts that a call gives out: as words for a person, or as DTMF digits for an IVR."""

import re
from datetime import date

from clinicline.daemon.dialogue.nlg import spoken_forms

DATES = ("birth_date", "service_date")
_SPELT = ("member_id", "npi", "tax_id")
_GROUP = 4


def spelt(code: str) -> str:
    """In groups, as someone who writes it down would want it."""
    characters = re.sub(r"[\W_]", "", code).upper()
    return ", ".join(
        " ".join(characters[at : at + _GROUP]) for at in range(0, len(characters), _GROUP)
    )


def spoken(name: str, value: str) -> str:
    if name in DATES:
        return spoken_forms.spoken(date.fromisoformat(value))
    return spelt(value) if name in _SPELT else value


def keyed(name: str, value: str, short_year: bool) -> str:
    if name in DATES:
        return date.fromisoformat(value).strftime("%m%d%y" if short_year else "%m%d%Y")
    return re.sub(r"\D", "", value)
