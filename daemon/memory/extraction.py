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

MENTIONS = "mentions"
IS = "is"
CHANGES = "changes"
ENDS = "ends"
PROMISES = "promises"
CHECKS_IN = "checks_in"
_LONGEST_WORDS = 45
_FEWEST_TERMS = 2
_QUOTED_WORDS = 16
_MOST_IN_A_CALL = 200
_VISITS = {
    "booked": "Booked a visit",
    "rescheduled": "Moved a visit",
    "cancelled": "Cancelled a visit",
}
_ONLY_MANNERS = re.compile(
    r"(?i)\b(?:thanks?|bye|goodbye|hello|hi|yes|yeah|no|nope|please|okay|ok|right|correct|everything|nothing|else|born|name|birth|date)\b"
)


@dataclass
class _Note:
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


def _commitments(said: Said, call: Row) -> Iterator[_Note]:
    for event in said.events:
        if event["type"] in _VISITS:
            when = event["start"].replace("T", " at ")[:19]
            reason = event.get("reason")
            text = f"{_VISITS[event['type']]}: {when}." + f' It is for: "{reason}"' * bool(reason)
            made = [(PROMISES, f"visit:{event['start']}")] * (event["type"] != "cancelled")
            gone = event.get("was") or (event["start"] if event["type"] == "cancelled" else "")
            yield _Note(text, said, made + [(ENDS, f"visit:{gone}")] * bool(gone), False)
    for task, request in (
        (t, r) for t in call["handoffs"] if t["kind"] == "request" for r in said.events
    ):
        is_it = request["type"] == "request" and request["reason"] == task["reason"] != "withdrawn"
        if is_it and task["reason"] == "refill" and (drugs := task["fields"].get("medication")):
            yield _Note(
                f"Asked the nurse for a refill of {drugs}.",
                said,
                [(PROMISES, f"refill:{drugs}")],
                False,
            )
        elif is_it and task["reason"] == "message":
            text = f'Left a message for staff: "{task["fields"].get("message", "")}"'
            yield _Note(text, said, [(PROMISES, "call_back:")], False)


class FactExtractor:
    def __init__(self, reader: EntityReader, vectors: FactEmbeddings) -> None:
        self._reader = reader
        self._vectors = vectors

    def _says_something(self, text: str, patient: Patient) -> bool:
        for name in (*patient.given_names, patient.family_name, f"{patient.birth_date:%B}"):
            text = re.sub(rf"(?i)\b{re.escape(name)}\b", "", text)
        reading = self._reader.read(_ONLY_MANNERS.sub("", text), patient)
        words = [term for term in reading.terms if term.isalpha() and len(term) > 2]
        return bool(reading.entities) or len(words) >= _FEWEST_TERMS

    def _notes(self, call: Row, episode: Episode, patient: Patient) -> Iterator[_Note]:
        for said in episode.said:
            yield from _commitments(said, call)
            answer = next(
                (event for event in said.events if event["type"] in ("check_in", "dose")), None
            )
            if not answer:
                pieces = (p for p in _pieces(said.text) if self._says_something(p, patient))
                yield from (_Note(piece, said) for piece in pieces)
                continue
            topic = answer.get("topic")
            verdict = answer.get("answer")
            subject = answer.get("subject", answer.get("drug"))
            about = f"{answer.get('about', 'Dose of')} {subject}".strip()
            links = [(CHECKS_IN, "")] * (answer["type"] == "check_in")
            if topic:
                entity = f"{'body' if topic[0] == 'pain' else 'symptom'}:{topic[1]}"
                links += [(ENDS if verdict == "no" else MENTIONS, entity), (CHANGES, "")]
            if topic or verdict != "no" or self._says_something(said.text, patient):
                yield from (_Note(f"{about}? {piece}", said, links) for piece in _pieces(said.text))

    def _links(self, note: _Note, reading: EntityReading) -> set[tuple[str, str, str]]:
        links = {("", relation, target) for relation, target in note.links}
        settled = {target for relation, target in note.links if relation in (ENDS, MENTIONS)}
        for entity in reading.entities - settled:
            is_over = entity in reading.over
            links.add(("", ENDS if is_over else MENTIONS, entity))
        links |= {(name, IS, role) for name, role in reading.roles}
        is_a_change = "changes" in reading.cues or any(relation == ENDS for _, relation, _ in links)
        links |= {("", CHANGES, "")} if is_a_change else set()
        return links

    def _intentions(self, note: _Note, patient: Patient) -> Iterator[tuple[str, str, str]]:
        """Never one about a medicine, which the agent would seem to endorse by repeating it."""
        for sentence in sentences(note.said.text):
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

    def note(
        self, call: Row, episode: Episode, heard: Sequence[Observation]
    ) -> tuple[list[Row], list[Row]]:
        if not (patient := episode.patient):
            return [], []
        verified = [e for said in episode.said for e in said.events if e["type"] == "verified"]
        private = [said for each in heard if each.spec.unsafe for said in each.said]
        owners = {"call_id": call["id"], "patient_id": patient.id}
        notes = list({note.text: note for note in self._notes(call, episode, patient)}.values())
        facts = []
        links = []
        for number, note in enumerate(notes[:_MOST_IN_A_CALL]):
            reading = self._reader.read_whole(note.text, patient)
            key = item_id(call["id"], episode.number, number)
            since = timedelta(seconds=note.said.lines[0]["at"], microseconds=number)
            facts.append(
                owners
                | {
                    "id": key,
                    "time": call_time(call) + since,
                    "heard_at": datetime.fromisoformat(call["started_at"]) + since,
                    "text": note.text,
                    "terms": " ".join(dict.fromkeys(reading.terms)),
                    "told_by": verified[-1].get("by", "patient"),
                    "is_private": bool(private),
                    "evidence": list(note.said.lines),
                    "vector": self._vectors.of_fact(note.text),
                }
            )
            found = self._links(note, reading)
            found |= (
                set(self._intentions(note, patient))
                if "intends" in reading.cues and note.is_their_words
                else set()
            )
            links += [
                owners | {"fact": key, "source": source, "relation": relation, "target": target}
                for source, relation, target in sorted(found)
            ]
        return facts, links
