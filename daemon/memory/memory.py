"""A patient's memory: written after each call, searched by the nurse, and used by the assistant."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from clinicline.daemon.dialogue.care_order import PatientHistory, Promise, Topic
from clinicline.daemon.dialogue.nlu.formulary import shared_formulary
from clinicline.daemon.listeners.transcript import Episode, Observation
from clinicline.daemon.memory import ranking
from clinicline.daemon.memory.embeddings import FactEmbeddings
from clinicline.daemon.memory.entities import EntityReader, kind_of
from clinicline.daemon.memory.extraction import CHECKS_IN, ENDS, MENTIONS, PROMISES, FactExtractor
from clinicline.daemon.memory.graph import Fact, Graph
from clinicline.daemon.practice.interface import Patient
from clinicline.daemon.settings.snapshot import Snapshot
from clinicline.daemon.store.queries import Row
from clinicline.daemon.store.store import Store

_LAST_TIME_WITHIN = timedelta(120)
_MAX_BROUGHT_UP = 2
_SHOWN_KINDS = ("name", "medication", "provider", "pharmacy", "body", "symptom")


class Memory:
    def __init__(self, store: Store, snapshot: Snapshot) -> None:
        self._store = store
        self._clinic = snapshot.settings.clinic
        self.embeddings = FactEmbeddings(snapshot.settings.library)
        formulary = shared_formulary(snapshot.script, snapshot.rulebook.reader)
        self._reader = EntityReader(snapshot.memory, formulary)

    def note(self, call: Row, found: Sequence[tuple[Episode, Sequence[Observation]]]) -> None:
        """Stores the facts of a call that has ended. An unverified caller's are never kept."""
        is_verified = any(episode.patient for episode, _ in found)
        if not is_verified or self._store.facts.has_read(call["id"]):
            return
        extractor = FactExtractor(self._reader, self.embeddings)
        facts = []
        links = []
        for episode, observations in found:
            its_facts, its_links = extractor.extract(call, episode, observations)
            facts += its_facts
            links += its_links
        self._store.facts.add(call["id"], facts, links)

    def graph(self, patient: Patient) -> Graph:
        return Graph(self._store, patient.id, self._reader.on_file(patient))

    def _day(self, fact: Fact) -> str:
        return f"{self._clinic.local_time(fact.time):%Y-%m-%d}"

    def _shown(self, fact: Fact, newer: Fact | None, lines: Sequence[Row]) -> Row:
        text = fact.text
        if newer:
            text += f" (Superseded on {self._day(newer)}.)"
        if fact.correction:
            text += f" (A nurse's correction: {fact.correction})"
        return {
            "text": text,
            "evidence": [line["text"] for line in lines],
            "id": fact.id,
            "call_id": fact.call_id,
            "time": fact.time.isoformat(timespec="seconds"),
            "about": sorted(entity for entity in fact.entities if kind_of(entity) in _SHOWN_KINDS),
            "superseded_by": newer.id if newer else None,
        }

    def recall(self, patient: Patient, question: str, limit: int) -> list[Row]:
        """The facts that answer a nurse's question, the best first."""
        graph = self.graph(patient)
        if not graph.facts:
            return []
        asked = self._reader.read(question, patient)
        best = ranking.ranked(
            graph, self.embeddings.nearness(question, graph.vectors), asked, limit
        )
        lines = self._store.facts.evidence(patient.id, [graph.facts[at].id for at, _ in best])
        shown = []
        for at, newer_at in best:
            fact = graph.facts[at]
            newer = None if newer_at is None else graph.facts[newer_at]
            shown.append(self._shown(fact, newer, lines.get(fact.id, ())))
        return shown

    def _topic(self, entity: str) -> Iterator[Topic]:
        kind, _, name = entity.partition(":")
        source = self._reader.script.source
        if kind == "body":
            yield Topic("pain", name, f"your {name}")
        elif kind == "symptom":
            yield Topic(kind, name, source.spoken.get(name, name.replace("_", " ")))

    def recollect(self, patient: Patient, now: datetime) -> PatientHistory:
        """What the assistant may bring up: from the last check-in on, or else the last call."""
        since = self._clinic.instant(now) - _LAST_TIME_WITHIN
        facts = [fact for fact in self.graph(patient).facts if fact.time > since]
        check_ins = [fact.call_id for fact in facts if (CHECKS_IN, "") in fact.links]
        calls = list(dict.fromkeys(fact.call_id for fact in facts))
        lately = calls[calls.index(check_ins[-1]) :] if check_ins else calls[-1:]
        standing: dict[str, str] = {}
        for fact in (fact for fact in facts if fact.call_id in lately):
            for relation, target in fact.links:
                if relation in (ENDS, MENTIONS, PROMISES):
                    standing.pop(target, None)
                if relation in (MENTIONS, PROMISES) and fact.may_be_spoken_of:
                    standing[target] = relation
        newest = list(standing.items())[::-1]
        topics = [
            t for target, relation in newest if relation == MENTIONS for t in self._topic(target)
        ]
        promises = []
        for target, relation in newest:
            if relation == PROMISES:
                kind, _, subject = target.partition(":")
                promises.append(Promise(kind, subject))
        return PatientHistory(tuple(topics[:_MAX_BROUGHT_UP]), tuple(promises[:_MAX_BROUGHT_UP]))
