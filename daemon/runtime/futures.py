"""Helpers for code that polls a `concurrent.futures.Future` on each tick, and never blocks."""

from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")


def completed_future(result: T) -> Future[T]:
    future: Future[T] = Future()
    future.set_result(result)
    return future


def failed_future(error: Exception) -> Future[Any]:
    future: Future[Any] = Future()
    future.set_exception(error)
    return future


def has_result(future: Future[Any]) -> bool:
    """True if `future.result()` will return at once, without raising."""
    return future.done() and not future.cancelled() and future.exception() is None


def has_failed(future: Future[Any]) -> bool:
    """True if it ended with an exception. A cancelled future has not failed."""
    return future.done() and not future.cancelled() and future.exception() is not None
