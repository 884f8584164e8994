"""Makes one approved entry on the EHR's screen, once, for the right patient, or stops."""

import contextlib
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from importlib.util import find_spec
from typing import TYPE_CHECKING

from clinicline.daemon.ehr.screen.errors import ScreenError, SignedOut, Unreachable
from clinicline.daemon.practice.interface import Patient
from clinicline.daemon.settings.content.recipe import Kind, Recipe, RecipeStep, Shown
from clinicline.daemon.settings.ehr import ScreenSettings

if TYPE_CHECKING:
    from clinicline.daemon.ehr.screen.browser import BrowserPage

NOT_INSTALLED = "Playwright is not installed. Install clinicline with its screen extra"
# Many EHRs end a user's session when another begins.
_ONE_AT_A_TIME = threading.Lock()
_WAITS_ITS_TURN_S = 600
_PASSES = 4
_IDENTIFIERS = ("name", "birth_date", "record_number")
_NOT_YET = "Found no entry with this reference"


@dataclass(frozen=True)
class Writing:
    kind: Kind
    patient: Patient
    text: str
    reference: str
    approved_by: str
    day: date


@dataclass
class Written:
    outcome: str = "stopped"  # or saved, found, rehearsed or unreachable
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


class _ScreenWriter:
    def __init__(self, window: "BrowserPage", recipe: Recipe, kind: Kind, written: Written) -> None:
        self._window = window
        self._recipe = recipe
        self._entry = recipe.entry[kind]
        self._written = written

    def _do(self, steps: tuple[RecipeStep, ...]) -> None:
        for step in steps:
            self._window.do(step)
            verb = "Clicked" if step.click else "Waited for" if step.wait_for else "Filled"
            self._written.steps.append(f"{verb} {step.element}")

    @property
    def _identifiers(self) -> dict[str, Shown]:
        return {key: getattr(self._recipe.patient, key) for key in _IDENTIFIERS}

    @property
    def is_at_their_chart(self) -> bool:
        return all(self._window.shows(s.element, s.value) for s in self._identifiers.values())

    def _check_the_patient(self) -> None:
        for key, shown in self._identifiers.items():
            if not self._window.holds(self._window.read(shown.element), shown.value):
                raise ScreenError(
                    f"the {key.replace('_', ' ')} on the screen is not this patient's"
                )

    def _read_back(self, when: str) -> None:
        """Every character counts, apart from how a page lays out its spaces."""
        for step in self._entry.fields:
            meant = self._window.text(step.value)
            shown = self._window.read(step.element)
            self._written.values[step.element.name or step.element.label] = shown
            if re.sub(r"\s+", " ", meant).strip() != re.sub(r"\s+", " ", shown):
                raise ScreenError(f"{when}, {step.element} does not hold what was approved")

    def look(self) -> bool:
        """From the start, as far as the patient's list. True if the entry is on it, and right."""
        window = self._window
        entry = self._entry
        window.go_home()
        self._do(self._recipe.patient.steps)
        self._check_the_patient()
        self._written.steps.append("Checked the name, birth date and record number")
        self._do(entry.look)
        window.wait_for(entry.listed)
        window.settle()
        self._check_the_patient()
        if not window.all(entry.existing):
            return False
        self._written.may_be_saved = True
        self._do((RecipeStep(click=entry.existing),))
        self._written.record_id = window.read(entry.record_id)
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
            self._window.wait_for(step.element)
            self._written.values[step.element.name or step.element.label] = self._window.text(
                step.value
            )
        self._window.wait_for(self._entry.save)
        self._written.steps.append(
            f"Would fill these in, read them back, and click {self._entry.save}"
        )

    def write(self, before_saving: Callable[[], None]) -> None:
        window = self._window
        entry = self._entry
        self._do(entry.open)
        for step in entry.fields:
            window.wait_for(step.element)
        self._check_the_patient()
        self._do(entry.fields)
        self._read_back("before saving")
        self._check_the_patient()
        window.wait_for(entry.save)
        before_saving()
        self._written.may_be_saved = True
        self._do((RecipeStep(click=entry.save),))
        window.wait_for(entry.record_id)


def _work(scribe: _ScreenWriter, written: Written, before_saving: Callable[[], None] | None) -> str:
    """A saved entry is read back as it would be after a crash: by finding it afresh."""
    for _ in range(_PASSES):
        with contextlib.suppress(SignedOut):
            if scribe.look():
                return "saved" if _NOT_YET in written.steps else "found"
            # A list may lag, so once Save has been pressed only a person may press it again.
            if written.may_be_saved:
                raise ScreenError("it may have been saved, and is not on the list")
            written.steps.append(_NOT_YET)
            if not before_saving:
                scribe.rehearse()
                return "rehearsed"
            scribe.write(before_saving)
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
    if not _ONE_AT_A_TIME.acquire(timeout=_WAITS_ITS_TURN_S):
        return Written("unreachable", "other entries were being made")
    try:
        with opened(recipe, settings, _values(writing, recipe)) as window:
            scribe = _ScreenWriter(window, recipe, writing.kind, written)
            try:
                written.outcome = _work(scribe, written, before_saving)
            finally:
                # Any other page may show other patients.
                written.picture = window.picture() if scribe.is_at_their_chart else None
    except ScreenError as stop:
        is_untouched = isinstance(stop, Unreachable) and written.may_be_saved == was_tried
        written.outcome = "unreachable" if is_untouched else "stopped"
        written.why = str(stop)
    finally:
        _ONE_AT_A_TIME.release()
    return written
