"""Joins the transcripts of two overlapping stretches of audio."""

import re
from difflib import SequenceMatcher

_OVERLAP_WORDS = 12
# Words cut by a seam are misheard, so this many on each side of it may disagree.
_RAGGED_WORDS = 4
_SPELT_END = re.compile(r"(?<![\w'])[A-Z](?:[-,. ]+[A-Z])+(?=\W*$)")
_SPELT_START = re.compile(r"[A-Z](?:[-,. ]+[A-Z](?![\w']))+")


def _bare(words: list[str]) -> list[str]:
    return [re.sub(r"\W", "", word.lower()) for word in words]


def _joined_on_letters(earlier: str, later: str) -> str | None:
    """Only if the letters that end the one begin the other, so that no word can be lost."""
    if not ((end := _SPELT_END.search(earlier)) and (start := _SPELT_START.match(later))):
        return None
    ours = re.findall(r"[A-Z]", end[0])
    theirs = list(re.finditer(r"[A-Z]", start[0]))
    for count in range(min(len(ours), len(theirs)), 1, -1):
        if ours[-count:] == [letter[0] for letter in theirs[:count]]:
            return earlier[: end.end()] + later[theirs[count - 1].end() :]
    return None


def stitch(earlier: str, later: str) -> str:
    return _joined_on_letters(earlier, later) or " ".join(trim_overlap(earlier, later)).strip()


def trim_overlap(earlier: str, later: str) -> tuple[str, str]:
    """If the overlap cannot be found, both are kept: a doubled word is better than a lost one."""
    left = earlier.split()
    right = later.split()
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
                return " ".join(left[: first.a - len(tail)]), " ".join(right[first.b :])
            # Cut at the last word that both heard.
            keep = len(left) - after - 1
            return " ".join(left[:keep]), " ".join(right[last.b + last.size - 1 :])
    return earlier, later
