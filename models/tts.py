"""Piper speech, at the telephone's rate."""

import itertools
import json
import re
from pathlib import Path

import numpy as np
from piper import PiperConfig, PiperVoice, SynthesisConfig

from clinicline.dsp.audio import RATE, Pcm, resample, silence, to_pcm
from clinicline.models.runtime import one_thread_session

_SENTENCE_PAUSE_S = 0.15
_VOLUME = 0.6
_ENGLISH_SOUNDS = str.maketrans(
    {"a": "ɑː", "e": "eɪ", "i": "iː", "o": "oʊ", "u": "uː", "ɾ": "ɹ", "r": "ɹ"}  # noqa: RUF001
    | {"β": "v", "ð": "d", "ɣ": "ɡ", "x": "h", "ɲ": "nj", "ʎ": "j", "ʝ": "j"}  # noqa: RUF001
)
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

    def _spanish(self, text: str) -> list[str]:
        """Its sentences as the nearest English sounds: an accent, but no second model to load."""
        config = self._piper.config
        english, config.espeak_voice = config.espeak_voice, "es-419"
        try:
            sentences = self._piper.phonemize(text.strip("¡!") + ".")
        finally:
            config.espeak_voice = english
        return [f"[[{''.join(sounds).translate(_ENGLISH_SOUNDS)}]]" for sounds in sentences]

    def speak(self, text: str) -> Pcm:
        """Words between ¡ and ! are spoken as Spanish."""
        parts = [silence(0)]
        synthesis = SynthesisConfig(volume=_VOLUME)
        for piece in filter(str.strip, re.split(r"(¡[^!]*!)", spell_dialled_numbers(text))):
            sentences = self._spanish(piece) if piece[0] == "¡" else [piece]
            spoken = (self._piper.synthesize(sentence, synthesis) for sentence in sentences)
            for sentence in itertools.chain.from_iterable(spoken):
                wave = resample(sentence.audio_float_array, sentence.sample_rate, RATE)
                parts += [to_pcm(wave), silence(_SENTENCE_PAUSE_S)]
        return np.concatenate(parts)
