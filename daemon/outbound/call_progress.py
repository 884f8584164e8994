"""Call progress analysis: sorts the far end's audio into tones, hold music and speech. No I/O.

Speech is gathered into chunks, and only those go to the speech recogniser.
"""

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
_MAX_CHUNK_FRAMES = 450
# A chunk that is shorter than this at a pause takes in what follows, and is recognised again whole.
_FULL_CHUNK_FRAMES = 200
_CUT_WITHIN_FRAMES = 125
_MIN_VOICED_FRAMES = 6
_PAUSE_S = 0.24
# Many pauses are shorter, and recognition that starts in one of those is wasted.
_RECOGNISE_AFTER_S = 0.34
_MAX_CHUNKS = 16
_ANNOUNCEMENTS_KEPT = 40
_VOICE_FADES_S = 0.2
_MUSIC_BLOCKS = 12
_MUSIC_AFTER_SPEECH_BLOCKS = 3


@dataclass(eq=False)
class SpeechChunk:
    """A stretch of speech that fits the recogniser's window."""

    began: float
    ended: float
    frames: list[Pcm] = field(default_factory=list)
    voiced: int = 0  # frames
    is_closed: bool = False
    # How many of its voiced frames have been sent to the recogniser, and have come back as text.
    sent: int = 0
    recognised: int = 0
    text: str = ""

    @property
    def is_recognised(self) -> bool:
        return self.recognised == self.voiced or self.voiced < _MIN_VOICED_FRAMES


@dataclass(frozen=True)
class ChunkRequest:
    """A chunk as it stood when it was sent to the recogniser. It may have grown since."""

    chunk: SpeechChunk
    voiced: int
    pcm: Pcm
    contour: Wave


@dataclass(frozen=True)
class RecognisedSpeech:
    """All that the far end has said since `clear_speech` was last called."""

    text: str
    began: float
    ended: float
    is_complete: bool = True  # none of it is still waiting for the recogniser
    music_follows: bool = False


@dataclass(frozen=True)
class DetectedTone:
    tone: Tone
    start: float
    end: float


def _quietest_cut(frames: list[Pcm]) -> int:
    """The frame near the end at which a cut is least likely to split a word."""
    cuts = range(len(frames) - _CUT_WITHIN_FRAMES, len(frames) - 10)
    levels = {at: level_dbm0(frames[at]) for at in range(cuts[0] - 2, cuts[-1] + 3)}
    return min(cuts, key=lambda at: sum(levels[near] for near in range(at - 2, at + 3)))


