"""How likely a run of letters is as a name, going by the 2020 US census."""

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

TABLE = Path(__file__).with_suffix(".npz")
ORDER = 4
SYMBOLS = 27  # the edge of a name, and then the letters
STEPS_A_NAT = 4
# Rare names are not listed. They are judged by how their letters run.
_UNLISTED = math.log(0.15)
_COMMON_NAMES = 30_000
_LONG_NAME = 4


class Part(IntEnum):
    """The columns of the table's `name_costs`."""

    FIRST = 0
    LAST = 1
    EITHER = 2


@dataclass(frozen=True)
class _Census:
    rows: dict[str, int]
    common: list[str]
    name_costs: NDArray[np.uint8]
    letter_costs: NDArray[np.uint8]


def ngrams(name: str) -> Iterator[tuple[int, ...]]:
    """`name` is in capitals."""
    symbols = [0] * (ORDER - 1) + [ord(letter) - ord("@") for letter in name] + [0]
    return zip(*(symbols[start:] for start in range(ORDER)), strict=False)


@functools.cache
def _census() -> _Census:
    with np.load(TABLE) as stored:
        names = stored["names"].tobytes().decode().split()
        rows = {name: row for row, name in enumerate(names)}
        return _Census(rows, names[:_COMMON_NAMES], stored["name_costs"], stored["letter_costs"])


@functools.lru_cache(maxsize=4096)
def log_chance(name: str, part: Part) -> float:
    census = _census()
    steps = sum(int(census.letter_costs[ngram]) for ngram in ngrams(name))
    by_letters = _UNLISTED - steps / STEPS_A_NAT
    if (row := census.rows.get(name)) is None:
        return by_letters
    return float(np.logaddexp(by_letters, -int(census.name_costs[row, part]) / STEPS_A_NAT))


def names_near(spellings: Sequence[str]) -> dict[str, dict[str, int]]:
    """For each, the common names within a letter or two, and by how many letters they differ."""
    common = _census().common
    table = process.cdist(spellings, common, scorer=Levenshtein.distance, score_cutoff=2)
    near = {}
    for spelling, distances in zip(spellings, table, strict=True):
        rows = np.flatnonzero(distances <= (2 if len(spelling) >= _LONG_NAME else 1))
        near[spelling] = {common[row]: int(distances[row]) for row in rows}
    return near
