"""One patient's facts and links, as a graph in memory. It holds nothing of any other patient."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property

from clinicline.daemon.memory.embeddings import Matrix, unpacked
from clinicline.daemon.memory.entities import kind_of
from clinicline.daemon.memory.extraction import CHANGES, ENDS, IS, MENTIONS
from clinicline.daemon.store.store import Store
from clinicline.daemon.store.timeline import RETRACTED


@dataclass(slots=True)
class Fact:
    id: str
    call_id: str
    time: datetime
    text: str
    terms: set[str]
    may_be_spoken_of: bool
    correction: str = ""
    entities: set[str] = field(default_factory=set)
    links: list[tuple[str, str]] = field(default_factory=list)
    is_a_change: bool = False


class Graph:
    def __init__(self, store: Store, patient_id: str, on_file: set[tuple[str, str]]) -> None:
        rows, links = store.facts.graph(patient_id)
        overruled = _overruled(store, patient_id)
        rows = [row for row in rows if overruled.get(row.id) != RETRACTED]
        self._vectors = [row.vector for row in rows]
        self.facts = [
            Fact(
                key,
                call_id,
                time.replace(tzinfo=UTC),
                text,
                set(terms.split()),
                told_by == "patient" and not is_private and key not in overruled,
                overruled.get(key, ""),
            )
            for key, call_id, time, text, terms, told_by, is_private, _ in rows
        ]
        self.roles = set(on_file)
        places = {fact.id: at for at, fact in enumerate(self.facts)}
        for key, source, relation, target in links:
            if (at := places.get(key)) is None:
                continue
            fact = self.facts[at]
            fact.links.append((relation, target))
            fact.is_a_change |= relation == CHANGES
            if relation == IS:
                self.roles.add((source, target))
            elif relation in (MENTIONS, ENDS):
                fact.entities.add(target)
        self.names = {e for fact in self.facts for e in fact.entities if kind_of(e) == "name"}
        self.names |= {name for name, _ in on_file}
        self.about: dict[str, list[int]] = defaultdict(list)
        for at, fact in enumerate(self.facts):
            fact.entities = self.resolved(fact.entities, fact.terms)
            for entity in fact.entities:
                self.about[entity].append(at)

    @cached_property
    def _stems(self) -> set[str]:
        return {name.partition(":")[2] for name in self.names}

    @cached_property
    def _aliases(self) -> dict[str, set[str]]:
        """A name implies its role. A role implies a name only if one person has that role."""
        aliases: dict[str, set[str]] = defaultdict(set)
        for name, role in self.roles:
            aliases[name].add(role)
            aliases[role].add(name)
        return {
            key: others
            for key, others in aliases.items()
            if kind_of(key) == "name" or len(others) == 1
        }

    def resolved(self, entities: set[str], terms: set[str]) -> set[str]:
        """Adds known names that had no telling capital, and each name's role or role's name."""
        named = entities | {f"name:{term}" for term in terms & self._stems}
        return named.union(*(self._aliases[entity] for entity in named if entity in self._aliases))

    @cached_property
    def vectors(self) -> Matrix:
        return unpacked(self._vectors)


def _overruled(store: Store, patient_id: str) -> dict[str, str]:
    """By fact: RETRACTED, or the nurse's correction of an entry that has the same line."""
    verdicts: dict[tuple[str, float], str] = {}
    for entry in store.timeline.overruled(patient_id):
        words = f"{entry['signal']} {entry['value']}".replace("_", " ").strip()
        verdict: str = RETRACTED
        if entry["status"] != RETRACTED:
            verdict = f"{words}. {entry['review']['note']}".strip()
        verdicts |= {(entry["call_id"], line["at"]): verdict for line in entry["evidence"]}
    if not verdicts:
        return {}
    found = store.facts.evidence(patient_id, calls={call for call, _ in verdicts})
    return {
        key: ruling
        for key, lines in found.items()
        for line in lines
        if (ruling := verdicts.get((key.rpartition("-")[0], line["at"])))
    }
