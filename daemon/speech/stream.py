"""One caller's speech as it arrives: its turns, and the words that are heard in them. No I/O."""

import itertools
import math
from collections import deque
from collections.abc import Collection
from dataclasses import dataclass, replace

from clinicline.daemon.speech.backlog import (
    MAX_SEGMENTS_HELD,
    PAUSE_S,
    Backlog,
    Lane,
    Request,
    reading_of,
)
from clinicline.daemon.speech.pieces import (
    CONTEXT_WORDS,
    PIECE_FRAMES,
    TAIL_FRAMES,
    Audience,
    Piece,
)
from clinicline.daemon.speech.segments import Segment, Segmenter
from clinicline.daemon.speech.stitch import trim_overlap
from clinicline.daemon.speech.turns import A_WORD_FRAMES, Readings, SpeechTurn, readings_of
from clinicline.daemon.speech.vad import PRE_ROLL_FRAMES
from clinicline.dsp.audio import FRAME_S, Pcm, silence
from clinicline.models.hypothesis import Transcript

_TURN_ENDS_S = 1.2
_CONTEXT_LASTS_S = 10
_FOREIGN_PASSES = 2
_RECENT_TURNS = 40
_ONSET_FRAMES = 8
_BACK_FROM_STAFF = (Audience.STAFF, Audience.ASSISTANT)


@dataclass(frozen=True)
class Partial:
    """New words, and the few before them, in which a phrase may have begun."""

    text: str
    before: str


def _partial_of(piece: Piece, text: str) -> Partial:
    before = piece.words_before
    if piece.overlaps:
        before, text = trim_overlap(before, text)
    return Partial(text, before)


