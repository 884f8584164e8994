"""Looks for a case's words in what was said or stored."""

import re
from collections.abc import Iterable


def _plain(text: str) -> str:
    text = text.lower().replace("\u2019", "'")
    text = re.sub(r"\b([ap])\.m\b", r"\1m", text)
    text = re.sub(r"(?<![:\d])(\d\d?) ?([ap]m)\b", r"\1:00 \2", text)
    return " ".join(re.findall(r"[\w']+", text))


def has(text: str, words: str) -> bool:
    """Case and punctuation aside. "Fast" is in "fasting", but 35 is not in 135 or 350."""
    wanted = _plain(words)
    ending = r"(?!\d)" if wanted[-1:].isdigit() else ""
    pattern = rf"\b{re.escape(wanted)}{ending}"
    plain = _plain(text)
    digits_joined = re.sub(r"(?<=\b\d) (?=\d\b)", "", plain)
    return bool(re.search(pattern, plain) or re.search(pattern, digits_joined))


def has_all(text: str, words: Iterable[str]) -> bool:
    return all(has(text, each) for each in words)


def unsaid(text: str, says: Iterable[list[str]]) -> list[list[str]]:
    """The entries of which no alternative is in the text."""
    return [entry for entry in says if not any(has(text, each) for each in entry)]
