"""A frame: what one turn means, as labels and tagged words, before any value is parsed."""

import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from clinicline.models.turn_encoder import MAX_TOKENS, Array, TurnEncoder
from clinicline.models.turn_labels import ACTS, ANSWERS, LABELS, QUESTIONS, REQUESTS, TAGS, Context

_UNIT = re.compile(r"\w[\w'’]*|\S")
_EDGES = " .,;:!?-"
_HALF = 0.5
# Of a long turn, these hold only if they hold for all of it.
_OF_THE_WHOLE = [LABELS.index(name) for name in ACTS if name not in ("correction", "another")]

Offsets = list[tuple[int, int]]


@dataclass(frozen=True)
class Span:
    tag: str
    words: str
    place: tuple[int, int] | None = None  # in the text, unless the cloud model reworded it
    in_question: bool = False


@dataclass(frozen=True)
class Frame:
    """Probabilities are by the names in turn_labels.py, and a name that is missing has none."""

    labels: Mapping[str, float] = field(default_factory=dict)
    answers: Mapping[str, float] = field(default_factory=dict)
    spans: tuple[Span, ...] = ()
    question: str = ""  # the words of a side question

    def meaning(self, label: str) -> "Frame":
        """With that as its one request or question, once the caller has said which they meant."""
        kept = {name: self.labels[name] for name in LABELS if name in self.labels}
        others = dict.fromkeys((*REQUESTS, *QUESTIONS), 0.0)
        return replace(self, labels=kept | others | {label: 1})


def _windows(text: str, offsets: Offsets) -> Iterator[slice]:
    """Each fits one pass, and ends with a sentence if it can."""
    start = 0
    while len(offsets) - start > MAX_TOKENS:
        ends = range(start + MAX_TOKENS, start + MAX_TOKENS // 2, -1)
        end = next((at for at in ends if text[offsets[at - 1][0]] in ".?!"), ends[0])
        yield slice(start, end)
        start = end
    yield slice(start, len(offsets))


def _by_word(text: str, offsets: Offsets, rows: Array) -> Iterator[tuple[re.Match[str], Array]]:
    """A word's pieces vote, so that no span ends inside one."""
    starts = np.array([start for start, _ in offsets])
    for word in _UNIT.finditer(text):
        first, last = np.searchsorted(starts, word.span())
        if first < last:
            yield word, rows[first:last].mean(0)


def _spans(text: str, words: list[tuple[re.Match[str], Array]]) -> Iterator[Span]:
    for tag, run in itertools.groupby(words, lambda word: TAGS[word[1][:-1].argmax()]):
        inside = [(word, row) for word, row in run if word[0] not in _EDGES]
        if tag != TAGS[0] and inside:
            start = inside[0][0].start()
            end = inside[-1][0].end()
            yield Span(tag, text[start:end], (start, end), bool(inside[0][1][-1] >= _HALF))


def read_frame(encoder: TurnEncoder, text: str, context: Context) -> Frame:
    ids, offsets = encoder.tokenizer.split(text)
    if not ids:
        return Frame()
    passes = [encoder.score(ids[window], context) for window in _windows(text, offsets)]
    by_window = np.array([each.labels for each in passes])
    labels = by_window.max(0)
    labels[_OF_THE_WHOLE] = by_window.min(0)[_OF_THE_WHOLE]
    # The answer opens the turn, but a no anywhere takes a yes back.
    answer = passes[0].answer.copy()
    answer[ANSWERS.index("yes")] *= min(
        (1 - each.answer[ANSWERS.index("no")] for each in passes[1:]), default=1
    )
    rows = np.concatenate([np.column_stack([each.tags, each.question]) for each in passes])
    words = list(_by_word(text, offsets, rows))
    asked = [word for word, row in words if row[-1] >= _HALF]
    return Frame(
        dict(zip(LABELS, labels.tolist(), strict=True)),
        dict(zip(ANSWERS, answer.tolist(), strict=True)),
        tuple(_spans(text, words)),
        text[asked[0].start() : asked[-1].end()] if asked else "",
    )
