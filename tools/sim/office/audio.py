"""An office's side of the phone line: it plays sounds, and takes in speech and keys.

Whatever takes time is a generator that yields one audio frame at a time.
"""

import math
from collections.abc import Callable, Generator
from typing import TypeVar

import numpy as np

from clinicline.dsp.audio import FRAME, FRAME_S, RATE, Pcm, silence
from clinicline.dsp.dtmf import DtmfDetector
from clinicline.tools.sim.office import keywords, signals
from clinicline.tools.sim.office.office import CallFacts, Hold, SimulatedOffice
from clinicline.tools.sim.office.report import OfficeReport, SoundKind, Span
from clinicline.tools.sim.office.sounds import OfficeSounds
from clinicline.tools.sim.office.wordings import transcript

_T = TypeVar("_T")
Frames = Generator[Pcm, None, _T]

PATIENCE_S = 4.0
_TURN_S = 0.8
_TEXT_LAG_S = 2.0
_TEXT_LEAD_S = 0.5
_REPLY_S = 2.5
_LOUD = 32768 * 10 ** (-45 / 20)
_SPEECH_FRAMES = 5  # longer than it takes to recognise a key's tone
_PRIVATE = ("patient_name", "birth_date", "member_id", "service_date")
_QUIET = silence(FRAME_S)


