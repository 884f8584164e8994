"""The [asr], [tts] and [models] sections of clinicline.toml."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import (
    Field,
)

from clinicline.config import Section
from clinicline.daemon.settings.types import (
    Lowercase,
)
from clinicline.models import library

AUTO = "auto"


class AsrSettings(Section):
    model: str = Field(default=AUTO, min_length=1)
    """The Whisper model that triage listens with while a caller speaks. Give a hub name,
    `name@revision`, or the path of a CTranslate2 folder. `auto` chooses by the number of cores."""
    window_s: int = Field(default=10, ge=6, le=30)
    """The seconds of audio that `model` encodes in each pass, if it has no adapter. A longer window
    is slower and more accurate."""
    workers: int = Field(default=0, ge=0, le=64)
    """The number of processes that run `model`. With 0, it follows the number of cores."""
    second_model: str = AUTO
    """A larger model that hears each phrase once, at its pause. The assistant acts on its words,
    and they are the ones stored. An empty string turns it off, and `language_model` with it."""
    second_window_s: int = Field(default=8, ge=6, le=30)
    """The least seconds of audio that `second_model` or `language_model` encodes in each pass, if
    it has no adapter."""
    language_model: str = "openai/whisper-base"
    """A multilingual model that hears any speech which made little sense as English. An empty
    string turns it off."""
    device: Annotated[Literal["cpu", "cuda"], Lowercase] = "cpu"
    """Where the models run. A GPU has not been tried."""
    threads: int = Field(default=0, ge=0, le=64)
    """The threads that each recognition process uses. With 0, it follows the number of cores."""
    vocabulary: tuple[Annotated[str, Field(max_length=40)], ...] = Field(default=(), max_length=20)
    """Up to 20 of your own terms, like `["colposcopy", "Holter monitor"]`, which the assistant
    listens for. Triage does not use them."""
    partial_every_ms: int = Field(default=250, ge=50, le=1000)
    """The milliseconds between partial transcripts while a caller is speaking."""


class TtsSettings(Section):
    voice: str = Field(default="en_US-ljspeech-medium", min_length=1)
    """A Piper voice's name, or the path of its `.onnx` file."""
    spanish_voice: str = ""
    """The voice for Spanish phrases, like `"es_MX-ald-medium"`. If empty, the English voice reads
    them, in an accent that is hard to follow."""

    @property
    def voices(self) -> list[str]:
        return [self.voice, self.spanish_voice] if self.spanish_voice else [self.voice]


class ModelSettings(Section):
    dir: Path = Field(default_factory=library.default_folder)
    """The folder that `clinicline models fetch` fills."""
