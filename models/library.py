"""The folder of models on disk, and the downloading of those that are missing."""

import functools
import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

_VOICES_REPOSITORY = "rhasspy/piper-voices"
EMBEDDER = "Xenova/all-MiniLM-L6-v2"
ENCODER = "intfloat/e5-small-v2"
_ADAPTERS = Path(__file__).with_name("adapters")
_VOICE_NAME = re.compile(r"(([a-z]+)_[A-Z]+)-(\w+)-(\w+)")
PINNED_REVISIONS = {
    "openai/whisper-tiny.en": "87c7102498dcde7456f24cfd30239ca606ed9063",
    "openai/whisper-tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    "openai/whisper-base.en": "911407f4214e0e1d82085af863093ec0b66f9cd6",
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    EMBEDDER: "751bff37182d3f1213fa05d7196b954e230abad9",
    ENCODER: "ffb93f3bd4047442299a41ebb6fa998a38507c52",
    _VOICES_REPOSITORY: "787e2bde51f316fdd6727dbe37b765f37c766413",
}


class ModelError(Exception):
    """A model is missing or cannot be had. The message says what to do."""


def default_folder() -> Path:
    cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(cache) / "clinicline" / "models"


def is_path(name: str) -> bool:
    return name.startswith(("/", ".", "~"))


def adapter_for(name: str) -> Path | None:
    """The adapter that we have trained for this Whisper model, if any."""
    path = _ADAPTERS / f"{name.removeprefix('openai/')}.safetensors"
    return path if name in PINNED_REVISIONS and path.is_file() else None


@functools.cache
def _whisper_folder_name(name: str) -> str:
    """A release with a new adapter must not run the model that an earlier one made."""
    adapter = adapter_for(name)
    version = f"+{hashlib.sha256(adapter.read_bytes()).hexdigest()[:8]}" if adapter else ""
    return name.replace("/", "--") + version


class Library:
    """A folder of models. It can be copied whole to a machine with no internet.

    A name is a hub name, or an absolute path to a model that is used where it lies.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def whisper(self, name: str, *, fetch: bool = False) -> Path:
        """The CTranslate2 folder of a Whisper model."""
        folder = Path(name) if is_path(name) else self.folder / _whisper_folder_name(name)
        self._require(name, folder / "model.bin", _download_whisper if fetch else None)
        # Without its own tokenizer, faster-whisper would ask the hub for one at every start.
        if not (folder / "tokenizer.json").is_file():
            raise ModelError(f"{folder} has no tokenizer.json. Copy in the model's own.")
        return folder

    def voice(self, name: str, *, fetch: bool = False) -> Path:
        """The ONNX file of a Piper voice."""
        model = Path(name) if is_path(name) else self.folder / name / f"{name}.onnx"
        self._require(name, model, _download_voice if fetch else None)
        return model

    def embedder(self, *, fetch: bool = False) -> Path:
        """The folder of MiniLM."""
        folder = self.folder / EMBEDDER.replace("/", "--")
        self._require(EMBEDDER, folder / "model.onnx", _download_embedder if fetch else None)
        return folder

    def encoder(self, *, fetch: bool = False) -> Path:
        """The CTranslate2 folder of E5."""
        folder = self.folder / ENCODER.replace("/", "--")
        self._require(ENCODER, folder / "model.bin", _download_encoder if fetch else None)
        return folder

    @property
    def fits(self) -> Path:
        """Where classifiers fitted to example sentences, and the pages' vectors, are cached."""
        return self.folder / "fits"

    def _require(self, name: str, file: Path, download: Callable[[str, Path], None] | None) -> None:
        if file.is_file():
            return
        if is_path(name):
            raise ModelError(f"{file} does not exist. Correct the model's path in the settings.")
        if download is None:
            raise ModelError(f"{name} is not in {self.folder}. Run: clinicline models fetch")
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            # A model appears whole or not at all.
            with tempfile.TemporaryDirectory(dir=self.folder, prefix=".fetching-") as scratch:
                ready = Path(scratch, "ready")
                ready.mkdir()
                download(name, ready)
                if not file.is_file():
                    shutil.rmtree(file.parent, ignore_errors=True)
                    ready.rename(file.parent)
        # The hub client's errors have no common base class.
        except Exception as error:
            raise ModelError(f"Could not fetch {name} into {self.folder}: {error}") from error


def _download(name: str, file: str, folder: Path) -> Path:
    from huggingface_hub import hf_hub_download

    repository, _, revision = name.partition("@")
    pinned = revision or PINNED_REVISIONS.get(repository)
    return Path(hf_hub_download(repository, file, revision=pinned, local_dir=folder))


def _download_whisper(name: str, folder: Path) -> None:
    from faster_whisper import download_model

    from clinicline.models.convert import WHISPER_FILES, convert_whisper

    source = folder.parent / "source"
    # A Transformers checkpoint names its architecture; a CTranslate2 one does not.
    if "/" in name and b'"model_type"' in _download(name, "config.json", source).read_bytes():
        for file in WHISPER_FILES:
            _download(name, file, source)
        convert_whisper(source, folder, adapter_for(name))
    else:
        repository, _, revision = name.partition("@")
        download_model(repository, output_dir=str(folder), revision=revision or None)


def _download_embedder(name: str, folder: Path) -> None:
    files = {"onnx/model_quantized.onnx": "model.onnx", "tokenizer.json": "tokenizer.json"}
    for remote, local in files.items():
        _download(name, remote, folder.parent / "source").rename(folder / local)


def _download_encoder(name: str, folder: Path) -> None:
    from clinicline.models.convert import BERT_FILES, convert_bert

    for file in BERT_FILES:
        _download(name, file, folder.parent / "source")
    convert_bert(folder.parent / "source", folder)


def _download_voice(name: str, folder: Path) -> None:
    parts = _VOICE_NAME.fullmatch(name)
    if parts is None:
        raise ValueError("a Piper voice is named like en_US-ljspeech-medium")
    locale, language, speaker, quality = parts.groups()
    for file in (f"{name}.onnx", f"{name}.onnx.json"):
        remote = f"{language}/{locale}/{speaker}/{quality}/{file}"
        _download(_VOICES_REPOSITORY, remote, folder.parent / "source").rename(folder / file)
