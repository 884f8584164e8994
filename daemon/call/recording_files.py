"""Recordings on disk: chunks of stereo samples, each sealed with AES-256-GCM."""

import hashlib
import io
import itertools
import os
import struct
import wave
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from pydantic import SecretStr

from clinicline.dsp.audio import RATE

FOLDER = "audio"
MAGIC = b"Clinicline audio 1\n"
_HEAD = struct.Struct("!I12s")  # the length of what follows, and its nonce


class AudioError(Exception):
    """A recording cannot be played. The message says why."""


def audio_file(state: Path, call_id: str) -> Path:
    return state / FOLDER / f"{call_id}.sealed"


class Seal:
    """A chunk opens only in its own call and place."""

    def __init__(self, key: SecretStr) -> None:
        self._cipher = AESGCM(hashlib.sha256(key.get_secret_value().encode()).digest())

    def chunk(self, call_id: str, number: int, samples: bytes) -> bytes:
        nonce = os.urandom(12)
        sealed = self._cipher.encrypt(nonce, samples, f"{call_id} {number}".encode())
        return _HEAD.pack(len(sealed), nonce) + sealed

    def wav(self, state: Path, call_id: str) -> bytes:
        """The caller is on the left. A last chunk that a crash cut short is left out."""
        played = io.BytesIO()
        with audio_file(state, call_id).open("rb") as file, wave.open(played, "wb") as wav:
            wav.setparams((2, 2, RATE, 0, "NONE", ""))
            file.seek(len(MAGIC))
            for number in itertools.count():
                if len(head := file.read(_HEAD.size)) < _HEAD.size:
                    break
                length, nonce = _HEAD.unpack(head)
                if len(sealed := file.read(length)) < length:
                    break
                try:
                    samples = self._cipher.decrypt(nonce, sealed, f"{call_id} {number}".encode())
                except InvalidTag:
                    raise AudioError(
                        f"The recording of call {call_id} is damaged, "
                        "or was made with another calls.recording_key."
                    ) from None
                wav.writeframes(samples)
        return played.getvalue()
