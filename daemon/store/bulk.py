"""Splits a long job into short transactions, so that an alert never waits behind one."""

import contextlib
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from sqlalchemy import Engine
from sqlalchemy.exc import DBAPIError

from clinicline.daemon.store.database import StoreError
from clinicline.daemon.store.engines import cause, is_shared

T = TypeVar("T")
# SQLite has no queue for its lock. A writer that finds it taken sleeps for up to 100 ms and
# looks again, so it could miss every gap that is shorter than that.
_PAUSE_S = 0.12


def batches(
    pieces: Iterable[T], most: int, size: Callable[[T], int] = lambda _: 1
) -> Iterator[list[T]]:
    """The sizes in a batch add up to at most `most`, unless one piece alone is larger."""
    batch: list[T] = []
    total = 0
    for piece in pieces:
        if batch and total + size(piece) > most:
            yield batch
            batch = []
            total = 0
        batch.append(piece)
        total += size(piece)
    if batch:
        yield batch


def give_way(engine: Engine) -> None:
    """Pauses between two transactions on SQLite. PostgreSQL queues its waiting writers itself."""
    is_a_file = not is_shared(engine) and engine.url.database
    if is_a_file:
        time.sleep(_PAUSE_S)


def write_batches(
    engine: Engine, pieces: Iterable[T], most: int, size: Callable[[T], int] = lambda _: 1
) -> Iterator[list[T]]:
    """Batches to write in one transaction each. Other writers get in between them."""
    for number, batch in enumerate(batches(pieces, most, size)):
        if number:
            give_way(engine)
        yield batch


@contextlib.contextmanager
def safe_to_repeat() -> Iterator[None]:
    """Tells the operator what to do if a job stops between two of its batches."""
    advice = "Part of it may have been done. Run the same command again to finish."
    try:
        yield
    except DBAPIError as error:
        raise StoreError(f"The database failed: {cause(error)}. {advice}") from None
    except KeyboardInterrupt:
        raise StoreError(f"Interrupted. {advice}") from None
