"""Settings that are spoken to callers without passing the gate, and so must not hide a speech."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

_NAME_WORDS = 8
_ADDRESS_WORDS = 30
_UNSPEAKABLE = re.compile(r"[^\w ,.'\u2019&#/()+\u2013-]|_|www\.")


def _plain(text: str, most_words: int) -> str:
    if found := _UNSPEAKABLE.search(text):
        raise ValueError(f"it is read aloud, and {found[0]!r} cannot be. Write plain words")
    if not re.search(r"\w", text):
        raise ValueError("it is read aloud, and has no words. Write some, or remove it")
    if len(text.split()) > most_words:
        raise ValueError(f"it is read aloud, so it has at most {most_words} words")
    return " ".join(text.split())


def _name(text: str) -> str:
    return _plain(text, _NAME_WORDS)


def _address(text: str) -> str:
    """It may be written on several lines, as on an envelope."""
    lines = (" ".join(line.split()).strip(",") for line in text.splitlines())
    return text and _plain(", ".join(filter(None, lines)), _ADDRESS_WORDS).rstrip(".")


SpokenName = Annotated[str, Field(max_length=60), AfterValidator(_name)]
OptionalSpokenName = Annotated[
    str, Field(max_length=60), AfterValidator(lambda text: text and _name(text))
]
SpokenAddress = Annotated[str, Field(max_length=200), AfterValidator(_address)]
