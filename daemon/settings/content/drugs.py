"""drugs.toml and symptoms.toml: drugs, their classes, and the symptoms that each may cause."""

from typing import Annotated

from pydantic import Field

from clinicline.config import SHIPPED, Section, read_toml
from clinicline.daemon.triage.schema import Name, Text, Texts

DRUGS_FILE = "drugs.toml"
SYMPTOMS_FILE = "symptoms.toml"


class DrugClass(Section):
    name: Text
    called: Texts = ()
    any_excess_is_urgent: bool = False


class Drug(Section):
    brands: Texts = ()
    classes: tuple[Name, ...] = ()


class DrugFile(Section):
    classes: dict[Name, DrugClass] = Field(alias="class")
    drug: dict[Text, Drug]
    # Classes and drugs, by their keys.
    controlled: Texts = Field(
        default_factory=lambda: tuple(read_toml(SHIPPED / DRUGS_FILE)["controlled"])
    )


class Symptom(Section):
    said: Annotated[Texts, Field(min_length=1)]
    unless: Texts = ()
    classes: tuple[Name, ...] = ()
    code: str = ""
    source: str = ""


class SymptomFile(Section):
    symptom: dict[Name, Symptom]
