"""One caller's speech, cut into pieces that fit the recogniser's window. No I/O."""

import functools
import itertools
import math
from collections import deque
from collections.abc import Collection
from dataclasses import dataclass, field
from enum import Enum

import numpy as np

from clinicline.daemon.speech.stitch import stitch, trim_overlap
from clinicline.daemon.speech.vad import PRE_ROLL_FRAMES
from clinicline.dsp.audio import FRAME_S, Pcm, silence
from clinicline.dsp.energy import level_dbm0
from clinicline.models.hypothesis import Steer, Transcript

# Whisper loops unless about half of its window is padding.
_PIECE_FRAMES = 250
# Given audio that begins abruptly, Whisper may write only its last words.
_LEAD_IN_FRAMES = 15
_OVERLAP_FRAMES = range(80, 121)
_ENOUGH_TO_STITCH_FRAMES = 50
_MAX_PIECES_HELD = 5
_MAX_UNHEARD_PIECES = 20
_PAUSE_S = 0.06
_TURN_ENDS_S = 1.2
_CONTEXT_WORDS = 40
_CONTEXT_LASTS_S = 10
_ASK_AGAIN_S = 0.7
# Less than this, with its edges, may be a cough.
_MEANT_AS_SPEECH_FRAMES = 70
_FOREIGN_PASSES = 2
# With this much after it, a last word is not taken for a guess.
_TAIL_FRAMES = 4
_WHOLE_SHARE = 0.4
# Too many to have been guessed from noise.
_SURELY_SAID_WORDS = 7
_SKIPPED_SHARE = 0.7
_RECENT_TURNS = 40
# Speech that is not for the assistant gets few passes before its pause.
_CHEAP_STEP_FRAMES = 100


class Lane(Enum):
    FAST = "fast"
    SECOND = "second"  # a larger model, on spare CPU
    STEERED = "steered"  # the fast model again, at a pause, told what the dialogue expects


class Audience(Enum):
    """Whom speech was meant for. Triage hears all of it, and the dialogue only its own."""

    ASSISTANT = "assistant"
    STAFF = "staff"
    HOLD = "hold"  # not the caller's at all, but whatever their phone system plays


_BACK_FROM_STAFF = (Audience.STAFF, Audience.ASSISTANT)
TRIAGE_LANES = (Lane.FAST, Lane.SECOND)
_BEST_FIRST = (Lane.STEERED, Lane.SECOND, Lane.FAST)


@dataclass
class _LaneProgress:
    asked: int = 0
    asked_at: float = -math.inf
    heard: int = 0
    text: str = ""
    unsure: bool = False
    skipped: str = ""  # an earlier pass's words, many of which the latest has lost

    def revise(self, text: str, *, may_skip: bool) -> None:
        fullest = self.skipped or self.text
        had = len(fullest.split())
        has_lost = had >= _SURELY_SAID_WORDS and len(text.split()) < _SKIPPED_SHARE * had
        self.text = text
        self.skipped = fullest if may_skip and has_lost else ""

    @property
    def all_words(self) -> str:
        return stitch(self.skipped, self.text)


@dataclass(eq=False)
class _Piece:
    frames: list[Pcm]
    arrived: list[float]
    earlier: "_Piece | None"
    overlaps: bool
    audience: Audience = Audience.ASSISTANT
    # Once the next piece has begun: how much of this one must be heard for the two to join.
    enough: int | None = None
    spoken: int = 0  # how much of it holds all of its voice so far
    lanes: dict[Lane, _LaneProgress] = field(
        default_factory=lambda: {n: _LaneProgress() for n in Lane}
    )

    @property
    def lead_in(self) -> int:
        return _LEAD_IN_FRAMES * self.overlaps

    def is_heard(self, lane: Lane) -> bool:
        return self.lanes[lane].heard >= (self.enough or len(self.arrived))

    def has_all_words(self, lane: Lane) -> bool:
        return self.lanes[lane].heard >= (self.enough or self.spoken)

    @property
    def text(self) -> str:
        fast = self.lanes[Lane.FAST]
        second = self.lanes[Lane.SECOND]
        trusted = self.is_heard(Lane.SECOND) or second.heard >= fast.heard
        # Now and then a pass stops after a word or two.
        share = 1 if second.skipped else _WHOLE_SHARE
        whole = len(second.all_words) > share * len(fast.all_words)
        return (second if trusted and whole else fast).all_words

    def words_before(self, lane: Lane) -> str:
        words = ""
        piece = self
        while (earlier := piece.earlier) and len(words.split()) < _CONTEXT_WORDS:
            text = earlier.lanes[lane].text if earlier.is_heard(lane) else earlier.text
            words = stitch(text, words) if piece.overlaps else f"{text} {words}"
            # An empty piece ends the walk, so a long call cannot lengthen it.
            piece = earlier if text else _NOTHING
        return " ".join(words.split()[-_CONTEXT_WORDS:])


