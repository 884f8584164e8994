"""The overlapping windows in which triage hears speech while it is still going on. No I/O."""

import math
from dataclasses import dataclass, field
from enum import Enum

import numpy as np

from clinicline.daemon.speech.stitch import stitch
from clinicline.dsp.audio import FRAME_S, Pcm, silence
from clinicline.dsp.energy import level_dbm0
from clinicline.models.hypothesis import Transcript

# A pass costs in proportion to its audio, and triage needs only the latest few words at once.
PIECE_FRAMES = 200
CONTEXT_WORDS = 40
# With this much after it, triage's recogniser does not take a last word for a guess.
TAIL_FRAMES = 3
# Given audio that begins abruptly, a model without an adapter may write only its last words.
_LEAD_IN_FRAMES = 8
_OVERLAP_FRAMES = range(70, 101)
_ENOUGH_TO_STITCH_FRAMES = 45
# Too many to have been guessed from noise.
_SURELY_SAID_WORDS = 7
_SKIPPED_SHARE = 0.7
_TELLS_LANGUAGE_FRAMES = 70


class Audience(Enum):
    """Whom speech was meant for. Triage hears all of it, and the dialogue only its own."""

    ASSISTANT = "assistant"
    STAFF = "staff"
    HOLD = "hold"  # not the caller's at all, but whatever their phone system plays


@dataclass
class PieceReading:
    """How far one recogniser has got with a piece, in frames."""

    asked: int = 0
    asked_at: float = -math.inf
    heard: int = 0
    latest: Transcript = field(default_factory=lambda: Transcript(""))
    text: str = ""
    skipped: str = ""  # an earlier pass's words, many of which the latest has lost

    def revise(self, transcript: Transcript, frames: int, *, may_skip: bool) -> None:
        if frames <= self.heard:
            return
        self.heard = frames
        self.latest = transcript
        text = transcript.text or self.text
        fullest = self.skipped or self.text
        had = len(fullest.split())
        has_lost = had >= _SURELY_SAID_WORDS and len(text.split()) < _SKIPPED_SHARE * had
        self.text = text
        self.skipped = fullest if may_skip and has_lost else ""


@dataclass(eq=False)
class Piece:
    earlier: "Piece | None"
    overlaps: bool = False
    frames: list[Pcm] = field(default_factory=list)
    arrived: list[float] = field(default_factory=list)
    audience: Audience = Audience.ASSISTANT
    # Once the next piece has begun: how much of this one must be heard for the two to join.
    enough: int | None = None
    spoken: int = 0  # how much of it holds all of its voice so far
    fast: PieceReading = field(default_factory=PieceReading)
    foreign: PieceReading = field(default_factory=PieceReading)  # by the multilingual model
    rechecked_at: float = -math.inf

    def pcm(self) -> Pcm:
        return np.concatenate([silence(_LEAD_IN_FRAMES * FRAME_S * self.overlaps), *self.frames])

    @property
    def length_to_hear(self) -> int:
        return self.enough or len(self.arrived)

    @property
    def is_heard(self) -> bool:
        return self.fast.heard >= self.length_to_hear

    @property
    def has_all_words(self) -> bool:
        return self.fast.heard >= (self.enough or self.spoken) or not self.frames

    @property
    def is_foreign(self) -> bool:
        return self.foreign.latest.language != "en"

    @property
    def may_be_foreign(self) -> bool:
        follows_on = self.earlier is not None and self.earlier.is_foreign
        in_doubt = self.fast.latest.may_be_foreign or self.is_foreign or follows_on
        return in_doubt and len(self.frames) >= _TELLS_LANGUAGE_FRAMES

    @property
    def text(self) -> str:
        reading = self.foreign if self.is_foreign else self.fast
        return stitch(reading.skipped, reading.text)

    @property
    def words_before(self) -> str:
        words = ""
        piece = self
        while (earlier := piece.earlier) and len(words.split()) < CONTEXT_WORDS:
            text = earlier.text
            words = stitch(text, words) if piece.overlaps else f"{text} {words}"
            if not text:
                # So that a long call cannot lengthen the walk.
                break
            piece = earlier
        return " ".join(words.split()[-CONTEXT_WORDS:])

    def next_piece(self) -> "Piece":
        """One that begins with the end of this one."""
        length = len(self.frames)
        cut = quietest_place(self.frames, [max(1, length - back) for back in _OVERLAP_FRAMES])
        self.enough = min(length, cut + _ENOUGH_TO_STITCH_FRAMES)
        piece = Piece(self, True, self.frames[cut:], self.arrived[cut:])
        piece.spoken = max(0, self.spoken - cut)
        for ours, theirs in ((self.fast, piece.fast), (self.foreign, piece.foreign)):
            theirs.asked = max(0, ours.asked - cut)
            theirs.asked_at = ours.asked_at
        return piece

    def close(self) -> None:
        """No more frames will come, so the last word has all the tail that it will get."""
        self.spoken = min(self.spoken, len(self.frames))

    def drop_audio(self) -> None:
        self.enough = self.length_to_hear
        self.frames = []
        self.arrived = []


def quietest_place(frames: list[Pcm], places: list[int]) -> int:
    return min(places, key=lambda place: sum(map(level_dbm0, frames[place - 1 : place + 2])))
