"""Finds the entities in a sentence, such as drugs, people and body parts, each as "kind:name"."""

import re
from dataclasses import dataclass, field

from clinicline.daemon.dialogue.nlu.formulary import Formulary
from clinicline.daemon.practice.interface import Patient
from clinicline.daemon.settings.content.memory import MemoryScript
from clinicline.daemon.triage.words import Break, Word, split_words

_ROLES = ("person", "provider")
_TITLES = ("dr", "mister", "mr", "mrs", "ms", "st")
_BETWEEN = {
    "is",
    "was",
    "my",
    "our",
    "the",
    "a",
    "new",
    "her",
    "his",
    "name",
    "named",
    "called",
    "that",
    "who",
    "old",
    "doctor",
    "miss",
    "little",
    *_TITLES,
}
_ENDINGS = re.compile(r"(?<=...)(?:ing|ed|ies|es|e|s|y)$")


@dataclass
class EntityReading:
    entities: set[str] = field(default_factory=set)
    roles: set[tuple[str, str]] = field(default_factory=set)  # a name, and who that is
    over: set[str] = field(default_factory=set)  # complaints that are said to have ended
    cues: set[str] = field(default_factory=set)
    terms: list[str] = field(default_factory=list)


def kind_of(entity: str) -> str:
    return entity.partition(":")[0]


def stem(word: str) -> str:
    return re.sub(r"(.)\1$", r"\1", _ENDINGS.sub("", word.partition("'")[0]))


class EntityReader:
    def __init__(self, script: MemoryScript, formulary: Formulary) -> None:
        self.script = script
        self._formulary = formulary
        self._common = frozenset(script.source.common)
        self._not_names = self._common | frozenset(script.source.not_names)

    def _medications(self, text: str, patient: Patient) -> set[str]:
        """Under the list's name where there is no doubt, so that "water pill" meets furosemide."""
        formulary = self._formulary
        found = set()
        for part in re.split(r"[,.?!] | and ", text):
            for name in formulary.named(part):
                listed = formulary.on_list(name, patient.medications)
                generic = next(iter(formulary.named(listed.name)), listed.name) if listed else name
                found.add(f"medication:{generic}")
        return found

    def _is_a_name(self, text: str, words: list[Word], at: int) -> bool:
        word = words[at]
        opens = word.follows is Break.SENTENCE and not (at and words[at - 1].text in _TITLES)
        is_capital = text[word.start].isupper() and word.text.isalpha() and len(word.text) > 2
        # "Tom is my nephew" and "Tom, my nephew" open with a name, as few other sentences do.
        introduces = "my" in (each.text for each in words[at + 1 : at + 3]) and (
            words[at + 1].text == "is" or words[at + 1].follows is Break.CLAUSE
        )
        return is_capital and word.text not in self._not_names and (introduces or not opens)

    def read(self, text: str, patient: Patient) -> EntityReading:
        words = split_words(text)
        reading = EntityReading()
        matches = list(self.script.matcher.find(words))
        reading.cues = {match.label for match in matches if ":" not in match.label}
        reading.entities = {match.label for match in matches} - reading.cues
        reading.entities |= self._medications(text, patient)
        reading.entities |= {f"symptom:{name}" for name in self._formulary.symptoms(text)}
        reading.terms = [stem(word.text) for word in words if word.text not in self._common]
        roles = [match for match in matches if kind_of(match.label) in _ROLES]
        on_file = {contact.given_name.lower() for contact in patient.contacts}
        for at, word in enumerate(words):
            is_taken = (
                any(role.start <= at < role.end for role in roles)
                or word.text in self._formulary.names
            )
            if is_taken or not (word.text in on_file or self._is_a_name(text, words, at)):
                continue
            name = f"name:{stem(word.text)}"
            reading.entities.add(name)
            for role in roles:
                between = words[role.end : at] if role.end <= at else words[at + 1 : role.start]
                if len(between) <= 4 and all(each.text in _BETWEEN for each in between):
                    reading.roles.add((name, role.label))
        return reading

    def read_whole(self, text: str, patient: Patient) -> EntityReading:
        """Also finds ended complaints, by clause, since "Fine, but my knee aches" ends none."""
        reading = self.read(text, patient)
        if "is_over" not in reading.cues:
            return reading
        goes_on: set[str] = set()
        for clause in re.split(r"[.?!,] | but | except ", text):
            part = self.read(clause, patient)
            complaints = {each for each in part.entities if kind_of(each) in ("body", "symptom")}
            if "is_over" in part.cues:
                reading.over |= complaints
            else:
                goes_on |= complaints
        reading.over -= goes_on
        return reading

    def on_file(self, patient: Patient) -> set[tuple[str, str]]:
        """Each contact's name with their role, from the patient's record."""
        return {
            (f"name:{stem(contact.given_name.lower())}", match.label)
            for contact in patient.contacts
            for match in self.script.matcher.find(split_words(contact.relation))
            if kind_of(match.label) in _ROLES
        }
