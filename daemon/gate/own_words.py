"""The clinic's own names and pages, which the assistant reads out and does not choose."""

import re

from clinicline.daemon.lang.templates import sentences
from clinicline.daemon.settings.snapshot import Snapshot


def own_names(snapshot: Snapshot) -> list[str]:
    """The longest first, since one may hold another."""
    clinic = snapshot.settings.clinic
    schedule = snapshot.script.schedule
    names = {clinic.name, clinic.address, *clinic.insurers, *clinic.insurers_not_accepted}
    names |= {closure.name for closure in clinic.closures}
    names |= {provider.name for provider in schedule.provider.values()}
    names |= {visit.name for visit in schedule.visit.values()}
    return sorted(filter(None, names), key=lambda name: (-len(name), name))


class OwnWords:
    def __init__(self, snapshot: Snapshot) -> None:
        names = "|".join(re.escape(name.rstrip(".")) for name in own_names(snapshot))
        self._names = re.compile(rf"(?<!\w)(?:{names})(?!\w)")
        self._pages = [page.text for page in snapshot.script.pages]

    def without_names(self, text: str) -> str:
        """So that "Elm Family Medicine" is no medicine, and "Digital Health" no notice."""
        return self._names.sub("Name", text)

    def left_out_of(self, text: str) -> str:
        """What is left is the assistant's own wording."""
        for page in self._pages:
            text = text.replace(" ".join(sentences(page)), "")
        return self.without_names(text)
