"""A speech worker written the usual way, for the baseline."""

import contextlib

from faster_whisper import WhisperModel

from clinicline.daemon.runtime.child import parent
from clinicline.dsp.audio import RATE, resample, to_wave
from clinicline.models.hypothesis import Transcript


def main() -> None:
    line = parent()
    _, folder, options = line.recv()
    model = WhisperModel(str(folder), "cpu", compute_type="int8", cpu_threads=options["threads"])
    line.send("ready")
    while True:
        segments, _ = model.transcribe(
            resample(to_wave(line.recv()[0]), RATE, 16000), language="en"
        )
        line.send(Transcript("".join(segment.text for segment in segments).strip()))


if __name__ == "__main__":
    with contextlib.suppress(EOFError, ConnectionError):
        main()
