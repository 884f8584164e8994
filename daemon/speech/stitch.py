"""Joins the transcripts of two overlapping stretches of audio."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

_OVERLAP_WORDS = 12
# Words cut by a seam are misheard, so this many on each side of it may disagree.
_RAGGED_WORDS = 4
# Each letter of W-O-O-D is a word.
_WORD = re.compile(r"[A-Z]-(?=[A-Z]\b)|\S+")


def _bare(words: list[str]) -> list[str]:
    return [re.sub(r"\W", "", word.lower()) for word in words]


def _joined(words: Sequence[str]) -> str:
    return re.sub(r"(?<=\b[A-Z]-) ", "", " ".join(words))


def stitch(earlier: str, later: str) -> str:
    return _joined(trim_overlap(earlier, later)).strip()


def trim_overlap(earlier: str, later: str) -> tuple[str, str]:
    """If the overlap cannot be found, both are kept: a doubled word is better than a lost one."""
    left = _WORD.findall(earlier)
    right = _WORD.findall(later)
    tail = _bare(left[-_OVERLAP_WORDS:])
    head = _bare(right[:_OVERLAP_WORDS])
    blocks = [b for b in SequenceMatcher(None, tail, head, False).get_matching_blocks() if b.size]
    if blocks:
        first = blocks[0]
        last = blocks[-1]
        agreed = sum(block.size for block in blocks)
        after = len(tail) - last.a - last.size
        if max(first.b, after) <= min(_RAGGED_WORDS, agreed):
            # Where the later heard more between the shared words, its words are kept.
            if last.b - first.b > last.a - first.a:
                return _joined(left[: first.a - len(tail)]), _joined(right[first.b :])
            # Cut at the last word that both heard.
            keep = len(left) - after - 1
            return _joined(left[:keep]), _joined(right[last.b + last.size - 1 :])
    return earlier, later
