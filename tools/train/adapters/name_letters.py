"""Counts the letters of census names, for models/name_letters.py."""

import numpy as np

from clinicline.models.name_letters import ORDER, STEPS_A_NAT, SYMBOLS, TABLE, ngrams
from clinicline.tools.train.adapters.values import census

# A context that was seen in fewer names than this leans on the shorter one.
_LEANS_UNDER = 20
# So that no name is ruled out, whatever its language.
_MOST_NATS = 7


def main() -> None:
    counts = np.zeros((SYMBOLS,) * ORDER)
    for files, share in ((("dist.all.last",), 1), (("dist.female.first", "dist.male.first"), 0.3)):
        names, cumulative = census(*files)
        weights = np.diff([0, *cumulative]) * share * 100_000 / cumulative[-1]
        for name, weight in zip(names, weights, strict=True):
            for ngram in ngrams(name.upper().replace("'", "")):
                counts[ngram] += weight
    chances = np.full(SYMBOLS, 1 / SYMBOLS)
    for length in range(1, ORDER + 1):
        seen = counts.sum(axis=tuple(range(ORDER - length)))
        chances = (seen + _LEANS_UNDER * chances) / (seen.sum(-1, keepdims=True) + _LEANS_UNDER)
    costs = np.minimum(-np.log(chances), _MOST_NATS) * STEPS_A_NAT
    np.savez_compressed(TABLE, costs=costs.round().astype(np.uint8))


if __name__ == "__main__":
    main()
