"""A turn cut at its pauses, for the better recogniser. No I/O.

Segments do not overlap, so that a repeated digit or letter is neither doubled nor lost at a seam.
"""

import math
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from clinicline.daemon.speech.pieces import Piece, quietest_place
from clinicline.daemon.speech.vad import HANGOVER_FRAMES, PRE_ROLL_FRAMES
from clinicline.dsp.audio import Pcm
from clinicline.models.hypothesis import Steer, Transcript

# The voice detector lags a few frames, so the last word is already whole when it first says no.
_AFTER_VOICE_FRAMES = 1
# The reply waits for the last segment's pass, so a long turn is cut at its first good pause.
_ENOUGH_FRAMES = 175
_PAUSE_FRAMES = 10
_LONGEST_FRAMES = 550
_CUT_WITHIN_FRAMES = 100


@dataclass(eq=False)
class Segment:
    earlier: "Segment | None"
    began: float
    frames: list[Pcm] = field(default_factory=list)
    spoken: int = 0  # how much of it holds all of its voice so far
    ended: float = 0  # when that voice ended
    # For triage, which knows speech by its pieces: where in them that voice ended.
    piece: Piece | None = None
    extent: int = 0
    asked: int = 0
    asked_at: float = -math.inf
    steer: Steer | None = None
    heard: int = 0
    transcript: Transcript = field(default_factory=lambda: Transcript(""))

    @property
    def is_heard(self) -> bool:
        return self.heard == self.spoken

    @property
    def is_at_a_pause(self) -> bool:
        return len(self.frames) >= self.spoken

    def pcm(self) -> Pcm:
        return np.concatenate(self.frames[: self.spoken])


class Segmenter:
    """Keeps the frames around one voice, and none of another that goes on between."""

    def __init__(self, earlier: Segment | None = None, pre_roll: Iterable[Pcm] = ()) -> None:
        self.segments: list[Segment] = []
        self._earlier = earlier
        self._pre_roll = deque(pre_roll, PRE_ROLL_FRAMES)
        self._quiet_frames = HANGOVER_FRAMES

    @property
    def latest(self) -> Segment | None:
        return self.segments[-1] if self.segments else self._earlier

    def add_pause(self, frames: list[Pcm]) -> None:
        for frame in frames:
            if self._quiet_frames < HANGOVER_FRAMES:
                self.segments[-1].frames.append(frame)
            else:
                self._pre_roll.append(frame)
            self._quiet_frames += 1

    def add_voice(self, frames: list[Pcm], piece: Piece, now: float, *, in_one: bool) -> None:
        """`in_one` is for a spelt name, whose last few letters mean little by themselves."""
        if not self.segments:
            self.segments.append(Segment(self._earlier, now))
        last = self.segments[-1]
        if not in_one and self._quiet_frames >= _PAUSE_FRAMES and last.spoken >= _ENOUGH_FRAMES:
            self._cut(last.spoken, now)
        elif (length := len(last.frames)) >= _LONGEST_FRAMES:
            self._cut(
                quietest_place(last.frames, [*range(length - _CUT_WITHIN_FRAMES, length)]), now
            )
        segment = self.segments[-1]
        segment.frames += [*self._pre_roll, *frames]
        segment.spoken = len(segment.frames) + _AFTER_VOICE_FRAMES
        segment.ended = now
        segment.piece = piece
        segment.extent = piece.spoken
        self._pre_roll.clear()
        self._quiet_frames = 0

    def _cut(self, place: int, now: float) -> None:
        last = self.segments[-1]
        self.segments.append(Segment(last, now, last.frames[place:]))
        last.frames = last.frames[:place]
        last.spoken = place

    def close(self) -> None:
        """No more frames will come, so the last word has all the tail that it will get."""
        for segment in self.segments[-1:]:
            segment.spoken = min(segment.spoken, len(segment.frames)) or segment.spoken
