"""The far end's audio as tones, music and speech. Only speech goes to a recogniser. No I/O."""

import math
from collections import deque
from dataclasses import dataclass, field

import numpy as np

from clinicline.daemon.speech.preprocessing import AudioPreprocessor
from clinicline.daemon.speech.vad import PRE_ROLL_FRAMES
from clinicline.dsp.audio import FRAME_S, Pcm, Wave
from clinicline.dsp.contour import contour, is_same_recording
from clinicline.dsp.energy import level_dbm0
from clinicline.dsp.tones import BLOCK_S, Tone, ToneDetector

# Whisper loops unless about half of its window is padding.
WINDOW_S = 16
_LONGEST_FRAMES = 450
# A piece that is shorter than this at a pause takes in what follows, and is heard again whole.
_ENOUGH_FRAMES = 200
_CUT_WITHIN_FRAMES = 125
_SHORTEST_VOICED_FRAMES = 6
_PAUSE_S = 0.24
# Many pauses are shorter, and a pass that is begun in one is wasted.
_PASS_AFTER_S = 0.34
_MAX_PIECES = 16
_ANNOUNCEMENTS = 40
_VOICE_FADES_S = 0.2
_MUSIC_BLOCKS = 12
_MUSIC_AFTER_SPEECH_BLOCKS = 3


@dataclass(eq=False)
class SpeechPiece:
    began: float
    ended: float
    frames: list[Pcm] = field(default_factory=list)
    voiced: int = 0
    is_closed: bool = False
    # How many of its voiced frames have been sent to a recogniser, and have come back as text.
    asked: int = 0
    heard: int = 0
    text: str = ""

    @property
    def is_heard(self) -> bool:
        return self.heard == self.voiced or self.voiced < _SHORTEST_VOICED_FRAMES


@dataclass(frozen=True)
class Pass:
    piece: SpeechPiece
    voiced: int
    pcm: Pcm
    contour: Wave


@dataclass(frozen=True)
class RecognisedSpeech:
    """All that has been said since speech was last taken."""

    text: str
    began: float
    ended: float
    is_whole: bool = True  # the text has all of it
    music_follows: bool = False


class CallProgress:
    def __init__(self) -> None:
        self.hearing = AudioPreprocessor()
        self.last_voice = self.last_sound = self.last_music = -math.inf
        self.tones: deque[tuple[Tone, float, float]] = deque(maxlen=50)  # with start and end
        self._detector = ToneDetector()
        self._pieces: deque[SpeechPiece] = deque(maxlen=_MAX_PIECES)
        self._musical: deque[bool] = deque(maxlen=_MUSIC_BLOCKS + 3)
        self._music_since_voice = 0
        self.is_on_hold = False
        self._announcements: deque[tuple[Wave, str]] = deque(maxlen=_ANNOUNCEMENTS)

    def feed(self, frame: Pcm, now: float) -> None:
        frames = self.hearing.speech_in(frame, now)
        if frames:
            self._add(frames, now, voiced=bool(self.hearing.voice.voiced_s))
        is_clear = now - self.last_voice > _VOICE_FADES_S and now - self.hearing.last_echo > BLOCK_S
        for block, tone, since_s in self._detector.feed(frame):
            if block.is_musical or block.pair:
                self.last_sound = now
            if tone and not (tone is Tone.BEEP and now - since_s - self.last_music < 1):
                self.tones.append((tone, now - since_s, now))
            self._musical.append(is_music := block.is_musical and is_clear)
            self._music_since_voice += is_music
            if is_music and sum(self._musical) >= _MUSIC_BLOCKS:
                self.last_music = now

    def _add(self, frames: list[Pcm], now: float, *, voiced: bool) -> None:
        last = self._pieces[-1] if self._pieces else None
        resumes = voiced and now - self.last_voice > _PAUSE_S
        if not last or (resumes and (len(last.frames) > _ENOUGH_FRAMES or now - last.ended > 2)):
            if not voiced:
                return
            last = self._begin(
                SpeechPiece(now - max(0, len(frames) - PRE_ROLL_FRAMES + 4) * FRAME_S, now)
            )
        elif len(last.frames) >= _LONGEST_FRAMES:
            cuts = range(len(last.frames) - _CUT_WITHIN_FRAMES, len(last.frames) - 10)
            levels = {at: level_dbm0(last.frames[at]) for at in range(cuts[0] - 2, cuts[-1] + 3)}
            cut = min(cuts, key=lambda at: sum(levels[near] for near in range(at - 2, at + 3)))
            rest = last.frames[cut:]
            last.frames = last.frames[:cut]
            last.voiced += 1
            last = self._begin(SpeechPiece(now - len(rest) * FRAME_S, now, rest, len(rest)))
        last.frames += frames
        if voiced:
            last.voiced += 1
            last.ended = self.last_voice = self.last_sound = now
            self._music_since_voice = 0

    def _begin(self, piece: SpeechPiece) -> SpeechPiece:
        if self._pieces:
            self._pieces[-1].is_closed = True
        self._pieces.append(piece)
        return piece

    def due(self, now: float) -> SpeechPiece | None:
        """The oldest piece that has reached a pause and has not been sent since."""
        for piece in self._pieces:
            paused = piece.is_closed or now - piece.ended >= _PASS_AFTER_S
            if paused and piece.asked < piece.voiced and not piece.is_heard:
                return piece
        return None

    def is_awaited(self, now: float) -> bool:
        """Whoever has stopped talking, with no music after, may be a person waiting for a reply."""
        return now - self.last_voice >= _PAUSE_S and not self._music_since_voice

    def start(self, piece: SpeechPiece) -> Pass | None:
        """None for an announcement that has been heard before, which needs no recogniser."""
        piece.asked, shape = piece.voiced, contour(piece.frames)
        known = self._announcements if self.is_on_hold else ()
        for earlier, text in known:
            if is_same_recording(shape, earlier):
                piece.heard = piece.voiced
                piece.text = text
                return None
        return Pass(piece, piece.voiced, np.concatenate(piece.frames), shape)

    def finish(self, done: Pass, text: str | None) -> None:
        """With None, the recogniser was lost and the piece is due again."""
        piece = done.piece
        if text is None:
            piece.asked = piece.heard
            return
        piece.heard = done.voiced
        piece.text = text
        if self.is_on_hold:
            self._announcements.append((done.contour, text))

    @property
    def speech(self) -> RecognisedSpeech | None:
        pieces = [piece for piece in self._pieces if piece.voiced >= _SHORTEST_VOICED_FRAMES]
        if not pieces:
            return None
        return RecognisedSpeech(
            " ".join(filter(None, (piece.text for piece in pieces))),
            pieces[0].began,
            pieces[-1].ended,
            all(piece.is_heard for piece in pieces),
            self._music_since_voice >= _MUSIC_AFTER_SPEECH_BLOCKS,
        )

    def take(self) -> None:
        """What is said next begins afresh."""
        self._pieces.clear()
