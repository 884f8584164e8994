"""One Whisper model in faster-whisper, with a window of any length."""

from pathlib import Path

import ctranslate2
import numpy as np
from faster_whisper import WhisperModel
from faster_whisper.tokenizer import Tokenizer

from clinicline.dsp.audio import RATE, Pcm, Wave, resample, to_wave

MODEL_RATE = 16000
LONGEST_WINDOW = 30 * MODEL_RATE
# A file of this name lies beside a model that has one of our adapters in it.
ADAPTED_MARK = "adapter.txt"
# The encoder uses a few frames as scratch space. With no silence for that, it takes some speech.
ADAPTED_PADDING = 3 * MODEL_RATE // 2
_PROMPT_TOKENS = 120
# Each new length costs the encoder a compiled kernel: several milliseconds, and half a megabyte.
_WINDOW_STEP_FRAMES = 20
_ENCODER_STEP_S = 0.02
_GUESS_PADDING_S = 0.5


def at_model_rate(pcm: Pcm) -> Wave:
    """Faint callers are lifted, by at most 26 dB."""
    wave = resample(to_wave(pcm), RATE, MODEL_RATE)
    wave *= 0.5 / max(float(np.abs(wave).max(initial=0)), 0.025)
    return wave


def length_limit(start: list[int], tokens: int) -> int:
    """CTranslate2 writes min(max_length / 2, max_length - prompt) tokens."""
    return max(2 * tokens, len(start) + tokens)


class Whisper:
    def __init__(self, folder: Path, device: str, threads: int) -> None:
        self.is_adapted = (folder / ADAPTED_MARK).is_file()
        self._whisper = WhisperModel(
            str(folder),
            device=device,
            compute_type="int8" if device == "cpu" else "auto",
            cpu_threads=threads,
        )
        self.model = self._whisper.model
        self.tokenizer = Tokenizer(
            self._whisper.hf_tokenizer, self.model.is_multilingual, "transcribe", "en"
        )

    def start(self, prompt: str) -> list[int]:
        """The tokens that come before the transcript."""
        tokenizer = self.tokenizer
        start = [*tokenizer.sot_sequence, tokenizer.no_timestamps]
        if not prompt:
            return start
        return [tokenizer.sot_prev, *tokenizer.encode(" " + prompt)[-_PROMPT_TOKENS:], *start]

    def encode(self, wave: Wave, window: int) -> ctranslate2.StorageView:
        # The padding's spectrum is a constant, so only a little of it is computed.
        features = self._whisper.feature_extractor(wave, padding=800)
        steps = round(window / self._whisper.feature_extractor.hop_length / _WINDOW_STEP_FRAMES)
        frames = steps * _WINDOW_STEP_FRAMES
        if (frames + 1) // 2 == len(features):
            # CTranslate2 would take an output of this length for a spectrum, and encode it again.
            frames += 2
        padding = max(0, frames - features.shape[1])
        return self._whisper.encode(np.pad(features, ((0, 0), (0, padding)), "edge")[:, :frames])

    def align(
        self, encoded: ctranslate2.StorageView, tokens: list[int], seconds: float
    ) -> tuple[list[float], list[float]]:
        """For each token, the second at which it begins, and its probability with no prompt."""
        # A word that was guessed has no place in the audio, and lands in this padding.
        frames = round(min((seconds + _GUESS_PADDING_S) * 100, 2 * encoded.shape[1]))
        (result,) = self.model.align(
            encoded, self.tokenizer.sot_sequence, [tokens], frames, median_filter_width=3
        )
        first_step = dict(reversed(result.alignments))
        starts = [first_step.get(index, 0) * _ENCODER_STEP_S for index in range(len(tokens))]
        return starts, result.text_token_probs
