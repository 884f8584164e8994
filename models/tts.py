"""Piper speech, at the telephone's rate."""

import json
import re
from pathlib import Path

import numpy as np
from piper import PiperConfig, PiperVoice, SynthesisConfig

from clinicline.dsp.audio import RATE, Pcm, resample, silence, to_pcm
from clinicline.models.runtime import one_thread_session

_SENTENCE_PAUSE_S = 0.15
_VOLUME = 0.6
_DIALLED_NUMBER = re.compile(r"\b(?:911|988|(?:1-)?(?:\d{3}-)?\d{3}-\d{4})\b")


def spell_dialled_numbers(text: str) -> str:
    """Keeps 911 from being read as "nine hundred and eleven"."""
    return _DIALLED_NUMBER.sub(
        lambda number: ", ".join(" ".join(group) for group in number[0].split("-")), text
    )


class Voice:
    def __init__(self, model: Path) -> None:
        config = PiperConfig.from_dict(json.loads(Path(f"{model}.json").read_bytes()))
        self._piper = PiperVoice(session=one_thread_session(model), config=config)
        self._language = config.espeak_voice

    def speak(self, text: str) -> Pcm:
        """Words between ¡ and ! are spoken as Spanish."""
        parts = [silence(0)]
        synthesis = SynthesisConfig(volume=_VOLUME)
        for piece in filter(str.strip, re.split(r"(¡[^!]*!)", spell_dialled_numbers(text))):
            # An English voice given Spanish sounds has an accent, but needs no second model.
            self._piper.config.espeak_voice = "es-419" if piece[0] == "¡" else self._language
            for sentence in self._piper.synthesize(piece, synthesis):
                wave = resample(sentence.audio_float_array, sentence.sample_rate, RATE)
                parts += [to_pcm(wave), silence(_SENTENCE_PAUSE_S)]
        return np.concatenate(parts)
