"""One turn of a caller's speech, and what the recognisers make of it together. No I/O."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field

from rapidfuzz.distance import Levenshtein

from clinicline.daemon.speech.pieces import Audience, Piece
from clinicline.daemon.speech.segments import Segment, Segmenter
from clinicline.daemon.speech.stitch import stitch
from clinicline.models.hypothesis import Hypothesis, Transcript, bare_words

A_WORD_FRAMES = 15
# Less than this, with its edges, may be a cough.
_MEANT_AS_SPEECH_S = 1.4
# A pass that stops early has under this share of the other recogniser's words.
_WHOLE_SHARE = 0.4
_SCRAP_WORDS = 2
# What the fast recogniser's reading is worth, beside all of the better one's hypotheses.
_FAST_WEIGHT = 0.1
# Alone it has no rivals, which does not make it sure.
_FAST_ALONE = 0.7
_DISAGREEMENT = 0.7
# In a sentence the two often differ by chance. In a bare yes or no they seldom do.
_DISAGREEMENT_ON_ONE_WORD = 0.35
_MOST_HYPOTHESES = 4
_LEAST_PROBABILITY = 0.04


@dataclass(eq=False)
class SpeechTurn:
    began: float
    pieces: list[Piece]
    ended: float = 0
    audience: Audience = Audience.ASSISTANT
    goes_on: bool = False  # the caller had barely paused after the turn before
    is_background: bool = False  # a fainter voice than the caller's, such as a television
    background_frames: int = 0  # of such a voice in its pieces, beside the caller's
    segmenter: Segmenter = field(default_factory=Segmenter)

    @property
    def segments(self) -> list[Segment]:
        return self.segmenter.segments

    @property
    def voice_began(self) -> float:
        return self.segments[0].began if self.segments else self.began

    @property
    def has_background(self) -> bool:
        return self.background_frames >= A_WORD_FRAMES

    @property
    def is_garbled(self) -> bool:
        heard = [segment.transcript for segment in self.segments]
        heard += [each.latest for piece in self.pieces for each in (piece.fast, piece.foreign)]
        long_enough = self.ended - self.began >= _MEANT_AS_SPEECH_S
        return long_enough and not any(each.text and not each.unsure for each in heard)

    @property
    def fast_text(self) -> str:
        text = functools.reduce(stitch, (piece.text for piece in self.pieces))
        first = self.pieces[0]
        if not (first.overlaps and first.earlier):
            return text
        # It was cut from running speech, and begins with the end of the turn before.
        theirs = first.earlier.text
        return " ".join(stitch(theirs, text).split()[len(theirs.split()) :])

    @property
    def is_heard_well(self) -> bool:
        return all(segment.is_heard for segment in self.segments)

    def best_transcripts(self) -> list[Transcript]:
        """The better recogniser's, unless it has not heard the whole turn."""
        fast = self.fast_text
        heard = [segment.transcript for segment in self.segments]
        fast_words = len(bare_words(fast))
        is_whole = sum(len(bare_words(each.text)) for each in heard) > _WHOLE_SHARE * fast_words
        # The fast recogniser makes a doubtful word or two out of a cough.
        is_doubtful = any(piece.fast.latest.may_be_foreign for piece in self.pieces)
        is_whole = is_whole or (fast_words <= _SCRAP_WORDS and is_doubtful) or self.has_background
        is_english = not any(piece.is_foreign for piece in self.pieces)
        if heard and self.is_heard_well and is_whole and is_english:
            return heard
        return [Transcript(fast)]

    @property
    def text(self) -> str:
        return next((each.text for each in readings_of([self]).hypotheses), "")


@dataclass(frozen=True)
class Readings:
    """What the dialogue is given of the turns that it has yet to answer."""

    hypotheses: tuple[Hypothesis, ...]  # the likeliest first. Empty if there were no words
    finished: float | None  # the chance that the caller has no more to say, if it is known
    is_final: bool  # the better recogniser has heard it all


def _joined(transcripts: Sequence[Transcript]) -> list[Hypothesis]:
    joined = [Hypothesis("", 1)]
    for transcript in transcripts:
        longer = (
            Hypothesis(f"{start.text} {more.text}".strip(), start.probability * more.probability)
            for start in joined
            for more in transcript.hypotheses or [Hypothesis(transcript.text, 1)]
        )
        joined = sorted(longer, key=lambda each: -each.probability)[:_MOST_HYPOTHESES]
    return joined


def _weighed(hypotheses: Sequence[Hypothesis], fast: str) -> list[Hypothesis]:
    """Each loses weight for every word on which the fast recogniser differs, and that one's own
    reading joins them."""
    theirs = bare_words(fast)
    apart = [Levenshtein.distance(bare_words(each.text), theirs) for each in hypotheses]
    kept = _DISAGREEMENT_ON_ONE_WORD if len(theirs) == 1 else _DISAGREEMENT
    weights = {
        each.text: each.probability * kept ** (distance - min(apart))
        for each, distance in zip(hypotheses, apart, strict=True)
    }
    same = fast if min(apart) else hypotheses[apart.index(0)].text
    weights[same] = max(weights.get(same, 0), _FAST_WEIGHT * sum(weights.values()))
    total = sum(weights.values())
    ranked = sorted(weights, key=weights.__getitem__, reverse=True)
    return [Hypothesis(text, weights[text] / total) for text in ranked]


def readings_of(turns: Sequence[SpeechTurn]) -> Readings:
    transcripts = [each for turn in turns for each in turn.best_transcripts()]
    hypotheses = _joined(transcripts)
    fast = " ".join(turn.fast_text for turn in turns).strip()
    if fast and hypotheses[0].text and not any(turn.has_background for turn in turns):
        hypotheses = _weighed(hypotheses, fast)
    is_final = all(turn.is_heard_well for turn in turns)
    if not is_final:
        hypotheses = [Hypothesis(each.text, _FAST_ALONE * each.probability) for each in hypotheses]
    best, *others = hypotheses
    if not best.text:
        return Readings((), None, is_final)
    likely = (each for each in others if each.text and each.probability >= _LEAST_PROBABILITY)
    # A last sound with no words may be an "um", after which there is more to come.
    finished = transcripts[-1].finished if transcripts[-1].text else None
    return Readings((best, *likely), finished, is_final)
