"""The settings, audio and services that the line process gives each call."""

from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, fields

from clinicline.daemon.call.recorder import AudioWriter
from clinicline.daemon.dialogue.jobs import SubmitJob
from clinicline.daemon.dialogue.nlu.understanding import Understanding
from clinicline.daemon.records.types import Record
from clinicline.daemon.settings.snapshot import Snapshot
from clinicline.daemon.telephony.leg import Dialler
from clinicline.daemon.transfer.context import TransferContext, TransferPhrases
from clinicline.daemon.triage.classifier import Classifier
from clinicline.dsp.audio import Pcm


@dataclass(frozen=True)
class AssistantServices:
    language: Understanding
    ask: SubmitJob
    speak: Callable[[str, bool, int], Future[Pcm]]


@dataclass(frozen=True)
class CallContext:
    snapshot: Snapshot
    audio: Mapping[str, Pcm]  # each of the snapshot's spoken texts
    classifier: Classifier | None
    engine: Dialler
    spool: Callable[[Record], None]
    can_hear: Callable[[], bool]
    services: AssistantServices | None = None
    audio_writer: AudioWriter | None = None
    is_drill: bool = False

    @property
    def for_transfers(self) -> TransferContext:
        snapshot = self.snapshot
        words = snapshot.script.flows.say | snapshot.phrases.model_dump()
        phrases = TransferPhrases(
            **{each.name: words[each.name] for each in fields(TransferPhrases)}
        )
        return TransferContext(
            snapshot.settings, snapshot.rulebook, phrases, self.audio, self.engine, self.is_drill
        )
