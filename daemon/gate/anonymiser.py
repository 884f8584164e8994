"""Replaces the names, birth dates, numbers and addresses in a caller's words with stand-ins.

It can miss a detail, so a person must still read the result.
"""

import calendar
import functools
import re
from collections.abc import Iterable
from datetime import date

from clinicline.config import SHIPPED
from clinicline.daemon.dialogue.nlg import spoken_forms
from clinicline.daemon.dialogue.nlu.understanding import Understanding
from clinicline.daemon.dialogue.nlu.utterance import Utterance
from clinicline.daemon.lang.en import birth_dates, names, normalise
from clinicline.daemon.practice.interface import Patient
from clinicline.daemon.store.queries import Row
from clinicline.daemon.triage.numbers import VALUES

PATIENT = ("Jordan", "Avery")
CAREGIVER = ("Casey", "Avery")
STRANGER = ("Robin", "Ellery")
_STAND_IN = re.compile(rf"(?i)\b(?:{'|'.join((*PATIENT, *CAREGIVER, *STRANGER))})\b")
_PHONE = "202 555 0142"
_WORD = re.compile(r"[^\W\d_]+(?:[-'’](?!s\b)[^\W\d_]+)*")
_SPELT = re.compile(r"(?i)(?<![\w'’])(?:[a-z](?: as in \w+)?\b[-., ]+){2,}[a-z]\b(?!['’])")
_EMAIL = re.compile(
    r"(?i)\S{1,64}@\S+|[\w.]{1,64}(?: dot \w+)* at \w+(?: dot |\.)(?:com|net|org|edu)\b"
)
# A recogniser writes a spoken number as words.
_NUMERAL = rf"(?:\d\w*|(?:{'|'.join(VALUES)}|oh|hundred|thousand)\b)"
_NUMERALS = rf"{_NUMERAL}(?:[ ,-]+{_NUMERAL}){{0,6}}"
_STREET = re.compile(
    rf"(?i)\b{_NUMERALS},? (?:\w+ ){{1,3}}"
    r"(?:street|st|avenue|ave|road|rd|lane|drive|court|way|blvd|place)\b"
)
_NUMBER = re.compile(r"\(?\b[a-zA-Z]{0,3}\d(?:[-., ()]{0,3}\d){4,}\w*")
_UNIT = re.compile(rf"(?i)\b(apartment|apt|unit|suite|box|room|lot)\.? (?:number |#)?{_NUMERALS}")
_OF_BIRTH = re.compile(r"(?i)\b(?:born|birth|dob\b)|\d/\d\d?/\d\d")
_MONTH = re.compile(rf"\b{birth_dates.MONTH}\b")
_INTRODUCES = re.compile(
    r"(?i)\b(?:this is|name is|name['’]s|it['’]s|i['’]m|named|called|tell|ask|mr|mrs|ms|miss"
    r"|husband|wife|son|daughter|mother|father|sister|brother|friend|neighbou?r)\b[.,]?(?: \S+)?$"
)
_ACRONYM_LETTERS = 4
_CAPITALISED = "i i'm i'd i'll i've am pm ok okay dr mr mrs ms medicare medicaid spanish english"
_ORDINARY = {*map(str.lower, (*calendar.day_name, *calendar.month_name)), *_CAPITALISED.split()}


@functools.cache
def _everyday_words() -> frozenset[str]:
    """The words that the classifier's examples write without a capital."""
    text = " ".join(path.read_text("utf-8") for path in (SHIPPED / "examples").glob("*.jsonl"))
    return frozenset(word for word in _WORD.findall(text) if word.islower())


def _names_in(value: object) -> Iterable[str]:
    """Every name that the assistant took down, wherever it is in the call's state."""
    if isinstance(value, list):
        for each in value:
            yield from _names_in(each)
    elif isinstance(value, dict):
        for key, held in value.items():
            if key in ("name", "caller_name", "full_name") and isinstance(held, dict):
                yield from _WORD.findall(str(held.get("value")))
            else:
                yield from _names_in(held)


