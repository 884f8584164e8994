"""One caller's speech as it arrives: its turns, and the recognition passes that are due. No I/O."""

import itertools
import math
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import Enum

from clinicline.daemon.speech.pieces import (
    CONTEXT_WORDS,
    PIECE_FRAMES,
    Audience,
    Piece,
    PieceReading,
)
from clinicline.daemon.speech.segments import TAIL_FRAMES, Segment, Segmenter
from clinicline.daemon.speech.stitch import trim_overlap
from clinicline.daemon.speech.turns import A_WORD_FRAMES, Readings, SpeechTurn, readings_of
from clinicline.daemon.speech.vad import PRE_ROLL_FRAMES
from clinicline.dsp.audio import FRAME_S, Pcm, silence
from clinicline.models.hypothesis import Steer, Transcript

_MAX_PIECES_HELD = 6
_MAX_UNHEARD_PIECES = 28
_MAX_SEGMENTS_HELD = 8
_PAUSE_S = 0.06
_TURN_ENDS_S = 1.2
_CONTEXT_LASTS_S = 10
_ASK_AGAIN_S = 0.7
_ASK_SECOND_AGAIN_S = 2
_FOREIGN_PASSES = 2
_RECENT_TURNS = 40
# Speech that is not for the assistant gets few passes before its pause.
_CHEAP_STEP_FRAMES = 100
_FOREIGN_STEP_FRAMES = 25
_PROMPT_WORDS = 8
_SAME_ANSWER_S = 3
_ONSET_FRAMES = 8
_BACK_FROM_STAFF = (Audience.STAFF, Audience.ASSISTANT)


class Lane(Enum):
    FAST = "fast"  # each piece as it grows, for triage
    SECOND = "second"  # each segment at its pause, by the better model
    LANGUAGE = "language"  # a piece that made little sense as English, by a multilingual model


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


@dataclass(frozen=True)
class Partial:
    """New words, and the few before them, in which a phrase may have begun."""

    text: str
    before: str


