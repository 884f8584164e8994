"""One of flite's voices, which runs letters together as Piper's never do."""

import random
import subprocess
import tempfile
import wave
from functools import cache

import numpy as np
import soxr
from numpy.typing import NDArray

from clinicline.tools.train.adapters.corpus import RECORDED_RATE, Line

# The benchmarks use flite's other voices, so nothing is trained on them.
_FLITE = ("flite", "-voice", "kal16", "-psdur")


def _timed_sounds(text: str, *options: str) -> list[tuple[float, float]]:
    """When each sound begins and ends, leaving out the pauses."""
    printed = subprocess.check_output([*_FLITE, *options, "-t", text], text=True, timeout=60)
    names, ends = zip(*(each.split(":") for each in printed.split()), strict=True)
    times = [0, *map(float, ends)]
    return [(times[at], times[at + 1]) for at, name in enumerate(names) if name != "pau"]


@cache
def _sound_count(word: str) -> int:
    return len(_timed_sounds(word, "-o", "none"))


def say(line: Line) -> tuple[NDArray[np.float32], NDArray[np.int64]] | None:
    """The audio, and each word's first and last sample. None if the words cannot be placed."""
    words = [word.text or "um" for word in line.words]
    # Unless a comma follows it, a lone A is read as the article.
    parted = random.random() < 0.6
    words = [
        f"{text},"
        if text == "A" or ((parted and len(text) == 1 and text != "I") or word.pauses)
        else text
        for text, word in zip(words, line.words, strict=True)
    ]
    options = ["--setf", f"duration_stretch={random.uniform(0.8, 1.3)}"]
    options += ["--setf", f"int_f0_target_mean={random.uniform(80, 210)}"]
    with tempfile.NamedTemporaryFile(suffix=".wav") as file:
        sounds = _timed_sounds(" ".join(words), *options, "-o", file.name)
        with wave.open(file.name) as audio:
            pcm = np.frombuffer(audio.readframes(audio.getnframes()), np.int16)
            resampled = soxr.resample(pcm.astype(np.float32), audio.getframerate(), RECORDED_RATE)
    counts = np.array(list(map(_sound_count, words)))
    if counts.sum() != len(sounds) or not counts.all():
        return None
    edges = (np.array(sounds) * RECORDED_RATE).astype(np.int64)
    last = counts.cumsum() - 1
    return resampled, np.stack([edges[last + 1 - counts, 0], edges[last, 1]], axis=1)
