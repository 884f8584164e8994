"""Removes the assistant's own words from a transcript, when the line has echoed them."""

import re
from difflib import Match, SequenceMatcher

from jellyfish import metaphone

from clinicline.daemon.triage.numbers import VALUES

_MATCHED_SHARE = 0.6
_SURE_RUN = 5
_SHORTEST_ECHO = 3
# "I'm having trouble breathing right now" answers the question in its own words.
_PERSONAL = re.compile(r"(?:i|he|she|we|they|it)(?:['’]\w+)?|am|is", re.IGNORECASE)


def _sounds(words: list[str]) -> list[str]:
    bare = (re.sub(r"\W", "", word.lower()) for word in words)
    return [metaphone(word) or word for word in bare]


def without_echo(heard: str, said: str) -> str:
    """Removes each of the assistant's words once at most, so a caller who repeats them is heard.

    An echo starts where the assistant started, or follows it for several words. A caller who only
    shares a phrase with it does neither.
    """
    words = heard.split()
    matcher = SequenceMatcher(None, _sounds(words), _sounds(said.split()), autojunk=False)
    blocks = [block for block in matcher.get_matching_blocks() if block.size]
    # A lone word at either end may be the caller's.
    while (
        blocks
        and blocks[-1].size == 1
        and len(blocks) > 1
        and _are_far_apart(blocks[-2], blocks[-1])
    ):
        blocks.pop()
    while (
        blocks and blocks[0].size == 1 and len(blocks) > 1 and _are_far_apart(blocks[0], blocks[1])
    ):
        blocks.pop(0)
    matched = sum(block.size for block in blocks)
    if matched < _SHORTEST_ECHO:
        return heard
    if blocks[0].a and _PERSONAL.fullmatch(words[blocks[0].a - 1]):
        return heard
    span = blocks[-1].b + blocks[-1].size - blocks[0].b
    if matched < _MATCHED_SHARE * span or (blocks[0].b > 1 and matched < _SURE_RUN):
        return heard
    echoed = {at for block in blocks for at in range(block.a, block.a + block.size)}
    if re.search(r"\d", said):
        echoed |= _numbers_beside(echoed, words)
    return " ".join(word for at, word in enumerate(words) if at not in echoed)


def _numbers_beside(echoed: set[int], words: list[str]) -> set[int]:
    """The assistant's "911" comes back as "nine one one", which matches nothing."""
    numbers: set[int] = set()
    for at, word in enumerate(words):
        parts = re.findall(r"[a-z]+", word.lower())
        follows = at - 1 in echoed or at - 1 in numbers
        if follows and parts and all(part in VALUES for part in parts):
            numbers.add(at)
    return numbers


def _are_far_apart(first: Match, second: Match) -> bool:
    return max(second.a - first.a, second.b - first.b) - first.size > 2
