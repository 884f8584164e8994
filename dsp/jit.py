"""The decorator that compiles a function with numba."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

import numba

P = ParamSpec("P")
R = TypeVar("R")


def kernel(signature: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Compiles at import for just this signature, so no call ever waits for the compiler."""
    return cast(
        "Callable[[Callable[P, R]], Callable[P, R]]",
        numba.njit(signature, cache=True, fastmath=True),
    )
