"""drugs.toml and symptoms.toml at work: which drug is meant, and which may cause a symptom."""

import functools
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from clinicline.daemon.dialogue.nlu.dose_mentions import dose_mentions
from clinicline.daemon.lang.en.dose_reading import (
    completed,
    cross_checked,
    dose_in,
    suggests_several,
)
from clinicline.daemon.lang.en.doses import Dose, Verdict, compare
from clinicline.daemon.lang.en.terms import Terms
from clinicline.daemon.practice.interface import Medication, Patient
from clinicline.daemon.settings.content.script import Script
from clinicline.daemon.triage.negation import Status
from clinicline.daemon.triage.reading import Span, read
from clinicline.daemon.triage.schema import Sign
from clinicline.daemon.triage.sign_reader import SignReader
from clinicline.daemon.triage.tagged_signs import tagged_mentions

SOME_DRUG = "a medicine"
_SURELY = 88
_MEDICINE = r"(?:pills?|tablets?|capsules?|medicines?|medications?|meds|doses?|shots?)"
_TAKING = re.compile(
    r"(?i)\b(?:tak\w+|took|giv\w+|gave|doubl\w+|extra|up(?:ped)?|a day|daily|every|half)\b"
)
_ONLY = re.compile(r"(?i)\b(?:only|just|once a day)\b")


