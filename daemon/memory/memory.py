"""A patient's memory: written after each call, searched by the nurse, and drawn on by the agent."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from clinicline.daemon.dialogue.care_order import PatientHistory, Promise, Topic
from clinicline.daemon.dialogue.nlu.formulary import Formulary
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
_MOST_BROUGHT_UP = 2
_SHOWN_KINDS = ("name", "medication", "provider", "pharmacy", "body", "symptom")


class Memory:
    def __init__(self, store: Store, snapshot: Snapshot) -> None:
        self._store = store
        self._clinic = snapshot.settings.clinic
        self.vectors = FactEmbeddings(snapshot.settings.library)
        formulary = Formulary(snapshot.script, snapshot.rulebook.reader)
        self._reader = EntityReader(snapshot.memory, formulary)

    def note(self, call: Row, found: Sequence[tuple[Episode, Sequence[Observation]]]) -> None:
        """Of a call that has ended. An unverified caller's words are never kept here."""
        if any(episode.patient for episode, _ in found) and not self._store.facts.has_read(
            call["id"]
        ):
            noted = [FactExtractor(self._reader, self.vectors).note(call, *each) for each in found]
            facts, links = ([row for each in noted for row in each[part]] for part in (0, 1))
            self._store.facts.add(call["id"], facts, links)

    def graph(self, patient: Patient) -> Graph:
        return Graph(self._store, patient.id, self._reader.on_file(patient))

    def _day(self, fact: Fact) -> str:
        return f"{self._clinic.local_time(fact.time):%Y-%m-%d}"

    def recall(self, patient: Patient, question: str, limit: int) -> list[Row]:
        """The best first."""
        if not (graph := self.graph(patient)).facts:
            return []
        asked = self._reader.read(question, patient)
        best = ranking.ranked(graph, self.vectors.nearness(question, graph.vectors), asked, limit)
        lines = self._store.facts.evidence(patient.id, [graph.facts[at].id for at, _ in best])
        return [
            {
                "text": (fact := graph.facts[at]).text
                + ("" if newer is None else f" (Superseded on {self._day(graph.facts[newer])}.)")
                + (f" (A nurse's correction: {fact.correction})" if fact.correction else ""),
                "evidence": [line["text"] for line in lines.get(fact.id, ())],
                "id": fact.id,
                "call_id": fact.call_id,
                "time": fact.time.isoformat(timespec="seconds"),
                "about": sorted(
                    entity for entity in fact.entities if kind_of(entity) in _SHOWN_KINDS
                ),
                "superseded_by": None if newer is None else graph.facts[newer].id,
            }
            for at, newer in best
        ]

    def _topic(self, entity: str) -> Iterator[Topic]:
        (kind, _, name), source = entity.partition(":"), self._reader.script.source
        if kind == "body":
            yield Topic("pain", name, f"your {name}")
        elif kind == "symptom":
            yield Topic(kind, name, source.spoken.get(name, name.replace("_", " ")))

    def recollect(self, patient: Patient, now: datetime) -> PatientHistory:
        """From their own words since the last check-in began, or else on their last call."""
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
        promises = [
            Promise(*target.split(":", 1)) for target, relation in newest if relation == PROMISES
        ]
        return PatientHistory(tuple(topics[:_MOST_BROUGHT_UP]), tuple(promises[:_MOST_BROUGHT_UP]))
