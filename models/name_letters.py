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
_NEAR_NAMES = 3
# A telephone takes away most of what tells the letters of one rhyme apart.
_RHYMES = str.maketrans("BCDGPTVZJKNSYQ", "EEEEEEEEAAMFIU")
_OTHER_LETTER_NATS = 1.5
_OTHER_RHYME_NATS = 1
# So few are tried that they had better be near than merely common.
_NEARNESS = 1.8


class Part(IntEnum):
    """The columns of the table's `name_costs`."""

    FIRST = 0
    LAST = 1
    EITHER = 2


@dataclass(frozen=True)
class _Census:
    rows: dict[str, int]
    common: list[str]
    rhymed: list[str]  # the same, with the letters of a rhyme as one
    lengths: NDArray[np.float32]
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
        common = names[:_COMMON_NAMES]
        rhymed = [name.translate(_RHYMES) for name in common]
        lengths = np.array(list(map(len, common)), np.float32)
        return _Census(rows, common, rhymed, lengths, stored["name_costs"], stored["letter_costs"])


@functools.lru_cache(maxsize=4096)
def log_chance(name: str, part: Part) -> float:
    census = _census()
    steps = sum(int(census.letter_costs[ngram]) for ngram in ngrams(name))
    by_letters = _UNLISTED - steps / STEPS_A_NAT
    if (row := census.rows.get(name)) is None:
        return by_letters
    return float(np.logaddexp(by_letters, -int(census.name_costs[row, part]) / STEPS_A_NAT))


def mishearing_nats(heard: Sequence[str], names: Sequence[str]) -> NDArray[np.float32]:
    """How unlikely each name is to be heard so, with a row for each run of letters in `heard`."""
    return _nats(heard, names, [name.translate(_RHYMES) for name in names])


def _nats(heard: Sequence[str], names: Sequence[str], rhymed: Sequence[str]) -> NDArray[np.float32]:
    letters = process.cdist(heard, names, scorer=Levenshtein.distance, dtype=np.float32)
    blurred = [run.translate(_RHYMES) for run in heard]
    rhymes = process.cdist(blurred, rhymed, scorer=Levenshtein.distance, dtype=np.float32)
    return np.asarray(_OTHER_LETTER_NATS * letters + _OTHER_RHYME_NATS * rhymes)


def names_near(heard: Sequence[str], part: Part) -> dict[str, list[str]]:
    """For each run of letters, the few common names that it is likeliest a mishearing of."""
    census = _census()
    chances = census.lengths - census.name_costs[:_COMMON_NAMES, part] / np.float32(STEPS_A_NAT)
    scores = chances - _NEARNESS * _nats(heard, census.common, census.rhymed)
    best = np.argpartition(scores, -_NEAR_NAMES)[:, -_NEAR_NAMES:]
    return {run: [census.common[at] for at in row] for run, row in zip(heard, best, strict=True)}