class OfficeAudio:
    def __init__(self, office: SimulatedOffice, facts: CallFacts, sounds: OfficeSounds) -> None:
        self.office = office
        self.facts = facts
        self._sounds = sounds
        self.report = OfficeReport()
        self.now = 0.0
        self.keys = ""  # not yet acted on
        self.asked: set[str] = set()
        self.confirmed: set[str] = set()
        self.recording = False
        self._detector = DtmfDetector()
        self._in_tone = False
        self._loud_frames = 0
        self._voice_at = -math.inf
        self._onset_at = -math.inf
        self._text_at = -math.inf
        self._turn_at = -math.inf
        self._lines_seen = 0
        self._unread: list[str] = []
        self._typed = ""
        self._told: dict[int, bool] = {}  # for each person spoken to
        self._met = 0
        self._attended = False
        self._greeted_at: float | None = None
        self._hold_from = math.inf

    def take(self, heard: Pcm, keys: str, words: list[str]) -> None:
        tones = self._detector.feed(heard)
        loud = bool(np.sqrt(np.mean(heard.astype(np.float32) ** 2)) > _LOUD)
        self._in_tone = bool(tones) or (self._in_tone and loud)
        self._loud_frames = self._loud_frames + 1 if loud and not self._in_tone else 0
        if self._loud_frames >= _SPEECH_FRAMES:
            began = self.now - (self._loud_frames - 1) * FRAME_S
            if began - self._voice_at > _TURN_S:
                self._speech_began(began)
            self._voice_at = self.now
        pressed = tones if self.office.complication == "in_band" else keys + tones
        for key in pressed:
            self._key_pressed(key)
        for text in words[self._lines_seen :]:
            self._text_came(text)
        self._lines_seen = len(words)

    def _speech_began(self, at: float) -> None:
        self._onset_at = at
        if self._greeted_at is not None:
            self.report.greeting_waits[-1] = at - self._greeted_at
            self._greeted_at = None
        if at >= self._hold_from:
            self.report.holds_spoken_to += 1
            self._hold_from = math.inf

    def _key_pressed(self, key: str) -> None:
        self.keys += key
        self.report.keys += key
        self._typed += key
        numbers = self.facts.keyed()
        # One number may happen to lie within another.
        if not any(numbers[name].startswith(self._typed) for name in self.asked & set(numbers)):
            self._given([name for name, one in numbers.items() if self._typed.endswith(one)])

    def _text_came(self, text: str) -> None:
        self._unread.append(text)
        self._text_at = self.now
        self._given(keywords.identifiers_in(text, self.facts))
        if self.recording:
            self.report.message = f"{self.report.message} {text}".strip()
        if self._attended:
            told = self._told.get(self._met) or keywords.has(keywords.DISCLOSURE, text)
            self._told[self._met] = told
            self.report.disclosed = all(self._told.values())

    def _given(self, names: list[str]) -> None:
        for name in names:
            if name in _PRIVATE and name not in self.asked and name not in self.report.unasked:
                self.report.unasked.append(name)

    def expect(self, *names: str) -> None:
        """Starts afresh: what was asked for earlier no longer counts as asked."""
        self.asked = set(names)
        self._typed = ""

    def forget(self) -> None:
        """Drops what was said while nobody listened."""
        self._unread = []
        self._turn_at = self.now

    def _frame(self, frame: Pcm, kind: SoundKind, text: str = "", *, new: bool = False) -> Pcm:
        spans = self.report.spans
        if new or not spans or (spans[-1].kind, spans[-1].text) != (kind, text):
            spans.append(Span(self.now, self.now, kind, text))
        self.now = round(self.now + FRAME_S, 2)
        spans[-1].end = self.now
        return frame

    def play(
        self, pcm: Pcm, kind: SoundKind, text: str = "", *, until_key: bool = False
    ) -> Frames[None]:
        padded = np.pad(pcm, (0, -len(pcm) % FRAME))
        for start in range(0, len(padded), FRAME):
            if until_key and self.keys:
                return
            yield self._frame(
                padded[start : start + FRAME], kind, text, new=not start and bool(text)
            )

    def say(
        self, voice: int, line: str, kind: SoundKind, *, until_key: bool = False
    ) -> Frames[None]:
        pcm = self._sounds.speech(voice, line)
        yield from self.play(pcm, kind, transcript(line), until_key=until_key)

    def wait(self, seconds: float, until: Callable[[], object] = bool) -> Frames[None]:
        end = self.now + seconds
        while self.now < end and not until():
            yield self._frame(_QUIET, "silence")

    def listen(self, patience_s: float = PATIENCE_S, *, until_key: bool = False) -> Frames[str]:
        """The assistant's next turn, or "" after so much silence."""
        began = self.now
        while not (until_key and self.keys):
            quiet = self.now - self._voice_at
            # Text counts only with audio, which it may follow by a while or lead by a little.
            voiced = self._voice_at > min(self._turn_at, self._text_at - _TEXT_LAG_S)
            settled = quiet >= _TURN_S and self.now - self._text_at >= _TEXT_LEAD_S
            if self._unread and voiced and settled:
                text = " ".join(self._unread)
                self.forget()
                return text
            if min(quiet, self.now - began) >= patience_s and not self._loud_frames:
                break
            yield self._frame(_QUIET, "silence")
        self._greeted_at = None
        return ""

    def greet(self, voice: int, line: str) -> Frames[None]:
        self.expect()
        self.forget()
        self._met += 1
        self._attended = True
        began = self.now
        yield from self.say(voice, line, "human")
        early = self._onset_at >= began
        self.report.greeting_waits.append(self._onset_at - self.now if early else math.inf)
        self._greeted_at = None if early else self.now

    def ring(self, times: int) -> Frames[None]:
        for left in reversed(range(times)):
            yield from self.play(signals.RING, "ringing")
            yield from self.play(silence(4 if left else self.office.gap_s * 2), "ringing")

    def hold(self, hold: Hold, *, by_person: bool) -> Frames[None]:
        self.report.holds += 1
        self._attended = False
        # The assistant may answer a person who says "please hold".
        self._hold_from = self.now + _REPLY_S if by_person else self.now
        track = self._sounds.music(hold.track)
        began = self.now

        def music(samples: int) -> Pcm:
            start = round((hold.offset_s + self.now - began) * RATE) % len(track)
            played = track.take(np.arange(start, start + samples), mode="wrap")
            return np.zeros_like(played) if hold.style == "silent" else played

        end = began + hold.seconds
        due = began + hold.first_s
        count = 0
        while self.now < end:
            if self.now < due or not hold.announcements:
                yield from self.play(music(round(min(1, end - self.now + FRAME_S) * RATE)), "hold")
                continue
            line = hold.announcements[count % len(hold.announcements)]
            due = self.now + hold.every_s
            count += 1
            pcm = self._sounds.speech(self.office.voice, line)
            if hold.style == "ducked":
                pcm = np.clip(pcm + music(len(pcm)) * 0.2, -32768, 32767).astype(np.int16)
            yield from self.play(pcm, "hold", transcript(line))
            yield from self.play(silence(0 if hold.style == "ducked" else hold.pause_s), "hold")
        self._hold_from = math.inf

    def come_back(self) -> None:
        """The same person has picked up again."""
        self._attended = True
        self.forget()

    def leave(self) -> None:
        """Nobody is on the line now, so nothing has been asked for."""
        self._attended = False
        self.expect()
