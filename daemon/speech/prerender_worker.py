"""The process that turns the fixed phrases into audio, and then exits."""

import contextlib
import hashlib
import io
from collections.abc import Collection
from importlib.metadata import version
from pathlib import Path

import numpy as np

from clinicline.daemon.runtime.child import StartError, parent
from clinicline.daemon.runtime.files import write_whole
from clinicline.dsp.audio import Pcm
from clinicline.models.tts import Voice


def render(
    models: list[Path], texts: list[str], cache: Path, brisk: Collection[str] = ()
) -> dict[str, Pcm]:
    """The cache only saves time: a full disk or a damaged entry does no harm."""
    voice = None
    audio = {}
    maker = (
        f"{version('clinicline')} {[(str(model), model.stat().st_mtime_ns) for model in models]}"
    )
    for text in texts:
        key = f"{maker} {text in brisk} {text}"
        path = cache / f"{hashlib.sha256(key.encode()).hexdigest()[:24]}.npy"
        try:
            audio[text] = np.load(path)
        except (OSError, ValueError, EOFError):
            voice = voice or Voice(*models)
            audio[text] = voice.speak(text, brisk=text in brisk)
            np.save(saved := io.BytesIO(), audio[text])
            with contextlib.suppress(OSError):
                write_whole(path, saved.getvalue())
    return audio


def main() -> None:
    line = parent()
    models, texts, cache, brisk = line.recv()
    try:
        line.send(render(models, texts, cache, brisk))
    except Exception as error:  # noqa: BLE001 - onnxruntime's errors have no other common base
        names = " and ".join(map(str, models))
        line.send(StartError(f"Could not speak with {names}: {error}. Check [tts]."))


if __name__ == "__main__":
    with contextlib.suppress(EOFError, ConnectionError):
        main()
