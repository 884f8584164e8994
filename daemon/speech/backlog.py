"""The audio that the recognisers have yet to hear, and which pass over it is due. No I/O."""

import itertools
import math
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum

from clinicline.daemon.speech.pieces import TAIL_FRAMES, Audience, Piece, PieceReading
from clinicline.daemon.speech.segments import Segment
from clinicline.daemon.speech.turns import SpeechTurn
from clinicline.daemon.speech.vad import PRE_ROLL_FRAMES
from clinicline.dsp.audio import FRAME_S, Pcm
from clinicline.models.hypothesis import MID_SPEECH, Steer

PAUSE_S = 0.06
MAX_SEGMENTS_HELD = 8
_MAX_PIECES_HELD = 6
_MAX_UNHEARD_PIECES = 28
_ASK_AGAIN_S = 0.7
_ASK_SECOND_AGAIN_S = 2
# Speech that is not for the assistant gets few passes before its pause.
_CHEAP_STEP_FRAMES = 100
_FOREIGN_STEP_FRAMES = 25
_PROMPT_WORDS = 8
_SAME_ANSWER_S = 3
_RECHECK_EVERY_S = 0.4
# A shorter phrase is about to pause, and its reply must not wait behind a recheck.
_WORTH_A_RECHECK_FRAMES = 65


class Lane(Enum):
    FAST = "fast"  # each piece as it grows, for triage
    SECOND = "second"  # each segment at its pause, by the better model
    LANGUAGE = "language"  # a piece that made little sense as English, by a multilingual model
    RECHECK = "recheck"  # a growing piece that may have been misheard, by the better model


@dataclass(frozen=True)
class Request:
    lane: Lane
    pcm: Pcm
    oldest_audio: float
    newest_audio: float
    asked_at: float
    piece: Piece  # the one in which its audio ends
    extent: int  # how much of that piece's voice it holds
    frames: int
    segment: Segment | None = None
    steer: Steer | None = None

    @property
    def audience(self) -> Audience:
        return self.piece.audience


