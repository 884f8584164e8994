"""Finds the signs of rules.toml in a caller's words, and whether each is happening or denied."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from clinicline.daemon.triage.negation import Scope, Status
from clinicline.daemon.triage.patterns import Match, Matcher, Pattern, Vocabulary
from clinicline.daemon.triage.schema import RecognitionHints, RuleFile, Sign, Texts
from clinicline.daemon.triage.sound_alikes import SoundAlikes
from clinicline.daemon.triage.words import Break, plain, split_words

_NOT_SYMPTOMS = ("wrong_dose", "out_of_vital_medicine", "can_breathe")
_SUBJECTS = "i/he/she/we/they/it/my/his/her/our"

# What a pattern finds: a [scope] cue, or one of a sign's three lists.
_PatternKind = Literal["cue", "said", "named", "unless"]


@dataclass(frozen=True)
class Mention:
    """One place where the caller spoke of a sign."""

    sign: str
    status: Status
    words: str
    may_go_on: bool = False
    open_ended: bool = False  # a bare name, such as "chest pain", with no verb yet

    @property
    def tentative(self) -> bool:
        """True if it is worth hearing one more word before acting on it."""
        return self.may_go_on and (self.open_ended or self.status is not Status.PRESENT)


@dataclass(frozen=True)
class SignReading:
    mentions: list[Mention]
    live_text: str  # without the clauses that are denied, long past or a figure of speech
    has_new_live_text: bool
    only_doubtful: bool  # every sign follows "what if", or its one clause says that they are over


def _pattern_groups(source: RuleFile) -> dict[tuple[_PatternKind, str], Texts]:
    groups: dict[tuple[_PatternKind, str], Texts] = {}
    for name, cues in source.scope:
        groups["cue", name] = cues
    groups["cue", "subject"] = (_SUBJECTS,)
    for name, patterns in source.context.items():
        groups["said", name] = patterns
    for name, sign in source.sign.items():
        groups["said", name] = sign.said
        groups["named", name] = sign.named
        groups["unless", name] = sign.unless
    return groups


class SignReader:
    """Raises ValueError, naming the place, if a pattern is malformed."""

    def __init__(self, source: RuleFile) -> None:
        self._source = source
        self._lasting = frozenset(source.context)
        vocabulary = Vocabulary(source.words)
        patterns: list[tuple[tuple[_PatternKind, str], Pattern]] = []
        for (kind, name), texts in _pattern_groups(source).items():
            try:
                patterns += [((kind, name), p) for text in texts for p in vocabulary.parse(text)]
            except ValueError as error:
                raise ValueError(f"{self._table_of(kind, name)}.{name}: {error}") from None
        self._matcher = Matcher(patterns)
        choices = {part.phrases for _, parts in patterns for part in parts}
        known = " ".join(frozenset().union(*choices)).split()
        hearing = source.hearing
        self._sounds = SoundAlikes(
            map(plain, hearing.sound_alikes), [*known, *map(plain, hearing.never_corrected)]
        )

    def _table_of(self, kind: _PatternKind, name: str) -> str:
        if kind == "cue":
            return "scope"
        return "context" if name in self._lasting else "sign"

    def of(self, signs: Mapping[str, Sign], words: Mapping[str, Texts] = {}) -> "SignReader":
        """Returns a reader for other signs, which shares this one's negation and time cues."""
        own = {"sign": signs, "words": {**self._source.words, **words}}
        return SignReader(
            self._source.model_copy(update=own | {"context": {}, "hearing": RecognitionHints()})
        )

    def has_symptom(self, text: str) -> bool:
        """Signs that are only about a medication do not count."""
        found = (m.sign for m in self.read(text).mentions if m.status >= Status.OVER)
        return any(sign in self._source.sign and sign not in _NOT_SYMPTOMS for sign in found)

    def read(self, text: str, before: str = "") -> SignReading:
        """A mention may begin in `before`, or lie there whole: `text` may change its meaning."""
        whole = f"{before} {text}"
        words = self._sounds.corrected(split_words(whole))
        by_kind: dict[_PatternKind, list[Match[str]]] = defaultdict(list)
        for found in self._matcher.find(words):
            kind, name = found.label
            by_kind[kind].append(Match(name, found.start, found.end, found.gaps))
        excused = {(m.label, at) for m in by_kind["unless"] for at in range(m.start, m.end)}
        names = {(m.label, m.start, m.end) for m in by_kind["named"]}
        matches = [*by_kind["named"], *by_kind["said"]]
        scope = Scope(words, by_kind["cue"], _own_words(matches))
        mentions = []
        live = set[int]()
        dead = set[int]()
        supposed = []
        statuses = []
        for match in matches:
            edges = {(match.label, match.start), (match.label, match.end - 1)}
            if scope.is_harmless(match):
                dead.add(match.start)
            elif not edges & excused:
                named = (match.label, match.start, match.end) in names
                lasting = match.label in self._lasting
                status = scope.status(match, named=named, lasting=lasting)
                if not lasting:
                    if status >= Status.OVER:
                        live.add(match.start)
                    else:
                        dead.add(match.start)
                    supposed.append(scope.is_supposed(match))
                    statuses.append(status)
                first = words[match.start]
                last = words[match.end - 1]
                if last.start > len(before):
                    bare = named and first.follows is Break.SENTENCE
                    quoted = whole[first.start : last.end]
                    mentions.append(
                        Mention(match.label, status, quoted, scope.may_go_on(match), bare)
                    )
        kept = [
            clause
            for clause in scope.clauses
            if clause
            and (
                live.intersection(clause)
                or not (dead.intersection(clause) or scope.is_past(clause))
            )
        ]
        ends = [*(word.start for word in words), len(whole)]
        live_text = "".join(whole[ends[clause.start] : ends[clause.stop]] for clause in kept)
        is_new = bool(kept) and words[kept[-1].stop - 1].start > len(before)
        over = len(kept) == 1 and set(statuses) == {Status.OVER}
        doubtful = over or (bool(supposed) and all(supposed))
        return SignReading(mentions, live_text.strip(), is_new, doubtful)


def _own_words(matches: list[Match[str]]) -> Iterator[int]:
    """The "not" of "not breathing" is part of a sign, and so denies nothing after it."""
    for match in matches:
        if match.gaps:
            yield match.start
            yield match.end - 1
        else:
            yield from range(match.start, match.end)
