"""The grammar of a question: its word order, and its "it" or "that"."""

import re

_INVERTED = re.compile(
    r"(?i)\b(?<!\bso )(?:(?:should|shall|can|could|may|do) (?:i|we|you)|(?:should|can|does) s?he"
    r"|(?:is|does|could) (?:it|that|this|there))\b(?=\s+\w)"
)
# Only as an object, or after a verb that opens the question: "is it true that" has no such "that".
_PRONOUN = re.compile(
    r"(?i)\b(?:(?:for|of|about|before|after|to|with|during|on) (?P<object>it|that|this)(?=\W*$|,)"
    r"|(?:when|how long|how much)(?:'s|'ll| is| does| will| would) (?P<subject>it|that|this)\b)"
)


def is_a_question(text: str) -> bool:
    """Recognisers and typists often leave out the question mark."""
    return "?" in text or bool(_INVERTED.search(text))


def resolved(question: str, thing: str) -> str | None:
    """With the thing in the place of its "it" or "that". None if it has no such word."""
    if not (found := _PRONOUN.search(question)):
        return None
    start, end = found.span(str(found.lastgroup))
    return f"{question[:start]}{thing}{question[end:]}"
