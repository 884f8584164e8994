"""The far end of one outbound call, run an audio frame at a time. It has no clock and no I/O."""

from collections.abc import Callable

import numpy as np

from clinicline.dsp.audio import FRAME, FRAME_S, Pcm, silence, to_pcm, to_wave
from clinicline.tools.sim.office import menus, signals
from clinicline.tools.sim.office.audio import Frames, OfficeAudio
from clinicline.tools.sim.office.conversation import StaffConversation
from clinicline.tools.sim.office.office import CallFacts, SimulatedOffice
from clinicline.tools.sim.office.sounds import OfficeSounds

_NOISE = 10 ** (-55 / 20)


class FarEnd:
    def __init__(
        self,
        office: SimulatedOffice,
        facts: CallFacts,
        sounds: OfficeSounds,
        assistant_words: Callable[[], list[str]],
    ) -> None:
        self._office = office
        self._assistant_words = assistant_words
        self._line = OfficeAudio(office, facts, sounds)
        self._noise = np.random.default_rng(abs(office.seed))
        self._frames = self._call()
        self.answered = False
        self.hung_up = False
        self.report = self._line.report

    def step(self, heard: Pcm, keys: str = "") -> Pcm:
        """Takes a frame of the assistant's audio and the keys signalled during it."""
        if not self.hung_up:
            self._line.take(heard, keys, self._assistant_words())
            if (frame := next(self._frames, None)) is not None:
                return to_pcm(to_wave(frame) + self._noise.normal(0, _NOISE, FRAME))
            self.hung_up = True
        return silence(FRAME_S)

    def _call(self) -> Frames[None]:
        line = self._line
        office = self._office
        while office.complication == "busy":
            yield from line.play(signals.BUSY, "busy")
        while office.complication == "rings_out":
            yield from line.ring(100)
        if office.complication == "out_of_service":
            for _ in range(2):
                yield from line.play(signals.SIT, "out_of_service")
                yield from line.say(
                    office.voice, office.lines[office.complication], "out_of_service"
                )
                yield from line.wait(2)
            return
        yield from line.ring(office.rings)
        self.answered = True
        line.keys = ""
        yield from line.wait(0.4)
        if office.complication == "fax":
            yield from line.play(signals.FAX_ANSWER, "fax")
            for _ in range(6):
                yield from line.play(signals.fax_warble(), "fax")
                yield from line.play(silence(3), "fax")
        elif office.complication == "closed":
            yield from menus.announce(line, [office.lines["closed"]])
        else:
            yield from self._open_office()
        yield from line.wait(0.5)

    def _open_office(self) -> Frames[None]:
        line = self._line
        office = self._office
        if not (option := (yield from menus.navigate(line))):
            return
        if not option.person:
            for entry in office.entries:
                yield from menus.enter(line, entry)
        yield from menus.announce(line, [office.lines["connecting"]])
        line.expect()
        people = list(office.people)
        if option.person:
            yield from line.ring(1)
            if not (yield from StaffConversation(line, option.person).run()):
                return
            # Staff transfer straight to the desk, and nobody there sounds like them.
            people = people[-1:]
        if office.complication == "voicemail":
            yield from self._voicemail()
        for place, person in enumerate(people):
            hold = office.transfer_hold if place else office.hold
            yield from line.hold(hold, by_person=bool(place or option.person))
            yield from line.ring(1)
            if not (yield from StaffConversation(line, person).run()):
                return

    def _voicemail(self) -> Frames[None]:
        line = self._line
        office = self._office
        line.leave()
        yield from line.ring(2)
        yield from line.say(office.voice, office.lines["voicemail"], "voicemail")
        yield from line.wait(office.gap_s)
        yield from line.play(signals.BEEP, "beep")
        line.recording = True
        while True:
            yield from line.wait(60)
