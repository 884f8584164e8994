"""Tabulates census names and their letters, for models/name_letters.py."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from clinicline.models.name_letters import ORDER, STEPS_A_NAT, SYMBOLS, TABLE, ngrams
from clinicline.tools.train.adapters.values import census, census_lines

_FIRST_FILES = ("dist.female.first", "dist.male.first")
_LAST_FILES = ("dist.all.last",)
# A context that was seen in fewer names than this leans on the shorter one.
_LEANS_UNDER = 20
# So that no name is ruled out, whatever its language.
_MOST_NATS = 4.5
# The files round a share to one in 100,000. Under this, it is estimated from the name's rank.
_TOO_ROUND = 2e-5
# First names serve as last names, and people give the two in either order.
_SWAPPED = 0.05


def _letter_nats() -> NDArray[np.float64]:
    counts = np.zeros((SYMBOLS,) * ORDER)
    for files, share in ((_LAST_FILES, 1), (_FIRST_FILES, 0.3)):
        names, cumulative = census(*files)
        weights = np.diff([0, *cumulative]) * share * 100_000 / cumulative[-1]
        for name, weight in zip(names, weights, strict=True):
            for ngram in ngrams(name.upper().replace("'", "")):
                counts[ngram] += weight
    chances = np.full(SYMBOLS, 1 / SYMBOLS)
    for length in range(1, ORDER + 1):
        seen = counts.sum(axis=tuple(range(ORDER - length)))
        chances = (seen + _LEANS_UNDER * chances) / (seen.sum(-1, keepdims=True) + _LEANS_UNDER)
    nats: NDArray[np.float64] = np.minimum(-np.log(chances), _MOST_NATS)
    return nats


def _shares(files: tuple[str, ...]) -> dict[str, float]:
    shares: dict[str, float] = defaultdict(float)
    for file in files:
        for rank, line in enumerate(census_lines(file), 1):
            name, percent, *_ = line.split()
            share = float(percent) / 100
            if share <= _TOO_ROUND:
                share = min(_TOO_ROUND, 2.5e-5 * (5000 / rank) ** 1.2)
            shares[name] += share / len(files)
    return shares


def _steps(nats: NDArray[np.float64]) -> NDArray[np.uint8]:
    return (nats * STEPS_A_NAT).round().astype(np.uint8)


def main() -> None:
    first = _shares(_FIRST_FILES)
    last = _shares(_LAST_FILES)
    either = {name: 0.3 * first[name] + 0.7 * last[name] for name in [*last, *first]}
    names = sorted(either, key=lambda name: (-either[name], name))
    shares = np.array([(first[name], last[name], either[name]) for name in names])
    shares = (1 - _SWAPPED) * shares + _SWAPPED * shares[:, -1:]
    np.savez_compressed(
        TABLE,
        names=np.frombuffer(" ".join(names).encode(), np.uint8),
        name_costs=_steps(-np.log(shares)),
        letter_costs=_steps(_letter_nats()),
    )


if __name__ == "__main__":
    main()
