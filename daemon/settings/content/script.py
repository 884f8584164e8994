"""The assistant's script: all of the dialogue's content files, loaded and checked together."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from clinicline.config import SHIPPED, ConfigError, load_section
from clinicline.daemon.lang.templates import matcher_of, opening, sentences
from clinicline.daemon.settings.content.care import CARE_FILE, CareScript, load_care_script
from clinicline.daemon.settings.content.drugs import (
    DRUGS_FILE,
    SYMPTOMS_FILE,
    DrugFile,
    SymptomFile,
)
from clinicline.daemon.settings.content.flows import FLOWS_FILE, FlowFile
from clinicline.daemon.settings.content.intents import (
    INTENTS_FILE,
    LABELS_BY_INTENT,
    IntentFile,
    load_intents,
)
from clinicline.daemon.settings.content.pages import Passage, load_pages
from clinicline.daemon.settings.content.same_day import SAME_DAY_FILE, load_same_day
from clinicline.daemon.settings.content.schedule import SCHEDULE_FILE, Schedule
from clinicline.daemon.triage.complaints import SameDayFile
from clinicline.daemon.triage.patterns import Matcher, Vocabulary

FILES = (
    FLOWS_FILE,
    INTENTS_FILE,
    DRUGS_FILE,
    SCHEDULE_FILE,
    SYMPTOMS_FILE,
    CARE_FILE,
    SAME_DAY_FILE,
)


@dataclass(frozen=True, eq=False)
class Script:
    flows: FlowFile
    intents: IntentFile
    drugs: DrugFile
    symptoms: SymptomFile
    same_day: SameDayFile
    schedule: Schedule
    pages: tuple[Passage, ...]
    keywords: Matcher[str]  # by label
    visit_words: Matcher[str]  # by visit type
    care: CareScript
    recording_notice: str

    @property
    def digest(self) -> bytes:
        parts = (
            self.flows,
            self.intents,
            self.drugs,
            self.symptoms,
            self.same_day,
            self.schedule,
            self.care.source,
        )
        text = "".join(part.model_dump_json() for part in parts) + repr(self.pages)
        return hashlib.sha256(text.encode()).digest()

    @property
    def own_examples(self) -> dict[str, list[str]]:
        """The clinic's, by label or by the name of a flow that it has added."""
        found: dict[str, list[str]] = {}
        lists = [(name, each.examples) for name, each in self.intents.intent.items()]
        lists += [(name, each.examples) for name, each in self.flows.flow.items()]
        for name, examples in lists:
            if examples:
                found.setdefault(LABELS_BY_INTENT.get(name, name), []).extend(examples)
        return found

    @property
    def fixed_sentences(self) -> list[str]:
        """What can be rendered at start-up: each sentence as far as its first placeholder."""
        texts = [*self.flows.say.values(), *(flow.filed for flow in self.flows.flow.values())]
        texts += [text for f in self.flows.field.values() for text in (f.ask, f.again, f.read_back)]
        for complaint in self.same_day.complaint.values():
            texts += [complaint.question, complaint.safety_net]
        every = [sentence for text in texts if text for sentence in sentences(text)]
        return list(filter(None, (opening(each) if "{" in each else each for each in every)))


def _own_or_shipped(folder: Path, name: str) -> Path:
    own = folder / name
    return own if own.exists() else SHIPPED / name


def _keywords(intents: IntentFile, flows: FlowFile, path: Path) -> Matcher[str]:
    if unknown := intents.intent.keys() - LABELS_BY_INTENT.keys() - flows.flow.keys():
        raise ConfigError(f"{path}: intent.{min(unknown)}: there is no such flow in flows.toml.")
    groups = {LABELS_BY_INTENT.get(n, n): spec.keywords for n, spec in intents.intent.items()}
    return matcher_of(path, groups, intents.words)


def _load_drugs(folder: Path) -> tuple[DrugFile, SymptomFile]:
    drugs_path = _own_or_shipped(folder, DRUGS_FILE)
    symptoms_path = _own_or_shipped(folder, SYMPTOMS_FILE)
    drugs = load_section(DrugFile, drugs_path)
    symptoms = load_section(SymptomFile, symptoms_path)
    uses = [(drugs_path, name, drug.classes) for name, drug in drugs.drug.items()]
    uses += [(symptoms_path, name, each.classes) for name, each in symptoms.symptom.items()]
    for path, name, classes in uses:
        if unknown := set(classes) - drugs.classes.keys():
            raise ConfigError(f"{path}: {name}: {min(unknown)} is not under [class] in drugs.toml.")
    parse = Vocabulary({}).parse
    for name, symptom in symptoms.symptom.items():
        try:
            for pattern in (*symptom.said, *symptom.unless):
                parse(pattern)
        except ValueError as error:
            raise ConfigError(f"{symptoms_path}: {name}: {error}.") from None
    return drugs, symptoms


def load_script(
    folder: Path | None, with_schedule: Path | None, recording_notice: str = ""
) -> Script:
    """A file that the folder lacks is the shipped one. With no folder, it is the demo clinic's.

    The schedule is read from `with_schedule`, because the gate's versions do not hold it.
    """
    home = folder or SHIPPED / "demo"
    intents_path = _own_or_shipped(home, INTENTS_FILE)
    schedule_path = _own_or_shipped(with_schedule or home, SCHEDULE_FILE)
    intents = load_intents(intents_path)
    schedule = load_section(Schedule, schedule_path)
    flows = load_section(FlowFile, _own_or_shipped(home, FLOWS_FILE))
    drugs, symptoms = _load_drugs(home)
    return Script(
        flows=flows,
        intents=intents,
        drugs=drugs,
        symptoms=symptoms,
        same_day=load_same_day(_own_or_shipped(home, SAME_DAY_FILE)),
        schedule=schedule,
        pages=load_pages(home),
        keywords=_keywords(intents, flows, intents_path),
        visit_words=matcher_of(schedule_path, {n: v.words for n, v in schedule.visit.items()}),
        care=load_care_script(_own_or_shipped(home, CARE_FILE)),
        recording_notice=recording_notice,
    )