class Backlog:
    def __init__(
        self, partial_every_s: float, lanes: Collection[Lane], callers_turns: Sequence[SpeechTurn]
    ) -> None:
        # Set while a dialogue listens. With no second model, segments are heard only then.
        self.steer: Steer | None = None
        self.last_speech = -math.inf
        self.has_lost_speech = False  # some was dropped before any recogniser had it
        self._lanes = lanes
        self._callers_turns = callers_turns
        self._step = int(partial_every_s / FRAME_S)
        self._pieces: deque[Piece] = deque()
        self._segments: deque[Segment] = deque()

    def add_piece(self, piece: Piece) -> None:
        self._pieces.append(piece)
        while len(self._pieces) > _MAX_PIECES_HELD:
            oldest = self._pieces[0]
            if oldest.audience is not Audience.HOLD and not oldest.is_heard:
                if len(self._pieces) <= _MAX_UNHEARD_PIECES:
                    break
                self.has_lost_speech = True
            self._pieces.popleft().drop_audio()

    def add_segment(self, segment: Segment) -> None:
        if not self._segments or self._segments[-1] is not segment:
            self._segments.append(segment)
        if len(self._segments) > MAX_SEGMENTS_HELD:
            # If it was never heard, its turn keeps the fast recogniser's words.
            self._segments.popleft().frames = []

    def _is_growing(self, piece: Piece, now: float) -> bool:
        return piece is self._pieces[-1] and now - self.last_speech < PAUSE_S

    def _due_piece(self, now: float) -> tuple[float, Piece] | None:
        for piece in self._pieces:
            if piece.is_heard:
                continue
            reading = piece.fast
            length = len(piece.frames)
            is_for_us = piece.audience is Audience.ASSISTANT
            growing = self._is_growing(piece, now)
            if growing:
                step = self._step if is_for_us else _CHEAP_STEP_FRAMES
                has_paused = is_for_us and reading.asked < piece.spoken <= length
                # In the silence after a voice, only its end is worth another pass.
                has_more = length - max(reading.asked, PRE_ROLL_FRAMES) >= step
                pause_is_near = is_for_us and 0 < piece.spoken - length < TAIL_FRAMES
                wanted = has_paused or (
                    has_more and reading.asked < piece.spoken and not pause_is_near
                )
            else:
                wanted = reading.asked < piece.length_to_hear
            if wanted:
                return piece.arrived[reading.asked], piece
            # The worker that was asked may be frozen.
            if not growing and now - reading.asked_at > _ASK_AGAIN_S:
                return piece.arrived[reading.heard], piece
        return None

    def foreign_pieces(self) -> Iterator[Piece]:
        """Those that the multilingual model has yet to hear to their end."""
        if Lane.LANGUAGE in self._lanes:
            for piece in self._pieces:
                if piece.may_be_foreign and piece.foreign.heard < (piece.enough or piece.spoken):
                    yield piece

    def _due_foreign_piece(self, now: float) -> tuple[float, Piece] | None:
        for piece in self.foreign_pieces():
            reading = piece.foreign
            if self._is_growing(piece, now):
                was_english = reading.heard and not (piece.is_foreign or reading.latest.unsure)
                new_frames = len(piece.frames) - reading.asked
                wanted = new_frames >= _FOREIGN_STEP_FRAMES and not was_english
            else:
                is_lost = now - reading.asked_at > _ASK_SECOND_AGAIN_S
                wanted = reading.asked < len(piece.frames) or is_lost
            if wanted:
                return piece.arrived[0], piece
        return None

    def _unheard_segments(self) -> Iterator[Segment]:
        wanted: Iterable[Segment] = ()
        if Lane.SECOND in self._lanes:
            wanted = self._segments
        elif self.steer and self._callers_turns:
            wanted = self._callers_turns[-1].segments
        for segment in wanted:
            is_foreign = segment.piece is not None and segment.piece.is_foreign
            if segment.frames and not (segment.is_heard or is_foreign):
                yield segment

    def _due_segment(self, now: float) -> tuple[float, Segment] | None:
        for segment in self._unheard_segments():
            is_new = segment.asked != segment.spoken
            if segment.is_at_a_pause and (is_new or now - segment.asked_at > _ASK_SECOND_AGAIN_S):
                return segment.ended, segment
        return None

    def _due_recheck(self, now: float) -> tuple[float, Piece] | None:
        """A caller who talks on must not wait for their own pause to be heard rightly."""
        if Lane.RECHECK not in self._lanes or not self._segments:
            return None
        piece = self._pieces[-1]
        segment = self._segments[-1]
        is_talking = segment.piece is piece and not segment.is_at_a_pause
        if not (is_talking and self._is_growing(piece, now)):
            return None
        # Names and numbers are always doubtful, and their replies wait for the better model.
        is_dictation = self.steer is not None and self.steer.numbers_as_words
        if is_dictation or piece.audience is not Audience.ASSISTANT or piece.is_foreign:
            return None
        last_heard = max(piece.rechecked_at, segment.asked_at)
        is_time = (
            len(piece.frames) >= _WORTH_A_RECHECK_FRAMES and now - last_heard >= _RECHECK_EVERY_S
        )
        return (last_heard, piece) if is_time and piece.fast.latest.may_be_misheard else None

    def _due(self, lane: Lane, now: float) -> tuple[float, Piece | Segment] | None:
        if lane is Lane.RECHECK:
            return self._due_recheck(now)
        if lane is Lane.SECOND:
            return self._due_segment(now)
        return self._due_piece(now) if lane is Lane.FAST else self._due_foreign_piece(now)

    def waiting_since(self, lane: Lane, now: float) -> float | None:
        """When the oldest audio that is due a pass arrived. None if no pass is due."""
        due = self._due(lane, now)
        return due[0] if due else None

    def request(self, lane: Lane, now: float) -> Request | None:
        """A pass over a piece or segment as it stands now, so never over stale audio."""
        if not (due := self._due(lane, now)):
            return None
        if isinstance(part := due[1], Segment):
            return self._request_segment(part, now)
        if lane is Lane.RECHECK:
            return self._request_recheck(part, now)
        reading = reading_of(part, lane)
        reading.asked = len(part.frames)
        reading.asked_at = now
        oldest = part.arrived[0] - PRE_ROLL_FRAMES * FRAME_S
        extent = min(len(part.frames), part.spoken)
        return Request(lane, part.pcm(), oldest, part.arrived[-1], now, part, extent, reading.asked)

    def _request_recheck(self, piece: Piece, now: float) -> Request:
        piece.rechecked_at = now
        return Request(
            Lane.RECHECK,
            piece.pcm(),
            piece.arrived[0] - PRE_ROLL_FRAMES * FRAME_S,
            piece.arrived[-1],
            now,
            piece,
            # It adds to the fast reading. With a greater extent, it would outdate it.
            min(piece.fast.heard, piece.spoken),
            len(piece.frames),
            # That segment's own pass then replaces it, once the sentence is whole.
            self._segments[-1],
            MID_SPEECH,
        )

    def _request_segment(self, segment: Segment, now: float) -> Request:
        assert segment.piece
        segment.asked = segment.spoken
        segment.asked_at = now
        steer = self.steer if segment.piece.audience is Audience.ASSISTANT else None
        segment.steer = steer
        earlier = segment.earlier
        is_soon = earlier and segment.began - earlier.ended < _SAME_ANSWER_S
        if steer and earlier and is_soon and earlier.steer == steer:
            words = earlier.transcript.text.split()[-_PROMPT_WORDS:]
            steer = replace(steer, prompt=" ".join([steer.prompt, *words]), choices=())
        return Request(
            Lane.SECOND,
            segment.pcm(),
            segment.began - PRE_ROLL_FRAMES * FRAME_S,
            segment.ended,
            now,
            segment.piece,
            segment.extent,
            segment.spoken,
            segment,
            steer,
        )

    @property
    def is_pending(self) -> bool:
        """True until every lane has heard all that it is going to."""
        unheard = (piece for piece in self._pieces if not piece.is_heard)
        return any(itertools.chain(unheard, self._unheard_segments(), self.foreign_pieces()))

    def unheard_s(
        self, now: float, audiences: Collection[Audience] = (Audience.ASSISTANT,)
    ) -> float:
        """The age of the oldest speech that no model has transcribed."""
        heard_until = -math.inf
        for piece in (piece for piece in self._pieces if piece.audience in audiences):
            if heard := piece.fast.heard:
                heard_until = max(heard_until, piece.arrived[heard - 1])
            if not piece.is_heard:
                waiting = (at for at in piece.arrived[heard:] if at >= heard_until)
                return now - next(waiting, now)
        return 0


def reading_of(piece: Piece, lane: Lane) -> PieceReading:
    return piece.fast if lane is Lane.FAST else piece.foreign
