"""Recognition with a Whisper model that has one of our adapters.

It needs little padding, and stops where the audio stops. It writes letters and numbers as they were
said, and ends with a full stop only if the speaker seems to have finished.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, replace

import ctranslate2
import numpy as np
from jellyfish import metaphone
from rapidfuzz.fuzz import ratio

from clinicline.dsp.audio import Pcm, silence
from clinicline.models.hypothesis import (
    MID_SPEECH,
    Hypothesis,
    Steer,
    Transcript,
    bare_words,
    without_repeats,
)
from clinicline.models.spelling import as_names
from clinicline.models.whisper import (
    ADAPTED_PADDING,
    LONGEST_WINDOW,
    MODEL_RATE,
    Whisper,
    at_model_rate,
    length_limit,
)

# Nobody speaks faster. The cap bounds the cost of a pass.
_TOKENS_PER_SECOND = 8
_SPARE_TOKENS = 6
# These two are for the mean log probability of a token.
_UNSURE = -1.0
_MAY_BE_FOREIGN = -0.5
# For the whole text, since one wrong word hardly moves the mean.
_MAY_BE_MISHEARD = -1.7
_SURELY_NOTHING = math.log(0.7)
# Models wider than tiny place the start of a word earlier.
_TINY_WIDTH = 384
_ENOUGH_OF_A_WORD_S = 0.2
_ENOUGH_WHEN_WIDER_S = 0.3
_A_CRY_WORDS = 3
_A_CRY_S = 2.2
_NEAR_TERMS = 3
# A missed cry for help costs far more than a false one.
_TERM_ODDS = 40
_SURE_WITHOUT_CHOICES = 0.7
_LETTERS_A_WORD = 3


@dataclass(frozen=True)
class _Decoding:
    text: str
    tokens: int
    log_probability: float

    @property
    def words(self) -> str:
        return " ".join(bare_words(self.text))

    @property
    def mean(self) -> float:
        return self.log_probability / (self.tokens + 1)

    @property
    def is_finished(self) -> bool:
        return self.text.endswith((".", "?", "!")) and not self.text.endswith(("Dr.", "Ms."))


class AdaptedRecognizer:
    def __init__(self, whisper: Whisper, vocabulary: list[str], beams: int) -> None:
        self._whisper = whisper
        self._unsteered = Steer(", ".join(vocabulary) + "." if vocabulary else "", beams=beams)
        self._vocabulary = vocabulary
        self._prompted_words = set(bare_words(" ".join(vocabulary)))
        self._last_words = tuple(
            " " + term.lower().split()[-1] for term in vocabulary if term.split()
        )
        self.transcribe(silence(1))

    def transcribe(self, pcm: Pcm, steer: Steer | None = None) -> Transcript:
        may_end_mid_word = steer == MID_SPEECH or (not steer and self._unsteered.beams == 1)
        steer = self._unsteered if may_end_mid_word else steer or self._unsteered
        wave = at_model_rate(pcm)[-LONGEST_WINDOW:]
        seconds = len(wave) / MODEL_RATE
        encoded = self._whisper.encode(wave, min(len(wave) + ADAPTED_PADDING, LONGEST_WINDOW))
        start = self._whisper.start(steer.prompt)
        decodings = self._decode(encoded, start, seconds, steer.beams)
        if steer.beams > 1 and not decodings[0].text:
            # Silence can outscore any one reading of long, unclear speech. A word may be a breath.
            greedy = self._decode(encoded, start, seconds, 1)
            decodings = greedy if len(greedy[0].words.split()) > 1 else decodings
        wrote_nothing = not decodings[0].text
        if wrote_nothing and decodings[0].log_probability < _SURELY_NOTHING:
            decodings = self._if_it_is_speech(encoded, start, seconds) or decodings
        is_doubtful = decodings[0].log_probability < _MAY_BE_MISHEARD
        if may_end_mid_word and is_doubtful and decodings[0].words in self._prompted_words:
            # The prompt can make any first syllable into one of its words. The pause will tell.
            decodings = [replace(decodings[0], text="")]
        if may_end_mid_word and f" {decodings[0].words}".endswith(self._last_words):
            decodings = [self._without_guess(encoded, decodings[0], seconds)]
        finished = _chance_of_an_end(decodings) if len(decodings) > 1 else None
        mean = decodings[0].mean
        if steer.may_spell_a_name:
            decodings = self._as_names(encoded, start, decodings)
        best = decodings[0]
        agreeing = (math.exp(d.log_probability) for d in decodings if d.words == best.words)
        surety = sum(agreeing)
        near_term = ""
        is_short = len(best.words.split()) <= _A_CRY_WORDS and seconds <= _A_CRY_S
        if not may_end_mid_word and is_short and surety < _SURE_WITHOUT_CHOICES:
            terms = [term for term in self._vocabulary if term in steer.prompt]
            near_term = self._near_term(encoded, start, decodings, terms)
        if best.text and surety < _SURE_WITHOUT_CHOICES:
            # A score says nothing of what follows, and "Yes" is not all of "Yes, but".
            words = len(best.text.split())
            whole = (choice for choice in steer.choices if words <= len(choice) / _LETTERS_A_WORD)
            scored = [self._score(encoded, start, each, steer.choice_odds) for each in whole]
            texts = {each.text for each in scored}
            decodings = scored + [each for each in decodings if each.text not in texts]
        return Transcript(
            best.text,
            unsure=mean < _UNSURE,
            may_be_foreign=mean < _MAY_BE_FOREIGN or wrote_nothing or not best.text,
            may_be_misheard=is_doubtful,
            near_term=near_term,
            hypotheses=_hypotheses(decodings),
            finished=finished,
        )

    def _decode(
        self, encoded: ctranslate2.StorageView, start: list[int], seconds: float, beams: int
    ) -> list[_Decoding]:
        most = int(seconds * _TOKENS_PER_SECOND) + _SPARE_TOKENS
        (result,) = self._whisper.model.generate(
            encoded,
            [start],
            beam_size=beams,
            num_hypotheses=beams,
            length_penalty=0,
            max_length=length_limit(start, most),
            return_scores=True,
        )
        decodings = []
        for tokens, score in zip(result.sequences_ids, result.scores, strict=True):
            text = self._whisper.tokenizer.decode(tokens).strip()
            has_run_on = len(tokens) >= most
            decodings.append(
                _Decoding(without_repeats(text) if has_run_on else text, len(tokens), score)
            )
        return decodings

    def _if_it_is_speech(
        self, encoded: ctranslate2.StorageView, start: list[int], seconds: float
    ) -> list[_Decoding]:
        """When the first word is unclear, nothing can be likelier than any one guess at it.

        Made to begin, the model goes on surely through speech, and stops after a word of noise.
        """
        (first,) = self._whisper.model.generate(
            encoded,
            [start],
            beam_size=1,
            max_length=length_limit(start, 1),
            suppress_tokens=[self._whisper.tokenizer.eot],
        )
        (decoding,) = self._decode(encoded, start + first.sequences_ids[0][:1], seconds, 1)
        is_speech = len(decoding.text.split()) > 1 and decoding.mean >= _MAY_BE_FOREIGN
        return [decoding] if is_speech else []

    def _without_guess(
        self, encoded: ctranslate2.StorageView, decoding: _Decoding, seconds: float
    ) -> _Decoding:
        """The prompt tempts it to finish "I can't bri" as "breathe". The next pass will know."""
        before, _, last = decoding.text.rstrip(".,?!").rpartition(" ")
        tokenizer = self._whisper.tokenizer
        head = tokenizer.encode(" " + before) if before else []
        tokens = [*head, *tokenizer.encode(" " + last)]
        starts, _ = self._whisper.align(encoded, tokens, seconds)
        enough = _ENOUGH_WHEN_WIDER_S if encoded.shape[2] > _TINY_WIDTH else _ENOUGH_OF_A_WORD_S
        if seconds - starts[len(head)] < enough:
            return replace(decoding, text=before)
        return decoding

    def _log_probabilities(
        self, encoded: ctranslate2.StorageView, start: list[int], tokens: list[int]
    ) -> list[float]:
        frames = 2 * encoded.shape[1]
        # `align` adds the last mark of the start by itself.
        (result,) = self._whisper.model.align(encoded, start[:-1], [tokens], frames)
        return [math.log(max(chance, 1e-12)) for chance in result.text_token_probs]

    def _score(
        self, encoded: ctranslate2.StorageView, start: list[int], choice: str, odds: float
    ) -> _Decoding:
        tokens = self._whisper.tokenizer.encode(" " + choice)
        score = sum(self._log_probabilities(encoded, start, tokens))
        return _Decoding(choice, len(tokens), score + math.log(odds))

    def _near_term(
        self,
        encoded: ctranslate2.StorageView,
        start: list[int],
        decodings: list[_Decoding],
        terms: list[str],
    ) -> str:
        """With no sentence around it, "chest pain" is easily heard as "Justine"."""
        nearest = sorted(terms, key=lambda term: -max(_likeness(term, d.words) for d in decodings))
        scored = {
            term: self._score(encoded, start, f"{term.capitalize()}.", _TERM_ODDS).log_probability
            for term in nearest[:_NEAR_TERMS]
        }
        scored[""] = decodings[0].log_probability
        return max(scored, key=scored.__getitem__)

    def _as_names(
        self, encoded: ctranslate2.StorageView, start: list[int], decodings: list[_Decoding]
    ) -> list[_Decoding]:
        encode = self._whisper.tokenizer.encode
        commas = encode(",")

        def score(text: str) -> float:
            """Many callers leave no pause between two names, so a comma costs nothing."""
            tokens = encode(" " + text)
            scores = zip(tokens, self._log_probabilities(encoded, start, tokens), strict=True)
            return sum(each for token, each in scores if token not in commas)

        heard: dict[str, float] = {}
        for each in decodings:
            heard.setdefault(each.text, each.log_probability)
        weighed = as_names(heard, score).items()
        return [_Decoding(text, len(encode(text)), each) for text, each in weighed]


def _likeness(one: str, other: str) -> float:
    return ratio(one, other) + ratio(metaphone(one), metaphone(other))


def _shares(decodings: list[_Decoding]) -> list[float]:
    scores = np.array([decoding.log_probability for decoding in decodings])
    chances = np.exp(scores - scores.max())
    return list(map(float, chances / chances.sum()))


def _hypotheses(decodings: list[_Decoding]) -> tuple[Hypothesis, ...]:
    """Those that differ only in capitals or punctuation are one."""
    texts: dict[str, str] = {}
    chances: dict[str, float] = defaultdict(float)
    for decoding, share in zip(decodings, _shares(decodings), strict=True):
        text = texts.setdefault(decoding.words, decoding.text)
        chances[text] += share
    ranked = sorted(chances, key=chances.__getitem__, reverse=True)
    return tuple(Hypothesis(text, chances[text]) for text in ranked)


def _chance_of_an_end(decodings: list[_Decoding]) -> float:
    """What fell off the beam is less likely than its last, and may have gone either way."""
    shares = _shares(decodings)
    ended = sum(share for share, each in zip(shares, decodings, strict=True) if each.is_finished)
    return (ended + shares[-1] / 2) / (1 + shares[-1])
