"""The process that turns audio into words, one pass at a time."""

import contextlib
import os

from clinicline.daemon.runtime.child import StartError, parent
from clinicline.models.asr import Recognizer, RecognizerSetup


def main() -> None:
    line = parent()
    setups: dict[str, RecognizerSetup]
    niceness, setups = line.recv()
    os.nice(niceness)
    recognizers: dict[str, Recognizer] = {}
    for name, setup in setups.items():
        try:
            recognizers[name] = setup.load()
        except (RuntimeError, ValueError, OSError) as error:
            advice = "Check asr.model, asr.second_model, asr.language_model and asr.device."
            line.send(
                StartError(f"Could not run {setup.folder} on {setup.device}: {error}. {advice}")
            )
            return
    line.send("ready")
    while True:
        name, pcm, steer = line.recv()
        line.send(recognizers[name].transcribe(pcm, steer))


if __name__ == "__main__":
    with contextlib.suppress(EOFError, ConnectionError):
        main()