class Formulary:
    def __init__(self, script: Script, signs: SignReader) -> None:
        self._drugs = script.drugs.drug
        self._classes = script.drugs.classes
        self._symptoms = script.symptoms.symptom
        self._controlled = frozenset(script.drugs.controlled)
        self._signs = signs
        self._reader = signs.of(
            {
                name: Sign(said=each.said, unless=each.unless)
                for name, each in self._symptoms.items()
            }
        )
        drugs = self._drugs
        self.names = {said: name for name in drugs for said in (name, *drugs[name].brands)}
        self.terms = Terms(self.names)
        self._words = frozenset(map(str.lower, self.names))
        lay = {word.lower() for each in self._classes.values() for word in each.called}
        words = "|".join(map(re.escape, sorted(lay, key=len, reverse=True))) or "$^"
        alone = "(?:blood )?thinners?|inhalers?|statins?|antidepressants?|painkillers?|diuretics?"
        self._called = re.compile(
            rf"\b({words}) {_MEDICINE}|{_MEDICINE} for (?:my |his |her )?({words})\b|\b({alone})\b"
        )

    def symptoms(self, text: str) -> list[str]:
        """ "Do you treat headaches?" is nobody's symptom."""
        mentions = tagged_mentions(self._reader, text)
        real = (m.sign for m in mentions if m.status in (Status.OVER, Status.PRESENT))
        return list(dict.fromkeys(real))

    def is_unwell(self, text: str) -> bool:
        """Any symptom at all, whether or not a drug is known to cause it."""
        has_complaint = any(span.is_real for span in read(text).complaints)
        return has_complaint or bool(self.symptoms(text)) or self._signs.has_symptom(text)

    def named(self, text: str) -> list[str]:
        """Generic names, or else lay words such as "blood pressure"."""
        drugs = [name for name, _ in self.terms.find(text, _SURELY)]
        return drugs or ["".join(words) for words in self._called.findall(text.lower())]

    def classes(self, name: str) -> set[str]:
        """Of a drug however a list writes it, or all that lay words may mean."""
        if lay := {key for key, each in self._classes.items() if name in each.called}:
            return lay
        return {key for drug in self._generics(name) for key in self._drugs[drug].classes}

    def _generics(self, name: str) -> set[str]:
        return {name} if name in self._drugs else {n for n, _ in self.terms.find(name, _SURELY)}

    def spoken(self, drug: Medication) -> str:
        """Without the strength that some lists add, which would prompt the answer."""
        return re.split(r"\s*[\d(]", drug.name)[0] or drug.name

    def in_words(self, name: str) -> str:
        is_lay = name not in self._drugs and any(name in c.called for c in self._classes.values())
        if is_lay:
            return f"of the {name} medicine"
        return f"of {name}" if name == SOME_DRUG else name

    def on_list(self, name: str, drugs: Sequence[Medication]) -> Medication | None:
        """Only if there is no doubt which is meant."""
        if name == SOME_DRUG:
            return drugs[0] if len(drugs) == 1 else None
        same = [drug for drug in drugs if name == drug.name or name in self._generics(drug.name)]
        if not same and (name not in self._drugs or name in self._classes):
            same = [drug for drug in drugs if self.classes(drug.name) & self.classes(name)]
        return same[0] if len(same) == 1 else None

    def likeliest(self, symptoms: Iterable[str], drugs: Sequence[Medication]) -> Medication | None:
        """Each symptom counts for more than half, so a drug that explains two beats any for one."""
        causes = [self._symptoms[name].classes for name in symptoms if name in self._symptoms]

        def likelihood(drug: Medication) -> float:
            own = self.classes(drug.name)
            ranks = (next((at for at, key in enumerate(c) if key in own), None) for c in causes)
            return sum(1 + 1 / (2 + rank) for rank in ranks if rank is not None)

        return max(filter(likelihood, drugs), key=likelihood, default=None)

    def is_high_alert(self, name: str) -> bool:
        return any(self._classes[key].any_excess_is_urgent for key in self.classes(name))

    def is_controlled(self, name: str) -> bool:
        """Lay words such as "pain pill" are, only if all that they may mean is."""
        if generics := self._generics(name):
            return bool((generics | self.classes(name)) & self._controlled)
        return bool(self.classes(name)) and self.classes(name) <= self._controlled

    def needs_nurse(self, name: str, verdict: Verdict, *, unwell: bool) -> bool:
        """Whether the call goes to the nurse, once there is no more to ask."""
        if verdict in (Verdict.MORE, Verdict.UNKNOWN):
            return unwell or self.is_high_alert(name)
        return verdict is Verdict.UNSURE and self.is_high_alert(name)

    def verdict(self, dose: Dose, drug: Medication) -> Verdict:
        return compare(dose, drug.strength or drug.name, drug.directions)

    def judged(self, name: str, dose: Dose, patient: Patient | None) -> tuple[str, Verdict | None]:
        """A dose that nobody asked about, under the list's name. None if it is not judged."""
        if drug := self.on_list(name, patient.medications if patient else ()):
            return drug.name, self.verdict(dose, drug)
        # "Heart pill" only may mean a high-alert drug, but "blood thinner" most likely does.
        classes = [self._classes[key].any_excess_is_urgent for key in self.classes(name)]
        is_high_alert = any(classes) and (name in self._drugs or 2 * sum(classes) >= len(classes))
        unlisted = Verdict.UNKNOWN if patient and is_high_alert else None
        return name, dose.by_their_own_account or unlisted

    def _dose(self, spans: list[Span]) -> Dose | None:
        """So that "one lisinopril and one Zestril" is counted, each name is read as a pill."""

        def as_pill(word: re.Match[str]) -> str:
            return "pill" if word[0].lower() in self._words else word[0]

        return dose_in([replace(s, words=re.sub(r"\w{4,}", as_pill, s.words)) for s in spans])

    def answer(self, text: str, drug: Medication) -> Dose | None:
        """To a question about one drug, though the caller may list others."""
        reading = read(text)
        mentions = list(dose_mentions(reading, self.named))
        ours = [each.span for each in mentions if self.on_list(each.nearest, [drug])]
        if not any(each.named and each.span not in ours for each in mentions):
            return cross_checked(completed(self._dose(reading.doses), reading), reading)
        # Beside other drugs, an amount that names none may be of them all.
        return self._dose(ours or [each.span for each in mentions if not each.named])

    def _named_in_doubt(self, text: str) -> list[str]:
        """Drugs that are named with no dose that could be read, but with some sign of trouble."""
        reading = read(text)
        has_complaint = any(span.is_real for span in reading.complaints)
        is_in_doubt = suggests_several(reading) or (has_complaint and _TAKING.search(text))
        return self.named(text) if is_in_doubt else []

    def reported(self, text: str, about: str = "") -> dict[str, Dose]:
        """Doses that nobody asked about, by drug. `about` is the drug that "it" would mean."""
        # With no drug named, "Three, I think" may count days, and "two in the afternoon" be a time.
        unnamed = about if _TAKING.search(text) else ""
        if re.search(rf"(?i)\b{_MEDICINE}\b", text):
            unnamed = about or SOME_DRUG
        spans: dict[str, list[Span]] = {}
        for mention in dose_mentions(read(text), self.named):
            if name := mention.nearest or unnamed:
                spans.setdefault(name, []).append(mention.span)
        doses = {name: self._dose(each) for name, each in spans.items()}
        if len(doses) == 1:
            doses = {name: completed(dose, read(text)) for name, dose in doses.items()}
        if not any(doses.values()):
            doses = dict.fromkeys(self._named_in_doubt(text), Dose(is_at_least=True))
        # "I take it in the morning" need not be the whole of it.
        return {
            name: dose
            for name, dose in doses.items()
            if dose and (dose.amounts or dose.times != 1 or _ONLY.search(text))
        }


@functools.lru_cache(maxsize=2)
def shared_formulary(script: Script, signs: SignReader) -> Formulary:
    """Compiling one is slow, and the dialogue, the listeners and the memory all need the same."""
    return Formulary(script, signs)