class Anonymiser:
    """For one call. The same person gets the same stand-in throughout."""

    def __init__(
        self, call: Row, patient: Patient | None, language: Understanding, today: date
    ) -> None:
        self._language = language
        self._today = today
        self._patient = patient
        self._names: dict[str, str] = {}
        if patient:
            self._note(patient.family_name, PATIENT[1])
            self._note(" ".join(patient.given_names), PATIENT[0])
            for contact in patient.contacts:
                self._note(contact.family_name, CAREGIVER[1])
                self._note(contact.given_name, CAREGIVER[0])
        self._learn(tuple(_names_in(call["state"])))
        self._asked = ""
        # An age matters to the rules about children, and to little else.
        year = patient.birth_date.year if patient else 1955
        self.born = date(year if today.year - year <= 18 else year - year % 10, 6, 15)

    def _note(self, words: str, stand_in: str) -> None:
        for word in _WORD.findall(normalise.plain(words)):
            self._names.setdefault(word, stand_in)

    def _learn(self, name: names.Name) -> None:
        for place, word in enumerate(name):
            if not self._stand_in(word):
                self._note(word, STRANGER[0] if place == 0 else STRANGER[1])

    def _stand_in(self, word: str, *, by_sound: bool = True) -> str:
        if (plain := normalise.plain(word)) in self._names or not by_sound:
            return self._names.get(plain, "")
        alike = (n for n in self._names if names.sounds_like(n, plain) >= names.ALIKE)
        return self._names.get(next(alike, ""), "")

    def _is_a_name(self, word: str, before: str) -> bool:
        """A capital marks a name only inside a sentence. Elsewhere the word must also be rare."""
        language = self._language
        lower = word.lower().replace("’", "'")
        if lower in _ORDINARY or language.drugs.find(word) or language.providers.find(lower):
            return False
        if before and before[-1] not in ".?!" and word.istitle():
            return lower not in language.not_names
        is_rare = lower not in _everyday_words() and lower not in language.not_names
        is_marked = word.istitle() or (word.isupper() and len(word) > _ACRONYM_LETTERS)
        return is_rare and (is_marked or bool(_INTRODUCES.search(before[-60:])))

    def _word(self, found: re.Match[str]) -> str:
        word = found[0]
        before = found.string[: found.start()].rstrip()
        if _STAND_IN.fullmatch(word):
            return word
        is_a_name = self._is_a_name(word, before)
        return self._stand_in(word, by_sound=is_a_name) or (STRANGER[1] if is_a_name else word)

    def _spelt(self, run: re.Match[str]) -> str:
        """Replaces spelt letters, which may be both names with no gap between them."""
        letters = re.sub(r"\W", "", run[0]).lower()
        for first, stand_in in self._names.items():
            if letters.startswith(first) and (last := self._names.get(letters[len(first) :])):
                return f"{stand_in} {last}"
        return self._stand_in(letters) or STRANGER[1]

    def _without_birth_dates(self, text: str, *, expected: bool) -> str:
        born, rest = birth_dates.find_birth_date(text, self._today, expected=expected)
        marked = normalise.with_digits(text)
        if not born:
            # It may still be part of a birth date.
            is_part = expected and re.search(
                rf"\d|\b{birth_dates.MONTH}\b", marked.replace("may", "")
            )
            return _MONTH.sub("june", re.sub(r"\d+", "1", marked)) if is_part else text
        is_right = not self._patient or born == self._patient.birth_date
        stand_in = spoken_forms.spoken(self.born if is_right else self.born.replace(month=9, day=2))
        at = next(n for n, letter in enumerate(rest) if letter != marked[n])
        sides = (rest[:at], rest[at + 1 :])
        return f" {stand_in} ".join(self._without_birth_dates(s, expected=expected) for s in sides)

    def _without_numbers(self, text: str) -> str:
        in_digits = normalise.with_digits(text)
        if _NUMBER.search(in_digits) and not _NUMBER.search(text):
            text = in_digits
        return _NUMBER.sub(lambda n: _PHONE if sum(map(str.isdigit, n[0])) >= 7 else "12345", text)

    def hear_assistant(self, text: str) -> None:
        self._asked = text.lower().rstrip(".?").rpartition(". ")[2]

    def line(self, text: str) -> str:
        said = Utterance(text, self._today, self._language)
        answers = said.name() if "name" in self._asked and "label" not in self._asked else ()
        for name in (said.own_name, *said.patient_names, answers):
            self._learn(name)
        text = _STREET.sub("10 main street", _EMAIL.sub("someone@example.com", text))
        text = _UNIT.sub(r"\1 1", text)
        text = _SPELT.sub(self._spelt, text)
        text = _WORD.sub(self._word, text)
        is_about_birth = "birth" in self._asked or bool(_OF_BIRTH.search(text))
        with_stand_in = self._without_birth_dates(text, expected=is_about_birth)
        # The stand-in's own digits are no number to hide.
        parts = re.split(rf"(\w+ \d+\w*, {self.born.year})", with_stand_in)
        parts[::2] = map(self._without_numbers, parts[::2])
        text = re.sub(r" (?=[,.?])", "", " ".join(" ".join(parts).split()))
        # Reading a date or a number loses the capitals, by which the assistant knows a name.
        return _STAND_IN.sub(lambda name: name[0].capitalize(), text)

    def lines(self, transcript: list[Row]) -> list[str]:
        """Returns each of the caller's lines, anonymised."""
        found = []
        for entry in transcript:
            if entry["speaker"] == "agent":
                self.hear_assistant(entry["text"])
            else:
                found.append(self.line(entry["text"]))
        return found
