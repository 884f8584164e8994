"""drugs.toml and symptoms.toml at work: which drug is meant, and which may cause a symptom."""

import functools
import itertools
import re
from collections.abc import Iterable, Sequence

from clinicline.daemon.lang.en.dose_reading import read_dose
from clinicline.daemon.lang.en.doses import Dose, Verdict, compare
from clinicline.daemon.lang.en.terms import Terms
from clinicline.daemon.practice.interface import Medication
from clinicline.daemon.settings.content.script import Script
from clinicline.daemon.triage.negation import Status
from clinicline.daemon.triage.schema import Sign
from clinicline.daemon.triage.sign_reader import SignReader

SOME_DRUG = "a medicine"
_SURELY = 88
_MEDICINE = r"(?:pills?|tablets?|capsules?|medicines?|medications?|meds|doses?|shots?)"
_SENTENCE = re.compile(r"(?<=[.?!])(?<!\b[DM][rs]\.)(?<![ap]\.m\.)\s+")
_NEXT_DRUG = re.compile(r"(?i),? \b(?:and|with|plus|but)\b(?= (?:then )?(?:my|the|his|her|for|i) )")
_CLAUSE = re.compile(
    rf"(?i){_SENTENCE.pattern}|, | (?:but|with my|and(?= (?:my|the|one \w{{6}}))) "
)
_LIKE_ANOTHER = re.compile(
    r"(?i)\b(?:same as|just like|with) (?:my|the) (?:[\w-]+ ){0,3}pills?|"
    r"\b(?:same as|just like|along with) (?:my|the) \w+"
)
_TAKES = re.compile(
    r"(?i)\b(?:tak(?:e|es|en|ing)(?! (?:me|us|the bus|my insurance|a message|a trip|your))|took"
    r"|(?:giv(?:es?|ing)|gave) (?:him|her|my)\w*|inject\w*|doubl\w+|upped|cutting"
    r"|splitting|breaking|(?:went|gone|bumped \w+) up to|using|having (?:one|two|a)|went to a pill"
    r"|(?:am|m|is|s|been) on|(?:one|two|three|four|\d) "
    r"(?:in the morning|with (?:my )?(?:breakfast|lunch|dinner|supper)|a day"
    r"|when \w+ (?:gets?|wakes?) up)"
    r"|(?:has|have) (?:another|(?:my|his|her) morning one))\b"
)
_IMPERSONAL = re.compile(
    r"(?is)(?!.*\b(?:i|me|my|he|she|his|her)\b)(?:do|does|who|can you|is there (?:a|some))\b.*"
)
_ONLY = re.compile(r"(?i)\b(?:only|just|once a day)\b")
_SUPPOSES = re.compile(r"(?i)\b(?:(?:can|could|should|may|do) (?:i|he|she)|if|whether|ok\w* to) ")


class Formulary:
    def __init__(self, script: Script, signs: SignReader) -> None:
        self._drugs = script.drugs.drug
        self._classes = script.drugs.classes
        self._symptoms = script.symptoms.symptom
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
        alone = "blood thinners?|inhalers?|statins?|antidepressants?|painkillers?|diuretics?"
        self._called = re.compile(
            rf"\b({words}) {_MEDICINE}|{_MEDICINE} for (?:my |his |her )?({words})\b|\b({alone})\b"
        )

    def symptoms(self, text: str) -> list[str]:
        """ "Do you treat headaches?" is nobody's symptom."""
        told = " ".join(part for part in _SENTENCE.split(text) if not _IMPERSONAL.fullmatch(part))
        mentions = self._reader.read(told).mentions
        return list(dict.fromkeys(m.sign for m in mentions if m.status >= Status.OVER))

    def is_unwell(self, text: str) -> bool:
        """Any symptom at all, whether or not a drug is known to cause it."""
        return bool(self.symptoms(text)) or self._signs.has_symptom(text)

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

    def excess_is_urgent(self, name: str, *, unwell: bool) -> bool:
        return unwell or any(self._classes[key].any_excess_is_urgent for key in self.classes(name))

    def verdict(self, dose: Dose, drug: Medication) -> Verdict:
        return compare(dose, drug.strength or drug.name, drug.directions)

    def judged(
        self, name: str, dose: Dose, drugs: Sequence[Medication]
    ) -> tuple[str, Verdict | None]:
        """A dose that nobody asked about, under the list's name for it. None if there is doubt."""
        drug = self.on_list(name, drugs)
        verdict = self.verdict(dose, drug) if drug else dose.by_their_own_account
        return drug.name if drug else name, None if verdict is Verdict.UNSURE else verdict

    def answer(self, text: str, drug: Medication) -> Dose | None:
        """To a question about one drug, though the caller may list others."""
        parts = _CLAUSE.split(_LIKE_ANOTHER.sub("", text))
        names = [self.named(part) for part in parts]
        is_ours = [any(self.on_list(name, [drug]) for name in each) for each in names]
        if all(ours or not each for ours, each in zip(is_ours, names, strict=True)):
            return read_dose(self._as_pills(text))
        # Beside other drugs, a clause that names none may be about them all.
        named = read_dose(", ".join(itertools.compress(parts, is_ours)))
        rest = (part for part, each in zip(parts, names, strict=True) if not each)
        return named or read_dose(", ".join(rest))

    def _as_pills(self, text: str) -> str:
        """So that "one lisinopril and one Zestril" is counted."""
        return re.sub(
            r"\w{4,}", lambda word: "pill" if word[0].lower() in self._words else word[0], text
        )

    def reported(self, text: str, about: str = "") -> dict[str, Dose]:
        """Doses that nobody asked about, by drug. `about` is the drug that "it" would mean."""
        if not _TAKES.search(text):
            return {}
        words: dict[str, list[str]] = {}
        for sentence in _SENTENCE.split(text):
            takes = _TAKES.search(sentence)
            if takes and _SUPPOSES.search(sentence[: takes.start()]):
                takes = None
            for part in _NEXT_DRUG.split(sentence):
                if names := self.named(part):
                    about = next(iter(names))
                elif re.search(rf"(?i)\b{_MEDICINE}\b", part):
                    about = about or SOME_DRUG
                if takes and about and len(names) < 2:
                    words.setdefault(about, []).append(part)
        doses = {name: read_dose(self._as_pills(", ".join(parts))) for name, parts in words.items()}
        # "I take it in the morning" need not be the whole of it.
        return {
            name: dose
            for name, dose in doses.items()
            if dose and (dose.amounts or dose.times != 1 or _ONLY.search(" ".join(words[name])))
        }


@functools.lru_cache(maxsize=2)
def shared_formulary(script: Script, signs: SignReader) -> Formulary:
    """Compiling one is slow, and the dialogue, the listeners and the memory all need the same."""
    return Formulary(script, signs)
