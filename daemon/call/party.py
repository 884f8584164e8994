"""Someone on a leg: what they send, and what they are played."""

from dataclasses import dataclass

from clinicline.daemon.call.playback import Playback
from clinicline.daemon.speech.voice import VoiceDetector
from clinicline.daemon.telephony.framer import Framer
from clinicline.daemon.telephony.keypad import Keypad
from clinicline.daemon.telephony.leg import Key, Leg, Signal
from clinicline.dsp.audio import Pcm


@dataclass(frozen=True)
class Heard:
    """One tick's worth."""

    audio: Pcm
    speech: list[Pcm]
    keys: str
    signalled_keys: str


class Party:
    def __init__(self, leg: Leg, now: float) -> None:
        self.leg = leg
        self.playback = Playback(leg)
        self.voice = VoiceDetector()
        self.answered = self.closed = False
        self.held_since: float | None = None
        self._framer = Framer(now)
        self._keypad = Keypad()
        self._last_signal = now
        self._signalled_keys = ""

    @property
    def last_audio(self) -> float:
        return self._framer.last_audio

    def is_gone(self, now: float, *, silent_s: float, hold_s: float) -> bool:
        """True for a party that has vanished without hanging up."""
        if self.held_since is not None:
            return now - self.held_since > hold_s
        return now - max(self._last_signal, self.last_audio) > silent_s

    def signals(self, now: float) -> list[Signal]:
        """Apart from `listen`, so that a hang-up is seen even when the audio path is broken."""
        signals = []
        for event in self.leg.events():
            self._last_signal = now
            if isinstance(event, Key):
                self._signalled_keys += self._keypad.signalled(event, now)
                continue
            signals.append(event)
            self.answered = self.answered or event is Signal.ANSWERED
            self.closed = self.closed or event is Signal.CLOSED
            if event in (Signal.HELD, Signal.RESUMED):
                self.held_since = now if event is Signal.HELD else None
                self.leg.flush()
        return signals

    def listen(self, now: float) -> Heard:
        audio = self.leg.read()
        signalled, self._signalled_keys = self._signalled_keys, ""
        speech, keys = [], signalled
        for frame in self._framer.frames(audio, now):
            keys += self._keypad.hear(frame, now)
            speech += self.voice.speech_in(frame, now)
        return Heard(audio, speech, keys, signalled)
