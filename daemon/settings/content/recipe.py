"""A recipe file: how a person would make an entry on the EHR's screen."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, HttpUrl, model_validator

from clinicline.config import Section, load_section
from clinicline.daemon.lang.templates import placeholders
from clinicline.daemon.settings.types import Lowercase, shaped

Kind = Literal["note", "codes", "plan"]
_OF_THE_PATIENT = {"{name}", "{first_name}", "{last_name}", "{birth_date}", "{record_number}"}
_OF_THE_ENTRY = {*_OF_THE_PATIENT, "{reference}", "{approved_by}", "{date}"}
Role = Literal[
    "alert",
    "alertdialog",
    "article",
    "banner",
    "button",
    "cell",
    "checkbox",
    "combobox",
    "definition",
    "dialog",
    "form",
    "group",
    "heading",
    "link",
    "list",
    "listitem",
    "main",
    "menuitem",
    "navigation",
    "option",
    "radio",
    "region",
    "row",
    "searchbox",
    "status",
    "tab",
    "table",
    "tabpanel",
    "textbox",
    "treeitem",
]


class Element(Section):
    """By its role and its name, or by its label. Never by its place or its style."""

    role: Annotated[Role | None, Lowercase] = None
    name: str = ""
    has: str = ""  # whole words within it
    label: str = ""
    within: "Element | None" = None

    @model_validator(mode="after")
    def _is_found_one_way(self) -> Self:
        if bool(self.role) == bool(self.label) or (self.label and self.name):
            raise ValueError(
                'write it like { role = "button", name = "Save" } or { label = "Note" }'
            )
        return self

    @property
    def words(self) -> str:
        return f"{self.name} {self.has} {self.label} {self.within.words if self.within else ''}"

    def __str__(self) -> str:
        what = f'{self.role or "field"} "{self.name or self.label}"'.removesuffix(' ""')
        if self.has:
            what += f' with "{self.has}"'
        if self.within:
            what += f" in {self.within}"
        return f"the {what}"


class RecipeStep(Section):
    click: Element | None = None
    fill: Element | None = None
    choose: Element | None = None
    wait_for: Element | None = None
    value: str = ""

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if sum(map(bool, (self.click, self.fill, self.choose, self.wait_for))) != 1:
            raise ValueError("a step has one of click, fill, choose and wait_for")
        if bool(self.value) != bool(self.fill or self.choose):
            raise ValueError("fill and choose need a value, and the others take none")
        return self

    @property
    def element(self) -> Element:
        return next(filter(None, (self.click, self.fill, self.choose, self.wait_for)))

    @property
    def words(self) -> str:
        return f"{self.element.words} {self.value}"


Steps = Annotated[tuple[RecipeStep, ...], Field(max_length=40)]


class SignIn(Section):
    shown_by: Element
    steps: Steps
    done: Element


class Shown(Section):
    element: Element
    value: str


class PatientSearch(Section):
    steps: Steps
    name: Shown
    birth_date: Shown
    record_number: Shown


class RecipeEntry(Section):
    look: Steps
    listed: Element
    existing: Element
    open: Steps
    fields: Annotated[Steps, Field(min_length=1)]
    save: Element
    record_id: Element

    @model_validator(mode="after")
    def _can_be_found_again(self) -> Self:
        if any(not step.value for step in self.fields):
            raise ValueError("fields has only fill and choose steps")
        if "{reference}" not in self.existing.words or not any(
            "{reference}" in s.value for s in self.fields
        ):
            raise ValueError(
                "put {reference} in a field and in `existing`, so that nothing is written twice"
            )
        if not any("{text}" in step.value for step in self.fields):
            raise ValueError("put {text} in a field")
        return self


def _check(place: str, words: list[str], allowed: set[str]) -> None:
    for unknown in sorted(placeholders(" ".join(words)) - allowed):
        raise ValueError(
            f"{place}: {unknown} stands for nothing here. Use {', '.join(sorted(allowed))}"
        )


class Recipe(Section):
    url: HttpUrl
    date_format: Annotated[
        str,
        Field(min_length=1),
        shaped(r"(?=.*%Y)(?=.*%-?d)(?=.*%-?[mbB])(?:%-?[YmdbB]|[ ,./-])+", '"%m/%d/%Y"'),
    ] = "%m/%d/%Y"
    stop_on: tuple[Element, ...] = (Element(role="alert"),)
    sign_in: SignIn
    patient: PatientSearch
    entry: Annotated[dict[Kind, RecipeEntry], Field(min_length=1)]

    @model_validator(mode="after")
    def _uses_only_what_it_has(self) -> Self:
        patient = self.patient
        sign_in = self.sign_in
        _check("sign_in", [step.value for step in sign_in.steps], {"{user}", "{password}"})
        fixed = (sign_in.shown_by, sign_in.done, *(s.element for s in sign_in.steps), *self.stop_on)
        _check("sign_in and stop_on", [element.words for element in fixed], set())
        _check("patient", [step.words for step in patient.steps], _OF_THE_PATIENT)
        needs = {
            "name": {"{name}"}
            if "{name}" in patient.name.value
            else {"{first_name}", "{last_name}"}
        }
        identifiers = {
            "name": patient.name,
            "birth_date": patient.birth_date,
            "record_number": patient.record_number,
        }
        for key, shown in identifiers.items():
            _check(f"patient.{key}", [shown.value, shown.element.words], _OF_THE_PATIENT)
            if missing := needs.get(key, {f"{{{key}}}"}) - placeholders(shown.value):
                raise ValueError(f"patient.{key}.value: it must have {min(missing)}")
        for kind, entry in self.entry.items():
            parts: tuple[RecipeStep | Element, ...] = (
                *entry.look,
                *entry.open,
                entry.listed,
                entry.existing,
                entry.save,
                entry.record_id,
            )
            _check(f"entry.{kind}", [part.words for part in parts], _OF_THE_ENTRY)
            _check(
                f"entry.{kind}.fields",
                [step.words for step in entry.fields],
                {*_OF_THE_ENTRY, "{text}"},
            )
        return self


def load_recipe(path: Path) -> Recipe:
    return load_section(Recipe, path)
