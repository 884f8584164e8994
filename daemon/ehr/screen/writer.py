"""Makes one approved entry through the EHR's web pages.

It checks the patient on every page, looks for the entry before it saves, and stops on any doubt.
"""

import contextlib
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from importlib.util import find_spec
from typing import TYPE_CHECKING, Literal

from clinicline.daemon.ehr.screen.errors import ScreenError, SignedOut, Unreachable
from clinicline.daemon.practice.interface import Patient
from clinicline.daemon.settings.content.recipe import Kind, Recipe, RecipeStep, Shown
from clinicline.daemon.settings.ehr import ScreenSettings

if TYPE_CHECKING:
    from clinicline.daemon.ehr.screen.browser import BrowserPage

NOT_INSTALLED = "Playwright is not installed. Install clinicline with its screen extra"
# Many EHRs end a user's session when another begins.
_ONE_AT_A_TIME = threading.Lock()
_LOCK_TIMEOUT_S = 600
_MAX_PASSES = 4
_NOT_YET = "Found no entry with this reference"

ScreenOutcome = Literal["saved", "found", "rehearsed", "stopped", "unreachable"]


@dataclass(frozen=True)
class Writing:
    """The entry to make."""

    kind: Kind
    patient: Patient
    text: str
    reference: str
    approved_by: str
    day: date


@dataclass
class Written:
    """What happened, with the steps, values and screenshot that show it."""

    outcome: ScreenOutcome = "stopped"
    why: str = ""
    may_be_saved: bool = False
    record_id: str = ""
    values: dict[str, str] = field(default_factory=dict)
    steps: list[str] = field(default_factory=list)
    picture: bytes | None = None


def _values(writing: Writing, recipe: Recipe) -> dict[str, str]:
    patient = writing.patient
    return {
        "name": patient.name,
        "first_name": patient.given_name,
        "last_name": patient.family_name,
        "birth_date": patient.birth_date.strftime(recipe.date_format),
        "record_number": patient.record_number or patient.id,
        "text": writing.text.replace("\r\n", "\n").strip(),
        "reference": writing.reference,
        "approved_by": writing.approved_by,
        "date": writing.day.strftime(recipe.date_format),
    }


def _verb(step: RecipeStep) -> str:
    if step.click:
        return "Clicked"
    return "Waited for" if step.wait_for else "Filled"


class _ScreenWriter:
    def __init__(self, page: "BrowserPage", recipe: Recipe, kind: Kind, written: Written) -> None:
        self._page = page
        self._recipe = recipe
        self._entry = recipe.entry[kind]
        self._written = written

    def _do(self, steps: tuple[RecipeStep, ...]) -> None:
        for step in steps:
            self._page.do(step)
            self._written.steps.append(f"{_verb(step)} {step.element}")

    @property
    def _identifiers(self) -> dict[str, Shown]:
        patient = self._recipe.patient
        return {
            "name": patient.name,
            "birth date": patient.birth_date,
            "record number": patient.record_number,
        }

    @property
    def is_at_their_chart(self) -> bool:
        return all(self._page.shows(s.element, s.value) for s in self._identifiers.values())

    def _check_the_patient(self) -> None:
        for label, shown in self._identifiers.items():
            if not self._page.holds(self._page.read(shown.element), shown.value):
                raise ScreenError(f"the {label} on the screen is not this patient's")

    def _read_back(self, when: str) -> None:
        """Every character counts, apart from how a page lays out its spaces."""
        for step in self._entry.fields:
            meant = self._page.text(step.value)
            shown = self._page.read(step.element)
            self._written.values[step.element.name or step.element.label] = shown
            if re.sub(r"\s+", " ", meant).strip() != re.sub(r"\s+", " ", shown):
                raise ScreenError(f"{when}, {step.element} does not hold what was approved")

    def find_existing(self) -> bool:
        """Goes from the home page to the patient's list. True if the entry is on it and right."""
        page = self._page
        entry = self._entry
        page.go_home()
        self._do(self._recipe.patient.steps)
        self._check_the_patient()
        self._written.steps.append("Checked the name, birth date and record number")
        self._do(entry.look)
        page.wait_for(entry.listed)
        page.settle()
        self._check_the_patient()
        if not page.all(entry.existing):
            return False
        self._written.may_be_saved = True
        self._do((RecipeStep(click=entry.existing),))
        self._written.record_id = page.read(entry.record_id)
        self._check_the_patient()
        self._read_back("as it was saved")
        if not self._written.record_id:
            raise ScreenError(f"{entry.record_id} is empty")
        return True

    def rehearse(self) -> None:
        """It types nothing, because some forms save as they go."""
        self._do(self._entry.open)
        self._check_the_patient()
        for step in self._entry.fields:
            self._page.wait_for(step.element)
            label = step.element.name or step.element.label
            self._written.values[label] = self._page.text(step.value)
        self._page.wait_for(self._entry.save)
        self._written.steps.append(
            f"Would fill these in, read them back, and click {self._entry.save}"
        )

    def write(self, before_saving: Callable[[], None]) -> None:
        page = self._page
        entry = self._entry
        self._do(entry.open)
        for step in entry.fields:
            page.wait_for(step.element)
        self._check_the_patient()
        self._do(entry.fields)
        self._read_back("before saving")
        self._check_the_patient()
        page.wait_for(entry.save)
        before_saving()
        self._written.may_be_saved = True
        self._do((RecipeStep(click=entry.save),))
        page.wait_for(entry.record_id)


def _find_or_write(
    writer: _ScreenWriter, written: Written, before_saving: Callable[[], None] | None
) -> ScreenOutcome:
    """A saved entry is read back as it would be after a crash: by finding it afresh."""
    for _ in range(_MAX_PASSES):
        with contextlib.suppress(SignedOut):
            if writer.find_existing():
                return "saved" if _NOT_YET in written.steps else "found"
            # A list may lag, so once Save has been pressed only a person may press it again.
            if written.may_be_saved:
                raise ScreenError("it may have been saved, and is not on the list")
            written.steps.append(_NOT_YET)
            if not before_saving:
                writer.rehearse()
                return "rehearsed"
            writer.write(before_saving)
    raise ScreenError("the session kept ending")


def write(
    writing: Writing,
    recipe: Recipe,
    settings: ScreenSettings,
    before_saving: Callable[[], None] | None,
    *,
    was_tried: bool = False,
) -> Written:
    """With no `before_saving`, it is a dry run. One that `was_tried` is only looked for."""
    if not find_spec("playwright"):
        return Written(why=NOT_INSTALLED)
    from clinicline.daemon.ehr.screen.browser import opened

    written = Written(may_be_saved=was_tried)
    if not _ONE_AT_A_TIME.acquire(timeout=_LOCK_TIMEOUT_S):
        return Written("unreachable", "other entries were being made")
    try:
        with opened(recipe, settings, _values(writing, recipe)) as page:
            writer = _ScreenWriter(page, recipe, writing.kind, written)
            try:
                written.outcome = _find_or_write(writer, written, before_saving)
            finally:
                # Any other page may show other patients.
                written.picture = page.picture() if writer.is_at_their_chart else None
    except ScreenError as error:
        is_untouched = isinstance(error, Unreachable) and written.may_be_saved == was_tried
        written.outcome = "unreachable" if is_untouched else "stopped"
        written.why = str(error)
    finally:
        _ONE_AT_A_TIME.release()
    return written
