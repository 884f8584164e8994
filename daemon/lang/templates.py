"""Phrases and patterns as config files write them."""

import re
from collections.abc import Mapping
from pathlib import Path

from clinicline.config import ConfigError
from clinicline.daemon.triage.patterns import Matcher, Vocabulary
from clinicline.daemon.triage.schema import Texts

# It ends words that are rendered as the start of a sentence, with no pause after them.
OPENING_MARK = "…"
_PLACEHOLDER = re.compile(r"\{[^}]*\}?")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[DM][rs]\.)(?<!\bMrs\.)\s+")


def sentences(text: str) -> list[str]:
    return _SENTENCE_END.split(text.strip())


def opening(sentence: str) -> str:
    """The words before its first placeholder, with the mark. Empty if they are too few."""
    start, brace, _ = sentence.partition(" {")
    return start + OPENING_MARK if brace and "{" not in start and " " in start else ""


def placeholders(phrase: str) -> set[str]:
    return set(_PLACEHOLDER.findall(phrase))


def substitute(text: str, /, **values: str) -> str:
    """In one pass, so that braces in a value stay as they are."""
    return _PLACEHOLDER.sub(lambda found: values[found[0][1:-1]], text)


def _without_holes(sentence: str, holes: set[str]) -> str:
    for hole in holes:
        # "Thank you, {first_name}." stands without its last word.
        sentence = re.sub(rf"[,:;] {re.escape(hole)}(?=[,:;.!?]|$)", "", sentence)
    return "" if placeholders(sentence) & holes else sentence


def fill(phrase: str, /, **values: str) -> str:
    """Words for a person. A sentence that needs a value which is empty is left out."""
    holes = {name for name in placeholders(phrase) if not re.search(r"\w", values[name[1:-1]])}
    if holes:
        phrase = " ".join(filter(None, (_without_holes(s, holes) for s in sentences(phrase))))
    return substitute(phrase, **values)


def check_words(place: str, text: str, allowed: set[str]) -> None:
    for unknown in placeholders(text) - allowed:
        raise ValueError(f"{place}: {unknown} stands for nothing here. Remove it")
    if text and not all(re.search(r"\w", sentence) for sentence in sentences(text)):
        raise ValueError(f"{place}: a sentence would be silence. Write the words to say")


def matcher_of(
    path: Path, groups: Mapping[str, Texts], words: Mapping[str, Texts] = {}
) -> Matcher[str]:
    """Each match is labelled with its group's name."""
    parse = Vocabulary(words).parse
    patterns = []
    for name, texts in groups.items():
        try:
            patterns += [(name, pattern) for text in texts for pattern in parse(text)]
        except ValueError as error:
            raise ConfigError(f"{path}: {name}: {error}.") from None
    return Matcher(patterns)
