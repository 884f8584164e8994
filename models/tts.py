"""Speech synthesis with Piper, at the telephone's sample rate."""

import itertools
import json
import re
from pathlib import Path

import numpy as np
from piper import PiperConfig, PiperVoice, SynthesisConfig

from clinicline.dsp.audio import RATE, Pcm, resample, silence, to_pcm
from clinicline.models.runtime import one_thread_session

_SENTENCE_PAUSE_S = 0.18
_VOLUME = 0.6
_SLOW = 1.35
# The default voice reads at an audiobook's pace. This is a receptionist's.
_BRISK = 0.7
_AUDIBLE = 0.004
_EDGE = RATE // 100
_YEAR = re.compile(r"(?<=, )(19)([1-9]\d)\b")
_ENGLISH_SOUNDS = str.maketrans(
    {"a": "ʌ", "e": "ɛ", "o": "oʊ", "u": "uː", "ɾ": "ɹ", "r": "ɹ", "ˌ": ""}  # noqa: RUF001
    | {"β": "b", "ð": "d", "ɣ": "ɡ", "x": "h", "ɲ": "nj", "ʎ": "j", "ʝ": "j"}  # noqa: RUF001
)
_DIALLED_NUMBER = re.compile(r"\b(?:911|988|(?:1-)?(?:\d{3}-)?\d{3}-\d{4})\b")


def spell_dialled_numbers(text: str) -> str:
    """Keeps 911 from being read as "nine hundred and eleven"."""
    return _DIALLED_NUMBER.sub(
        lambda number: ", ".join(" ".join(group) for group in number[0].split("-")), text
    )


def _load(model: Path) -> PiperVoice:
    config = PiperConfig.from_dict(json.loads(Path(f"{model}.json").read_bytes()))
    return PiperVoice(session=one_thread_session(model), config=config)


class Voice:
    def __init__(self, model: Path, spanish_model: Path | None = None) -> None:
        self._piper = _load(model)
        self._spanish = _load(spanish_model) if spanish_model else None

    def _in_english_sounds(self, text: str) -> list[str]:
        """Spanish sentences for an English voice. The accent is heavy."""
        config = self._piper.config
        english = config.espeak_voice
        config.espeak_voice = "es-419"
        try:
            sentences = self._piper.phonemize(text)
        finally:
            config.espeak_voice = english
        return [f"[[{''.join(sounds).translate(_ENGLISH_SOUNDS)}]]" for sounds in sentences]

    def speak(
        self, text: str, *, slow: bool = False, brisk: bool = False, steady: bool = False
    ) -> Pcm:
        """Words between ¡ and ! are spoken as Spanish. A steady voice sounds the same each time."""
        # Words that end in … are the start of a sentence.
        runs_on = text.endswith("…")
        text = text.replace("…", ",")
        parts = [silence(0)]
        synthesis = SynthesisConfig(volume=_VOLUME)
        if slow or brisk:
            synthesis.length_scale = _SLOW if slow else _BRISK
        if steady:
            synthesis.noise_scale = 0
            synthesis.noise_w_scale = 0
        text = _YEAR.sub(r"\1 \2", text).replace("Dr. ", "Doctor ").replace("Ms. ", "Miz ")
        for piece in filter(str.strip, re.split(r"(¡[^!]*!)", spell_dialled_numbers(text))):
            piper = self._piper
            sentences = [piece]
            if piece[0] == "¡":
                spanish = piece.strip("¡!") + "."
                piper = self._spanish or piper
                sentences = [spanish] if self._spanish else self._in_english_sounds(spanish)
            spoken = (piper.synthesize(sentence, synthesis) for sentence in sentences)
            for sentence in itertools.chain.from_iterable(spoken):
                wave = resample(sentence.audio_float_array, sentence.sample_rate, RATE)
                audible = np.flatnonzero(np.abs(wave) > _AUDIBLE)
                begins = max(0, audible.min(initial=len(wave)) - _EDGE)
                ends = audible.max(initial=0) + _EDGE
                parts += [to_pcm(wave[begins:ends]), silence(_SENTENCE_PAUSE_S)]
        return np.concatenate(parts[:-1] if runs_on and len(parts) > 1 else parts)
