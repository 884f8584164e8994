"""One party to a call: the audio, keys and signals that arrive on their leg, and its playback."""

from clinicline.daemon.telephony.framer import Framer
from clinicline.daemon.telephony.keypad import Keypad
from clinicline.daemon.telephony.leg import Key, Leg, LegSignal
from clinicline.daemon.telephony.playback import EchoReference, Playback
from clinicline.dsp.audio import Pcm, silence


class Party:
    """`receive` analyses nothing, so a bridge and a hang-up work even when the analysis fails."""

    def __init__(self, leg: Leg, now: float, echo_reference: EchoReference | None = None) -> None:
        self.leg = leg
        self.playback = Playback(leg, echo_reference)
        self.answered = False
        self.closed = False
        self.held_since: float | None = None
        # What came in the latest tick.
        self.audio = silence(0)
        self.signalled_keys = ""
        self._framer = Framer(now)
        self._keypad = Keypad()
        self.last_audio = now
        self._last_signal = now

    def is_gone(self, now: float, *, silent_s: float, hold_s: float) -> bool:
        """True for a party that has vanished without hanging up."""
        if self.held_since is not None:
            return now - self.held_since > hold_s
        return now - max(self._last_signal, self.last_audio) > silent_s

    def receive(self, now: float) -> list[LegSignal]:
        self.audio = self.leg.read()
        self.signalled_keys = ""
        if len(self.audio):
            self.last_audio = now
        signals = []
        for event in self.leg.events():
            self._last_signal = now
            if isinstance(event, Key):
                self.signalled_keys += self._keypad.signalled(event, now)
                continue
            signals.append(event)
            if event is LegSignal.ANSWERED:
                self.answered = True
            elif event is LegSignal.CLOSED:
                self.closed = True
            elif event in (LegSignal.HELD, LegSignal.RESUMED):
                self.held_since = now if event is LegSignal.HELD else None
                self.leg.flush()
        return signals

    def frames(self, now: float) -> list[Pcm]:
        return self._framer.frames(self.audio, now)

    def frames_and_keys(self, now: float) -> tuple[list[Pcm], str]:
        frames = self.frames(now)
        return frames, self.signalled_keys + "".join(self._keypad.hear(f, now) for f in frames)
