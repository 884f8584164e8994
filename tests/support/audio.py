"""Speech, noise and tones for tests."""

import functools
import shutil
import subprocess
import tempfile
import wave
from pathlib import Path

import numpy as np
import pytest

from clinicline.dsp.audio import FRAME, RATE, to_pcm, to_wave
from clinicline.tools.admin.audio_import import read_recording


def needs(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")


@functools.cache
def speech(text, voice="rms"):
    """flite, unlike Piper, says the same thing the same way every time."""
    needs("flite")
    with tempfile.NamedTemporaryFile(suffix=".wav") as file:
        subprocess.run(["flite", "-voice", voice, "-t", text, "-o", file.name], check=True)
        return read_recording(Path(file.name))


def _packaged(folder, package):
    if not (files := sorted(Path("/usr/share/asterisk", folder).glob("*.wav"))):
        pytest.skip(f"{package} is not installed")
    return files


def hold_music():
    return map(read_recording, _packaged("moh", "asterisk-moh-opsound-wav"))


def recorded_prompts(language="en"):
    files = _packaged(f"sounds/{language}", f"asterisk-core-sounds-{language}-wav")
    return {file.stem: read_recording(file) for file in files}


def noise(seconds, rms, seed=0):
    return to_pcm(np.random.default_rng(seed).normal(0, rms / 32768, round(seconds * RATE)))


def mix(*parts):
    length = max(map(len, parts))
    return to_pcm(sum(np.pad(to_wave(part), (0, length - len(part))) for part in parts))


def frames(pcm):
    return list(np.pad(pcm, (0, -len(pcm) % FRAME)).reshape(-1, FRAME))


def power_share(pcm, hertz):
    spectrum = np.abs(np.fft.rfft(pcm)) ** 2
    near = np.abs(np.fft.rfftfreq(len(pcm), 1 / RATE) - hertz) < 30
    return spectrum[near].sum() / max(spectrum.sum(), 1)


def save_wav(path, pcm, rate=RATE, channels=1):
    with wave.open(str(path), "wb") as file:
        file.setparams((channels, 2, rate, 0, "NONE", ""))
        file.writeframes(np.repeat(pcm, channels).tobytes())
    return path


def baudot():
    """HELLO on a text telephone: a start bit, five data bits and two stop bits each."""
    codes = (0x14, 0x01, 0x12, 0x12, 0x18)
    bits = [bit for code in codes for bit in (0, *(code >> n & 1 for n in range(5)), 1, 1)]
    hertz = np.repeat(np.where([1] * 7 + bits, 1400, 1800), round(RATE / 45.45))
    return to_pcm(0.2 * np.sin(2 * np.pi * np.cumsum(hertz) / RATE))
