"""Finds the passage of the clinic's pages that answers a caller's question, if any does.

A question is compared with each passage directly, and by way of the common questions that it is
near. "Do you take Visa?" shares no word with "Forms of payment", but is a wording of that topic.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clinicline.daemon.practice.passage_vectors import PassageVectors, Role, TextModel
from clinicline.daemon.settings.content.common_questions import common_questions
from clinicline.daemon.settings.content.pages import Passage
from clinicline.models.embedding import shared_embedder
from clinicline.models.encoder import shared_encoder
from clinicline.models.library import EMBEDDER, ENCODER, PINNED_REVISIONS, Library
from clinicline.models.vector_cache import VectorCache, Vectors

# These were tuned together on the development cases of `bench.questions`.
_NO_TOPIC_CLOSENESS = 0.37
_TOPIC_TEMPERATURE = 0.05
_TOPIC_WEIGHT = 0.7
_RAW_WEIGHT = 2.4
_USUAL_RAW = 0.8
# A common question is close to its own answer, so it has to clear a higher bar.
_COMMON_PENALTY = 0.15
_ANSWERS_FROM = 0.24

_PASSAGE_TOKENS = 128
# MiniLM would drop the start of a longer text, where the heading is.
_MINILM_WORDS = 45


@dataclass(frozen=True)
class PassageMatch:
    passage: Passage
    score: float
    topic: str = ""  # the common question that was asked, if it was one


def _models(library: Library) -> tuple[TextModel, TextModel]:
    e5 = shared_encoder(library.encoder(), _PASSAGE_TOKENS)
    minilm = shared_embedder(library.embedder())

    def by_minilm(texts: list[str], role: Role) -> Vectors:
        if role == "passage":
            texts = [" ".join(text.split()[:_MINILM_WORDS]) for text in texts]
        return np.array([minilm.sentence(text) for text in texts])

    return (
        TextModel(PINNED_REVISIONS[ENCODER], e5.vectors, reads_sentences=False),
        TextModel(PINNED_REVISIONS[EMBEDDER], by_minilm, reads_sentences=True),
    )


class PassageSearch:
    def __init__(self, passages: Sequence[Passage], library: Library) -> None:
        """Embeds whatever is not cached, which may take minutes."""
        self._passages = passages
        self._topics = [*common_questions(), ""]
        self._spaces = []
        if passages:
            cache = VectorCache(library.fits / "passages.sqlite")
            self._spaces = [PassageVectors(passages, m, cache) for m in _models(library)]

    def best(self, question: str) -> PassageMatch:
        """However poor it is."""
        fine, fast = (space.closeness(question) for space in self._spaces)
        to_topics = (fine.to_topics + fast.to_topics) / 2
        shares = np.exp(np.append(to_topics, _NO_TOPIC_CLOSENESS) / _TOPIC_TEMPERATURE)
        shares /= shares.sum()
        pull = _TOPIC_WEIGHT * shares[:-1]
        scores = np.mean([pull @ space.topics_to_passages for space in self._spaces], axis=0)
        scores += (1 - pull.sum()) * (fine.to_passages + fast.to_passages) / 2
        scores += _RAW_WEIGHT * (fine.raw - _USUAL_RAW) - _COMMON_PENALTY * to_topics.max()
        topic = self._topics[shares.argmax()]
        return PassageMatch(self._passages[scores.argmax()], round(float(scores.max()), 3), topic)

    def search(self, question: str) -> PassageMatch | None:
        if not (self._passages and question.strip()):
            return None
        found = self.best(question)
        return found if found.score >= _ANSWERS_FROM else None