class CallProgress:
    def __init__(self) -> None:
        self.preprocessor = AudioPreprocessor()
        self.last_voice = -math.inf
        self.last_sound = -math.inf
        self.last_music = -math.inf
        self.tones: deque[DetectedTone] = deque(maxlen=50)
        self.is_on_hold = False
        self._tone_detector = ToneDetector()
        self._chunks: deque[SpeechChunk] = deque(maxlen=_MAX_CHUNKS)
        self._blocks_were_music: deque[bool] = deque(maxlen=_MUSIC_BLOCKS + 3)
        self._music_blocks_since_voice = 0
        self._announcements: deque[tuple[Wave, str]] = deque(maxlen=_ANNOUNCEMENTS_KEPT)

    def feed(self, frame: Pcm, now: float) -> None:
        preprocessor = self.preprocessor
        if frames := preprocessor.speech_in(frame, now):
            self._add_speech(frames, now, voiced=bool(preprocessor.voice.voiced_s))
        is_clear = now - self.last_voice > _VOICE_FADES_S and now - preprocessor.last_echo > BLOCK_S
        for block, tone, since_s in self._tone_detector.feed(frame):
            if block.is_musical or block.pair:
                self.last_sound = now
            is_a_note_of_music = tone is Tone.BEEP and now - since_s - self.last_music < 1
            if tone and not is_a_note_of_music:
                self.tones.append(DetectedTone(tone, now - since_s, now))
            is_music = block.is_musical and is_clear
            self._blocks_were_music.append(is_music)
            if is_music:
                self._music_blocks_since_voice += 1
                if sum(self._blocks_were_music) >= _MUSIC_BLOCKS:
                    self.last_music = now

    def _add_speech(self, frames: list[Pcm], now: float, *, voiced: bool) -> None:
        chunk = self._chunks[-1] if self._chunks else None
        resumes = voiced and now - self.last_voice > _PAUSE_S
        if not chunk or (
            resumes and (len(chunk.frames) > _FULL_CHUNK_FRAMES or now - chunk.ended > 2)
        ):
            if not voiced:
                return
            began = now - max(0, len(frames) - PRE_ROLL_FRAMES + 4) * FRAME_S
            chunk = self._open_chunk(SpeechChunk(began, now))
        elif len(chunk.frames) >= _MAX_CHUNK_FRAMES:
            cut = _quietest_cut(chunk.frames)
            rest = chunk.frames[cut:]
            chunk.frames = chunk.frames[:cut]
            chunk.voiced += 1  # so that it is recognised again, without the part that was cut off
            chunk = self._open_chunk(SpeechChunk(now - len(rest) * FRAME_S, now, rest, len(rest)))
        chunk.frames += frames
        if voiced:
            chunk.voiced += 1
            chunk.ended = now
            self.last_voice = now
            self.last_sound = now
            self._music_blocks_since_voice = 0

    def _open_chunk(self, chunk: SpeechChunk) -> SpeechChunk:
        if self._chunks:
            self._chunks[-1].is_closed = True
        self._chunks.append(chunk)
        return chunk

    def next_chunk(self, now: float) -> SpeechChunk | None:
        """The oldest chunk that has reached a pause and has not been sent since."""
        for chunk in self._chunks:
            has_paused = chunk.is_closed or now - chunk.ended >= _RECOGNISE_AFTER_S
            if has_paused and chunk.sent < chunk.voiced and not chunk.is_recognised:
                return chunk
        return None

    def may_await_a_reply(self, now: float) -> bool:
        """Whoever has stopped talking, with no music after, may be a person who is waiting."""
        return now - self.last_voice >= _PAUSE_S and not self._music_blocks_since_voice

    def start_recognition(self, chunk: SpeechChunk) -> ChunkRequest | None:
        """None for a hold announcement that has played before, whose text is already known."""
        chunk.sent = chunk.voiced
        shape = contour(chunk.frames)
        if self.is_on_hold:
            for earlier, text in self._announcements:
                if is_same_recording(shape, earlier):
                    chunk.recognised = chunk.voiced
                    chunk.text = text
                    return None
        return ChunkRequest(chunk, chunk.voiced, np.concatenate(chunk.frames), shape)

    def finish_recognition(self, request: ChunkRequest, text: str) -> None:
        request.chunk.recognised = request.voiced
        request.chunk.text = text
        if self.is_on_hold:
            self._announcements.append((request.contour, text))

    def retry_recognition(self, request: ChunkRequest) -> None:
        """The recogniser was lost, so the chunk must be sent again."""
        request.chunk.sent = request.chunk.recognised

    @property
    def speech(self) -> RecognisedSpeech | None:
        chunks = [chunk for chunk in self._chunks if chunk.voiced >= _MIN_VOICED_FRAMES]
        if not chunks:
            return None
        return RecognisedSpeech(
            text=" ".join(chunk.text for chunk in chunks if chunk.text),
            began=chunks[0].began,
            ended=chunks[-1].ended,
            is_complete=all(chunk.is_recognised for chunk in chunks),
            music_follows=self._music_blocks_since_voice >= _MUSIC_AFTER_SPEECH_BLOCKS,
        )

    def clear_speech(self) -> None:
        self._chunks.clear()
