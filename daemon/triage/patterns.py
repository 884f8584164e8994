"""The pattern language of rules.toml, matched through one Aho-Corasick automaton.

A pattern is a row of parts. A part is a word, `this/that`, or a `{list}` of phrases.
`..` between two parts allows a few other words there.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import ahocorasick

from clinicline.daemon.triage.words import Word, plain

GAP_WORDS = 5
MAX_PARTS = 10
T = TypeVar("T")


@dataclass(frozen=True)
class Part:
    phrases: frozenset[str]
    gap_before: int


@dataclass(frozen=True)
class Match(Generic[T]):
    label: T
    start: int
    end: int


def parse(pattern: str, lists: Mapping[str, Sequence[str]]) -> tuple[Part, ...]:
    """Raises ValueError, with the fix, for a pattern that could not mean what it says."""
    parts: list[Part] = []
    gap = 0
    tokens = re.sub(r"\.{2,}|…", " .. ", pattern).split()
    if ".." in tokens[:1] + tokens[-1:]:
        raise ValueError(f'"{pattern}": .. goes between two words. Remove it from the end')
    for token in tokens:
        if token == "..":
            gap += GAP_WORDS
            continue
        phrases = set()
        for choice in token.split("/"):
            if choice.startswith("{") and choice.endswith("}") and choice[1:-1].lower() in lists:
                phrases |= {plain(phrase) for phrase in lists[choice[1:-1].lower()]}
            elif re.search(r"[{}]", choice):
                raise ValueError(f'"{pattern}": {choice} is not a list under [words]. Add it there')
            else:
                phrases.add(plain(choice))
        if "" in phrases or not phrases:
            raise ValueError(f'"{pattern}": {token} has a choice with no word in it. Remove that')
        parts.append(Part(frozenset(phrases), gap))
        gap = 0
    if not 0 < len(parts) <= MAX_PARTS:
        raise ValueError(f'"{pattern}": a pattern has 1 to {MAX_PARTS} parts')
    return tuple(parts)


class Matcher(Generic[T]):
    """Finds every pattern in one pass, in time that grows with the text and not with the rules."""

    def __init__(self, patterns: Sequence[tuple[T, tuple[Part, ...]]]) -> None:
        self._automaton = ahocorasick.Automaton()
        self._starting_with: dict[str, list[tuple[T, tuple[Part, ...]]]] = defaultdict(list)
        for label, parts in patterns:
            for phrase in parts[0].phrases:
                self._starting_with[phrase].append((label, parts))
            for phrase in frozenset().union(*(part.phrases for part in parts)):
                self._automaton.add_word(f" {phrase} ", (phrase, phrase.count(" ") + 1))
        self._automaton.make_automaton()

    def find(self, words: Sequence[Word], denied: Callable[[int], bool]) -> Iterator[Match[T]]:
        """No part may begin, at the start or after a gap, on a word that is `denied`."""
        found = self._phrases_by_start(words)
        for start in sorted(found):
            if denied(start):
                continue
            for phrase, first_end in found[start]:
                for label, parts in self._starting_with.get(phrase, ()):
                    ends = {first_end}
                    for part in parts[1:]:
                        ends = {
                            end
                            for before in ends
                            for at in range(before, before + part.gap_before + 1)
                            for candidate, end in found.get(at, ())
                            if candidate in part.phrases and (at == before or not denied(at))
                        }
                    if ends:
                        yield Match(label, start, min(ends))

    def _phrases_by_start(self, words: Sequence[Word]) -> dict[int, list[tuple[str, int]]]:
        found: dict[int, list[tuple[str, int]]] = defaultdict(list)
        if not self._starting_with:
            return found
        words_before_space, position = {}, 0
        for count, word in enumerate(words, 1):
            position += len(word.text) + 1
            words_before_space[position] = count
        line = f" {' '.join(word.text for word in words)} "
        for space, (phrase, length) in self._automaton.iter(line):
            end = words_before_space[space]
            found[end - length].append((phrase, end))
        return found
