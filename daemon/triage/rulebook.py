"""rules.toml: its shape, and the checks that it must pass before any call relies on it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from clinicline.config import ConfigError, Section, read_toml, validated
from clinicline.daemon.triage.patterns import Match, Matcher, Part, parse
from clinicline.daemon.triage.words import Word, plain, split_words

_DENIAL_REACH = 5
Text = Annotated[str, Field(min_length=1, max_length=600)]


class Rule(Section):
    id: str = Field(pattern=r"^[a-z][a-z0-9_]*$", max_length=40)
    level: Annotated[Literal["emergency"], BeforeValidator(lambda level: str(level).lower())]
    route: str = ""
    say: Text
    source: str = ""
    when: tuple[Text, ...] = Field(min_length=1)
    unless: tuple[Text, ...] = ()
    must_fire: tuple[Text, ...] = ()
    must_not_fire: tuple[Text, ...] = ()


class Denial(Section):
    words: tuple[Text, ...] = ()
    through: tuple[Text, ...] = ()


class RuleFile(Section):
    vocabulary: tuple[Annotated[str, Field(min_length=1, max_length=40)], ...] = Field(
        (), max_length=40
    )
    denial: Denial = Denial()
    words: dict[str, tuple[Text, ...]] = Field(default_factory=dict)
    rule: tuple[Rule, ...] = Field(min_length=1)


@dataclass(frozen=True)
class Finding:
    rule: Rule
    evidence: str


class Rulebook:
    """Raises ValueError, naming the rule, if a pattern is malformed."""

    def __init__(self, source: RuleFile) -> None:
        self.source = source
        self.rules = source.rule
        self._denials = {plain(word) for word in source.denial.words}
        self._denial_passes = {plain(word) for word in source.denial.through}
        self._when = Matcher(self._patterns([rule.when for rule in self.rules]))
        self._unless = Matcher(self._patterns([rule.unless for rule in self.rules]))

    def _patterns(self, by_rule: Sequence[Sequence[str]]) -> list[tuple[int, tuple[Part, ...]]]:
        lists = {name.lower(): phrases for name, phrases in self.source.words.items()}
        parsed = []
        for rank, patterns in enumerate(by_rule):
            try:
                parsed += [(rank, parse(pattern, lists)) for pattern in patterns]
            except ValueError as error:
                raise ValueError(f"rule {self.rules[rank].id}: {error}") from None
        return parsed

    def findings(self, text: str, before: str = "") -> list[Finding]:
        """Each rule that `text` fires, in the file's order. A match may begin in `before`."""
        whole = f"{before} {text}"
        words = split_words(whole)
        excused = {
            (match.label, index)
            for match in self._unless.find(words, lambda _: False)
            for index in range(match.start, match.end)
        }
        first: dict[int, Match[int]] = {}
        for match in self._when.find(words, lambda index: self._is_denied(words, index)):
            edges = {(match.label, match.start), (match.label, match.end - 1)}
            if words[match.end - 1].start > len(before) and not edges & excused:
                first.setdefault(match.label, match)
        return [
            Finding(self.rules[rank], whole[words[match.start].start : words[match.end - 1].end])
            for rank, match in sorted(first.items())
        ]

    def assess(self, text: str, before: str = "") -> Finding | None:
        return next(iter(self.findings(text, before)), None)

    def _is_denied(self, words: Sequence[Word], index: int) -> bool:
        """True after "no" or "not having any", within the clause. In doubt, it is not denied."""
        for at in range(index, max(index - _DENIAL_REACH, 0), -1):
            if words[at].opens_clause:
                return False
            if words[at - 1].text in self._denials:
                return True
            if words[at - 1].text not in self._denial_passes:
                return False
        return False


def _faults(rulebook: Rulebook) -> list[str]:
    uses = Counter(rule.id for rule in rulebook.rules)
    faults = [f"rule {name}: the id is used twice. Rename one" for name in uses if uses[name] > 1]
    for rule in rulebook.rules:
        if not re.search(r"\w", rule.say):
            faults.append(f"rule {rule.id}: say would be silence. Write the words to say")
        for example in (*rule.must_fire, *rule.must_not_fire):
            fired = any(finding.rule is rule for finding in rulebook.findings(example))
            if fired != (example in rule.must_fire):
                verdict = "fires, and must not" if fired else "must fire, and does not"
                faults.append(f'rule {rule.id}: "{example}" {verdict}. Change when or unless')
    return faults


def load_rulebook(path: Path) -> Rulebook:
    source = validated(RuleFile, lambda: RuleFile(**read_toml(path)), lambda _: path)
    try:
        rulebook = Rulebook(source)
    except ValueError as error:
        raise ConfigError(f"{path}: {error}.") from None
    if faults := _faults(rulebook):
        raise ConfigError("\n".join(f"{path}: {fault}." for fault in faults))
    return rulebook
