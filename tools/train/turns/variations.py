"""Varies the examples afresh for each epoch: other questions, other values, and turns joined."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from clinicline.daemon.lang.example_turns import ANY, Example, Piece
from clinicline.models.turn_labels import ANSWERS, FREE_CONTEXTS, QUESTIONS, REQUESTS, Context

_MOVED_SHARE = 0.3
_JOINED_SHARE = 0.22
_UNPUNCTUATED_SHARE = 0.3
_NONSENSE_SHARE = 0.02
_TO_A_QUESTION = (Context.OPEN, Context.ANYTHING_ELSE, Context.CONFIRM, Context.OFFER, Context.WHEN)
_SWAPPED_SHARES = {
    **dict.fromkeys(("me", "patient", "drug", "provider", "not_provider", "born"), 0.5),
    **dict.fromkeys(("pharmacy", "insurer", "supply", "late"), 0.4),
    **dict.fromkeys(("want", "not", "visit", "reason", "item"), 0.15),
}
_SAME_VALUES = {"patient": "me", "not_provider": "provider"}
_BOUND = tuple(each for each in Context if each not in FREE_CONTEXTS)
_ABOUT_A_VISIT = {"book", "symptom", "reschedule", "cancel", "waitlist", "confirm_visit"}
_NOT_PATIENTS = {"professional", "critical_result", "sales"}
_LONGEST_PART = 110  # characters


def _joined(first: Example, second: Example) -> Example:
    gap = Piece(" " if re.search(r"[.?!,]$", first.text) else random.choice((". ", ", ")))
    pieces = (*first.pieces, gap, *second.pieces)
    return Example(first.context, first.labels | second.labels, pieces)


class Variations:
    def __init__(self, examples: Sequence[Example], drugs: Sequence[str]) -> None:
        self._examples = examples
        self._values: dict[object, list[str]] = defaultdict(list)
        for example in examples:
            for piece in example.pieces:
                self._values[self._kind(example, piece)].append(piece.text)
        self._values["drug"] += drugs
        long = (each for each in examples if len(each.text) > _LONGEST_PART // 2)
        untagged = (piece.text for each in long for piece in each.pieces if piece.tag == "none")
        counts = Counter(word for text in untagged for word in re.findall(r"\b[a-z]{4,}", text))
        self._rare_words = [word for word, count in counts.items() if count == 1]
        bare = (each for each in examples if each.answer != "none" and " " not in each.text)
        self._answer_words = {_first_word(each) for each in bare}
        self._requests = [each for each in examples if self._stands_alone(each)]
        self._openings = [each for each in examples if _may_lead(each)]

    @staticmethod
    def _kind(example: Example, piece: Piece) -> object:
        if piece.tag in ("reason", "item"):
            return piece.tag, example.labels & {*REQUESTS}
        return _SAME_VALUES.get(piece.tag, piece.tag)

    def _stands_alone(self, example: Example) -> bool:
        """It asks for something, and would ask the same in the middle of a call."""
        return (
            example.context == Context.OPEN
            and bool(example.labels & {*REQUESTS, *QUESTIONS})
            and not example.labels & {*_NOT_PATIENTS, *ANSWERS}
            and _first_word(example) not in self._answer_words
        )

    def _contexts(self, example: Example) -> Sequence[Context]:
        """The other questions after which it means the same."""
        if self._stands_alone(example):
            if example.labels <= {*QUESTIONS}:
                return tuple(Context)
            is_about_a_visit = example.labels & _ABOUT_A_VISIT
            others = (Context.CONFIRM, Context.IDENTITY) if is_about_a_visit else _BOUND
            return (*others, Context.ANYTHING_ELSE, Context.ANYTHING_ELSE)
        is_bare = len(example.labels) == 1 and example.answer != "none" and len(example.pieces) == 1
        if example.context == Context.CONFIRM and is_bare:
            return (Context.OFFER, *(each for each in Context if each != Context.ANYTHING_ELSE))
        if example.context == Context.WHEN and not example.labels & {*ANSWERS}:
            return (Context.OFFER, Context.CONFIRM, Context.OPEN)
        if example.context == Context.IDENTITY and not example.labels & {*ANSWERS}:
            return (Context.OPEN, Context.CONFIRM, Context.DETAIL)
        return ()

    def _varied(self, example: Example) -> Example:
        context = example.context
        if context == ANY:
            context = random.choice(tuple(Context))
        elif random.random() < _MOVED_SHARE:
            context = random.choice(self._contexts(example) or (context,))
        pieces = [
            replace(
                piece, text=random.choice(self._values[self._kind(example, piece)] or [piece.text])
            )
            if random.random() < _SWAPPED_SHARES.get(piece.tag, 0)
            else piece
            for piece in example.pieces
        ]
        if random.random() < _UNPUNCTUATED_SHARE:
            pieces = [replace(p, text=re.sub(r"[.,?!;](?!\d)", "", p.text)) for p in pieces]
        return Example(context, example.labels, tuple(pieces))

    def _pairs(self) -> Iterator[Example]:
        for _ in range(round(_JOINED_SHARE * len(self._examples))):
            first = random.choice(self._openings)
            second = random.choice(self._requests)
            both = first.labels | second.labels
            clashes = bool(first.labels & _ABOUT_A_VISIT) or first.context in ("offer", "when")
            # A symptom beside a booking or a question for the nurse is only its reason.
            if (clashes and second.labels & _ABOUT_A_VISIT) or {"symptom", "clinical"} <= both:
                continue
            if len(first.text) < _LONGEST_PART > len(second.text):
                yield _joined(first, second)

    def _nonsense(self) -> Iterator[Example]:
        """Noise is heard as words, and these must mean nothing."""
        for _ in range(round(_NONSENSE_SHARE * len(self._examples))):
            words = " ".join(random.sample(self._rare_words, random.randint(1, 4)))
            yield Example(random.choice(_TO_A_QUESTION), frozenset(), (Piece(words),))

    def epoch(self) -> list[Example]:
        return [self._varied(each) for each in (*self._examples, *self._pairs(), *self._nonsense())]


def _first_word(example: Example) -> str:
    return "".join(re.findall(r"\w+", example.text.lower())[:1])


def _may_lead(example: Example) -> bool:
    """A request or a question may follow it in the same turn."""
    closes = {"goodbye", "thanks", "hello", "more", "unsure", "never_mind", *_NOT_PATIENTS}
    return example.context not in (ANY, *FREE_CONTEXTS) and not example.labels & closes
