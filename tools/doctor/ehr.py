"""Checks of what the clinic's EHR supports. They write nothing to it."""

import shutil
from collections.abc import Iterator
from datetime import date
from importlib.util import find_spec

from clinicline.daemon.ehr.capabilities import Capabilities
from clinicline.daemon.ehr.practice import FhirPractice
from clinicline.daemon.ehr.screen.writer import NOT_INSTALLED
from clinicline.daemon.practice.interface import PracticeError
from clinicline.daemon.settings.snapshot import Snapshot
from clinicline.daemon.store.database import scratch_copy
from clinicline.tools.doctor.check import Check

_LISTS = {
    "MedicationRequest": "medications",
    "AllergyIntolerance": "allergies",
    "Condition": "conditions",
    "RelatedPerson": "caregivers",
}
_ASK = "Ask the EHR's vendor for it, and check ehr.scope."
# Nobody living was born then, so the search tries the login and reads no patient.
_NOBODY = date(1850, 1, 1)


def _visits(practice: FhirPractice, able: Capabilities, snapshot: Snapshot) -> Iterator[Check]:
    name = "ehr visits"
    to_staff = "each request becomes a task for staff"
    if able.obstacle_to_booking == "no_scheduling":
        told = "the next visit can be told, but " if able.searches("Appointment") else ""
        yield Check(name, "warn", f"it has no scheduling: {told}{to_staff}", _ASK)
        return
    if able.obstacle_to_booking:
        lacks = "conditional create" if able.can("Appointment", "create") else "writes"
        yield Check(name, "warn", f"visits can be read, but it has no {lacks}: {to_staff}", _ASK)
    elif not snapshot.settings.practice.schedule_is_real:
        yield Check(name, "warn", f"it can book, but {to_staff}", "Set practice.schedule_is_real.")
    elif not able.changes_visits:
        yield Check(name, "warn", "it can book, but moving and cancelling go to staff", _ASK)
    else:
        yield Check(name, "ok", "visits can be booked, moved and cancelled")
    theirs = {provider for provider, _ in practice.schedules(practice.server.client()).values()}
    ours = snapshot.script.schedule.provider.keys()
    gaps = {"not in schedule.toml": theirs - ours, "with no schedule in the EHR": ours - theirs}
    if unmatched := "; ".join(
        f"{why}: {', '.join(sorted(names))}" for why, names in gaps.items() if names
    ):
        fix = "List each in schedule.toml, with their ehr_id if the names differ."
        yield Check("ehr providers", "warn", f"these cannot be booked. {unmatched}", fix)
    else:
        yield Check("ehr providers", "ok", ", ".join(sorted(theirs)) or "none")


def _filing(able: Capabilities, snapshot: Snapshot) -> Iterator[Check]:
    entries = snapshot.recipe.entry if snapshot.recipe else {}
    for name, entry, kind in (
        ("notes", "note", "DocumentReference"),
        ("refills", "refill", "Task"),
    ):
        if snapshot.settings.ehr.files and able.creates_once(kind):
            yield Check(f"ehr {name}", "ok", f"approved {name} are filed as {kind}")
        elif entry in entries:
            yield Check(f"ehr {name}", "ok", f"approved {name} are entered on the screen")
        else:
            fix = _ASK if snapshot.settings.ehr.files else "Set ehr.files, or a screen.recipe."
            yield Check(f"ehr {name}", "warn", f"approved {name} must be entered by hand", fix)


def fhir(snapshot: Snapshot) -> Iterator[Check]:
    if not (url := snapshot.settings.ehr.base_url):
        return
    practice = FhirPractice(scratch_copy(None), snapshot.script.schedule, snapshot.settings)
    try:
        able = practice.capabilities(practice.server.client())
        if not (able.version.startswith("4.0") and able.can("Patient", "read", "search-type")):
            why = f"it speaks FHIR {able.version[:10]}, and R4 with a search of patients is needed"
            yield Check("ehr", "fail", why, "Set ehr.base_url to its R4 address.")
            return
        practice.patients_born(_NOBODY)
        if url.scheme == "http" and url.host not in ("127.0.0.1", "localhost", "[::1]"):
            yield Check("ehr", "warn", "patient data and the token go unencrypted", "Use https.")
        else:
            yield Check("ehr", "ok", f"FHIR {able.version[:10]}, and patients can be searched")
        if lacks := [what for kind, what in _LISTS.items() if not able.searches(kind)]:
            yield Check("ehr charts", "warn", f"it offers no {', '.join(lacks)}", _ASK)
        else:
            yield Check("ehr charts", "ok", ", ".join(_LISTS.values()))
        yield from _filing(able, snapshot)
        yield from _visits(practice, able, snapshot)
    except PracticeError as error:
        yield Check("ehr", "fail", error.detail, "Check the address and the credentials in [ehr].")


def screen(snapshot: Snapshot) -> Iterator[Check]:
    if not snapshot.recipe:
        return
    if not find_spec("playwright"):
        yield Check("ehr screen", "fail", "Playwright is missing", f"{NOT_INSTALLED}.")
    elif not shutil.which(browser := snapshot.settings.screen.browser):
        yield Check(
            "ehr screen",
            "fail",
            f"{browser} is missing",
            "Install Chromium, or set screen.browser.",
        )
    else:
        yield Check("ehr screen", "ok", f"the recipe enters: {', '.join(snapshot.recipe.entry)}")
