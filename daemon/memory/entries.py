"""Formats the entries of a patient's timeline for the console, the API and the command line."""

from clinicline.daemon.listeners.check_in import MEASURES
from clinicline.daemon.settings.snapshot import Snapshot
from clinicline.daemon.store.queries import Row


def titles(snapshot: Snapshot) -> dict[str, str]:
    """The title of every signal that an entry may have."""
    heard = {
        name: signal.title
        for spec in snapshot.listeners
        for name, signal in spec.source.signal.items()
        if spec.name != "privacy"
    }
    others = {"symptom": "Symptom", "pain": "Pain", "emergency": "Emergency"}
    return dict(sorted((heard | others | {n: s.title for n, s in MEASURES.items()}).items()))


def shown(entry: Row) -> Row:
    kept = ("signal", "value", "time", "id", "call_id", "amount", "status", "review")
    lines = entry["evidence"]
    return {key: entry[key] for key in kept} | {
        "evidence": [line["text"] for line in lines],
        "lines": lines,
    }
