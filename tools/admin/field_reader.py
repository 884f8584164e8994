"""Reads one field from text or a recording, as a call that had just asked for it would."""

import functools
from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING

from clinicline.daemon.settings.snapshot import Snapshot
from clinicline.daemon.triage.cases import TriageCase

if TYPE_CHECKING:
    from clinicline.daemon.call.file_transcriber import FileTranscriber
    from clinicline.daemon.dialogue.nlu.utterance import Utterance


def _date(said: "Utterance") -> object:
    from clinicline.daemon.dialogue.nlu.slots import wanted

    return days.first if (days := wanted(said).days) else None


def _time(said: "Utterance") -> object:
    """For "after three" this is three, and for "in the morning" it is None."""
    from clinicline.daemon.dialogue.nlu.slots import wanted

    if hours := wanted(said).hours:
        return hours.at or hours.limit
    return None


def _phone(said: "Utterance") -> object:
    from clinicline.daemon.lang.en.normalise import phone_number

    return phone_number(said.digits)


def _intent(said: "Utterance") -> object:
    from clinicline.daemon.dialogue.nlu.interpreter import first_intent

    return first_intent(said)


def _provider(said: "Utterance") -> object:
    return said.provider(said.spans("provider"))


def _medication(said: "Utterance") -> object:
    return next((name for name, _ in said.language.drugs.find(said.spelt_out)), None)


_READERS: dict[str, Callable[["Utterance"], object]] = {
    "date": _date,
    "time": _time,
    "birth_date": lambda said: said.birth_date(expected=True),
    "name": lambda said: said.name() or None,
    "phone": _phone,
    "digits": lambda said: said.digits or None,
    "confirm": lambda said: said.agrees,
    "intent": _intent,
    "provider": _provider,
    "medication": _medication,
}
_KINDS = {"confirm": "yes_no", "time": "date", "provider": "date"}
FIELDS = tuple(_READERS)


class FieldReader:
    def __init__(self, snapshot: Snapshot, field: str, now: datetime | None) -> None:
        from clinicline.daemon.dialogue.nlu.understanding import Understanding
        from clinicline.models.embedding import Embedder

        self._snapshot = snapshot
        self._field = field
        self._today = snapshot.settings.clinic.local_time(now).date()
        embedder = Embedder(snapshot.settings.library.embedder())
        self._language = Understanding(snapshot.script, embedder, snapshot.rulebook)

    @functools.cached_property
    def _transcriber(self) -> "FileTranscriber":
        from clinicline.daemon.call.file_transcriber import FileTranscriber

        return FileTranscriber(self._snapshot, None)

    def read(self, case: TriageCase) -> dict[str, object]:
        from clinicline.daemon.dialogue.nlu.asr_prompts import steer_for
        from clinicline.daemon.dialogue.nlu.evidence import best_value
        from clinicline.daemon.dialogue.nlu.utterance import Utterance
        from clinicline.daemon.dialogue.state import Asking
        from clinicline.daemon.dialogue.view import plain_value
        from clinicline.models.hypothesis import Hypothesis
        from clinicline.tools.admin.audio_import import read_recording

        heard: tuple[Hypothesis, ...] = (Hypothesis(case.text or " ".join(case.turns or ()), 1),)
        asking = Asking(self._field, _KINDS.get(self._field, self._field), self._field, "")
        if case.audio:
            steer = steer_for(asking, self._snapshot, ())
            heard = self._transcriber.hypotheses(read_recording(case.audio), steer)
        readings = [
            Utterance(h.text, self._today, self._language, asking.context, h.probability)
            for h in heard
        ]
        value, confidence = best_value(readings, _READERS[self._field]) or (None, 0)
        answer: dict[str, object] = {"value": plain_value(value)}
        if case.audio:
            answer |= {"heard": [each.text for each in heard], "confidence": round(confidence, 2)}
        return answer
