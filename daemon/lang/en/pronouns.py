"""Puts the thing under discussion in the place of a question's "it" or "that"."""

import re

# Only as an object, or after a verb that opens the question: "is it true that" has no such "that".
_PRONOUN = re.compile(
    r"(?i)\b(?:(?:for|of|about|before|after|to|with|during|on) (?P<object>it|that|this)(?=\W*$|,)"
    r"|(?:when|how long|how much) (?:is|does|will|would) (?P<subject>it|that|this)\b)"
)


def resolved(question: str, thing: str) -> str | None:
    """None if the question has no such word."""
    if not (found := _PRONOUN.search(question)):
        return None
    start, end = found.span(str(found.lastgroup))
    return f"{question[:start]}{thing}{question[end:]}"
