"""Ranks a patient's facts for a question: by embedding, shared words and entities, and links."""

import math

import numpy as np

from clinicline.daemon.memory.embeddings import Matrix
from clinicline.daemon.memory.entities import EntityReading, kind_of
from clinicline.daemon.memory.graph import Graph

# What each counts for, beside nearness in meaning. These were tuned on the development questions.
_WORDS = 0.2
_TOPICS = 0.1
_NODES = 0.2
_JOIN = 0.5
_SEEDS = 2
# How alike two facts must be for the newer to replace the older, by what they share.
_ALIKE = {"pharmacy": 0.2, "medication": 0.35, "body": 0.35, "symptom": 0.3, "topic": 0.45, "": 0.6}
_ALIKE_AS_ANSWERS = 0.45
_SHARED = 0.25
_LEADERS = 4
_LOOKED_AT = 12
_JOINED_BY = ("name", "medication", "provider")
_EDGE = 1e-4


def _share(holders: list[list[int]], facts: int) -> Matrix:
    """How much of the question each fact has, where what is rare counts for more."""
    scores = np.zeros(facts, np.float32)
    total = 0.0
    for places in holders:
        weight = math.log(1 + facts / max(1, len(places)))
        scores[places] += weight
        total += weight if places else weight / 2
    return scores / max(total, 1)


def _in_common(graph: Graph, asked: EntityReading) -> Matrix:
    facts = graph.facts
    terms = set(asked.terms)
    entities = graph.resolved(asked.entities, terms)
    by_term = [[at for at, fact in enumerate(facts) if term in fact.terms] for term in terms]
    by_topic = [graph.about.get(each, []) for each in entities if kind_of(each) == "topic"]
    by_node = [graph.about.get(each, []) for each in entities if kind_of(each) != "topic"]
    scores = np.zeros(len(facts), np.float32)
    for weight, holders in ((_WORDS, by_term), (_TOPICS, by_topic), (_NODES, by_node)):
        scores += weight * _share(holders, len(facts))
    return scores


def _joined(graph: Graph, scores: Matrix) -> Matrix:
    """A good fact draws up those about the same person or drug, and the more so if they are few."""
    joined = scores.copy()
    for place, seed in enumerate(np.argsort(-scores)[:_SEEDS], 1):
        for entity in (e for e in graph.facts[seed].entities if kind_of(e) in _JOINED_BY):
            others = graph.about[entity]
            share = _JOIN * math.sqrt(2 / len(others) / place)
            drawn = scores[others] + share * (scores[seed] - scores[others])
            joined[others] = np.maximum(joined[others], drawn)
    return joined


def _successor(graph: Graph, old: int) -> int | None:
    """The later fact that says most surely that this one no longer holds."""
    earlier = graph.facts[old]
    margins = {}
    likeness = graph.vectors[:, 0] @ graph.vectors[old, 0]
    pharmacies = {entity for entity in earlier.entities if kind_of(entity) == "pharmacy"}
    for at, fact in enumerate(graph.facts[old + 1 :], old + 1):
        other = pharmacies and {e for e in fact.entities if kind_of(e) == "pharmacy"} - pharmacies
        if fact.call_id != earlier.call_id and (fact.is_a_change or other):
            shared = {"", *map(kind_of, fact.entities & earlier.entities)}
            if other:
                shared.add("pharmacy")
            margins[at] = likeness[at] - min(_ALIKE[kind] for kind in shared if kind in _ALIKE)
    return max((at for at in margins if margins[at] > 0), key=margins.__getitem__, default=None)


def _newer_first(graph: Graph, best: list[int], asked: EntityReading) -> list[int]:
    """Two facts that both answer the question need less in common for the newer to lead."""
    if "the_past" in asked.cues:
        return best
    lead = best[0]
    is_about_now = "the_present" in asked.cues
    for at in sorted(best[:_LEADERS]):
        old = graph.facts[lead]
        new = graph.facts[at]
        likeness = graph.vectors[at, 0] @ graph.vectors[lead, 0]
        needed = _ALIKE_AS_ANSWERS
        if old.entities & new.entities & asked.entities:
            needed -= _SHARED
        is_alike = likeness >= needed
        if (
            at > lead
            and new.call_id != old.call_id
            and (new.is_a_change or is_about_now)
            and is_alike
        ):
            lead = at
    return [lead, *(at for at in best if at != lead)]


def ranked(
    graph: Graph, nearness: Matrix, asked: EntityReading, limit: int
) -> list[tuple[int, int | None]]:
    """Indexes of the best facts, each with that of any fact that supersedes it and so leads it."""
    scores = _joined(graph, nearness + _in_common(graph, asked))
    newer: dict[int, int | None] = {}
    for first in np.argsort(-scores)[: max(limit, _LOOKED_AT)].tolist():
        at = first
        while at not in newer:
            later = _successor(graph, at)
            newer[at] = later
            if later is None:
                break
            if "the_past" not in asked.cues:
                scores[later] = max(scores[later], scores[at] + _EDGE)
            at = later
    best = np.argsort(-scores)[:limit].tolist()
    return [(at, newer.get(at)) for at in _newer_first(graph, best, asked)]
