"""The pattern language of rules.toml, matched through one Aho-Corasick automaton.

A pattern is a row of parts. A part is a word, `this/that`, a `{list}` of phrases or a `<1-9>`
range of numbers. `..` between two parts allows a few other words there, and `~` does so with the
two sides in either order.
"""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import ahocorasick

from clinicline.daemon.triage.words import Break, Word, plain

GAP_WORDS = 5
MAX_PARTS = 12
_MAX_RANGE = 2000
_RANGE = re.compile(r"<(\d{1,4}(?:\.\d)?)-(\d{1,4}(?:\.\d)?)>")
T = TypeVar("T")
# Each listener has a reader of its own, and they all compile the same lists and cues.
_plain = functools.lru_cache(maxsize=16384)(plain)


@dataclass(frozen=True)
class Part:
    phrases: frozenset[str]
    gap_before: int


Pattern = tuple[Part, ...]


@dataclass(frozen=True)
class Match(Generic[T]):
    label: T
    start: int
    end: int
    gaps: tuple[range, ...]  # the other words between its parts


def _numbers(low: str, high: str) -> set[str]:
    step = 1 if "." in low + high else 10
    tenths = range(round(float(low) * 10), round(float(high) * 10) + 1, step)
    if not 0 < len(tenths) <= _MAX_RANGE:
        raise ValueError(f"<{low}-{high}> must rise, through at most {_MAX_RANGE} numbers")
    return {form for tenth in tenths for form in (f"{tenth / 10:g}", f"{tenth / 10:.1f}")}


class Vocabulary:
    """Reads patterns. Raises ValueError, with the fix, for one that cannot mean what it says."""

    def __init__(self, lists: Mapping[str, Sequence[str]]) -> None:
        self._choices = {
            f"{{{name.lower()}}}": frozenset(map(_plain, phrases))
            for name, phrases in lists.items()
        }

    def _phrases(self, token: str) -> frozenset[str]:
        if token not in self._choices:
            if "/" in token:
                phrases = frozenset().union(*map(self._phrases, token.split("/")))
            elif numbers := _RANGE.fullmatch(token):
                phrases = frozenset(_numbers(*numbers.groups()))
            elif re.search(r"[{}<>]", token):
                raise ValueError(f"{token} is not a list under [words], nor a range like <1-9>")
            else:
                phrases = frozenset([_plain(token)])
            self._choices[token] = phrases
        if "" in self._choices[token] or not self._choices[token]:
            raise ValueError("it has a choice with no word in it. Remove that")
        return self._choices[token]

    def parse(self, pattern: str) -> list[Pattern]:
        left, either_order, right = pattern.partition("~")
        orders = [f"{left} .. {right}", f"{right} .. {left}"] if either_order else [pattern]
        try:
            if "~" in right:
                raise ValueError("a pattern has one ~ at most")
            return [self._parts(order) for order in orders]
        except ValueError as error:
            raise ValueError(f'"{pattern}": {error}') from None

    def _parts(self, pattern: str) -> Pattern:
        parts = []
        gap = 0
        tokens = re.sub(r"\.{2,}|…", " .. ", pattern.lower()).split()
        if ".." in tokens[:1] + tokens[-1:]:
            raise ValueError(".. goes between two words. Remove it from the end")
        for token in tokens:
            if token == "..":
                gap += GAP_WORDS
            else:
                parts.append(Part(self._phrases(token), gap))
                gap = 0
        if not 0 < len(parts) <= MAX_PARTS:
            raise ValueError(f"a pattern has 1 to {MAX_PARTS} parts")
        return tuple(parts)


# For each word's index, the phrases that start there and the index at which each ends.
_PhrasesByStart = Mapping[int, Sequence[tuple[str, int]]]


class Matcher(Generic[T]):
    """Finds every pattern in one pass, in time that grows with the text and not with the rules."""

    def __init__(self, patterns: Iterable[tuple[T, Pattern]]) -> None:
        self._starting_with: dict[str, list[tuple[T, Pattern]]] = defaultdict(list)
        choices = set[frozenset[str]]()
        for label, parts in patterns:
            choices.update(part.phrases for part in parts)
            for phrase in parts[0].phrases:
                self._starting_with[phrase].append((label, parts))
        self._automaton = ahocorasick.Automaton()
        for phrase in frozenset().union(*choices):
            self._automaton.add_word(f" {phrase} ", (phrase, phrase.count(" ") + 1))
        self._automaton.make_automaton()

    def find(self, words: Sequence[Word]) -> Iterator[Match[T]]:
        found = self._phrases_by_start(words)
        for start in sorted(found):
            for phrase, end in found[start]:
                for label, parts in self._starting_with.get(phrase, ()):
                    for last, gaps in _completions(parts[1:], end, found, words).items():
                        yield Match(label, start, last, gaps)

    def _phrases_by_start(self, words: Sequence[Word]) -> _PhrasesByStart:
        found: dict[int, list[tuple[str, int]]] = defaultdict(list)
        if not self._starting_with:
            return found
        words_before_space = {}
        position = 0
        for count, word in enumerate(words, 1):
            position += len(word.text) + 1
            words_before_space[position] = count
        line = f" {' '.join(word.text for word in words)} "
        for space, (phrase, length) in self._automaton.iter(line):
            end = words_before_space[space]
            found[end - length].append((phrase, end))
        return found


def _completions(
    parts: Pattern, start: int, found: _PhrasesByStart, words: Sequence[Word]
) -> dict[int, tuple[range, ...]]:
    """Where the parts can end. A pause may put a full stop in a phrase, but not in a long gap."""
    ends: dict[int, tuple[range, ...]] = {start: ()}
    for part in parts:
        reached: dict[int, tuple[range, ...]] = {}
        for before, gaps in ends.items():
            crossed = False
            for at in range(before, min(before + part.gap_before + 1, len(words))):
                crossed = crossed or words[at].follows is Break.SENTENCE
                if crossed and at - before > 2:
                    break
                for phrase, end in found.get(at, ()):
                    if phrase in part.phrases:
                        with_gap = (*gaps, range(before, at)) if at > before else gaps
                        reached.setdefault(end, with_gap)
        if not (ends := reached):
            break
    return ends