class SpeechStream:
    def __init__(self, partial_every_s: float, lanes: Collection[Lane] = tuple(Lane)) -> None:
        self._lanes = lanes
        self.audience = Audience.ASSISTANT
        # Only what was said to the assistant, so that nothing else can be kept by mistake.
        self.turns: list[SpeechTurn] = []
        self.callers_turns: list[SpeechTurn] = []  # those that are not background
        self.recent: deque[SpeechTurn] = deque(maxlen=_RECENT_TURNS)  # to any audience
        self.last_words = -math.inf
        self.last_voice = -math.inf
        # Set while a dialogue listens. With no second model, segments are heard only then.
        self.steer: Steer | None = None
        self._turn_is_over = False
        self.has_lost_speech = False  # some was dropped before any recogniser had it
        self.language = "en"
        self._foreign_passes = 0
        self._step = int(partial_every_s / FRAME_S)
        self._held: deque[Piece] = deque()
        self._segments: deque[Segment] = deque()
        self._last_speech = -math.inf
        self._last_voiced = -math.inf

    def add(
        self, frames: list[Pcm], now: float, *, voiced: bool = True, is_background: bool = False
    ) -> None:
        if not frames:
            return
        is_background = is_background and self.audience is Audience.ASSISTANT
        self._make_room(len(frames), now, voiced=voiced, is_background=is_background)
        piece = self._held[-1]
        turn = self.recent[-1]
        piece.frames += frames
        piece.arrived += [now] * len(frames)
        self._last_speech = now
        turn.ended = now
        if voiced:
            piece.spoken = len(piece.frames) + TAIL_FRAMES
            self._last_voiced = now
            turn.background_frames += is_background and not turn.is_background
        if not voiced or is_background != turn.is_background or turn.audience is Audience.HOLD:
            turn.segmenter.add_pause(frames)
            return
        turn.segmenter.add_voice(frames, piece, now)
        self._hold(turn.segments[-1])
        if turn.audience is Audience.ASSISTANT and not is_background:
            self.last_voice = now

    def _make_room(self, count: int, now: float, *, voiced: bool, is_background: bool) -> None:
        """Begins a new turn or piece, if these frames need one."""
        last = self._held[-1] if self._held else None
        was_for = last.audience if last else self.audience
        # A turn that was begun for staff stays theirs.
        changed = was_for is not self.audience and (was_for, self.audience) != _BACK_FROM_STAFF
        # Hold is another source. Other turns part only at a pause, so that words stay whole.
        new_source = changed and Audience.HOLD in (was_for, self.audience)
        at_a_pause = new_source or now - self._last_voiced > _PAUSE_S
        was_background = bool(self.recent) and self.recent[-1].is_background
        answered = self._turn_is_over and was_for is Audience.ASSISTANT and not was_background
        parted = (changed or (answered and not is_background)) and voiced and at_a_pause
        began = now - count * FRAME_S
        if last is None or now - self._last_speech > _TURN_ENDS_S or parted:
            is_recent = now - self._last_speech < _CONTEXT_LASTS_S and not new_source
            self._begin_turn(began, now, is_background=is_background)
            self._begin(Piece(last if is_recent else None))
        elif voiced and was_background and not is_background and self._has_just_begun(now):
            # It was only the faint start of the caller's first word.
            self._give_to_caller(self.recent[-1])
        elif voiced and self._is_another_voice(now, is_background=is_background):
            self._begin_turn(began, now, is_background=is_background)
            self.recent[-1].background_frames = 0 if is_background else A_WORD_FRAMES
            self.recent[-1].segmenter = Segmenter(None, last.frames[-_ONSET_FRAMES:])
            self._begin(last.next_piece())
        elif len(last.frames) + count > PIECE_FRAMES:
            if changed and not new_source:
                self._begin_turn(began, now, is_background=is_background)
            self._begin(last.next_piece())

    def _has_just_begun(self, now: float) -> bool:
        turn = self.recent[-1]
        is_young = now - turn.began < (PRE_ROLL_FRAMES + A_WORD_FRAMES) * FRAME_S
        return is_young and not turn.pieces[0].overlaps

    def _is_another_voice(self, now: float, *, is_background: bool) -> bool:
        """With a television on there is no pause, so turns part where the loudness does."""
        turn = self.recent[-1]
        if turn.audience is not Audience.ASSISTANT or self.audience is not Audience.ASSISTANT:
            return False
        if turn.is_background:
            return not is_background
        if is_background:
            return now - self.last_voice > _TURN_ENDS_S
        return turn.has_background and self._turn_is_over and now - self.last_voice > _PAUSE_S

    def _begin_turn(self, began: float, now: float, *, is_background: bool) -> None:
        earlier = self.recent[-1].segmenter if self.recent else Segmenter()
        earlier.close()
        turn = SpeechTurn(
            began,
            [],
            audience=self.audience,
            goes_on=not self.is_between_turns(now),
            is_background=is_background,
            segmenter=Segmenter(earlier.latest),
        )
        self.recent.append(turn)
        if turn.audience is Audience.ASSISTANT:
            self.turns.append(turn)
            if not is_background:
                self._give_to_caller(turn)

    def _give_to_caller(self, turn: SpeechTurn) -> None:
        turn.is_background = False
        self._turn_is_over = False
        self.callers_turns.append(turn)

    def end_turn(self) -> None:
        """The words after the next pause begin a new one, however short that pause is."""
        self._turn_is_over = True

    def finish(self, now: float) -> None:
        """At a hang-up. A last word counts only once something has followed it."""
        if now - self._last_speech < _TURN_ENDS_S:
            self.add([silence(FRAME_S)] * PRE_ROLL_FRAMES, now, voiced=False)

    def _begin(self, piece: Piece) -> None:
        piece.audience = self.recent[-1].audience
        self.recent[-1].pieces.append(piece)
        self._held.append(piece)
        while len(self._held) > _MAX_PIECES_HELD:
            oldest = self._held[0]
            if oldest.audience is not Audience.HOLD and not oldest.is_heard:
                if len(self._held) <= _MAX_UNHEARD_PIECES:
                    break
                self.has_lost_speech = True
            self._held.popleft().drop_audio()

    def _hold(self, segment: Segment) -> None:
        if not self._segments or self._segments[-1] is not segment:
            self._segments.append(segment)
        if len(self._segments) > _MAX_SEGMENTS_HELD:
            # If it was never heard, its turn keeps the fast recogniser's words.
            self._segments.popleft().frames = []

    def _is_growing(self, piece: Piece, now: float) -> bool:
        return piece is self._held[-1] and now - self._last_speech < _PAUSE_S

    def _due_piece(self, now: float) -> tuple[float, Piece] | None:
        for piece in self._held:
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
                wanted = has_paused or (has_more and reading.asked < piece.spoken)
            else:
                wanted = reading.asked < piece.length_to_hear
            if wanted:
                return piece.arrived[reading.asked], piece
            # The worker that was asked may be frozen.
            if not growing and now - reading.asked_at > _ASK_AGAIN_S:
                return piece.arrived[reading.heard], piece
        return None

    def _foreign_pieces(self) -> Iterator[Piece]:
        """Those that the multilingual model has yet to hear to their end."""
        if Lane.LANGUAGE in self._lanes:
            for piece in self._held:
                if piece.may_be_foreign and piece.foreign.heard < (piece.enough or piece.spoken):
                    yield piece

    def _due_foreign_piece(self, now: float) -> tuple[float, Piece] | None:
        for piece in self._foreign_pieces():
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
        elif self.steer and self.callers_turns:
            wanted = self.callers_turns[-1].segments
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

    def _due(self, lane: Lane, now: float) -> tuple[float, Piece | Segment] | None:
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
        reading = _reading(part, lane)
        reading.asked = len(part.frames)
        reading.asked_at = now
        oldest = part.arrived[0] - PRE_ROLL_FRAMES * FRAME_S
        extent = min(len(part.frames), part.spoken)
        return Request(lane, part.pcm(), oldest, part.arrived[-1], now, part, extent, reading.asked)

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

    def accept(self, request: Request, transcript: Transcript) -> Partial:
        piece = request.piece
        text = transcript.text
        if text and self._is_the_callers(piece):
            self.last_words = max(self.last_words, min(request.newest_audio, self.last_voice))
        if segment := request.segment:
            if request.frames == segment.asked:
                segment.heard = request.frames
                segment.transcript = transcript
            return Partial(text, self._words_before(segment))
        _reading(piece, request.lane).revise(transcript, request.frames, may_skip=piece.overlaps)
        if request.lane is Lane.LANGUAGE and self._is_the_callers(piece):
            finished = request.frames >= (piece.enough or piece.spoken)
            self._note_language(transcript.language, finished=finished)
        before = piece.words_before
        if piece.overlaps:
            before, text = trim_overlap(before, text)
        return Partial(text, before)

    def _is_the_callers(self, piece: Piece) -> bool:
        background = (turn.pieces for turn in self.recent if turn.is_background)
        is_background = any(piece in pieces for pieces in background)
        return piece.audience is Audience.ASSISTANT and not is_background

    def _words_before(self, segment: Segment) -> str:
        for turn in self.recent:
            if segment in turn.segments:
                earlier = turn.segments[: turn.segments.index(segment)][-_MAX_SEGMENTS_HELD:]
                texts = [turn.pieces[0].words_before, *(each.transcript.text for each in earlier)]
                return " ".join(" ".join(texts).split()[-CONTEXT_WORDS:])
        return ""

    def _note_language(self, language: str, *, finished: bool) -> None:
        self._foreign_passes = 0 if language == "en" else self._foreign_passes + 1 + finished
        if self._foreign_passes >= _FOREIGN_PASSES:
            self.language = language

    def readings(
        self, turns: list[SpeechTurn], *, even_if_partial: bool = False
    ) -> Readings | None:
        """None until triage has heard all of their words."""
        if not (even_if_partial or self._has_heard(turns)):
            return None
        readings = readings_of(turns)
        in_doubt = any(turn.is_garbled for turn in turns) and any(self._foreign_pieces())
        return replace(readings, is_final=False) if in_doubt else readings

    def _has_heard(self, turns: list[SpeechTurn]) -> bool:
        """A background voice never ends, so beside one only the caller's own words are awaited."""
        for turn in turns:
            if turn.has_background and turn.segments:
                last = turn.segments[-1]
                is_heard = last.piece is not None and last.piece.fast.heard >= last.extent
                if not (turn.is_heard_well or is_heard):
                    return False
            elif not all(piece.has_all_words for piece in turn.pieces):
                return False
        return True

    def turns_since(self, moment: float) -> list[tuple[float, str]]:
        """When each of the caller's began, and its words. The first may begin before `moment`."""
        return [
            (turn.began + PRE_ROLL_FRAMES * FRAME_S, turn.text)
            for turn in self.recent
            if turn.ended > moment and turn.audience is not Audience.HOLD and not turn.is_background
        ]

    def is_between_turns(self, now: float) -> bool:
        return now - self._last_speech >= _TURN_ENDS_S

    def misunderstood(self, now: float) -> int:
        """How many of the latest finished turns, up to two, gave no words or only doubtful ones."""
        if not self.is_between_turns(now) or self.unheard_s(now):
            return 0
        latest = self.callers_turns[:-3:-1]
        return len(list(itertools.takewhile(lambda turn: turn.is_garbled, latest)))

    @property
    def is_pending(self) -> bool:
        """True until every lane has heard all that it is going to."""
        unheard = (piece for piece in self._held if not piece.is_heard)
        return any(itertools.chain(unheard, self._unheard_segments(), self._foreign_pieces()))

    def is_caught_up(self, now: float) -> bool:
        """Whether triage has heard all that the caller has said to the assistant."""
        unheard_s = self.unheard_s(now)
        if unheard_s and (self.recent[-1].is_background or self.recent[-1].has_background):
            return now - unheard_s > self.last_voice + _PAUSE_S
        return not unheard_s

    def unheard_s(
        self, now: float, audiences: Collection[Audience] = (Audience.ASSISTANT,)
    ) -> float:
        """The age of the oldest speech that no model has transcribed."""
        heard_until = -math.inf
        for piece in (piece for piece in self._held if piece.audience in audiences):
            if heard := piece.fast.heard:
                heard_until = max(heard_until, piece.arrived[heard - 1])
            if not piece.is_heard:
                waiting = (at for at in piece.arrived[heard:] if at >= heard_until)
                return now - next(waiting, now)
        return 0


def _reading(piece: Piece, lane: Lane) -> PieceReading:
    return piece.fast if lane is Lane.FAST else piece.foreign
