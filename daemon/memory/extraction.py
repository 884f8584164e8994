"""Turns the verified part of a call into facts and links."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from clinicline.daemon.lang.templates import sentences
from clinicline.daemon.listeners.transcript import Episode, Observation, Said
from clinicline.daemon.memory.embeddings import FactEmbeddings
from clinicline.daemon.memory.entities import EntityReader, EntityReading
from clinicline.daemon.practice.interface import Patient
from clinicline.daemon.records.types import call_time
from clinicline.daemon.store.items import item_id
from clinicline.daemon.store.queries import Row

# The relations that a link may have.
MENTIONS = "mentions"
IS = "is"
CHANGES = "changes"
ENDS = "ends"
PROMISES = "promises"
CHECKS_IN = "checks_in"
_LONGEST_WORDS = 45
_FEWEST_TERMS = 2
_QUOTED_WORDS = 16
_MAX_FACTS_PER_CALL = 200
_VISITS = {
    "booked": "Booked a visit",
    "rescheduled": "Moved a visit",
    "cancelled": "Cancelled a visit",
}
_COURTESIES = re.compile(
    r"(?i)\b(?:thanks?|bye|goodbye|hello|hi|yes|yeah|no|nope|please|okay|ok|right|correct|everything|nothing|else|born|name|birth|date)\b"
)


@dataclass
class _Statement:
    text: str
    said: Said
    links: list[tuple[str, str]] = field(default_factory=list)
    is_their_words: bool = True


def _pieces(text: str) -> Iterator[str]:
    """Whole, so that "she" keeps its meaning, unless it is too long for one vector."""
    piece = ""
    for sentence in sentences(text):
        if piece and len(f"{piece} {sentence}".split()) > _LONGEST_WORDS:
            yield piece
            piece = ""
        piece = f"{piece} {sentence}".strip()
    yield piece


def _visit_statement(said: Said, event: Row) -> _Statement:
    when = event["start"].replace("T", " at ")[:19]
    text = f"{_VISITS[event['type']]}: {when}."
    if reason := event.get("reason"):
        text += f' It is for: "{reason}"'
    links = []
    if event["type"] == "cancelled":
        links.append((ENDS, f"visit:{event.get('was') or event['start']}"))
    else:
        links.append((PROMISES, f"visit:{event['start']}"))
        if moved_from := event.get("was"):
            links.append((ENDS, f"visit:{moved_from}"))
    return _Statement(text, said, links, is_their_words=False)


def _commitments(said: Said, call: Row) -> Iterator[_Statement]:
    """What the clinic took on in this turn: a visit, a refill or a call-back."""
    for event in said.events:
        if event["type"] in _VISITS:
            yield _visit_statement(said, event)
    reasons = {event["reason"] for event in said.events if event["type"] == "request"}
    for request in call["handoffs"]:
        if request["kind"] != "request" or request["reason"] not in reasons:
            continue
        if request["reason"] == "refill" and (drugs := request["fields"].get("medication")):
            text = f"Asked the nurse for a refill of {drugs}."
            yield _Statement(text, said, [(PROMISES, f"refill:{drugs}")], is_their_words=False)
        elif request["reason"] == "message":
            text = f'Left a message for staff: "{request["fields"].get("message", "")}"'
            yield _Statement(text, said, [(PROMISES, "call_back:")], is_their_words=False)


class FactExtractor:
    def __init__(self, reader: EntityReader, embeddings: FactEmbeddings) -> None:
        self._reader = reader
        self._embeddings = embeddings

    def _says_something(self, text: str, patient: Patient) -> bool:
        for name in (*patient.given_names, patient.family_name, f"{patient.birth_date:%B}"):
            text = re.sub(rf"(?i)\b{re.escape(name)}\b", "", text)
        reading = self._reader.read(_COURTESIES.sub("", text), patient)
        words = [term for term in reading.terms if term.isalpha() and len(term) > 2]
        return bool(reading.entities) or len(words) >= _FEWEST_TERMS

    def _statements(self, call: Row, episode: Episode, patient: Patient) -> Iterator[_Statement]:
        for said in episode.said:
            yield from _commitments(said, call)
            answer = next(
                (event for event in said.events if event["type"] in ("check_in", "dose")), None
            )
            if not answer:
                pieces = (p for p in _pieces(said.text) if self._says_something(p, patient))
                yield from (_Statement(piece, said) for piece in pieces)
                continue
            topic = answer.get("topic")
            verdict = answer.get("answer")
            subject = answer.get("subject", answer.get("drug"))
            about = f"{answer.get('about', 'Dose of')} {subject}".strip()
            links = []
            if answer["type"] == "check_in":
                links.append((CHECKS_IN, ""))
            if topic:
                entity = f"{'body' if topic[0] == 'pain' else 'symptom'}:{topic[1]}"
                links += [(ENDS if verdict == "no" else MENTIONS, entity), (CHANGES, "")]
            if topic or verdict != "no" or self._says_something(said.text, patient):
                yield from (
                    _Statement(f"{about}? {piece}", said, links) for piece in _pieces(said.text)
                )

    def _links(self, statement: _Statement, reading: EntityReading) -> set[tuple[str, str, str]]:
        """Each link as its source, relation and target. An empty source is the fact itself."""
        links = {("", relation, target) for relation, target in statement.links}
        settled = {target for relation, target in statement.links if relation in (ENDS, MENTIONS)}
        for entity in reading.entities - settled:
            is_over = entity in reading.over
            links.add(("", ENDS if is_over else MENTIONS, entity))
        links |= {(name, IS, role) for name, role in reading.roles}
        if "changes" in reading.cues or any(relation == ENDS for _, relation, _ in links):
            links.add(("", CHANGES, ""))
        return links

    def _intentions(
        self, statement: _Statement, patient: Patient
    ) -> Iterator[tuple[str, str, str]]:
        """What the patient means to do, but never about a medicine.

        The assistant would seem to endorse that by repeating it.
        """
        for sentence in sentences(statement.said.text):
            reading = self._reader.read(sentence, patient)
            is_medical = any(
                each.startswith(("medication:", "topic:adherence")) for each in reading.entities
            )
            is_medical = is_medical or bool(
                re.search(r"(?i)\b(?:tak\w+|pills?|medic\w+|doses?)\b", sentence)
            )
            if (
                "intends" in reading.cues
                and not is_medical
                and len(sentence.split()) <= _QUOTED_WORDS
            ):
                yield "", PROMISES, f"own:{sentence.rstrip('.!?')}"

    def extract(
        self, call: Row, episode: Episode, heard: Sequence[Observation]
    ) -> tuple[list[Row], list[Row]]:
        """The rows to store: the episode's facts, and their links."""
        if not (patient := episode.patient):
            return [], []
        verified = [e for said in episode.said for e in said.events if e["type"] == "verified"]
        private = [said for each in heard if each.spec.unsafe for said in each.said]
        owners = {"call_id": call["id"], "patient_id": patient.id}
        statements = list(
            {
                statement.text: statement for statement in self._statements(call, episode, patient)
            }.values()
        )
        facts = []
        links = []
        for number, statement in enumerate(statements[:_MAX_FACTS_PER_CALL]):
            reading = self._reader.read_whole(statement.text, patient)
            key = item_id(call["id"], episode.number, number)
            since = timedelta(seconds=statement.said.lines[0]["at"], microseconds=number)
            facts.append(
                owners
                | {
                    "id": key,
                    "time": call_time(call) + since,
                    "heard_at": datetime.fromisoformat(call["started_at"]) + since,
                    "text": statement.text,
                    "terms": " ".join(dict.fromkeys(reading.terms)),
                    "told_by": verified[-1].get("by", "patient"),
                    "is_private": bool(private),
                    "evidence": list(statement.said.lines),
                    "vector": self._embeddings.of_fact(statement.text),
                }
            )
            found = self._links(statement, reading)
            if "intends" in reading.cues and statement.is_their_words:
                found.update(self._intentions(statement, patient))
            links += [
                owners | {"fact": key, "source": source, "relation": relation, "target": target}
                for source, relation, target in sorted(found)
            ]
        return facts, links