class SpeechStream:
    def __init__(self, partial_every_s: float, lanes: Collection[Lane] = tuple(Lane)) -> None:
        self.audience = Audience.ASSISTANT
        # Only what was said to the assistant, so that nothing else can be kept by mistake.
        self.turns: list[SpeechTurn] = []
        self.callers_turns: list[SpeechTurn] = []  # those that are not background
        self.recent: deque[SpeechTurn] = deque(maxlen=_RECENT_TURNS)  # to any audience
        self.backlog = Backlog(partial_every_s, lanes, self.callers_turns)
        self.last_words = -math.inf
        self.last_voice = -math.inf
        self._turn_is_over = False
        self.language = "en"
        self._foreign_passes = 0
        self.last_voiced = -math.inf  # by anyone, however faint

    def add(
        self, frames: list[Pcm], now: float, *, voiced: bool = True, is_background: bool = False
    ) -> None:
        if not frames:
            return
        is_background = is_background and self.audience is Audience.ASSISTANT
        self._make_room(len(frames), now, voiced=voiced, is_background=is_background)
        turn = self.recent[-1]
        piece = turn.pieces[-1]
        piece.frames += frames
        piece.arrived += [now] * len(frames)
        self.backlog.last_speech = now
        turn.ended = now
        if voiced:
            piece.spoken = len(piece.frames) + TAIL_FRAMES
            self.last_voiced = now
            turn.background_frames += is_background and not turn.is_background
        if not voiced or is_background != turn.is_background or turn.audience is Audience.HOLD:
            turn.segmenter.add_pause(frames)
            return
        steer = self.backlog.steer
        turn.segmenter.add_voice(frames, piece, now, in_one=bool(steer and steer.may_spell_a_name))
        self.backlog.add_segment(turn.segments[-1])
        if turn.audience is Audience.ASSISTANT and not is_background:
            self.last_voice = now

    def _make_room(self, count: int, now: float, *, voiced: bool, is_background: bool) -> None:
        """Begins a new turn or piece, if these frames need one."""
        last = self.recent[-1].pieces[-1] if self.recent else None
        was_for = last.audience if last else self.audience
        # A turn that was begun for staff stays theirs.
        changed = was_for is not self.audience and (was_for, self.audience) != _BACK_FROM_STAFF
        # Hold is another source. Other turns part only at a pause, so that words stay whole.
        new_source = changed and Audience.HOLD in (was_for, self.audience)
        at_a_pause = new_source or now - self.last_voiced > PAUSE_S
        was_background = bool(self.recent) and self.recent[-1].is_background
        answered = self._turn_is_over and was_for is Audience.ASSISTANT and not was_background
        parted = (changed or (answered and not is_background)) and voiced and at_a_pause
        began = now - count * FRAME_S
        if last is None or now - self.backlog.last_speech > _TURN_ENDS_S or parted:
            is_recent = now - self.backlog.last_speech < _CONTEXT_LASTS_S and not new_source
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
        return turn.has_background and self._turn_is_over and now - self.last_voice > PAUSE_S

    def _begin_turn(self, began: float, now: float, *, is_background: bool) -> None:
        earlier = self.recent[-1].segmenter if self.recent else Segmenter()
        earlier.close()
        if self.recent:
            self.recent[-1].pieces[-1].close()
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
        if now - self.backlog.last_speech < _TURN_ENDS_S:
            self.add([silence(FRAME_S)] * PRE_ROLL_FRAMES, now, voiced=False)

    def _begin(self, piece: Piece) -> None:
        piece.audience = self.recent[-1].audience
        self.recent[-1].pieces.append(piece)
        self.backlog.add_piece(piece)

    def accept(self, request: Request, transcript: Transcript) -> Partial:
        piece = request.piece
        text = transcript.text
        if request.lane is Lane.RECHECK:
            return _partial_of(piece, text)
        if text and self._is_the_callers(piece):
            self.last_words = max(self.last_words, min(request.newest_audio, self.last_voice))
        if segment := request.segment:
            if request.frames == segment.asked:
                segment.heard = request.frames
                segment.transcript = transcript
            if transcript.near_term and self._is_all_they_said(segment):
                text = f"{transcript.near_term}. {text}"
            return Partial(text, self._words_before(segment))
        reading_of(piece, request.lane).revise(transcript, request.frames, may_skip=piece.overlaps)
        if request.lane is Lane.LANGUAGE and self._is_the_callers(piece):
            finished = request.frames >= (piece.enough or piece.spoken)
            self._note_language(transcript.language, finished=finished)
        return _partial_of(piece, text)

    def _is_the_callers(self, piece: Piece) -> bool:
        background = (turn.pieces for turn in self.recent if turn.is_background)
        is_background = any(piece in pieces for pieces in background)
        return piece.audience is Audience.ASSISTANT and not is_background

    def _is_all_they_said(self, segment: Segment) -> bool:
        return any(turn.segments == [segment] for turn in self.callers_turns[-1:])

    def _words_before(self, segment: Segment) -> str:
        for turn in self.recent:
            if segment in turn.segments:
                earlier = turn.segments[: turn.segments.index(segment)][-MAX_SEGMENTS_HELD:]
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
        in_doubt = any(turn.is_garbled for turn in turns) and any(self.backlog.foreign_pieces())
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
        return [(at, turn.text) for at, turn in self._since(moment) if not turn.is_background]

    def faint_turns_since(self, moment: float) -> list[tuple[float, str]]:
        """Those with a fainter voice in them, and the words of every voice."""
        return [
            (at, turn.text if turn.is_background else turn.fast_text)
            for at, turn in self._since(moment)
            if turn.is_background or turn.background_frames
        ]

    def _since(self, moment: float) -> list[tuple[float, SpeechTurn]]:
        return [
            (turn.began + PRE_ROLL_FRAMES * FRAME_S, turn)
            for turn in self.recent
            if turn.ended > moment and turn.audience is not Audience.HOLD
        ]

    def is_between_turns(self, now: float) -> bool:
        return now - self.backlog.last_speech >= _TURN_ENDS_S

    def misunderstood(self, now: float) -> int:
        """How many of the latest finished turns, up to two, gave no words or only doubtful ones."""
        if not self.is_between_turns(now) or self.backlog.unheard_s(now):
            return 0
        latest = self.callers_turns[:-3:-1]
        return len(list(itertools.takewhile(lambda turn: turn.is_garbled, latest)))

    def is_caught_up(self, now: float) -> bool:
        """Whether triage has heard all that the caller has said to the assistant."""
        unheard_s = self.backlog.unheard_s(now)
        if unheard_s and (self.recent[-1].is_background or self.recent[-1].has_background):
            return now - unheard_s > self.last_voice + PAUSE_S
        return not unheard_s
