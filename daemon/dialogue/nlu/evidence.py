"""Chooses between the values that the readings of one answer give, and says how sure that is."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from clinicline.daemon.dialogue.nlu.utterance import Utterance
from clinicline.daemon.dialogue.state import Asking, Value

T = TypeVar("T")
_SURE = 0.85
_A_GUESS = 0.35


def best_value(
    readings: Sequence[Utterance], parse: Callable[[Utterance], T | None]
) -> tuple[T, float] | None:
    """The valid value with the most probability behind it, and a confidence from 0 to 1.

    A reading that gives no valid value cannot win, but it counts half as much as a rival does.
    So does the probability that no reading has.
    """
    values = [parse(reading) for reading in readings]
    pairs = zip(values, readings, strict=True)
    valid = [(v, each.probability) for v, each in pairs if v is not None and v not in ("", ())]
    if not valid:
        return None

    def support(value: T) -> float:
        return sum(probability for other, probability in valid if other == value)

    best = max((value for value, _ in valid), key=support)
    total = 1 + sum(probability for _, probability in valid)
    return best, 2 * support(best) / total


def in_order_of_sense(readings: Sequence[Utterance], asking: Asking) -> list[Utterance]:
    """The dialogue acts on the first. It need not be the likeliest as mere words."""
    first = readings[0]
    if len(readings) < 2:
        return [first]
    if asking.kind == "yes_no":
        first = max(readings, key=lambda reading: _backing(reading, readings))
    return [first, *(each for each in readings if each is not first)]


def _backing(answer: Utterance, readings: Sequence[Utterance]) -> float:
    """The ways of saying yes add up, as do those of no. Other words need not mean the same."""
    alike = sum(each.probability for each in readings if each.answer == answer.answer)
    return max(answer.probability, alike / 2) if answer.answer == "none" else alike


def is_sure(value: Value[Any]) -> bool:
    return value.confidence >= _SURE


def is_a_guess(value: Value[Any]) -> bool:
    return value.confidence < _A_GUESS and not value.confirmed