_NOTHING = _Piece([], [], None, overlaps=False)


@dataclass(eq=False)
class SpeechTurn:
    began: float
    pieces: list[_Piece]
    ended: float = 0
    audience: Audience = Audience.ASSISTANT
    goes_on: bool = False  # the caller had barely paused after the turn before

    @property
    def is_garbled(self) -> bool:
        readings = (piece.lanes[lane] for piece in self.pieces for lane in TRIAGE_LANES)
        long_enough = self.ended - self.began >= _MEANT_AS_SPEECH_FRAMES * FRAME_S
        return long_enough and not any(p.text and not p.unsure for p in readings)

    @property
    def text(self) -> str:
        text = functools.reduce(stitch, (p.text for p in self.pieces))
        first = self.pieces[0]
        if not (first.overlaps and first.earlier):
            return text
        # It was cut from running speech, and begins with the end of the turn before.
        theirs = first.earlier.text
        return " ".join(stitch(theirs, text).split()[len(theirs.split()) :])


@dataclass(frozen=True)
class Request:
    lane: Lane
    pcm: Pcm
    oldest_audio: float
    newest_audio: float
    asked_at: float
    piece: _Piece
    frames: int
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
    def __init__(self, partial_every_s: float, lanes: Collection[Lane] = TRIAGE_LANES) -> None:
        self._lanes = lanes
        self.audience = Audience.ASSISTANT
        # Only what was said to the assistant, so that nothing else can be kept by mistake.
        self.turns: list[SpeechTurn] = []
        self.recent: deque[SpeechTurn] = deque(maxlen=_RECENT_TURNS)  # to any audience
        self.last_words = -math.inf
        self.last_voice = -math.inf
        # Set while a dialogue listens. Each pause then gets a pass at once, and a steered one.
        self.steer: Steer | None = None
        self._turn_is_over = False
        self.has_lost_speech = False  # some was dropped before any recogniser had it
        self.language = "en"
        self._foreign_passes = 0
        self._step = int(partial_every_s / FRAME_S)
        self._held: deque[_Piece] = deque()
        self._last_speech = -math.inf
        self._last_voiced = -math.inf

    def add(self, frames: list[Pcm], now: float, *, voiced: bool = True) -> None:
        if not frames:
            return
        last = self._held[-1] if self._held else None
        was_for = last.audience if last else self.audience
        # A turn that was begun for staff stays theirs.
        changed = was_for is not self.audience and (was_for, self.audience) != _BACK_FROM_STAFF
        # Hold is another source. Other turns part only at a pause, so that words stay whole.
        new_source = changed and Audience.HOLD in (was_for, self.audience)
        at_a_pause = new_source or now - self._last_voiced > _PAUSE_S
        answered = self._turn_is_over and was_for is Audience.ASSISTANT
        parted = (changed or answered) and voiced and at_a_pause
        if last is None or now - self._last_speech > _TURN_ENDS_S or parted:
            recent = now - self._last_speech < _CONTEXT_LASTS_S and not new_source
            self._begin_turn(now - len(frames) * FRAME_S, now)
            self._begin(_Piece([], [], last if recent else None, overlaps=False))
        elif last.lead_in + len(last.frames) + len(frames) > _PIECE_FRAMES:
            if changed and not new_source:
                self._begin_turn(now - len(frames) * FRAME_S, now)
            self._begin(self._overlapping(last))
        piece = self._held[-1]
        turn = self.recent[-1]
        piece.frames += frames
        piece.arrived += [now] * len(frames)
        self._last_speech = now
        turn.ended = now
        if voiced:
            piece.spoken = len(piece.frames) + _TAIL_FRAMES
            self._last_voiced = now
            if turn.audience is Audience.ASSISTANT:
                self.last_voice = now

    def _begin_turn(self, began: float, now: float) -> None:
        turn = SpeechTurn(began, [], audience=self.audience, goes_on=not self.is_between_turns(now))
        self.recent.append(turn)
        if turn.audience is Audience.ASSISTANT:
            self._turn_is_over = False
            self.turns.append(turn)

    def _overlapping(self, last: _Piece) -> _Piece:
        cut = self._quiet_point(last.frames)
        last.enough = cut + _ENOUGH_TO_STITCH_FRAMES
        piece = _Piece(last.frames[cut:], last.arrived[cut:], last, overlaps=True)
        piece.spoken = max(0, last.spoken - cut)
        for lane, progress in last.lanes.items():
            piece.lanes[lane].asked = max(0, progress.asked - cut)
            piece.lanes[lane].asked_at = progress.asked_at
        return piece

    def end_turn(self) -> None:
        """The words after the next pause begin a new one, however short that pause is."""
        self._turn_is_over = True

    def finish(self, now: float) -> None:
        """At a hang-up. A last word counts only once something has followed it."""
        if now - self._last_speech < _TURN_ENDS_S:
            self.add([silence(FRAME_S)] * PRE_ROLL_FRAMES, now, voiced=False)

    def _begin(self, piece: _Piece) -> None:
        piece.audience = self.recent[-1].audience
        self.recent[-1].pieces.append(piece)
        self._held.append(piece)
        while len(self._held) > _MAX_PIECES_HELD:
            oldest = self._held[0]
            if oldest.audience is not Audience.HOLD and not any(map(oldest.is_heard, TRIAGE_LANES)):
                if len(self._held) <= _MAX_UNHEARD_PIECES:
                    break
                self.has_lost_speech = True
            dropped = self._held.popleft()
            dropped.enough = dropped.enough or len(dropped.arrived)
            dropped.frames = []
            dropped.arrived = []

    @staticmethod
    def _quiet_point(frames: list[Pcm]) -> int:
        cuts = (len(frames) - overlap for overlap in _OVERLAP_FRAMES)
        return min(cuts, key=lambda cut: sum(map(level_dbm0, frames[cut - 1 : cut + 2])))

    def _due(self, lane: Lane, now: float) -> tuple[float, _Piece] | None:
        for piece in self._held:
            progress = piece.lanes[lane]
            length = len(piece.frames)
            is_for_us = piece.audience is Audience.ASSISTANT
            paused = progress.asked < (piece.enough or piece.spoken) <= length
            steered = self.steer and is_for_us and piece in self.turns[-1].pieces
            if steered and paused and lane is not Lane.SECOND:
                return piece.arrived[progress.asked], piece
            if piece.is_heard(lane) or lane is Lane.STEERED:
                continue
            growing = piece is self._held[-1] and now - self._last_speech < _PAUSE_S
            if growing:
                step = self._step if is_for_us else _CHEAP_STEP_FRAMES
                wanted = length - max(progress.asked, PRE_ROLL_FRAMES) >= step
                wanted = wanted and (is_for_us or lane is Lane.FAST)
            else:
                wanted = progress.asked < (piece.enough or length)
            if wanted:
                return piece.arrived[progress.asked], piece
            # The worker that was asked may be frozen.
            if not growing and now - progress.asked_at > _ASK_AGAIN_S:
                return piece.arrived[progress.heard], piece
        return None

    def waiting_since(self, lane: Lane, now: float) -> float | None:
        """When the oldest audio that is due a pass arrived. None if no pass is due."""
        due = self._due(lane, now)
        return due[0] if due else None

    def request(self, lane: Lane, now: float) -> Request | None:
        """A pass over a piece as it stands now, so never over stale audio."""
        if not (due := self._due(lane, now)):
            return None
        piece = due[1]
        progress = piece.lanes[lane]
        progress.asked = len(piece.frames)
        progress.asked_at = now
        pcm = np.concatenate([silence(piece.lead_in * FRAME_S), *piece.frames])
        return Request(
            lane,
            pcm,
            piece.arrived[0] - PRE_ROLL_FRAMES * FRAME_S,
            piece.arrived[-1],
            now,
            piece,
            len(piece.frames),
            self.steer if lane is Lane.STEERED else None,
        )

    def accept(self, request: Request, transcript: Transcript) -> Partial:
        piece = request.piece
        text = transcript.text
        progress = piece.lanes[request.lane]
        if request.frames > progress.heard:
            progress.heard = request.frames
            progress.unsure = transcript.unsure
            progress.revise(text or progress.text, may_skip=piece.overlaps)
        is_for_us = piece.audience is Audience.ASSISTANT
        if text and is_for_us:
            self.last_words = max(self.last_words, request.newest_audio)
        if request.lane is Lane.SECOND and is_for_us:
            self._note_language(transcript.language, finished=piece.is_heard(Lane.SECOND))
        before = piece.words_before(request.lane)
        if piece.overlaps:
            before, text = trim_overlap(before, text)
        return Partial(text, before)

    def _note_language(self, language: str, *, finished: bool) -> None:
        self._foreign_passes = 0 if language == "en" else self._foreign_passes + 1 + finished
        if self._foreign_passes >= _FOREIGN_PASSES:
            self.language = language

    @staticmethod
    def readings(
        turns: list[SpeechTurn],
        *,
        even_if_partial: bool = False,
        lanes: Collection[Lane] = _BEST_FIRST,
    ) -> dict[Lane, str]:
        """By each lane that has heard all of their words, the best first."""
        pieces = [piece for turn in turns for piece in turn.pieces]
        return {
            lane: " ".join(
                functools.reduce(stitch, (piece.lanes[lane].text for piece in turn.pieces))
                for turn in turns
            ).strip()
            for lane in lanes
            if all(piece.has_all_words(lane) or not piece.frames for piece in pieces)
            or (even_if_partial and lane is Lane.FAST)
        }

    def turns_since(self, moment: float) -> list[tuple[float, str]]:
        """When each began, and its words. The first may have begun before `moment`."""
        later = (t for t in self.recent if t.ended > moment and t.audience is not Audience.HOLD)
        return [(turn.began + PRE_ROLL_FRAMES * FRAME_S, turn.text) for turn in later]

    def is_between_turns(self, now: float) -> bool:
        return now - self._last_speech >= _TURN_ENDS_S

    def misunderstood(self, now: float) -> int:
        """How many of the latest finished turns, up to two, gave no words or only doubtful ones."""
        if not self.is_between_turns(now) or self.unheard_s(now):
            return 0
        return len(list(itertools.takewhile(lambda turn: turn.is_garbled, self.turns[:-3:-1])))

    @property
    def is_pending(self) -> bool:
        """True until every lane has heard everything."""
        return not all(piece.is_heard(lane) for piece in self._held for lane in self._lanes)

    def unheard_s(
        self, now: float, audiences: Collection[Audience] = (Audience.ASSISTANT,)
    ) -> float:
        """The age of the oldest speech that no model has transcribed."""
        heard_until = -math.inf
        for piece in (piece for piece in self._held if piece.audience in audiences):
            heard = max(piece.lanes[lane].heard for lane in TRIAGE_LANES)
            if heard:
                heard_until = max(heard_until, piece.arrived[heard - 1])
            if any(map(piece.is_heard, TRIAGE_LANES)):
                continue
            waiting = (at for at in piece.arrived[heard:] if at >= heard_until)
            return now - next(waiting, now)
        return 0
