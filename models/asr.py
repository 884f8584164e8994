"""Speech recognition: one quick Whisper pass over a few seconds of telephone audio."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from clinicline.dsp.audio import Pcm
from clinicline.models.hypothesis import Steer, Transcript


class Recognizer(Protocol):
    def transcribe(self, pcm: Pcm, steer: Steer | None = None) -> Transcript: ...


@dataclass(frozen=True)
class RecognizerSetup:
    """All that a worker process needs to make a recogniser."""

    folder: Path
    window_s: int = 10  # only a model without an adapter has a window
    vocabulary: tuple[str, ...] = ()
    device: str = "cpu"
    threads: int = 1
    only_foreign: bool = False
    beams: int = 1  # of an adapted model's passes that are not steered

    def load(self) -> Recognizer:
        # Imported here, so that the line process can hold a setup without loading CTranslate2.
        from clinicline.models.asr_adapted import AdaptedRecognizer
        from clinicline.models.asr_padded import PaddedRecognizer
        from clinicline.models.whisper import Whisper

        whisper = Whisper(self.folder, self.device, self.threads)
        vocabulary = list(self.vocabulary)
        if whisper.is_adapted:
            return AdaptedRecognizer(whisper, vocabulary, self.beams)
        return PaddedRecognizer(whisper, self.window_s, vocabulary, only_foreign=self.only_foreign)
