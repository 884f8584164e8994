"""How much a run of spelt letters looks like a name. A telephone blurs B with D, and F with S."""

import functools
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

TABLE = Path(__file__).with_suffix(".npz")
ORDER = 4
SYMBOLS = 27  # the edge of a name, and then the letters
STEPS_A_NAT = 4
# What a letter of an ordinary name costs. Without this, the shorter spelling would always win.
_USUAL_NATS = 2.2
_HEARD_GAP_NATS = 3
SPELT_RUN = re.compile(r"(?<![\w'])[A-Z](?:[-,. ]+[A-Z](?![\w'])){2,}")


def ngrams(name: str) -> Iterator[tuple[int, ...]]:
    """`name` is in capitals."""
    symbols = [0] * (ORDER - 1) + [ord(letter) - ord("@") for letter in name] + [0]
    return zip(*(symbols[start:] for start in range(ORDER)), strict=False)


@functools.cache
def _costs() -> NDArray[np.uint8]:
    with np.load(TABLE) as stored:
        costs: NDArray[np.uint8] = stored["costs"]
    return costs


def _likeness(name: str) -> float:
    return sum(_USUAL_NATS - int(_costs()[ngram]) / STEPS_A_NAT for ngram in ngrams(name))


def _between_pauses(run: str) -> list[str]:
    return [group.replace("-", "") for group in re.split(r"[,. ]+", run)]


def _parted(run: re.Match[str]) -> str:
    groups = _between_pauses(run[0])
    letters = "".join(groups)
    # Beside "double L" or "B as in boy", a run is only a part of the spelling.
    if len(groups) != 2 or re.search(r"(?i)\b(?:double|as in|for|like)\b", run.string):
        return run[0]

    def score(at: int) -> float:
        was_heard = at == len(groups[0])
        return _likeness(letters[:at]) + _likeness(letters[at:]) + _HEARD_GAP_NATS * was_heard

    at = max(range(1, len(letters)), key=score)
    return f"{'-'.join(letters[:at])}, {'-'.join(letters[at:])}"


def with_likeliest_gap(text: str) -> str:
    """Whisper hears that two names were spelt more surely than where the first one ended."""
    return SPELT_RUN.sub(_parted, text)


def name_likeness(text: str) -> float:
    """In nats, of all that is spelt in it: about 0 for a usual name, and 0 if nothing is spelt."""
    total = 0.0
    for run in SPELT_RUN.findall(text):
        groups = _between_pauses(run)
        letters = "".join(groups)
        # Any one pause may be the gap between two names.
        cuts = list(itertools.accumulate(map(len, groups)))
        total += max(sum(map(_likeness, filter(None, (letters[:at], letters[at:])))) for at in cuts)
    return total
