"""The baseline: how soon Pipecat gives any text for the deciding words, with the same Whisper.

Pipecat pins its own dependencies, so it is installed into an environment of its own.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from clinicline.daemon.settings.schema import load_settings
from clinicline.daemon.speech.plan import TINY
from clinicline.dsp.audio import RATE, resample, silence, to_pcm, to_wave
from clinicline.models.library import PINNED_REVISIONS
from clinicline.tools.sim.latency import Figures, Trial

_ENVIRONMENT = Path(sys.prefix) / "pipecat"
_PACKAGES = ("pipecat-ai[whisper]==1.15.0", "av<19", "tokenizers<1")
_PIPECAT_RATE = 16000
_LONGEST_S = 1800


def _python() -> Path:
    python = _ENVIRONMENT / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", _ENVIRONMENT], check=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", *_PACKAGES], check=True)
    return python


def measure(trials: Sequence[Trial]) -> Figures:
    """One call at a time, with no SIP or RTP in the way."""
    # With its revision named, the model is fetched as published, without our adapter.
    model = load_settings(None).library.whisper(f"{TINY}@{PINNED_REVISIONS[TINY]}", fetch=True)
    clips = (np.concatenate([trial.words.pcm, silence(2)]) for trial in trials)
    with tempfile.TemporaryDirectory(prefix="clinicline-bench-") as folder:
        path = Path(folder, "clips.npz")
        np.savez(path, *(to_pcm(resample(to_wave(pcm), RATE, _PIPECAT_RATE)) for pcm in clips))
        command: list[str | Path] = [
            _python(),
            "-P",
            Path(__file__).with_name("pipecat_pipeline.py"),
            model,
            path,
        ]
        run = subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=_LONGEST_S)
    figures = Figures()
    for trial, texts in zip(trials, json.loads(run.stdout), strict=True):
        decided_s = trial.words.decided_at / RATE
        # A text counts if its speech had not ended before the deciding words did.
        times = [text["at_s"] for text in texts if text["speech_ended_s"] >= decided_s]
        if times:
            figures.latencies_ms[trial.name] = 1000 * (times[0] - decided_s)
        else:
            figures.missed.append(trial.name)
    return figures
