"""Speaks a reply piece by piece, as the audio comes, and knows how much of it was heard."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass

from clinicline.daemon.lang.templates import OPENING_MARK
from clinicline.daemon.runtime.futures import (
    completed_future,
    has_failed,
    has_result,
)
from clinicline.daemon.speech.clauses import clauses
from clinicline.daemon.telephony.playback import Playback, words_played
from clinicline.dsp.audio import RATE, Pcm

_STALLED_S = 4
_REPEATS_S = 0.6
_REMEMBERED = 200


@dataclass
class PlayoutPiece:
    sentence: int
    text: str
    audio: Future[Pcm]
    completes: str = ""  # the whole sentence, if this is its last piece


class Playout:
    def __init__(
        self,
        playback: Playback,
        rendered: Mapping[str, Pcm],
        speak: Callable[[str, bool, int], Future[Pcm]],
        on_cut: Callable[[list[str]], None],
        on_say: Callable[[str, float, float], None] = lambda *_: None,
    ) -> None:
        """`on_cut` is told the words that were never played, and `on_say` each piece's words,
        start and end."""
        self._on_cut = on_cut
        self._words_played = 0
        self._playback = playback
        self._on_say = on_say
        self._rendered = rendered
        self._speak = speak
        self._pieces: list[PlayoutPiece] = []
        self._next = 0
        self._began = 0.0
        self._skips_s = 0.0
        self._wanted_since = 0.0
        self.paused = False
        # The sentences that had been played to their end by the last stop.
        self.played: deque[str] = deque(maxlen=_REMEMBERED)

    def render(self, sentences: Sequence[str], *, slow: bool, first: int = 0) -> list[PlayoutPiece]:
        pieces: list[PlayoutPiece] = []
        for number, sentence in enumerate(sentences, first):
            ready = None if slow else self._rendered.get(sentence)
            if ready is not None:
                pieces.append(PlayoutPiece(number, sentence, completed_future(ready), sentence))
                continue
            rest = sentence
            if not slow and (opening := self._opening_of(sentence)):
                audio = completed_future(self._rendered[opening + OPENING_MARK])
                pieces.append(PlayoutPiece(number, opening, audio))
                rest = sentence.removeprefix(opening).strip()
            for text in clauses(rest):
                audio = self._speak(text, slow, len(pieces) + first)
                pieces.append(PlayoutPiece(number, text, audio))
            pieces[-1].completes = sentence
        return pieces

    def _opening_of(self, sentence: str) -> str:
        """Its first words, if they are rendered. They play while the rest is being made."""
        words = sentence.split()
        starts = (" ".join(words[:count]) for count in reversed(range(1, len(words))))
        return next((start for start in starts if start + OPENING_MARK in self._rendered), "")

    def say(self, pieces: list[PlayoutPiece], now: float) -> None:
        self.stop(now)
        self.add(pieces, now)

    def add(self, pieces: list[PlayoutPiece], now: float) -> None:
        self._pieces += pieces
        self._wanted_since = now
        self.tick(now)

    def stop(self, now: float, *, cut: bool = True) -> None:
        self._count_words_played(now)
        whole = self._next - (self._playback.is_playing(now) and not self.paused)
        self.played.extend(piece.completes for piece in self._pieces[: max(0, whole)])
        words = [word for piece in self._pieces for word in piece.text.split()]
        self._on_cut(words[self._words_played :])
        self._words_played = 0
        for piece in self._pieces:
            piece.audio.cancel()
        if cut and self._playback.is_playing(now):
            self._playback.stop(now)
        self._pieces = []
        self._next = 0
        self._skips_s = 0
        self.paused = False

    def _count_words_played(self, now: float) -> None:
        if self._next and not self.paused:
            *earlier, latest = self._pieces[: self._next]
            count = sum(len(piece.text.split()) for piece in earlier)
            count += words_played(latest.text, latest.audio.result(), now - self._began)
            self._words_played = max(self._words_played, count)

    def is_speaking(self, now: float) -> bool:
        more = self._next < len(self._pieces)
        return not self.paused and (more or self._playback.is_playing(now))

    def has_stalled(self, now: float, after_s: float = _STALLED_S) -> bool:
        if self.paused or self._next >= len(self._pieces):
            return False
        return has_failed(self._pieces[self._next].audio) or now - self._wanted_since > after_s

    @property
    def sentences_heard(self) -> int | None:
        """Those heard to their end, or None if all of them were."""
        return self._pieces[self._next].sentence if self._next < len(self._pieces) else None

    @property
    def is_at_the_question(self) -> bool:
        heard = self.sentences_heard
        return heard is None or heard == self._pieces[-1].sentence

    def pause(self, now: float) -> None:
        self._count_words_played(now)
        if self._playback.is_playing(now) and self._next:
            played_s = now - self._began
            # What is left may be only the silence at its end.
            if len(self._pieces[self._next - 1].audio.result()) / RATE - played_s > _REPEATS_S / 2:
                self._next -= 1
                self._skips_s = played_s - _REPEATS_S if played_s > 3 * _REPEATS_S else 0
        self._playback.stop(now)
        self.paused = self._next < len(self._pieces)

    def resume(self, now: float) -> None:
        self.paused = False
        self._wanted_since = now

    def tick(self, now: float) -> None:
        if self.paused or self._next >= len(self._pieces):
            return
        piece = self._pieces[self._next]
        if self._playback.is_playing(now):
            self._wanted_since = now
        elif has_result(piece.audio):
            pcm = piece.audio.result()[round(self._skips_s * RATE) :]
            self._playback.follow_with(pcm, now)
            self._on_say(piece.text, now, now + len(pcm) / RATE)
            self._began = now - self._skips_s
            self._skips_s = 0
            self._wanted_since = now
            self._next += 1
