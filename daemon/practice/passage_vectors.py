"""The passages and the common questions as one model sees them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Literal

import numpy as np

from clinicline.daemon.settings.content.common_questions import common_questions
from clinicline.daemon.settings.content.page_markup import as_sentence, split_sentences
from clinicline.daemon.settings.content.pages import Passage
from clinicline.models.vector_cache import VectorCache, Vectors

Role = Literal["query", "passage"]


@dataclass(frozen=True)
class TextModel:
    name: str  # a new one leaves the cached vectors behind
    embed: Callable[[list[str], Role], Vectors]
    reads_sentences: bool  # only a fast model has the time


@dataclass(frozen=True)
class Closeness:
    """Of one question."""

    to_passages: Vectors
    to_topics: Vectors
    # Not centred, which keeps the model's own sense of whether anything fits at all.
    raw: Vectors


def _unit(vectors: Vectors) -> Vectors:
    unit: Vectors = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    return unit


class _Groups:
    """Several vectors for each passage or topic, of which the nearest counts."""

    def __init__(self, texts: Sequence[Sequence[str]], embed: Callable[[list[str]], Vectors]):
        self.vectors = embed([text for group in texts for text in group])
        self.starts = [0, *accumulate(map(len, texts[:-1]))]

    def centre(self, centre: Vectors) -> None:
        self.vectors = _unit(self.vectors - centre)

    def nearest(self, asked: Vectors) -> Vectors:
        return np.maximum.reduceat(asked @ self.vectors.T, self.starts, axis=-1)


class PassageVectors:
    """What every question to a clinic has in common is subtracted, leaving what it is about."""

    def __init__(self, passages: Sequence[Passage], model: TextModel, cache: VectorCache) -> None:
        def cached(role: Role, texts: list[str]) -> Vectors:
            return cache.vectors(f"{model.name} {role}", texts, lambda new: model.embed(new, role))

        as_queries = partial(cached, "query")
        as_passages = partial(cached, "passage")
        topics = common_questions().values()
        subjects = [topic.page for topic in topics]
        self._model = model
        self._wordings = _Groups([topic.asked for topic in topics], as_queries)
        self._usual_question = self._wordings.vectors.mean(axis=0)
        self._wordings.centre(self._usual_question)
        self._usual_passage = as_passages(subjects).mean(axis=0)
        as_asked = _unit(np.add.reduceat(self._wordings.vectors, self._wordings.starts))
        self._topics = _unit(as_asked + _unit(as_queries(subjects) - self._usual_question))

        self._whole = as_passages([f"{as_sentence(p.heading)} {p.text}" for p in passages])
        self._lengths = np.linalg.norm(self._whole - self._usual_passage, axis=1)
        self._headings = _Groups([(p.heading, *p.questions) for p in passages], as_queries)
        self._headings.centre(self._usual_question)
        self._sentences = None
        if model.reads_sentences:
            self._sentences = _Groups([split_sentences(p.text) for p in passages], as_passages)
            self._sentences.centre(self._usual_passage)
        self.topics_to_passages = self._to_passages(self._topics)

    def _to_passages(self, asked: Vectors) -> Vectors:
        usual = (asked @ self._usual_passage)[..., np.newaxis]
        whole = (asked @ self._whole.T - usual) / self._lengths
        views = [whole, self._headings.nearest(asked)]
        weights = [2, 1]
        if self._sentences:
            views.append(self._sentences.nearest(asked))
            weights.append(2)
        closeness: Vectors = np.average(views, axis=0, weights=weights)
        return closeness

    def closeness(self, question: str) -> Closeness:
        raw = self._model.embed([question], "query")[0]
        asked = _unit(raw - self._usual_question)
        to_topics = (self._wordings.nearest(asked) + self._topics @ asked) / 2
        return Closeness(self._to_passages(asked), to_topics.astype(np.float32), self._whole @ raw)
