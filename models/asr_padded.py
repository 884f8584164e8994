"""Recognition with a Whisper model that has no adapter, and so needs its audio padded."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import ctranslate2
import numpy as np
from faster_whisper.tokenizer import Tokenizer

from clinicline.dsp.audio import Pcm
from clinicline.models.hypothesis import (
    AsrPrompt,
    RecognisedWord,
    Steer,
    Transcript,
    finished,
    text_of,
    without_repeats,
    without_restart,
)
from clinicline.models.whisper import (
    LONGEST_WINDOW,
    MODEL_RATE,
    Whisper,
    at_model_rate,
    length_limit,
)

_SHORTEST_WINDOW = 9 * MODEL_RATE
_ROOMY_WINDOW = 16 * MODEL_RATE
# Nobody speaks faster. The cap bounds the cost of a pass in which the decoder loops.
_TOKENS_PER_SECOND = 6
_SPARE_TOKENS = 5
_TELLS_LANGUAGE_S = 1.4


@dataclass(frozen=True)
class _Decoding:
    tokens: list[int]
    log_probability: float
    no_speech: float

    @property
    def doubtful(self) -> bool:
        return self.no_speech > 0.4 or self.log_probability < -1

    @property
    def is_speech(self) -> bool:
        return self.no_speech < 0.6 or (self.no_speech < 0.8 and self.log_probability > -1)


class PaddedRecognizer:
    """Encodes a window of `window_s`, not Whisper's usual 30 s, which is where the time goes."""

    def __init__(
        self, whisper: Whisper, window_s: int, vocabulary: list[str], *, only_foreign: bool = False
    ) -> None:
        """With `only_foreign`, English gives no words, since another recogniser has them."""
        self._only_foreign = only_foreign
        self._whisper = whisper
        self._tokenizer = whisper.tokenizer
        self._window = window_s * MODEL_RATE
        self._prompt = AsrPrompt(vocabulary)
        self._plain_start = whisper.start("")
        self._prompted_start = whisper.start(self._prompt.text)
        tokens = self._tokenizer.tokenizer.get_vocab(with_added_tokens=False).items()
        self._numerals = [
            number for text, number in tokens if re.fullmatch(r"\W*Ġ?\d+", text, re.A)
        ]
        # Warms the model up, and fails now if it cannot align.
        encoded = whisper.encode(np.zeros(MODEL_RATE, np.float32), self._window)
        self._decode(encoded, self._prompted_start, 1)
        self._align(encoded, self._tokenizer.encode(" hello"), 1)

    def transcribe(self, pcm: Pcm, steer: Steer | None = None) -> Transcript:
        wave = at_model_rate(pcm)[-LONGEST_WINDOW:]
        # Whisper loops unless about half of its window is padding.
        least = _SHORTEST_WINDOW if steer and steer.fits_window else self._window
        padded = max(least, min(2 * len(wave), max(self._window, _ROOMY_WINDOW)), len(wave))
        encoded = self._whisper.encode(wave, padded)
        seconds = len(wave) / MODEL_RATE
        if steer:
            return self._steered(encoded, steer, seconds)
        language, is_sure = self._language(encoded, seconds)
        if language != "en":
            return self._in_other_language(encoded, language, seconds)
        if self._only_foreign:
            return Transcript("", unsure=not is_sure)
        decoding = self._decode(encoded, self._prompted_start, seconds)
        words = finished(self._align(encoded, decoding.tokens, seconds), seconds)
        if self._prompt.may_be_echoed_in(words, doubtful=decoding.doubtful):
            decoding = self._decode(encoded, self._plain_start, seconds)
            words = finished(self._align(encoded, decoding.tokens, seconds), seconds)
        text = without_restart(without_repeats(text_of(words))) if decoding.is_speech else ""
        unsure = decoding.log_probability < -1
        return Transcript(text, unsure, may_be_foreign=not text or decoding.log_probability < -0.6)

    def _steered(
        self, encoded: ctranslate2.StorageView, steer: Steer, seconds: float
    ) -> Transcript:
        start = self._whisper.start(steer.prompt)
        suppressed = self._numerals if steer.numbers_as_words else []
        # Spelling takes two tokens a letter, so more are allowed.
        decoding = self._decode(encoded, start, 1.5 * seconds, suppressed, steer.beams)
        if self._prompt.is_listed_in(steer.prompt):
            words = self._align(encoded, decoding.tokens, seconds)
            if self._prompt.may_be_echoed_in(words, doubtful=decoding.doubtful):
                decoding = self._decode(encoded, self._plain_start, seconds)
        text = without_restart(without_repeats(self._tokenizer.decode(decoding.tokens).strip()))
        recited = len(text.split()) > 2 and text.rstrip(".") in steer.prompt
        is_heard = decoding.is_speech and not recited
        return Transcript(text if is_heard else "", unsure=decoding.log_probability < -1)

    def _language(self, encoded: ctranslate2.StorageView, seconds: float) -> tuple[str, bool]:
        """English, unless a multilingual model is sure that it is not. Also says if it is sure."""
        if seconds < _TELLS_LANGUAGE_S or not self._whisper.model.is_multilingual:
            return "en", False
        chances = dict(self._whisper.model.detect_language(encoded)[0])
        likeliest: str = max(chances, key=chances.__getitem__)
        sure = chances[likeliest] > 0.6 and chances["<|en|>"] < 0.1
        return (likeliest.strip("<|>"), True) if sure else ("en", chances["<|en|>"] > 0.6)

    def _in_other_language(
        self, encoded: ctranslate2.StorageView, language: str, seconds: float
    ) -> Transcript:
        """Triage has rules for Spanish, and reads any other language in Whisper's translation."""
        task = "transcribe" if language == "es" else "translate"
        tokenizer = Tokenizer(self._tokenizer.tokenizer, True, task, language)
        start = [*tokenizer.sot_sequence, tokenizer.no_timestamps]
        decoding = self._decode(encoded, start, 1.5 * seconds)
        if not decoding.is_speech:
            return Transcript("")
        text = without_repeats(tokenizer.decode(decoding.tokens).strip())
        return Transcript(text, language=language)

    def _decode(
        self,
        encoded: ctranslate2.StorageView,
        start: list[int],
        seconds: float,
        suppressed: Sequence[int] = (),
        beams: int = 1,
    ) -> _Decoding:
        (result,) = self._whisper.model.generate(
            encoded,
            [start],
            beam_size=beams,
            suppress_tokens=[-1, *suppressed],
            max_length=length_limit(start, int(seconds * _TOKENS_PER_SECOND) + _SPARE_TOKENS),
            return_scores=True,
            return_no_speech_prob=True,
        )
        text_tokens = [token for token in result.sequences_ids[0] if token < self._tokenizer.eot]
        return _Decoding(text_tokens, result.scores[0], result.no_speech_prob)

    def _align(
        self, encoded: ctranslate2.StorageView, tokens: list[int], seconds: float
    ) -> list[RecognisedWord]:
        """Scores the words again with no prompt, and finds where in the audio each begins."""
        if not tokens:
            return []
        starts, probabilities = self._whisper.align(encoded, tokens, seconds)
        words = []
        index = 0
        for text, parts in zip(*self._tokenizer.split_to_word_tokens(tokens), strict=True):
            chances = np.maximum(probabilities[index : index + len(parts)], 1e-12)
            words.append(RecognisedWord(text, starts[index], float(np.log(chances).sum())))
            index += len(parts)
        return words
