"""The process that turns audio into words, one pass at a time."""

import contextlib
import os

from clinicline.daemon.runtime.child import StartError, parent
from clinicline.models.asr import Recognizer


def main() -> None:
    line = parent()
    niceness, folder, options = line.recv()
    os.nice(niceness)
    try:
        recognizer = Recognizer(folder, **options)
    except (RuntimeError, ValueError, OSError) as error:
        advice = "Check asr.model, asr.second_model and asr.device."
        line.send(StartError(f"Could not run {folder} on {options['device']}: {error}. {advice}"))
        return
    line.send("ready")
    while True:
        pcm, steer = line.recv()
        line.send(recognizer.transcribe(pcm, steer))


if __name__ == "__main__":
    with contextlib.suppress(EOFError, ConnectionError):
        main()
