"""Everything that a config folder says, read once and checked as a whole."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from clinicline.config import SHIPPED, ConfigError
from clinicline.daemon.dialogue.phrases import Phrases, load_phrases
from clinicline.daemon.settings import FILE_NAME, Settings, load_settings
from clinicline.daemon.triage.rulebook import Rulebook, load_rulebook

CONTENT_FILES = ("rules.toml", "phrases.toml")


@dataclass(frozen=True)
class Snapshot:
    """A call keeps the snapshot that it began with, and its record names the digest."""

    settings: Settings
    rulebook: Rulebook
    phrases: Phrases
    digest: str

    @property
    def spoken_texts(self) -> list[str]:
        rule_words = (rule.say for rule in self.rulebook.rules)
        return list(dict.fromkeys([*self.phrases.model_dump().values(), *rule_words]))

    @property
    def public_emergency_targets(self) -> list[str]:
        triage = self.settings.triage
        targets = {target for route in ("", *triage.routes) for target in triage.targets(route)}
        return sorted(target for target in targets if re.match(r"sips?:9?(911|988)@", target))


def load_snapshot(folder: Path | None) -> Snapshot:
    """With no folder, the shipped rules and phrases are used."""
    settings = load_settings(folder)
    rules_file, phrases_file = ((folder or SHIPPED) / name for name in CONTENT_FILES)
    rulebook = load_rulebook(rules_file)
    phrases = load_phrases(phrases_file, settings.clinic.name)
    content = rulebook.source.model_dump_json() + phrases.model_dump_json()
    return Snapshot(settings, rulebook, phrases, hashlib.sha256(content.encode()).hexdigest()[:16])


def load_runnable(folder: Path) -> Snapshot:
    """A snapshot in which every call has somewhere to go."""
    snapshot = load_snapshot(folder)
    triage, desk = snapshot.settings.triage, snapshot.settings.desk
    problems = []
    if not triage.emergency_targets:
        problems.append(
            "triage.emergency_targets: empty. "
            'Name who takes an emergency, like ["sip:nurse@pbx.example"].'
        )
    if not desk.staff_target:
        problems.append(
            'desk.staff_target: empty. Name the front desk, like "sip:desk@pbx.example".'
        )
    routes = sorted({rule.route for rule in snapshot.rulebook.rules if rule.route})
    problems += [
        f"triage.routes.{route}: no rule uses this route. Use one of: {', '.join(routes)}."
        for route in triage.routes
        if route not in routes
    ]
    if problems:
        raise ConfigError("\n".join(f"{folder / FILE_NAME}: {problem}" for problem in problems))
    return snapshot
