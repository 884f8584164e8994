"""Synthesises an office's speech, and finds its hold music."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from clinicline.dsp.audio import RATE, Pcm, resample, to_pcm, to_wave, tone
from clinicline.models.tts import Voice
from clinicline.tools.admin.audio_import import read_recording
from clinicline.tools.sim.office.office import TREELESS, SimulatedOffice
from clinicline.tools.sim.office.pronounce import pronounced
from clinicline.tools.sim.office.wordings import transcript
from clinicline.tools.sim.utterances import trimmed

MUSIC = Path("/usr/share/asterisk/moh")
PROMPTS = Path("/usr/share/asterisk/sounds/en")
_SPEECH_DBFS = -20
_MUSIC_DBFS = -22


def _levelled(pcm: Pcm, dbfs: float) -> Pcm:
    wave = to_wave(pcm)
    return to_pcm(wave * (10 ** (dbfs / 20) / np.sqrt(np.mean(wave**2))))


def _flite(voice: str, words: str) -> Pcm:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "speech.wav")
        subprocess.run(["flite", "-voice", voice, "-t", words, "-o", path], check=True)
        return read_recording(path)


def _chords() -> Pcm:
    notes = [
        tone(0.4, {root / 2: -22, root * 2 ** (step / 12): -18, root * 1.5: -24})
        for root in (262, 349, 392, 349)
        for step in (0, 4, 12, 4)
    ]
    return to_pcm(
        np.concatenate([to_wave(note) * np.linspace(1, 0.3, len(note)) for note in notes])
    )


class OfficeSounds:
    def __init__(self, voices: Sequence[Path] = (), cache: Path | None = None) -> None:
        sources: list[str | Path] = [
            *(["slt", "rms", "awb"] if shutil.which("flite") else []),
            *voices,
        ]
        if not sources:
            raise ValueError("The far end has no voice. Install flite, or pass a Piper voice.")
        # An office needs three voices. A voice played faster or slower passes for another.
        speeds = (1.0,) if len(sources) >= 3 else (1.0, 0.88, 1.1)
        self._voices = [(source, speed) for speed in speeds for source in sources]
        self._cache = cache
        self._tracks = sorted(MUSIC.glob("*.wav"))
        self._pipers: dict[Path, Voice] = {}
        self._speech: dict[tuple[int, str], Pcm] = {}
        self._music: dict[int, Pcm] = {}

    def prepare(self, office: SimulatedOffice) -> None:
        """After this, no call to the office synthesises or reads a file."""
        for voice, line in office.script():
            self.speech(voice, line)
        if office.complication not in TREELESS:
            for hold in (office.hold, office.transfer_hold, office.look_hold):
                self.music(hold.track)

    def speech(self, voice: int, line: str) -> Pcm:
        voice %= len(self._voices)
        if (voice, line) not in self._speech:
            paths = [PROMPTS / f"{name}.wav" for name in line[1:].split()]
            if line.startswith("@") and all(path.exists() for path in paths):
                pcm = np.concatenate([read_recording(path) for path in paths])
            else:
                pcm = self._cached(*self._voices[voice], pronounced(transcript(line)))
            self._speech[voice, line] = _levelled(trimmed(pcm), _SPEECH_DBFS)
        return self._speech[voice, line]

    def music(self, track: int) -> Pcm:
        track %= len(self._tracks) or 1
        if track not in self._music:
            pcm = read_recording(self._tracks[track]) if self._tracks else _chords()
            self._music[track] = _levelled(trimmed(pcm), _MUSIC_DBFS)
        return self._music[track]

    def _cached(self, source: str | Path, speed: float, words: str) -> Pcm:
        if self._cache is None:
            return self._synthesised(source, speed, words)
        path = self._cache / hashlib.sha256(f"{source} {speed} {words}".encode()).hexdigest()[:32]
        if not path.exists():
            self._cache.mkdir(parents=True, exist_ok=True)
            partial = path.with_suffix(f".{os.getpid()}")  # several processes may share the folder
            partial.write_bytes(self._synthesised(source, speed, words).tobytes())
            partial.replace(path)
        return np.fromfile(path, np.int16)

    def _synthesised(self, source: str | Path, speed: float, words: str) -> Pcm:
        if isinstance(source, str):
            return _flite(source, words)
        if source not in self._pipers:
            self._pipers[source] = Voice(source)
        pcm = self._pipers[source].speak(words, steady=True)
        return pcm if speed == 1 else to_pcm(resample(to_wave(pcm), round(RATE * speed), RATE))
