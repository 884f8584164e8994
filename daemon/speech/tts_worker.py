"""The process that speaks the sentences which could not be rendered ahead of time."""

import contextlib
import os
import re

import numpy as np

from clinicline.daemon.runtime.child import parent
from clinicline.daemon.speech.clauses import clauses
from clinicline.models.tts import Voice


def main() -> None:
    line = parent()
    voice = Voice(line.recv())
    os.nice(12)  # below the recognisers that triage waits for
    voice.speak("Warming up.")
    line.send("ready")
    while True:
        text, slow = line.recv()
        # A caller's own words may be in it, and these marks would switch to phonemes or Spanish.
        parts = clauses(re.sub(r"[\[\]¡]", " ", text))
        line.send(np.concatenate([voice.speak(part, slow=slow) for part in parts]))


if __name__ == "__main__":
    with contextlib.suppress(EOFError, ConnectionError):
        main()
